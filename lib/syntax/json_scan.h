/* JSON's grammar: that of RFC 8259, with NaN, Infinity and -Infinity, which Python writes. The
 * scanner checks it and hands out a token at a time. Text that is cut or damaged can be skimmed. */
#ifndef TU_SYNTAX_JSON_SCAN_H
#define TU_SYNTAX_JSON_SCAN_H

#include "io/input.h"
#include "syntax/decimal.h"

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
 * least `wanted` bytes, or all. The second guesses where in it, from `at` on, an item ends; else 0.
 * The third starts a parser on some of that text, as if after an item at depth 1; the fourth moves
 * past the text that such a parser has found to be whole items. */
bool tu_json_ahead(tu_json *json, size_t wanted, tu_bytes *text);
size_t tu_json_guess_item_end(tu_bytes text, size_t at);
tu_json *tu_json_over_items(tu_bytes text);
void tu_json_pass_items(tu_json *json, size_t size, int64_t lines);

/* Whether the latest token's text is this. */
bool tu_json_says(const tu_json *json, const char *text);

/* The rest is for skimming, which checks nothing and sets no error. */

/* TU_JSON_OBJECT or TU_JSON_LIST if the text opens one; else TU_JSON_START. */
tu_json_kind tu_json_opening(tu_bytes text);

/* Whether it opens an object, or a list whose first item starts like a value. */
bool tu_json_is_likely(tu_bytes text);

/* Whether an object ends a line and another starts the next, as cannot be within one value. */
bool tu_json_has_lines(const char *text);

/* The text from the value on of the first member of this name, at any depth; else NULL. The name is
 * a word, and is not found where it is spelled with escapes. */
const char *tu_json_member(const char *text, const char *name);

/* How much of a value has been skimmed. It starts as zeros. */
typedef struct {
    size_t size;
    int64_t lines;
    int64_t depth;
    bool awaits_value; /* After a colon, a comma or the start of a list. */
    bool in_string;
    bool is_escaped;
} tu_json_extent;

/* Goes on in a text that starts with the value, to the end of the value, a line or the text, and
 * tells whether it is the first. A line break ends what cannot go on: an open string, or something
 * that is no list or object. */
bool tu_json_skim(tu_json_extent *value, tu_bytes text);

#endif
