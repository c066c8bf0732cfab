#include "format/text/table.h"

#include <inttypes.h>
#include <math.h>

#include "core/element.h"
#include "core/hash.h"
#include "core/log.h"
#include "core/sample_fields.h"
#include "core/sparse_fields.h"
#include "format/registry.h"
#include "format/text/columns.h"
#include "io/unicode.h"
#include "syntax/csv_text.h"
#include "syntax/decimal.h"

enum { FLUSH_SIZE = 1 << 16 };

struct tu_table {
    tu_object object;
    char delimiter;
    tu_columns
        *columns; /* Until there is a header, those of the first record, which had no rows. */
    bool has_header;
    tu_dict *left_out; /* The fields that have had their warning. */
};

/* The line that is being written. */
typedef struct {
    tu_text *text;
    char delimiter;
    size_t start;
    int64_t cells;
} line;

static void start_cell(line *to)
{
    if (to->cells++ == 0)
        to->start = to->text->length;
    else
        tu_text_add(to->text, &to->delimiter, 1);
}

/* Readers skip a line that is empty. */
static void end_line(line *to)
{
    if (to->cells == 1 && to->text->length == to->start)
        tu_text_add(to->text, "\"\"", 2);
    tu_text_add(to->text, "\n", to->cells > 0);
    to->cells = 0;
}

/* Where the delimiter is another, a line that starts with a negative number is one cell that may
 * be read as a formula. Quotes keep text from being a part of that. */
static void add_element(line *to, const tu_tensor *tensor, int64_t index)
{
    const tu_text *text = to->text;
    if (tensor->dtype != TU_TEXT) {
        tu_decimal_print(to->text, tensor, index);
        return;
    }
    const tu_bytes cell = tu_text_at(tensor, index);
    if (cell.size > 0)
        tu_csv_add_text(to->text, cell, to->delimiter,
                        text->length > to->start && text->data[to->start] == '-');
}

/* As JSON, without the blanks that fill it up. */
static void add_list(line *to, const tu_tensor *tensor, tu_range list)
{
    const bool has_floats = tu_is_float(tensor->dtype);
    for (; list.end > list.begin; list.end--) {
        const double last = tu_real_at(tensor, list.end - 1);
        if (has_floats ? !isnan(last) : last != 0)
            break;
    }
    for (int64_t i = list.begin; i < list.end; i++) {
        tu_text_printf(to->text, "%s", i == list.begin ? "\"[" : ",");
        if (isfinite(tu_real_at(tensor, i)))
            tu_decimal_print(to->text, tensor, i);
        else
            tu_text_printf(to->text, "null");
    }
    if (list.end > list.begin)
        tu_text_printf(to->text, "]\"");
}

static void add_by_label(line *to, const tu_cells_source *list, const tu_cells_source *labels,
                         int64_t row)
{
    const double label = labels->tensor ? tu_real_at(labels->tensor, row * labels->step) : -1;
    if (label >= 0 && label < (double)list->row_length && label == floor(label))
        add_element(to, list->tensor, row * list->step + (int64_t)label);
}

static void add_row(line *to, const tu_columns *columns, const tu_rows *rows, int64_t row)
{
    for (size_t i = 0; i < columns->count; i++) {
        const tu_cells *cells = &columns->fields[i];
        const tu_cells_source *source = &rows->fields[i];
        const int64_t first = row * source->step;
        for (int64_t k = 0; k < cells->width; k++) {
            start_cell(to);
            if (!source->tensor)
                continue;
            if (cells->kind == TU_CELLS_PLAIN)
                add_element(to, source->tensor, first + k);
            else if (cells->kind == TU_CELLS_LIST)
                add_list(to, source->tensor, (tu_range){first, first + source->row_length});
            else
                add_by_label(to, source, &rows->labels, row);
        }
    }
    end_line(to);
}

static bool add_heading(line *to, tu_dict *taken, const tu_cells *cells, int64_t index)
{
    TU_SCOPE;
    tu_text *name = tu_text_new();
    if (!name)
        return false;
    tu_text_printf(name, "%s", cells->name);
    for (int axis = 0; axis < cells->shape.rank; axis++) {
        const int64_t inner = tu_shape_product(&cells->shape, axis + 1, cells->shape.rank);
        tu_text_printf(name, "_%" PRId64, index / inner % cells->shape.dim[axis]);
    }
    const char *heading = tu_text_string(name);
    if (!heading)
        return false;
    if (!tu_is_utf8(tu_string_bytes(heading)))
        return tu_fail("CSV holds UTF-8, which the name '%s' is not", heading);
    if (tu_dict_find(taken, heading, name->length))
        return tu_fail("two columns would be named %s; use tfield --rename", heading);
    start_cell(to);
    tu_csv_add_text(to->text, tu_string_bytes(heading), to->delimiter, false);
    return tu_dict_put(taken, heading, name->length, 0);
}

static bool add_header(line *to, const tu_columns *columns)
{
    tu_dict *taken = tu_dict_new();
    for (size_t i = 0; taken && i < columns->count; i++) {
        for (int64_t k = 0; k < columns->fields[i].width; k++) {
            if (!add_heading(to, taken, &columns->fields[i], k))
                return false;
        }
    }
    end_line(to);
    return taken;
}

bool tu_check_cells(const tu_tensor *tensor)
{
    if (tu_is_complex(tensor->dtype))
        return tu_fail("CSV holds real numbers, not %s; use tcast f64, or tmath 'abs(x)'",
                       tu_dtype_name(tensor->dtype));
    for (int64_t i = 0; tensor->dtype == TU_TEXT && i < tensor->count; i++) {
        if (!tu_is_utf8(tu_text_at(tensor, i)))
            return tu_fail("CSV holds UTF-8, which this text is not");
    }
    return true;
}

static bool has_cells(const tu_columns *columns)
{
    for (size_t i = 0; i < columns->count; i++) {
        if (columns->fields[i].width > 0)
            return true;
    }
    return false;
}

static bool write_rows(line *to, tu_output *output, const tu_columns *columns, const tu_rows *rows)
{
    for (int64_t row = 0; row < rows->count; row++) {
        add_row(to, columns, rows, row);
        if (to->text->length < FLUSH_SIZE)
            continue;
        if (!tu_output_text(output, to->text))
            return false;
        to->text->length = 0;
    }
    return tu_output_text(output, to->text);
}

static bool leave_out(const tu_table *table, const char *name, bool is_picture)
{
    if (tu_dict_find(table->left_out, name, strlen(name)))
        return true;
    if (is_picture)
        tu_warn("a table holds no pictures, so it leaves out %s", name);
    else
        tu_warn(TU_NO_COLUMN ", so it leaves that out; .jsonl holds all", name);
    return tu_dict_put(table->left_out, name, strlen(name), 0);
}

bool tu_table_write(tu_table *table, tu_output *output, const tu_record *record)
{
    TU_SCOPE;
    const char *sparse = tu_first_sparse(record);
    if (sparse)
        return tu_refuse_sparse(sparse);
    for (size_t i = 0; i < record->fields.count; i++) {
        if (!tu_check_cells(record->fields.items[i].tensor))
            return tu_fail_in("%s", record->fields.items[i].name);
    }
    tu_columns *columns = table->has_header ? table->columns : tu_columns_of(record);
    line to = {tu_text_new(), table->delimiter};
    tu_rows rows;
    if (!columns || !to.text || !tu_find_rows(columns, record, &rows))
        return false;
    /* An empty field may not show how long its rows would be, so the header waits. */
    if (rows.count == 0 || !has_cells(columns)) {
        table->columns = table->columns ? table->columns : tu_retain(columns);
        return true;
    }
    if (!table->has_header) {
        if (!add_header(&to, columns))
            return false;
        tu_release(table->columns);
        table->columns = tu_retain(columns);
        table->has_header = true;
    }
    for (size_t i = 0; i < rows.left_out.count; i++) {
        if (!leave_out(table, rows.left_out.items[i], false))
            return false;
    }
    return write_rows(&to, output, columns, &rows);
}

bool tu_table_finish(tu_table *table, tu_output *output)
{
    TU_SCOPE;
    if (table->has_header || !table->columns)
        return true;
    line to = {tu_text_new(), table->delimiter};
    return to.text && add_header(&to, table->columns) && tu_output_text(output, to.text);
}

/* Beside boxes, an x of three axes is what a model was given. */
static bool is_picture(const tu_record *record, const tu_field *field)
{
    return tu_is_picture_field(field) ||
           (field->tensor->shape.rank >= 3 && strcmp(field->name, "x") == 0 &&
            tu_count_own_boxes(record) >= 0);
}

const tu_record *tu_table_without_pictures(const tu_table *table, const tu_record *record)
{
    tu_record *copy = NULL;
    for (size_t i = 0; i < record->fields.count; i++) {
        const tu_field *field = &record->fields.items[i];
        if (!is_picture(record, field))
            continue;
        copy = copy ? copy : tu_record_copy(record);
        if (!copy || !tu_record_remove(copy, field->name))
            return NULL;
        if (copy->fields.count == 0)
            return tu_fail_null("a table holds no pictures; tfield --get %s gives the numbers",
                                field->name);
        if (!leave_out(table, field->name, true))
            return NULL;
    }
    return copy ? copy : record;
}

bool tu_needs_header(const tu_record *record)
{
    TU_SCOPE;
    const tu_field *main_field = tu_record_main(record);
    const tu_tensor *result = tu_record_result(record);
    /* A picture that would not fit anyway is not what a table of objects is for. */
    if (main_field)
        return result == main_field->tensor && result->shape.rank > 2 &&
               tu_count_own_boxes(record) >= 0;
    return !result || result->dtype == TU_TEXT;
}

static void destroy(void *object)
{
    tu_table *table = object;
    tu_release(table->columns);
    tu_release(table->left_out);
}

static bool write_whole(const tu_format *format, tu_output *output, const tu_record *record)
{
    TU_SCOPE;
    tu_table *table = tu_table_new(format);
    return table && tu_table_write(table, output, record) && tu_table_finish(table, output);
}

static bool write_csv(tu_output *output, const tu_record *record)
{
    return write_whole(&tu_csv_format, output, record);
}

static bool write_tsv(tu_output *output, const tu_record *record)
{
    return write_whole(&tu_tsv_format, output, record);
}

static const tu_format named_csv = {
    .names = "csv", .write = write_csv, .holds_all_fields = true, .holds_many = true};
static const tu_format named_tsv = {
    .names = "tsv", .write = write_tsv, .holds_all_fields = true, .holds_many = true};

const tu_format *tu_table_format(const tu_format *format)
{
    if (format == &tu_csv_format || format == &named_csv)
        return &named_csv;
    return format == &tu_tsv_format || format == &named_tsv ? &named_tsv : NULL;
}

tu_table *tu_table_new(const tu_format *format)
{
    tu_table *table = tu_object_new(sizeof *table, destroy);
    if (!table)
        return NULL;
    table->delimiter = tu_table_format(format) == &named_tsv ? '\t' : ',';
    table->left_out = tu_retain(tu_dict_new());
    return table->left_out ? table : NULL;
}
