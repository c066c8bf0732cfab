/* Recursive descent, with Python's precedence. Every operator becomes a call of a function. */
#include <math.h>
#include <string.h>

#include "expr/functions.h"
#include "expr/parser.h"

#define ATTRIBUTES "T|shape|size|ndim|real|imag"

typedef enum {
    OR,
    AND,
    NOT,
    COMPARISON,
    BIT_OR,
    BIT_XOR,
    BIT_AND,
    SUM,
    PRODUCT,
    SIGN,
    POWER
} level;

typedef struct {
    const char *mark;
    const char *function;
    level level;
} infix_operator;

static const infix_operator infixes[] = {
    {"or", "logical_or", OR},      {"and", "logical_and", AND},
    {"<", "less", COMPARISON},     {"<=", "less_equal", COMPARISON},
    {">", "greater", COMPARISON},  {">=", "greater_equal", COMPARISON},
    {"==", "equal", COMPARISON},   {"!=", "not_equal", COMPARISON},
    {"|", "bitwise_or", BIT_OR},   {"^", "bitwise_xor", BIT_XOR},
    {"&", "bitwise_and", BIT_AND}, {"+", "add", SUM},
    {"-", "subtract", SUM},        {"*", "multiply", PRODUCT},
    {"/", "divide", PRODUCT},      {"//", "floor_divide", PRODUCT},
    {"%", "mod", PRODUCT},         {"@", "matmul", PRODUCT},
    {"**", "power", POWER},
};

static tu_syntax *new_call(const char *function, tu_span from)
{
    tu_syntax *call = new_node(TU_SYNTAX_CALL, from);
    if (call)
        call->name = function;
    return call;
}

static tu_syntax *unary(const parser *p, const char *function, tu_span from, tu_syntax *operand)
{
    tu_syntax *call = new_call(function, from);
    return adopt(p, call, operand) ? finish(p, call) : NULL;
}

static tu_syntax *binary(const parser *p, const char *function, tu_span from, tu_syntax *left,
                         tu_syntax *right)
{
    tu_syntax *call = new_call(function, from);
    if (call)
        call->is_operator = true;
    return adopt(p, call, left) && adopt(p, call, right) ? finish(p, call) : NULL;
}

static tu_syntax *expression(parser *p, level least);

tu_syntax *tu_parse_element(parser *p)
{
    return expression(p, OR);
}

static tu_syntax *argument(parser *p)
{
    const char *keyword = is_name(p->next) && is(p->next + 1, "=") ? p->next->text : NULL;
    p->next += keyword ? 2 : 0;
    tu_syntax *node = tu_parse_element(p);
    if (node)
        node->keyword = keyword;
    return node;
}

static tu_syntax *slice_part(parser *p)
{
    const bool is_open = is(p->next, ":") || is(p->next, ",") || is(p->next, "]");
    return is_open ? new_node(TU_SYNTAX_NONE, p->next->span) : tu_parse_element(p);
}

static tu_syntax *subscript(parser *p)
{
    const tu_span from = p->next->span;
    tu_syntax *start = is(p->next, ":") ? slice_part(p) : tu_parse_element(p);
    if (!start || !is(p->next, ":"))
        return start;
    tu_syntax *slice = new_node(TU_SYNTAX_SLICE, from);
    bool ok = adopt(p, slice, start);
    while (ok && slice->children.count < 3)
        ok = adopt(p, slice, accept(p, ":") ? slice_part(p) : new_node(TU_SYNTAX_NONE, from));
    return ok ? finish(p, slice) : NULL;
}

/* Adds items with commas between them, up to the closing bracket. */
static tu_syntax *items(parser *p, tu_syntax *parent, tu_syntax *(*item)(parser *), char closer)
{
    while (parent && !accept(p, (char[]){closer, 0})) {
        if (!adopt(p, parent, item(p)))
            return NULL;
        if (!accept(p, ",") && !is(p->next, (char[]){closer, 0}))
            return complain(p, closer == ')' ? "expected ',' or ')'" : "expected ',' or ']'");
    }
    return parent ? finish(p, parent) : NULL;
}

static tu_syntax *parenthesised(parser *p, tu_span from)
{
    tu_syntax *tuple = items(p, new_node(TU_SYNTAX_LIST, from), tu_parse_element, ')');
    if (tuple && tuple->children.count == 1 && !is(p->next - 2, ","))
        return tuple->children.items[0];
    if (tuple)
        tuple->is_tuple = true;
    return tuple;
}

static tu_syntax *literal(tu_span span, tu_tensor *tensor)
{
    tu_syntax *node = tensor ? new_node(TU_SYNTAX_LITERAL, span) : NULL;
    if (node)
        node->tensor = tensor;
    return node;
}

static tu_syntax *named(const tu_token *token)
{
    static const double constants[] = {M_PI, INFINITY, NAN};
    static const tu_dtype types[] = {TU_BOOL, TU_I64, TU_F64, TU_C128};
    const char *word = token->kind == TU_TOKEN_WORD ? token->text : "";
    const int constant = tu_choice_index("pi|inf|nan", word);
    const int truth = tu_choice_index("False|True", word);
    if (truth >= 0)
        return literal(token->span, tu_tensor_from(TU_BOOL, TU_SCALAR, &(bool){truth}));
    const bool is_none = tu_choice_index("None|newaxis", word) >= 0;
    tu_syntax *node = new_node(is_none ? TU_SYNTAX_NONE : TU_SYNTAX_NAME, token->span);
    if (!node)
        return NULL;
    node->name = token->text;
    const int type = tu_choice_index("bool|int|float|complex", word);
    if (constant >= 0)
        node->tensor = tu_tensor_from(TU_F64, TU_SCALAR, &constants[constant]);
    if (type >= 0)
        node->tensor = tu_tensor_string(tu_dtype_name(types[type]));
    return (constant < 0 && type < 0) || node->tensor ? node : NULL;
}

static tu_syntax *atom(parser *p)
{
    const tu_token *first = p->next;
    if (accept(p, "("))
        return parenthesised(p, first->span);
    if (accept(p, "["))
        return items(p, new_node(TU_SYNTAX_LIST, first->span), tu_parse_element, ']');
    if (accept(p, "..."))
        return new_node(TU_SYNTAX_ELLIPSIS, first->span);
    if (first->kind != TU_TOKEN_LITERAL && !is_name(first))
        return complain(p, "expected a value");
    p->next++;
    if (first->kind == TU_TOKEN_LITERAL)
        return literal(first->span, first->tensor);
    if (first->kind == TU_TOKEN_WORD && accept(p, "("))
        return items(p, new_call(first->text, first->span), argument, ')');
    return named(first);
}

/* a.f(b) is f(a, b), and a.reshape(b, c) is reshape(a, [b, c]). */
static tu_syntax *method(parser *p, const char *name, tu_syntax *object, tu_span from)
{
    tu_syntax *call = new_call(name, from);
    if (!adopt(p, call, object))
        return NULL;
    if (tu_choice_index("reshape|transpose", name) < 0)
        return items(p, call, argument, ')');
    tu_syntax *list = items(p, new_node(TU_SYNTAX_LIST, p->next->span), argument, ')');
    if (!list)
        return NULL;
    const size_t count = list->children.count;
    for (size_t i = 0; count > 1 && i < count; i++) {
        if (list->children.items[i]->keyword) {
            tu_error_set(TU_ERROR_USAGE, "the method %s takes one list, or numbers alone", name);
            return tu_blame_span(p->text, list->children.items[i]->span);
        }
    }
    if (count > 0 && !adopt(p, call, count == 1 ? list->children.items[0] : list))
        return NULL;
    return finish(p, call);
}

/* np.float32 is the type's name, and np.float32(a) is cast(a, "float32"). */
static tu_syntax *numpy_type(parser *p, tu_span from)
{
    const tu_token *name = p->next++;
    tu_syntax *type = literal(name->span, tu_tensor_string(name->text));
    if (!type || !accept(p, "("))
        return type;
    tu_syntax *value = tu_parse_element(p);
    if (value && !accept(p, ")"))
        return complain(p, "expected ')'");
    return binary(p, "cast", from, value, type);
}

/* Whether the word after "np." is NumPy's, and not an attribute of a field with that name. */
static bool is_of_numpy(const tu_token *name)
{
    return name->kind == TU_TOKEN_WORD &&
           (is(name + 1, "(") || tu_choice_index(ATTRIBUTES, name->text) < 0);
}

static tu_syntax *numpy_member(parser *p, tu_span from)
{
    tu_dtype dtype = TU_BOOL;
    if (tu_dtype_parse(p->next->text, &dtype))
        return numpy_type(p, from);
    if ((is(p->next, "linalg") || is(p->next, "fft")) && is(p->next + 1, "."))
        p->next += 2;
    if (accept(p, "e"))
        return literal(from, tu_tensor_from(TU_F64, TU_SCALAR, &(double){M_E}));
    if (p->next->kind != TU_TOKEN_WORD ||
        (!is(p->next + 1, "(") && tu_choice_index("pi|inf|nan|newaxis", p->next->text) < 0))
        return complain(p, "expected a call, a type or a constant of NumPy");
    tu_syntax *node = atom(p);
    return node && node->tensor ? literal(node->span, node->tensor) : node;
}

static tu_syntax *attribute(parser *p, tu_syntax *object, tu_span from)
{
    const tu_token *name = p->next;
    const bool is_word = name->kind == TU_TOKEN_WORD;
    const bool is_call = is_word && is(name + 1, "(");
    if (object->kind == TU_SYNTAX_NAME && strcmp(object->name, "np") == 0 && is_of_numpy(name))
        return numpy_member(p, from);
    if (is_call) {
        p->next += 2;
        return method(p, name->text, object, from);
    }
    if (!is_word || tu_choice_index(ATTRIBUTES, name->text) < 0)
        return complain(p, "there is no such attribute; a name with a dot goes in `backquotes`");
    p->next++;
    return unary(p, is(name, "T") ? "transpose" : name->text, from, object);
}

static tu_syntax *indexed(parser *p, tu_syntax *object, tu_span from)
{
    tu_syntax *index = new_node(TU_SYNTAX_INDEX, from);
    if (is(p->next, "]"))
        return complain(p, "expected a subscript");
    if (!adopt(p, index, object) || !items(p, index, subscript, ']'))
        return NULL;
    index->is_tuple = index->children.count == 2 && !is(p->next - 2, ",");
    return index;
}

static tu_syntax *prefixed(parser *p, level least)
{
    const tu_span from = p->next->span;
    if (least <= NOT && accept(p, "not"))
        return unary(p, "logical_not", from, expression(p, NOT));
    if (accept(p, "-"))
        return unary(p, "negative", from, expression(p, SIGN));
    if (accept(p, "~"))
        return unary(p, "invert", from, expression(p, SIGN));
    if (accept(p, "+"))
        return expression(p, SIGN);
    tu_syntax *node = atom(p);
    while (node && (is(p->next, "[") || is(p->next, ".")))
        node = is(p->next++, "[") ? indexed(p, node, from) : attribute(p, node, from);
    return node;
}

static const infix_operator *infix(const tu_token *token)
{
    for (size_t i = 0; i < TU_COUNT(infixes); i++) {
        if (is(token, infixes[i].mark))
            return &infixes[i];
    }
    return NULL;
}

static tu_syntax *expression(parser *p, level least)
{
    if (++p->depth > DEEPEST)
        return complain(p, TOO_LARGE);
    const tu_span from = p->next->span;
    tu_syntax *left = prefixed(p, least);
    tu_syntax *compared = NULL; /* a < b < c is (a < b) & (b < c). */
    for (const infix_operator *op = NULL; left && (op = infix(p->next)) && op->level >= least;) {
        p->next++;
        tu_syntax *right = expression(p, op->level == POWER ? SIGN : op->level + 1);
        if (compared && op->level == COMPARISON)
            left = binary(p, "bitwise_and", from, left,
                          binary(p, op->function, from, compared, right));
        else
            left = binary(p, op->function, from, left, right);
        compared = op->level == COMPARISON ? right : NULL;
    }
    p->depth--;
    return left;
}

/* The operator in a mark such as +=, else NULL. */
static const infix_operator *updating(const tu_token *token)
{
    for (size_t i = 0; token->kind == TU_TOKEN_MARK && i < TU_COUNT(infixes); i++) {
        const size_t length = strlen(infixes[i].mark);
        if (infixes[i].level > COMPARISON && strncmp(token->text, infixes[i].mark, length) == 0 &&
            strcmp(token->text + length, "=") == 0)
            return &infixes[i];
    }
    return NULL;
}

static tu_syntax *statement(parser *p)
{
    const tu_token *first = p->next;
    if (tu_starts_unpacking(first))
        return tu_parse_unpacking(p);
    tu_syntax *assignment = new_node(TU_SYNTAX_ASSIGN, first->span);
    tu_syntax *value = assignment ? tu_parse_element(p) : NULL;
    if (!value)
        return NULL;
    const infix_operator *update = updating(p->next);
    if (update || is(p->next, "=")) {
        if (value->kind != TU_SYNTAX_NAME)
            return complain(p, "only a name can be assigned to; see where() and ==");
        p->next++;
        assignment->name = value->name;
        value = update ? binary(p, update->function, first->span, value, tu_parse_element(p))
                       : tu_parse_element(p);
    } else if (value->function && value->function->trait == TU_CHECKS) {
        return value;
    }
    return adopt(p, assignment, value) ? finish(p, assignment) : NULL;
}

static bool ends_statement(const tu_token *token)
{
    return token->kind == TU_TOKEN_END || is(token, ";") || is(token, "\n");
}

const tu_syntax *tu_parse_program(const char *text)
{
    parser p = {text, tu_tokenise(text)};
    tu_syntax *program = p.next ? new_node(TU_SYNTAX_LIST, p.next->span) : NULL;
    while (program && p.next->kind != TU_TOKEN_END) {
        if (ends_statement(p.next))
            p.next++;
        else if (!adopt(&p, program, statement(&p)))
            return NULL;
        else if (!ends_statement(p.next))
            return complain(&p, "expected an operator, or the end of the statement");
    }
    return !program || program->children.count > 0 ? program : complain(&p, "expected a value");
}

tu_syntax *tu_parse_signature(const char *text)
{
    parser p = {text, tu_tokenise(text)};
    if (!p.next)
        return NULL;
    p.next += 2;
    return items(&p, new_node(TU_SYNTAX_LIST, p.next->span), argument, ')');
}
