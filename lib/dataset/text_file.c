#include "dataset/text_file.h"

#include <ctype.h>
#include <string.h>

#include "core/text.h"
#include "dataset/paths.h"
#include "format/unicode.h"

/* Windows-1252 is Latin-1 but for these, from 0x80 on. */
static uint32_t western_code_point(unsigned char byte)
{
    static const uint16_t extras[32] = {
        0x20AC, 0x81,   0x201A, 0x192,  0x201E, 0x2026, 0x2020, 0x2021, 0x2C6,  0x2030, 0x160,
        0x2039, 0x152,  0x8D,   0x17D,  0x8F,   0x90,   0x2018, 0x2019, 0x201C, 0x201D, 0x2022,
        0x2013, 0x2014, 0x2DC,  0x2122, 0x161,  0x203A, 0x153,  0x9D,   0x17E,  0x178};
    return byte >= 0x80 && byte < 0xA0 ? extras[byte - 0x80] : byte;
}

static bool from_western(tu_bytes *bytes)
{
    tu_text *text = tu_text_new();
    for (size_t i = 0; text && i < bytes->size; i++)
        tu_text_add_code_point(text, western_code_point(bytes->data[i]));
    if (!text || !tu_text_string(text))
        return false;
    *bytes = (tu_bytes){(const unsigned char *)text->data, text->length};
    return true;
}

char *tu_plain_text(tu_bytes bytes)
{
    if (!tu_decode_text(bytes, &bytes) || (!tu_is_utf8(bytes) && !from_western(&bytes)))
        return NULL;
    char *text = tu_alloc(bytes.size + 1, 1);
    char *end = text;
    for (size_t i = 0; text && i < bytes.size; i++) {
        const unsigned char byte = bytes.data[i];
        if (byte == 0)
            return tu_fail_null("it is not a text file: it has a zero byte");
        if (byte != '\n' || i == 0 || bytes.data[i - 1] != '\r')
            *end++ = (char)(byte == '\r' ? '\n' : byte);
    }
    return text;
}

char *tu_read_text(const char *path)
{
    const tu_tensor *bytes = tu_read_file(path);
    if (!bytes)
        return NULL;
    char *text = tu_plain_text(tu_tensor_bytes(bytes));
    return text ? text : tu_fail_in_null("%s", path);
}

char *tu_trim(char *text)
{
    size_t length = strlen(text);
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        text[--length] = '\0';
    while (isspace((unsigned char)*text))
        text++;
    return text;
}

char *tu_read_head(const char *path)
{
    tu_input *input = tu_is_file(path) ? tu_input_open(path, NULL) : NULL;
    tu_bytes head;
    if (!input || !tu_input_peek(input, TU_HEAD_SIZE, &head))
        return NULL;
    head.size = (size_t)tu_min((int64_t)head.size, TU_HEAD_SIZE);
    return tu_plain_text(head);
}

char *tu_next_line(char **text)
{
    return *text && **text ? tu_trim(strsep(text, "\n")) : NULL;
}
