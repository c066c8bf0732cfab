/* Prints a tool's completions for a shell, from its declaration.
 *
 *     completions bash|zsh|fish TOOL
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "call/options.h"
#include "format/registry.h"
#include "tool/registry.h"

/* An option, or as many entries of one name as the tool has for different verbs. */
typedef struct {
    const tu_option *option;
    const char *choices; /* With spaces between; empty if its value is free. */
} entry;

typedef void entry_printer(const tu_tool *tool, const entry *item);

static const char *numeric_types(void)
{
    tu_text *words = tu_text_new();
    for (tu_dtype type = TU_BOOL; words && type < TU_TEXT; type++)
        tu_text_printf(words, "%s%s", words->length ? " " : "", tu_dtype_name(type));
    return words && !words->failed ? words->data : "";
}

static const char *choices_of(const tu_option *option)
{
    if (strcmp(option->name, "TYPE") == 0)
        return numeric_types();
    const bool is_format = strcmp(option->name, "format") == 0;
    const char *list = option->kind == TU_OPTION_CHOICE ? option->value : "";
    char *words = tu_sprintf("%s", is_format ? tu_format_names() : list);
    for (char *at = words; at && *at; at++) {
        if (*at == '|')
            *at = ' ';
    }
    return words ? words : "";
}

static void print_table(const tu_tool *tool, const tu_option *table, entry_printer *print)
{
    for (const tu_option *option = table; option && option->help; option++) {
        entry item = {option, choices_of(option)};
        bool is_first = true;
        for (const tu_option *other = table; other->help; other++) {
            if (other == option || strcmp(other->name, option->name) != 0)
                continue;
            is_first &= other > option;
            const char *more = choices_of(other);
            const char *both = *more ? tu_sprintf("%s %s", item.choices, more) : NULL;
            item.choices = both ? both : item.choices;
        }
        if (is_first)
            print(tool, &item);
    }
}

static void print_options(const tu_tool *tool, entry_printer *print)
{
    print_table(tool, tool->options, print);
    print_table(tool, tu_common_options, print);
}

/* The first sentence of the help, for use inside single quotes. */
static void print_summary(const tu_option *option, const char *escaped, const char *quote)
{
    for (const char *at = option->help; at && *at && !(*at == '.' && (!at[1] || at[1] == ' '));
         at++) {
        if (*at == '\'')
            fputs(quote, stdout);
        else
            printf("%s%c", strchr(escaped, *at) ? "\\" : "", *at);
    }
}

static void print_bash_name(const tu_tool *tool, const entry *item)
{
    (void)tool;
    printf(" --%s", item->option->name);
}

static void print_bash_case(const tu_tool *tool, const entry *item)
{
    const tu_option *option = item->option;
    (void)tool;
    if (!option->value)
        return;
    printf("    --%s", option->name);
    if (option->letter)
        printf(" | -%c", option->letter);
    printf(") offers='%s' ;;\n", item->choices);
}

/* Where nothing is offered, bash goes on to file names. */
static void print_bash(const tu_tool *tool)
{
    printf("_%s() {\n    local offers=\n    case $3 in\n", tool->name);
    print_options(tool, print_bash_case);
    printf("    *)\n        if [[ $2 == -* ]]; then\n            offers='");
    print_options(tool, print_bash_name);
    printf("'\n");
    for (int i = 0; tool->arguments && tool->arguments[i].help; i++)
        printf("        elif ((COMP_CWORD == %d)); then\n            offers='%s'\n", i + 1,
               choices_of(&tool->arguments[i]));
    printf("        fi\n        ;;\n    esac\n"
           "    mapfile -t COMPREPLY < <(compgen -W \"$offers\" -- \"$2\")\n}\n"
           "complete -o default -F _%s %s\n",
           tool->name, tool->name);
}

static void print_zsh_action(const char *choices)
{
    if (*choices)
        printf("(%s)", choices);
    else
        printf("_files");
}

static void print_zsh_option(const tu_tool *tool, const entry *item)
{
    const tu_option *option = item->option;
    (void)tool;
    printf("    '*'%s--%s%s", option->letter ? "{" : "", option->name, option->value ? "=" : "");
    if (option->letter)
        printf(",-%c%s}", option->letter, option->value ? "+" : "");
    printf("'[");
    print_summary(option, "[]:\\", "'\\''");
    printf("]");
    if (option->value) {
        printf(":%s:", option->name);
        print_zsh_action(item->choices);
    }
    printf("' \\\n");
}

static void print_zsh(const tu_tool *tool)
{
    printf("#compdef %s\n\n_arguments -s -S \\\n", tool->name);
    print_options(tool, print_zsh_option);
    for (const tu_option *argument = tool->arguments; argument && argument->help; argument++) {
        printf("    ':%s:", argument->name);
        print_zsh_action(choices_of(argument));
        printf("' \\\n");
    }
    printf("    '*:file:_files'\n");
}

static void print_fish_option(const tu_tool *tool, const entry *item)
{
    const tu_option *option = item->option;
    printf("complete -c %s -l %s", tool->name, option->name);
    if (option->letter)
        printf(" -s %c", option->letter);
    if (*item->choices)
        printf(" -x -a '%s'", item->choices);
    else if (option->value)
        printf(" -r");
    printf(" -d '");
    print_summary(option, "\\", "\\'");
    printf("'\n");
}

static void print_fish(const tu_tool *tool)
{
    for (int i = 0; tool->arguments && tool->arguments[i].help; i++) {
        const char *choices = choices_of(&tool->arguments[i]);
        if (*choices)
            printf("complete -c %s -n '__fish_is_nth_token %d' -f -a '%s'\n", tool->name, i + 1,
                   choices);
    }
    print_options(tool, print_fish_option);
}

int main(int argc, char **argv)
{
    static void (*const printers[])(const tu_tool *tool) = {print_bash, print_zsh, print_fish};
    TU_SCOPE;
    const int shell = argc == 3 ? tu_choice_index("bash|zsh|fish", argv[1]) : -1;
    const tu_tool *tool = shell >= 0 ? tu_tool_named(argv[2]) : NULL;
    if (!tool) {
        fputs("usage: completions bash|zsh|fish TOOL\n", stderr);
        return EXIT_FAILURE;
    }
    printers[shell](tool);
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
