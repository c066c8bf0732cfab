#include <string.h>

#include "expr/builtins.h"
#include "op/array/take.h"
#include "op/cast.h"
#include "op/layout.h"
#include "op/sparse/encode.h"
#include "op/sparse/product.h"

/* Numbers in the text are stored as f32. */
static tu_tensor *values_argument(const tu_arguments *call, size_t index)
{
    tu_term *term = tu_argument_term(call, index);
    if (term && term->is_weak && tu_is_inexact(term->dtype))
        return tu_term_value_as(term, tu_is_complex(term->dtype) ? TU_C64 : TU_F32);
    return tu_term_value(term);
}

tu_value *tu_call_sparse(const tu_arguments *call)
{
    if (tu_argument_is_none(call, 1) != tu_argument_is_none(call, 2))
        return tu_fail_null("write sparse(x), or sparse(indices, values, shape)");
    if (tu_argument_is_none(call, 1))
        return tu_value_of_sparse(call->values[0]->sparse ? call->values[0]->sparse
                                                          : tu_sparse_of(values_argument(call, 0)));
    tu_shape shape;
    tu_tensor *indices = tu_argument_tensor(call, 0);
    tu_tensor *values = indices ? values_argument(call, 1) : NULL;
    tu_tensor *lengths = values ? tu_argument_tensor(call, 2) : NULL;
    return lengths && tu_sparse_shape(lengths, &shape)
               ? tu_value_of_sparse(tu_sparse_checked(values, indices, &shape))
               : NULL;
}

tu_value *tu_call_dense(const tu_arguments *call)
{
    const tu_sparse *x = call->values[0]->sparse;
    return tu_value_of(x ? tu_sparse_to_dense(x) : values_argument(call, 0));
}

tu_value *tu_call_sparse_matmul(const tu_arguments *call)
{
    const tu_sparse *x = call->values[0]->sparse;
    tu_term *const factors[] = {tu_term_of(x->values), tu_value_term(call->values[1])};
    if (!factors[0] || !factors[1])
        return NULL;
    if (factors[0]->dtype == TU_TEXT || factors[1]->dtype == TU_TEXT)
        return tu_fail_null("text cannot be multiplied");
    const tu_dtype dtype = tu_promote(TU_AS_ARITHMETIC, factors, 2);
    return tu_value_of(
        tu_convert(tu_sparse_matmul(x, tu_term_value(factors[1]), tu_work_dtype(dtype)), dtype));
}

/* Encodings */

static const tu_sparse *tokens_of(const tu_arguments *call, const tu_encoding_call *given)
{
    const tu_sparse *x = call->values[0]->sparse;
    tu_tensor *positions =
        tu_positions(x ? x->values : given->x, given->length, TU_NEGATIVE_FAILS, given->ignored);
    return x ? tu_sparse_new(positions, x->indices, &x->shape) : tu_sparse_of_every(positions);
}

static bool lie_alike(const tu_sparse *a, const tu_sparse *b)
{
    return tu_shape_equal(&a->shape, &b->shape) && a->values->count == b->values->count &&
           (a->indices->count == 0 ||
            memcmp(a->indices->data, b->indices->data, tu_tensor_size(a->indices)) == 0);
}

/* One, or one for each token. */
static tu_tensor *weights_of(const tu_arguments *call, const tu_sparse *tokens)
{
    if (tu_argument_is_none(call, 2))
        return tu_tensor_from(TU_I64, TU_SCALAR, &(int64_t){1});
    const tu_sparse *sparse = call->values[0]->sparse ? call->values[2]->sparse : NULL;
    if (sparse)
        return lie_alike(sparse, tokens)
                   ? tu_bincount_weights(tu_term_of(sparse->values))
                   : tu_fail_null("sparse weights must have the shape and the indices of x");
    tu_tensor *dense = tu_bincount_weights(tu_argument_term(call, 2));
    return !dense || dense->shape.rank == 0
               ? dense
               : tu_sparse_pick(tokens, tu_broadcast_to(dense, &tokens->shape));
}

tu_value *tu_encode_sparsely(const tu_arguments *call, const tu_encoding_call *given)
{
    const tu_sparse *tokens = tokens_of(call, given);
    if (!tokens)
        return NULL;
    const tu_sparse *result =
        call->variant == TU_ONE_HOT ? tu_sparse_one_hot(tokens, given->length)
        : call->variant == TU_MULTI_HOT
            ? tu_sparse_multi_hot(tokens, given->length)
            : tu_sparse_bincount(tokens, weights_of(call, tokens), given->length);
    return given->gives_sparse ? tu_value_of_sparse(result)
                               : tu_value_of(tu_sparse_to_dense(result));
}
