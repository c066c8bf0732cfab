#include <float.h>

#include "expr/builtins.h"
#include "op/cast.h"
#include "op/linalg/linalg.h"
#include "op/linalg/matrices.h"

/* The first `count` arguments, in the type in which they meet. */
typedef struct {
    tu_tensor *items[2];
    tu_dtype dtype;
    bool is_weak;
} operands;

static bool read_operands(const tu_arguments *call, size_t count, operands *given)
{
    tu_term *terms[TU_COUNT(given->items)];
    given->is_weak = true;
    for (size_t i = 0; i < count; i++) {
        if (!(terms[i] = tu_argument_term(call, i)))
            return false;
        given->is_weak &= terms[i]->is_weak;
    }
    given->dtype = tu_promote(TU_AS_FLOATING, terms, count);
    for (size_t i = 0; i < count; i++) {
        given->items[i] =
            tu_term_value_as(terms[i], tu_is_complex(given->dtype) ? TU_C128 : TU_F64);
        if (!given->items[i])
            return false;
    }
    return true;
}

/* Rounds the results to the precision of the operands. */
static tu_value *give(const operands *given, tu_tensor **results, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (results[i] && tu_is_inexact(results[i]->dtype))
            results[i] = tu_convert(results[i], tu_is_complex(results[i]->dtype)
                                                    ? given->dtype
                                                    : tu_real_dtype(given->dtype));
    }
    tu_value *value = count == 1 ? tu_value_of(results[0]) : tu_value_of_results(results, count);
    return given->is_weak ? tu_value_weakened(value) : value;
}

#define GIVE(given, ...)                                                                           \
    give(given, (tu_tensor *[]){__VA_ARGS__}, TU_COUNT(((tu_tensor *[]){__VA_ARGS__})))

tu_value *tu_call_solve(const tu_arguments *call)
{
    operands given;
    return read_operands(call, 2, &given) ? GIVE(&given, tu_solve(given.items[0], given.items[1]))
                                          : NULL;
}

tu_value *tu_call_lstsq(const tu_arguments *call)
{
    operands given;
    if (!read_operands(call, 2, &given) || !tu_wide_matrices(given.items[0], false))
        return NULL;
    tu_tensor *a = given.items[0];
    double cutoff = DBL_EPSILON * (double)tu_max(tu_row_count(a), tu_column_count(a));
    tu_fit fit;
    if ((!tu_argument_is_none(call, 2) && !tu_argument_real(call, 2, &cutoff)) ||
        !tu_least_squares(a, given.items[1], cutoff >= 0 ? cutoff : DBL_EPSILON / 2, &fit))
        return NULL;
    return GIVE(&given, fit.solution, fit.residuals, fit.rank, fit.singular_values);
}

tu_value *tu_call_inv(const tu_arguments *call)
{
    operands given;
    return read_operands(call, 1, &given) ? GIVE(&given, tu_inverse(given.items[0])) : NULL;
}

tu_value *tu_call_det(const tu_arguments *call)
{
    operands given;
    return read_operands(call, 1, &given) ? GIVE(&given, tu_determinant(given.items[0])) : NULL;
}

tu_value *tu_call_slogdet(const tu_arguments *call)
{
    operands given;
    tu_tensor *sign = NULL;
    tu_tensor *logarithm = NULL;
    return read_operands(call, 1, &given) && tu_log_determinant(given.items[0], &sign, &logarithm)
               ? GIVE(&given, sign, logarithm)
               : NULL;
}

/* Square matrices whose lower triangle is the one to be read. */
static tu_tensor *from_side(tu_tensor *a, bool is_upper)
{
    return is_upper ? tu_adjoint(tu_wide_matrices(a, true)) : a;
}

tu_value *tu_call_cholesky(const tu_arguments *call)
{
    operands given;
    int64_t is_upper = 0;
    if (!read_operands(call, 1, &given) || !tu_argument_integer(call, 1, &is_upper))
        return NULL;
    return GIVE(&given, from_side(tu_cholesky(from_side(given.items[0], is_upper)), is_upper));
}

tu_value *tu_call_eigh(const tu_arguments *call)
{
    const tu_vectors vectors = call->variant ? TU_ALL_VECTORS : TU_NO_VECTORS;
    operands given;
    int is_upper = 0;
    tu_factors eigen;
    if (!read_operands(call, 1, &given) || !tu_argument_choice(call, 1, "L|U", &is_upper) ||
        !tu_hermitian_eigen(from_side(given.items[0], is_upper), vectors, &eigen))
        return NULL;
    return eigen.left ? GIVE(&given, eigen.values, eigen.left) : GIVE(&given, eigen.values);
}

tu_value *tu_call_qr(const tu_arguments *call)
{
    operands given;
    int mode = 0;
    tu_factors qr;
    if (!read_operands(call, 1, &given) ||
        !tu_argument_choice(call, 1, "r|reduced|complete", &mode) ||
        !tu_qr(given.items[0], (tu_vectors)mode, &qr))
        return NULL;
    return qr.left ? GIVE(&given, qr.left, qr.right) : GIVE(&given, qr.right);
}

tu_value *tu_call_svd(const tu_arguments *call)
{
    operands given;
    int64_t is_full = 0;
    int64_t has_vectors = 0;
    if (!read_operands(call, 1, &given) || !tu_argument_integer(call, 1, &is_full) ||
        !tu_argument_integer(call, 2, &has_vectors))
        return NULL;
    const tu_vectors vectors = is_full ? TU_ALL_VECTORS : TU_REDUCED_VECTORS;
    tu_factors svd;
    if (!tu_svd(given.items[0], has_vectors ? vectors : TU_NO_VECTORS, &svd))
        return NULL;
    return has_vectors ? GIVE(&given, svd.left, svd.values, svd.right) : GIVE(&given, svd.values);
}
