/* Einsum. */
#include "op/array/einsum.h"

#include "onnx/registry.h"

static bool einsum(tu_node_call *call)
{
    const tu_dtype dtype = call->in[0]->dtype;
    const char *equation = tu_text_attribute(call, "equation", NULL);
    if (!equation)
        return tu_fail("it lacks its equation");
    if (!tu_is_float(dtype) && !tu_is_integer(dtype))
        return tu_fail("it takes floats or integers, not %s", tu_dtype_name(dtype));
    for (size_t i = 0; i < call->input_count; i++) {
        if (call->in[i]->dtype != dtype)
            return tu_fail("its inputs are %s and %s", tu_dtype_name(dtype),
                           tu_dtype_name(call->in[i]->dtype));
        if (!(call->in[i] = tu_wrapped(call->in[i], tu_work_dtype(dtype))))
            return false;
    }
    return tu_give(call, 0, tu_wrapped(tu_einsum(equation, call->in, call->input_count), dtype));
}

const tu_operator tu_einsum_operators[] = {
    {"Einsum", einsum, 1, TU_ANY_COUNT, "equation"},
    {0},
};
