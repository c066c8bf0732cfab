#include "op/conv/pack.h"

#include <string.h>

#include "core/threads.h"

enum { PRODUCTS_PER_TASK = 1 << 20, MOST_SHARES = 8, MOST_SHARED_SUMS = 3 << 17 };

void tu_pack_rows(const tu_conv_run *run, const tu_packing *packing, char *packed, tu_range rows,
                  tu_pixels from)
{
    const tu_conv_problem *p = run->problem;
    for (int64_t column = 0; column < packing->columns; column += packing->panel) {
        const int64_t width = tu_min(packing->panel, packing->columns - column);
        const int64_t offset = column * packing->rows + rows.begin * packing->panel;
        tu_pixels to = {NULL, packing->panel, 1};
        to.data = packed + tu_conv_bytes(p, offset);
        if (width < packing->panel)
            run->loops->copy(&to, &(tu_pixels){0}, rows.end - rows.begin, packing->panel);
        tu_pixels part = from;
        part.data = (char *)from.data + tu_conv_bytes(p, column * from.channel);
        run->loops->copy(&to, &part, rows.end - rows.begin, width);
    }
}

void tu_product_use_packed(tu_conv_product *product, const tu_packing *packing, const void *packed)
{
    product->depth = packing->rows;
    product->columns = packing->columns;
    product->b = packed;
    product->b_row = packing->panel;
    product->b_panel = packing->rows * packing->panel;
}

tu_pixels tu_filter_matrix(const tu_conv_run *run, int64_t row, int64_t column)
{
    const tu_conv_problem *p = run->problem;
    tu_pixels matrix = {run->job->filter->data, p->groups * p->out, 1};
    if (p->shares_filter)
        matrix = (tu_pixels){matrix.data, 1, 0};
    matrix.data =
        (char *)matrix.data + tu_conv_bytes(p, row * matrix.pixel + column * matrix.channel);
    return matrix;
}

bool tu_padded_bias(const tu_conv_run *run, const char **bias)
{
    const tu_tensor *given = run->job->bias;
    char *padded = given ? tu_conv_zeros(run->problem, given->count + run->loops->lanes) : NULL;
    if (padded)
        memcpy(padded, given->data, tu_tensor_size(given));
    *bias = padded;
    return padded || !given;
}

typedef struct {
    const tu_conv_run *run;
    const tu_conv_product *product;
} shared_product;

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
    work->run->loops->dense(&part);
    return true;
}

static bool run_rows(void *context, tu_range rows)
{
    const shared_product *work = context;
    tu_conv_product part = *work->product;
    part.rows = rows.end - rows.begin;
    part.a_rows += rows.begin;
    part.c_rows += rows.begin;
    work->run->loops->dense(&part);
    return true;
}

bool tu_product_run_shared(const tu_conv_run *run, const tu_conv_product *product)
{
    shared_product work = {run, product};
    const bool by_rows = product->rows > 2 * product->columns;
    const int64_t other = by_rows ? product->columns : product->rows;
    const int64_t least = tu_ceil_div(PRODUCTS_PER_TASK, other * product->depth);
    if (by_rows)
        return tu_parallel_ranges(product->rows, tu_round_up(least, 16 * TU_PRODUCT_ROWS), run_rows,
                                  &work);
    return tu_parallel_ranges(product->columns, tu_round_up(least, run->loops->panel), run_columns,
                              &work);
}

typedef struct {
    const tu_conv_problem *problem;
    tu_share_adder *add;
    const void *context;
    int64_t boxes;
    int64_t shares;
    int64_t size;
    char *sums;
} summation;

static bool sum_share(void *context, int64_t share)
{
    const summation *work = context;
    const int64_t bytes = tu_conv_bytes(work->problem, work->size);
    char *sums = work->sums + share * bytes;
    memset(sums, 0, (size_t)bytes);
    const int64_t end = (share + 1) * work->boxes / work->shares;
    for (int64_t box = share * work->boxes / work->shares; box < end; box++) {
        TU_SCOPE;
        if (!work->add(work->context, box, sums))
            return false;
    }
    return true;
}

char *tu_sum_over_boxes(const tu_conv_run *run, int64_t boxes, int64_t size, tu_share_adder *add,
                        const void *context)
{
    const tu_conv_problem *p = run->problem;
    /* A power of two divides evenly among the usual numbers of threads. */
    int64_t shares = MOST_SHARES;
    while (shares > 1 &&
           (shares > boxes || shares * size > MOST_SHARED_SUMS * (shares > 2 ? 1 : 3)))
        shares /= 2;
    summation work = {p, add, context, boxes, shares, size, tu_conv_scratch(p, shares * size)};
    if (!work.sums || !tu_parallel_for(shares, sum_share, &work))
        return NULL;
    for (int64_t share = 1; share < shares; share++)
        run->loops->add(work.sums, work.sums + tu_conv_bytes(p, share * size), size);
    return work.sums;
}
