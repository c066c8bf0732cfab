#include <ctype.h>
#include <math.h>
#include <strings.h>

#include "format/bytes.h"
#include "format/csv.h"
#include "format/unicode.h"

enum { LONGEST_SPELLING = 80 };

static bool is_digit(int byte)
{
    return byte >= '0' && byte <= '9';
}

static bool is_line_break(int byte)
{
    return byte == '\n' || byte == '\r';
}

static bool is_blank(int byte)
{
    return byte == ' ' || byte == '\t';
}

static tu_bytes rest_of(const tu_csv_cursor *cursor)
{
    return (tu_bytes){cursor->at, (size_t)(cursor->end - cursor->at)};
}

/* The length of whichever of the words the text starts with, in any case, or 0. */
static size_t prefix_length(tu_bytes text, const char *words)
{
    for (size_t length = 0; *words; words += length + (words[length] == '|')) {
        length = strcspn(words, "|");
        if (length <= text.size && strncasecmp((const char *)text.data, words, length) == 0)
            return length;
    }
    return 0;
}

static bool is_one_of(tu_bytes text, const char *words)
{
    return prefix_length(text, words) == text.size;
}

static bool is_in_error_name(int byte)
{
    return isupper(byte) || is_digit(byte) || byte == '/' || byte == '_' || !isascii(byte);
}

size_t tu_csv_error_length(tu_bytes text)
{
    /* The translations of #N/A, with no mark at their end, can only be listed. */
    size_t length = prefix_length(text, "#N/A|#DIV/0!|#VALUE!|#REF!|#NUM!|#NAME?|#NULL!|"
                                        "#NV|#N/D|#N/B|#I/T|#\xD0\x9D/\xD0\x94");
    if (length > 0 && (length == text.size || !isalnum(text.data[length])))
        return length;
    if (!tu_starts_with(text, "#", 1))
        return 0;
    for (length = 1; length < text.size && is_in_error_name(text.data[length]);)
        length++;
    const tu_bytes rest = {text.data + length, text.size - length};
    const bool starts_sentence = rest.size > 2 && rest.data[1] == ' ' && isalpha(rest.data[2]);
    return length > 3 && prefix_length(rest, "!|?") && !starts_sentence ? length + 1 : 0;
}

/* Error values start with # too, as does the ### of a column that was too narrow, and their rows
 * must not vanish. */
static bool starts_comment(const tu_csv_cursor *cursor)
{
    const unsigned char *after = cursor->at;
    while (after < cursor->end && *after == '#')
        after++;
    if (after - cursor->at < 3)
        return after > cursor->at && tu_csv_error_length(rest_of(cursor)) == 0;
    return after == cursor->end || *after == ' ' || *after != (unsigned char)cursor->delimiter;
}

static void skip_blanks(tu_csv_cursor *cursor)
{
    while (cursor->at < cursor->end && is_blank(*cursor->at) &&
           !(*cursor->at == '\t' && cursor->delimiter == '\t'))
        cursor->at++;
}

static bool is_at_cell_end(const tu_csv_cursor *cursor)
{
    return cursor->at == cursor->end || *cursor->at == (unsigned char)cursor->delimiter ||
           is_line_break(*cursor->at) || (cursor->delimiter == ' ' && *cursor->at == '\t');
}

/* Passes the delimiter, or the comment and line break, that follows a cell. */
static void leave_cell(tu_csv_cursor *cursor)
{
    if (cursor->delimiter == ' ')
        skip_blanks(cursor);
    if (starts_comment(cursor)) {
        while (cursor->at < cursor->end && !is_line_break(*cursor->at))
            cursor->at++;
    }
    cursor->ends_row = cursor->at == cursor->end || is_line_break(*cursor->at);
    if (cursor->at == cursor->end || (!cursor->ends_row && cursor->delimiter == ' '))
        return;
    cursor->at += tu_starts_with(rest_of(cursor), "\r\n", 2) ? 2 : 1;
    cursor->line += cursor->ends_row;
}

static tu_bytes trimmed(tu_bytes text)
{
    static const char no_break_space[] = "\xC2\xA0";
    for (size_t size = 0; size != text.size;) {
        size = text.size;
        const size_t lead = prefix_length(text, " |\t|\xC2\xA0");
        text = (tu_bytes){text.data + lead, text.size - lead};
        if (text.size > 0 && is_blank(text.data[text.size - 1]))
            text.size--;
        if (text.size > 1 && memcmp(text.data + text.size - 2, no_break_space, 2) == 0)
            text.size -= 2;
    }
    return text;
}

/* Passes a quoted string, in which a doubled quote stands for one. A quote that is never closed is
 * left as an ordinary character. */
static bool skip_quoted(tu_csv_cursor *cursor)
{
    if (cursor->at == cursor->end || *cursor->at != '"')
        return false;
    int64_t lines = 0;
    for (const unsigned char *at = cursor->at + 1; at < cursor->end; at++) {
        lines += *at == '\n';
        if (*at == '"' && (++at == cursor->end || *at != '"')) {
            cursor->at = at;
            cursor->line += lines;
            return true;
        }
    }
    return false;
}

static tu_bytes cut_cell(tu_csv_cursor *cursor, bool starts_row)
{
    const unsigned char *start = cursor->at;
    const unsigned char *quote_end = skip_quoted(cursor) ? cursor->at : NULL;
    for (; !is_at_cell_end(cursor); cursor->at++) {
        const bool follows_blank = cursor->at > start && is_blank(cursor->at[-1]);
        if ((follows_blank || (starts_row && cursor->at == start)) && starts_comment(cursor))
            break;
    }
    const tu_bytes text = trimmed((tu_bytes){start, (size_t)(cursor->at - start)});
    if (text.data + text.size == quote_end)
        return trimmed((tu_bytes){text.data + 1, text.size - 2});
    return text;
}

/* Copies a number with one byte for each minus sign, and ' for the separators of thousands that
 * cannot be decimal marks. */
static bool respell(tu_bytes text, char delimiter, char *plain)
{
    size_t length = 0;
    while (text.size > 0 && length < LONGEST_SPELLING && text.data[0] != 0) {
        const size_t minus = prefix_length(text, "\xE2\x88\x92");
        const size_t gap = prefix_length(text, "\xC2\xA0|\xE2\x80\xAF|\xE2\x80\x89|\xE2\x80\x99") +
                           (delimiter == ';' && text.data[0] == ' ');
        plain[length++] = (char)(minus ? '-' : gap ? '\'' : text.data[0]);
        const size_t step = minus + gap ? minus + gap : 1;
        text = (tu_bytes){text.data + step, text.size - step};
    }
    plain[length] = '\0';
    return text.size == 0;
}

/* How many groups of thousands follow the number's first digits, each after this separator. */
static int count_groups(const char *digits, size_t lead, char separator)
{
    int groups = 0;
    if (lead < 1 || lead > 3 || digits[0] == '0')
        return 0;
    for (const char *at = digits + lead; *at == separator && strspn(at + 1, "0123456789") == 3;
         at += 4)
        groups++;
    return groups;
}

/* Finds a number's decimal mark, and removes separators of thousands where they can be nothing
 * else: 1,234.5 and 1.234.567, but not 1,234. */
static void find_mark(char *plain, tu_csv_cell *cell)
{
    char *digits = plain + strspn(plain, "+-");
    const size_t lead = strspn(digits, "0123456789");
    const char first = digits[lead];
    const int groups = first && strchr(".,'", first) ? count_groups(digits, lead, first) : 0;
    const char next = digits[lead + 4 * (size_t)groups];
    cell->mark = (char)(first == '.' || first == ',' ? first : 0);
    cell->is_ambiguous = groups == 1 && cell->mark && !next;
    if (groups == 0 || (groups == 1 && cell->mark && next != '.' && next != ','))
        return;
    for (int i = 0; i < groups; i++) {
        char *separator = digits + lead + 3 * i;
        memmove(separator, separator + 1, strlen(separator));
    }
    if (first == '\'')
        cell->mark = (char)(next == '.' || next == ',' ? next : 0);
    else
        cell->mark = first == '.' ? ',' : '.';
}

static bool parse_spelled_number(tu_csv_cell *cell, char delimiter)
{
    char plain[LONGEST_SPELLING + 1] = "";
    if (tu_decimal_scan(cell->text, '.', &cell->number) == cell->text.size &&
        cell->text.size > LONGEST_SPELLING)
        return true;
    if (!respell(cell->text, delimiter, plain))
        return false;
    find_mark(plain, cell);
    const tu_bytes text = tu_string_bytes(plain);
    if (!is_digit(text.data[text.size - 1]) && text.data[text.size - 1] != '.')
        return false;
    return tu_decimal_scan(text, (char)(cell->mark ? cell->mark : '.'), &cell->number) == text.size;
}

static tu_cell_kind classify(tu_csv_cell *cell, char delimiter)
{
    const tu_bytes text = cell->text;
    cell->number = (tu_decimal){TU_F64, {.f64 = NAN}};
    if (text.size == 0)
        return TU_CELL_EMPTY;
    if (is_one_of(text, "nan|-nan|+nan|na|n/a|#n/a|null"))
        return TU_CELL_NUMBER;
    if (is_one_of(text, "infinity|+infinity|-infinity|inf|+inf|-inf")) {
        cell->number.as.f64 = text.data[0] == '-' ? -INFINITY : INFINITY;
        return TU_CELL_NUMBER;
    }
    /* A finite spelling that overflows has not been read. */
    const bool is_number = parse_spelled_number(cell, delimiter);
    return is_number && !(cell->number.dtype == TU_F64 && isinf(cell->number.as.f64))
               ? TU_CELL_NUMBER
               : TU_CELL_TEXT;
}

/* Whether a number is like 1.234 or -12,345, with its mark here. */
static bool could_have_thousands(tu_bytes text, const unsigned char *mark)
{
    const unsigned char *digits = text.data + !is_digit(text.data[0]);
    return mark + 4 == text.data + text.size && mark > digits && mark - digits <= 3 &&
           digits[0] != '0' && is_digit(mark[1]) && is_digit(mark[2]);
}

/* The common case: a plain number that reaches the delimiter. */
static bool take_plain_number(tu_csv_cursor *cursor, char mark, tu_csv_cell *cell)
{
    tu_csv_cursor after = *cursor;
    const tu_bytes text = {cursor->at, tu_decimal_scan(rest_of(cursor), mark, &cell->number)};
    after.at += text.size;
    if (text.size == 0 || !is_at_cell_end(&after) || after.at[-1] == ',')
        return false;
    if (cell->number.dtype == TU_F64) {
        if (isinf(cell->number.as.f64))
            return false;
        const unsigned char *found = memchr(text.data, mark, text.size);
        cell->mark = (char)(found ? mark : 0);
        cell->is_ambiguous = found && could_have_thousands(text, found);
    }
    cell->text = text;
    cursor->at = after.at;
    return true;
}

void tu_csv_next_cell(tu_csv_cursor *cursor, tu_csv_cell *cell)
{
    *cell = (tu_csv_cell){.kind = TU_CELL_NUMBER};
    skip_blanks(cursor);
    if (!take_plain_number(cursor, '.', cell) &&
        (cursor->delimiter == ',' || !take_plain_number(cursor, ',', cell))) {
        cell->text = cut_cell(cursor, cursor->ends_row);
        cell->kind = classify(cell, cursor->delimiter);
    }
    leave_cell(cursor);
}
