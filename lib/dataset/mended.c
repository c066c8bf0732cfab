#include "dataset/mended.h"

#include "core/carried.h"
#include "core/element.h"

const char *tu_find_reversed_boxes(const tu_record *record)
{
    const tu_tensor *boxes = tu_record_get(record, "boxes");
    if (!boxes || boxes->dtype == TU_TEXT || boxes->shape.rank != 2 || boxes->shape.dim[1] < 4)
        return "";
    char *flags = tu_alloc((size_t)boxes->shape.dim[0] + 1, 1);
    bool has_any = false;
    for (int64_t row = 0; flags && row < boxes->shape.dim[0]; row++) {
        const int64_t at = row * boxes->shape.dim[1];
        const bool is_reversed = tu_real_at(boxes, at) > tu_real_at(boxes, at + 2) ||
                                 tu_real_at(boxes, at + 1) > tu_real_at(boxes, at + 3);
        flags[row] = is_reversed ? TU_WAS_REVERSED : '-';
        has_any |= is_reversed;
    }
    return has_any || !flags ? flags : "";
}

bool tu_note_mending(tu_record *record, const char *field, const char *note)
{
    if (!note || !*note || !tu_record_get(record, field))
        return note;
    tu_tensor *noted = tu_tensor_copy(tu_record_get(record, field));
    if (!noted)
        return false;
    noted->source = tu_retain(tu_tensor_string(note));
    return noted->source && tu_record_set(record, field, noted);
}

static const char *note_on(const tu_record *record, const char *field)
{
    const tu_tensor *tensor = tu_record_get(record, field);
    return tensor && tensor->source ? tu_string_at(tensor->source, 0) : NULL;
}

const char *tu_mended_boxes(const tu_record *record)
{
    return note_on(record, "boxes");
}

static const char *field_for_part(const tu_record *record)
{
    return tu_record_get(record, TU_SPLIT) ? TU_SPLIT : "key";
}

bool tu_note_other_part(tu_record *record, const char *part)
{
    return !part || tu_note_mending(record, field_for_part(record), part);
}

const char *tu_mended_part(const tu_record *record)
{
    return note_on(record, field_for_part(record));
}
