#include "op/sparse/batching.h"

#include <string.h>

#include "op/array/join.h"

/* Without values it has no type that need suit, as when it comes from JSON. */
static bool check_pair(const tu_sparse *model, const tu_sparse *x)
{
    if (!model || !x)
        return false;
    if (x->shape.rank != model->shape.rank)
        return tu_fail("cannot batch the sparse %s of shape %s with %s: they need the same "
                       "number of axes",
                       x->name, TU_SHAPE_TEXT(&x->shape), TU_SHAPE_TEXT(&model->shape));
    return x->values->dtype == model->values->dtype || x->values->count == 0 ||
           model->values->count == 0 ||
           tu_fail("cannot batch %s/values of type %s with %s; tcast -f %s/values makes them alike",
                   x->name, tu_dtype_name(x->values->dtype), tu_dtype_name(model->values->dtype),
                   x->name);
}

bool tu_sparse_check_alike(const tu_record *model, const tu_record *record, const char *name)
{
    const tu_sparse *x = tu_record_sparse(record, name);
    return x && (model == record || check_pair(tu_record_sparse(model, name), x));
}

/* One sparse tensor of every record. */
typedef struct {
    const tu_sparse **items;
    tu_shape shape; /* The largest along each axis. */
    tu_tensor *values;
} column;

static bool gather(tu_record *const *records, int64_t count, const char *name, column *all)
{
    all->items = tu_alloc((size_t)count, sizeof(tu_sparse *));
    tu_tensor **values = tu_alloc((size_t)count, sizeof(tu_tensor *));
    const tu_sparse *model = all->items && values ? tu_record_sparse(records[0], name) : NULL;
    if (!model)
        return false;
    all->shape = model->shape;
    size_t filled = 0;
    for (int64_t i = 0; i < count; i++) {
        const tu_sparse *x = all->items[i] = i == 0 ? model : tu_record_sparse(records[i], name);
        if (!check_pair(model, x))
            return false;
        for (int axis = 0; axis < x->shape.rank; axis++)
            all->shape.dim[axis] = tu_max(all->shape.dim[axis], x->shape.dim[axis]);
        if (x->values->count > 0) {
            values[filled++] = x->values;
            model = x;
        }
    }
    all->values = filled > 0 ? tu_concatenate(values, filled, 0) : model->values;
    return all->values;
}

tu_sparse *tu_sparse_stack(tu_record *const *records, int64_t count, const char *name,
                           tu_tensor **shapes, bool *is_ragged)
{
    column all;
    if (!gather(records, count, name, &all))
        return NULL;
    const int rank = all.shape.rank;
    tu_tensor *indices = tu_tensor_new(TU_I64, TU_SHAPE(all.values->count, rank + 1));
    *shapes = tu_tensor_new(TU_I64, TU_SHAPE(count, rank));
    *is_ragged = false;
    if (!indices || !*shapes)
        return NULL;
    int64_t *next = indices->data;
    for (int64_t row = 0; row < count; row++) {
        const tu_sparse *x = all.items[row];
        for (int64_t i = 0; i < x->values->count; i++) {
            *next++ = row;
            for (int axis = 0; axis < rank; axis++)
                *next++ = tu_sparse_index(x, i)[axis];
        }
        for (int axis = 0; axis < rank; axis++)
            ((int64_t *)(*shapes)->data)[row * rank + axis] = x->shape.dim[axis];
        *is_ragged |= !tu_shape_equal(&x->shape, &all.shape);
    }
    return tu_shape_insert(&all.shape, 0, count) ? tu_sparse_new(all.values, indices, &all.shape)
                                                 : NULL;
}

tu_sparse *tu_sparse_concat(tu_record *const *records, int64_t count, const char *name, int axis)
{
    column all;
    if (!gather(records, count, name, &all))
        return NULL;
    tu_tensor *indices = tu_tensor_new(TU_I64, TU_SHAPE(all.values->count, all.shape.rank));
    if (!indices)
        return NULL;
    int64_t *next = indices->data;
    int64_t length = 0;
    for (int64_t part = 0; part < count; part++) {
        const tu_sparse *x = all.items[part];
        if (x->shape.dim[axis] > INT64_MAX - length)
            return tu_fail_null("the sparse %s would be too long for i64", name);
        for (int64_t i = 0; i < x->values->count; i++, next += all.shape.rank) {
            memcpy(next, tu_sparse_index(x, i), (size_t)all.shape.rank * sizeof *next);
            next[axis] += length;
        }
        length += x->shape.dim[axis];
    }
    all.shape.dim[axis] = length;
    tu_sparse *joined = tu_sparse_new(all.values, indices, &all.shape);
    return joined && (axis == 0 || tu_sparse_sort(joined, axis)) ? joined : NULL;
}

static int64_t first_entry_from(const tu_sparse *x, int64_t row)
{
    tu_range rest = {0, x->values->count};
    while (rest.begin < rest.end) {
        const int64_t middle = rest.begin + tu_range_length(rest) / 2;
        if (tu_sparse_index(x, middle)[0] < row)
            rest.begin = middle + 1;
        else
            rest.end = middle;
    }
    return rest.begin;
}

tu_sparse *tu_sparse_row(const tu_sparse *x, int64_t row, const tu_tensor *shapes)
{
    const tu_range entries = {first_entry_from(x, row), first_entry_from(x, row + 1)};
    tu_shape shape = x->shape;
    tu_shape_remove(&shape, 0);
    tu_tensor *indices = tu_tensor_new(TU_I64, TU_SHAPE(tu_range_length(entries), shape.rank));
    if (!indices)
        return NULL;
    int64_t *next = indices->data;
    for (int64_t i = entries.begin; i < entries.end; i++) {
        for (int axis = 1; axis < x->shape.rank; axis++)
            *next++ = tu_sparse_index(x, i)[axis];
    }
    tu_tensor *values = tu_tensor_rows(x->values, entries);
    if (!shapes)
        return tu_sparse_new(values, indices, &shape);
    tu_sparse *unpadded = tu_sparse_shape(tu_tensor_row(shapes, row), &shape)
                              ? tu_sparse_checked(values, indices, &shape)
                              : NULL;
    return unpadded ? unpadded : tu_fail_in_null("%s/shape", x->name);
}
