/* Tables with a row for each picture, as the JSON lines that say the same. */
#include <inttypes.h>
#include <string.h>

#include "core/carried.h"
#include "dataset/lines/imagefolder.h"
#include "dataset/table/layout.h"
#include "io/bytes.h"
#include "io/paths.h"
#include "io/text_file.h"
#include "io/unicode.h"
#include "syntax/json_string.h"

typedef struct {
    const char *name;
    bool is_text; /* Some cell is no number, so that none is taken for one. */
} column;

typedef struct {
    TU_ARRAY(column) columns;
    size_t picture_column;
    tu_csv_cursor rows;
    tu_csv_cell *cells; /* Of the row being read. */
    bool is_of_classes;
} table;

static bool read_header(table *self, tu_csv_cursor start, char delimiter)
{
    self->rows = start;
    self->rows.delimiter = delimiter;
    tu_skip_table_comments(&self->rows, 0);
    self->columns.count = 0;
    self->picture_column = SIZE_MAX;
    do {
        tu_csv_cell cell;
        tu_csv_next_cell(&self->rows, &cell);
        const char *name = tu_cell_string(&cell);
        const bool names_pictures =
            name && self->picture_column == SIZE_MAX && tu_is_any_of(name, "file_name|filename");
        if (names_pictures)
            self->picture_column = self->columns.count;
        if (!name || !tu_array_push(&self->columns,
                                    (column){names_pictures ? "file_name" : name, names_pictures}))
            return false;
    } while (!self->rows.ends_row);
    tu_skip_table_comments(&self->rows, (int64_t)self->columns.count);
    return true;
}

/* A column that has a meaning gets the spelling of JSON lines, unless another has that already. */
static void respell_column(const table *self, const char *name)
{
    column *found = NULL;
    for (size_t i = 0; i < self->columns.count; i++) {
        column *one = &self->columns.items[i];
        if (strcmp(one->name, name) == 0 || (!found && tu_is_any_of(one->name, name)))
            found = one;
    }
    if (found)
        found->name = name;
}

static table *open_table(const char *path, const char *text, const tu_csv_options *options)
{
    static const char *const meanings[] = {"label", "objects", "width", "height", TU_SPLIT};
    table *self = text ? tu_alloc(1, sizeof *self) : NULL;
    if (!self || !tu_array_scoped(&self->columns))
        return NULL;
    self->is_of_classes = tu_is_any_of(tu_base_name(path), TU_CLASS_TABLE);
    const tu_csv_cursor start = tu_csv_start(tu_string_bytes(text), options);
    const char given[] = {start.delimiter, '\0'};
    for (const char *delimiter = *given ? given : TU_TABLE_DELIMITERS; *delimiter; delimiter++) {
        if (!read_header(self, start, *delimiter))
            return NULL;
        if (self->picture_column == SIZE_MAX)
            continue;
        for (size_t i = 0; !self->is_of_classes && i < TU_COUNT(meanings); i++)
            respell_column(self, meanings[i]);
        self->cells = tu_alloc(self->columns.count, sizeof *self->cells);
        return self->cells ? self : NULL;
    }
    return tu_fail_null(
        "%s has no column file_name; --delimiter and --skip-lines may help to find it", path);
}

bool tu_is_metadata_table(const char *path, const tu_csv_options *options)
{
    TU_SCOPE;
    return tu_is_any_of(tu_base_name(path), TU_METADATA_TABLE "|" TU_CLASS_TABLE) &&
           open_table(path, tu_read_head(path), options);
}

/* Gives its length without empty cells at its end. */
static size_t read_row(const table *self, tu_csv_cursor *cursor)
{
    memset(self->cells, 0, self->columns.count * sizeof *self->cells);
    size_t length = 0;
    for (size_t i = 0; i == 0 || !cursor->ends_row; i++) {
        tu_csv_cell cell;
        tu_csv_next_cell(cursor, &cell);
        length = cell.text.size > 0 ? i + 1 : length;
        if (i < self->columns.count)
            self->cells[i] = cell;
    }
    tu_skip_table_comments(cursor, (int64_t)self->columns.count);
    return length;
}

static void find_text_columns(const table *self)
{
    for (tu_csv_cursor cursor = self->rows; cursor.at < cursor.end;) {
        const size_t length = read_row(self, &cursor);
        for (size_t i = 0; i < length && i < self->columns.count; i++)
            self->columns.items[i].is_text |=
                self->cells[i].text.size > 0 &&
                !tu_cell_as_json_number(&self->cells[i], cursor.decimal, NULL);
    }
}

static bool add_members(const table *self, tu_text *json)
{
    for (size_t i = 0; i < self->columns.count; i++) {
        const column *one = &self->columns.items[i];
        const char *text = tu_cell_string(&self->cells[i]);
        if (!text)
            return false;
        if (!*one->name)
            continue;
        tu_tree_print_name(json, one->name);
        if (one->is_text && strcmp(one->name, "objects") != 0)
            tu_json_add_string(json, tu_string_bytes(text));
        else if (!tu_cell_as_json_number(&self->cells[i], self->rows.decimal, json))
            tu_text_printf(json, "%s", *text ? text : "null");
    }
    return true;
}

/* The names of the row's classes, as a list. */
static bool add_label(const table *self, tu_text *json)
{
    const char *picture = tu_cell_string(&self->cells[self->picture_column]);
    tu_text *names = picture ? tu_text_new() : NULL;
    size_t count = 0;
    for (size_t i = 0; names && i < self->columns.count; i++) {
        const tu_csv_cell *cell = &self->cells[i];
        const double value = cell->kind == TU_CELL_NUMBER ? tu_decimal_real(cell->number) : -1;
        if (i == self->picture_column || !*self->columns.items[i].name || value == 0)
            continue;
        if (value != 1)
            return tu_fail("column %zu is neither 0 nor 1", i + 1);
        tu_text_add(names, ",", count++ > 0);
        tu_json_add_string(names, tu_string_bytes(self->columns.items[i].name));
    }
    const char *list = names ? tu_text_string(names) : NULL;
    if (!list)
        return false;
    tu_tree_print_name(json, "file_name");
    tu_json_add_string(json, tu_string_bytes(picture));
    tu_text_printf(json, ",\"label\":[%s]", list);
    return true;
}

static bool add_line(const table *self, tu_csv_cursor *cursor, tu_text *json)
{
    TU_SCOPE;
    const size_t length = read_row(self, cursor);
    if (length == 0)
        return true;
    if (length > self->columns.count)
        return tu_fail("it has %zu cells, not %zu", length, self->columns.count);
    tu_text_add(json, "{", 1);
    if (!tu_text_string(json) || !(self->is_of_classes ? add_label : add_members)(self, json))
        return false;
    tu_text_add(json, "}", 1);
    return true;
}

tu_input *tu_metadata_table_as_lines(const char *path, const tu_csv_options *options,
                                     tu_classes *classes)
{
    const table *self = open_table(path, tu_read_text(path), options);
    tu_text *json = self ? tu_text_new() : NULL;
    if (!json)
        return NULL;
    for (size_t i = 0; classes && self->is_of_classes && i < self->columns.count; i++) {
        const char *name = self->columns.items[i].name;
        if (i != self->picture_column && *name && tu_classes_intern(classes, name) < 0)
            return NULL;
    }
    find_text_columns(self);
    int64_t line = 1;
    for (tu_csv_cursor cursor = self->rows; cursor.at < cursor.end;) {
        for (; line < cursor.line; line++)
            tu_text_add(json, "\n", 1);
        if (!add_line(self, &cursor, json))
            return tu_fail_in_null("%s: line %" PRId64, path, line);
    }
    const char *text = tu_text_string(json);
    const tu_tensor *bytes = text ? tu_copy_bytes(tu_string_bytes(text)) : NULL;
    return bytes ? tu_input_from_bytes(bytes) : NULL;
}
