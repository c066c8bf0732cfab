#include "op/conv/problem.h"

int64_t tu_conv_taps(const tu_conv_problem *problem)
{
    int64_t taps = 1;
    for (int axis = 0; axis < TU_CONV_AXES; axis++)
        taps *= problem->axes[axis].window;
    return taps;
}

int64_t tu_conv_pixels(const tu_conv_problem *problem)
{
    int64_t pixels = 1;
    for (int axis = 0; axis < TU_CONV_AXES; axis++)
        pixels *= problem->axes[axis].output;
    return pixels;
}

int64_t tu_conv_source(const tu_conv_axis *axis, tu_border border, int64_t coordinate)
{
    if (coordinate < 0 || coordinate >= axis->size) {
        if (border == TU_BORDER_ZERO || axis->size == 0 || coordinate < axis->padded.begin ||
            coordinate >= axis->padded.end)
            return -1;
        coordinate = tu_border_fold(border, coordinate, axis->size);
    }
    const bool is_present = coordinate >= axis->present.begin && coordinate < axis->present.end;
    return is_present ? coordinate - axis->present.begin : -1;
}

static int64_t common_divisor(int64_t a, int64_t b)
{
    return b == 0 ? a : common_divisor(b, a % b);
}

int64_t tu_conv_tap_period(const tu_conv_axis *axis)
{
    return axis->stride / common_divisor(axis->stride, axis->dilation);
}

int64_t tu_conv_tap_gap(const tu_conv_axis *axis)
{
    return axis->dilation / common_divisor(axis->stride, axis->dilation);
}

char *tu_conv_scratch(const tu_conv_problem *problem, int64_t count)
{
    const tu_tensor *space = tu_tensor_new(problem->dtype, TU_SHAPE(count));
    return space ? space->data : NULL;
}

char *tu_conv_zeros(const tu_conv_problem *problem, int64_t count)
{
    const tu_tensor *space = tu_tensor_zeros(problem->dtype, TU_SHAPE(count));
    return space ? space->data : NULL;
}
