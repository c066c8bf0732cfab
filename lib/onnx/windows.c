#include "onnx/windows.h"

#include <inttypes.h>

bool tu_lengths_attribute(const tu_node_call *call, const char *name, int count, int64_t least,
                          int64_t *values)
{
    enum { MOST = 1 << 28 };
    tu_int_list list;
    if (!tu_int_list_of(call, TU_NO_INPUT, name, &list))
        return false;
    if (list.count > 0 && list.count != count)
        return tu_fail("its %s has %d values, but the input needs %d", name, list.count, count);
    for (int i = 0; i < list.count; i++) {
        if (list.items[i] < least || list.items[i] > MOST)
            return tu_fail("its %s has %" PRId64 ", outside %" PRId64 "...%d", name, list.items[i],
                           least, MOST);
        values[i] = list.items[i];
    }
    return true;
}

static bool find_kernel(const tu_node_call *call, const tu_shape *filter, int count,
                        int64_t *kernel)
{
    for (int i = 0; i < count; i++)
        kernel[i] = filter ? filter->dim[2 + i] : 0;
    if (!tu_lengths_attribute(call, "kernel_shape", count, 1, kernel))
        return false;
    for (int i = 0; i < count; i++) {
        if (filter && (kernel[i] != filter->dim[2 + i] || kernel[i] == 0))
            return tu_fail("the filter %s is empty, or not of its kernel_shape",
                           TU_SHAPE_TEXT(filter));
        if (kernel[i] == 0)
            return tu_fail("it lacks its kernel_shape");
    }
    return true;
}

bool tu_node_windows_of(const tu_node_call *call, const tu_shape *input, const tu_shape *filter,
                        tu_node_windows *windows)
{
    enum { NOTSET, SAME_UPPER, SAME_LOWER, VALID };
    static const char *const layouts[] = {"nwc", "nhwc", "ndhwc"};
    const int count = input->rank - 2;
    int64_t strides[TU_MAX_SPATIAL] = {1, 1, 1};
    int64_t dilations[TU_MAX_SPATIAL] = {1, 1, 1};
    int64_t pads[2 * TU_MAX_SPATIAL] = {0};
    int padding = NOTSET;
    if (count < 1 || count > TU_MAX_SPATIAL)
        return tu_fail("its input is %s, but needs 3 to 5 axes", TU_SHAPE_TEXT(input));
    if (filter && filter->rank != input->rank)
        return tu_fail("the filter %s does not fit the input %s", TU_SHAPE_TEXT(filter),
                       TU_SHAPE_TEXT(input));
    *windows = (tu_node_windows){0};
    if (!tu_axes_parse(layouts[count - 1], "nc", &windows->layout) ||
        !find_kernel(call, filter, count, windows->kernel) ||
        !tu_choice_attribute(call, "auto_pad", "NOTSET|SAME_UPPER|SAME_LOWER|VALID", &padding) ||
        !tu_lengths_attribute(call, "strides", count, 1, strides) ||
        !tu_lengths_attribute(call, "dilations", count, 1, dilations) ||
        (padding == NOTSET && !tu_lengths_attribute(call, "pads", 2 * count, 0, pads)))
        return false;
    windows->spec.pad = padding == SAME_UPPER || padding == SAME_LOWER ? TU_PAD_SAME : TU_PAD_GIVEN;
    windows->spec.odd_cell_first = padding == SAME_LOWER;
    windows->spec.rounding = tu_int_attribute(call, "ceil_mode", 0) ? TU_SIZE_CEIL : TU_SIZE_FLOOR;
    for (int i = 0; i < count; i++)
        windows->spec.axes[i] = (tu_window_axis){.stride = strides[i],
                                                 .dilation = dilations[i],
                                                 .before = pads[i],
                                                 .after = pads[count + i]};
    return true;
}

bool tu_fit_node_window(const tu_node_windows *windows, int axis, int64_t size,
                        tu_window_axis *fitted)
{
    return tu_window_fit(&windows->spec, axis, size, windows->kernel[axis], fitted) ||
           tu_fail("its input has a length of %" PRId64 ", too small for its window of %" PRId64,
                   size, windows->kernel[axis]);
}
