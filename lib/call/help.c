#include "call/help.h"

#include <ctype.h>
#include <string.h>

#include "call/options.h"

enum { WIDTH = 80, HELP_COLUMN = 26 };

const char *tu_option_description(const tu_option *option)
{
    tu_text *text = tu_text_new();
    if (!text)
        return NULL;
    for (const char *at = option->only; at && *at; at++) {
        tu_text_printf(text, "%s", at == option->only ? "(" : "");
        tu_text_printf(text, "%.*s", *at == '|' ? 2 : 1, *at == '|' ? ", " : at);
    }
    tu_text_printf(text, "%s%s", option->only ? ") " : "", option->help);
    if (option->fallback)
        tu_text_printf(text, " Default: %s.", option->fallback);
    return tu_text_string(text);
}

/* Continues a line that has reached `column`. */
static void add_wrapped(tu_text *text, const char *words, int column, int indent)
{
    text->failed |= !words;
    if (column >= indent) {
        tu_text_printf(text, "\n");
        column = 0;
    }
    while (words && *words) {
        const int length = (int)strcspn(words, " ");
        if (column > indent && column + 1 + length > WIDTH) {
            tu_text_printf(text, "\n");
            column = 0;
        }
        const int gap = column < indent ? indent - column : 1;
        tu_text_printf(text, "%*s%.*s", gap, "", length, words);
        column += gap + length;
        words += (size_t)length + strspn(words + length, " ");
    }
    tu_text_printf(text, "\n");
}

static void add_options(tu_text *text, const tu_option *list)
{
    for (const tu_option *option = list; option && option->help; option++) {
        const size_t start = text->length;
        const bool is_argument = isupper((unsigned char)option->name[0]);
        tu_text_printf(text, "  ");
        if (option->letter)
            tu_text_printf(text, "-%c, ", option->letter);
        tu_text_printf(text, "%s%s", is_argument ? "" : "--", option->name);
        if (option->value && (!is_argument || option->kind == TU_OPTION_CHOICE))
            tu_text_printf(text, "%s %s", is_argument ? ":" : "", option->value);
        add_wrapped(text, tu_option_description(option), (int)(text->length - start), HELP_COLUMN);
    }
}

static void add_examples(tu_text *text, const tu_example *examples)
{
    for (const tu_example *example = examples; example->command; example++) {
        tu_text_printf(text, "  # %s\n  ", example->purpose);
        for (const char *at = example->command; *at; at++)
            tu_text_printf(text, "%c%s", *at, *at == '\n' ? "  " : "");
        tu_text_printf(text, "\n");
    }
}

static void add_usage(tu_text *text, const tu_tool *tool)
{
    tu_text_printf(text, "\nUsage: %s", tool->name);
    for (const tu_option *argument = tool->arguments; argument && argument->help; argument++)
        tu_text_printf(text, " %s", argument->name);
    for (const tu_option *option = tool->options; option && option->help; option++) {
        if (option->is_required && !option->only)
            tu_text_printf(text, " %s %s", tu_option_title(option), option->value);
    }
    tu_text_printf(text, " [OPTION]... %s\n", tool->files ? tool->files : "[FILE]...");
}

tu_text *tu_help_text(const tu_tool *tool)
{
    tu_text *text = tu_text_new();
    if (!text)
        return NULL;
    tu_text_printf(text, "%s: %s\n\nExamples:\n", tool->name, tool->summary);
    add_examples(text, tool->examples);
    add_usage(text, tool);
    add_options(text, tool->arguments);
    add_options(text, tool->options);
    tu_text_printf(text, "\nOptions of every tool:\n");
    add_options(text, tu_common_options);
    tu_text_printf(text, "\nSee %s(1) and tensorutils(7).\n", tool->name);
    return text;
}
