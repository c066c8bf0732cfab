/* Works out from a call's shapes and options what is to be convolved with what. */
#ifndef TU_OP_CONV_GEOMETRY_H
#define TU_OP_CONV_GEOMETRY_H

#include "op/conv/problem.h"

/* The problem is always the untransposed one: it takes the "source" side to the "result" side.
 * With --transpose, the input is the result side. */
typedef struct {
    tu_axes axes;
    tu_conv_problem problem;
    tu_shape input;
    tu_shape output;

    /* Permuted so, and then reshaped, the filter is the problem's. */
    int filter_order[TU_MAX_RANK];
} tu_conv_geometry;

bool tu_conv_geometry_of(const tu_shape *input, const tu_shape *filter,
                         const tu_conv_options *options, tu_conv_geometry *geometry);

/* The problem's axis that a spatial axis is. */
static inline int tu_conv_axis_of(const tu_axes *axes, int spatial)
{
    return TU_CONV_AXES - axes->spatial_count + spatial;
}

/* Lets the problem read a filter of this shape as it lies, unarranged. */
void tu_conv_use_strides(tu_conv_geometry *geometry, const tu_shape *filter,
                         const tu_conv_options *options);

/* A view of a tensor with these axes. */
tu_conv_view tu_conv_view_of(const tu_axes *axes, const tu_shape *shape, void *data);

/* The channels of the output. */
int64_t tu_conv_output_channels(const tu_conv_geometry *geometry);

#endif
