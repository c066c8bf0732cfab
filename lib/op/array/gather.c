/* The named ways of indexing, each as positions for tu_take or tu_scatter_add. */
#include "op/array/index.h"
#include "op/array/join.h"
#include "op/array/take.h"
#include "op/layout.h"

/* On each axis but one, positions run up to `extent`. */
static tu_tensor *positions_within(tu_tensor *indices, const tu_shape *shape, int axis,
                                   const tu_shape *extent)
{
    const int rank = shape->rank;
    if (indices->shape.rank != rank)
        return tu_fail_null("the indices, of shape %s, must have as many axes as %s",
                            TU_SHAPE_TEXT(&indices->shape), TU_SHAPE_TEXT(shape));
    tu_tensor *positions[TU_MAX_RANK] = {0};
    for (int i = 0; i < rank; i++)
        positions[i] = i == axis ? tu_positions(indices, shape->dim[i], TU_NEGATIVE_FROM_END, NULL)
                                 : tu_positions_along(rank, i, extent->dim[i]);
    return tu_positions_flat(positions, shape->dim, rank);
}

tu_tensor *tu_take_along_axis(tu_tensor *x, tu_tensor *indices, int axis)
{
    if (!x || !indices)
        return NULL;
    return tu_take(x, positions_within(indices, &x->shape, axis, &x->shape), 0, x->shape.rank);
}

tu_tensor *tu_positions_of_elements(tu_tensor *indices, const tu_shape *shape, int axis)
{
    if (!indices)
        return NULL;
    bool fits = indices->shape.rank == shape->rank;
    for (int i = 0; i < shape->rank; i++)
        fits &= i == axis || indices->shape.dim[i] <= shape->dim[i];
    if (!fits)
        return tu_fail_null("indices of shape %s along axis %d do not fit in %s",
                            TU_SHAPE_TEXT(&indices->shape), axis, TU_SHAPE_TEXT(shape));
    return indices->count == 0 ? tu_tensor_new(TU_I64, &indices->shape)
                               : positions_within(indices, shape, axis, &indices->shape);
}

tu_tensor *tu_positions_of_coordinates(tu_tensor *indices, const tu_shape *shape, int shared,
                                       tu_negative_index negative, int *depth)
{
    if (!indices)
        return NULL;
    const int last = indices->shape.rank - 1;
    if (last < shared || indices->shape.dim[last] > shape->rank - shared)
        return tu_fail_null("indices of shape %s do not end in an axis of coordinates in %s",
                            TU_SHAPE_TEXT(&indices->shape), TU_SHAPE_TEXT(shape));
    *depth = shared + (int)indices->shape.dim[last];
    tu_shape rows = indices->shape;
    rows.rank--;
    for (int axis = 0; axis < shared; axis++) {
        if (rows.dim[axis] != shape->dim[axis])
            return tu_fail_null("indices of shape %s and %s differ in axis %d",
                                TU_SHAPE_TEXT(&indices->shape), TU_SHAPE_TEXT(shape), axis);
    }
    if (*depth == 0 || tu_shape_product(&rows, 0, rows.rank) == 0)
        return tu_tensor_zeros(TU_I64, &rows);
    tu_tensor *positions[TU_MAX_RANK] = {0};
    for (int axis = 0; axis < shared; axis++)
        positions[axis] = tu_positions_along(rows.rank, axis, rows.dim[axis]);
    for (int axis = shared; axis < *depth; axis++) {
        tu_view column = tu_view_of(indices);
        tu_view_narrow(&column, last, axis - shared, 1, 1);
        tu_view_remove_axis(&column, last);
        positions[axis] = tu_positions(tu_view_tensor(&column), shape->dim[axis], negative, NULL);
    }
    return tu_broadcast_to(tu_positions_flat(positions, shape->dim, *depth), &rows);
}

tu_tensor *tu_gather_nd(tu_tensor *x, tu_tensor *indices)
{
    int depth = 0;
    tu_tensor *positions =
        x ? tu_positions_of_coordinates(indices, &x->shape, 0, TU_NEGATIVE_FAILS, &depth) : NULL;
    return tu_take(x, positions, 0, depth);
}

tu_tensor *tu_scatter_nd(tu_tensor *indices, tu_tensor *updates, const tu_shape *shape)
{
    int depth = 0;
    tu_tensor *positions =
        tu_positions_of_coordinates(indices, shape, 0, TU_NEGATIVE_FAILS, &depth);
    return tu_scatter_add(updates, positions, shape, 0, depth);
}

/* The part with a row for each of its indices. */
static tu_tensor *as_rows(tu_tensor *part, const tu_tensor *indices)
{
    tu_shape shape = part->shape;
    for (int axis = 0; axis < indices->shape.rank; axis++) {
        if (shape.rank == 0 || shape.dim[0] != indices->shape.dim[axis])
            return tu_fail_null("the shape %s does not start with that of its indices, %s",
                                TU_SHAPE_TEXT(&part->shape), TU_SHAPE_TEXT(&indices->shape));
        tu_shape_remove(&shape, 0);
    }
    return tu_shape_insert(&shape, 0, indices->count) ? tu_reshape(part, &shape) : NULL;
}

/* For each row up to the last that is claimed, the last claim on it. */
static tu_tensor *last_claims(const tu_tensor *claims)
{
    if (!claims)
        return NULL;
    const int64_t *rows = claims->data;
    int64_t length = 0;
    for (int64_t i = 0; i < claims->count; i++)
        length = tu_max(length, rows[i] + 1);
    tu_tensor *winners = tu_tensor_new(TU_I64, TU_SHAPE(length));
    for (int64_t row = 0; winners && row < length; row++)
        ((int64_t *)winners->data)[row] = TU_NOWHERE;
    for (int64_t i = 0; winners && i < claims->count; i++)
        ((int64_t *)winners->data)[rows[i]] = i;
    return winners;
}

tu_tensor *tu_stitch(tu_tensor *const *indices, tu_tensor *const *parts, size_t count)
{
    tu_tensor **claims = tu_alloc(count, sizeof(tu_tensor *));
    tu_tensor **rows = tu_alloc(count, sizeof(tu_tensor *));
    if (!claims || !rows)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        claims[i] = tu_reshape(tu_positions(indices[i], INT64_MAX, TU_NEGATIVE_FAILS, NULL),
                               TU_SHAPE(indices[i]->count));
        rows[i] = claims[i] ? as_rows(parts[i], indices[i]) : NULL;
        if (!rows[i])
            return NULL;
    }
    return tu_take(tu_concatenate(rows, count, 0), last_claims(tu_concatenate(claims, count, 0)), 0,
                   1);
}

tu_tensor *tu_bincount(tu_tensor *positions, tu_tensor *weights, int64_t length)
{
    if (positions && positions->shape.rank == 0)
        positions = tu_reshape(positions, TU_SHAPE(1));
    if (!positions || !weights)
        return NULL;
    tu_shape shape = positions->shape;
    const int64_t width = shape.dim[shape.rank - 1];
    shape.dim[shape.rank - 1] = length;
    int64_t count = 0;
    tu_tensor *flat = tu_shape_bytes(&shape, 1, &count) ? tu_tensor_copy(positions) : NULL;
    if (!flat)
        return NULL;
    int64_t *bins = flat->data;
    for (int64_t row = 0; row * width < flat->count; row++) {
        for (int64_t i = row * width; i < (row + 1) * width; i++)
            bins[i] += bins[i] == TU_NOWHERE ? 0 : row * length;
    }
    return tu_scatter_add(tu_broadcast_to(weights, &flat->shape), flat, &shape, 0, shape.rank);
}

tu_tensor *tu_one_hot(const tu_tensor *positions, int64_t length)
{
    if (!positions)
        return NULL;
    tu_shape shape = positions->shape;
    tu_tensor *hot =
        tu_shape_insert(&shape, shape.rank, length) ? tu_tensor_zeros(TU_F32, &shape) : NULL;
    for (int64_t i = 0; hot && i < positions->count; i++) {
        const int64_t position = ((const int64_t *)positions->data)[i];
        if (position != TU_NOWHERE)
            ((float *)hot->data)[i * length + position] = 1;
    }
    return hot;
}
