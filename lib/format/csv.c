/* Tables of numbers as text. The first row that is all numbers settles the delimiter and the
 * number of columns; what comes before it must not look like data, and all after it must be. */
#include "format/csv_layout.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>

#include "core/log.h"
#include "format/bytes.h"
#include "format/formats.h"
#include "format/unicode.h"

enum { FLUSH_SIZE = 1 << 16, DOS_END_OF_FILE = 0x1A };

typedef struct {
    tu_csv_layout layout;
    tu_csv_cursor cursor;
    int64_t rows;
    int64_t open_rows; /* Those whose last cell is empty. */
    tu_decimals *values;
    tu_decimals *negative_zeros; /* Their places: they are read as integers, which lack that. */
    tu_csv_marks marks;
} table;

static const tu_decimal missing = {TU_F64, {.f64 = NAN}};

static bool add_cell(const table *self, const tu_csv_cell *cell)
{
    const bool is_negative_zero = cell->number.dtype == TU_I64 && cell->number.as.i64 == 0 &&
                                  !isdigit(cell->text.data[0]) && cell->text.data[0] != '+';
    const tu_decimal place = {TU_I64, {.i64 = (int64_t)self->values->values.count}};
    return (!is_negative_zero || tu_decimals_add(self->negative_zeros, place)) &&
           tu_decimals_add(self->values, cell->number);
}

static void restore_negative_zeros(const table *self)
{
    for (size_t i = 0; self->values->dtype == TU_F64 && i < self->negative_zeros->values.count; i++)
        self->values->values.items[self->negative_zeros->values.items[i].i64].f64 = -0.0;
}

/* In a single column, "" is how writers keep a missing value from being a blank line. */
static bool take_empty_row(table *self, tu_csv_cursor row, int64_t cells)
{
    if (self->layout.columns == 1 && cells == 1 && *row.at == '"') {
        self->rows++;
        return tu_decimals_add(self->values, missing);
    }
    row.end = self->cursor.at;
    return tu_csv_check_comment(&self->layout, row);
}

static bool read_row(table *self)
{
    const tu_csv_cursor start = self->cursor;
    const int64_t line = start.line;
    int64_t cells = 0;
    int64_t kept = 0;
    tu_csv_cell cell;
    do {
        tu_csv_next_cell(&self->cursor, &cell);
        cells++;
        if (cell.kind == TU_CELL_TEXT)
            return tu_fail("line %" PRId64 ", column %" PRId64 ": '%.*s' is not a number%s", line,
                           cells, TU_CSV_SHOWN(cell.text),
                           memchr(cell.text.data, 0, cell.text.size) ? ": it has a zero byte" : "");
        tu_csv_note_mark(&self->marks, &cell, line);
        /* Empty cells at the start of a row wait until it proves to have a number. */
        if (cell.kind == TU_CELL_EMPTY && kept == 0)
            continue;
        for (; kept < cells; kept++) {
            if (!(kept + 1 < cells ? tu_decimals_add(self->values, missing)
                                   : add_cell(self, &cell)))
                return false;
        }
    } while (!self->cursor.ends_row);
    if (kept == 0)
        return take_empty_row(self, start, cells);
    if (kept != self->layout.columns)
        return tu_fail("line %" PRId64 " has %" PRId64 " cell%s, but line %" PRId64 " has %" PRId64,
                       line, kept, kept == 1 ? "" : "s", self->layout.first_line,
                       self->layout.columns);
    self->rows++;
    self->open_rows += cell.kind == TU_CELL_EMPTY;
    return true;
}

/* 1,234 has a decimal comma only beside semicolons or others such as 1,5; and 1.234 has a decimal
 * point only if no comma is a decimal mark. */
bool tu_csv_check_marks(const tu_csv_marks *marks, char delimiter)
{
    const tu_csv_sighting *certain = marks->certain;
    const tu_csv_sighting *ambiguous = marks->ambiguous;
    const bool has_comma = certain[1].line || ambiguous[1].line;
    const bool comma_is_mark = !certain[0].line && (certain[1].line || delimiter == ';');
    const tu_csv_sighting *doubt = ambiguous[0].line && has_comma        ? &ambiguous[0]
                                   : ambiguous[1].line && !comma_is_mark ? &ambiguous[1]
                                                                         : NULL;
    if (doubt)
        return tu_fail("line %" PRId64 ": '%.*s' may have decimals or thousands; save the file "
                       "without separators of thousands",
                       doubt->line, TU_CSV_SHOWN(doubt->text));
    return true;
}

static void warn_of_doubts(const table *self)
{
    if (self->open_rows == self->rows)
        tu_warn("CSV: every row ends with a delimiter, so the last column is all NaN");
    if (self->cursor.delimiter == ',' && self->layout.columns == 2 &&
        self->layout.header_cells == 1 && self->values->dtype != TU_F64)
        tu_warn("CSV: read two columns under one heading; if the commas are decimal marks, change "
                "them to points");
}

static tu_tensor *read_table(tu_bytes text)
{
    if (text.size > 0 && text.data[text.size - 1] == DOS_END_OF_FILE)
        text.size--;
    const tu_csv_cursor start = {text.data, text.data + text.size, .line = 1, .ends_row = true};
    table self = {.values = tu_decimals_new(), .negative_zeros = tu_decimals_new()};
    if (!self.values || !self.negative_zeros || !tu_csv_find_layout(start, &self.layout))
        return NULL;
    for (self.cursor = self.layout.rows; self.cursor.at < self.cursor.end;) {
        if (!read_row(&self))
            return NULL;
    }
    tu_shape shape = {0};
    if (self.rows != 1)
        shape.dim[shape.rank++] = self.rows;
    if (self.layout.columns != 1)
        shape.dim[shape.rank++] = self.layout.columns;
    if (!tu_csv_check_marks(&self.marks, self.cursor.delimiter))
        return NULL;
    warn_of_doubts(&self);
    restore_negative_zeros(&self);
    return tu_decimals_tensor(self.values, &shape);
}

static tu_record *decode(const tu_tensor *bytes)
{
    TU_SCOPE;
    tu_bytes text;
    if (!tu_decode_text(tu_tensor_bytes(bytes), &text))
        return NULL;
    return tu_escape(tu_record_bare(read_table(text)));
}

static bool matches(tu_bytes head)
{
    size_t at = 0;
    while (at < head.size && (!tu_csv_is_binary(head.data[at]) || head.data[at] == DOS_END_OF_FILE))
        at++;
    return at == head.size || tu_is_utf16(head);
}

static bool can_hold(tu_dtype dtype, const tu_shape *shape)
{
    if (dtype == TU_TEXT)
        return tu_fail("CSV holds numbers, not text; use .jsonl");
    if (tu_is_complex(dtype))
        return tu_fail("CSV holds real numbers, not %s; use tcast f64, or tmath 'abs(x)'",
                       tu_dtype_name(dtype));
    if (shape->rank > 2)
        return tu_fail("CSV holds at most two axes, not %s; use tmath 'reshape(x, [-1, %" PRId64
                       "])', or .json",
                       TU_SHAPE_TEXT(shape), shape->dim[shape->rank - 1]);
    return true;
}

static bool write_table(tu_output *output, const tu_record *record, char delimiter)
{
    const tu_tensor *tensor = tu_record_result(record);
    if (!tensor)
        return false;
    const tu_shape whole = tu_record_whole_shape(record, tensor);
    tu_text *text = can_hold(tensor->dtype, &whole) ? tu_text_new() : NULL;
    if (!text)
        return false;
    const int64_t columns = whole.rank == 2 ? whole.dim[1] : 1;
    const int64_t first =
        record->part.first_row * tu_shape_product(&tensor->shape, 1, tensor->shape.rank);
    for (int64_t i = 0; i < tensor->count; i++) {
        tu_decimal_print(text, tensor, i);
        tu_text_add(text, (first + i + 1) % columns == 0 ? "\n" : &delimiter, 1);
        if (text->length >= FLUSH_SIZE) {
            if (!tu_output_text(output, text))
                return false;
            text->length = 0;
        }
    }
    return tu_output_text(output, text);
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
    .decode = decode,
    .write = write_csv,
    .holds_many = true,
    .takes_parts = true,
};

const tu_format tu_tsv_format = {
    .names = "tsv",
    .write = write_tsv,
    .holds_many = true,
    .takes_parts = true,
};
