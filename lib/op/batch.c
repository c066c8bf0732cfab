#include "op/batch.h"

#include <string.h>

#include "core/loop.h"
#include "core/sound.h"
#include "core/threads.h"
#include "op/batch_space.h"
#include "op/batch_stored.h"
#include "op/box/fields.h"
#include "op/cast.h"
#include "op/sparse/batching.h"
#include "sink/blanks.h"

/* A sound file gives f32 or f64 by its depth, and both on one scale. */
static bool is_float_sound(const tu_record *record, const char *name)
{
    const tu_field *field = tu_record_field(record, name);
    return tu_rate_of(record, field) &&
           (field->tensor->dtype == TU_F32 || field->tensor->dtype == TU_F64);
}

bool tu_batch_check_type(const tu_record *model, const tu_record *record, const char *name,
                         const char *verb)
{
    const tu_dtype first = tu_record_get(model, name)->dtype;
    const tu_dtype own = tu_record_get(record, name)->dtype;
    return own == first || (is_float_sound(model, name) && is_float_sound(record, name)) ||
           tu_fail("cannot %s %s of type %s on %s; tcast makes them alike", verb, name,
                   tu_dtype_name(own), tu_dtype_name(first));
}

static bool check_field(const tu_record *record, const tu_record *other, const tu_field *model,
                        bool pads)
{
    const char *sparse = tu_sparse_owner(record, model->name);
    if (sparse)
        return !tu_is_sparse_lead(model->name) || tu_sparse_check_alike(record, other, sparse);
    const tu_tensor *first = model->tensor;
    const tu_tensor *tensor = tu_record_get(other, model->name);
    if (!tu_batch_check_type(record, other, model->name, "stack"))
        return false;
    const bool has_same_rank = tensor->shape.rank == first->shape.rank;
    if (pads ? has_same_rank : tu_shape_equal(&tensor->shape, &first->shape))
        return true;
    return tu_fail("cannot stack %s of shape %s on %s%s", model->name,
                   TU_SHAPE_TEXT(&tensor->shape), TU_SHAPE_TEXT(&first->shape),
                   has_same_rank ? "; --pad fills ragged fields with zeros"
                                 : ": even --pad needs the same number of axes");
}

bool tu_batch_check_names(const tu_record *model, const tu_record *record)
{
    const bool has_more = tu_count_uncarried(record) > tu_count_uncarried(model);
    const tu_record *larger = has_more ? record : model;
    const tu_record *other = has_more ? model : record;
    for (size_t i = 0; i < larger->fields.count; i++) {
        const char *name = larger->fields.items[i].name;
        if (!tu_carried_field(larger, name) &&
            (!tu_record_get(other, name) || tu_carried_field(other, name)))
            return tu_fail("only some records of the batch have the field %s; tfield --keep "
                           "makes them alike",
                           name);
    }
    return true;
}

bool tu_batch_check(const tu_record *model, const tu_record *record, bool pads)
{
    model = tu_without_space(model, NULL);
    record = tu_without_space(record, NULL);
    if (!model || !record || !tu_batch_check_names(model, record))
        return false;
    for (size_t i = 0; i < model->fields.count; i++) {
        const tu_field *field = &model->fields.items[i];
        if (!tu_carried_field(model, field->name) && !check_field(model, record, field, pads))
            return false;
    }
    return true;
}

/* One field of every record. */
typedef struct {
    tu_tensor **tensors; /* NULL where a carried one is missing. */
    int64_t count;
    tu_shape shape; /* The largest along each axis. */
    size_t item_size;
    bool is_ragged;
    tu_tensor *stacked;
} column;

static void measure(column *field)
{
    field->shape = field->tensors[0]->shape;
    for (int64_t i = 0; i < field->count; i++) {
        const tu_tensor *tensor = field->tensors[i];
        if (tensor->item_size > field->item_size)
            field->item_size = tensor->item_size;
        for (int axis = 0; axis < field->shape.rank; axis++) {
            field->is_ragged |= tensor->shape.dim[axis] != field->shape.dim[axis];
            field->shape.dim[axis] = tu_max(field->shape.dim[axis], tensor->shape.dim[axis]);
        }
    }
}

static bool fill_rows(void *context, tu_range rows)
{
    const column *field = context;
    const size_t row_size = tu_tensor_row_size(field->stacked);
    int64_t strides[TU_MAX_RANK];
    tu_tensor_strides(field->stacked, strides);
    for (int64_t row = rows.begin; row < rows.end; row++) {
        const tu_tensor *tensor = field->tensors[row];
        char *to = (char *)field->stacked->data + (size_t)row * row_size;
        if (tu_tensor_size(tensor) == row_size) {
            memcpy(to, tensor->data, row_size);
            continue;
        }
        memset(to, 0, row_size);
        tu_loop loop = {.shape = tensor->shape};
        tu_loop_add_strided(&loop, to, strides + 1);
        if (!tu_loop_add(&loop, tensor))
            return false;
        tu_loop_copy(&loop, tensor->item_size);
    }
    return true;
}

bool tu_batch_widen(tu_tensor **tensors, int64_t count)
{
    bool differ = false;
    for (int64_t i = 0; i < count; i++)
        differ |= tensors[i]->dtype != tensors[0]->dtype;
    for (int64_t i = 0; differ && i < count; i++) {
        tensors[i] = tu_convert(tu_settled(tensors[i]), TU_F64);
        if (!tensors[i])
            return false;
    }
    return true;
}

bool tu_batch_settle(tu_tensor **tensors, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        if (tensors[i] && !(tensors[i] = tu_settled(tensors[i])))
            return false;
    }
    return true;
}

static bool may_stay_at_rest(const column *field)
{
    bool is_at_rest = false;
    for (int64_t i = 0; i < field->count; i++)
        is_at_rest |= tu_is_at_rest(field->tensors[i]);
    return is_at_rest && !field->is_ragged;
}

static tu_tensor *stack_column(column *field)
{
    if (!tu_batch_widen(field->tensors, field->count))
        return NULL;
    measure(field);
    if (may_stay_at_rest(field))
        return tu_join_on_demand(field->tensors, field->count, 0, true);
    tu_shape shape = field->shape;
    if (!tu_batch_settle(field->tensors, field->count) || !tu_shape_insert(&shape, 0, field->count))
        return NULL;
    const tu_tensor model = {.dtype = field->tensors[0]->dtype, .item_size = field->item_size};
    field->stacked = tu_tensor_like(&model, &shape);
    if (!field->stacked)
        return NULL;
    const int64_t grain = 1 + TU_MIB / (1 + (int64_t)tu_tensor_row_size(field->stacked));
    return tu_parallel_ranges(field->count, grain, fill_rows, field) ? field->stacked : NULL;
}

static int64_t count_boxes(const tu_record *record)
{
    return tu_max(tu_count_own_boxes(record), 0);
}

/* A carried field that is missing has an empty row for each box. */
static tu_shape shape_in(const column *field, const tu_record *record, const tu_tensor *tensor)
{
    if (tensor && tensor->shape.rank == field->shape.rank)
        return tensor->shape;
    tu_shape shape = field->shape;
    shape.dim[0] = count_boxes(record);
    shape.dim[1] = 0;
    return shape;
}

static tu_tensor *stack_with_blanks(column *field, const char *name, tu_record *const *records)
{
    int64_t boxes = 0;
    for (int64_t i = 0; i < field->count; i++)
        boxes = tu_max(boxes, count_boxes(records[i]));
    if (!tu_batch_settle(field->tensors, field->count))
        return NULL;
    tu_tensor *stacked = tu_stack_carried(name, field->tensors, field->count, boxes);
    const tu_tensor *first = tu_tensor_row(stacked, 0);
    if (!first)
        return NULL;
    field->shape = first->shape;
    for (int64_t i = 0; i < field->count; i++) {
        const tu_shape own = shape_in(field, records[i], field->tensors[i]);
        field->is_ragged |= !tu_shape_equal(&own, &field->shape);
    }
    return stacked;
}

static tu_tensor *list_shapes(const column *field, tu_record *const *records)
{
    const int rank = field->shape.rank;
    tu_tensor *shapes = tu_tensor_new(TU_I64, TU_SHAPE(field->count, rank));
    for (int64_t i = 0; shapes && i < field->count; i++) {
        const tu_shape own = shape_in(field, records[i], field->tensors[i]);
        memcpy((int64_t *)shapes->data + i * rank, own.dim, (size_t)rank * sizeof(int64_t));
    }
    return shapes;
}

static bool stack_sparse(tu_record *batch, const char *name, tu_record *const *records,
                         int64_t count, tu_dict *ragged)
{
    tu_tensor *shapes = NULL;
    bool is_ragged = false;
    if (!tu_record_set_sparse(batch, name,
                              tu_sparse_stack(records, count, name, &shapes, &is_ragged)))
        return false;
    if (!ragged || (!is_ragged && !tu_dict_find(ragged, name, strlen(name))))
        return true;
    return tu_dict_put(ragged, name, strlen(name), 1) &&
           tu_record_add(batch, tu_sprintf(TU_SHAPE_FIELD, name), shapes);
}

static bool stack_field(tu_record *batch, const char *name, tu_record *const *records,
                        int64_t count, tu_dict *ragged)
{
    TU_SCOPE;
    const char *sparse = tu_sparse_owner(records[0], name);
    if (sparse)
        return !tu_is_sparse_lead(name) || stack_sparse(batch, sparse, records, count, ragged);
    column field = {.tensors = tu_alloc((size_t)count, sizeof(tu_tensor *)), .count = count};
    if (!field.tensors)
        return false;
    bool is_carried = true;
    for (int64_t i = 0; i < count; i++) {
        field.tensors[i] = tu_record_get(records[i], name);
        is_carried &= field.tensors[i] == tu_carried_field(records[i], name);
    }
    if (!tu_record_add(batch, name,
                       is_carried ? stack_with_blanks(&field, name, records)
                                  : stack_column(&field)))
        return false;
    if (!ragged || field.shape.rank == 0)
        return true;
    const bool is_per_box = tu_is_box_field(name) && tu_record_get(records[0], "boxes");
    if (!field.is_ragged && !is_per_box && !tu_dict_find(ragged, name, strlen(name)))
        return true;
    return tu_dict_put(ragged, name, strlen(name), 1) &&
           tu_record_add(batch, tu_sprintf(TU_SHAPE_FIELD, name), list_shapes(&field, records));
}

void tu_batch_inherit(tu_record *batch, const tu_record *first)
{
    batch->is_bare = first->is_bare && batch->fields.count == 1;
    batch->from = first->from;
    tu_record_set_metadata(batch, first->metadata);
}

tu_record *tu_batch_stack(tu_record *const *records, int64_t count, tu_dict *ragged)
{
    tu_taken_space space;
    records = tu_without_spaces(records, count, NULL, &space);
    tu_record *batch = records ? tu_record_new() : NULL;
    if (!batch)
        return NULL;
    const tu_record *first = records[0];
    for (size_t i = 0; i < first->fields.count; i++) {
        if (!stack_field(batch, first->fields.items[i].name, records, count, ragged))
            return NULL;
    }
    for (int kind = 0; kind < TU_CARRIED_FIELDS; kind++) {
        const char *name = tu_carried_name(kind);
        for (int64_t i = 1; i < count && !tu_record_get(batch, name); i++) {
            if (tu_record_get(records[i], name) &&
                !stack_field(batch, name, records, count, ragged))
                return NULL;
        }
    }
    tu_batch_inherit(batch, first);
    return tu_put_space_back(batch, &space, 0) ? batch : NULL;
}
