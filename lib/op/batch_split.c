/* The half of op/batch.h that takes a batch apart. */
#include <inttypes.h>

#include "core/arrangement.h"
#include "core/element.h"
#include "core/loop.h"
#include "core/sample_fields.h"
#include "op/batch.h"
#include "op/batch_stored.h"
#include "op/sparse/batching.h"
#include "sink/blanks.h"

typedef struct tu_split_field {
    enum { GIVES_ROWS, GIVES_ALL, GIVES_NOTHING } role;
    const tu_tensor *shapes; /* Of its rows before they were padded, or NULL. */
    const tu_sparse *sparse; /* For the values of one, which stand for all its parts. */
    bool is_sparse_part;
    tu_tensor *source;
    tu_tensor *block; /* The small rows of a stored source that were last read, */
    int64_t first;    /* from this one on. */
} split_field;

/* Whether it goes to every row even if it happens to have as many. A list of classes does, unless
 * the rows are themselves classes. */
static bool is_shared(const tu_record *batch, const tu_field *field, const tu_field *leader)
{
    const bool rows_are_classes = tu_choice_index("classes|class_ids|class_ap", leader->name) >= 0;
    return tu_describes_sample(field) &&
           ((tu_lists_classes(field->name) && !rows_are_classes) || tu_record_key(batch));
}

static bool read_sparse_fields(tu_batch_split *split)
{
    for (size_t i = 0; i < split->batch->fields.count; i++) {
        const char *name = split->batch->fields.items[i].name;
        const char *owner = tu_sparse_owner(split->batch, name);
        if (owner && !tu_is_sparse_lead(name))
            split->fields[i] = (split_field){.role = GIVES_NOTHING, .is_sparse_part = true};
        else if (owner && !(split->fields[i].sparse = tu_record_sparse(split->batch, owner)))
            return false;
    }
    return true;
}

static const tu_shape *shape_of(const tu_batch_split *split, const tu_field *field)
{
    const tu_sparse *sparse = split->fields[field - split->batch->fields.items].sparse;
    return sparse ? &sparse->shape : &field->tensor->shape;
}

static const char *name_of(const tu_batch_split *split, const tu_field *field)
{
    const tu_sparse *sparse = split->fields[field - split->batch->fields.items].sparse;
    return sparse ? sparse->name : field->name;
}

/* The field whose length is the number of rows. */
static const tu_field *find_leader(const tu_batch_split *split, const tu_words *leaders)
{
    const tu_record *batch = split->batch;
    const tu_field *leader = NULL;
    for (size_t i = 0; i < batch->fields.count; i++) {
        const tu_field *field = &batch->fields.items[i];
        if (shape_of(split, field)->rank > 0 && !split->fields[i].is_sparse_part &&
            (leaders->count == 0 || tu_words_have(leaders, field->name)) &&
            (!leader || (tu_describes_sample(leader) && !tu_describes_sample(field))))
            leader = field;
    }
    return leader ? leader : tu_fail_null("--split needs an axis, but there are only scalars");
}

static bool find_shapes(const tu_batch_split *split, size_t index)
{
    const tu_field *fields = split->batch->fields.items;
    const char *name = tu_sprintf(TU_SHAPE_FIELD, name_of(split, &fields[index]));
    const tu_field *shapes = name ? tu_record_field(split->batch, name) : NULL;
    const tu_shape *wanted = TU_SHAPE(split->rows, shape_of(split, &fields[index])->rank - 1);
    if (shapes && tu_is_integer(shapes->tensor->dtype) &&
        tu_shape_equal(&shapes->tensor->shape, wanted)) {
        split->fields[index].shapes = tu_settled(shapes->tensor);
        split->fields[shapes - fields].role = GIVES_NOTHING;
        return split->fields[index].shapes;
    }
    return name;
}

static bool give_roles(tu_batch_split *split, const tu_words *leaders)
{
    const tu_record *batch = split->batch;
    split->fields = tu_alloc(batch->fields.count, sizeof(split_field));
    const tu_field *leader =
        split->fields && read_sparse_fields(split) ? find_leader(split, leaders) : NULL;
    if (!leader)
        return false;
    split->rows = shape_of(split, leader)->dim[0];
    for (size_t i = 0; i < batch->fields.count; i++) {
        if (split->fields[i].is_sparse_part)
            continue;
        const tu_field *field = &batch->fields.items[i];
        const tu_shape *shape = shape_of(split, field);
        const bool fits = shape->rank > 0 && shape->dim[0] == split->rows;
        const bool leads = field == leader || tu_words_have(leaders, field->name);
        if (fits && (leads || !is_shared(batch, field, leader))) {
            if (!find_shapes(split, i))
                return false;
        } else if (shape->rank == 0 || (!leads && (leaders->count || tu_describes_sample(field)))) {
            split->fields[i].role = GIVES_ALL;
        } else {
            return tu_fail("cannot split %s of shape %s along with %s of shape %s; -f NAME says "
                           "whose rows to take",
                           name_of(split, field), TU_SHAPE_TEXT(shape), name_of(split, leader),
                           TU_SHAPE_TEXT(shape_of(split, leader)));
        }
    }
    return true;
}

static bool has_large_rows(const tu_tensor *tensor)
{
    return tu_tensor_row_size(tensor) >= TU_LEAST_CUT;
}

static void release_block(void *field)
{
    tu_release(((split_field *)field)->block);
}

static bool open_source(split_field *field, tu_tensor *tensor)
{
    field->source = tensor;
    if (field->role == GIVES_NOTHING || field->sparse ||
        !(tu_is_stored(tensor) || tu_is_at_rest(tensor)))
        return true;
    if (field->role == GIVES_ALL)
        field->source = tu_is_at_rest(tensor) ? tu_seekable(tensor) : tu_settled(tensor);
    else if (!has_large_rows(tensor))
        field->source = tu_read_ahead(tensor);
    return field->source && tu_defer(release_block, field);
}

bool tu_batch_plan_split(const tu_record *batch, const tu_words *leaders, tu_batch_split *split)
{
    *split = (tu_batch_split){0};
    batch = split->batch = tu_without_space(batch, &split->space);
    if (!batch || !give_roles(split, leaders))
        return false;
    for (size_t i = 0; i < batch->fields.count; i++) {
        if (!open_source(&split->fields[i], batch->fields.items[i].tensor))
            return false;
        split->is_read_on_demand |= tu_is_stored(batch->fields.items[i].tensor);
    }
    return true;
}

static bool read_block(split_field *field, int64_t row)
{
    TU_SCOPE;
    const tu_tensor *source = field->source;
    const int64_t rows = tu_max(TU_SLAB_SIZE / (int64_t)tu_tensor_row_size(source), 1);
    tu_section section = tu_section_all(&source->shape);
    section.along[0] = (tu_range){row, tu_min(row + rows, source->shape.dim[0])};
    tu_release(field->block);
    field->block = tu_retain(tu_read_section(source, &section));
    field->first = row;
    return field->block;
}

static tu_tensor *row_of(split_field *field, int64_t row)
{
    if (!tu_is_stored(field->source))
        return tu_tensor_row(field->source, row);
    if (has_large_rows(field->source)) {
        tu_arrangement one = tu_arrangement_of(&field->source->shape);
        tu_arrangement_narrow(&one, 0, row, 1, 1);
        tu_arrangement_remove(&one, 0);
        return tu_stored_arranged(field->source, &one);
    }
    const bool is_there = field->block && row < field->first + field->block->shape.dim[0];
    return is_there || read_block(field, row) ? tu_tensor_row(field->block, row - field->first)
                                              : NULL;
}

static tu_tensor *unpad(tu_tensor *padded, const char *name, const tu_tensor *shapes, int64_t row)
{
    tu_shape shape = padded->shape;
    for (int axis = 0; axis < shape.rank; axis++) {
        const int64_t at = row * shape.rank + axis;
        const double size = tu_real_at(shapes, at);
        if (size < 0 || size > (double)shape.dim[axis])
            return tu_fail_null(TU_SHAPE_FIELD " has %s in row %" PRId64 ", but the rows of %s are "
                                               "%s; tfield --drop leaves them padded",
                                name, tu_number_at(shapes, at).text, row, name,
                                TU_SHAPE_TEXT(&padded->shape));
        shape.dim[axis] = (int64_t)size;
    }
    if (tu_shape_equal(&shape, &padded->shape))
        return padded;
    int64_t strides[TU_MAX_RANK];
    tu_tensor_strides(padded, strides);
    return tu_tensor_gather(padded, padded->data, &shape, strides);
}

tu_record *tu_batch_row(const tu_batch_split *split, int64_t row)
{
    const tu_record *batch = split->batch;
    tu_record *record = tu_record_new();
    if (!record)
        return NULL;
    for (size_t i = 0; i < batch->fields.count; i++) {
        const tu_field *field = &batch->fields.items[i];
        split_field *plan = &split->fields[i];
        if (plan->role == GIVES_NOTHING)
            continue;
        if (plan->sparse) {
            const tu_sparse *part = plan->role == GIVES_ALL
                                        ? plan->sparse
                                        : tu_sparse_row(plan->sparse, row, plan->shapes);
            if (!tu_record_set_sparse(record, plan->sparse->name, part))
                return NULL;
            continue;
        }
        tu_tensor *tensor = plan->role == GIVES_ALL ? plan->source : row_of(plan, row);
        if (tu_is_stored(tensor) && (plan->shapes || tu_carried_field(batch, field->name)))
            tensor = tu_settled(tensor);
        if (tensor && plan->shapes)
            tensor = unpad(tensor, field->name, plan->shapes, row);
        else if (plan->role == GIVES_ROWS)
            tensor = tu_trim_carried(field->name, tensor);
        if (!tu_record_add(record, field->name, tensor))
            return NULL;
    }
    record->is_bare = batch->is_bare;
    record->from = batch->from;
    tu_record_set_metadata(record, batch->metadata);
    return tu_put_space_back(record, &split->space, row) ? record : NULL;
}
