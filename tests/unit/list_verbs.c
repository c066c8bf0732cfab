/* Prints a line for every tool, and for every way to choose its verbs. */
#include <stdio.h>

#include "tool/registry.h"

static bool print_calls(const char *call, const tu_option *argument)
{
    if (!argument || !argument->help || argument->kind != TU_OPTION_CHOICE)
        return puts(call) >= 0;
    tu_words verbs;
    if (!tu_split(argument->value, '|', &verbs))
        return false;
    for (size_t i = 0; i < verbs.count; i++) {
        const char *longer = tu_sprintf("%s %s", call, verbs.items[i]);
        if (!longer || !print_calls(longer, argument + 1))
            return false;
    }
    return true;
}

int main(void)
{
    TU_SCOPE;
    for (const tu_tool *const *tool = tu_tools; *tool; tool++) {
        if (!print_calls((*tool)->name, (*tool)->arguments))
            return 1;
    }
    return 0;
}
