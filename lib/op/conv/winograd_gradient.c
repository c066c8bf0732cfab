/* The filter's gradient collects at Winograd's points, and is then transformed back. */
#include <string.h>

#include "op/conv/share.h"
#include "op/conv/winograd_tiles.h"

enum { POINTS = TU_WINOGRAD_POINTS, TAPS = TU_WINOGRAD_TAPS, PIECE_INS = 48, PIECE_OUTS = 64 };

/* Sums over a batch's tiles for some of the input's channels, of all planes, and the output's. */
static bool multiply(const tu_winograd_batch *batch, tu_range rows, tu_range outs,
                     const tu_points *sums, bool accumulates)
{
    const tu_conv_run *run = batch->plan->run;
    const tu_conv_problem *p = run->problem;
    const int64_t count = rows.end - rows.begin;
    tu_point_products work = {
        run,
        {count, batch->tiles, tu_conv_padded(p, outs.end - outs.begin),
         .a = batch->input.data + tu_conv_bytes(p, rows.begin), .a_rows = tu_even_offsets(count, 1),
         .a_depth = tu_even_offsets(batch->tiles, batch->input.row),
         .b = batch->gradient.data + tu_conv_bytes(p, outs.begin), .b_row = batch->gradient.row,
         .b_panel = run->loops->panel, .c = sums->data, .c_rows = tu_even_offsets(count, sums->row),
         .accumulates = accumulates},
        batch->input.point,
        batch->gradient.point,
        sums->point};
    return tu_points_multiply(&work);
}

/* Adds the sums for a block of one plane to the gradient. */
static bool add_taps(const tu_conv_run *run, const tu_points *sums, const tu_filter_block *block,
                     int64_t plane, const tu_tensor *gradient)
{
    TU_SCOPE;
    const tu_conv_problem *p = run->problem;
    const int64_t ins = block->ins.end - block->ins.begin;
    const int64_t step = tu_conv_staggered(p, ins * sums->row);
    const tu_conv_view taps = {tu_conv_scratch(p, TAPS * step), {0, 0, step, sums->row}, 1};
    if (!taps.data)
        return false;
    run->loops->winograd_filter_adjoint(sums->data, sums->point, taps.data, step, ins * sums->row);
    const tu_conv_view all = tu_view_dense(
        gradient->data, (int64_t[]){1, p->axes[1].window, TAPS, p->in}, p->groups * p->out);
    const tu_conv_view to = tu_view_at(p, &all, (int64_t[]){0, plane, 0, block->ins.begin},
                                       block->group * p->out + block->outs.begin);
    tu_box_add(p, &to, &taps, (int64_t[]){1, 1, TAPS, ins}, block->outs.end - block->outs.begin);
    return true;
}

/* For each point, a plain matrix of whole vectors for each group. */
static tu_points sums_at(const tu_winograd *plan, char *sums, int64_t row)
{
    const tu_conv_problem *p = plan->run->problem;
    tu_points at = {.row = tu_conv_padded(p, p->out)};
    at.point = tu_conv_staggered(p, p->groups * plan->depth * at.row);
    at.data = sums ? sums + tu_conv_bytes(p, row * at.row) : NULL;
    return at;
}

static bool add_box(const void *context, int64_t index, char *sums)
{
    const tu_winograd *plan = context;
    tu_winograd_batch batch;
    if (!tu_winograd_read(&batch, plan, index))
        return false;
    const tu_points own = sums_at(plan, sums, batch.group * plan->depth);
    return batch.tiles == 0 || multiply(&batch, (tu_range){0, plan->depth},
                                        (tu_range){0, plan->run->problem->out}, &own, true);
}

static bool sum_whole(const tu_winograd *plan, const tu_tensor *gradient)
{
    const tu_conv_problem *p = plan->run->problem;
    const int64_t planes = p->axes[1].window;
    char *sums = tu_sum_over_boxes(plan->run, plan->boxes * p->groups, NULL,
                                   POINTS * sums_at(plan, NULL, 0).point, add_box, plan);
    bool ok = sums;
    for (int64_t i = 0; ok && i < p->groups * planes; i++) {
        const tu_points own = sums_at(plan, sums, i * p->in);
        const tu_filter_block block = {i / planes, {0, p->in}, {0, p->out}};
        ok = add_taps(plan->run, &own, &block, i % planes, gradient);
    }
    return ok;
}

typedef struct {
    tu_winograd_batch batch;
    const tu_tensor *gradient;
} streaming;

static bool add_piece(void *context, int64_t index)
{
    const streaming *work = context;
    const tu_conv_run *run = work->batch.plan->run;
    const tu_conv_problem *p = run->problem;
    const int64_t across = tu_ceil_div(p->out, PIECE_OUTS);
    const int64_t down = tu_ceil_div(p->in, PIECE_INS);
    const int64_t plane = index / across / down;
    const int64_t in = index / across % down * PIECE_INS;
    const int64_t out = index % across * PIECE_OUTS;
    const tu_filter_block block = {work->batch.group,
                                   {in, tu_min(in + PIECE_INS, p->in)},
                                   {out, tu_min(out + PIECE_OUTS, p->out)}};
    const tu_range rows = {plane * p->in + in, plane * p->in + block.ins.end};
    tu_points sums = {.row = tu_conv_padded(p, block.outs.end - out)};
    sums.point = tu_conv_staggered(p, PIECE_INS * sums.row);
    sums.data = tu_conv_scratch(p, POINTS * sums.point);
    return sums.data && multiply(&work->batch, rows, block.outs, &sums, false) &&
           add_taps(run, &sums, &block, plane, work->gradient);
}

static bool add_batch(const tu_winograd *plan, int64_t index, const tu_tensor *gradient)
{
    TU_SCOPE;
    const tu_conv_problem *p = plan->run->problem;
    const int64_t pieces =
        p->axes[1].window * tu_ceil_div(p->in, PIECE_INS) * tu_ceil_div(p->out, PIECE_OUTS);
    streaming work = {.gradient = gradient};
    return tu_winograd_read(&work.batch, plan, index) &&
           (work.batch.tiles == 0 || tu_parallel_for(pieces, add_piece, &work));
}

static bool clear_bytes(void *data, tu_range range)
{
    return memset((char *)data + range.begin, 0, (size_t)(range.end - range.begin));
}

bool tu_winograd_filter_gradient(tu_conv_run *run, tu_tensor *gradient)
{
    const tu_winograd plan = tu_winograd_plan(run);
    bool ok = tu_parallel_ranges((int64_t)tu_tensor_size(gradient), 2 * TU_MIB, clear_bytes,
                                 gradient->data);
    if (!plan.is_streamed)
        return ok && sum_whole(&plan, gradient);
    for (int64_t index = 0; ok && index < plan.batches * run->problem->groups; index++)
        ok = add_batch(&plan, index, gradient);
    return ok;
}
