#include "expr/value.h"

#include "core/tape.h"
#include "op/array/join.h"
#include "op/cast.h"

tu_value *tu_value_of_term(tu_term *term)
{
    tu_value *value = term ? tu_alloc(1, sizeof *value) : NULL;
    if (value)
        *value = (tu_value){TU_VALUE_TERM, term->is_weak, term};
    return value;
}

tu_value *tu_value_of(tu_tensor *tensor)
{
    return tu_value_of_term(tu_term_of(tensor));
}

tu_value *tu_value_of_sparse(const tu_sparse *sparse)
{
    tu_value *value = sparse ? tu_alloc(1, sizeof *value) : NULL;
    if (value)
        *value = (tu_value){TU_VALUE_SPARSE, .sparse = sparse};
    return value;
}

tu_value *tu_value_of_view(const tu_view *view)
{
    tu_value *value = tu_alloc(1, sizeof *value);
    tu_view *copy = tu_alloc(1, sizeof *copy);
    if (!value || !copy)
        return NULL;
    *copy = *view;
    *value = (tu_value){TU_VALUE_VIEW, .view = copy};
    return value;
}

tu_value *tu_value_of_results(tu_tensor *const *results, size_t count)
{
    tu_value *list = tu_alloc(1, sizeof *list + count * sizeof(tu_value *));
    if (list)
        *list = (tu_value){TU_VALUE_LIST, .items = (tu_value **)(list + 1), .count = count,
                           .tuple = TU_SEVERAL_RESULTS};
    for (size_t i = 0; list && i < count; i++) {
        if (!(list->items[i] = tu_value_of(results[i])))
            return NULL;
    }
    return list;
}

tu_value *tu_value_weakened(tu_value *value)
{
    if (!value || value->tuple != TU_SEVERAL_RESULTS)
        return tu_value_of_term(tu_term_weak(tu_value_tensor(value)));
    for (size_t i = 0; i < value->count; i++) {
        if (!(value->items[i] = tu_value_weakened(value->items[i])))
            return NULL;
    }
    value->is_weak = true;
    return value;
}

static tu_tensor *stacked(tu_value *list)
{
    tu_tensors parts;
    if (list->count == 0)
        return tu_tensor_new(TU_I64, TU_SHAPE(0));
    return tu_value_tensors(list, &parts) ? tu_stack(parts.items, parts.count, 0) : NULL;
}

tu_term *tu_value_term(tu_value *value)
{
    if (!value || value->term)
        return value ? value->term : NULL;
    if (value->sparse) {
        const char *name = value->sparse->name;
        return tu_fail_null("%s is sparse, and a dense tensor is needed; write dense(%s)",
                            name ? name : "the value", name ? name : "...");
    }
    if (value->kind != TU_VALUE_VIEW && value->kind != TU_VALUE_LIST)
        return tu_fail_null("%s is not a tensor", value->kind == TU_VALUE_NONE ? "None" : "'...'");
    if (value->tuple == TU_SEVERAL_RESULTS)
        return tu_fail_usage_null("%zu results are not one tensor; choose as in f(x)[0], or unpack "
                                  "as in a, b = f(x)",
                                  value->count);
    tu_tensor *tensor = value->view ? tu_view_tensor(value->view) : stacked(value);
    value->term = value->is_weak ? tu_term_weak(tensor) : tu_term_of(tensor);
    return value->term;
}

tu_tensor *tu_value_tensor(tu_value *value)
{
    return tu_term_value(tu_value_term(value));
}

bool tu_value_view(tu_value *value, tu_view *view)
{
    tu_tensor *tensor = value->view ? value->view->base : tu_value_tensor(value);
    if (tensor)
        *view = value->view ? *value->view : tu_view_of(tensor);
    return tensor;
}

const tu_shape *tu_value_shape(tu_value *value)
{
    if (value->view)
        return &value->view->shape;
    return tu_value_term(value) ? &value->term->shape : NULL;
}

static bool is_single(const tu_tensor *tensor)
{
    return tensor && (tensor->count == 1 || tu_fail("expected one value, not the shape %s",
                                                    TU_SHAPE_TEXT(&tensor->shape)));
}

bool tu_value_integer(tu_value *value, int64_t *integer)
{
    const tu_tensor *whole = tu_convert_exactly(tu_tape_detach(tu_value_tensor(value)), TU_I64);
    if (!is_single(whole))
        return false;
    *integer = *(const int64_t *)whole->data;
    return true;
}

bool tu_value_real(tu_value *value, double *real)
{
    const tu_tensor *number = tu_convert(tu_value_tensor(value), TU_F64);
    if (!is_single(number))
        return false;
    *real = *(const double *)number->data;
    return !tu_is_tracked(number) || tu_fail_usage("it has no gradient");
}

static tu_term *part_of(tu_value *value, size_t index)
{
    if (value->kind == TU_VALUE_LIST)
        return tu_value_term(value->items[index]);
    tu_view row;
    if (!tu_value_view(value, &row))
        return NULL;
    tu_view_narrow(&row, 0, (int64_t)index, 1, 1);
    tu_view_remove_axis(&row, 0);
    return tu_term_of(tu_view_tensor(&row));
}

tu_value *tu_value_list(tu_value *value)
{
    if (value->kind == TU_VALUE_LIST)
        return value;
    const tu_shape *shape = tu_value_shape(value);
    tu_value *list = shape ? tu_alloc(1, sizeof *list) : NULL;
    tu_value **rows = list ? tu_alloc((size_t)shape->dim[0], sizeof(tu_value *)) : NULL;
    if (!rows)
        return NULL;
    *list =
        (tu_value){TU_VALUE_LIST, value->is_weak, .items = rows, .count = (size_t)shape->dim[0]};
    for (size_t i = 0; i < list->count; i++) {
        tu_term *row = part_of(value, i);
        rows[i] = tu_value_of_term(value->is_weak ? tu_term_weak(tu_term_value(row)) : row);
        if (!rows[i])
            return NULL;
    }
    return list;
}

bool tu_value_tensors(tu_value *value, tu_tensors *parts)
{
    const tu_shape *shape =
        value->kind == TU_VALUE_LIST ? TU_SHAPE((int64_t)value->count) : tu_value_shape(value);
    if (!shape || shape->rank == 0 || shape->dim[0] == 0)
        return shape && tu_fail("expected a list of at least one tensor");
    *parts =
        (tu_tensors){tu_alloc((size_t)shape->dim[0], sizeof(tu_tensor *)), (size_t)shape->dim[0]};
    tu_term **terms = tu_alloc(parts->count, sizeof(tu_term *));
    if (!parts->items || !terms)
        return false;
    size_t texts = 0;
    for (size_t i = 0; i < parts->count; i++) {
        terms[i] = part_of(value, i);
        if (!terms[i])
            return false;
        texts += terms[i]->dtype == TU_TEXT;
    }
    const tu_dtype dtype = texts ? TU_TEXT : tu_promote(TU_AS_CHOICE, terms, parts->count);
    for (size_t i = 0; i < parts->count; i++) {
        parts->items[i] = tu_term_value_as(terms[i], dtype);
        if (!parts->items[i])
            return false;
    }
    return true;
}
