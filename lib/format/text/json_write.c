/* Writes strict JSON, which has no words for NaN and infinity: they become null and 1e999. */
#include <inttypes.h>
#include <math.h>

#include "core/element.h"
#include "format/text/json_text.h"
#include "io/unicode.h"
#include "syntax/decimal.h"
#include "syntax/json_string.h"

enum { FLUSH_SIZE = 1 << 16 };

void tu_json_add_shape(tu_text *json, const tu_shape *shape)
{
    tu_text_add(json, "[", 1);
    for (int axis = 0; axis < shape->rank; axis++)
        tu_text_printf(json, "%s%" PRId64, axis ? "," : "", shape->dim[axis]);
    tu_text_add(json, "]", 1);
}

static void add_element(tu_text *json, const tu_tensor *tensor, int64_t index)
{
    if (tensor->dtype == TU_TEXT) {
        tu_json_add_string(json, tu_text_at(tensor, index));
        return;
    }
    const double value = tu_real_at(tensor, index);
    if (tensor->dtype == TU_BOOL)
        tu_text_printf(json, "%s", value != 0 ? "true" : "false");
    else if (!isfinite(value))
        tu_text_printf(json, "%s", isnan(value) ? "null" : value > 0 ? "1e999" : "-1e999");
    else
        tu_decimal_print(json, tensor, index);
}

/* Adds the list for `axis`, whose first element is at `index`, and moves that past it. */
static bool add_value(tu_output *output, tu_text *json, const tu_tensor *tensor, int axis,
                      int64_t *index)
{
    if (json->length >= FLUSH_SIZE) {
        if (!tu_output_text(output, json))
            return false;
        json->length = 0;
    }
    if (axis == tensor->shape.rank) {
        add_element(json, tensor, (*index)++);
        return true;
    }
    tu_text_add(json, "[", 1);
    for (int64_t i = 0; i < tensor->shape.dim[axis]; i++) {
        tu_text_add(json, ",", i > 0);
        if (!add_value(output, json, tensor, axis + 1, index))
            return false;
    }
    tu_text_add(json, "]", 1);
    return true;
}

static bool can_hold(const tu_field *field)
{
    const tu_tensor *tensor = field->tensor;
    if (tu_is_complex(tensor->dtype))
        return tu_fail("JSON holds real numbers, but field '%s' is %s; use tcast f64, or tmath "
                       "'stack([real(x), imag(x)], -1)'",
                       field->name, tu_dtype_name(tensor->dtype));
    bool is_utf8 = tu_is_utf8(tu_string_bytes(field->name));
    for (int64_t i = 0; is_utf8 && tensor->dtype == TU_TEXT && i < tensor->count; i++)
        is_utf8 = tu_is_utf8(tu_text_at(tensor, i));
    return is_utf8 || tu_fail("JSON holds UTF-8, which field '%s' is not", field->name);
}

bool tu_json_write(tu_output *output, const tu_record *record)
{
    const tu_field *fields = record->fields.items;
    for (size_t i = 0; i < record->fields.count; i++) {
        if (!can_hold(&fields[i]))
            return false;
    }
    tu_text *json = tu_text_new();
    if (!json)
        return false;
    tu_text_add(json, "{", 1);
    for (size_t i = 0; i < record->fields.count; i++) {
        int64_t index = 0;
        tu_text_add(json, ",", i > 0);
        tu_json_add_string(json, tu_string_bytes(fields[i].name));
        tu_text_add(json, ":", 1);
        if (!add_value(output, json, fields[i].tensor, 0, &index))
            return false;
    }
    tu_text_add(json, "}\n", 2);
    return tu_output_text(output, json);
}
