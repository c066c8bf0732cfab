#include "syntax/csv_text.h"

#include <string.h>

#include "io/bytes.h"

enum { GUARD = '\'', FULL_WIDTH = 0xFEE0 };

static bool ends_line_or_is_tab(uint32_t code)
{
    return code == '\t' || code == '\r' || code == '\n';
}

static bool may_cut(uint32_t code, char delimiter)
{
    return ends_line_or_is_tab(code) || code == ';' || (code == ',' && delimiter != ',');
}

/* What a spreadsheet may strip from a cell's start. The guard is among it, so that text which
 * seems to have one gets another, and reads back the same. */
static bool is_passed_over(uint32_t code)
{
    return tu_is_control(code) || code == ' ' || code == '"' || code == GUARD || code == 0xA0 ||
           (code >= 0x2000 && code <= 0x200F) || code == 0x202F || code == 0x205F ||
           code == 0x3000 || code == 0xFEFF;
}

static bool starts_formula(uint32_t code)
{
    const uint32_t plain = code > FULL_WIDTH ? code - FULL_WIDTH : code;
    return plain == '=' || plain == '+' || plain == '-' || plain == '@';
}

static bool needs_guard(tu_bytes rest, bool starts_cell)
{
    uint32_t code = 0;
    for (size_t size; rest.size && (size = tu_next_code_point(rest.data, rest.size, &code));
         rest = tu_bytes_from(rest, size)) {
        if (ends_line_or_is_tab(code))
            return starts_cell;
        if (!is_passed_over(code))
            return starts_formula(code);
    }
    return false;
}

static bool may_start_cell(tu_bytes text, size_t at, char delimiter)
{
    return at == 0 || may_cut(text.data[at - 1], delimiter);
}

/* Readers skip empty lines and comments, and trim blanks. */
static bool needs_quotes(tu_bytes text)
{
    bool needs = text.size == 0 || text.data[0] == '#' || text.data[0] == ' ' ||
                 text.data[text.size - 1] == ' ';
    for (size_t at = 0; !needs && at < text.size; at++)
        needs = text.data[at] < ' ' || strchr("\",;", text.data[at]);
    return needs;
}

void tu_csv_add_text(tu_text *table, tu_bytes text, char delimiter, bool must_quote)
{
    const bool has_quotes = must_quote || needs_quotes(text);
    size_t done = 0;
    tu_text_add(table, "\"", has_quotes);
    for (size_t at = 0; at < text.size; at++) {
        const bool has_guard =
            may_start_cell(text, at, delimiter) && needs_guard(tu_bytes_from(text, at), at == 0);
        const bool is_quote = text.data[at] == '"';
        if (!has_guard && !is_quote)
            continue;
        tu_text_add(table, text.data + done, at - done);
        tu_text_add(table, "'", has_guard);
        tu_text_add(table, "\"", is_quote);
        done = at;
    }
    tu_text_add(table, text.data + done, text.size - done);
    tu_text_add(table, "\"", has_quotes);
}

bool tu_csv_unguard(tu_bytes *cell, char delimiter)
{
    const tu_bytes text = *cell;
    if (text.size == 0 || !memchr(text.data, GUARD, text.size))
        return true;
    unsigned char *plain = tu_alloc(text.size, 1);
    size_t size = 0;
    for (size_t at = 0; plain && at < text.size; at++) {
        if (text.data[at] != GUARD || !may_start_cell(text, at, delimiter) ||
            !needs_guard(tu_bytes_from(text, at), at == 0))
            plain[size++] = text.data[at];
    }
    *cell = (tu_bytes){plain, size};
    return plain;
}
