#include <math.h>
#include <string.h>

#include "expr/builtins.h"
#include "op/array/along.h"
#include "op/array/einsum.h"
#include "op/array/fold.h"
#include "op/array/index.h"
#include "op/array/matmul.h"
#include "op/array/nan.h"
#include "op/array/reduce.h"
#include "op/cast.h"
#include "op/layout.h"

/* The last parameter of every reduction is keepdims. */
static tu_value *reduced(const tu_arguments *call, tu_tensor *result, unsigned axes)
{
    int64_t keeps = 0;
    if (!result || !tu_argument_integer(call, call->syntax->children.count - 1, &keeps))
        return NULL;
    tu_shape shape = result->shape;
    for (int axis = shape.rank - 1; !keeps && axis >= 0; axis--) {
        if (axes >> axis & 1)
            tu_shape_remove(&shape, axis);
    }
    return tu_value_of(tu_reshape(result, &shape));
}

tu_value *tu_call_reduce(const tu_arguments *call)
{
    static tu_reduction *const reductions[] = {[TU_SUM] = tu_sum,
                                               [TU_MEAN] = tu_mean,
                                               [TU_PROD] = tu_product_of,
                                               [TU_MIN] = tu_least,
                                               [TU_MAX] = tu_greatest,
                                               [TU_ANY] = tu_any,
                                               [TU_ALL] = tu_all,
                                               [TU_LOGSUMEXP] = tu_logsumexp,
                                               [TU_SKIPS_NAN + TU_SUM] = tu_nan_sum,
                                               [TU_SKIPS_NAN + TU_MEAN] = tu_nan_mean,
                                               [TU_SKIPS_NAN + TU_PROD] = tu_nan_product,
                                               [TU_SKIPS_NAN + TU_MIN] = tu_nan_least,
                                               [TU_SKIPS_NAN + TU_MAX] = tu_nan_greatest};
    tu_term *x = tu_argument_term(call, 0);
    unsigned axes = 0;
    if (!x || !tu_argument_axes(call, 1, x->shape.rank, &axes))
        return NULL;
    return reduced(call, reductions[call->variant](x, axes), axes);
}

tu_value *tu_call_variance(const tu_arguments *call)
{
    tu_term *x = tu_argument_term(call, 0);
    unsigned axes = 0;
    double lost = 0;
    if (!x || !tu_argument_axes(call, 1, x->shape.rank, &axes) || !tu_argument_real(call, 2, &lost))
        return NULL;
    const bool skips_nan = call->variant & TU_SKIPS_NAN;
    return reduced(
        call, (skips_nan ? tu_nan_variance : tu_variance)(x, axes, lost, call->variant & 1), axes);
}

/* The greatest or least sum of sizes: over columns for the order 1, over rows for inf. */
static tu_tensor *matrix_norm(tu_term *x, const tu_numbers *axes, double order)
{
    if (fabs(order) != 1 && !isinf(order))
        return tu_fail_null("the order of a matrix norm is None, \"fro\", 1, -1, inf or -inf");
    const bool sums_rows = isinf(order);
    tu_term *sums = tu_term_of(tu_vector_norm(x, 1U << axes->items[sums_rows], 1));
    return (order > 0 ? tu_greatest : tu_least)(sums, 1U << axes->items[!sums_rows]);
}

tu_value *tu_call_norm(const tu_arguments *call)
{
    tu_term *x = tu_argument_term(call, 0);
    tu_numbers list;
    unsigned axes = 0;
    if (!x || !tu_argument_axis_list(call, 2, x->shape.rank, &list) ||
        !tu_argument_axes(call, 2, x->shape.rank, &axes))
        return NULL;
    const tu_term *given = call->values[1]->term;
    const char *word = given && given->dtype == TU_TEXT ? tu_argument_text(call, 1) : NULL;
    if (tu_argument_is_none(call, 1) || (word && strcmp(word, "fro") == 0))
        return reduced(call, tu_vector_norm(x, axes, 2), axes);
    double order = 0;
    if (!tu_argument_real(call, 1, &order))
        return NULL;
    return reduced(call,
                   list.count == 2 ? matrix_norm(x, &list, order) : tu_vector_norm(x, axes, order),
                   axes);
}

tu_value *tu_call_find_extreme(const tu_arguments *call)
{
    int axis = 0;
    tu_tensor *x = tu_argument_along(call, 1, &axis);
    const bool skips_nan = call->variant & TU_SKIPS_NAN;
    tu_tensor *found =
        (skips_nan ? tu_nan_find_extreme : tu_find_extreme)(x, axis, call->variant & 1);
    if (!found || !tu_argument_is_none(call, 1))
        return reduced(call, found, 1U << axis);
    const tu_shape shape = tu_shape_folded(tu_value_shape(call->values[0]), ~0U);
    return reduced(call, tu_reshape(found, &shape), ~0U);
}

tu_value *tu_call_softmax(const tu_arguments *call)
{
    int axis = 0;
    tu_tensor *x = tu_argument_along(call, 1, &axis);
    tu_tensor *y = tu_softmax(x, axis, call->variant);
    return y ? tu_value_of(tu_reshape(y, tu_value_shape(call->values[0]))) : NULL;
}

tu_value *tu_call_cumsum(const tu_arguments *call)
{
    int axis = 0;
    tu_tensor *x = tu_argument_along(call, 1, &axis);
    return tu_value_of(tu_cumsum(x, axis));
}

tu_value *tu_call_sort(const tu_arguments *call)
{
    int axis = 0;
    tu_tensor *x = tu_argument_along(call, 1, &axis);
    return tu_value_of((call->variant ? tu_argsort : tu_sort)(x, axis));
}

tu_value *tu_call_topk(const tu_arguments *call)
{
    int axis = 0;
    int64_t count = 0;
    int64_t greatest = 0;
    tu_tensor *x = tu_argument_along(call, 2, &axis);
    if (!x || !tu_argument_integer(call, 1, &count) || !tu_argument_integer(call, 3, &greatest))
        return NULL;
    tu_tensor *positions = tu_argtopk(x, axis, count, greatest != 0);
    return tu_value_of(call->variant ? positions : tu_take_along_axis(x, positions, axis));
}

tu_value *tu_call_matmul(const tu_arguments *call)
{
    if (call->values[0]->sparse)
        return tu_call_sparse_matmul(call);
    tu_term *const factors[] = {tu_value_term(call->values[0]), tu_value_term(call->values[1])};
    if (!factors[0] || !factors[1])
        return NULL;
    const tu_dtype dtype = tu_promote(TU_AS_ARITHMETIC, factors, 2);
    tu_tensor *a = tu_term_value_as(factors[0], tu_work_dtype(dtype));
    tu_tensor *b = tu_term_value_as(factors[1], tu_work_dtype(dtype));
    return tu_value_of(tu_convert(tu_matmul(a, b), dtype));
}

tu_value *tu_call_einsum(const tu_arguments *call)
{
    const size_t count = call->syntax->children.count - 1;
    const char *subscripts = tu_argument_text(call, 0);
    tu_term **terms = tu_alloc(count, sizeof(tu_term *));
    tu_tensor **factors = tu_alloc(count, sizeof(tu_tensor *));
    if (!subscripts || !terms || !factors)
        return NULL;
    bool is_weak = true;
    for (size_t i = 0; i < count; i++) {
        if (!(terms[i] = tu_value_term(call->values[i + 1])))
            return NULL;
        is_weak &= terms[i]->is_weak;
    }
    const tu_dtype dtype = tu_promote(TU_AS_ARITHMETIC, terms, count);
    for (size_t i = 0; i < count; i++) {
        if (!(factors[i] = tu_term_value_as(terms[i], tu_work_dtype(dtype))))
            return NULL;
    }
    tu_value *result = tu_value_of(tu_convert(tu_einsum(subscripts, factors, count), dtype));
    return is_weak ? tu_value_weakened(result) : result;
}
