/* The attributes that convolutions and poolings share. */
#ifndef TU_ONNX_WINDOWS_H
#define TU_ONNX_WINDOWS_H

#include "graph/operator.h"
#include "op/window.h"

#define TU_WINDOW_ATTRIBUTES "auto_pad|dilations|kernel_shape|pads|strides"

typedef struct {
    tu_axes layout; /* Of the input, with its channels last. */
    int64_t kernel[TU_MAX_SPATIAL];
    tu_window_spec spec;
} tu_node_windows;

/* For an input of this shape in the model. The filter, which may be NULL, tells the kernel's. */
bool tu_node_windows_of(const tu_node_call *call, const tu_shape *input, const tu_shape *filter,
                        tu_node_windows *windows);

/* As tu_window_fit, with an error in the terms of a model. */
bool tu_fit_node_window(const tu_node_windows *windows, int axis, int64_t size,
                        tu_window_axis *fitted);

/* An attribute with `count` values of at least `least`. If it is absent, they stay as they are. */
bool tu_lengths_attribute(const tu_node_call *call, const char *name, int count, int64_t least,
                          int64_t *values);

#endif
