#include "op/conv/bias.h"

#include "op/layout.h"

tu_tensor *tu_conv_bias_gradient(const tu_axes *axes, tu_tensor *dy, const tu_shape *shape)
{
    if (!dy)
        return NULL;
    tu_shape channels = dy->shape;
    for (int axis = 0; axis < channels.rank; axis++)
        channels.dim[axis] = axis == axes->channel ? channels.dim[axis] : 1;
    return tu_reshape(tu_sum_to(dy, &channels), shape);
}
