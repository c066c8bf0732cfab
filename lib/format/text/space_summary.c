#include "format/text/space_summary.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "core/element.h"
#include "core/space.h"
#include "format/text/summary.h"

/* "" if it has none. */
static const char *unit_of(const tu_space *space, int axis)
{
    const char letter = space->layout[axis];
    return letter == 't' ? "s" : !letter || tu_is_spatial_letter(letter) ? space->unit : "";
}

static void add_lengths(tu_text *text, const tu_space *space, const tu_shape *shape)
{
    for (int axis = 0; axis < space->rank; axis++)
        tu_text_printf(text, "%s%c %" PRId64, axis > 0 ? ", " : "  ", space->layout[axis],
                       shape->dim[axis]);
}

static void add_spacing(tu_text *text, const tu_space *space)
{
    const char *comma = "  ";
    for (int axis = 0; axis < space->rank; axis++) {
        if (*space->layout && isnan(space->spacing[axis]))
            continue;
        const char *unit = isnan(space->spacing[axis]) ? "" : unit_of(space, axis);
        tu_text_printf(text, "%s%.1s%s%.7g%s", comma, space->layout + axis,
                       *space->layout ? " " : "", space->spacing[axis], *unit ? " " : "");
        tu_summary_name(text, unit, false);
        comma = ", ";
    }
}

/* Where each spatial axis mostly leads, in the letters of NIfTI's world. */
static void add_directions(tu_text *text, const tu_space *space)
{
    const char *comma = "  ";
    for (int axis = space->rank - 1, column = 0; axis >= 0; axis--) {
        if (!tu_is_spatial_letter(space->layout[axis]))
            continue;
        int most = 0;
        for (int row = 1; row < 3; row++)
            most =
                fabs(space->affine[row][column]) > fabs(space->affine[most][column]) ? row : most;
        tu_text_printf(text, "%s%c to %c", comma, space->layout[axis],
                       (space->affine[most][column++] < 0 ? "LPI" : "RAS")[most]);
        comma = ", ";
    }
}

static void add_matrix(tu_text *text, const tu_space *space)
{
    for (int i = 0; i < 16; i++)
        tu_text_printf(text, "%s %11.6g", i % 4 ? "" : "\n   ", space->affine[i / 4][i % 4] + 0.0);
}

bool tu_summary_add_space(tu_text *text, const tu_record *record, const tu_field *field, int width)
{
    if (!tu_is_space_field(record, field->name))
        return false;
    const tu_space space = tu_main_space(record);
    const tu_tensor *tensor = field->tensor;
    tu_text_printf(text, "%-*s  %-4s  %s", width, field->name, tu_dtype_name(tensor->dtype),
                   TU_SHAPE_TEXT(&tensor->shape));
    if (tensor->dtype == TU_TEXT) {
        tu_text_add(text, "  ", 2);
        tu_summary_element(text, tensor, 0, false);
    }
    if (strcmp(field->name, "layout") == 0) {
        add_lengths(text, &space, &tu_described_field(record)->tensor->shape);
    } else if (strcmp(field->name, "spacing") == 0) {
        add_spacing(text, &space);
    } else if (strcmp(field->name, "affine") == 0) {
        add_directions(text, &space);
        add_matrix(text, &space);
    }
    return true;
}

static void add_json_axis(tu_text *text, const tu_record *record, const tu_space *space, int axis)
{
    tu_text_printf(text, "%s{", axis > 0 ? ", " : "");
    if (*space->layout)
        tu_text_printf(text, "\"name\": \"%c\", ", space->layout[axis]);
    tu_text_printf(text, "\"length\": %" PRId64,
                   tu_described_field(record)->tensor->shape.dim[axis]);
    if (!isnan(space->spacing[axis]))
        tu_text_printf(text, ", \"spacing\": %s",
                       tu_number_at(tu_record_get(record, "spacing"), axis).text);
    if (!isnan(space->spacing[axis]) && *unit_of(space, axis)) {
        tu_text_printf(text, ", \"unit\": ");
        tu_summary_name(text, unit_of(space, axis), true);
    }
    tu_text_add(text, "}", 1);
}

void tu_summary_add_axes(tu_text *text, const tu_record *record)
{
    const tu_space space = tu_main_space(record);
    if (!tu_space_is_known(&space))
        return;
    tu_text_printf(text, ", \"axes\": [");
    for (int axis = 0; axis < space.rank; axis++)
        add_json_axis(text, record, &space, axis);
    tu_text_add(text, "]", 1);
    for (int i = 0; space.has_affine && i < 16; i++) {
        tu_text_printf(text, "%s", i == 0 ? ", \"affine\": [[" : i % 4 ? ", " : "], [");
        tu_summary_element(text, tu_record_get(record, "affine"), i, true);
    }
    tu_text_printf(text, "%s", space.has_affine ? "]]" : "");
}
