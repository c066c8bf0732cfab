#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <strings.h>

#include "io/bytes.h"
#include "syntax/csv.h"

#define NO_BREAK_SPACE "\u00A0"
#define MINUS_SIGN "\u2212"

static bool is_line_break(int byte)
{
    return byte == '\n' || byte == '\r';
}

static tu_bytes rest_of(const tu_csv_cursor *cursor)
{
    return (tu_bytes){cursor->at, (size_t)(cursor->end - cursor->at)};
}

size_t tu_csv_prefix_length(tu_bytes text, const char *words)
{
    for (size_t length = 0; *words; words += length + (words[length] == '|')) {
        length = strcspn(words, "|");
        if (length <= text.size && strncasecmp((const char *)text.data, words, length) == 0)
            return length;
    }
    return 0;
}

static size_t count_digits(tu_bytes text)
{
    size_t count = 0;
    while (count < text.size && isdigit(text.data[count]))
        count++;
    return count;
}

size_t tu_csv_respell(tu_bytes text, char mark, char plain[TU_LONGEST_DECIMAL])
{
    if (text.size > TU_LONGEST_DECIMAL)
        return 0;
    const size_t sign = tu_csv_prefix_length(text, "-|+|" MINUS_SIGN);
    size_t length = sign > 0;
    plain[0] = sign > 0 && text.data[0] == '+' ? '+' : '-';
    text = tu_bytes_from(text, sign);
    const size_t lead = count_digits(text);
    const tu_bytes groups = tu_bytes_from(text, lead);
    const bool may_have_groups = lead > 0 && lead <= 3 && text.data[0] != '0';
    const size_t gap =
        may_have_groups && !tu_starts_with(groups, &mark, 1)
            ? tu_csv_prefix_length(groups, ".|,|'| |\u2019|\u202F|\u2009|" NO_BREAK_SPACE)
            : 0;
    memcpy(plain + length, text.data, lead);
    length += lead;
    for (text = groups; gap > 0 && tu_starts_with(text, (const char *)groups.data, gap) &&
                        count_digits(tu_bytes_from(text, gap)) == 3;
         text = tu_bytes_from(text, gap + 3), length += 3)
        memcpy(plain + length, text.data + gap, 3);
    const bool has_mark = tu_starts_with(text, &mark, 1);
    if (text.size > 0 && !has_mark && (text.size < groups.size || text.data[0] == '.'))
        return 0;
    memcpy(plain + length, text.data, text.size);
    if (text.size > 1 && has_mark)
        plain[length] = '.';
    return length + text.size;
}

/* A finite spelling that overflows has not been read. */
static bool parse_with_mark(tu_bytes text, char mark, tu_decimal *number)
{
    char plain[TU_LONGEST_DECIMAL];
    const tu_bytes spelled = {(unsigned char *)plain, tu_csv_respell(text, mark, plain)};
    return spelled.size > 0 && tu_decimal_scan(spelled, '.', number) == spelled.size &&
           !isinf(tu_decimal_real(*number));
}

static bool parse_number(const tu_csv_cursor *cursor, tu_csv_cell *cell)
{
    /* Elsewhere a space is more likely to part two numbers than thousands. */
    if (cursor->delimiter != ';' && memchr(cell->text.data, ' ', cell->text.size) &&
        !memchr(cell->text.data, ',', cell->text.size))
        return false;
    if (cursor->decimal)
        return parse_with_mark(cell->text, cursor->decimal, &cell->number);
    tu_decimal other;
    const bool fits_point = parse_with_mark(cell->text, '.', &cell->number);
    const bool fits_comma = parse_with_mark(cell->text, ',', &other);
    cell->is_ambiguous = fits_point && fits_comma && cell->number.dtype != other.dtype;
    if (fits_point != fits_comma || cell->is_ambiguous)
        cell->mark = (cell->is_ambiguous ? other.dtype == TU_F64 : fits_comma) ? ',' : '.';
    if (cell->mark == ',')
        cell->number = other;
    return fits_point || fits_comma;
}

static tu_cell_kind classify(const tu_csv_cursor *cursor, tu_csv_cell *cell)
{
    const tu_bytes text = cell->text;
    if (text.size > 0 && parse_number(cursor, cell))
        return TU_CELL_NUMBER;
    cell->number = (tu_decimal){TU_F64, {.f64 = NAN}};
    const bool is_sodium = text.size == 2 && memcmp(text.data, "Na", 2) == 0;
    if (!is_sodium &&
        tu_csv_prefix_length(text, "nan|-nan|+nan|na|n/a|#n/a|none|null") == text.size)
        return text.size > 0 ? TU_CELL_NUMBER : TU_CELL_EMPTY;
    if (tu_csv_prefix_length(text, "infinity|+infinity|-infinity|inf|+inf|-inf") != text.size)
        return TU_CELL_TEXT;
    cell->number.as.f64 = text.data[0] == '-' ? -INFINITY : INFINITY;
    return TU_CELL_NUMBER;
}

/* Other numbers show whether the mark in 1,234 is decimal; if none does, the delimiter must. */
bool tu_csv_check_marks(const tu_csv_marks *marks, char delimiter)
{
    for (int mark = 0; mark < 2; mark++) {
        const tu_csv_sighting *doubt = &marks->ambiguous[mark];
        const bool is_usual = mark == (delimiter == ';');
        if (doubt->line && (marks->certain[!mark].line || !(marks->certain[mark].line || is_usual)))
            return tu_csv_refuse_mark(doubt->text) || tu_fail_in("line %" PRId64, doubt->line);
    }
    return true;
}

bool tu_csv_refuse_mark(tu_bytes number)
{
    const char mark = (char)number.data[number.size - sizeof "234"];
    return tu_fail("'%.*s' may have decimals or thousands; use \"tread --decimal %c FILE |\" for "
                   "decimals, or --decimal %c for thousands",
                   TU_CSV_SHOWN(number), mark, mark == ',' ? '.' : ',');
}

static const unsigned char *after_blanks(const tu_csv_cursor *cursor)
{
    const unsigned char *at = cursor->at;
    while (at < cursor->end && (*at == ' ' || (*at == '\t' && cursor->delimiter != '\t')))
        at++;
    return at;
}

bool tu_csv_is_at_hash(const tu_csv_cursor *cursor)
{
    const unsigned char *at = after_blanks(cursor);
    return at < cursor->end && *at == '#';
}

void tu_csv_skip_line(tu_csv_cursor *cursor)
{
    while (cursor->at < cursor->end && !is_line_break(*cursor->at))
        cursor->at++;
    if (cursor->at < cursor->end)
        cursor->at += tu_starts_with(rest_of(cursor), "\r\n", 2) ? 2 : 1;
    cursor->line++;
    cursor->ends_row = true;
}

tu_csv_cursor tu_csv_start(tu_bytes text, const tu_csv_options *options)
{
    const tu_csv_options said = options ? *options : (tu_csv_options){0};
    tu_csv_cursor cursor = {text.data, text.data + text.size, 1, said.delimiter, said.decimal};
    if (text.size > 5 && tu_csv_prefix_length(text, "sep=;|sep=,|sep=\t") &&
        is_line_break(text.data[5])) {
        cursor.delimiter = (char)(said.delimiter ? said.delimiter : text.data[4]);
        tu_csv_skip_line(&cursor);
    }
    while (cursor.line <= said.skipped_lines && cursor.at < cursor.end)
        tu_csv_skip_line(&cursor);
    return cursor;
}

static bool is_at_cell_end(const tu_csv_cursor *cursor)
{
    return cursor->at == cursor->end || *cursor->at == (unsigned char)cursor->delimiter ||
           is_line_break(*cursor->at) || (cursor->delimiter == ' ' && *cursor->at == '\t');
}

static inline bool is_at_comment(const tu_csv_cursor *cursor)
{
    return *cursor->at == '#' && cursor->has_comments && isblank(cursor->at[-1]) &&
           !tu_csv_prefix_length(rest_of(cursor), "#n/a");
}

static tu_bytes trimmed(tu_bytes text)
{
    for (size_t size = 0; size != text.size;) {
        size = text.size;
        text = tu_bytes_from(text, tu_csv_prefix_length(text, " |\t|" NO_BREAK_SPACE));
        if (text.size > 0 && isblank(text.data[text.size - 1]))
            text.size--;
        if (text.size > 1 && memcmp(text.data + text.size - 2, NO_BREAK_SPACE, 2) == 0)
            text.size -= 2;
    }
    return text;
}

/* Passes a quoted string, in which a doubled quote stands for one. A stray quote must not swallow
 * rows, so one that spans lines has to end its cell. */
static bool skip_quoted(tu_csv_cursor *cursor)
{
    if (cursor->at == cursor->end || *cursor->at != '"')
        return false;
    tu_csv_cursor after = *cursor;
    for (after.at++; after.at < after.end; after.at++) {
        after.line += *after.at == '\n';
        if (*after.at == '"' && (++after.at == after.end || *after.at != '"')) {
            if (after.line > cursor->line && !is_at_cell_end(&after) && *after.at != ' ')
                return false;
            *cursor = after;
            return true;
        }
    }
    return false;
}

static void cut_cell(tu_csv_cursor *cursor, bool stops_at_comment, tu_csv_cell *cell)
{
    const unsigned char *start = cursor->at;
    const unsigned char *quote_end = skip_quoted(cursor) ? cursor->at : NULL;
    while (!is_at_cell_end(cursor) &&
           !(stops_at_comment && cursor->at > start && is_at_comment(cursor)))
        cursor->at++;
    cell->text = trimmed((tu_bytes){start, (size_t)(cursor->at - start)});
    if (quote_end && cell->text.data + cell->text.size == quote_end)
        cell->text = trimmed((tu_bytes){start + 1, cell->text.size - 2});
    cell->kind = classify(cursor, cell);
}

/* The common case: a plain number that reaches the delimiter. One like 1.234 is ambiguous. */
static inline bool take_plain_number(tu_csv_cursor *cursor, char mark, tu_csv_cell *cell)
{
    if (mark == cursor->delimiter || (cursor->decimal && mark != cursor->decimal))
        return false;
    tu_csv_cursor after = *cursor;
    const tu_bytes text = {cursor->at, tu_decimal_scan(rest_of(cursor), mark, &cell->number)};
    after.at += text.size;
    if (text.size == 0 || !is_at_cell_end(&after) || after.at[-1] == ',' ||
        (cell->number.dtype == TU_F64 && isinf(cell->number.as.f64)))
        return false;
    const unsigned char *found = cell->number.dtype == TU_F64 && !cursor->decimal
                                     ? memchr(text.data, mark, text.size)
                                     : NULL;
    const unsigned char *digits = text.data + (text.data[0] == '-' || text.data[0] == '+');
    cell->mark = (char)(found ? mark : 0);
    cell->is_ambiguous = found && after.at - found == 4 && found > digits && found - digits <= 3 &&
                         digits[0] != '0' && isdigit(found[1]) && isdigit(found[2]);
    cell->text = text;
    cursor->at = after.at;
    return true;
}

void tu_csv_next_cell(tu_csv_cursor *cursor, tu_csv_cell *cell)
{
    *cell = (tu_csv_cell){.kind = TU_CELL_NUMBER};
    cursor->at = after_blanks(cursor);
    if (!take_plain_number(cursor, '.', cell) && !take_plain_number(cursor, ',', cell)) {
        const tu_csv_cursor start = *cursor;
        cut_cell(cursor, true, cell);
        if (cell->kind != TU_CELL_NUMBER && !is_at_cell_end(cursor)) {
            *cursor = start;
            cut_cell(cursor, false, cell);
        }
    }
    if (cursor->delimiter == ' ')
        cursor->at = after_blanks(cursor);
    cursor->ends_row = false;
    if (cursor->at == cursor->end || is_line_break(*cursor->at) ||
        (cell->kind == TU_CELL_NUMBER && is_at_comment(cursor)))
        tu_csv_skip_line(cursor);
    else if (cursor->delimiter != ' ')
        cursor->at++;
}
