#include "op/box/fields.h"

#include <inttypes.h>
#include <string.h>

#include "core/tape.h"

const char *tu_box_field(const tu_record *record, const char *usual)
{
    if (!tu_record_get(record, usual) && tu_record_get(record, "x"))
        return "x";
    return tu_record_need(record, usual) ? usual : NULL;
}

bool tu_check_box_fields(const tu_record *record, int64_t count)
{
    for (size_t i = 0; i < record->fields.count; i++) {
        const tu_field *field = &record->fields.items[i];
        const tu_shape *shape = &field->tensor->shape;
        if (tu_is_box_field(field->name) && (shape->rank == 0 || shape->dim[0] != count))
            return tu_fail("%s has shape %s, but needs a row for each of %" PRId64
                           " boxes; tfield --drop or --rename sets it aside",
                           field->name, TU_SHAPE_TEXT(shape), count);
    }
    return true;
}

static bool is_every_row(const tu_tensor *tensor, const int64_t *rows, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        if (rows[i] != i)
            return false;
    }
    return count == tensor->shape.dim[0];
}

tu_tensor *tu_select_rows(tu_tensor *tensor, const int64_t *rows, int64_t count)
{
    if (!tensor || is_every_row(tensor, rows, count))
        return tensor;
    tu_shape shape = tensor->shape;
    shape.dim[0] = count;
    tu_tensor *chosen = tu_tensor_like(tensor, &shape);
    const size_t size = tu_tensor_row_size(tensor);
    for (int64_t i = 0; chosen && i < count; i++)
        memcpy((char *)chosen->data + (size_t)i * size,
               (const char *)tensor->data + (size_t)rows[i] * size, size);
    return tu_tape_record(chosen, &(tu_operation){"selecting boxes", NULL, TU_INPUTS(tensor)});
}

bool tu_select_box_fields(tu_record *record, const int64_t *rows, int64_t count)
{
    for (size_t i = 0; i < record->fields.count; i++) {
        const tu_field *field = &record->fields.items[i];
        if (tu_is_box_field(field->name) &&
            !tu_record_set(record, field->name, tu_select_rows(field->tensor, rows, count)))
            return false;
    }
    return true;
}

bool tu_select_boxes(tu_record *record, const int64_t *rows, int64_t count)
{
    const tu_tensor *boxes = tu_record_need(record, "boxes");
    return boxes && tu_check_box_fields(record, boxes->shape.rank ? boxes->shape.dim[0] : 0) &&
           tu_select_box_fields(record, rows, count);
}
