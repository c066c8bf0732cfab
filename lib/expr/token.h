/* Cuts a program's text into tokens, and words the errors that point into it. */
#ifndef TU_EXPR_TOKEN_H
#define TU_EXPR_TOKEN_H

#include "core/tensor.h"

/* Part of the text. */
typedef struct {
    const char *begin;
    const char *end;
} tu_span;

typedef enum {
    TU_TOKEN_END,
    TU_TOKEN_MARK, /* An operator or punctuation. A line break that ends a statement is one. */
    TU_TOKEN_WORD,
    TU_TOKEN_NAME,    /* In backquotes. */
    TU_TOKEN_LITERAL, /* A number, or text in quotes. */
} tu_token_kind;

typedef struct {
    tu_token_kind kind;
    tu_span span;
    const char *text;  /* Without any backquotes. */
    tu_tensor *tensor; /* A literal's value: i64, f64, c128 or text. */
} tu_token;

/* All the tokens, of which the last is the end. The scope owns them. */
const tu_token *tu_tokenise(const char *text);

/* Puts the span's line, column and first words before the last error. Returns NULL. */
void *tu_blame_span(const char *text, tu_span span);

#endif
