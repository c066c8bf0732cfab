#include "op/conv/slide.h"

static int64_t longest_run(const tu_conv_axis *axis)
{
    const int64_t in_phase = tu_ceil_div(axis->window, tu_conv_tap_period(axis));
    if (tu_conv_tap_gap(axis) > 1)
        return 1;
    return tu_ceil_div(in_phase, tu_ceil_div(in_phase, TU_LONGEST_RUN));
}

/* A lone tap is bound by its loads, and the widest vectors straddle two lines of the cache. */
double tu_slide_cost(const tu_conv_run *run, const tu_conv_axis *axis)
{
    return longest_run(axis) > 1 ? 0.58 + 0.1 * tu_conv_vector_width(run)
                                 : 0.65 + 0.3 * tu_conv_vector_width(run);
}

/* How long the run is that starts at a tap of the axis; 0 if none does. */
static int64_t run_from(const tu_conv_axis *axis, int64_t period, int64_t longest, int64_t tap)
{
    return tap / period % longest ? 0 : tu_min(longest, tu_ceil_div(axis->window - tap, period));
}

bool tu_slide_plan(tu_conv_slide *slide, const tu_conv_problem *problem, int axis)
{
    const tu_conv_axis *along = &problem->axes[axis];
    const int64_t period = tu_conv_tap_period(along);
    const int64_t longest = longest_run(along);
    const int64_t taps = tu_conv_taps(problem);
    int64_t inner = 1;
    for (int later = axis + 1; later < TU_CONV_AXES; later++)
        inner *= problem->axes[later].window;
    tu_tap_run *runs = tu_alloc((size_t)taps, sizeof *runs);
    slide->runs = runs;
    slide->run_count = 0;
    slide->tap_step = inner * tu_min(period, along->window);
    for (int64_t length = longest; runs && length > 0; length--) {
        for (int64_t tap = 0; tap < taps; tap++) {
            if (run_from(along, period, longest, tap / inner % along->window) == length)
                runs[slide->run_count++] = (tu_tap_run){tap, length};
        }
    }
    return runs;
}

void tu_slide_over(const tu_conv_run *run, const tu_conv_slide *slide, int axis,
                   const tu_conv_view *from, const tu_conv_view *to,
                   const int64_t count[TU_CONV_AXES])
{
    int64_t rows[] = {count[0], count[1], count[2], 1};
    tu_conv_slide part = *slide;
    rows[axis] = 1;
    part.rows = count[axis];
    part.a_row = from->stride[axis];
    part.c_row = to->stride[axis];
    TU_EACH_ROW (n, d, h, rows) {
        const int64_t position[] = {n, d, h, 0};
        part.a = tu_view_at(run->problem, from, position, 0).data;
        part.c = tu_view_at(run->problem, to, position, 0).data;
        run->loops->slide(&part);
    }
}
