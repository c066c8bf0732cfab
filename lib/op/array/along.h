/* Operations along one axis, which must exist, recorded on the tape. Each gives NULL for NULL. */
#ifndef TU_OP_ARRAY_ALONG_H
#define TU_OP_ARRAY_ALONG_H

#include "core/tensor.h"

/* A shape as three axes: those before `begin`, those up to `end`, and the rest. */
static inline tu_shape tu_shape_around(const tu_shape *shape, int begin, int end)
{
    return *TU_SHAPE(tu_shape_product(shape, 0, begin), tu_shape_product(shape, begin, end),
                     tu_shape_product(shape, end, shape->rank));
}

tu_tensor *tu_softmax(tu_tensor *x, int axis, bool as_logarithm);

tu_tensor *tu_cumsum(tu_tensor *x, int axis);

/* Each element less the one before it, so many times over. For bool, whether they differ. */
tu_tensor *tu_differences(tu_tensor *x, int axis, int64_t times);

/* Running products of real numbers. Integers give i64, and wrap around. */
tu_tensor *tu_cumprod(tu_tensor *x, int axis);

/* log(cumsum(exp(x))) of floats, without overflow. */
tu_tensor *tu_logcumsumexp(tu_tensor *x, int axis);

/* The position of the first least or greatest element, or of the first NaN. The axis stays. */
tu_tensor *tu_find_extreme(tu_tensor *x, int axis, bool greatest);

/* The positions that put real numbers or text in order: stable, and with NaN last. */
tu_tensor *tu_argsort(tu_tensor *x, int axis);

/* The first `count` of those positions, for real numbers; or those of the greatest, from NaN down.
 * Of equal elements, the earlier comes first either way. */
tu_tensor *tu_argtopk(tu_tensor *x, int axis, int64_t count, bool greatest);

/* The elements in the order of tu_argsort. */
tu_tensor *tu_sort(tu_tensor *x, int axis);

#endif
