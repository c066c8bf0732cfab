#include "io/text_file.h"

#include <ctype.h>
#include <string.h>

#include "io/paths.h"
#include "io/unicode.h"

char *tu_plain_lines(tu_bytes bytes)
{
    char *text = tu_alloc(bytes.size + 1, 1);
    char *end = text;
    for (size_t i = 0; text && i < bytes.size; i++) {
        const unsigned char byte = bytes.data[i];
        if (byte == 0)
            return tu_fail_null("it has a zero byte: it is no text, or needs --encoding UTF-16LE");
        if (byte != '\n' || i == 0 || bytes.data[i - 1] != '\r')
            *end++ = (char)(byte == '\r' ? '\n' : byte);
    }
    return text;
}

char *tu_plain_text(tu_bytes bytes)
{
    return tu_plain_lines(tu_decode_head(bytes));
}

char *tu_whole_text(tu_bytes bytes)
{
    char *text = tu_decode_text(bytes, &bytes) ? tu_plain_lines(bytes) : NULL;
    size_t line = 1;
    for (const char *at = text; at && *at; line++) {
        const size_t length = strcspn(at, "\n");
        if (!tu_check_utf8((tu_bytes){(const unsigned char *)at, length}))
            return tu_fail_in_null("line %zu", line);
        at += length + (at[length] == '\n');
    }
    return text;
}

char *tu_read_text(const char *path)
{
    const tu_tensor *bytes = tu_read_file(path);
    if (!bytes)
        return NULL;
    char *text = tu_whole_text(tu_tensor_bytes(bytes));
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
