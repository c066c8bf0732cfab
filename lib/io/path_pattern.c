#include "io/path_pattern.h"

#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <string.h>

#include "core/element.h"
#include "core/intern.h"
#include "io/member_path.h"
#include "io/paths.h"

/* What a pair of braces holds: NAME[:[0WIDTH][d|.DECIMALSf]]. */
typedef struct {
    const char *name;
    int width;
    int decimals; /* -1 for as many as it takes. */
    bool is_whole;
    bool has_format;
} place;

/* What the path holds next: a pair of braces with something between them, or one character. */
typedef struct {
    size_t length;
    bool is_place;
} piece;

static piece next_piece(const char *at)
{
    if ((at[0] == '{' || at[0] == '}') && at[1] == at[0])
        return (piece){2, false};
    const size_t inner = at[0] == '{' ? strcspn(at + 1, "{}") : 0;
    return inner > 0 && at[1 + inner] == '}' ? (piece){inner + 2, true} : (piece){1, false};
}

static int take_number(const char **at)
{
    int number = 0;
    for (; isdigit((unsigned char)**at) && number < NAME_MAX; ++*at)
        number = 10 * number + (**at - '0');
    return number;
}

static bool parse_place(const char *text, size_t length, place *found)
{
    char *name = tu_copy_string(text + 1, length - 2);
    char *colon = name ? strrchr(name, ':') : NULL;
    *found = (place){name, .decimals = -1, .has_format = colon};
    if (!colon)
        return name;
    *colon = '\0';
    const char *at = colon + 1;
    found->width = *at == '0' ? take_number(&at) : 0;
    if (at[0] == '.' && isdigit((unsigned char)at[1])) {
        at++;
        found->decimals = take_number(&at);
    }
    found->is_whole = found->decimals < 0 && *at == 'd';
    return strcmp(at + found->is_whole, found->decimals < 0 ? "" : "f") == 0 ||
           tu_fail_usage("the path has %.*s, but a number's format is like {%s:03} or {%s:.2f}; "
                         "{{ and }} are plain braces",
                         (int)length, text, name, name);
}

bool tu_is_path_pattern(const char *path)
{
    while (*path && !next_piece(path).is_place)
        path += next_piece(path).length;
    return *path;
}

bool tu_pattern_fields(const char *pattern, tu_words *names, bool *has_number)
{
    *names = (tu_words){tu_alloc(strlen(pattern), sizeof(char *)), 0};
    *has_number = false;
    for (piece next; names->items && *pattern; pattern += next.length) {
        next = next_piece(pattern);
        place found;
        if (!next.is_place)
            continue;
        if (!parse_place(pattern, next.length, &found))
            return false;
        if (strcmp(found.name, "n") == 0)
            *has_number = true;
        else if (!tu_words_have(names, found.name))
            names->items[names->count++] = found.name;
    }
    return names->items;
}

bool tu_pattern_has_only_key(const char *pattern)
{
    tu_words names;
    bool has_number = false;
    return tu_pattern_fields(pattern, &names, &has_number) && !has_number && names.count == 1 &&
           strcmp(names.items[0], "key") == 0 && tu_path_for_key(pattern, "key", 0);
}

bool tu_copy_pattern_fields(const char *pattern, const tu_record *from, tu_record *to)
{
    tu_words names;
    bool has_number = false;
    bool ok = tu_pattern_fields(pattern, &names, &has_number);
    for (size_t i = 0; ok && i < names.count; i++) {
        tu_tensor *value = tu_record_get(from, names.items[i]);
        if (value && !tu_record_get(to, names.items[i]))
            ok = tu_record_add(to, names.items[i], value);
    }
    return ok;
}

const char *tu_pattern_folder(const char *pattern)
{
    const char *doubled = strstr(pattern, "}}");
    const int64_t plain =
        tu_min((int64_t)strcspn(pattern, "{"), doubled ? doubled - pattern : INT_MAX);
    const char *slash = memrchr(pattern, '/', (size_t)plain);
    return slash ? tu_sprintf("%.*s", (int)(slash - pattern) + 1, pattern) : ".";
}

static bool add_text(tu_text *path, const place *at, const tu_tensor *value)
{
    const char *text = tu_string_at(value, 0);
    tu_words parts;
    if (!text || !tu_split(text, '/', &parts))
        return false;
    if (at->has_format)
        return tu_fail("%s is text, so {%s} takes no format", at->name, at->name);
    bool is_plain = strlen(text) == tu_text_at(value, 0).size;
    for (size_t i = 0; i < parts.count; i++)
        is_plain &= tu_choice_index("|.|..", parts.items[i]) < 0;
    tu_text_printf(path, "%s", text);
    return is_plain ||
           tu_fail("the %s '%s' cannot name a file inside the output folder", at->name, text);
}

static bool add_number(tu_text *path, const place *at, const tu_tensor *value)
{
    const long double number = tu_exact_at(value, 0);
    if (tu_is_complex(value->dtype) || (at->is_whole && number != floorl(number)))
        return tu_fail("{%s} needs a %s number, not %s", at->name, at->is_whole ? "whole" : "real",
                       tu_number_at(value, 0).text);
    const char *digits = at->decimals < 0 && !at->is_whole
                             ? tu_string_at(value, 0)
                             : tu_sprintf("%.*Lf", (int)tu_max(at->decimals, 0), number);
    if (!digits)
        return false;
    const bool has_sign = *digits == '-';
    tu_text_add(path, "-", has_sign);
    for (size_t length = strlen(digits); length < (size_t)at->width; length++)
        tu_text_add(path, "0", 1);
    tu_text_printf(path, "%s", digits + has_sign);
    return true;
}

static const tu_tensor *find_value(const char *name, const tu_record *record, int64_t number)
{
    if (strcmp(name, "n") == 0)
        return tu_tensor_from(TU_I64, TU_SCALAR, &number);
    if (strcmp(name, "key") == 0 && !tu_record_get(record, name)) {
        if (!record->from.file)
            return tu_fail_null("{key} needs a key field or a named input file; use {n}");
        const char *stem = tu_path_stem(tu_file_of(record->from.file));
        return stem ? tu_tensor_string(stem) : NULL;
    }
    const tu_tensor *value = tu_record_need(record, name);
    if (!value)
        return tu_fail_in_null("{%s} in the path, where {{ and }} would be plain braces", name);
    return value->shape.rank == 0
               ? value
               : tu_fail_null("{%s} needs one %s, but the record has %s of them; use {n}", name,
                              name, TU_SHAPE_TEXT(&value->shape));
}

static bool add_place(tu_text *path, const place *at, const tu_record *record, int64_t number)
{
    const tu_tensor *value = find_value(at->name, record, number);
    return value && (value->dtype == TU_TEXT ? add_text : add_number)(path, at, value);
}

const char *tu_path_for_record(const char *pattern, const tu_record *record, int64_t number)
{
    tu_text *path = tu_text_new();
    for (piece next; path && *pattern; pattern += next.length) {
        next = next_piece(pattern);
        place at;
        if (!next.is_place)
            tu_text_add(path, pattern, 1);
        else if (!parse_place(pattern, next.length, &at) || !add_place(path, &at, record, number))
            return NULL;
    }
    const char *whole = path ? tu_text_string(path) : NULL;
    return whole && strcmp(whole, "-") == 0 ? "./-" : whole;
}

const char *tu_path_for_key(const char *pattern, const char *key, int64_t number)
{
    tu_record *record = key ? tu_record_new() : NULL;
    return record && tu_record_add(record, "key", tu_tensor_string(key))
               ? tu_path_for_record(pattern, record, number)
               : NULL;
}

const char *tu_literal_path(const char *path)
{
    if (!strpbrk(path, "{}"))
        return path;
    TU_SCOPE;
    const char *plain = tu_path_for_key(path, "", 0);
    return plain ? tu_intern(plain) : NULL;
}
