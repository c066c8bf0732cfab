/* Prints what the manual and the tests take from the tools' declarations.
 *
 *     generate tools            their names
 *     generate examples TOOL    its examples, as a shell script
 *     generate page < PAGE      the page with its generated sections brought up to date
 */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "call/help.h"
#include "call/options.h"
#include "expr/functions.h"
#include "tool/registry.h"

enum { LINE_WIDTH = 78, DISPLAY_WIDTH = 70 };

static void print_escaped(const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        const bool starts_line = i == 0 || text[i - 1] == '\n';
        if (starts_line && (text[i] == '.' || text[i] == '\''))
            fputs("\\&", stdout);
        if (text[i] == '\\')
            fputs("\\e", stdout);
        else
            putchar(text[i]);
    }
}

/* mdoc wants short lines, and each sentence on a new one. */
static void print_paragraph(const char *text)
{
    for (size_t column = 0; text && *text;) {
        const size_t length = strcspn(text, " ");
        print_escaped(text, length);
        const bool ends_sentence = length > 0 && text[length - 1] == '.';
        column += length + 3;
        text += length + strspn(text + length, " ");
        const bool breaks = !*text || ends_sentence || column + strcspn(text, " ") > LINE_WIDTH;
        putchar(breaks ? '\n' : ' ');
        column = breaks ? 0 : column - 2;
    }
}

static void print_value(const tu_option *option)
{
    if (option->value)
        printf(" %s \\&%s", option->kind == TU_OPTION_CHOICE ? "Cm" : "Ar", option->value);
    putchar('\n');
}

/* The choices of "a|b|c" as a sentence, on as many lines as they need. */
static void print_choices(const char *choices)
{
    fputs("One of", stdout);
    for (size_t column = LINE_WIDTH; *choices;) {
        const size_t length = strcspn(choices, "|");
        const size_t width = length + strlen("  ,");
        if (column + width > LINE_WIDTH) {
            fputs("\n.Cm", stdout);
            column = strlen(".Cm");
        }
        const bool is_last = !choices[length];
        printf(" %.*s %c", (int)length, choices, is_last ? '.' : ',');
        column += width;
        choices += length + !is_last;
    }
    putchar('\n');
}

static void print_options(const tu_option *list)
{
    for (const tu_option *option = list; option && option->help; option++) {
        if (isupper((unsigned char)option->name[0])) {
            printf(".It Ar %s\n", option->name);
            if (option->kind == TU_OPTION_CHOICE)
                print_choices(option->value);
        } else {
            fputs(".It ", stdout);
            if (option->letter)
                printf("Fl %c , ", option->letter);
            printf("Fl -%s", option->name);
            print_value(option);
        }
        print_paragraph(tu_option_description(option));
    }
}

static void print_synopsis(const tu_tool *tool)
{
    puts(".Nm");
    for (const tu_option *argument = tool->arguments; argument && argument->help; argument++)
        printf(".Ar %s\n", argument->name);
    for (const tu_option *option = tool->options; option && option->help; option++) {
        if (option->is_required && !option->only) {
            printf(".Fl %s", tu_option_title(option) + 1);
            print_value(option);
        }
    }
    puts(".Op Ar OPTION ...");
    if (tool->files)
        printf(".Ar %s\n", tool->files);
    else
        puts(".Op Ar FILE ...");
}

static void print_tool_options(const tu_tool *tool)
{
    puts(".Bl -tag -width Ds");
    print_options(tool->arguments);
    print_options(tool->options);
    puts(".El\n.Pp\n.Xr tensorutils 7\nhas the common options.");
}

static void print_examples(const tu_tool *tool)
{
    for (const tu_example *example = tool->examples; example->command; example++) {
        if (example != tool->examples)
            puts(".Pp");
        print_paragraph(tu_sprintf("%s:", example->purpose));
        puts(".Bd -literal -offset indent");
        print_escaped(example->command, strlen(example->command));
        puts("\n.Ed");
    }
}

static void print_tool_list(void)
{
    puts(".Bl -tag -width taugment(1)");
    for (const tu_tool *const *tool = tu_tools; *tool; tool++) {
        printf(".It Xr %s 1\n", (*tool)->name);
        print_paragraph((*tool)->summary);
    }
    puts(".El");
}

static void print_numpy_functions(void)
{
    fputs("These work as in NumPy, and\n.Fl -functions\nexplains each:\n.Bd -literal -offset 2n",
          stdout);
    size_t column = DISPLAY_WIDTH;
    for (const tu_function *function = tu_functions; function->signature; function++) {
        if (!function->is_as_in_numpy)
            continue;
        const size_t length = strlen(function->signature);
        const bool breaks = column + 2 + length > DISPLAY_WIDTH;
        printf("%s%s", breaks ? "\n" : "  ", function->signature);
        column = breaks ? length : column + 2 + length;
    }
    puts("\n.Ed");
}

static void print_other_functions(void)
{
    puts(".Pp\nThese differ from NumPy's, or add to them:\n.Pp\n.Bl -tag -width Ds -compact");
    for (const tu_function *function = tu_functions; function->signature; function++) {
        if (function->is_as_in_numpy)
            continue;
        fputs(".It Li ", stdout);
        /* On a macro's line, quotes would group words and vanish. */
        for (const char *at = function->signature; *at; at++) {
            if (*at == '"')
                fputs("\\(dq", stdout);
            else
                putchar(*at);
        }
        putchar('\n');
        print_paragraph(function->help);
    }
    puts(".El");
}

/* Prints the section's body and returns true, if it is one that is generated. */
static bool print_section(const char *heading, const tu_tool *tool)
{
    if (tool && strcmp(heading, "NAME\n") == 0) {
        printf(".Nm %s\n.Nd %s\n", tool->name, tool->summary);
    } else if (tool && strcmp(heading, "SYNOPSIS\n") == 0) {
        print_synopsis(tool);
    } else if (tool && strcmp(heading, "OPTIONS\n") == 0) {
        print_tool_options(tool);
    } else if (tool && strcmp(heading, "EXAMPLES\n") == 0) {
        print_examples(tool);
    } else if (tool && strcmp(heading, "FUNCTIONS\n") == 0) {
        print_numpy_functions();
        print_other_functions();
    } else if (strcmp(heading, "TOOLS\n") == 0) {
        print_tool_list();
    } else if (strcmp(heading, "OPTIONS OF EVERY TOOL\n") == 0) {
        puts(".Bl -tag -width Ds");
        print_options(tu_common_options);
        puts(".El");
    } else {
        return false;
    }
    return true;
}

static void refresh_page(void)
{
    const tu_tool *tool = NULL;
    bool is_generated = false;
    for (char line[4096]; fgets(line, sizeof line, stdin);) {
        const bool is_heading = strncmp(line, ".Sh ", 4) == 0;
        if (is_heading || !is_generated)
            fputs(line, stdout);
        if (is_heading)
            is_generated = print_section(line + 4, tool);
        if (strncmp(line, ".Dt ", 4) == 0) {
            for (char *at = line; *at; at++)
                *at = (char)(isspace((unsigned char)*at) ? '\0' : tolower((unsigned char)*at));
            tool = tu_tool_named(line + 4);
        }
    }
}

static bool generate(int argc, char **argv)
{
    TU_SCOPE;
    const tu_tool *tool = argc == 3 ? tu_tool_named(argv[2]) : NULL;
    if (argc == 2 && strcmp(argv[1], "tools") == 0) {
        for (const tu_tool *const *each = tu_tools; *each; each++)
            puts((*each)->name);
    } else if (tool && strcmp(argv[1], "examples") == 0) {
        for (const tu_example *example = tool->examples; example->command; example++)
            puts(example->command);
    } else if (argc == 2 && strcmp(argv[1], "page") == 0) {
        refresh_page();
    } else {
        fputs("usage: generate tools | examples TOOL | page\n", stderr);
        return false;
    }
    return fflush(stdout) == 0;
}

int main(int argc, char **argv)
{
    return generate(argc, argv) ? EXIT_SUCCESS : EXIT_FAILURE;
}
