#include "op/linalg/matrices.h"

#include "core/tape.h"
#include "op/array/take.h"
#include "op/cast.h"
#include "op/layout.h"

tu_tensor *tu_wide_matrices(tu_tensor *x, bool are_square)
{
    if (!x)
        return NULL;
    if (x->dtype == TU_TEXT || x->shape.rank < 2 ||
        (are_square && tu_row_count(x) != tu_column_count(x)))
        return tu_fail_null("it takes %smatrices of numbers, not %s %s",
                            are_square ? "square " : "", tu_dtype_name(x->dtype),
                            TU_SHAPE_TEXT(&x->shape));
    return tu_convert(x, tu_is_complex(x->dtype) ? TU_C128 : TU_F64);
}

tu_shape tu_stack_shape(const tu_tensor *x, const tu_shape *each)
{
    tu_shape shape = x->shape;
    shape.rank -= 2;
    for (int axis = 0; axis < each->rank; axis++)
        shape.dim[shape.rank++] = each->dim[axis];
    return shape;
}

tu_tensor *tu_transposed(tu_tensor *x)
{
    if (!x)
        return NULL;
    const int rank = x->shape.rank;
    int order[TU_MAX_RANK] = {0};
    for (int axis = 0; axis < rank; axis++)
        order[axis] = axis < rank - 2 ? axis : 2 * rank - 3 - axis;
    return tu_permute(x, order);
}

tu_tensor *tu_adjoint(tu_tensor *x)
{
    return tu_term_value(TU_APPLY(TU_EW_CONJ, tu_term_of(tu_transposed(x))));
}

tu_tensor *tu_fortran_copy(tu_tensor *x)
{
    tu_tensor *columns = tu_transposed(tu_tape_detach(x));
    return columns && columns->buffer == x->buffer ? tu_tensor_copy(columns) : columns;
}

tu_tensor *tu_identities(const tu_tensor *x, int64_t rows, int64_t columns)
{
    const tu_shape shape = tu_stack_shape(x, TU_SHAPE(rows, columns));
    tu_tensor *ones = tu_tensor_zeros(x->dtype, &shape);
    const int64_t parts = tu_is_complex(x->dtype) ? 2 : 1;
    for (int64_t first = 0; ones && first < ones->count; first += rows * columns) {
        for (int64_t i = 0; i < tu_min(rows, columns); i++)
            ((double *)ones->data)[parts * (first + i * columns + i)] = 1;
    }
    return ones;
}

tu_term *tu_depth_below_diagonal(const tu_tensor *x)
{
    return x ? TU_APPLY(TU_EW_SUBTRACT, tu_term_of(tu_positions_along(2, 0, tu_row_count(x))),
                        tu_term_of(tu_positions_along(2, 1, tu_column_count(x))))
             : NULL;
}

tu_tensor *tu_scale_columns(tu_tensor *x, tu_tensor *factors)
{
    if (!x || !factors)
        return NULL;
    const tu_shape row = tu_stack_shape(x, TU_SHAPE(1, tu_column_count(x)));
    return tu_term_value(
        TU_APPLY(TU_EW_MULTIPLY, tu_term_of(x), tu_term_of(tu_reshape(factors, &row))));
}
