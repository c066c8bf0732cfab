#include "core/text.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/array.h"

static void destroy(void *object)
{
    free(((tu_text *)object)->data);
}

tu_text *tu_text_new(void)
{
    return tu_object_new(sizeof(tu_text), destroy);
}

static bool reserve(tu_text *text, size_t more)
{
    if (!text->failed && !tu_array_grow(&text->data, &text->capacity, text->length + more + 1, 1))
        text->failed = true;
    return !text->failed;
}

void tu_text_add(tu_text *text, const void *bytes, size_t size)
{
    if (size == 0 || !reserve(text, size))
        return;
    memcpy(text->data + text->length, bytes, size);
    text->length += size;
    text->data[text->length] = '\0';
}

__attribute__((format(printf, 2, 0))) static void add_formatted(tu_text *text, const char *format,
                                                                va_list arguments)
{
    char brief[256];
    va_list again;
    va_copy(again, arguments);
    const size_t size = (size_t)vsnprintf(brief, sizeof brief, format, arguments);
    if (size < sizeof brief) {
        tu_text_add(text, brief, size);
    } else if (reserve(text, size)) {
        vsnprintf(text->data + text->length, size + 1, format, again);
        text->length += size;
    }
    va_end(again);
}

void tu_text_printf(tu_text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_formatted(text, format, arguments);
    va_end(arguments);
}

static bool is_character(uint32_t code)
{
    return code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF);
}

void tu_text_add_code_point(tu_text *text, uint32_t code)
{
    static const unsigned char lead[] = {0x00, 0xC0, 0xE0, 0xF0};
    if (!is_character(code))
        code = 0xFFFD;
    const int following = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    unsigned char bytes[4] = {(unsigned char)(lead[following] | code >> (6 * following))};
    for (int i = 1; i <= following; i++)
        bytes[i] = (unsigned char)(0x80 | ((code >> (6 * (following - i))) & 0x3F));
    tu_text_add(text, bytes, (size_t)following + 1);
}

size_t tu_next_code_point(const unsigned char *bytes, size_t size, uint32_t *code)
{
    static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
    *code = bytes[0];
    if (*code < 0x80)
        return 1;
    const size_t following = 1U + (*code >= 0xE0) + (*code >= 0xF0);
    if (*code < 0xC0 || *code > 0xF4 || following >= size)
        return 0;
    *code &= 0x3FU >> following;
    for (size_t i = 1; i <= following; i++) {
        if ((bytes[i] & 0xC0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes[i] & 0x3F);
    }
    return *code >= least[following] && is_character(*code) ? following + 1 : 0;
}

void tu_hide_controls(char *text, size_t size, const char *kept)
{
    for (size_t at = 0; at < size;) {
        uint32_t code = 0;
        const size_t length = tu_next_code_point((unsigned char *)text + at, size - at, &code);
        if (length == 0 || (tu_is_control(code) && !(code && strchr(kept, (int)code))))
            text[at++] = '?';
        else
            at += length;
    }
}

const char *tu_text_string(const tu_text *text)
{
    if (text->failed)
        return tu_out_of_memory(text->length);
    return text->length ? text->data : "";
}

char *tu_sprintf(const char *format, ...)
{
    tu_text *text = tu_text_new();
    if (!text || !reserve(text, 0))
        return NULL;
    text->data[0] = '\0';
    va_list arguments;
    va_start(arguments, format);
    add_formatted(text, format, arguments);
    va_end(arguments);
    return text->failed ? NULL : text->data;
}

bool tu_split(const char *text, char separator, tu_words *words)
{
    size_t count = 1;
    for (const char *at = text; *at; at++)
        count += *at == separator;
    char *copy = tu_sprintf("%s", text);
    words->items = tu_alloc(count, sizeof(char *));
    if (!copy || !words->items)
        return false;
    const char separators[] = {separator, '\0'};
    for (words->count = 0; words->count < count; words->count++)
        words->items[words->count] = strsep(&copy, separators);
    return true;
}

bool tu_words_have(const tu_words *words, const char *word)
{
    for (size_t i = 0; i < words->count; i++) {
        if (strcmp(words->items[i], word) == 0)
            return true;
    }
    return false;
}

int tu_choice_index(const char *choices, const char *word)
{
    const size_t length = strlen(word);
    for (int index = 0;; index++) {
        const size_t span = strcspn(choices, "|");
        if (span == length && memcmp(choices, word, length) == 0)
            return index;
        if (!choices[span])
            return -1;
        choices += span + 1;
    }
}

static bool starts_well(const char *text)
{
    return *text && !isspace((unsigned char)*text);
}

bool tu_parse_int(const char *text, int64_t *value)
{
    char *end = NULL;
    errno = 0;
    *value = strtoll(text, &end, 10);
    return starts_well(text) && !*end && errno == 0;
}

bool tu_parse_real(const char *text, double *value)
{
    char *end = NULL;
    errno = 0;
    *value = strtod(text, &end);
    return starts_well(text) && !*end && !(errno == ERANGE && isinf(*value));
}

char *tu_path_stem(const char *path)
{
    size_t end = strlen(path);
    while (end > 0 && path[end - 1] == '/')
        end--;
    const char *slash = memrchr(path, '/', end);
    const char *name = slash ? slash + 1 : path;
    char *stem = tu_sprintf("%.*s", (int)(path + end - name), name);
    bool strip = stem;
    while (strip) {
        char *dot = strrchr(stem, '.');
        if (!dot || dot == stem)
            break;
        strip = strcasecmp(dot, ".gz") == 0;
        *dot = '\0';
    }
    return stem;
}
