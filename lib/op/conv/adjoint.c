#include "op/conv/adjoint.h"

#include "core/loop.h"
#include "op/conv/method.h"
#include "op/conv/patch.h"

/* The taps first, first + period and so on reach only every stride-th coordinate. */
typedef struct {
    const tu_conv_job *job;
    int64_t first[TU_CONV_AXES];
} phase;

static int64_t taps_in_phase(const tu_conv_axis *axis, int64_t first)
{
    return tu_ceil_div(axis->window - first, tu_conv_tap_period(axis));
}

/* The phase's taps, last first, with each group's inputs and outputs exchanged. */
static tu_tensor *phase_filter(const void *context)
{
    const phase *taps = context;
    const tu_conv_problem *p = &taps->job->problem;
    const int64_t groups = p->shares_filter ? 1 : p->groups;
    tu_shape shape = {6, {0, 0, 0, p->out, groups, p->in}};
    int64_t strides[] = {0, 0, 0, 1, p->out, groups * p->out};
    int64_t offset = 0;
    int64_t stride = p->in * groups * p->out;
    for (int axis = TU_CONV_WIDTH; axis > 0; stride *= p->axes[axis--].window) {
        shape.dim[axis - 1] = taps_in_phase(&p->axes[axis], taps->first[axis]);
        strides[axis - 1] = -stride * tu_conv_tap_period(&p->axes[axis]);
        offset += taps->first[axis] * stride - (shape.dim[axis - 1] - 1) * strides[axis - 1];
    }
    for (size_t i = 0; i < TU_COUNT(strides); i++)
        strides[i] = tu_conv_bytes(p, strides[i]);
    const tu_tensor *filter = taps->job->filter;
    return tu_tensor_gather(filter, (char *)filter->data + tu_conv_bytes(p, offset), &shape,
                            strides);
}

/* The axis of a phase's problem, and where in the range its first output lies. */
static tu_conv_axis phase_axis(const tu_conv_axis *axis, int64_t first_tap, tu_range range,
                               int64_t *offset)
{
    const int64_t taps = taps_in_phase(axis, first_tap);
    const int64_t last_tap = first_tap + (taps - 1) * tu_conv_tap_period(axis);
    const int64_t origin = axis->start + last_tap * axis->dilation;
    const int64_t start = tu_ceil_div(range.begin - origin, axis->stride);
    const int64_t end = tu_ceil_div(range.end - origin, axis->stride);
    *offset = origin + start * axis->stride - range.begin;
    return (tu_conv_axis){taps,
                          1,
                          taps > 1 ? tu_conv_tap_gap(axis) : 1,
                          start,
                          end - start,
                          axis->output,
                          {0, axis->output},
                          {0, axis->output}};
}

static bool solve_phase(const phase *taps, const tu_range *ranges, const tu_conv_view *sums,
                        const tu_tensor *bias)
{
    TU_SCOPE;
    const tu_conv_job *job = taps->job;
    tu_conv_job part = {job->problem, job->y, .bias = bias, job->algorithm, job->memo};
    part.problem.border = TU_BORDER_ZERO;
    part.problem.in = job->problem.out;
    part.problem.out = job->problem.in;
    int64_t offsets[TU_CONV_AXES];
    for (int axis = 0; axis < TU_CONV_AXES; axis++)
        part.problem.axes[axis] =
            phase_axis(&job->problem.axes[axis], taps->first[axis], ranges[axis], &offsets[axis]);
    if (tu_conv_pixels(&part.problem) == 0)
        return true;
    part.y = tu_view_at(&job->problem, sums, offsets, 0);
    for (int axis = 0; axis < TU_CONV_AXES; axis++)
        part.y.stride[axis] *= job->problem.axes[axis].stride;
    const tu_memo_key key = {"phase", {taps->first[1], taps->first[2], taps->first[3]}};
    part.filter = tu_memo_get(job->memo, job->filter, &key, phase_filter, taps);
    return part.filter && tu_conv_forward(&part);
}

/* Computes the sums at these coordinates. */
static bool solve(const tu_conv_job *job, const tu_range *ranges, const tu_conv_view *sums,
                  const tu_tensor *bias)
{
    const tu_conv_problem *p = &job->problem;
    int64_t phases[TU_CONV_AXES];
    int64_t count[TU_CONV_AXES];
    bool has_gaps = false;
    for (int axis = 0; axis < TU_CONV_AXES; axis++) {
        phases[axis] = tu_min(p->axes[axis].window, tu_conv_tap_period(&p->axes[axis]));
        count[axis] = ranges[axis].end - ranges[axis].begin;
        has_gaps |= phases[axis] < p->axes[axis].stride;
    }
    if (has_gaps)
        tu_box_fill(p, sums, count, p->groups * p->in, bias);
    TU_EACH_ROW (d, h, w, phases + 1) {
        if (!solve_phase(&(phase){job, {0, d, h, w}}, ranges, sums, bias))
            return false;
    }
    return true;
}

tu_range tu_conv_adjoint_reach(const tu_conv_axis *axis, tu_border border)
{
    tu_range reach = axis->present;
    if (border != TU_BORDER_ZERO && reach.begin <= -axis->padded.begin)
        reach.begin = axis->padded.begin;
    if (border != TU_BORDER_ZERO && axis->size - reach.end <= axis->padded.end - axis->size)
        reach.end = axis->padded.end;
    return reach;
}

/* The sums in the padding go to the cells that it copies. */
static bool solve_with_border(const tu_conv_job *job, const tu_range *ranges,
                              const int64_t *present)
{
    const tu_conv_problem *p = &job->problem;
    tu_patch patch = {0};
    for (int axis = 0; axis < TU_CONV_AXES; axis++) {
        if (!tu_patch_add(&patch, p, axis, ranges[axis].begin, 1,
                          ranges[axis].end - ranges[axis].begin))
            return false;
    }
    const int64_t channels = p->groups * p->in;
    const tu_tensor *space =
        tu_tensor_new(p->dtype, TU_SHAPE(patch.count[0], patch.count[1], patch.count[2],
                                         patch.count[3], channels));
    if (!space)
        return false;
    const tu_conv_view sums = tu_view_dense(space->data, patch.count, channels);
    if (!solve(job, ranges, &sums, NULL))
        return false;
    tu_box_fill(p, &job->x, present, channels, job->bias);
    tu_patch_add_back(&patch, p, &sums, &job->x, channels);
    return true;
}

bool tu_conv_adjoint(const tu_conv_job *job)
{
    TU_SCOPE;
    const tu_conv_problem *p = &job->problem;
    tu_range ranges[TU_CONV_AXES];
    int64_t present[TU_CONV_AXES];
    bool has_border = false;
    for (int axis = 0; axis < TU_CONV_AXES; axis++) {
        ranges[axis] = tu_conv_adjoint_reach(&p->axes[axis], p->border);
        present[axis] = p->axes[axis].present.end - p->axes[axis].present.begin;
        has_border |= ranges[axis].end - ranges[axis].begin > present[axis];
    }
    if (tu_box_volume(present) * p->groups * p->in == 0)
        return true;
    return has_border ? solve_with_border(job, ranges, present)
                      : solve(job, ranges, &job->x, job->bias);
}
