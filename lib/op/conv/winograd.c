/* 3x3 layers by Winograd's F(4x4, 3x3): 36 products for 16 outputs, in place of 144. */
#include <math.h>

#include "core/threads.h"
#include "op/conv/doubt.h"
#include "op/conv/share.h"
#include "op/conv/winograd_tiles.h"

enum {
    POINTS = TU_WINOGRAD_POINTS,
    TAPS = TU_WINOGRAD_TAPS,
    PIECE_BYTES = 150 << 10,
    LEAST_INS = 32
};

static bool has_tiles(const tu_conv_problem *p)
{
    return p->axes[2].window == 3 && p->axes[2].stride == 1 && p->axes[3].window == 3 &&
           p->axes[3].stride == 1;
}

bool tu_winograd_applies(const tu_conv_problem *problem)
{
    return has_tiles(problem) && problem->axes[2].dilation == 1 && problem->axes[3].dilation == 1;
}

static tu_packing packing_of(const tu_winograd *plan)
{
    return (tu_packing){plan->depth, plan->run->problem->out, plan->run->loops->panel};
}

static double cost(tu_conv_run *run)
{
    const tu_conv_problem *p = run->problem;
    if (!has_tiles(p))
        return INFINITY;
    const tu_winograd plan = tu_winograd_plan(run);
    const tu_packing packing = packing_of(&plan);
    const double tiles = (double)plan.tiles / (double)plan.batches;
    const double ins = (double)tu_ceil_div(plan.depth, run->loops->lanes);
    const double outs = (double)tu_ceil_div(p->out, run->loops->lanes);
    const double weights = POINTS * (double)tu_packed_size(&packing);
    const double products =
        POINTS * fmax(outs * (plan.is_streamed ? 0.55 : 0.46), 0.95) * (double)(plan.depth + 6);
    const double transforms =
        (100 + 50 * tu_conv_vector_width(run)) * (ins + outs) +
        (p->out % run->loops->lanes ? 200 : 0) +
        26 * (double)plan.depth * tu_conv_copy_cost(run, &run->job->x, p->in) +
        16 * (double)p->out * tu_conv_copy_cost(run, &run->job->y, p->out);
    const double filter = weights * tu_conv_vector_share(run) *
                          (!plan.is_streamed ? 1
                           : p->uses > 1     ? 2.4
                                             : 12);
    const double batch = fmax(tiles + 1, 4) * products + tiles * transforms + filter;
    return (double)p->groups *
           ((double)plan.batches * batch + 6000 * (double)plan.boxes +
            (plan.is_streamed ? 0 : 0.8 * tu_conv_preparation_cost(p, weights)));
}

/* How many inputs of a panel are transformed at a time. */
static int64_t ins_per_piece(const tu_winograd *plan)
{
    const tu_conv_problem *p = plan->run->problem;
    const int64_t bytes = tu_conv_bytes(p, POINTS * p->axes[1].window * plan->run->loops->panel);
    return tu_ceil_div(p->in, tu_ceil_div(p->in, tu_max(PIECE_BYTES / bytes, LEAST_INS)));
}

/* From one tap's matrix to the next, in a packed piece of the filter. */
static int64_t tap_step(const tu_winograd *plan)
{
    return tu_conv_staggered(plan->run->problem, ins_per_piece(plan) * plan->run->loops->panel);
}

static int64_t piece_size(const tu_winograd *plan)
{
    return tu_conv_taps(plan->run->problem) * tap_step(plan);
}

/* Takes a block of the filter to a panel for each point. `to.row` is from plane to plane. `taps` is
 * the block as it has been packed already, or NULL. */
static bool transform_block(const tu_winograd *plan, const tu_filter_block *block, const char *taps,
                            tu_points to)
{
    TU_SCOPE;
    const tu_conv_run *run = plan->run;
    const tu_conv_problem *p = run->problem;
    const int64_t count = (block->ins.end - block->ins.begin) * run->loops->panel;
    const int64_t step = tap_step(plan);
    if (!taps) {
        char *room = tu_conv_scratch(p, piece_size(plan));
        if (!room || !tu_pack_block(run, block, run->loops->panel, room, step))
            return false;
        taps = room;
    }
    for (int64_t plane = 0; plane < p->axes[1].window; plane++)
        run->loops->winograd_filter(taps + tu_conv_bytes(p, plane * TAPS * step), step,
                                    to.data + tu_conv_bytes(p, plane * to.row), to.point, count);
    return true;
}

typedef struct {
    tu_winograd plan;
    tu_points filter; /* Unless it is streamed: for each point, each group's packed matrix. */
    char *pieces;     /* If it is, and is kept: the packed pieces of each panel. Else NULL. */
    const char *bias;
} layer;

static int64_t panel_count(const tu_conv_run *run)
{
    return run->problem->groups * tu_ceil_div(run->problem->out, run->loops->panel);
}

static tu_filter_block block_of(const tu_winograd *plan, int64_t panel_index, int64_t in)
{
    const tu_conv_problem *p = plan->run->problem;
    const int64_t panel = plan->run->loops->panel;
    const int64_t per_group = tu_ceil_div(p->out, panel);
    const int64_t out = panel_index % per_group * panel;
    return (tu_filter_block){panel_index / per_group,
                             {in, tu_min(in + ins_per_piece(plan), p->in)},
                             {out, tu_min(out + panel, p->out)}};
}

static char *piece_at(const layer *self, int64_t panel_index, int64_t in)
{
    const tu_conv_problem *p = self->plan.run->problem;
    const int64_t ins = ins_per_piece(&self->plan);
    const int64_t index = panel_index * tu_ceil_div(p->in, ins) + in / ins;
    return self->pieces ? self->pieces + tu_conv_bytes(p, index * piece_size(&self->plan)) : NULL;
}

static bool pack_panel(void *context, int64_t index)
{
    const layer *self = context;
    const tu_conv_run *run = self->plan.run;
    for (int64_t in = 0; in < run->problem->in; in += ins_per_piece(&self->plan)) {
        const tu_filter_block block = block_of(&self->plan, index, in);
        if (!tu_pack_block(run, &block, run->loops->panel, piece_at(self, index, in),
                           tap_step(&self->plan)))
            return false;
    }
    return true;
}

static tu_tensor *pack_pieces(const void *context)
{
    layer self = *(const layer *)context;
    const tu_conv_run *run = self.plan.run;
    const int64_t pieces = tu_ceil_div(run->problem->in, ins_per_piece(&self.plan));
    tu_tensor *all = tu_tensor_new(run->problem->dtype,
                                   TU_SHAPE(panel_count(run), pieces, piece_size(&self.plan)));
    self.pieces = all ? all->data : NULL;
    return all && tu_parallel_for(panel_count(run), pack_panel, &self) ? all : NULL;
}

static bool transform_panel(void *context, int64_t index)
{
    const layer *self = context;
    const tu_conv_run *run = self->plan.run;
    const tu_conv_problem *p = run->problem;
    const int64_t panel = run->loops->panel;
    for (int64_t in = 0; in < p->in; in += ins_per_piece(&self->plan)) {
        const tu_filter_block block = block_of(&self->plan, index, in);
        tu_points to = self->filter;
        to.data += tu_conv_bytes(p, (index * self->plan.depth + in) * panel);
        if (!transform_block(&self->plan, &block, NULL, to))
            return false;
    }
    return true;
}

static tu_tensor *transform_filter(const void *context)
{
    layer self = *(const layer *)context;
    const tu_conv_run *run = self.plan.run;
    const tu_conv_problem *p = run->problem;
    tu_tensor *all = tu_tensor_new(p->dtype, TU_SHAPE(POINTS, self.filter.point));
    self.filter.data = all ? all->data : NULL;
    return all && tu_parallel_for(panel_count(run), transform_panel, &self) ? all : NULL;
}

typedef struct {
    const layer *self;
    tu_winograd_batch batch;
} batch_job;

/* The products of a batch's input, still without a filter. */
static tu_point_products products_into(const tu_winograd_batch *batch, const tu_points *output)
{
    return (tu_point_products){batch->plan->run,
                               {.rows = batch->tiles,
                                .a = batch->input.data,
                                .a_rows = tu_even_offsets(batch->tiles, batch->input.row),
                                .c = output->data,
                                .c_rows = tu_even_offsets(batch->tiles, output->row)},
                               .a_point = batch->input.point,
                               .c_point = output->point};
}

static bool multiply_whole(const batch_job *job)
{
    const layer *self = job->self;
    const tu_conv_problem *p = self->plan.run->problem;
    const tu_packing packing = packing_of(&self->plan);
    const int64_t offset = job->batch.group * tu_packed_size(&packing);
    tu_points output;
    if (!tu_points_new(p, &output, job->batch.tiles, p->out))
        return false;
    tu_point_products work = products_into(&job->batch, &output);
    tu_product_use_packed(&work.first, &packing, self->filter.data + tu_conv_bytes(p, offset));
    work.first.columns = tu_conv_padded(p, p->out);
    work.first.a_depth = tu_even_offsets(self->plan.depth, 1);
    work.b_point = self->filter.point;
    work.first.upcoming = (uintptr_t)work.first.b + (uintptr_t)tu_conv_bytes(p, work.b_point);
    work.first.upcoming_bytes = tu_conv_bytes(p, work.b_point / p->groups);
    work.upcoming_point = work.b_point;
    return tu_points_multiply(&work) &&
           tu_winograd_write(&job->batch, &output, (tu_range){0, p->out}, self->bias);
}

static bool multiply_streamed(void *context, tu_range outs)
{
    const batch_job *job = context;
    const tu_conv_run *run = job->self->plan.run;
    const tu_conv_problem *p = run->problem;
    const int64_t planes = p->axes[1].window;
    const int64_t panel = run->loops->panel;
    const int64_t piece = ins_per_piece(&job->self->plan);
    const int64_t index = job->batch.group * tu_ceil_div(p->out, panel) + outs.begin / panel;
    tu_points filter = {.point = tu_conv_staggered(p, planes * piece * panel)};
    tu_points output;
    filter.data = tu_conv_scratch(p, POINTS * filter.point);
    if (!filter.data || !tu_points_new(p, &output, job->batch.tiles, outs.end - outs.begin))
        return false;
    tu_point_products work = products_into(&job->batch, &output);
    work.b_point = filter.point;
    for (int64_t in = 0; in < p->in; in += piece) {
        TU_SCOPE;
        const int64_t ins = tu_min(piece, p->in - in);
        const tu_packing packing = {planes * ins, tu_conv_padded(p, outs.end - outs.begin), panel};
        filter.row = ins * panel;
        tu_product_use_packed(&work.first, &packing, filter.data);
        work.first.a = job->batch.input.data + tu_conv_bytes(p, in);
        work.first.a_depth =
            tu_box_offsets((int64_t[]){1, 1, planes, ins}, (int64_t[]){0, 0, p->in, 1});
        work.first.accumulates = in > 0;
        const tu_filter_block block = block_of(&job->self->plan, index, in);
        const char *taps = piece_at(job->self, index, in);
        work.upcoming_point = taps ? tu_ceil_div(piece_size(&job->self->plan), POINTS) : 0;
        work.first.upcoming =
            (uintptr_t)taps + (uintptr_t)tu_conv_bytes(p, piece_size(&job->self->plan));
        work.first.upcoming_bytes = tu_conv_bytes(p, work.upcoming_point);
        if (!transform_block(&job->self->plan, &block, taps, filter) || !tu_points_multiply(&work))
            return false;
    }
    return tu_winograd_write(&job->batch, &output, outs, job->self->bias);
}

static bool forward_batch(void *context, int64_t index)
{
    const layer *self = context;
    const tu_conv_run *run = self->plan.run;
    batch_job job = {self};
    if (!tu_winograd_read(&job.batch, &self->plan, index))
        return false;
    if (job.batch.tiles == 0)
        return true;
    return self->plan.is_streamed
               ? tu_parallel_ranges(run->problem->out, run->loops->panel, multiply_streamed, &job)
               : multiply_whole(&job);
}

static bool forward(tu_conv_run *run)
{
    const tu_conv_problem *p = run->problem;
    layer self = {tu_winograd_plan(run)};
    const int64_t count = self.plan.batches * p->groups;
    if (!tu_padded_bias(run, &self.bias))
        return false;
    if (self.plan.is_streamed && tu_memo_keeps(run->job->memo, run->job->filter)) {
        const tu_tensor *pieces = tu_conv_prepared(run, pack_pieces, &self);
        if (!pieces)
            return false;
        self.pieces = pieces->data;
    }
    if (self.plan.is_streamed)
        return tu_conv_each_batch(count, forward_batch, &self);
    const tu_packing packing = packing_of(&self.plan);
    run->finishes_boxes = p->groups == 1 && tu_winograd_applies(p) && !tu_filter_is_in_doubt(run);
    self.filter.row = p->in * packing.panel;
    self.filter.point = tu_conv_staggered(p, p->groups * tu_packed_size(&packing));
    const tu_tensor *filter = tu_conv_prepared(run, transform_filter, &self);
    self.filter.data = filter ? filter->data : NULL;
    return filter && tu_parallel_for(count, forward_batch, &self);
}

const tu_conv_method tu_winograd_layer = {
    "winograd", TU_CONV_WINOGRAD, cost, forward, tu_winograd_filter_gradient, .noise = 24};
