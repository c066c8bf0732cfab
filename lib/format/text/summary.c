#include "format/text/summary.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "core/deferred.h"
#include "core/element.h"
#include "core/stored.h"
#include "format/registry.h"
#include "format/text/corners.h"
#include "format/text/space_summary.h"
#include "syntax/json_string.h"

enum { MOST_CORNER_RANK = 6 };
enum { FEW_VALUES = 100, MOST_ALIGNED = 10000, WIDEST_NAME = 40, LONG_TEXT = 1 << 16 };

void tu_summary_name(tu_text *text, const char *name, bool is_json)
{
    const tu_bytes bytes = {(const unsigned char *)name, strlen(name)};
    bool needs_quotes = is_json;
    for (size_t at = 0; at < bytes.size; at++) {
        uint32_t code = 0;
        needs_quotes |=
            tu_next_code_point(bytes.data + at, bytes.size - at, &code) > 0 && tu_is_control(code);
    }
    if (needs_quotes)
        tu_json_add_string(text, bytes);
    else
        tu_text_add(text, name, bytes.size);
}

void tu_summary_element(tu_text *text, const tu_tensor *tensor, int64_t index, bool is_json)
{
    if (tensor->dtype == TU_TEXT) {
        tu_json_add_string(text, tu_text_at(tensor, index));
    } else if (tensor->dtype == TU_BOOL) {
        tu_text_printf(text, "%s", tu_real_at(tensor, index) != 0 ? "true" : "false");
    } else {
        const bool is_number = !tu_is_complex(tensor->dtype) && isfinite(tu_real_at(tensor, index));
        const char *quote = is_json && !is_number ? "\"" : "";
        tu_text_printf(text, "%s%s%s", quote, tu_number_at(tensor, index).text, quote);
    }
}

void tu_summary_figure(tu_text *text, double value, bool is_json)
{
    if (isnan(value))
        tu_text_printf(text, "%s", is_json ? "null" : "-");
    else if (is_json)
        tu_text_printf(text, "%s", tu_number_format(value, TU_F64).text);
    else
        tu_text_printf(text, "%.6g", value);
}

static void add_label(tu_text *text, const char *label, bool is_json)
{
    tu_text_printf(text, is_json ? ", \"%s\": " : "  %s ", label);
}

static void add_bound(tu_text *text, const tu_summary *summary, long double value, bool is_json)
{
    if (summary->statistics.count > 0 && !tu_is_inexact(summary->dtype))
        tu_text_printf(text, "%.0Lf", value);
    else
        tu_summary_figure(text, summary->statistics.count > 0 ? (double)value : NAN, is_json);
}

static void add_statistics(tu_text *text, const tu_summary *summary, bool is_json)
{
    const tu_statistics *figures = &summary->statistics;
    add_label(text, "min", is_json);
    add_bound(text, summary, figures->min, is_json);
    add_label(text, "max", is_json);
    add_bound(text, summary, figures->max, is_json);
    add_label(text, "mean", is_json);
    tu_summary_figure(text, figures->count > 0 ? (double)figures->mean : NAN, is_json);
    add_label(text, "std", is_json);
    tu_summary_figure(text, tu_statistics_deviation(figures), is_json);
    add_label(text, "nan", is_json);
    tu_text_printf(text, "%" PRId64, figures->nans);
    add_label(text, "inf", is_json);
    tu_text_printf(text, "%" PRId64, figures->infinities);
}

static void add_shape(tu_text *text, const tu_shape *shape, bool is_json)
{
    if (shape->rank < 0) {
        tu_text_printf(text, "%s", is_json ? "null" : "(...)");
        return;
    }
    tu_text_add(text, is_json ? "[" : "(", 1);
    for (int axis = 0; axis < shape->rank; axis++) {
        tu_text_printf(text, "%s", axis > 0 ? ", " : "");
        if (shape->dim[axis] < 0)
            tu_text_printf(text, "%s", is_json ? "null" : "?");
        else
            tu_text_printf(text, "%" PRId64, shape->dim[axis]);
    }
    tu_text_printf(text, "%s", is_json ? "]" : shape->rank == 1 ? ",)" : ")");
}

void tu_summary_add(tu_text *text, const tu_summary *summary, int width, bool is_json)
{
    const char *type = tu_dtype_name(summary->dtype);
    tu_summary_name(text, summary->name, is_json);
    if (is_json)
        tu_text_printf(text, ": {\"type\": \"%s\", \"shape\": ", type);
    else
        tu_text_printf(text, "%*s  %-4s  ", (int)tu_max(0, width - (int64_t)strlen(summary->name)),
                       "", type);
    add_shape(text, &summary->shape, is_json);
    if (summary->scalar && !is_json) {
        tu_text_add(text, "  ", 2);
        tu_summary_element(text, summary->scalar, 0, false);
    } else if (summary->dtype != TU_TEXT) {
        add_statistics(text, summary, is_json);
    }
}

int tu_summary_width(const tu_record *record)
{
    int64_t width = 0;
    for (size_t i = 0; i < record->fields.count; i++)
        width = tu_max(width, (int64_t)strlen(record->fields.items[i].name));
    return (int)tu_min(width, WIDEST_NAME);
}

typedef struct {
    tu_text *text;
    const tu_tensor *tensor;
    bool is_json;
    tu_output *output;
    int width; /* Of a column of numbers; 0 if they are not lined up. */
    int64_t next;
    const tu_shape *whole; /* If not NULL, the tensor is the corners of one of this shape. */
} printer;

/* Corners are a glimpse, so a row of them should fit a line. */
static tu_number_text number_at(const printer *p, int64_t index)
{
    const tu_tensor *tensor = p->tensor;
    tu_number_text number = tu_number_at(tensor, index);
    if (!p->whole || !tu_is_inexact(tensor->dtype) || strlen(number.text) <= 8)
        return number;
    if (tu_is_complex(tensor->dtype))
        snprintf(number.text, sizeof number.text, "%.3g%+.3gj", tu_real_at(tensor, index),
                 tu_imaginary_at(tensor, index));
    else
        snprintf(number.text, sizeof number.text, "%.6g", tu_real_at(tensor, index));
    return number;
}

static int column_width(const printer *p)
{
    const tu_tensor *tensor = p->tensor;
    if (tensor->shape.rank < 2 || tensor->count > MOST_ALIGNED || tensor->dtype == TU_TEXT ||
        tensor->dtype == TU_BOOL)
        return 0;
    int64_t width = 0;
    for (int64_t i = 0; i < tensor->count; i++)
        width = tu_max(width, (int64_t)strlen(number_at(p, i).text));
    return (int)width;
}

static bool print_element(printer *p)
{
    if (p->width > 0 || (p->whole && tu_is_inexact(p->tensor->dtype)))
        tu_text_printf(p->text, "%*s", p->width, number_at(p, p->next++).text);
    else
        tu_summary_element(p->text, p->tensor, p->next++, p->is_json);
    if (p->text->length < LONG_TEXT)
        return true;
    const bool ok = tu_output_text(p->output, p->text);
    p->text->length = 0;
    return ok;
}

static void print_comma(const printer *p, int axis)
{
    if (p->is_json || axis == p->tensor->shape.rank - 1)
        tu_text_add(p->text, ", ", 2);
    else
        tu_text_printf(p->text, ",\n    %*s", axis + 1, "");
}

static bool print_axis(printer *p, int axis)
{
    const tu_shape *shape = &p->tensor->shape;
    if (axis == shape->rank)
        return print_element(p);
    tu_text_add(p->text, "[", 1);
    for (int64_t i = 0; p->tensor->count > 0 && i < shape->dim[axis]; i++) {
        if (i > 0)
            print_comma(p, axis);
        if (p->whole && p->whole->dim[axis] > shape->dim[axis] && i == shape->dim[axis] / 2) {
            tu_text_add(p->text, "...", 3);
            print_comma(p, axis);
        }
        if (!print_axis(p, axis + 1))
            return false;
    }
    tu_text_add(p->text, "]", 1);
    return true;
}

static bool print_values(printer p)
{
    p.width = p.is_json ? 0 : column_width(&p);
    tu_text_printf(p.text, "%s", p.is_json ? ", \"values\": " : "\n    ");
    return print_axis(&p, 0);
}

bool tu_summary_values(tu_text *text, const tu_tensor *tensor, bool is_json, tu_output *output)
{
    return print_values((printer){text, tensor, is_json, output});
}

/* Those of a dataset's pictures and masks would bury its other fields. */
static bool shows_corners(const tu_record *record, const tu_field *field)
{
    const int rank = field->tensor->shape.rank;
    const bool is_subject = strcmp(field->name, "x") == 0 || record->fields.count == 1 ||
                            (field->is_result && strcmp(field->name, "image") != 0);
    return field->tensor->count > FEW_VALUES && rank <= MOST_CORNER_RANK &&
           (rank == 1 || is_subject);
}

typedef struct {
    tu_summary summary;
    tu_corners corners;
} survey;

/* A pipe is read once, so one pass serves both. */
static bool survey_slab(void *context, tu_tensor *slab, const tu_section *section)
{
    survey *self = context;
    if (self->corners.values)
        tu_corners_gather(&self->corners, slab, section);
    return slab->dtype == TU_TEXT || tu_statistics_add(&self->summary.statistics, 1, slab);
}

static bool add_field(tu_text *text, const tu_record *record, const tu_field *field, int width,
                      tu_output *output)
{
    TU_SCOPE;
    const bool are_few = field->tensor->count <= FEW_VALUES;
    tu_tensor *tensor = are_few ? tu_settled(field->tensor) : field->tensor;
    if (!tensor)
        return false;
    survey seen = {{field->name, tensor->dtype, tensor->shape,
                    .scalar = tensor->shape.rank == 0 ? tensor : NULL}};
    if (shows_corners(record, field) && !tu_corners_start(&seen.corners, tensor))
        return false;
    if (are_few ? !survey_slab(&seen, tensor, NULL)
                : !tu_each_slab(tensor, NULL, survey_slab, &seen))
        return false;
    tu_summary_add(text, &seen.summary, width, false);
    if (seen.corners.values)
        return print_values(
            (printer){text, seen.corners.values, .output = output, .whole = &tensor->shape});
    return !are_few || seen.summary.scalar || tensor->count == 0 ||
           tu_summary_values(text, tensor, false, output);
}

static bool write_summary(tu_output *output, const tu_record *record)
{
    tu_text *text = tu_text_new();
    const int width = tu_summary_width(record);
    for (size_t i = 0; text && i < record->fields.count; i++) {
        const tu_field *field = &record->fields.items[i];
        if (!tu_summary_add_space(text, record, field, width) &&
            !add_field(text, record, field, width, output))
            return false;
        tu_text_add(text, "\n", 1);
    }
    if (text && !record->is_bare)
        tu_text_add(text, "\n", 1);
    return tu_output_text(output, text);
}

const tu_format tu_summary_format = {.names = "summary",
                                     .write = write_summary,
                                     .holds_all_fields = true,
                                     .holds_many = true,
                                     .takes_stored = true};
