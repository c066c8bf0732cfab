/* The encodings that text files come in. */
#ifndef TU_FORMAT_UNICODE_H
#define TU_FORMAT_UNICODE_H

#include <string.h>

#include "format/input.h"

static inline tu_bytes tu_string_bytes(const char *string)
{
    return (tu_bytes){(const unsigned char *)string, strlen(string)};
}

bool tu_is_utf8(tu_bytes text);

/* Whether a file that starts so is UTF-16: by its byte order mark, or by ASCII letters that
 * alternate with zeros. */
bool tu_is_utf16(tu_bytes head);

/* Drops a byte order mark, and turns UTF-16 into UTF-8 that the scope owns. */
bool tu_decode_text(tu_bytes file, tu_bytes *text);

/* For a file of any size: the input without its byte order mark, or as UTF-8 if it is UTF-16. */
tu_input *tu_utf8_input(tu_input *input);

#endif
