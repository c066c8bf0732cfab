/* Strings: building, splitting, and numbers to and from text. */
#ifndef TU_CORE_TEXT_H
#define TU_CORE_TEXT_H

#include <stdint.h>

#include "core/scope.h"

/* A growing string. Appending never reports failure; tu_text_string does, once. */
typedef struct {
    tu_object object;
    char *data;
    size_t length;
    size_t capacity;
    bool failed;
} tu_text;

tu_text *tu_text_new(void);
void tu_text_add(tu_text *text, const void *bytes, size_t size);
void tu_text_printf(tu_text *text, const char *format, ...) TU_PRINTF(2);

/* Appends a code point as UTF-8; one that UTF-8 cannot hold becomes U+FFFD. */
void tu_text_add_code_point(tu_text *text, uint32_t code);

/* The size of the UTF-8 character at the start of `size` bytes, and its code; 0 if none is there.
 */
size_t tu_next_code_point(const unsigned char *bytes, size_t size, uint32_t *code);

static inline bool tu_is_control(uint32_t code)
{
    return code < ' ' || (code >= 0x7F && code < 0xA0);
}

/* Makes text safe for a terminal, in place: each byte of a control character, or of what is not
 * UTF-8, becomes '?'. The characters in `kept`, such as "\n", stay. */
void tu_hide_controls(char *text, size_t size, const char *kept);

/* The string so far, valid until the next append; NULL if memory ran out on the way. */
const char *tu_text_string(const tu_text *text);

/* A formatted string that the scope owns. */
char *tu_sprintf(const char *format, ...) TU_PRINTF(1);

typedef struct {
    const char **items;
    size_t count;
} tu_words;

/* Cuts text at every separator, into words that the scope owns. "" gives one empty word. */
bool tu_split(const char *text, char separator, tu_words *words);

bool tu_words_have(const tu_words *words, const char *word);

/* The position of a word in a list such as "a|b|c", or -1. */
int tu_choice_index(const char *choices, const char *word);

/* Whether the whole text is such a number. They set no error. */
bool tu_parse_int(const char *text, int64_t *value);
bool tu_parse_real(const char *text, double *value);

/* A path's last part without its extension (and without .gz before that), owned by the scope. */
char *tu_path_stem(const char *path);

#endif
