/* Groups of one channel, summed directly, a vector of groups at a time. */
#include <math.h>

#include "op/conv/direct.h"
#include "op/conv/share.h"
#include "op/conv/slide.h"

enum { BOX_BYTES = 128 << 10, LEAST_PIXELS = 64, WIDEST = 64 };

static tu_grid grid_of(const tu_conv_run *run)
{
    const tu_conv_problem *p = run->problem;
    const int64_t pixel_bytes = tu_conv_bytes(p, tu_conv_padded(p, p->groups));
    const int64_t pixels = tu_max(BOX_BYTES / pixel_bytes, LEAST_PIXELS);
    /* A few rows share the margin above and below them. */
    return tu_grid_for(p, pixels, tu_clamp(pixels / p->axes[2].window, 16, WIDEST),
                       (int64_t[]){1, 1, 1, 8});
}

static double cost(tu_conv_run *run)
{
    const tu_conv_problem *p = run->problem;
    if (!tu_conv_is_depthwise(p))
        return INFINITY;
    const tu_grid grid = grid_of(run);
    const double vectors = (double)tu_ceil_div(p->groups, run->loops->lanes);
    const double tap = run->is_gradient ? 0.9 : tu_slide_cost(run, &p->axes[TU_CONV_WIDTH]);
    const double moving = (tu_conv_reads_per_box(p, &grid) + tu_conv_reads_per_output(p)) *
                              tu_conv_copy_cost(run, &run->job->x, p->groups) +
                          tu_conv_copy_cost(run, &run->job->y, p->groups);
    return (double)tu_conv_pixels(p) *
           (vectors * (tap * (double)tu_conv_taps(p) + 4) + (double)p->groups * moving +
            (p->groups < run->loops->lanes ? 12 : 0));
}

typedef struct {
    const tu_conv_run *run;
    tu_conv_slide slide; /* Only for its runs. */
    const char *zeros;   /* A pixel of them. */
} plan;

/* Copies one value for each group, `step` apart, to a row of the kernel's b. */
static void pack_row(const tu_conv_run *run, const tu_tensor *packed, int64_t row,
                     const char *values, int64_t step)
{
    const tu_conv_problem *p = run->problem;
    const int64_t lanes = run->loops->lanes;
    const int64_t width = tu_min(lanes, p->groups);
    const int64_t last = packed->shape.dim[0] - 1;
    const int64_t pitch = packed->shape.dim[1] * lanes;
    char *to = (char *)packed->data + tu_conv_bytes(p, row * lanes);
    if (last > 0)
        run->loops->copy(&(tu_pixels){to, pitch, 1},
                         &(tu_pixels){(char *)values, lanes * step, step}, last, lanes);
    run->loops->copy(
        &(tu_pixels){to + tu_conv_bytes(p, last * pitch), pitch, 1},
        &(tu_pixels){(char *)values + tu_conv_bytes(p, (p->groups - width) * step), 0, step}, 1,
        width);
}

static tu_tensor *pack_filter(const void *context)
{
    const plan *planned = context;
    const tu_conv_run *run = planned->run;
    const tu_conv_problem *p = run->problem;
    const tu_tensor *filter = tu_filter_arranged(run->job);
    const tu_shape *shape =
        TU_SHAPE(tu_ceil_div(p->groups, run->loops->lanes), tu_conv_taps(p), run->loops->lanes);
    tu_tensor *packed = filter ? tu_tensor_zeros(p->dtype, shape) : NULL;
    for (int64_t i = 0, row = 0; packed && i < planned->slide.run_count; i++) {
        const tu_tap_run taps = planned->slide.runs[i];
        for (int64_t t = 0; t < taps.length; t++) {
            const size_t tap = (size_t)(taps.tap + t * planned->slide.tap_step);
            pack_row(run, packed, row++,
                     (const char *)filter->data + tap * tu_tensor_row_size(filter),
                     !p->shares_filter);
        }
    }
    return packed;
}

static bool reads_in_place(const tu_conv_run *run)
{
    return run->job->x.channel == 1 && run->problem->groups >= run->loops->lanes;
}

static const char **places_in_copy(const tu_conv_run *run, const tu_patch *patch)
{
    const tu_conv_problem *p = run->problem;
    const int64_t count = tu_box_volume(patch->count);
    const char **places = tu_scratch((size_t)count * sizeof *places);
    tu_conv_view copy;
    if (!places || !tu_view_new(p, &copy, patch->count, p->groups))
        return NULL;
    tu_patch_gather(patch, p, &copy, &run->job->x, p->groups);
    for (int64_t i = 0; i < count; i++)
        places[i] = copy.data + i * tu_conv_bytes(p, copy.stride[TU_CONV_WIDTH]);
    return places;
}

/* Each line fetches the input that the next is the first to read: what lies below its last tap. */
static void plan_fetching(const tu_conv_run *run, const char *last_tap, tu_conv_depthwise *line)
{
    const tu_conv_problem *p = run->problem;
    const int64_t *stride = run->job->x.stride;
    line->upcoming = (uintptr_t)last_tap + (uintptr_t)tu_conv_bytes(p, stride[2]);
    line->upcoming_bytes = tu_conv_bytes(p, line->rows * p->axes[3].stride * stride[3]) *
                           tu_min(p->axes[2].stride, p->axes[2].window);
}

static bool list_runs(const tu_conv_slide *slide, const int64_t *taps, tu_conv_depthwise *line)
{
    int64_t *runs = taps ? tu_scratch((size_t)slide->run_count * sizeof *runs) : NULL;
    line->runs = runs;
    for (int64_t length = TU_LONGEST_RUN, i = 0; runs && length > 0; length--) {
        for (; i < slide->run_count && slide->runs[i].length == length; i++)
            runs[i] = taps[slide->runs[i].tap];
        line->run_ends[length - 1] = runs + i;
    }
    return runs;
}

static bool compute_box(const tu_direct *self, const tu_box *box, const tu_conv_view *y)
{
    const tu_conv_run *run = self->run;
    const tu_conv_problem *p = run->problem;
    const plan *planned = self->plan;
    int64_t *tap_at[TU_CONV_AXES];
    tu_patch patch;
    if (!tu_patch_of_box(&patch, p, box, tap_at))
        return false;
    const char **places = reads_in_place(run)
                              ? tu_patch_places(&patch, p, &run->job->x, planned->zeros)
                              : places_in_copy(run, &patch);
    const tu_conv_view table = tu_view_dense(NULL, patch.count, 1);
    const int64_t *taps = tu_tap_offsets(p, tap_at, &table);
    tu_conv_depthwise line = {box->count[TU_CONV_WIDTH],
                              p->groups,
                              .b = self->filter,
                              .bias = self->bias,
                              .c_row = y->stride[TU_CONV_WIDTH],
                              .epilogue = run->epilogue};
    if (!places || !list_runs(&planned->slide, taps, &line))
        return false;
    TU_EACH_ROW (n, d, h, box->count) {
        const char **first =
            places + n * table.stride[0] + d * table.stride[1] + h * table.stride[2];
        line.pixels = first;
        line.c = tu_view_at(p, y, (int64_t[]){n, d, h, 0}, 0).data;
        if (reads_in_place(run))
            plan_fetching(run, first[taps[tu_conv_taps(p) - 1]], &line);
        run->loops->depthwise(&line);
    }
    return true;
}

static bool forward(tu_conv_run *run)
{
    plan planned = {run, .zeros = tu_conv_zeros(run->problem, run->problem->groups)};
    if (!planned.zeros || !tu_slide_plan(&planned.slide, run->problem, TU_CONV_WIDTH))
        return false;
    const tu_tensor *packed = tu_conv_prepared(run, pack_filter, &planned);
    run->finishes_boxes = true;
    run->epilogue = tu_conv_epilogue(run->job, false);
    return packed &&
           tu_direct_forward(&(tu_direct){run, grid_of(run), packed->data, .compute = compute_box,
                                          .reading = TU_READS_CHANNELS, .plan = &planned});
}

static bool add_box_gradient(const void *context, int64_t index, char *sums)
{
    const tu_direct *self = context;
    const tu_conv_problem *p = self->run->problem;
    const tu_box box = tu_grid_box(p, &self->grid, index);
    const tu_range channels = {0, p->groups};
    const int64_t *targets = tu_even_offsets(tu_conv_taps(p), p->groups);
    tu_box_input input;
    tu_conv_view dy;
    if (!targets || !tu_box_input_make(&input, self->run, &box, TU_READS_CHANNELS, channels) ||
        !tu_direct_gradient_rows(self->run, &box, channels, &dy))
        return false;
    tu_conv_product product = {tu_conv_taps(p),
                               tu_box_volume(box.count),
                               p->groups,
                               .a = input.data,
                               .a_rows = input.taps,
                               .a_depth = input.positions,
                               .b = dy.data,
                               .b_row = dy.stride[TU_CONV_WIDTH],
                               .b_panel = self->run->loops->lanes,
                               .c_rows = targets};
    product.c = sums;
    self->run->loops->lanewise(&product);
    return true;
}

static bool filter_gradient(tu_conv_run *run, tu_tensor *gradient)
{
    const tu_direct self = {run, grid_of(run)};
    return tu_sum_over_boxes(run, self.grid.count, gradient->data, gradient->count,
                             add_box_gradient, &self);
}

const tu_conv_method tu_direct_depthwise = {"direct, across channels", TU_CONV_DIRECT, cost,
                                            forward, filter_gradient};
