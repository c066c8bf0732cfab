#include <string.h>

#include "expr/functions.h"

static const char *parameter_name(const tu_syntax *parameter)
{
    return parameter->keyword ? parameter->keyword : parameter->name;
}

/* The table has one name where NumPy has several. */
static bool answers_to(const char *parameter, const char *keyword)
{
    static const char *const synonyms[][2] = {{"x", "a|A|m|arr|array|ar|image"},
                                              {"min", "a_min"},
                                              {"max", "a_max"},
                                              {"shape", "newshape"},
                                              {"method", "interpolation"},
                                              {"negative_slope", "alpha"}};
    for (size_t i = 0; i < TU_COUNT(synonyms); i++) {
        if (strcmp(parameter, synonyms[i][0]) == 0 && tu_choice_index(synonyms[i][1], keyword) >= 0)
            return true;
    }
    return strcmp(parameter, keyword) == 0;
}

/* A "..." takes any more arguments without keywords. This removes it, and gives its place. */
static size_t take_out_rest(tu_syntax *signature)
{
    tu_syntax **items = signature->children.items;
    for (size_t i = 0; i < signature->children.count; i++) {
        if (items[i]->kind == TU_SYNTAX_ELLIPSIS) {
            memmove(items + i, items + i + 1,
                    (--signature->children.count - i) * sizeof(tu_syntax *));
            return i;
        }
    }
    return SIZE_MAX;
}

/* Those that a "..." takes come after all that have names. */
static bool place_argument(const tu_syntax *call, size_t rest_at, size_t index, tu_syntax **placed)
{
    const tu_syntax *signature = call->parameters;
    tu_syntax *argument = call->children.items[index];
    const size_t count = signature->children.count;
    const char *usage = call->function->signature;
    size_t position = argument->keyword ? 0 : index < rest_at ? index : count + index - rest_at;
    while (argument->keyword && position < count &&
           !answers_to(parameter_name(signature->children.items[position]), argument->keyword))
        position++;
    if (!argument->keyword && index > 0 && call->children.items[index - 1]->keyword)
        return tu_fail_usage("an argument without a keyword cannot follow one with");
    if (position >= count && argument->keyword)
        return tu_fail_usage("there is no keyword '%s' in %s", argument->keyword, usage);
    if (position >= count && rest_at == SIZE_MAX)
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
    tu_syntax *signature = tu_parse_signature(call->function->signature);
    if (!signature)
        return false;
    const size_t rest_at = take_out_rest(signature);
    const size_t named = signature->children.count;
    const size_t most = named + call->children.count;
    tu_syntax **placed = tu_alloc(most + 1, sizeof(tu_syntax *));
    if (!placed || !tu_array_reserve(&call->children, most))
        return false;
    call->parameters = signature;
    for (size_t i = 0; i < call->children.count; i++) {
        if (!place_argument(call, rest_at, i, placed))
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
    for (call->children.count = named; placed[call->children.count]; call->children.count++)
        call->children.items[call->children.count] = placed[call->children.count];
    return true;
}

const char *tu_parameter_name(const tu_syntax *call, size_t index)
{
    const tu_syntax *named = call->parameters;
    return index < named->children.count ? parameter_name(named->children.items[index]) : "...";
}
