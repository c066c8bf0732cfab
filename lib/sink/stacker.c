#include "sink/stacker.h"

#include <stdlib.h>
#include <string.h>

#include "core/deferred.h"
#include "core/space.h"
#include "core/sparse_fields.h"
#include "format/npy/header.h"
#include "format/registry.h"
#include "sink/blanks.h"

typedef TU_ARRAY(tu_tensor *) tensor_list;

/* Each is an open file, and a process may be allowed only 256. */
enum { MOST_SPOOLS = 128 };

/* Where one field's rows collect: in a spool while there are any left, else in memory. So does
 * text, whose width is known only at the end. */
typedef struct {
    tu_shape shape;
    tu_output *spool;
    tensor_list held;
} column;

struct tu_stacker {
    tu_object object;
    const tu_format *format;
    tu_output *output;
    const char *path;
    tu_record *first;
    column *columns;
    tensor_list carried[TU_CARRIED_FIELDS]; /* In memory too; NULL where a record lacks one. */
    int64_t count;
    tu_space space;     /* What all records have in common. */
    size_t header_size; /* Not 0 if the rows go straight into a .npy file. */
};

static void release_all(tensor_list *list)
{
    for (size_t row = 0; row < list->count; row++)
        tu_release(list->items[row]);
    free(list->items);
}

static void destroy(void *object)
{
    tu_stacker *stacker = object;
    for (size_t i = 0; stacker->columns && i < stacker->first->fields.count; i++) {
        release_all(&stacker->columns[i].held);
        tu_release(stacker->columns[i].spool);
    }
    for (int i = 0; i < TU_CARRIED_FIELDS; i++)
        release_all(&stacker->carried[i]);
    free(stacker->columns);
    tu_release(stacker->first);
    tu_release(stacker->output);
}

tu_stacker *tu_stacker_new(const tu_format *format, tu_output *output, const char *path)
{
    tu_stacker *stacker = tu_object_new(sizeof *stacker, destroy);
    if (stacker) {
        stacker->format = format;
        stacker->output = tu_retain(output);
        stacker->path = path;
    }
    return stacker;
}

/* The header is written again at the end, so it starts with room for any count. */
static bool start_npy(tu_stacker *stacker, const tu_tensor *model, tu_shape stacked)
{
    stacked.dim[0] = INT64_MAX;
    const tu_text *header = tu_npy_plain_header(model, &stacked, 0);
    stacker->header_size = header ? header->length : 0;
    stacker->columns[0].spool = tu_retain(stacker->output);
    return tu_output_text(stacker->output, header);
}

static bool start_column(tu_stacker *stacker, column *fresh, const tu_tensor *model)
{
    fresh->shape = model->shape;
    tu_shape stacked = fresh->shape;
    if (!tu_shape_insert(&stacked, 0, 0))
        return false;
    if (model->dtype == TU_TEXT || fresh - stacker->columns >= MOST_SPOOLS)
        return true;
    if (stacker->format == &tu_npy_format && tu_output_can_seek(stacker->output))
        return start_npy(stacker, model, stacked);
    fresh->spool = tu_retain(tu_output_spool(stacker->path));
    return fresh->spool;
}

static bool start(tu_stacker *stacker, const tu_record *record)
{
    stacker->first = tu_retain(tu_record_copy(record));
    if (!stacker->first)
        return false;
    stacker->columns = calloc(record->fields.count + 1, sizeof(column));
    if (!stacker->columns)
        return tu_out_of_memory(record->fields.count * sizeof(column));
    for (size_t i = 0; i < record->fields.count; i++) {
        if (!tu_carried_field(record, record->fields.items[i].name) &&
            !start_column(stacker, &stacker->columns[i], record->fields.items[i].tensor)) {
            tu_last_error()->kind = TU_ERROR_FATAL;
            return false;
        }
    }
    return true;
}

static bool check_alike(const tu_stacker *stacker, const tu_record *record)
{
    const tu_record *first = stacker->first;
    if (tu_count_uncarried(record) != tu_count_uncarried(first))
        return tu_fail("--stack needs the same fields throughout, but this record has %zu and "
                       "the first %zu",
                       record->fields.count, first->fields.count);
    for (size_t i = 0; i < first->fields.count; i++) {
        const tu_field *model = &first->fields.items[i];
        if (tu_carried_field(first, model->name))
            continue;
        const tu_tensor *tensor = tu_record_need(record, model->name);
        if (!tensor)
            return tu_fail_in("--stack needs the same fields throughout");
        const tu_shape shape = tensor->shape;
        if (tensor->dtype != model->tensor->dtype)
            return tu_fail("cannot stack %s of type %s on %s; tcast makes them alike", model->name,
                           tu_dtype_name(tensor->dtype), tu_dtype_name(model->tensor->dtype));
        if (!tu_shape_equal(&shape, &stacker->columns[i].shape))
            return tu_fail("cannot stack %s of %s %s on %s %s; tbatch --size N --pad takes "
                           "ragged shapes",
                           model->name, tu_dtype_name(tensor->dtype), TU_SHAPE_TEXT(&shape),
                           tu_dtype_name(model->tensor->dtype),
                           TU_SHAPE_TEXT(&stacker->columns[i].shape));
    }
    return true;
}

/* A copy lets go of the buffer that the whole record came in. */
static bool hold(tensor_list *list, tu_tensor *tensor)
{
    tu_tensor *copy = tu_tensor_copy(tu_settled(tensor));
    return (copy || !tensor) && tu_array_push(list, tu_retain(copy));
}

static bool append(column *to, tu_tensor *tensor)
{
    return to->spool ? tu_output_tensor(to->spool, tensor) : hold(&to->held, tensor);
}

/* A list is empty until some record has its field. */
static bool hold_carried(tu_stacker *stacker, const tu_record *record)
{
    for (int i = 0; i < TU_CARRIED_FIELDS; i++) {
        tensor_list *list = &stacker->carried[i];
        tu_tensor *tensor = tu_carried_field(record, tu_carried_name(i));
        while ((tensor || list->count > 0) && list->count <= (size_t)stacker->count) {
            if (!hold(list, list->count == (size_t)stacker->count ? tensor : NULL))
                return false;
        }
    }
    return true;
}

bool tu_stacker_add(tu_stacker *stacker, const tu_record *record)
{
    tu_tensor *result = stacker->format->holds_all_fields ? NULL : tu_record_result(record);
    const tu_space space = result ? tu_record_space(record, result) : tu_main_space(record);
    if (!stacker->format->holds_all_fields)
        record = tu_record_bare(result);
    else if (tu_space_is_known(&space))
        record = tu_record_without_space(record);
    const char *sparse = record ? tu_first_sparse(record) : NULL;
    if (sparse)
        return tu_fail("--stack cannot take the sparse %s; tbatch --size N stacks it, and tmath "
                       "'%s = dense(%s)' makes it dense",
                       sparse, sparse, sparse);
    if (!record || !(stacker->first ? check_alike(stacker, record) : start(stacker, record)))
        return false;
    for (size_t i = 0; i < stacker->first->fields.count; i++) {
        const char *name = stacker->first->fields.items[i].name;
        if (!tu_carried_field(stacker->first, name) &&
            !append(&stacker->columns[i], tu_record_get(record, name)))
            return false;
    }
    if (!hold_carried(stacker, record))
        return false;
    stacker->space = stacker->count == 0 ? space : tu_space_common(&stacker->space, &space);
    stacker->count++;
    return true;
}

static tu_tensor *join_held(const column *rows, const tu_tensor *model, const tu_shape *shape)
{
    size_t width = 0;
    for (size_t row = 0; row < rows->held.count; row++)
        width = (size_t)tu_max((int64_t)width, (int64_t)rows->held.items[row]->item_size);
    tu_tensor *joined =
        model->dtype == TU_TEXT ? tu_tensor_new_text(width, shape) : tu_tensor_like(model, shape);
    char *to = joined ? joined->data : NULL;
    for (size_t row = 0; to && row < rows->held.count; row++) {
        const tu_tensor *part = rows->held.items[row];
        for (size_t i = 0; i < (size_t)part->count; i++, to += width)
            memcpy(to, (const char *)part->data + i * part->item_size, part->item_size);
    }
    return joined;
}

static tu_tensor *join(const column *rows, const tu_tensor *model, const tu_shape *shape)
{
    if (!rows->spool)
        return join_held(rows, model, shape);
    const tu_tensor *bytes = tu_output_contents(rows->spool);
    return bytes ? tu_tensor_over(bytes->buffer, bytes->data, model->dtype, model->item_size, shape)
                 : NULL;
}

static bool join_carried(const tu_stacker *stacker, tu_record *record)
{
    for (int i = 0; i < TU_CARRIED_FIELDS; i++) {
        const tensor_list *list = &stacker->carried[i];
        const char *name = tu_carried_name(i);
        if (list->count > 0 &&
            !tu_record_set(record, name, tu_stack_carried(name, list->items, stacker->count, 0)))
            return false;
    }
    return true;
}

bool tu_stacker_finish(tu_stacker *stacker, tu_record **stacked)
{
    *stacked = NULL;
    tu_record *record = tu_record_copy(stacker->first);
    for (size_t i = 0; record && i < record->fields.count; i++) {
        const tu_field *field = &record->fields.items[i];
        if (tu_carried_field(record, field->name))
            continue;
        tu_shape shape = stacker->columns[i].shape;
        tu_shape_insert(&shape, 0, stacker->count);
        if (stacker->header_size > 0) {
            const tu_text *header =
                tu_npy_plain_header(field->tensor, &shape, stacker->header_size);
            return header && tu_output_patch(stacker->output, 0, header->data, header->length);
        }
        if (!tu_record_set(record, field->name, join(&stacker->columns[i], field->tensor, &shape)))
            return false;
    }
    const tu_space space = tu_space_expanded(&stacker->space, 0);
    if (!record || !join_carried(stacker, record) || !tu_record_add_space(record, &space))
        return false;
    *stacked = record;
    return true;
}
