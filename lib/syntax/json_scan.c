#include "syntax/json_scan.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>

#include "io/bytes.h"
#include "io/unicode.h"

enum {
    WINDOW = 1 << 20,
    /* So much lies ahead of a token's start, unless the text ends. Only strings can be longer. */
    LOOKAHEAD = TU_LONGEST_DECIMAL + 8,
    FAILED = EOF - 1,
    HIGH_SURROGATE = 0xD800,
    LOW_SURROGATE = 0xDC00,
    SURROGATES = 0x400,
};

static const struct {
    const char *text;
    tu_json_kind kind;
    tu_decimal number;
} words[] = {
    {"null", TU_JSON_NULL, {TU_F64, {.f64 = NAN}}},
    {"false", TU_JSON_BOOL, {TU_I64, {.i64 = 0}}},
    {"true", TU_JSON_BOOL, {TU_I64, {.i64 = 1}}},
    {"NaN", TU_JSON_NUMBER, {TU_F64, {.f64 = NAN}}},
    {"Infinity", TU_JSON_NUMBER, {TU_F64, {.f64 = INFINITY}}},
    {"-Infinity", TU_JSON_NUMBER, {TU_F64, {.f64 = -INFINITY}}},
};

tu_json *tu_json_over(tu_bytes text)
{
    tu_json *json = tu_alloc(1, sizeof *json);
    if (!json)
        return NULL;
    json->line = 1;
    json->begin = text.size ? text.data : (const unsigned char *)"";
    json->at = json->begin;
    json->end = json->begin + text.size;
    json->unescaped = tu_text_new();
    return json->unescaped ? json : NULL;
}

tu_json *tu_json_from(tu_input *input)
{
    tu_json *json = input ? tu_json_over((tu_bytes){0}) : NULL;
    if (json)
        json->input = input;
    return json;
}

static tu_bytes rest_of(const tu_json *json)
{
    return (tu_bytes){json->at, (size_t)(json->end - json->at)};
}

static bool move_window(tu_json *json, size_t wanted)
{
    tu_bytes ahead;
    tu_input_advance(json->input, (size_t)(json->at - json->begin));
    if (!tu_input_peek(json->input, wanted, &ahead))
        return false;
    if (ahead.size < wanted)
        json->input = NULL;
    json->begin = ahead.size ? ahead.data : (const unsigned char *)"";
    json->at = json->begin;
    json->end = json->begin + tu_min((int64_t)ahead.size, tu_max(WINDOW, (int64_t)wanted));
    return true;
}

static inline bool look_ahead(tu_json *json)
{
    return json->end - json->at >= LOOKAHEAD || !json->input || move_window(json, LOOKAHEAD);
}

static bool refuse(const char *expected, int byte)
{
    if (byte == FAILED)
        return false;
    if (byte == EOF)
        return tu_fail("not valid JSON: it is cut short where %s should be", expected);
    if (byte == 0)
        return tu_fail("not valid JSON: it has a zero byte, as UTF-16 has, which needs --encoding");
    if (byte > ' ' && byte <= '~')
        return tu_fail("not valid JSON: there is '%c' where %s should be", byte, expected);
    return tu_fail("not valid JSON: there is the byte %d where %s should be", byte, expected);
}

/* One that is never closed runs to the end of the text. */
static bool skip_comment(tu_json *json)
{
    const char *closer = json->at[1] == '*' ? "*/" : "\n";
    const size_t size = strlen(closer);
    for (json->at += 2; look_ahead(json); json->at++) {
        if (json->at == json->end)
            return true;
        json->line += *json->at == '\n';
        if (tu_starts_with(rest_of(json), closer, size)) {
            json->at += size;
            return true;
        }
    }
    return false;
}

static inline bool is_blank(unsigned char byte)
{
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

static tu_bytes after_blanks(tu_bytes text)
{
    while (text.size > 0 && is_blank(*text.data))
        text = tu_bytes_from(text, 1);
    return text;
}

/* Passes blanks and this punctuation, if that is what comes next. */
static bool pass_mark(tu_bytes *text, char mark)
{
    const tu_bytes rest = after_blanks(*text);
    if (!tu_starts_with(rest, &mark, 1))
        return false;
    *text = tu_bytes_from(rest, 1);
    return true;
}

static int skip_blanks(tu_json *json)
{
    while (look_ahead(json)) {
        if (json->at == json->end)
            return EOF;
        const unsigned char byte = *json->at;
        if (is_blank(byte)) {
            json->line += byte == '\n';
            json->at++;
        } else if (!json->allows_comments || !(tu_starts_with(rest_of(json), "//", 2) ||
                                               tu_starts_with(rest_of(json), "/*", 2))) {
            return byte;
        } else if (!skip_comment(json)) {
            break;
        }
    }
    return FAILED;
}

/* Moves to the next byte that means something, and gives it; or EOF, or FAILED. */
static inline int peek(tu_json *json)
{
    if (json->end - json->at > LOOKAHEAD || (!json->input && json->end - json->at > 1)) {
        if (*json->at == ' ')
            json->at++;
        if (*json->at > ' ' && *json->at != '/')
            return *json->at;
    }
    return skip_blanks(json);
}

/* The first quote, backslash, control character or byte beyond ASCII; else the end. */
static inline const unsigned char *find_special(const unsigned char *at, const unsigned char *end)
{
    const uint64_t each = UINT64_MAX / UINT8_MAX;
    for (uint64_t word = 0; end - at >= (ptrdiff_t)sizeof word; at += sizeof word) {
        memcpy(&word, at, sizeof word);
        /* A byte that borrows gets its top bit set, and disturbs only those after it. */
        const uint64_t tops = (word | (word - each * ' ') | ((word ^ each * '"') - each) |
                               ((word ^ each * '\\') - each)) &
                              each * 0x80;
        if (tops)
            return at + __builtin_ctzll(tops) / 8;
    }
    while (at < end && *at >= ' ' && *at < 0x80 && *at != '"' && *at != '\\')
        at++;
    return at;
}

/* The value of the \uXXXX that comes next, or -1. */
static int32_t code_unit(const tu_json *json)
{
    if (json->end - json->at < 6 || json->at[0] != '\\' || json->at[1] != 'u')
        return -1;
    int32_t unit = 0;
    for (const unsigned char *digit = json->at + 2; digit < json->at + 6; digit++) {
        if (!isxdigit(*digit))
            return -1;
        unit = unit * 16 + (isdigit(*digit) ? *digit - '0' : (*digit | 0x20) - 'a' + 10);
    }
    return unit;
}

static bool unescape(tu_json *json)
{
    static const char letters[] = "\"\\/bfnrt";
    static const char meanings[] = "\"\\/\b\f\n\r\t";
    const char *letter =
        json->end - json->at > 1 ? memchr(letters, json->at[1], sizeof letters - 1) : NULL;
    if (letter) {
        tu_text_add(json->unescaped, &meanings[letter - letters], 1);
        json->at += 2;
        return true;
    }
    int32_t code = code_unit(json);
    if (code < 0)
        return false;
    json->at += 6;
    const int32_t high = code - HIGH_SURROGATE;
    const int32_t low = code_unit(json) - LOW_SURROGATE;
    if (high >= 0 && high < SURROGATES && low >= 0 && low < SURROGATES) {
        code = 0x10000 + high * SURROGATES + low;
        json->at += 6;
    }
    tu_text_add_code_point(json->unescaped, (uint32_t)code);
    return true;
}

static bool take_copy(tu_json *json)
{
    const tu_text *copy = json->unescaped;
    json->text = (tu_bytes){(const unsigned char *)tu_text_string(copy), copy->length};
    return json->text.data && tu_check_utf8(json->text);
}

/* For a string that has escapes, is not ASCII, or runs past the window. The encoding is blamed
 * before the syntax, since half of a letter in Shift-JIS may be a backslash. */
static bool copy_string(tu_json *json)
{
    json->unescaped->length = 0;
    for (;;) {
        const unsigned char *stop = find_special(json->at, json->end);
        while (stop < json->end && *stop >= 0x80)
            stop++;
        tu_text_add(json->unescaped, json->at, (size_t)(stop - json->at));
        json->at = stop;
        if (!look_ahead(json))
            return false;
        const int byte = json->at < json->end ? *json->at : EOF;
        if (byte == '"')
            break;
        if (byte < ' ')
            return (byte == EOF || take_copy(json)) && refuse("a string's closing quote", byte);
        if (byte == '\\' && !unescape(json))
            return take_copy(json) &&
                   tu_fail("not valid JSON: a string has a backslash that starts no escape");
    }
    json->at++;
    return take_copy(json);
}

static inline bool scan_string(tu_json *json, tu_json_kind kind)
{
    const unsigned char *stop = find_special(++json->at, json->end);
    json->kind = kind;
    if (stop == json->end || *stop != '"')
        return copy_string(json);
    json->text = (tu_bytes){json->at, (size_t)(stop - json->at)};
    json->at = stop + 1;
    return true;
}

static bool scan_word(tu_json *json, int first)
{
    for (size_t i = 0; i < TU_COUNT(words); i++) {
        const size_t size = strlen(words[i].text);
        if (first == words[i].text[0] && tu_starts_with(rest_of(json), words[i].text, size)) {
            json->kind = words[i].kind;
            json->number = words[i].number;
            json->text = (tu_bytes){json->at, size};
            json->at += size;
            return true;
        }
    }
    return refuse("a value", first);
}

static inline bool is_digit_at(const tu_json *json, const unsigned char *at)
{
    return at < json->end && *at >= '0' && *at <= '9';
}

static inline bool scan_number(tu_json *json)
{
    const size_t size = tu_decimal_scan_strictly(rest_of(json), &json->number);
    if (size == 0)
        return tu_fail("not valid JSON: a number has a leading zero, a point with no digit after "
                       "it, or over %d characters",
                       TU_LONGEST_DECIMAL);
    json->kind = TU_JSON_NUMBER;
    json->text = (tu_bytes){json->at, size};
    json->at += size;
    return true;
}

static bool open_container(tu_json *json, bool is_object)
{
    if (json->depth == TU_JSON_MOST_DEPTH)
        return tu_fail("the JSON is nested more than %d deep", TU_JSON_MOST_DEPTH);
    json->at++;
    json->is_object[++json->depth] = is_object;
    json->kind = is_object ? TU_JSON_OBJECT : TU_JSON_LIST;
    return true;
}

static inline bool scan_value(tu_json *json, int first)
{
    if ((first >= '0' && first <= '9') || (first == '-' && is_digit_at(json, json->at + 1)))
        return scan_number(json);
    if (first == '"')
        return scan_string(json, TU_JSON_STRING);
    if (first == '[' || first == '{')
        return open_container(json, first == '{');
    return scan_word(json, first);
}

bool tu_json_next(tu_json *json)
{
    int byte = peek(json);
    if (json->kind == TU_JSON_NAME) {
        if (byte != ':')
            return refuse("a colon", byte);
        json->at++;
        return scan_value(json, peek(json));
    }
    if (json->kind == TU_JSON_START)
        return scan_value(json, byte);
    if (json->depth == 0) {
        json->kind = TU_JSON_END;
        return byte == EOF || refuse("the end", byte);
    }
    const bool is_object = json->is_object[json->depth];
    if (byte == (is_object ? '}' : ']')) {
        json->at++;
        json->depth--;
        json->kind = is_object ? TU_JSON_OBJECT_END : TU_JSON_LIST_END;
        return true;
    }
    if (json->kind != TU_JSON_LIST && json->kind != TU_JSON_OBJECT) {
        if (byte != ',')
            return refuse(is_object ? "a comma or }" : "a comma or ]", byte);
        json->at++;
        byte = peek(json);
    }
    if (!is_object)
        return scan_value(json, byte);
    return byte == '"' ? scan_string(json, TU_JSON_NAME) : refuse("a name in quotes", byte);
}

bool tu_json_skip(tu_json *json)
{
    const int outer = json->depth - (json->kind == TU_JSON_LIST || json->kind == TU_JSON_OBJECT);
    while (json->depth > outer) {
        if (!tu_json_next(json))
            return false;
    }
    return true;
}

bool tu_json_ahead(tu_json *json, size_t wanted, tu_bytes *text)
{
    if (json->input && rest_of(json).size < wanted && !move_window(json, wanted))
        return false;
    *text = rest_of(json);
    return true;
}

size_t tu_json_guess_item_end(tu_bytes text, size_t at)
{
    for (; at < text.size; at++) {
        tu_bytes rest = tu_bytes_from(text, at + 1);
        if (text.data[at] == '}' && pass_mark(&rest, ',') && pass_mark(&rest, '{'))
            return at + 1;
    }
    return 0;
}

tu_json *tu_json_over_items(tu_bytes text)
{
    tu_json *json = tu_json_over(text);
    if (json) {
        json->kind = TU_JSON_NULL;
        json->depth = 1;
    }
    return json;
}

void tu_json_pass_items(tu_json *json, size_t size, int64_t lines)
{
    json->at += size;
    json->line += lines;
}

bool tu_json_says(const tu_json *json, const char *text)
{
    return json->text.size == strlen(text) && tu_starts_with(json->text, text, json->text.size);
}

tu_json_kind tu_json_opening(tu_bytes text)
{
    if (pass_mark(&text, '{'))
        return TU_JSON_OBJECT;
    return pass_mark(&text, '[') ? TU_JSON_LIST : TU_JSON_START;
}

bool tu_json_is_likely(tu_bytes text)
{
    if (!pass_mark(&text, '['))
        return pass_mark(&text, '{');
    text = after_blanks(text);
    for (size_t i = 0; i < TU_COUNT(words); i++) {
        if (tu_starts_with(text, words[i].text, strlen(words[i].text)))
            return true;
    }
    return text.size == 0 || strchr("[]{\"-0123456789", *text.data);
}

bool tu_json_has_lines(const char *text)
{
    return strstr(text, "}\n{");
}

/* A word between quotes, the first not escaped, is a string; and before a colon it is a name. */
const char *tu_json_member(const char *text, const char *name)
{
    const size_t size = strlen(name);
    for (const char *at = text; (at = strstr(at, name)); at += size) {
        if (at - text < 2 || at[-2] == '\\' || at[-1] != '"' || at[size] != '"')
            continue;
        const char *after = at + size + 1;
        while (is_blank((unsigned char)*after))
            after++;
        if (*after == ':')
            return after + 1;
    }
    return NULL;
}

/* Takes a byte that is no line break, and tells whether it closes the value. */
static inline bool skim_byte(tu_json_extent *value, unsigned char byte)
{
    if (value->in_string) {
        value->in_string = value->is_escaped || byte != '"';
        value->is_escaped = !value->is_escaped && byte == '\\';
    } else if (byte > ' ') {
        value->in_string = byte == '"';
        value->awaits_value = byte == ':' || byte == ',' || byte == '[';
        if (byte == '{' || byte == '[')
            value->depth++;
        if (byte == '}' || byte == ']')
            return --value->depth <= 0;
    }
    return false;
}

bool tu_json_skim(tu_json_extent *value, tu_bytes text)
{
    tu_json_extent seen = *value; /* A copy stays in registers. */
    bool has_ended = false;
    while (!has_ended && seen.size < text.size) {
        const unsigned char byte = text.data[seen.size++];
        if (byte == '\n') {
            seen.lines++;
            has_ended = seen.in_string || seen.depth == 0;
            break;
        }
        has_ended = skim_byte(&seen, byte);
    }
    *value = seen;
    return has_ended;
}
