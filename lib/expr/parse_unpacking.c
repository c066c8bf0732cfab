#include "expr/parser.h"

/* Whether names with commas and then = follow, perhaps in parentheses. */
bool tu_starts_unpacking(const tu_token *token)
{
    bool has_comma = false;
    for (token += is(token, "("); is_name(token) || is(token, ",") || is(token, "*"); token++)
        has_comma |= is(token, ",");
    return has_comma && is(token + is(token, ")"), "=");
}

static tu_syntax *target(parser *p, bool *has_rest)
{
    const bool is_rest = accept(p, "*");
    const tu_token *name = p->next;
    const bool is_reserved =
        name->kind == TU_TOKEN_WORD && tu_choice_index("True|False|None|newaxis", name->text) >= 0;
    if (!is_name(name) || is_reserved || (is_rest && (*has_rest || !is(name, "_"))))
        return complain(p, "expected a name, _, or one *_");
    p->next++;
    *has_rest |= is_rest;
    tu_syntax *node = new_node(is_rest         ? TU_SYNTAX_ELLIPSIS
                               : is(name, "_") ? TU_SYNTAX_NONE
                                               : TU_SYNTAX_ASSIGN,
                               name->span);
    if (node)
        node->name = name->text;
    return node;
}

/* One value, or a tuple without its parentheses. */
static tu_syntax *values(parser *p)
{
    tu_syntax *tuple = new_node(TU_SYNTAX_LIST, p->next->span);
    do {
        if (!adopt(p, tuple, tu_parse_element(p)))
            return NULL;
    } while (accept(p, ","));
    return tuple->children.count == 1 ? tuple->children.items[0] : finish(p, tuple);
}

/* The value is written last, and is the first child. */
tu_syntax *tu_parse_unpacking(parser *p)
{
    tu_syntax *node = new_node(TU_SYNTAX_UNPACK, p->next->span);
    const bool is_enclosed = accept(p, "(");
    bool has_rest = false;
    do {
        if (!adopt(p, node, target(p, &has_rest)))
            return NULL;
    } while (accept(p, ",") && !is(p->next, is_enclosed ? ")" : "="));
    if ((is_enclosed && !accept(p, ")")) || !accept(p, "="))
        return complain(p, "expected ',' or '='");
    tu_syntax *value = values(p);
    if (!adopt(p, node, value))
        return NULL;
    tu_syntax **children = node->children.items;
    memmove(children + 1, children, (node->children.count - 1) * sizeof(tu_syntax *));
    children[0] = value;
    return finish(p, node);
}
