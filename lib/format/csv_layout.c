#include "format/csv_layout.h"

#include <ctype.h>
#include <inttypes.h>

#include "core/log.h"
#include "format/bytes.h"

/* Counts of a row's cells. */
typedef struct {
    int64_t line;
    int64_t cells;
    int64_t numbers;
    int64_t texts;
    int64_t near_numbers; /* Texts such as 1.2.3, 12% or #REF!. */
    int64_t hashed;       /* Texts that start with #. */
    tu_bytes first_text;
    tu_cell_kind first_kind;
    bool starts_with_word;
} row_summary;

/* What the rows above the numbers have shown so far. */
typedef struct {
    bool has_header;
    row_summary damaged;  /* The first that can only be data. */
    row_summary doubtful; /* The first that may be. */
    int64_t doubts;
} preamble;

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
        if (row.cells == 1) {
            row.first_kind = cell.kind;
            row.starts_with_word = cell.kind == TU_CELL_TEXT && starts_with_letter(cell.text);
        }
        row.hashed += cell.kind == TU_CELL_TEXT && cell.text.data[0] == '#';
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

/* A tab beside 1,5 is an indent, not an empty cell, unless some row fills other cells. */
static void prefer_commas(tu_csv_cursor text, tu_csv_cursor *cursor, row_summary *first)
{
    tu_csv_cursor trial = *cursor;
    trial.delimiter = ',';
    const row_summary at_commas = summarise_row(&trial);
    if (at_commas.texts > 0 || at_commas.numbers < 2)
        return;
    for (text.delimiter = '\t'; text.at < text.end;) {
        const row_summary row = summarise_row(&text);
        if (row.numbers + row.texts > 1 ||
            (row.numbers > 0 && row.cells == first->cells && row.first_kind != first->first_kind))
            return;
    }
    cursor->delimiter = ',';
    *first = at_commas;
}

static bool find_first_row(tu_csv_cursor text, tu_csv_layout *layout)
{
    row_summary likeliest = {0};
    int64_t json_line = 0;
    for (tu_csv_cursor cursor = text, after = text; cursor.at < cursor.end; cursor = after) {
        row_summary row = try_delimiters(&cursor, &after);
        if (row.numbers > 0 && row.texts == 0) {
            if (cursor.delimiter == '\t' && row.numbers == 1)
                prefer_commas(text, &cursor, &row);
            *layout = (tu_csv_layout){.rows = cursor, .first_line = row.line, .columns = row.cells};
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
                   likeliest.line, TU_CSV_SHOWN(likeliest.first_text));
}

static void doubt(preamble *self, const row_summary *row)
{
    if (self->doubts++ == 0)
        self->doubtful = *row;
}

/* For a row of words as wide as the table. pandas leaves the heading of its index empty. */
static void weigh_words(preamble *self, const row_summary *row)
{
    const bool is_full = row->texts == row->cells;
    if (is_full)
        self->damaged = (row_summary){0};
    if (self->has_header)
        doubt(self, row);
    else if (is_full)
        self->doubts = 0;
    self->has_header |= row->texts + (row->first_kind == TU_CELL_EMPTY) == row->cells;
}

/* For a row with words and numbers. One of another width with few numbers may be a title, all the
 * more if it is only blanks that split it. */
static void weigh_mixture(preamble *self, const row_summary *row, const tu_csv_layout *layout)
{
    const bool is_like_data =
        row->cells == layout->columns || 2 * (row->numbers + row->near_numbers) > row->cells;
    const bool is_damaged =
        is_like_data ? self->has_header || !row->starts_with_word
                     : row->first_kind == TU_CELL_NUMBER && layout->rows.delimiter != ' ';
    if (is_damaged && self->damaged.line == 0)
        self->damaged = *row;
    if (is_like_data || row->numbers > 0)
        doubt(self, row);
}

static bool report_preamble(const preamble *self)
{
    const row_summary *row = self->damaged.line > 0 ? &self->damaged : &self->doubtful;
    if (tu_csv_error_length(self->damaged.first_text) > 0)
        return tu_fail("line %" PRId64 ": '%.*s' is a spreadsheet's error, not a number", row->line,
                       TU_CSV_SHOWN(row->first_text));
    if (self->damaged.line > 0)
        return tu_fail("line %" PRId64 ": '%.*s' is not a number; if the line is a header or a "
                       "title, start it with # and a space",
                       row->line, TU_CSV_SHOWN(row->first_text));
    if (self->doubts == 1)
        tu_warn("CSV: line %" PRId64 " may be data, but is skipped as a header for its '%.*s'",
                row->line, TU_CSV_SHOWN(row->first_text));
    else if (self->doubts > 1)
        tu_warn("CSV: line %" PRId64 " may be data, but is skipped as a header for its '%.*s'; "
                "%" PRId64 " such lines are skipped in all",
                row->line, TU_CSV_SHOWN(row->first_text), self->doubts);
    return true;
}

bool tu_csv_find_layout(tu_csv_cursor text, tu_csv_layout *layout)
{
    if (!find_first_row(text, layout))
        return false;
    const unsigned char *numbers = layout->rows.at;
    for (const unsigned char *at = text.at; at < numbers; at++) {
        if (tu_csv_is_binary(*at))
            return tu_fail("byte 0x%02X, above line %" PRId64 ", is not text", *at,
                           layout->first_line);
    }
    preamble above = {0};
    text.delimiter = layout->rows.delimiter;
    tu_csv_cursor after_text = text;
    while (text.at < numbers) {
        const row_summary row = summarise_row(&text);
        if (row.texts == 0)
            continue;
        after_text = text;
        layout->header_cells = row.cells;
        if (row.numbers + row.near_numbers > 0)
            weigh_mixture(&above, &row, layout);
        else if (row.cells == layout->columns)
            weigh_words(&above, &row);
    }
    if (after_text.at < numbers)
        layout->rows = after_text;
    if (!report_preamble(&above))
        return false;
    if (layout->header_cells > 0)
        tu_explain("CSV: the numbers start on line %" PRId64, layout->first_line);
    return true;
}

/* Whether a cell is like #YOK or ###, and not the start of a sentence or a row put aside. */
static bool is_like_error(tu_bytes cell, bool has_more_hashes)
{
    if (cell.size == 1)
        return has_more_hashes;
    const tu_bytes name = {cell.data + 1, cell.size - 1};
    tu_csv_cursor cursor = {name.data, name.data + name.size, .delimiter = ' '};
    const row_summary words = summarise_row(&cursor);
    return starts_with_letter(name) && words.cells == 1 && words.texts == 1;
}

bool tu_csv_check_comment(tu_csv_layout *layout, tu_csv_cursor row)
{
    const bool is_above = row.line < layout->first_line;
    while (row.at < row.end && *row.at == ' ')
        row.at++;
    const unsigned char *start = row.at;
    if (start == row.end || *start != '#' || (is_above && layout->header_cells != layout->columns))
        return true;
    while (row.at + 1 < row.end && row.at[1] == '#')
        row.at++;
    const bool has_more_hashes = row.at > start;
    row.ends_row = false; /* So that its # starts a cell. */
    const row_summary cells = summarise_row(&row);
    if (cells.cells != layout->columns || cells.hashed == 0 || cells.texts != cells.hashed ||
        (cells.numbers == 0 && cells.texts != cells.cells) ||
        !is_like_error(cells.first_text, has_more_hashes && (!is_above || cells.numbers > 0)))
        return true;
    const tu_bytes name = {start, (size_t)(cells.first_text.data - start) + cells.first_text.size};
    /* Without a delimiter, or a row of data above it, it may well be a comment. */
    if (!is_above && cells.numbers > 0 && row.delimiter != ' ')
        return tu_fail("line %" PRId64 ": '%.*s' is not a number; if the line is a comment, put a "
                       "space after the #",
                       cells.line, TU_CSV_SHOWN(name));
    if (!layout->has_doubted_comment)
        tu_warn("CSV: line %" PRId64 " may be data, but is skipped as a comment for its '%.*s', "
                "as are any like it",
                cells.line, TU_CSV_SHOWN(name));
    layout->has_doubted_comment = true;
    return true;
}
