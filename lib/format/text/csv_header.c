#include "format/text/csv_header.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

enum { SAMPLED_ROWS = 200, ANY_WIDTH = -1 };

typedef struct {
    tu_csv_cursor start;
    int64_t cells;
    int64_t filled;
    int64_t numbers;
    bool starts_empty;
    bool ends_empty;
} row_shape;

static row_shape read_row(tu_csv_cursor *cursor)
{
    row_shape row = {*cursor};
    do {
        tu_csv_cell cell;
        tu_csv_next_cell(cursor, &cell);
        row.ends_empty = cell.kind == TU_CELL_EMPTY;
        row.starts_empty |= row.cells++ == 0 && row.ends_empty;
        row.filled += !row.ends_empty;
        row.numbers += cell.kind == TU_CELL_NUMBER;
    } while (!cursor->ends_row);
    return row;
}

static const unsigned char *after_hash(const tu_csv_cursor *cursor)
{
    return (const unsigned char *)memchr(cursor->at, '#', (size_t)(cursor->end - cursor->at)) + 1;
}

/* A full row may start with #ff0000 or #CHROM. */
static bool is_comment(tu_csv_cursor cursor, int64_t width)
{
    if (!tu_csv_is_at_hash(&cursor))
        return false;
    const unsigned char *next = after_hash(&cursor);
    return next == cursor.end || (isspace(*next) && *next != (unsigned char)cursor.delimiter) ||
           (cursor.delimiter == ' ' && *next == ' ') || read_row(&cursor).cells != width;
}

/* In a single column, "" is how writers keep a missing value from being a blank line. */
bool tu_csv_seek_row(tu_csv_cursor *cursor, int64_t width)
{
    while (cursor->at < cursor->end && !isalnum(*cursor->at)) {
        tu_csv_cursor after = *cursor;
        if (is_comment(*cursor, width))
            tu_csv_skip_line(cursor);
        else if (read_row(&after).filled == 0 && !(width == 1 && *cursor->at == '"'))
            *cursor = after;
        else
            break;
    }
    return cursor->at < cursor->end;
}

/* The commonest width above 1 among the first rows, at one delimiter. */
typedef struct {
    char delimiter;
    int64_t width;
    int64_t votes;
    bool ends_empty;
} division;

/* Blanks also stand inside names and texts, so they part only numbers below a header. */
static division divide(tu_csv_cursor cursor, bool is_guess)
{
    row_shape rows[SAMPLED_ROWS];
    division best = {cursor.delimiter, 1};
    for (int i = 0; i < SAMPLED_ROWS && tu_csv_seek_row(&cursor, ANY_WIDTH); i++) {
        rows[i] = read_row(&cursor);
        if (is_guess && cursor.delimiter == ' ' && i > 0 && rows[i].numbers < rows[i].cells)
            return (division){' ', 1};
        int64_t votes = 0;
        for (int k = 0; k <= i; k++)
            votes += rows[k].cells == rows[i].cells;
        if (rows[i].cells > 1 && votes >= best.votes)
            best = (division){cursor.delimiter, rows[i].cells, votes, rows[i].ends_empty};
    }
    return best;
}

static division choose_delimiter(tu_csv_cursor text)
{
    if (text.delimiter)
        return divide(text, false);
    /* One column is read as if at commas, so that 1,5 is not taken for a number unasked. */
    division best = {text.decimal == ',' ? ';' : ',', 1};
    for (const char *tried = text.decimal == ',' ? ";\t|" : ";\t,|"; *tried; tried++) {
        text.delimiter = *tried;
        const division trial = divide(text, true);
        best = trial.votes > best.votes ? trial : best;
    }
    text.delimiter = ' ';
    const division blanks = best.votes == 0 ? divide(text, true) : best;
    return blanks.votes > 0 ? blanks : best;
}

/* pandas heads its index with nothing, and a spreadsheet pads a title with empty cells. */
static bool may_be_title(const row_shape *row, const division *table)
{
    return row->cells < table->width - table->ends_empty ||
           (row->filled == 1 && table->width > 1 + row->starts_empty + table->ends_empty);
}

/* Short rows are titles only above one that is surely a header: words alone, with a blank line
 * above or a number below. */
static tu_csv_cursor below_titles(tu_csv_cursor first, const division *table)
{
    tu_csv_cursor cursor = first;
    row_shape row = read_row(&cursor);
    bool has_gap = false;
    for (int i = 0; may_be_title(&row, table); i++) {
        const int64_t next_line = cursor.line;
        if (i == SAMPLED_ROWS || !tu_csv_seek_row(&cursor, table->width))
            return first;
        has_gap = cursor.line > next_line;
        row = read_row(&cursor);
    }
    const bool has_number_below =
        tu_csv_seek_row(&cursor, table->width) && read_row(&cursor).numbers > 0;
    return row.numbers == 0 && (has_gap || has_number_below) ? row.start : first;
}

/* Whether the row has a number wherever the next has one. pandas numbers unnamed columns. */
static bool is_like_next(tu_csv_cursor upper, int64_t width)
{
    tu_csv_cursor lower = upper;
    const row_shape row = read_row(&lower);
    if (row.numbers == 0 || !tu_csv_seek_row(&lower, width))
        return row.numbers > 0 && row.numbers == row.filled;
    for (int64_t column = 0; column == 0 || (!upper.ends_row && !lower.ends_row); column++) {
        tu_csv_cell above;
        tu_csv_cell below;
        tu_csv_next_cell(&upper, &above);
        tu_csv_next_cell(&lower, &below);
        const bool is_index = column == 0 && above.kind == TU_CELL_EMPTY &&
                              below.number.dtype == TU_I64 && below.number.as.i64 == 0;
        if (below.kind == TU_CELL_NUMBER && (above.kind == TU_CELL_TEXT || is_index))
            return false;
    }
    return true;
}

/* np.savetxt writes its header as a comment, on the line above the numbers. */
static bool find_in_comment(tu_csv_cursor text, tu_csv_cursor *header, int64_t width)
{
    while (text.line + 1 < header->line && text.at < header->at)
        tu_csv_skip_line(&text);
    if (text.at >= header->at || !tu_csv_is_at_hash(&text))
        return false;
    text.at = after_hash(&text);
    const row_shape row = read_row(&text);
    if (row.filled != width || row.cells != width || row.numbers > 0)
        return false;
    *header = row.start;
    return true;
}

bool tu_csv_find_header(tu_bytes text, const tu_csv_options *options, bool is_expected,
                        tu_csv_cursor *header)
{
    tu_csv_cursor start = tu_csv_start(text, options);
    const division table = choose_delimiter(start);
    start.delimiter = table.delimiter;
    *header = start;
    if (!tu_csv_seek_row(header, table.width))
        return tu_fail("it has no header, nor any row");
    const bool is_told = options && options->has_skipped_lines;
    if (!is_told)
        *header = below_titles(*header, &table);
    return !is_like_next(*header, table.width) || find_in_comment(start, header, table.width) ||
           is_told || is_expected ||
           tu_fail("line %" PRId64 " looks like data, so the columns have no names; if it is the "
                   "header, add --skip-lines %" PRId64,
                   header->line, header->line - 1);
}
