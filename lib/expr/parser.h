/* What the parts of the parser share. */
#ifndef TU_EXPR_PARSER_H
#define TU_EXPR_PARSER_H

#include <string.h>

#include "core/text.h"
#include "expr/syntax.h"

enum { DEEPEST = 500, HEAVIEST = 1 << 22 };

#define TOO_LARGE "the expression is too deep or too long; cut it into statements"

typedef struct {
    const char *text;
    const tu_token *next;
    int depth;
} parser;

static inline bool is(const tu_token *token, const char *text)
{
    return (token->kind == TU_TOKEN_MARK || token->kind == TU_TOKEN_WORD) &&
           strcmp(token->text, text) == 0;
}

static inline bool is_name(const tu_token *token)
{
    return token->kind == TU_TOKEN_NAME ||
           (token->kind == TU_TOKEN_WORD && tu_choice_index("and|or|not", token->text) < 0);
}

static inline bool accept(parser *p, const char *text)
{
    const bool found = is(p->next, text);
    p->next += found;
    return found;
}

static inline void *complain(const parser *p, const char *complaint)
{
    tu_error_set(TU_ERROR_USAGE, "%s", complaint);
    return tu_blame_span(p->text, p->next->span);
}

static inline tu_syntax *new_node(tu_syntax_kind kind, tu_span span)
{
    tu_syntax *node = tu_alloc(1, sizeof *node);
    if (!node || !tu_array_scoped(&node->children))
        return NULL;
    node->kind = kind;
    node->span = span;
    node->weight = 1;
    return node;
}

static inline bool adopt(const parser *p, tu_syntax *parent, tu_syntax *child)
{
    if (!parent || !child)
        return false;
    parent->height = (int)tu_max(parent->height, child->height + 1);
    parent->weight += child->weight;
    if (parent->height > DEEPEST || parent->weight > HEAVIEST)
        return complain(p, TOO_LARGE);
    return tu_array_push(&parent->children, child);
}

/* The node reaches to the last token that was taken. */
static inline tu_syntax *finish(const parser *p, tu_syntax *node)
{
    node->span.end = p->next[-1].span.end;
    return node->kind != TU_SYNTAX_CALL || tu_bind_call(p->text, node) ? node : NULL;
}

/* An expression, as it may stand in a list. */
tu_syntax *tu_parse_element(parser *p);

/* A statement such as a, b = value. */
bool tu_starts_unpacking(const tu_token *token);
tu_syntax *tu_parse_unpacking(parser *p);

#endif
