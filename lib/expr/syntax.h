/* A program as a tree, which the scope owns. */
#ifndef TU_EXPR_SYNTAX_H
#define TU_EXPR_SYNTAX_H

#include "core/array.h"
#include "expr/token.h"

typedef enum {
    TU_SYNTAX_LITERAL,
    TU_SYNTAX_NONE,
    TU_SYNTAX_ELLIPSIS,
    TU_SYNTAX_NAME,
    TU_SYNTAX_LIST,   /* Also a tuple, and the whole program. */
    TU_SYNTAX_SLICE,  /* Start, stop and step. */
    TU_SYNTAX_INDEX,  /* A tensor, then its subscripts. */
    TU_SYNTAX_CALL,   /* Also an operator. Once bound, it has a child for each parameter. */
    TU_SYNTAX_ASSIGN, /* Also a lone expression, which has no name. */
    TU_SYNTAX_UNPACK, /* A value, then for each item an empty assignment, None for _, or ... for *_.
                       */
} tu_syntax_kind;

typedef struct tu_syntax {
    tu_syntax_kind kind;
    tu_span span;
    const char *name;
    const char *keyword; /* For an argument that was given with one. */
    tu_tensor *tensor;   /* A literal's value, or what a name such as pi means if nothing has it. */
    const struct tu_function *function;
    const struct tu_syntax *parameters; /* Those of the function's signature that have names. */
    bool is_tuple;    /* A list in parentheses; or an index with no comma, which a tuple fills. */
    bool is_operator; /* A call that was written between its operands. */
    TU_ARRAY(struct tu_syntax *) children;
    int height;
    int64_t weight; /* The nodes in it, counting a shared one each time. */
} tu_syntax;

struct tu_expr {
    const char *text;
    const tu_syntax *statements;
};

/* A list of statements, with every call bound. A mistake is a usage error. */
const tu_syntax *tu_parse_program(const char *text);

/* The parameters in a function's signature: each a name, or a default with its keyword. */
tu_syntax *tu_parse_signature(const char *text);

/* Finds the function that a call names, and puts its arguments and their defaults in order. An
 * error points into the text. */
bool tu_bind_call(const char *text, tu_syntax *call);

/* Whether the tree has a name, or an assignment, with this name; NULL stands for any. */
bool tu_syntax_mentions(const tu_syntax *node, tu_syntax_kind kind, const char *name);

/* How often the elements are needed that an assignment gives a name, or that it has at the start
 * (NULL): by later statements, and once more if it keeps them to the end. */
int tu_syntax_uses(const tu_syntax *statements, const tu_syntax *assignment, const char *name);

const char *tu_parameter_name(const tu_syntax *call, size_t index);

#endif
