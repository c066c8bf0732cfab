/* Tables of numbers as text. The first row that is all numbers settles the delimiter and the
 * number of columns; what comes before it must not look like data, and all after it must be. */
#include "format/csv.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>

#include "core/log.h"
#include "format/bytes.h"
#include "format/formats.h"
#include "format/unicode.h"

enum { SHOWN_BYTES = 40, FLUSH_SIZE = 1 << 16, DOS_END_OF_FILE = 0x1A };

/* Counts of a row's cells. */
typedef struct {
    int64_t line;
    int64_t cells;
    int64_t numbers;
    int64_t texts;
    int64_t near_numbers; /* Texts such as 1.2.3, 12% or #REF!. */
    tu_bytes first_text;
    bool starts_with_word;
} row_summary;

typedef struct {
    tu_csv_cursor cursor;
    int64_t first_line;
    int64_t columns;
    int64_t header_cells; /* In the last row above the numbers. */
    int64_t rows;
    int64_t open_rows; /* Those whose last cell is empty. */
    tu_decimals *values;
    tu_csv_marks marks;
} table;

#define SHOWN(text) (int)tu_min((int64_t)(text).size, SHOWN_BYTES), (const char *)(text).data

static bool is_near_number(tu_bytes text)
{
    if (tu_csv_error_length(text) == text.size)
        return true;
    size_t digits = 0;
    size_t letters = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (isalpha(text.data[i]) && digits == 0)
            return false;
        digits += isdigit(text.data[i]) != 0;
        letters += isalpha(text.data[i]) != 0;
    }
    return digits > 0 && letters <= digits;
}

static bool starts_with_letter(tu_bytes text)
{
    return text.size > 0 && (isalpha(text.data[0]) || !isascii(text.data[0]));
}

static row_summary summarise_row(tu_csv_cursor *cursor)
{
    row_summary row = {.line = cursor->line};
    do {
        tu_csv_cell cell;
        tu_csv_next_cell(cursor, &cell);
        row.cells++;
        row.numbers += cell.kind == TU_CELL_NUMBER;
        if (cell.kind == TU_CELL_TEXT && row.texts++ == 0)
            row.first_text = cell.text;
        if (row.cells == 1)
            row.starts_with_word = cell.kind == TU_CELL_TEXT && starts_with_letter(cell.text);
        row.near_numbers += cell.kind == TU_CELL_TEXT && is_near_number(cell.text);
    } while (!cursor->ends_row);
    return row;
}

/* The row under the delimiter that finds most numbers in it; or the first that finds only those. */
static row_summary try_delimiters(tu_csv_cursor *cursor, tu_csv_cursor *after)
{
    row_summary best = {0};
    const tu_csv_cursor start = *cursor;
    for (const char *delimiter = ";\t, "; *delimiter; delimiter++) {
        tu_csv_cursor trial = start;
        trial.delimiter = *delimiter;
        const row_summary row = summarise_row(&trial);
        const bool splits = row.cells > 1 && row.texts == 0;
        /* One column is read as if at commas, so that a later 1,5 is not taken for one number. */
        const bool is_default = *delimiter == ',' && row.numbers == best.numbers;
        if (splits || is_default || best.cells == 0 || row.numbers > best.numbers) {
            best = row;
            cursor->delimiter = *delimiter;
            *after = trial;
        }
        if (splits)
            break;
    }
    return best;
}

static bool find_first_row(table *self)
{
    row_summary likeliest = {0};
    int64_t json_line = 0;
    for (tu_csv_cursor after; self->cursor.at < self->cursor.end; self->cursor = after) {
        const row_summary row = try_delimiters(&self->cursor, &after);
        if (row.numbers > 0 && row.texts == 0) {
            self->first_line = row.line;
            self->columns = row.cells;
            return true;
        }
        if (json_line == 0 &&
            (tu_starts_with(row.first_text, "{", 1) || tu_starts_with(row.first_text, "[{", 2)))
            json_line = row.line;
        if (row.texts > 0 && (likeliest.numbers == 0 || row.numbers > likeliest.numbers))
            likeliest = row;
    }
    if (json_line > 0)
        return tu_fail("line %" PRId64 " looks like JSON, but nothing may come before that",
                       json_line);
    if (likeliest.texts == 0)
        return tu_fail("read as CSV, it has no numbers");
    return tu_fail("read as CSV, it has no row of numbers alone: line %" PRId64 " has '%.*s'",
                   likeliest.line, SHOWN(likeliest.first_text));
}

/* Whether it is a byte that no text file has. */
static bool is_binary_byte(unsigned char byte)
{
    return byte < ' ' && (byte < '\t' || byte > '\r');
}

/* A row with some numbers might be damaged data, unless a header of words follows it. With none
 * above it either, one that starts with a word is more likely the header or a title. */
static bool check_preamble(table *self, tu_csv_cursor cursor)
{
    row_summary suspect = {0};
    bool has_header = false;
    bool may_be_header = true;
    cursor.delimiter = self->cursor.delimiter;
    for (const unsigned char *at = cursor.at; at < self->cursor.at; at++) {
        if (is_binary_byte(*at))
            return tu_fail("byte 0x%02X, above line %" PRId64 ", is not text", *at,
                           self->first_line);
    }
    while (cursor.at < self->cursor.at) {
        const row_summary row = summarise_row(&cursor);
        const int64_t numeric = row.numbers + row.near_numbers;
        const bool fits = row.cells == self->columns;
        if (row.texts == 0)
            continue;
        self->header_cells = row.cells;
        if (numeric == 0 && fits && row.texts == row.cells) {
            suspect = (row_summary){0};
            has_header = true;
        } else if (numeric > 0 && (fits || 2 * numeric > row.cells) &&
                   (may_be_header || suspect.line == 0)) {
            suspect = row;
            may_be_header = row.starts_with_word && !has_header;
        }
    }
    if (suspect.line > 0 && may_be_header)
        tu_warn("CSV: line %" PRId64 " has numbers, but is skipped as a header for its '%.*s'",
                suspect.line, SHOWN(suspect.first_text));
    else if (tu_csv_error_length(suspect.first_text) > 0)
        return tu_fail("line %" PRId64 ": '%.*s' is a spreadsheet's error, not a number",
                       suspect.line, SHOWN(suspect.first_text));
    else if (suspect.line > 0)
        return tu_fail("line %" PRId64 ": '%.*s' is not a number; if the line is a header or a "
                       "title, start it with #",
                       suspect.line, SHOWN(suspect.first_text));
    if (self->header_cells > 0)
        tu_explain("CSV: the numbers start on line %" PRId64, self->first_line);
    return true;
}

static bool read_row(table *self)
{
    const int64_t line = self->cursor.line;
    int64_t cells = 0;
    int64_t kept = 0;
    tu_csv_cell cell;
    do {
        tu_csv_next_cell(&self->cursor, &cell);
        cells++;
        if (cell.kind == TU_CELL_TEXT)
            return tu_fail("line %" PRId64 ", column %" PRId64 ": '%.*s' is not a number%s", line,
                           cells, SHOWN(cell.text),
                           memchr(cell.text.data, 0, cell.text.size) ? ": it has a zero byte" : "");
        tu_csv_note_mark(&self->marks, &cell, line);
        /* Empty cells at the start of a row wait until it proves to have a number. */
        if (cell.kind == TU_CELL_EMPTY && kept == 0)
            continue;
        for (; kept < cells; kept++) {
            const tu_decimal missing = {TU_F64, {.f64 = NAN}};
            if (!tu_decimals_add(self->values, kept + 1 < cells ? missing : cell.number))
                return false;
        }
    } while (!self->cursor.ends_row);
    if (kept > 0 && kept != self->columns)
        return tu_fail("line %" PRId64 " has %" PRId64 " cell%s, but line %" PRId64 " has %" PRId64,
                       line, kept, kept == 1 ? "" : "s", self->first_line, self->columns);
    self->rows += kept > 0;
    self->open_rows += kept > 0 && cell.kind == TU_CELL_EMPTY;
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
                       doubt->line, SHOWN(doubt->text));
    return true;
}

static void warn_of_doubts(const table *self)
{
    if (self->open_rows == self->rows)
        tu_warn("CSV: every row ends with a delimiter, so the last column is all NaN");
    if (self->cursor.delimiter == ',' && self->columns == 2 && self->header_cells == 1 &&
        self->values->dtype != TU_F64)
        tu_warn("CSV: read two columns under one heading; if the commas are decimal marks, change "
                "them to points");
}

static tu_tensor *read_table(tu_bytes text)
{
    if (text.size > 0 && text.data[text.size - 1] == DOS_END_OF_FILE)
        text.size--;
    const tu_csv_cursor start = {text.data, text.data + text.size, .line = 1, .ends_row = true};
    table self = {.cursor = start, .values = tu_decimals_new()};
    if (!self.values || !find_first_row(&self) || !check_preamble(&self, start))
        return NULL;
    while (self.cursor.at < self.cursor.end) {
        if (!read_row(&self))
            return NULL;
    }
    tu_shape shape = {0};
    if (self.rows != 1)
        shape.dim[shape.rank++] = self.rows;
    if (self.columns != 1)
        shape.dim[shape.rank++] = self.columns;
    if (!tu_csv_check_marks(&self.marks, self.cursor.delimiter))
        return NULL;
    warn_of_doubts(&self);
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
    while (at < head.size && (!is_binary_byte(head.data[at]) || head.data[at] == DOS_END_OF_FILE))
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
