/* Reading tables of numbers, and writing one tensor as a table without a header. */
#include "format/text/csv_layout.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>

#include "core/element.h"
#include "core/log.h"
#include "core/stored.h"
#include "format/foreign.h"
#include "format/reader.h"
#include "format/registry.h"
#include "format/text/csv.h"
#include "format/text/named_columns.h"
#include "format/text/table.h"
#include "io/bytes.h"
#include "io/unicode.h"
#include "syntax/csv_text.h"

#define ONE_COLUMN_ADVICE                                                                          \
    "if each row is one number, use \"tread --delimiter ';' --decimal , FILE |\", or --decimal . " \
    "if commas separate thousands"

enum { FLUSH_SIZE = 1 << 16, DOS_END_OF_FILE = 0x1A };

typedef struct {
    tu_csv_layout layout;
    tu_csv_cursor cursor;
    int64_t rows;
    int64_t open_rows; /* Those whose last cell is empty. */
    int64_t reals;     /* Cells that are no integers. */
    bool has_oddity;   /* An integer is spelled like 05 or -0, or a row like "". */
    tu_decimals *values;
    tu_decimals *negative_zeros; /* Their places: they are read as integers, which lack that. */
    tu_csv_marks marks;
} table;

static const tu_csv_cell missing = {.number = {TU_F64, {.f64 = NAN}}};

static inline bool add_cell(table *self, const tu_csv_cell *cell)
{
    const int first =
        cell->number.dtype == TU_I64 && cell->text.size > 1 ? cell->text.data[0] : '+';
    const bool is_negative_zero = cell->number.as.i64 == 0 && first != '0' && first != '+';
    const tu_decimal place = {TU_I64, {.i64 = (int64_t)self->values->values.count}};
    self->reals += cell->number.dtype == TU_F64;
    self->has_oddity |= is_negative_zero || first == '0';
    return (!is_negative_zero || tu_decimals_add(self->negative_zeros, place)) &&
           tu_decimals_add(self->values, cell->number);
}

static void restore_negative_zeros(const table *self)
{
    for (size_t i = 0; self->values->dtype == TU_F64 && i < self->negative_zeros->values.count; i++)
        self->values->values.items[self->negative_zeros->values.items[i].i64].f64 = -0.0;
}

/* Whether each row may as well be one number with a comma, such as 1,5 or 1,234.50, or under a
 * single heading, with a blank. */
static bool may_be_one_column(const table *self)
{
    tu_csv_cursor cursor = self->layout.rows;
    bool is_split = cursor.delimiter == ' ' && self->layout.heading_cells == 1;
    if (self->layout.has_given_delimiter || self->layout.heading_cells > 1 ||
        !strchr(", ", cursor.delimiter))
        return false;
    for (cursor.delimiter = ';', cursor.decimal = 0; cursor.at < cursor.end;) {
        if (tu_csv_skip_comment(&cursor, 1, true))
            continue;
        const bool is_quoted = *cursor.at == '"';
        tu_csv_cell cell;
        tu_csv_next_cell(&cursor, &cell);
        if (cell.kind == TU_CELL_TEXT || !cursor.ends_row)
            return false;
        is_split |= !is_quoted && memchr(cell.text.data, ',', cell.text.size);
    }
    return is_split;
}

static bool refuse_cell(tu_bytes text)
{
    const char *why = memchr(text.data, 0, text.size) ? ": it has a zero byte"
                      : text.data[0] == '#' ? "; if it is a comment, put a space after the #"
                                            : "";
    return tu_check_utf8(text) && tu_fail("'%.*s' is not a number%s", TU_CSV_SHOWN(text), why);
}

static bool refuse_length(const table *self, int64_t line, int64_t cells)
{
    const char *advice = may_be_one_column(self) ? "; " ONE_COLUMN_ADVICE
                         : self->rows == 2       ? "; \"tread --skip-lines N FILE |\" skips a title"
                                                 : "";
    return tu_fail(
        "line %" PRId64 " has %" PRId64 " cell%s, but line %" PRId64 " has %" PRId64 "%s", line,
        cells, cells == 1 ? "" : "s", self->layout.first_line, self->layout.columns, advice);
}

static bool read_row(table *self)
{
    const tu_csv_cursor start = self->cursor;
    int64_t cells = 0;
    int64_t kept = 0;
    tu_csv_cell cell;
    do {
        tu_csv_next_cell(&self->cursor, &cell);
        cells++;
        if (cell.kind == TU_CELL_TEXT)
            return refuse_cell(cell.text) ||
                   tu_fail_in("line %" PRId64 ", column %" PRId64, start.line, cells);
        tu_csv_note_mark(&self->marks, &cell, start.line);
        /* Empty cells at the start of a row wait until it proves to have a number. In a single
         * column, "" is how writers keep a missing value from being a blank line. */
        const bool is_waiting = cell.kind == TU_CELL_EMPTY && kept == 0;
        self->has_oddity |= is_waiting && *start.at == '"';
        if (is_waiting && !(self->layout.columns == 1 && *start.at == '"'))
            continue;
        for (; kept < cells; kept++) {
            if (!add_cell(self, kept + 1 < cells ? &missing : &cell))
                return false;
        }
    } while (!self->cursor.ends_row);
    self->rows += kept > 0;
    self->open_rows += kept > 0 && cell.kind == TU_CELL_EMPTY;
    return kept == 0 || kept == self->layout.columns || refuse_length(self, start.line, kept);
}

/* Bare rows of integers are what write_table makes, so they are never in doubt. */
static bool check_one_reading(const table *self)
{
    const tu_csv_layout *layout = &self->layout;
    const bool is_bare = self->reals == 0 && !self->has_oddity && layout->heading_cells == 0;
    if (!is_bare && layout->columns > 1 && may_be_one_column(self))
        return tu_fail("line %" PRId64 " has two readings: " ONE_COLUMN_ADVICE
                       "; else --delimiter '%c'",
                       layout->first_line, self->cursor.delimiter);
    if (layout->is_numbered && self->rows > 1 && self->reals >= self->rows - 1)
        return tu_csv_refuse_first_row(layout->first_line);
    return tu_csv_check_marks(&self->marks, self->cursor.delimiter);
}

/* The length of the start that has no byte which text files lack. */
static size_t text_length(tu_bytes bytes)
{
    size_t at = 0;
    while (at < bytes.size &&
           (bytes.data[at] >= ' ' || isspace(bytes.data[at]) || bytes.data[at] == DOS_END_OF_FILE))
        at++;
    return at;
}

static tu_tensor *read_table(tu_bytes text, const tu_csv_options *options)
{
    if (text.size > 0 && text.data[text.size - 1] == DOS_END_OF_FILE)
        text.size--;
    table self = {.values = tu_decimals_new(), .negative_zeros = tu_decimals_new()};
    if (!self.values || !self.negative_zeros || !tu_csv_find_layout(text, options, &self.layout))
        return NULL;
    const tu_bytes titles = {text.data, (size_t)(self.layout.rows.at - text.data)};
    if (text_length(titles) < titles.size)
        return tu_fail_null("byte 0x%02X, above line %" PRId64 ", is not text",
                            text.data[text_length(titles)], self.layout.first_line);
    for (self.cursor = self.layout.rows; self.cursor.at < self.cursor.end;) {
        const bool expects_rows = self.cursor.line >= self.layout.first_line;
        const bool is_comment =
            !isdigit(*self.cursor.at) &&
            tu_csv_skip_comment(&self.cursor, self.layout.columns, expects_rows);
        if (!is_comment && !read_row(&self))
            return NULL;
    }
    if (!check_one_reading(&self))
        return NULL;
    if (self.layout.heading_cells > 0)
        tu_explain("CSV: the numbers start on line %" PRId64, self.layout.rows.line);
    if (self.open_rows == self.rows)
        tu_warn("CSV: every row ends with a delimiter, so the last column is all NaN");
    restore_negative_zeros(&self);
    tu_shape shape = {0};
    if (self.rows != 1)
        shape.dim[shape.rank++] = self.rows;
    if (self.layout.columns != 1)
        shape.dim[shape.rank++] = self.layout.columns;
    return tu_decimals_tensor(self.values, &shape);
}

static tu_record *decode_with(const tu_tensor *bytes, const tu_csv_options *options)
{
    TU_SCOPE;
    tu_bytes text;
    if (!tu_decode_text(tu_tensor_bytes(bytes), &text))
        return NULL;
    return tu_escape(tu_record_bare(read_table(text, options)));
}

static bool read_record(tu_reader *reader, tu_record **record)
{
    if (reader->records > 0)
        return true;
    const tu_tensor *bytes = tu_input_take_rest(reader->input);
    if (bytes)
        *record = reader->member ? tu_read_named_columns(bytes, NULL, reader->member)
                                 : decode_with(bytes, NULL);
    return *record;
}

static bool matches(tu_bytes head)
{
    TU_SCOPE;
    head.size = (size_t)tu_min((int64_t)head.size, TU_FORMAT_HEAD);
    head = tu_decode_head(head);
    return text_length(head) == head.size;
}

tu_record *tu_decode_record_with(const tu_tensor *bytes, const tu_csv_options *options)
{
    return options && matches(tu_tensor_bytes(bytes)) && !tu_is_foreign(tu_tensor_bytes(bytes))
               ? decode_with(bytes, options)
               : tu_decode_record(bytes);
}

bool tu_csv_has_heading(const tu_tensor *bytes)
{
    TU_SCOPE;
    tu_bytes text;
    tu_csv_layout layout;
    if (!bytes || !tu_decode_text(tu_tensor_bytes(bytes), &text) ||
        !tu_csv_find_layout(text, NULL, &layout))
        return false;
    tu_csv_cursor line = tu_csv_start(text, NULL);
    while (line.line < layout.first_line && !tu_csv_is_at_hash(&line))
        tu_csv_skip_line(&line);
    return layout.heading_cells > 0 || line.line < layout.first_line;
}

static bool can_hold(const tu_tensor *tensor)
{
    const tu_shape *shape = &tensor->shape;
    if (!tu_check_cells(tensor))
        return false;
    if (shape->rank > 2)
        return tu_fail("CSV holds at most two axes, not %s; use tmath 'reshape(x, [-1, %" PRId64
                       "])', or .json",
                       TU_SHAPE_TEXT(shape), shape->dim[shape->rank - 1]);
    return true;
}

typedef struct {
    tu_output *output;
    char delimiter;
    int64_t columns;
    int64_t cells;
} cell_writer;

static bool write_cells(void *context, tu_tensor *slab, const tu_section *section)
{
    (void)section;
    cell_writer *self = context;
    tu_text *text = tu_text_new();
    for (int64_t i = 0; text && i < slab->count; i++) {
        if (slab->dtype == TU_TEXT)
            tu_csv_add_text(text, tu_text_at(slab, i), self->delimiter, false);
        else
            tu_decimal_print(text, slab, i);
        tu_text_add(text, ++self->cells % self->columns == 0 ? "\n" : &self->delimiter, 1);
        if (text->length >= FLUSH_SIZE) {
            if (!tu_output_text(self->output, text))
                return false;
            text->length = 0;
        }
    }
    return tu_output_text(self->output, text);
}

static bool write_table(tu_output *output, const tu_record *record, char delimiter)
{
    const tu_tensor *tensor = tu_record_result(record);
    if (!tensor || !can_hold(tensor))
        return false;
    cell_writer self = {output, delimiter, tensor->shape.rank == 2 ? tensor->shape.dim[1] : 1};
    return tu_each_slab(tensor, NULL, write_cells, &self);
}

static bool write_csv(tu_output *output, const tu_record *record)
{
    return write_table(output, record, ',');
}

static bool write_tsv(tu_output *output, const tu_record *record)
{
    return write_table(output, record, '\t');
}

const tu_format tu_csv_format = {
    .names = "csv",
    .matches = matches,
    .read = read_record,
    .finds_members = true,
    .write = write_csv,
    .holds_many = true,
    .takes_stored = true,
};

const tu_format tu_tsv_format = {
    .names = "tsv",
    .write = write_tsv,
    .holds_many = true,
    .takes_stored = true,
};
