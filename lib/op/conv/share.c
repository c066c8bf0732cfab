#include "op/conv/share.h"

#include <string.h>

enum { SUMS_PER_TASK = 1 << 15, MOST_SHARES = 8, MOST_SHARED_SUMS = 5 << 17 };

typedef struct {
    const tu_conv_run *run;
    const tu_conv_product *product;
} shared_product;

/* During each panel of b, the one that follows it in memory is fetched. */
static void run_part(const tu_conv_run *run, tu_conv_product *product)
{
    const int64_t panel_bytes = tu_conv_bytes(run->problem, product->b_panel);
    product->upcoming = (uintptr_t)product->b + (uintptr_t)panel_bytes;
    product->upcoming_bytes = tu_ceil_div(product->columns, run->loops->panel) * panel_bytes;
    run->loops->dense(product);
}

static bool run_columns(void *context, tu_range columns)
{
    const shared_product *work = context;
    const tu_conv_problem *p = work->run->problem;
    tu_conv_product part = *work->product;
    const int64_t panels = columns.begin / work->run->loops->panel;
    part.columns = columns.end - columns.begin;
    part.b = (const char *)part.b + tu_conv_bytes(p, panels * part.b_panel);
    part.c = (char *)part.c + tu_conv_bytes(p, columns.begin);
    if (part.bias)
        part.bias = (const char *)part.bias + tu_conv_bytes(p, columns.begin);
    run_part(work->run, &part);
    return true;
}

static bool run_rows(void *context, tu_range rows)
{
    const shared_product *work = context;
    tu_conv_product part = *work->product;
    part.rows = rows.end - rows.begin;
    part.a_rows += rows.begin;
    part.c_rows += rows.begin;
    run_part(work->run, &part);
    return true;
}

bool tu_product_run_shared(const tu_conv_run *run, const tu_conv_product *product)
{
    shared_product work = {run, product};
    const bool by_rows = product->rows > 2 * product->columns;
    const int64_t other = by_rows ? product->columns : product->rows;
    const int64_t least = tu_ceil_div(TU_PRODUCTS_PER_TASK, other * product->depth);
    if (by_rows)
        return tu_parallel_ranges(product->rows, tu_round_up(least, 16 * TU_PRODUCT_ROWS), run_rows,
                                  &work);
    return tu_parallel_ranges(product->columns, tu_round_up(least, run->loops->panel), run_columns,
                              &work);
}

bool tu_conv_each_batch(int64_t count, tu_task *task, void *context)
{
    if (count >= 4 * tu_threads())
        return tu_parallel_for(count, task, context);
    bool ok = true;
    for (int64_t index = 0; ok && index < count; index++) {
        TU_SCOPE;
        ok = task(context, index);
    }
    return ok;
}

typedef struct {
    const tu_conv_problem *problem;
    tu_share_adder *add;
    const void *context;
    int64_t boxes;
    int64_t shares;
    int64_t size;
    char *total; /* The first share's sums. */
    char *others;
} summation;

static bool sum_share(void *context, int64_t share)
{
    const summation *work = context;
    const int64_t bytes = tu_conv_bytes(work->problem, work->size);
    char *sums = share == 0 ? work->total : work->others + (share - 1) * bytes;
    memset(sums, 0, (size_t)bytes);
    const int64_t end = (share + 1) * work->boxes / work->shares;
    for (int64_t box = share * work->boxes / work->shares; box < end; box++) {
        TU_SCOPE;
        if (!work->add(work->context, box, sums))
            return false;
    }
    return true;
}

static bool add_shares(void *context, tu_range range)
{
    const summation *work = context;
    const tu_conv_problem *p = work->problem;
    for (int64_t share = 0; share < work->shares - 1; share++)
        tu_conv_loops_for(p)->add(work->total + tu_conv_bytes(p, range.begin),
                                  work->others + tu_conv_bytes(p, share * work->size + range.begin),
                                  range.end - range.begin);
    return true;
}

char *tu_sum_over_boxes(const tu_conv_run *run, int64_t boxes, char *total, int64_t size,
                        tu_share_adder *add, const void *context)
{
    const tu_conv_problem *p = run->problem;
    /* A power of two divides evenly among the usual numbers of threads. Sums take fresh pages, so
     * beyond two shares each should have several boxes. */
    int64_t shares = MOST_SHARES;
    while (shares > 2 ? 2 * shares > boxes || shares * size > MOST_SHARED_SUMS
                      : shares > 1 && (shares > boxes || size > MOST_SHARED_SUMS))
        shares /= 2;
    total = total ? total : tu_conv_scratch(p, size);
    summation work = {p,      add,  context, boxes,
                      shares, size, total,   tu_conv_scratch(p, (shares - 1) * size)};
    return total && work.others && tu_parallel_for(shares, sum_share, &work) &&
                   tu_parallel_ranges(shares > 1 ? size : 0, SUMS_PER_TASK, add_shares, &work)
               ? total
               : NULL;
}
