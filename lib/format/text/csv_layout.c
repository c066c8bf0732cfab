#include "format/text/csv_layout.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "io/bytes.h"
#include "io/unicode.h"

typedef struct {
    int64_t line;
    int64_t cells;
    int64_t filled; /* The cells that are not empty. */
    tu_bytes first_text;
    bool has_number;
    bool has_word;       /* A text with a letter before any digit, unlike 12kg. */
    bool has_figure;     /* A text such as 1.2.3, 12% or #REF!. */
    bool has_plain_text; /* One that cannot be an error value. */
    bool has_mark;       /* A number that is no plain integer. */
    bool is_phrase;      /* A blank follows its first comma, as in "mass, kg". */
    bool is_numbered;    /* Its numbers are 0, 1, 2 and so on, after at most one empty cell. */
    bool starts_with_number;
    bool starts_empty;
    bool ends_empty;
} row_summary;

/* As spreadsheets spell their error values in any language, and a column that is too narrow. */
static bool may_be_error_value(tu_bytes text)
{
    return text.size > 1 && text.data[0] == '#' && !memchr(text.data, ' ', text.size) &&
           (isupper(text.data[1]) || text.data[1] == '#' || !isascii(text.data[1]));
}

/* Like #REF! or #WERT!, or a translation of #N/A, which have no mark at their end. */
static bool is_error_value(tu_bytes text)
{
    return may_be_error_value(text) &&
           (strchr("!?", text.data[text.size - 1]) ||
            tu_csv_prefix_length(text, "#NV|#N/D|#N/B|#I/T|#\u041D/\u0414") == text.size);
}

static bool is_letter(int byte)
{
    return isalpha(byte) || byte >= 0xC0;
}

static void note_text(row_summary *row, tu_bytes text)
{
    bool has_digit = false;
    size_t at = 0;
    for (; at < text.size && !is_letter(text.data[at]); at++)
        has_digit |= isdigit(text.data[at]) != 0;
    row->has_figure |= (has_digit && at == text.size) || is_error_value(text);
    row->has_word |= !has_digit && at < text.size && !is_error_value(text);
    row->has_plain_text |= !may_be_error_value(text);
    if (row->first_text.size == 0)
        row->first_text = text;
}

static row_summary summarise_row(tu_csv_cursor *cursor)
{
    row_summary row = {.line = cursor->line, .is_numbered = true};
    do {
        tu_csv_cell cell;
        tu_csv_next_cell(cursor, &cell);
        const bool is_number = cell.kind == TU_CELL_NUMBER;
        const bool is_integer = cell.number.dtype == TU_I64;
        row.ends_empty = cell.kind == TU_CELL_EMPTY;
        row.starts_with_number |= row.cells == 0 && is_number;
        row.starts_empty |= row.cells++ == 0 && row.ends_empty;
        row.is_numbered &=
            is_integer ? cell.number.as.i64 == row.filled : row.cells == row.starts_empty;
        row.filled += !row.ends_empty;
        row.has_number |= is_number;
        row.has_mark |= is_number && (!is_integer || cell.mark);
        row.is_phrase |= row.cells == 1 && !cursor->ends_row && cursor->delimiter == ',' &&
                         cursor->at < cursor->end && *cursor->at == ' ';
        if (cell.kind == TU_CELL_TEXT)
            note_text(&row, cell.text);
    } while (!cursor->ends_row);
    return row;
}

bool tu_csv_skip_comment(tu_csv_cursor *cursor, int64_t columns, bool expects_rows)
{
    if (!tu_csv_is_at_hash(cursor))
        return false;
    tu_csv_cursor after = *cursor;
    const row_summary row = summarise_row(&after);
    const bool is_too_narrow = columns > 1 && tu_starts_with(row.first_text, "###", 3);
    const bool is_like_row =
        is_error_value(row.first_text) || (!row.has_plain_text && (expects_rows || is_too_narrow));
    if (row.starts_with_number || (row.cells == columns && is_like_row))
        return false;
    tu_csv_skip_line(cursor);
    return true;
}

/* Tabs that only indent or end all rows alike are blanks. */
static bool tabs_part_cells(tu_csv_cursor text, const row_summary *first)
{
    for (text.delimiter = '\t'; text.at < text.end;) {
        const row_summary row = summarise_row(&text);
        if (row.filled > 1 || (row.has_number && row.cells == first->cells &&
                               row.starts_empty != first->starts_empty))
            return true;
    }
    return false;
}

/* The delimiter by which the row is numbers alone, or 0. For a message, `mixed` keeps the first row
 * with text and numbers, else the first with text. */
static char find_delimiter(tu_csv_cursor text, tu_csv_cursor start, row_summary *mixed)
{
    const char given[] = {text.delimiter, '\0'};
    const char *tried = *given ? given : text.decimal == ',' ? ";\t| ," : ";\t,| ";
    char of_one_column = 0;
    for (; *tried; tried++) {
        tu_csv_cursor trial = start;
        trial.delimiter = *tried;
        const row_summary row = summarise_row(&trial);
        const bool has_text = row.first_text.size > 0;
        if (has_text && !tu_csv_is_at_hash(&start) &&
            (mixed->line == 0 || row.has_number > mixed->has_number))
            *mixed = row;
        if (!row.has_number || has_text || (of_one_column && *tried == text.decimal))
            continue;
        if (row.cells > 1 && (*tried != '\t' || tabs_part_cells(text, &row)))
            return *tried;
        /* One column is read as if at commas, so that a later 1,5 is not taken for a number. */
        if (!of_one_column || *tried == ',')
            of_one_column = *tried;
    }
    /* A lone -,1 may as well be a dash and a number. */
    const bool has_dash = start.end - start.at > 1 && memcmp(start.at, "-,", 2) == 0;
    return (char)(has_dash && !*given && !text.decimal ? 0 : of_one_column);
}

static bool find_first_row(tu_csv_cursor text, tu_csv_cursor *cursor)
{
    row_summary mixed = {0};
    int64_t json_line = 0;
    for (*cursor = text; cursor->at < cursor->end; tu_csv_skip_line(cursor)) {
        cursor->delimiter = find_delimiter(text, *cursor, &mixed);
        if (cursor->delimiter)
            return true;
        json_line = json_line == 0 && *cursor->at == '{' ? cursor->line : json_line;
    }
    if (json_line > 0)
        return tu_fail("line %" PRId64 " looks like JSON, but nothing may come before that",
                       json_line);
    if (mixed.line == 0)
        return tu_fail("read as CSV, it has no numbers");
    return tu_fail("read as CSV, it has no row of numbers alone: line %" PRId64 " has '%.*s'; "
                   "FILE:NAME reads a named column, and tread --from table all",
                   mixed.line, TU_CSV_SHOWN(mixed.first_text));
}

/* The heading of pandas' index is empty, as is that after a trailing delimiter. */
static bool is_header(const row_summary *row, const row_summary *first)
{
    const int64_t names = row->filled + row->starts_empty;
    return row->has_word && !row->has_number && !row->has_figure &&
           (names == first->cells || names == first->cells - first->ends_empty);
}

/* A sentence has cells too where blanks are the delimiter, and a later one may be a number. */
static bool may_be_data(const row_summary *row, int64_t columns, char delimiter)
{
    if (row->has_number)
        return row->cells == columns || delimiter != ' ' || row->starts_with_number;
    return row->cells == columns ? row->has_figure || !row->has_word
                                 : row->has_figure && !row->has_word;
}

/* Whatever is above a header is a title, as is a header with an empty row below it. */
static bool pass_titles(tu_csv_cursor text, const row_summary *first, tu_csv_layout *layout,
                        bool *has_header)
{
    const unsigned char *numbers = layout->rows.at;
    text.delimiter = layout->rows.delimiter;
    layout->rows = text;
    row_summary doubt = {0};
    for (bool follows_header = false; text.at < numbers;) {
        if (tu_csv_skip_comment(&text, first->cells, *has_header))
            continue;
        const row_summary row = summarise_row(&text);
        if (row.filled == 0) {
            follows_header = false;
            continue;
        }
        *has_header = !follows_header && is_header(&row, first);
        if (*has_header)
            doubt.line = 0;
        else if (follows_header || text.at > numbers ||
                 (doubt.line == 0 && may_be_data(&row, first->cells, text.delimiter)))
            doubt = row;
        if (follows_header)
            break;
        follows_header = *has_header;
        layout->rows = text;
        layout->heading_cells = row.is_phrase ? 1 : row.cells;
    }
    if (doubt.line == 0)
        return true;
    return (doubt.has_word || tu_check_utf8(doubt.first_text)) &&
           tu_fail("line %" PRId64 ": '%.*s' is not a number; if all above line %" PRId64
                   " is titles and headers, use \"tread --skip-lines %" PRId64 " FILE |\"",
                   doubt.line, TU_CSV_SHOWN(doubt.first_text), first->line, first->line - 1);
}

bool tu_csv_refuse_first_row(int64_t line)
{
    return tu_fail("line %" PRId64 " may be pandas' header or a row of numbers; use \"tread "
                   "--skip-lines %" PRId64 " FILE |\" for a header, or %" PRId64 " for a row",
                   line, line, line - 1);
}

/* pandas numbers unnamed columns from 0, and heads its index with nothing; R quotes headings. */
static bool pass_header_of_numbers(tu_csv_cursor start, tu_csv_cursor below,
                                   const row_summary *first, tu_csv_layout *layout)
{
    if (below.at == below.end)
        return true;
    tu_csv_cursor row = below;
    tu_csv_cell index;
    tu_csv_next_cell(&row, &index);
    const bool has_index = first->starts_empty && index.number.dtype == TU_I64;
    const bool counts_rows = has_index && index.number.as.i64 == 0;
    if (counts_rows && first->is_numbered) {
        layout->rows = below;
        layout->heading_cells = first->cells;
        return true;
    }
    layout->is_numbered = first->is_numbered;
    const bool is_corner = counts_rows || (has_index && first->cells > 2 && !first->has_mark);
    const bool is_quoted = *start.at == '"';
    const bool is_unlike_arrays =
        first->starts_empty || is_quoted || (first->cells > 1 && strchr(";|", below.delimiter));
    const bool is_quoted_alone = is_quoted && !first->has_mark && isdigit(*below.at);
    return !(is_corner || is_quoted_alone || (first->is_numbered && is_unlike_arrays)) ||
           tu_csv_refuse_first_row(first->line);
}

bool tu_csv_find_layout(tu_bytes bytes, const tu_csv_options *options, tu_csv_layout *layout)
{
    tu_csv_cursor text = tu_csv_start(bytes, options);
    text.has_comments = true;
    *layout = (tu_csv_layout){.has_given_delimiter = text.delimiter};
    if (!find_first_row(text, &layout->rows))
        return false;
    const tu_csv_cursor start = layout->rows;
    tu_csv_cursor below = start;
    const row_summary first = summarise_row(&below);
    layout->first_line = first.line;
    layout->columns = first.cells;
    bool has_header = false;
    return pass_titles(text, &first, layout, &has_header) &&
           (has_header || (options && options->has_skipped_lines) ||
            pass_header_of_numbers(start, below, &first, layout));
}
