#include "io/path_pattern.h"

#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>

/* The length of the {n} or {n:0WIDTH} that the text starts with, else 0. */
static size_t match_number(const char *text, int *width)
{
    *width = 0;
    if (strncmp(text, "{n}", 3) == 0)
        return 3;
    if (strncmp(text, "{n:0", 4) != 0)
        return 0;
    const char *at = text + 4;
    for (; isdigit((unsigned char)*at) && *width < NAME_MAX; at++)
        *width = 10 * *width + (*at - '0');
    at += *at == 'd';
    return *at == '}' ? (size_t)(at + 1 - text) : 0;
}

bool tu_is_path_pattern(const char *path)
{
    int width = 0;
    for (const char *at = path; *at; at++) {
        if (match_number(at, &width) > 0)
            return true;
    }
    return strstr(path, "{key}");
}

const char *tu_pattern_folder(const char *pattern)
{
    const char *slash = memrchr(pattern, '/', strcspn(pattern, "{"));
    return slash ? tu_sprintf("%.*s", (int)(slash - pattern) + 1, pattern) : ".";
}

static bool check_key(const char *key)
{
    tu_words parts;
    if (!tu_split(key, '/', &parts))
        return false;
    for (size_t i = 0; i < parts.count; i++) {
        if (tu_choice_index("|.|..", parts.items[i]) >= 0)
            return tu_fail("the key '%s' cannot name a file inside the output folder", key);
    }
    return true;
}

const char *tu_path_for_key(const char *pattern, const char *key, int64_t number)
{
    tu_text *path = tu_text_new();
    if (!path || !key || !check_key(key))
        return NULL;
    while (*pattern) {
        int width = 0;
        const size_t length = match_number(pattern, &width);
        if (strncmp(pattern, "{key}", 5) == 0) {
            tu_text_printf(path, "%s", key);
            pattern += 5;
        } else if (length > 0) {
            tu_text_printf(path, "%0*" PRId64, width, number);
            pattern += length;
        } else {
            tu_text_add(path, pattern++, 1);
        }
    }
    return tu_text_string(path);
}

const char *tu_path_for_record(const char *pattern, const tu_record *record, int64_t number)
{
    const tu_tensor *key = tu_record_get(record, "key");
    if (!strstr(pattern, "{key}"))
        return tu_path_for_key(pattern, "unused", number);
    if (key && key->shape.rank > 0)
        return tu_fail_null("{key} needs one key, but the record has %s of them; use {n}",
                            TU_SHAPE_TEXT(&key->shape));
    if (!key && !record->from.file)
        return tu_fail_null("{key} needs a key field or a named input file; use {n}");
    return tu_path_for_key(pattern, key ? tu_record_key(record) : tu_path_stem(record->from.file),
                           number);
}
