#include "op/sparse/sparse.h"

#include <string.h>

#include "core/deferred.h"
#include "core/tape.h"
#include "core/threads.h"
#include "op/array/index.h"
#include "op/cast.h"
#include "op/layout.h"
#include "op/ranked.h"

enum { ENTRIES_PER_TASK = 1 << 16 };

tu_sparse *tu_sparse_new(tu_tensor *values, tu_tensor *indices, const tu_shape *shape)
{
    tu_sparse *x = values && indices ? tu_alloc(1, sizeof *x) : NULL;
    if (x)
        *x = (tu_sparse){values, indices, *shape};
    return x;
}

bool tu_sparse_sort(tu_sparse *x, int count)
{
    const int64_t entries = x->values->count;
    tu_ranked *ranked = tu_alloc((size_t)entries, sizeof *ranked);
    tu_tensor *order = tu_positions_along(1, 0, entries);
    if (!ranked || !order)
        return false;
    int64_t *from = order->data;
    for (int axis = count - 1; axis >= 0; axis--) {
        for (int64_t i = 0; i < entries; i++)
            ranked[i] = (tu_ranked){(uint64_t)tu_sparse_index(x, from[i])[axis], from[i]};
        if (!tu_sort_ranked(ranked, entries))
            return false;
        for (int64_t i = 0; i < entries; i++)
            from[i] = ranked[i].row;
    }
    x->values = tu_take(x->values, order, 0, 1);
    x->indices = tu_take(x->indices, order, 0, 1);
    return x->values && x->indices;
}

/* Checking */

typedef struct {
    const tu_sparse *x;
    atomic_llong misplaced; /* An entry that does not come after the one before it, or 0. */
} inspection;

/* As Python prints a tuple. */
static tu_shape_text index_text(const tu_sparse *x, int64_t entry)
{
    tu_shape index = {x->shape.rank, {0}};
    for (int axis = 0; axis < index.rank; axis++)
        index.dim[axis] = tu_sparse_index(x, entry)[axis];
    return tu_shape_format(&index);
}

/* Without branches, which would be mispredicted where each row ends. */
static inline bool precedes(const int64_t *a, const int64_t *b, int rank)
{
    bool is_before = false;
    for (int axis = rank - 1; axis >= 0; axis--)
        is_before = (a[axis] < b[axis]) | ((a[axis] == b[axis]) & is_before);
    return is_before;
}

/* Inlined with a constant rank, its inner loops vanish. */
static inline __attribute__((always_inline)) bool inspect_of_rank(inspection *job, tu_range entries,
                                                                  int rank)
{
    const tu_sparse *x = job->x;
    int64_t misplaced = 0;
    for (int64_t i = entries.begin; i < entries.end; i++) {
        const int64_t *index = (const int64_t *)x->indices->data + i * rank;
        for (int axis = 0; axis < rank; axis++) {
            if ((uint64_t)index[axis] >= (uint64_t)x->shape.dim[axis])
                return tu_fail("the index %s is outside the shape %s", index_text(x, i).text,
                               TU_SHAPE_TEXT(&x->shape));
        }
        if (i > 0 && !precedes(index - rank, index, rank))
            misplaced = i;
    }
    if (misplaced)
        job->misplaced = misplaced;
    return true;
}

static bool inspect(void *context, tu_range entries)
{
    inspection *job = context;
    const int rank = job->x->shape.rank;
    return rank == 2 ? inspect_of_rank(job, entries, 2) : inspect_of_rank(job, entries, rank);
}

static bool put_in_order(tu_sparse *x)
{
    inspection job = {x, 0};
    if (!tu_parallel_ranges(x->values->count, ENTRIES_PER_TASK, inspect, &job))
        return false;
    if (!job.misplaced)
        return true;
    job.misplaced = 0;
    if (!tu_sparse_sort(x, x->shape.rank) || !inspect(&job, (tu_range){0, x->values->count}))
        return false;
    return !job.misplaced || tu_fail("the index %s is given twice; scatter_nd adds such values up",
                                     index_text(x, job.misplaced).text);
}

tu_sparse *tu_sparse_checked(tu_tensor *values, tu_tensor *indices, const tu_shape *shape)
{
    if (!values || !indices)
        return NULL;
    if (values->shape.rank != 1)
        return tu_fail_null("the values must have one axis, not the shape %s",
                            TU_SHAPE_TEXT(&values->shape));
    const tu_shape *wanted = TU_SHAPE(values->count, shape->rank);
    /* An empty list, as JSON gives it, has lost its second axis. */
    if (values->count == 0 && indices->shape.rank > 0 && indices->shape.dim[0] == 0)
        indices = tu_tensor_new(TU_I64, wanted);
    else if (!tu_shape_equal(&indices->shape, wanted))
        return tu_fail_null("the indices must have the shape %s, a row for each value and a "
                            "column for each axis, not %s",
                            TU_SHAPE_TEXT(wanted), TU_SHAPE_TEXT(&indices->shape));
    tu_sparse *x =
        tu_sparse_new(values, tu_convert_exactly(tu_tape_detach(indices), TU_I64), shape);
    if (!x)
        return tu_fail_in_null("the indices");
    return put_in_order(x) ? x : NULL;
}

bool tu_sparse_shape(tu_tensor *lengths, tu_shape *shape)
{
    const tu_tensor *whole = tu_convert_exactly(tu_tape_detach(tu_settled(lengths)), TU_I64);
    if (!whole)
        return tu_fail_in("the dense shape");
    if (whole->shape.rank != 1 || whole->count > TU_MAX_RANK)
        return tu_fail("the dense shape must be a list of at most %d lengths", TU_MAX_RANK);
    *shape = (tu_shape){(int)whole->count, {0}};
    for (int axis = 0; axis < shape->rank; axis++) {
        shape->dim[axis] = ((const int64_t *)whole->data)[axis];
        if (shape->dim[axis] < 0)
            return tu_fail("the dense shape has a negative length");
    }
    return true;
}

/* In records */

tu_sparse *tu_sparse_of_parts(const char *name, tu_tensor *const parts[TU_SPARSE_PARTS])
{
    tu_shape shape;
    tu_sparse *x = tu_sparse_shape(parts[TU_SPARSE_SHAPE], &shape)
                       ? tu_sparse_checked(tu_settled(parts[TU_SPARSE_VALUES]),
                                           tu_settled(parts[TU_SPARSE_INDICES]), &shape)
                       : NULL;
    if (!x)
        return tu_fail_in_null("the sparse tensor %s", name);
    x->name = name;
    return x;
}

tu_sparse *tu_record_sparse(const tu_record *record, const char *name)
{
    tu_tensor *parts[TU_SPARSE_PARTS];
    for (tu_sparse_part part = 0; part < TU_SPARSE_PARTS; part++) {
        const char *field = tu_sparse_part_name(name, part);
        parts[part] = field ? tu_record_need(record, field) : NULL;
        if (!parts[part])
            return NULL;
    }
    return tu_sparse_of_parts(name, parts);
}

bool tu_record_set_sparse(tu_record *record, const char *name, const tu_sparse *x)
{
    const tu_field *dense = tu_record_field(record, name);
    const bool is_result = dense && dense->is_result;
    if (!x || !tu_record_remove(record, name))
        return false;
    tu_tensor *const parts[] = {x->values, x->indices,
                                tu_tensor_from(TU_I64, TU_SHAPE(x->shape.rank), x->shape.dim)};
    for (tu_sparse_part part = 0; part < TU_SPARSE_PARTS; part++) {
        const char *field = tu_sparse_part_name(name, part);
        if (!(is_result ? tu_record_set_result : tu_record_set)(record, field, parts[part]))
            return false;
    }
    return true;
}

/* Converting */

tu_tensor *tu_sparse_positions(const tu_sparse *x, int count)
{
    tu_tensor *positions = tu_tensor_new(TU_I64, TU_SHAPE(x->indices->shape.dim[0]));
    for (int64_t i = 0; positions && i < positions->count; i++) {
        const int64_t *index = tu_sparse_index(x, i);
        int64_t flat = 0;
        for (int axis = 0; axis < count; axis++)
            flat = flat * x->shape.dim[axis] + index[axis];
        ((int64_t *)positions->data)[i] = flat;
    }
    return positions;
}

tu_tensor *tu_sparse_pick(const tu_sparse *x, tu_tensor *dense)
{
    return dense ? tu_take(tu_reshape(dense, TU_SHAPE(dense->count)),
                           tu_sparse_positions(x, x->shape.rank), 0, 1)
                 : NULL;
}

tu_sparse *tu_sparse_of(tu_tensor *dense)
{
    tu_tensor *indices = dense ? tu_argwhere(tu_tape_detach(dense)) : NULL;
    if (!indices)
        return NULL;
    const tu_sparse places = {NULL, indices, dense->shape};
    return tu_sparse_new(tu_sparse_pick(&places, dense), indices, &dense->shape);
}

tu_sparse *tu_sparse_of_every(tu_tensor *dense)
{
    const int rank = dense ? dense->shape.rank : 0;
    tu_tensor *indices = dense ? tu_tensor_new(TU_I64, TU_SHAPE(dense->count, rank)) : NULL;
    if (!indices)
        return NULL;
    int64_t index[TU_MAX_RANK] = {0};
    int64_t *next = indices->data;
    for (int64_t i = 0; i < dense->count; i++) {
        for (int axis = 0; axis < rank; axis++)
            *next++ = index[axis];
        for (int axis = rank - 1; axis >= 0 && ++index[axis] == dense->shape.dim[axis]; axis--)
            index[axis] = 0;
    }
    return tu_sparse_new(tu_reshape(dense, TU_SHAPE(dense->count)), indices, &dense->shape);
}

static bool dense_backward(const tu_backward *step, tu_tensor **dx)
{
    dx[0] = tu_take(tu_reshape(step->dy, TU_SHAPE(step->dy->count)), step->inputs[1], 0, 1);
    return dx[0];
}

tu_tensor *tu_sparse_to_dense(const tu_sparse *x)
{
    if (!x)
        return NULL;
    const size_t size = x->values->item_size;
    tu_tensor *dense = x->values->dtype == TU_TEXT ? tu_tensor_new_text(size, &x->shape)
                                                   : tu_tensor_zeros(x->values->dtype, &x->shape);
    tu_tensor *positions = dense ? tu_sparse_positions(x, x->shape.rank) : NULL;
    if (!positions)
        return NULL;
    for (size_t i = 0; i < (size_t)positions->count; i++)
        memcpy((char *)dense->data + (size_t)((const int64_t *)positions->data)[i] * size,
               (const char *)x->values->data + i * size, size);
    return tu_tape_record(dense,
                          &(tu_operation){"dense", dense_backward, TU_INPUTS(x->values, positions),
                                          .unread_inputs = 1, .is_output_unread = true});
}
