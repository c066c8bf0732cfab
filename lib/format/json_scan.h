/* The one JSON parser: it checks the grammar, and hands out a token at a time. It follows RFC 8259,
 * and also knows NaN, Infinity and -Infinity, which Python writes. */
#ifndef TU_FORMAT_JSON_SCAN_H
#define TU_FORMAT_JSON_SCAN_H

#include "format/decimal.h"
#include "format/input.h"

enum { TU_JSON_MOST_DEPTH = 512 };

typedef enum {
    TU_JSON_START, /* Nothing has been read yet. */
    TU_JSON_NULL,  /* Its number is NaN. */
    TU_JSON_BOOL,  /* Its number is 0 or 1. */
    TU_JSON_NUMBER,
    TU_JSON_STRING,
    TU_JSON_NAME, /* Of an object's member. Its value comes next. */
    TU_JSON_LIST,
    TU_JSON_OBJECT,
    TU_JSON_LIST_END,
    TU_JSON_OBJECT_END,
    TU_JSON_END, /* Of the text, which held one value. */
} tu_json_kind;

typedef struct {
    /* The latest token. Its text lasts until the next: a string's or a name's UTF-8, or a number
     * as it was written. */
    tu_json_kind kind;
    tu_bytes text;
    tu_decimal number;
    int depth;    /* How many lists and objects are open. */
    int64_t line; /* From 1. */

    bool allows_comments; /* As in C. For the caller to set. */

    tu_input *input; /* NULL once `end` is the end of all. */
    const unsigned char *begin;
    const unsigned char *at;
    const unsigned char *end;
    tu_text *unescaped;
    bool is_object[TU_JSON_MOST_DEPTH + 1];
} tu_json;

/* The scope owns these. The second holds only a small part of the input at a time. */
tu_json *tu_json_over(tu_bytes text);
tu_json *tu_json_from(tu_input *input);

/* Moves to the next token. After a failure only `line` is of use. */
bool tu_json_next(tu_json *json);

/* Moves to the last token of the value that the latest token starts. */
bool tu_json_skip(tu_json *json);

/* For sharing a long list among threads. After an item, the first gives the text that follows: at
 * least `wanted` bytes, or all. The second starts a parser on some of that text, as if after an
 * item at depth 1; the third moves past the text that such a parser has found to be whole items. */
bool tu_json_ahead(tu_json *json, size_t wanted, tu_bytes *text);
tu_json *tu_json_over_items(tu_bytes text);
void tu_json_pass_items(tu_json *json, size_t size, int64_t lines);

/* Whether the latest token's text is this. */
bool tu_json_says(const tu_json *json, const char *text);

#endif
