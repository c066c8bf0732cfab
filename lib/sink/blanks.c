#include "sink/blanks.h"

#include <math.h>
#include <string.h>

#include "core/carried.h"
#include "core/element.h"
#include "core/loop.h"
#include "kernel/cast.h"

typedef enum { BLANK_ZERO, BLANK_NAN, BLANK_POSITION } blank;

typedef struct {
    const char *name;
    tu_dtype dtype;
    int rank; /* In one sample. Any but a scalar has a row for each box. */
    blank blank;
    int64_t last_axis; /* 0 if it may be of any length. */
} carried;

static const carried table[TU_CARRIED_FIELDS] = {
    {TU_POLYGONS, TU_F64, 3, BLANK_NAN, 2},          {TU_RUNS, TU_U32, 2, BLANK_ZERO},
    {TU_BOX_PARTS, TU_F32, 3, BLANK_NAN, 4},         {TU_FLIP_INDEX, TU_I64, 2, BLANK_POSITION},
    {TU_BOX_ATTRIBUTES, TU_TEXT, 1, BLANK_ZERO},     {TU_IMAGE_ATTRIBUTES, TU_TEXT, 0, BLANK_ZERO},
    {TU_DATASET_ATTRIBUTES, TU_TEXT, 0, BLANK_ZERO}, {TU_SPLIT, TU_TEXT, 0, BLANK_ZERO},
};

static const carried *find(const char *name)
{
    for (const carried *kind = table; kind < table + TU_CARRIED_FIELDS; kind++) {
        if (strcmp(kind->name, name) == 0)
            return kind;
    }
    return NULL;
}

/* An empty list, as JSON gives it, has no type or shape that need suit. */
static bool suits(const carried *kind, const tu_tensor *tensor)
{
    if (!kind || !tensor || tensor->count == 0)
        return kind && tensor;
    return tensor->shape.rank >= kind->rank &&
           (kind->dtype == TU_TEXT ? tensor->dtype == TU_TEXT
                                   : tu_is_float(tensor->dtype) || tu_is_integer(tensor->dtype));
}

const char *tu_carried_name(int index)
{
    return table[index].name;
}

tu_dtype tu_carried_dtype(int index)
{
    return table[index].dtype;
}

tu_tensor *tu_empty_carried(int index, const tu_shape *given)
{
    const carried *kind = &table[index];
    tu_shape shape = *given;
    for (; shape.rank < kind->rank; shape.rank++)
        shape.dim[shape.rank] = shape.rank == kind->rank - 1 ? kind->last_axis : 0;
    return kind->dtype == TU_TEXT ? tu_tensor_new_text(1, &shape)
                                  : tu_tensor_new(kind->dtype, &shape);
}

tu_tensor *tu_carried_field(const tu_record *record, const char *name)
{
    const carried *kind = find(name);
    tu_tensor *tensor = kind ? tu_record_get(record, name) : NULL;
    return suits(kind, tensor) ? tensor : NULL;
}

size_t tu_count_uncarried(const tu_record *record)
{
    size_t count = record->fields.count;
    for (int i = 0; i < TU_CARRIED_FIELDS; i++)
        count -= tu_carried_field(record, table[i].name) != NULL;
    return count;
}

/* The type and shape that have room for all. */
static bool find_form(const carried *kind, tu_tensor *const *tensors, int64_t count,
                      tu_tensor *form)
{
    const tu_tensor *model = NULL;
    for (int64_t i = 0; i < count; i++) {
        if (tensors[i] && (!model || (model->count == 0 && tensors[i]->count > 0)))
            model = tensors[i];
    }
    *form = (tu_tensor){.dtype = kind->dtype, .item_size = 1, .shape.rank = kind->rank};
    form->shape.rank = model ? (int)tu_max(kind->rank, model->shape.rank) : kind->rank;
    bool keeps_type = model && model->count > 0 && kind->blank != BLANK_POSITION &&
                      (kind->blank != BLANK_NAN || tu_is_float(model->dtype));
    for (int64_t i = 0; i < count; i++) {
        const tu_tensor *tensor = tensors[i];
        const bool has_rank = tensor && tensor->shape.rank == form->shape.rank;
        for (int axis = 0; has_rank && axis < form->shape.rank; axis++)
            form->shape.dim[axis] = tu_max(form->shape.dim[axis], tensor->shape.dim[axis]);
        if (!tensor || tensor->count == 0)
            continue;
        if (!has_rank)
            return tu_fail("cannot stack %s of shape %s on %s", kind->name,
                           TU_SHAPE_TEXT(&tensor->shape), TU_SHAPE_TEXT(&model->shape));
        keeps_type &= tensor->dtype == model->dtype;
        form->item_size = (size_t)tu_max((int64_t)form->item_size, (int64_t)tensor->item_size);
    }
    form->dtype = keeps_type ? model->dtype : kind->dtype;
    form->item_size = form->dtype == TU_TEXT ? form->item_size : tu_dtype_size(form->dtype);
    return true;
}

static void set_value(tu_tensor *tensor, int64_t index, double value)
{
    tu_cast_kernel()->narrow(tensor->dtype, &value,
                             (char *)tensor->data + (size_t)index * tensor->item_size, 1);
}

static void fill_blank(const carried *kind, tu_tensor *tensor)
{
    const size_t size = tu_tensor_size(tensor);
    const int64_t last = tensor->shape.dim[tensor->shape.rank - 1];
    if (size == 0)
        return;
    memset(tensor->data, 0, size);
    for (int64_t i = 0; kind->blank != BLANK_ZERO && i < last; i++)
        set_value(tensor, i, kind->blank == BLANK_NAN ? NAN : (double)i);
    for (size_t done = (size_t)last * tensor->item_size; kind->blank != BLANK_ZERO && done < size;
         done *= 2)
        memcpy((char *)tensor->data + done, tensor->data, done < size - done ? done : size - done);
}

/* Types differ where some records came through JSON. */
static const tu_tensor *in_type(const carried *kind, const tu_tensor *tensor, tu_dtype dtype)
{
    if (tensor->dtype == dtype)
        return tensor;
    tu_tensor *converted = tu_tensor_new(dtype, &tensor->shape);
    for (int64_t i = 0; converted && i < tensor->count; i++) {
        const double value = tu_real_at(tensor, i);
        if (tu_is_integer(dtype) && !(value >= 0 && value <= UINT32_MAX && value == rint(value)))
            return tu_fail_null("%s cannot hold %g", kind->name, value);
        set_value(converted, i, value);
    }
    return converted;
}

/* Into one row, or with as many axes as the whole, into the rows from there on. */
static bool copy_row(const carried *kind, const tu_tensor *tensor, tu_tensor *stacked, int64_t row)
{
    TU_SCOPE;
    tensor = in_type(kind, tensor, stacked->dtype);
    if (!tensor)
        return false;
    int64_t strides[TU_MAX_RANK];
    tu_tensor_strides(stacked, strides);
    tu_loop loop = {.shape = tensor->shape};
    tu_loop_add_strided(&loop, (char *)stacked->data + row * strides[0],
                        strides + stacked->shape.rank - tensor->shape.rank);
    if (!tu_loop_add(&loop, tensor))
        return false;
    tu_loop_copy(&loop, tensor->item_size);
    return true;
}

tu_tensor *tu_stack_carried(const char *name, tu_tensor *const *tensors, int64_t count,
                            int64_t boxes)
{
    const carried *kind = find(name);
    tu_tensor form;
    if (!find_form(kind, tensors, count, &form))
        return NULL;
    if (kind->rank > 0 && form.shape.rank == kind->rank)
        form.shape.dim[0] = tu_max(form.shape.dim[0], boxes);
    tu_tensor *stacked =
        tu_shape_insert(&form.shape, 0, count) ? tu_tensor_like(&form, &form.shape) : NULL;
    if (stacked)
        fill_blank(kind, stacked);
    for (int64_t i = 0; stacked && i < count; i++) {
        if (tensors[i] && tensors[i]->count > 0 && !copy_row(kind, tensors[i], stacked, i))
            return NULL;
    }
    return stacked;
}

tu_tensor *tu_join_carried(const char *name, tu_tensor *const *tensors, const int64_t *rows,
                           int64_t count)
{
    const carried *kind = find(name);
    tu_tensor form;
    if (!find_form(kind, tensors, count, &form))
        return NULL;
    form.shape.dim[0] = 0;
    for (int64_t i = 0; i < count; i++) {
        const tu_tensor *part = tensors[i];
        if (part && part->count > 0 && (part->shape.rank == 0 || part->shape.dim[0] != rows[i]))
            return tu_fail_null("%s of shape %s lacks the rows of the other fields", name,
                                TU_SHAPE_TEXT(&part->shape));
        form.shape.dim[0] += rows[i];
    }
    tu_tensor *joined = tu_tensor_like(&form, &form.shape);
    if (joined)
        fill_blank(kind, joined);
    for (int64_t i = 0, row = 0; joined && i < count; row += rows[i++]) {
        if (tensors[i] && tensors[i]->count > 0 && !copy_row(kind, tensors[i], joined, row))
            return NULL;
    }
    return joined;
}

tu_tensor *tu_trim_carried(const char *name, tu_tensor *tensor)
{
    const carried *kind = find(name);
    if (!suits(kind, tensor) || tensor->count == 0 || tensor->shape.rank != kind->rank ||
        kind->rank < 2 || kind->blank == BLANK_POSITION)
        return tensor;
    tu_shape shape = tensor->shape;
    const int64_t row_length = tensor->count / shape.dim[0];
    int64_t used = 0;
    for (int64_t row = 0; row < shape.dim[0]; row++) {
        for (int64_t i = row_length; i > used; i--) {
            const double value = tu_real_at(tensor, row * row_length + i - 1);
            if (kind->blank == BLANK_NAN ? !isnan(value) : value != 0)
                used = i;
        }
    }
    shape.dim[1] = tu_ceil_div(used, row_length / shape.dim[1]);
    if (shape.dim[1] == tensor->shape.dim[1])
        return tensor;
    int64_t strides[TU_MAX_RANK];
    tu_tensor_strides(tensor, strides);
    return tu_tensor_gather(tensor, tensor->data, &shape, strides);
}
