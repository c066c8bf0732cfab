#include "onnx/heads.h"

#include <inttypes.h>

#include "op/layout.h"

tu_tensor *tu_split_heads(tu_tensor *x, int64_t heads)
{
    if (!x)
        return NULL;
    const int64_t *sides = x->shape.dim;
    if (x->shape.rank != 3 || heads < 1 || sides[2] == 0 || sides[2] % heads != 0)
        return tu_fail_null("%s is not (batch, length, features) with %" PRId64 " heads",
                            TU_SHAPE_TEXT(&x->shape), heads);
    return tu_reshape(x, TU_SHAPE(sides[0], sides[1], heads, sides[2] / heads));
}
