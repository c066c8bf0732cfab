#include <string.h>

#include "expr/functions.h"

static const char *parameter_name(const tu_syntax *parameter)
{
    return parameter->keyword ? parameter->keyword : parameter->name;
}

/* The table has one name where NumPy has several. */
static bool answers_to(const char *parameter, const char *keyword)
{
    static const char *const synonyms[][2] = {{"x", "a|A|m|arr|array"},
                                              {"min", "a_min"},
                                              {"max", "a_max"},
                                              {"shape", "newshape"},
                                              {"negative_slope", "alpha"}};
    for (size_t i = 0; i < TU_COUNT(synonyms); i++) {
        if (strcmp(parameter, synonyms[i][0]) == 0 && tu_choice_index(synonyms[i][1], keyword) >= 0)
            return true;
    }
    return strcmp(parameter, keyword) == 0;
}

/* A signature that ends in "..." takes any more arguments, which have no names. */
static size_t named_count(const tu_syntax *signature)
{
    const size_t count = signature->children.count;
    return count - (signature->children.items[count - 1]->kind == TU_SYNTAX_ELLIPSIS);
}

static bool place_argument(const tu_syntax *call, const tu_syntax *signature, size_t index,
                           tu_syntax **placed)
{
    tu_syntax *argument = call->children.items[index];
    const size_t count = named_count(signature);
    const char *usage = call->function->signature;
    size_t position = argument->keyword ? 0 : index;
    while (argument->keyword && position < count &&
           !answers_to(parameter_name(signature->children.items[position]), argument->keyword))
        position++;
    if (!argument->keyword && index > 0 && call->children.items[index - 1]->keyword)
        return tu_fail_usage("an argument without a keyword cannot follow one with");
    if (position >= count && argument->keyword)
        return tu_fail_usage("there is no keyword '%s' in %s", argument->keyword, usage);
    if (position >= count && count == signature->children.count)
        return tu_fail_usage("too many arguments for %s", usage);
    if (placed[position])
        return tu_fail_usage("'%s' is given twice in %s", argument->keyword, usage);
    placed[position] = argument;
    return true;
}

/* A default is not in the program's text, so an error in it points at the call. */
static void point_at(tu_syntax *node, tu_span span)
{
    node->span = span;
    for (size_t i = 0; i < node->children.count; i++)
        point_at(node->children.items[i], span);
}

bool tu_bind_call(const char *text, tu_syntax *call)
{
    call->function = tu_function_named(call->name);
    if (!call->function) {
        tu_error_set(TU_ERROR_USAGE, "there is no function '%s'; see tmath --functions",
                     call->name);
        return tu_blame_span(text, call->span);
    }
    const tu_syntax *signature = tu_parse_signature(call->function->signature);
    const size_t named = signature ? named_count(signature) : 0;
    const size_t count = named > call->children.count ? named : call->children.count;
    tu_syntax **placed = signature ? tu_alloc(count, sizeof(tu_syntax *)) : NULL;
    if (!placed || !tu_array_reserve(&call->children, count))
        return false;
    for (size_t i = 0; i < call->children.count; i++) {
        if (!place_argument(call, signature, i, placed))
            return tu_blame_span(text, call->children.items[i]->span);
    }
    for (size_t i = 0; i < named; i++) {
        tu_syntax *parameter = signature->children.items[i];
        if (!placed[i] && !parameter->keyword) {
            tu_error_set(TU_ERROR_USAGE, "'%s' is missing from %s", parameter->name,
                         call->function->signature);
            return tu_blame_span(text, call->span);
        }
        if (!placed[i])
            point_at(parameter, call->span);
        call->children.items[i] = placed[i] ? placed[i] : parameter;
    }
    call->children.count = count;
    call->parameters = signature;
    return true;
}

const char *tu_parameter_name(const tu_syntax *call, size_t index)
{
    return parameter_name(call->parameters->children.items[index]);
}
