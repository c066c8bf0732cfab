/* The one place where text becomes UTF-8. A file's encoding is that of its byte order mark, else
 * that of --encoding (core/encoding.h), else that of its XML declaration, else UTF-8. */
#ifndef TU_IO_UNICODE_H
#define TU_IO_UNICODE_H

#include <string.h>

#include "io/input.h"

static inline tu_bytes tu_string_bytes(const char *string)
{
    return (tu_bytes){(const unsigned char *)string, strlen(string)};
}

bool tu_is_utf8(tu_bytes text);

/* Fails, and names --encoding, unless the text is UTF-8. */
bool tu_check_utf8(tu_bytes text);

/* Fails, as a wrong call, unless iconv knows the encoding. Accepts NULL. */
bool tu_check_encoding(const char *name);

/* The rest of a file of any size, as UTF-8 without a byte order mark. A file that should be UTF-8
 * already passes unchecked: the caller gives what it keeps as text to tu_check_utf8. */
tu_input *tu_utf8_input(tu_input *input);

/* The same for a whole file in memory. The text lasts as long as the file and the scope. */
bool tu_decode_text(tu_bytes file, tu_bytes *text);

/* The same for the start of a file, to tell its kind by: it leaves out what it cannot decode. */
tu_bytes tu_decode_head(tu_bytes head);

/* The same for text whose encoding is known. */
bool tu_decode_from(const char *encoding, tu_bytes bytes, tu_bytes *text);

/* A string of UTF-8 without the byte order mark that it may start with. */
const char *tu_after_mark(const char *text);

/* Whether --encoding names another than UTF-8. What is written beside files in that encoding must
 * not be taken for it: tu_mark_as_utf8 puts a byte order mark before text that is not ASCII. */
bool tu_names_other_encoding(void);
bool tu_mark_as_utf8(tu_bytes *text);

#endif
