#include "op/conv/adjoint.h"

#include "op/conv/method.h"
#include "op/conv/patch.h"

/* A phase is the taps first, first + period and so on, which reach only every stride-th
 * coordinate. */
static int64_t taps_in_phase(const tu_conv_axis *axis, int64_t first)
{
    return tu_ceil_div(axis->window - first, tu_conv_tap_period(axis));
}

/* The phase's taps, last first, with each group's inputs and outputs exchanged. */
static tu_filter_strides phase_strides(const tu_conv_problem *p, const int64_t *first)
{
    const tu_filter_strides whole = tu_filter_strides_of(p);
    tu_filter_strides phase = {whole.first, {0}, whole.group, whole.out, whole.in};
    for (int axis = 1; axis < TU_CONV_AXES; axis++) {
        const int64_t later = taps_in_phase(&p->axes[axis], first[axis]) - 1;
        phase.tap[axis] = later ? -whole.tap[axis] * tu_conv_tap_period(&p->axes[axis]) : 0;
        phase.first += first[axis] * whole.tap[axis] - later * phase.tap[axis];
    }
    return phase;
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

static bool solve_phase(const tu_conv_job *job, const int64_t *first, const tu_range *ranges,
                        const tu_conv_view *sums, const tu_tensor *bias)
{
    tu_conv_job part = {job->problem, job->y,         .filter = job->filter,
                        bias,         job->algorithm, job->memo};
    part.problem.has_strides = true;
    part.problem.strides = phase_strides(&job->problem, first);
    part.problem.border = TU_BORDER_ZERO;
    part.problem.in = job->problem.out;
    part.problem.out = job->problem.in;
    int64_t offsets[TU_CONV_AXES];
    for (int axis = 0; axis < TU_CONV_AXES; axis++)
        part.problem.axes[axis] =
            phase_axis(&job->problem.axes[axis], first[axis], ranges[axis], &offsets[axis]);
    if (tu_conv_pixels(&part.problem) == 0)
        return true;
    part.y = tu_view_at(&job->problem, sums, offsets, 0);
    for (int axis = 0; axis < TU_CONV_AXES; axis++)
        part.y.stride[axis] *= job->problem.axes[axis].stride;
    return tu_conv_forward(&part);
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
        if (!solve_phase(job, (int64_t[]){0, d, h, w}, ranges, sums, bias))
            return false;
    }
    return true;
}

/* The coordinates whose sums end up in the part that is present, with the border's copies. */
static tu_range reach_of(const tu_conv_axis *axis, tu_border border)
{
    tu_range reach = axis->present;
    if (border != TU_BORDER_ZERO && reach.begin <= -axis->padded.begin)
        reach.begin = axis->padded.begin;
    if (border != TU_BORDER_ZERO && axis->size - reach.end <= axis->padded.end - axis->size)
        reach.end = axis->padded.end;
    return reach;
}

/* Whether the range is mostly padding that no tap reads, as under a large stride or dilation. */
static bool is_sparse(const tu_conv_axis *axis, tu_range range)
{
    const int64_t padding = range.end - range.begin - (axis->present.end - axis->present.begin);
    return padding / axis->window > axis->output;
}

/* Adds the sums over the ranges to the cells that their coordinates stand for. On a sparse axis it
 * takes one of the `taps`, and only the coordinates that this reads. */
static bool add_sums(const tu_conv_job *job, const tu_range *ranges, const int64_t *taps)
{
    TU_SCOPE;
    const tu_conv_problem *p = &job->problem;
    tu_conv_job part = *job;
    part.problem.strides = tu_filter_strides_of(p);
    part.problem.has_strides = true;
    tu_range solved[TU_CONV_AXES];
    tu_patch patch = {0};
    for (int axis = 0; axis < TU_CONV_AXES; axis++) {
        const tu_conv_axis *along = &p->axes[axis];
        int64_t first = ranges[axis].begin;
        int64_t step = 1;
        solved[axis] = ranges[axis];
        if (is_sparse(along, ranges[axis])) {
            first = along->start + taps[axis] * along->dilation;
            step = along->stride;
            solved[axis] = (tu_range){0, along->output};
            part.problem.axes[axis] = (tu_conv_axis){1, 1, 1, .output = along->output};
            part.problem.strides.first += taps[axis] * part.problem.strides.tap[axis];
        }
        if (!tu_patch_add(&patch, p, axis, first, step, solved[axis].end - solved[axis].begin))
            return false;
    }
    const int64_t channels = p->groups * p->in;
    const tu_tensor *space =
        tu_tensor_new(p->dtype, TU_SHAPE(patch.count[0], patch.count[1], patch.count[2],
                                         patch.count[3], channels));
    if (!space)
        return false;
    const tu_conv_view sums = tu_view_dense(space->data, patch.count, channels);
    if (!solve(&part, solved, &sums, NULL))
        return false;
    tu_patch_add_back(&patch, p, &sums, &job->x, channels);
    return true;
}

/* The sums in the padding go to the cells that it copies. */
static bool solve_with_border(const tu_conv_job *job, const tu_range *ranges,
                              const int64_t *present)
{
    const tu_conv_problem *p = &job->problem;
    int64_t passes[TU_CONV_AXES];
    for (int axis = 0; axis < TU_CONV_AXES; axis++)
        passes[axis] = is_sparse(&p->axes[axis], ranges[axis]) ? p->axes[axis].window : 1;
    tu_box_fill(p, &job->x, present, p->groups * p->in, job->bias);
    TU_EACH_ROW (d, h, w, passes + 1) {
        if (!add_sums(job, ranges, (int64_t[]){0, d, h, w}))
            return false;
    }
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
        ranges[axis] = reach_of(&p->axes[axis], p->border);
        present[axis] = p->axes[axis].present.end - p->axes[axis].present.begin;
        has_border |= ranges[axis].end - ranges[axis].begin > present[axis];
    }
    if (tu_box_volume(present) * p->groups * p->in == 0)
        return true;
    return has_border ? solve_with_border(job, ranges, present)
                      : solve(job, ranges, &job->x, job->bias);
}
