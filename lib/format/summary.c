/* The view of a record that a terminal is given. */
#include "format/format.h"

static bool write_summary(tu_output *output, const tu_record *record)
{
    tu_text *text = tu_text_new();
    for (size_t i = 0; text && i < record->fields.count; i++) {
        const tu_field *field = &record->fields.items[i];
        tu_text_printf(text, "%s %s %s\n", field->name, tu_dtype_name(field->tensor->dtype),
                       TU_SHAPE_TEXT(&field->tensor->shape));
    }
    return tu_output_text(output, text);
}

const tu_format tu_summary_format = {
    .names = "summary", .write = write_summary, .holds_all_fields = true, .holds_many = true};
