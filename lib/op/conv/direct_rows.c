/* Kernels that stay within a channel, summed over rows of memory as they lie: those of one plane,
 * or with all channels interleaved where they share the kernel. A separable kernel takes one pass
 * for each axis, while a box is in the cache. */
#include <math.h>

#include "op/conv/direct.h"
#include "op/conv/separate.h"
#include "op/conv/slide.h"

enum { BOX_ELEMENTS = 16 << 10, ROW = 512, ROW_IN_VOLUME = 128, LEAST_ROWS = 16, HEIGHT = 2 };

/* Sums over the taps of some axes; on the others, its problem has a window of 1. */
typedef struct {
    tu_conv_problem problem;
    int axis;      /* That it slides along. */
    int last_axis; /* It and those before it shrink from the patch's size to the box's. */
    tu_conv_slide slide;
} pass;

typedef struct {
    pass passes[TU_MAX_SPATIAL];
    int count;
} plan;

/* How many channels a row holds. */
static int64_t interleaved(const tu_conv_run *run)
{
    const tu_conv_problem *p = run->problem;
    return p->shares_filter && run->job->x.channel == 1 ? p->groups : 1;
}

static tu_grid grid_of(const tu_conv_run *run)
{
    const tu_conv_problem *p = run->problem;
    const int64_t channels = interleaved(run);
    const bool is_volume = p->axes[1].window > 1;
    const int64_t halo = tu_min(tu_conv_extent(&p->axes[3]), 2 * p->axes[3].window) - 1;
    const int64_t width = tu_max((is_volume ? ROW_IN_VOLUME : ROW) / channels, 4 * halo + 1);
    const int64_t height = tu_min(tu_max(LEAST_ROWS, p->axes[2].window), p->axes[2].output);
    const int64_t depth =
        is_volume ? tu_min(tu_max(8, p->axes[1].window / 2), p->axes[1].output) : 1;
    return tu_grid_for(p, tu_max(BOX_ELEMENTS / channels, depth * height * width), width,
                       (int64_t[]){1, depth, tu_min(height, 4), 1});
}

static pass pass_over(const tu_conv_problem *p, int first_axis, int last_axis)
{
    pass made = {*p, last_axis == 1 ? 1 : HEIGHT, last_axis};
    for (int axis = 1; axis < TU_CONV_AXES; axis++)
        made.problem.axes[axis].window =
            axis >= first_axis && axis <= last_axis ? p->axes[axis].window : 1;
    return made;
}

/* The last axis always has a pass, as its factor holds the kernel's scale. */
static plan plan_of(const tu_conv_run *run)
{
    plan made = {0};
    if (run->method != &tu_separable_rows)
        return (plan){{pass_over(run->problem, 1, TU_CONV_WIDTH)}, 1};
    for (int axis = 1; axis < TU_CONV_AXES; axis++) {
        if (run->problem->axes[axis].window > 1 || axis == TU_CONV_WIDTH)
            made.passes[made.count++] = pass_over(run->problem, axis, axis);
    }
    return made;
}

static double cost(tu_conv_run *run)
{
    const tu_conv_problem *p = run->problem;
    if (!tu_conv_is_depthwise(p))
        return INFINITY;
    const tu_grid grid = grid_of(run);
    const plan steps = plan_of(run);
    const int64_t channels = interleaved(run);
    const int64_t row = tu_min(grid.size[TU_CONV_WIDTH], p->axes[TU_CONV_WIDTH].output) * channels;
    const double vectors =
        (double)tu_round_up(tu_ceil_div(row, run->loops->lanes), 2) / (double)row;
    const double reads = tu_conv_reads_per_box(p, &grid);
    double cycles = reads * (tu_conv_copy_cost(run, &run->job->x, channels) + 50 / (double)row) +
                    tu_conv_copy_cost(run, &run->job->y, channels) +
                    (p->axes[TU_CONV_WIDTH].stride > 1 && channels < run->loops->lanes ? reads : 0);
    tu_conv_problem rest = *p;
    for (const pass *step = steps.passes; step < steps.passes + steps.count; step++) {
        for (int axis = 1; axis <= step->last_axis; axis++)
            rest.axes[axis].window = 1;
        const double taps = (double)tu_conv_taps(&step->problem);
        cycles += tu_conv_reads_per_box(&rest, &grid) * vectors *
                  (taps * tu_slide_cost(run, &step->problem.axes[step->axis]) + 2.5);
    }
    return (double)p->groups * (double)tu_conv_pixels(p) * cycles +
           (double)grid.count * (double)p->groups / (double)channels *
               (1500 + 20 * (double)tu_conv_taps(&steps.passes[0].problem));
}

static tu_tensor *separate(const void *job)
{
    tu_tensor *kernel = tu_filter_arranged(job);
    return kernel ? tu_separate(&((const tu_conv_job *)job)->problem, kernel) : NULL;
}

static double separable_cost(tu_conv_run *run)
{
    TU_SCOPE;
    const tu_conv_problem *p = run->problem;
    if (!run->job->filter || !tu_conv_is_depthwise(p) || (p->groups > 1 && !p->shares_filter) ||
        plan_of(run).count < 2)
        return INFINITY;
    const tu_tensor *factors = tu_conv_prepared(run, separate, run->job);
    return factors && factors->count > 0 ? cost(run) : (double)INFINITY;
}

/* Rows and planes are staggered. Rows shorter than a vector are read beyond their end. */
static bool new_rows(const tu_conv_run *run, const tu_box *box, const int64_t *count,
                     tu_conv_view *rows)
{
    const tu_conv_problem *p = run->problem;
    const int64_t channels = interleaved(run);
    const bool is_short = box->count[TU_CONV_WIDTH] * channels < run->loops->lanes;
    const int64_t row =
        tu_conv_staggered(p, count[3] * channels + (is_short ? run->loops->lanes : 0));
    const int64_t plane = tu_conv_staggered(p, count[2] * row);
    char *data = (is_short ? tu_conv_zeros : tu_conv_scratch)(p, count[0] * count[1] * plane);
    *rows = (tu_conv_view){data, {count[1] * plane, plane, row, channels}, 1};
    return data;
}

/* One box of some channels on its way through the passes. */
typedef struct {
    const tu_direct *self;
    const tu_box *box;
    int64_t *tap_at[TU_CONV_AXES];
    tu_patch patch;
    tu_conv_view stages[TU_MAX_SPATIAL + 1]; /* The patch, then what each pass gives. */
    int64_t count[TU_MAX_SPATIAL][TU_CONV_AXES];
    const int64_t *taps[TU_MAX_SPATIAL];
    char *bias; /* For a row. */
} box_work;

static bool start_box(box_work *work, bool is_in_place)
{
    const tu_conv_run *run = work->self->run;
    const plan *steps = work->self->plan;
    const tu_box *box = work->box;
    bool ok = tu_patch_of_box(&work->patch, run->problem, box, work->tap_at) &&
              new_rows(run, box, work->patch.count, &work->stages[0]);
    for (int i = 0; ok && i < steps->count; i++) {
        for (int axis = 0; axis < TU_CONV_AXES; axis++)
            work->count[i][axis] =
                axis <= steps->passes[i].last_axis ? box->count[axis] : work->patch.count[axis];
        work->taps[i] = tu_tap_offsets(&steps->passes[i].problem, work->tap_at, &work->stages[i]);
        ok = work->taps[i] && ((is_in_place && i + 1 == steps->count) ||
                               new_rows(run, box, work->count[i], &work->stages[i + 1]));
    }
    const int64_t row = box->count[TU_CONV_WIDTH] * interleaved(run);
    return ok && (!work->self->bias ||
                  (work->bias = tu_conv_zeros(run->problem, row + run->loops->lanes)));
}

static void run_passes(const box_work *work, int64_t first_channel)
{
    const tu_conv_run *run = work->self->run;
    const tu_conv_problem *p = run->problem;
    const plan *steps = work->self->plan;
    const int64_t channels = interleaved(run);
    if (work->bias)
        run->loops->copy(
            &(tu_pixels){work->bias, channels, 1},
            &(tu_pixels){(char *)run->job->bias->data + tu_conv_bytes(p, first_channel), 0, 1},
            work->box->count[TU_CONV_WIDTH], channels);
    for (int i = 0; i < steps->count; i++) {
        tu_conv_slide slide = steps->passes[i].slide;
        slide.columns = work->count[i][TU_CONV_WIDTH] * channels;
        slide.a_taps = work->taps[i];
        slide.b = (const char *)slide.b + tu_conv_bytes(p, p->shares_filter ? 0 : first_channel);
        slide.bias = i + 1 == steps->count ? work->bias : NULL;
        tu_slide_over(run, &slide, steps->passes[i].axis, &work->stages[i], &work->stages[i + 1],
                      work->count[i]);
    }
}

static bool compute_box(const tu_direct *self, const tu_box *box, const tu_conv_view *y)
{
    tu_conv_run *run = self->run;
    const tu_conv_problem *p = run->problem;
    const int passes = ((const plan *)self->plan)->count;
    const int64_t channels = interleaved(run);
    const bool is_in_place =
        y->stride[TU_CONV_WIDTH] == channels && (channels == 1 || y->channel == 1);
    box_work work = {self, box};
    if (!start_box(&work, is_in_place))
        return false;
    for (int64_t first = 0; first < p->groups; first += channels) {
        const tu_conv_view x = tu_view_at(p, &run->job->x, NULL, first);
        const tu_conv_view target = tu_view_at(p, y, NULL, first);
        tu_conv_view *result = &work.stages[passes];
        *result = is_in_place ? target : *result;
        tu_patch_gather(&work.patch, p, &work.stages[0], &x, channels);
        run_passes(&work, first);
        /* An early pass may overflow where the whole sum would not. */
        if (passes > 1 && !isfinite(tu_box_peak(p, result, box->count, channels, INFINITY)))
            run->is_tainted = true;
        if (!is_in_place)
            tu_box_copy(p, &target, result, box->count, channels);
    }
    return true;
}

static bool forward(tu_conv_run *run)
{
    const tu_conv_problem *p = run->problem;
    const bool is_separable = run->method == &tu_separable_rows;
    const tu_tensor *weights =
        is_separable ? tu_conv_prepared(run, separate, run->job) : tu_unpacked_filter(run);
    plan steps = plan_of(run);
    if (!weights)
        return false;
    for (pass *step = steps.passes; step < steps.passes + steps.count; step++) {
        int64_t earlier = 0;
        for (int axis = 1; is_separable && axis < step->last_axis; axis++)
            earlier += p->axes[axis].window;
        step->slide = (tu_conv_slide){.b = (char *)weights->data + tu_conv_bytes(p, earlier),
                                      .b_row = p->shares_filter ? 1 : p->groups};
        if (!tu_slide_plan(&step->slide, &step->problem, step->axis))
            return false;
    }
    return tu_direct_forward(&(tu_direct){run, grid_of(run), .compute = compute_box,
                                          .reading = TU_READS_PIXELS, .plan = &steps});
}

const tu_conv_method tu_direct_rows = {"direct, along rows", TU_CONV_DIRECT, cost, forward};
const tu_conv_method tu_separable_rows = {"separable, one axis at a time", TU_CONV_AUTO,
                                          separable_cost, forward};
