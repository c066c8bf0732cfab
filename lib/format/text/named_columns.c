/* The rows are read twice: to find each column's type, and to fill it. */
#include "format/text/named_columns.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>

#include "core/hash.h"
#include "core/log.h"
#include "format/foreign.h"
#include "format/member.h"
#include "format/text/csv_header.h"
#include "io/bounds.h"
#include "io/bytes.h"
#include "io/unicode.h"
#include "syntax/csv_text.h"

enum { DOS_END_OF_FILE = 0x1A };

/* What a column's cells have been. */
typedef enum {
    HAS_EMPTY = 1 << 0,
    HAS_TRUTH = 1 << 1,
    HAS_TEXT = 1 << 2,
    HAS_INTEGER = 1 << 3,
    HAS_FRACTION = 1 << 4,
    HAS_NAN = 1 << 5,
    HAS_NEGATIVE = 1 << 6,
    HAS_LEADING_ZERO = 1 << 7,
    HAS_LONG = 1 << 8,     /* An integer that f64 may round, */
    HAS_UNSIGNED = 1 << 9, /* that only u64 holds, */
    HAS_HUGE = 1 << 10,    /* or that nothing does. */
} cell_trait;

typedef struct {
    const char *name;
    bool is_named;
    unsigned traits;
    int64_t widest;
    int64_t bytes;
    int64_t texts;
    tu_csv_sighting first_text;
    tu_csv_marks marks;
    tu_tensor *values; /* NULL if it is not wanted. */
} column;

typedef struct {
    tu_csv_cursor header;
    tu_csv_cursor body;
    column *columns;
    int64_t width;
    int64_t least_width; /* A delimiter may end the header and not the rows. */
    int64_t rows;
    int64_t line_of_words; /* The first row's, if it has no number; else 0. */
} table;

/* With its text as it was meant: what is inside quotes keeps its blanks. */
typedef struct {
    tu_csv_cell cell;
    tu_bytes whole;
    bool is_quoted;
} entry;

static bool next_entry(tu_csv_cursor *cursor, entry *next)
{
    const unsigned char *start = cursor->at;
    const int64_t line = cursor->line;
    tu_csv_next_cell(cursor, &next->cell);
    const tu_bytes text = next->whole = next->cell.text;
    const unsigned char *open =
        text.data > start ? memchr(start, '"', (size_t)(text.data - start)) : NULL;
    const unsigned char *end = text.data + text.size;
    const unsigned char *close = open ? memchr(end, '"', (size_t)(cursor->end - end)) : NULL;
    next->is_quoted = close;
    if (close)
        next->whole = (tu_bytes){open + 1, (size_t)(close - open - 1)};
    return close || !tu_starts_with(text, "\"", 1) || memchr(text.data + 1, '"', text.size - 1) ||
           tu_fail("line %" PRId64 " opens a quote that is never closed", line);
}

/* `to` has room for the whole, and is zeroed. */
static bool copy_text(const entry *from, char delimiter, char *to)
{
    TU_SCOPE;
    tu_bytes text = from->whole;
    if (!tu_csv_unguard(&text, delimiter))
        return false;
    for (size_t at = 0; at < text.size; at += from->is_quoted && text.data[at] == '"' ? 2 : 1)
        *to++ = (char)text.data[at];
    return true;
}

/* Names */

static bool read_names(table *self)
{
    self->body = self->header;
    entry name;
    do {
        if (!next_entry(&self->body, &name))
            return false;
        self->least_width = name.cell.text.size > 0 ? self->width + 1 : self->least_width;
    } while (++self->width <= TU_MAX_FIELDS && !self->body.ends_row);
    if (self->width > TU_MAX_FIELDS)
        return tu_fail("it has more than %d columns", TU_MAX_FIELDS);
    self->columns = tu_alloc((size_t)self->width, sizeof *self->columns);
    tu_csv_cursor cursor = self->header;
    for (int64_t i = 0; self->columns && i < self->width; i++) {
        char *text = next_entry(&cursor, &name) ? tu_alloc(name.whole.size + 1, 1) : NULL;
        name.whole = name.cell.text;
        if (!text || !copy_text(&name, cursor.delimiter, text))
            return false;
        self->columns[i].is_named = *text;
        if (!(self->columns[i].name = *text ? text : tu_sprintf("column_%" PRId64, i)))
            return false;
    }
    return self->columns;
}

/* None keeps a name that several have, so that none is taken for another. */
static bool tell_namesakes_apart(const table *self)
{
    tu_dict *counts = tu_dict_new();
    tu_dict *numbers = tu_dict_new();
    for (int64_t i = 0; counts && i < self->width; i++) {
        const char *name = self->columns[i].name;
        const int64_t *count = tu_dict_find(counts, name, strlen(name));
        if (!tu_dict_put(counts, name, strlen(name), count ? *count + 1 : 1))
            return false;
    }
    for (int64_t i = 0; counts && numbers && i < self->width; i++) {
        const char *name = self->columns[i].name;
        if (*tu_dict_find(counts, name, strlen(name)) == 1)
            continue;
        const int64_t *next = tu_dict_find(numbers, name, strlen(name));
        int64_t number = next ? *next : 0;
        const char *own = NULL;
        do
            own = tu_sprintf("%s_%" PRId64, name, number++);
        while (own && tu_dict_find(counts, own, strlen(own)));
        if (!own || !tu_dict_put(numbers, name, strlen(name), number))
            return false;
        self->columns[i].name = own;
    }
    return counts && numbers;
}

/* Types */

static unsigned number_traits(const tu_csv_cell *cell)
{
    const tu_bytes digits = tu_bytes_from(cell->text, tu_csv_prefix_length(cell->text, "-|+"));
    const double value = tu_decimal_real(cell->number);
    if (cell->number.dtype == TU_F64) {
        size_t count = 0;
        while (count < digits.size && isdigit(digits.data[count]))
            count++;
        return isnan(value) ? HAS_NAN : count == digits.size ? HAS_HUGE | HAS_LONG : HAS_FRACTION;
    }
    return HAS_INTEGER | (value < 0 ? HAS_NEGATIVE : 0U) | (fabs(value) >= 0x1p53 ? HAS_LONG : 0U) |
           (cell->number.dtype == TU_U64 ? HAS_UNSIGNED : 0U) |
           (digits.size > 1 && digits.data[0] == '0' ? HAS_LEADING_ZERO : 0U);
}

static unsigned traits_of(const tu_csv_cell *cell, char delimiter)
{
    if (cell->kind == TU_CELL_EMPTY)
        return HAS_EMPTY;
    if (cell->kind == TU_CELL_TEXT)
        return tu_csv_prefix_length(cell->text, "true|false") == cell->text.size ? HAS_TRUTH
                                                                                 : HAS_TEXT;
    /* 192.168.100.200 has thousands only where commas are decimal. */
    const bool has_points = cell->mark == ',' && !memchr(cell->text.data, ',', cell->text.size);
    return has_points && delimiter != ';' ? HAS_TEXT : number_traits(cell);
}

/* Whole numbers that would lose a digit are identifiers, and stay text. */
static tu_dtype type_of(unsigned traits)
{
    if (traits == HAS_TRUTH)
        return TU_BOOL;
    if (traits & (HAS_TEXT | HAS_TRUTH))
        return TU_TEXT;
    if (traits == 0 || traits & HAS_FRACTION)
        return TU_F64;
    if (traits & HAS_LEADING_ZERO)
        return TU_TEXT;
    if (traits & (HAS_EMPTY | HAS_NAN | HAS_HUGE) ||
        (traits & HAS_UNSIGNED && traits & HAS_NEGATIVE))
        return traits & HAS_LONG ? TU_TEXT : TU_F64;
    return traits & HAS_UNSIGNED ? TU_U64 : TU_I64;
}

static void survey_cell(column *own, const entry *next, const tu_csv_cursor *row)
{
    const unsigned traits = traits_of(&next->cell, row->delimiter);
    if (traits == HAS_TEXT && own->texts++ == 0)
        own->first_text = (tu_csv_sighting){row->line, next->cell.text};
    own->traits |= traits;
    own->widest = tu_max(own->widest, (int64_t)next->whole.size);
    own->bytes += (int64_t)next->whole.size;
    tu_csv_note_mark(&own->marks, &next->cell, row->line);
}

static bool refuse_length(const table *self, int64_t line, int64_t cells)
{
    const char *advice = self->width == 1 && self->header.delimiter == ','
                             ? "; tread --from table takes --decimal , for one column of numbers "
                               "like 1,5, and --skip-lines N for a title"
                         : self->rows == 0 ? "; tread --from table takes --delimiter, and "
                                             "--skip-lines N for a title"
                                           : "";
    return tu_fail("line %" PRId64 " has %" PRId64 " cell%s, but the header on line %" PRId64
                   " has %" PRId64 "%s",
                   line, cells, cells == 1 ? "" : "s", self->header.line, self->width, advice);
}

static bool survey_row(table *self, tu_csv_cursor *cursor)
{
    const tu_csv_cursor row = *cursor;
    int64_t cells = 0;
    bool overflows = false;
    bool has_number = false;
    do {
        entry next;
        if (!next_entry(cursor, &next))
            return false;
        if (cells < self->width)
            survey_cell(&self->columns[cells], &next, &row);
        has_number |= next.cell.kind == TU_CELL_NUMBER;
        overflows |= cells++ >= self->width && next.cell.kind != TU_CELL_EMPTY;
    } while (!cursor->ends_row);
    if (overflows || cells < tu_max(self->least_width, self->width - 1))
        return refuse_length(self, row.line, cells);
    if (cells < self->width)
        self->columns[cells].traits |= HAS_EMPTY;
    if (self->rows++ == 0 && !has_number)
        self->line_of_words = row.line;
    return true;
}

/* A second header, or a row of units, would make text of every column. */
static bool check_one_header(const table *self)
{
    const int64_t line = self->line_of_words;
    for (const column *own = self->columns; own < self->columns + self->width; own++) {
        if (self->rows > 2 && own->texts == 1 && own->first_text.line == line &&
            own->traits & (HAS_INTEGER | HAS_FRACTION))
            return tu_fail("line %" PRId64 " has '%.*s' above numbers; remove it if it is units, "
                           "or give tread --from table --skip-lines %" PRId64
                           " if it is the header, or %" PRId64 " if it is data",
                           line, TU_CSV_SHOWN(own->first_text.text), line - 1,
                           self->header.line - 1);
    }
    return true;
}

/* Any column of numbers may show which mark is the decimal one. */
static bool check_marks(const table *self)
{
    tu_csv_marks all = {0};
    for (int64_t i = 0; i < self->width; i++) {
        const column *own = &self->columns[i];
        for (int mark = 0; mark < 2 && type_of(own->traits) != TU_TEXT; mark++) {
            if (own->marks.certain[mark].line)
                all.certain[mark] = own->marks.certain[mark];
            if (own->marks.ambiguous[mark].line && own->values)
                all.ambiguous[mark] = own->marks.ambiguous[mark];
        }
    }
    return tu_csv_check_marks(&all, self->header.delimiter);
}

/* Values */

static bool add_column(const table *self, column *own, tu_record *record)
{
    const tu_dtype dtype = type_of(own->traits);
    if (dtype == TU_TEXT && !tu_check_padding(self->rows, own->widest, own->bytes))
        return tu_fail_in("column '%.100s'", own->name);
    if (own->first_text.line && own->traits & (HAS_INTEGER | HAS_FRACTION))
        tu_explain("column '%s' is text, as line %" PRId64 " has '%.*s'", own->name,
                   own->first_text.line, TU_CSV_SHOWN(own->first_text.text));
    own->values = dtype == TU_TEXT ? tu_tensor_new_text((size_t)own->widest, TU_SHAPE(self->rows))
                                   : tu_tensor_new(dtype, TU_SHAPE(self->rows));
    return tu_record_add(record, own->name, own->values);
}

static bool store(tu_tensor *values, int64_t row, const entry *next, char delimiter)
{
    const tu_csv_cell *cell = &next->cell;
    void *place = (char *)values->data + (size_t)row * values->item_size;
    if (values->dtype == TU_TEXT)
        return copy_text(next, delimiter, place);
    if (values->dtype == TU_BOOL)
        *(uint8_t *)place = tolower(*cell->text.data) == 't';
    else if (values->dtype != TU_F64)
        *(int64_t *)place = cell->number.as.i64;
    else if (cell->number.dtype == TU_I64 && *cell->text.data == '-')
        *(double *)place = -fabs(tu_decimal_real(cell->number)); /* -0 is no integer. */
    else
        *(double *)place = tu_decimal_real(cell->number);
    return true;
}

static bool fill(const table *self)
{
    static const entry missing = {.cell.number = {TU_F64, {.f64 = NAN}}};
    tu_csv_cursor cursor = self->body;
    for (int64_t row = 0; tu_csv_seek_row(&cursor, self->width); row++) {
        cursor.ends_row = false;
        for (int64_t i = 0; i < self->width || !cursor.ends_row; i++) {
            entry next = missing;
            if ((!cursor.ends_row && !next_entry(&cursor, &next)) ||
                (i < self->width && self->columns[i].values &&
                 !store(self->columns[i].values, row, &next, cursor.delimiter)))
                return false;
        }
    }
    return true;
}

static bool check_text(tu_bytes text)
{
    for (size_t at = 0; at < text.size; at++) {
        if (text.data[at] < ' ' && !isspace(text.data[at]))
            return tu_fail("byte 0x%02X is not text, so this is no table; UTF-16 without a byte "
                           "order mark needs --encoding",
                           text.data[at]);
    }
    return tu_check_utf8(text);
}

static bool survey(table *self, tu_bytes file, const tu_csv_options *options, bool has_member)
{
    tu_bytes text;
    if (!tu_check_not_foreign(file) || !tu_decode_text(file, &text))
        return false;
    text.size -= text.size > 0 && text.data[text.size - 1] == DOS_END_OF_FILE;
    if (!check_text(text) || !tu_csv_find_header(text, options, has_member, &self->header) ||
        !read_names(self) || !tell_namesakes_apart(self))
        return false;
    for (tu_csv_cursor cursor = self->body; tu_csv_seek_row(&cursor, self->width);) {
        if (!survey_row(self, &cursor))
            return false;
    }
    return (options && options->has_skipped_lines) || check_one_header(self);
}

tu_record *tu_read_named_columns(const tu_tensor *bytes, const tu_csv_options *options,
                                 const char *member)
{
    TU_SCOPE;
    table self = {0};
    tu_record *record = bytes ? tu_record_new() : NULL;
    tu_text *passed = record ? tu_text_new() : NULL;
    if (!passed || !survey(&self, tu_tensor_bytes(bytes), options, member))
        return NULL;
    for (column *own = self.columns; own < self.columns + self.width; own++) {
        if (!own->is_named && own->bytes == 0)
            continue;
        if (member && strcmp(own->name, member) != 0)
            tu_pass_member(passed, own->name);
        else if (!add_column(&self, own, record))
            return NULL;
    }
    return check_marks(&self) && fill(&self) && tu_keep_member(record, member, passed)
               ? tu_escape(record)
               : NULL;
}

typedef struct {
    tu_object object;
    const tu_csv_options *options;
} reading;

static bool read_table(tu_reader *reader, tu_record **record)
{
    if (reader->records > 0)
        return true;
    *record = tu_read_named_columns(tu_input_take_rest(reader->input),
                                    ((const reading *)reader->state)->options, reader->member);
    return *record;
}

tu_reader *tu_named_columns_open(const char *path, const tu_csv_options *options,
                                 const tu_before_wait *before_wait)
{
    static const tu_format format = {.names = "table", .read = read_table, .finds_members = true};
    const char *member = NULL;
    const char *file = tu_split_member(path, &member);
    reading *state = file ? tu_object_new(sizeof *state, NULL) : NULL;
    tu_reader *reader =
        state ? tu_reader_as(tu_input_open(file, before_wait), path, &format, state) : NULL;
    if (!reader)
        return NULL;
    state->options = options;
    reader->member = member;
    return reader;
}
