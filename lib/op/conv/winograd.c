/* 3x3 layers by Winograd's F(4x4, 3x3): 36 products for 16 outputs, in place of 144. */
#include <math.h>

#include "core/threads.h"
#include "op/conv/share.h"
#include "op/conv/winograd_tiles.h"

enum {
    POINTS = TU_WINOGRAD_POINTS,
    TAPS = TU_WINOGRAD_TAPS,
    PIECE_BYTES = 300 << 10,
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
    const double filter = weights * tu_conv_vector_share(run) * (plan.is_streamed ? 12 : 1);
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

/* Takes a block of the filter to a panel for each point. `to.row` is from plane to plane. */
static bool transform_block(const tu_conv_run *run, const tu_filter_block *block, tu_points to)
{
    TU_SCOPE;
    const tu_conv_problem *p = run->problem;
    const int64_t count = (block->ins.end - block->ins.begin) * run->loops->panel;
    const int64_t step = tu_conv_staggered(p, count);
    char *taps = tu_conv_scratch(p, tu_conv_taps(p) * step);
    if (!taps || !tu_pack_block(run, block, run->loops->panel, taps, step))
        return false;
    for (int64_t plane = 0; plane < p->axes[1].window; plane++)
        run->loops->winograd_filter(taps + tu_conv_bytes(p, plane * TAPS * step), step,
                                    to.data + tu_conv_bytes(p, plane * to.row), to.point, count);
    return true;
}

typedef struct {
    tu_winograd plan;
    tu_points filter; /* Unless it is streamed: for each point, each group's packed matrix. */
    const char *bias;
} layer;

static bool transform_panel(void *context, int64_t index)
{
    const layer *self = context;
    const tu_conv_run *run = self->plan.run;
    const tu_conv_problem *p = run->problem;
    const int64_t panel = run->loops->panel;
    const int64_t per_group = tu_ceil_div(p->out, panel);
    const int64_t out = index % per_group * panel;
    const int64_t piece = ins_per_piece(&self->plan);
    for (int64_t in = 0; in < p->in; in += piece) {
        const tu_filter_block block = {
            index / per_group, {in, tu_min(in + piece, p->in)}, {out, tu_min(out + panel, p->out)}};
        tu_points to = self->filter;
        to.data += tu_conv_bytes(p, (index * self->plan.depth + in) * panel);
        if (!transform_block(run, &block, to))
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
    const int64_t panels = p->groups * tu_ceil_div(p->out, run->loops->panel);
    return all && tu_parallel_for(panels, transform_panel, &self) ? all : NULL;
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
        const tu_filter_block block = {job->batch.group, {in, in + ins}, outs};
        if (!transform_block(run, &block, filter) || !tu_points_multiply(&work))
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
    if (self.plan.is_streamed)
        return tu_conv_each_batch(count, forward_batch, &self);
    const tu_packing packing = packing_of(&self.plan);
    self.filter.row = p->in * packing.panel;
    self.filter.point = tu_conv_staggered(p, p->groups * tu_packed_size(&packing));
    const tu_tensor *filter = tu_conv_prepared(run, transform_filter, &self);
    self.filter.data = filter ? filter->data : NULL;
    return filter && tu_parallel_for(count, forward_batch, &self);
}

const tu_conv_method tu_winograd_layer = {"winograd", TU_CONV_WINOGRAD, cost, forward,
                                          tu_winograd_filter_gradient};
