/* Words are sorted into options and others first, and bound afterwards: what an option means may
 * depend on a verb that comes after it. */
#include "call/options.h"

#include <ctype.h>
#include <string.h>

typedef struct {
    tu_stage *stage;
    const tu_words *words;
    size_t next;
    size_t argument_count;
    tu_words plain; /* Arguments, then files. */
    TU_ARRAY(tu_given) own;
    tu_error first_error;
} parser;

const char *tu_option_title(const tu_option *option)
{
    if (isupper((unsigned char)option->name[0]))
        return option->name;
    const char *title =
        option->letter ? tu_sprintf("-%c", option->letter) : tu_sprintf("--%s", option->name);
    return title ? title : option->name;
}

static bool serves(const tu_option *option, const char *verb)
{
    return !option->only || !verb || tu_choice_index(option->only, verb) >= 0;
}

/* By name, or by letter if there is no name. A NULL verb stands for any. */
static const tu_option *find_in(const tu_option *list, const char *name, char letter,
                                const char *verb)
{
    for (; list && list->help; list++) {
        if ((name ? strcmp(list->name, name) == 0 : list->letter == letter) && serves(list, verb))
            return list;
    }
    return NULL;
}

static bool store(const tu_option *option, const char *value, void *base)
{
    return tu_option_store(option, value, base) || tu_fail_in("%s", tu_option_title(option));
}

static const tu_option *find(const parser *p, const char *name, char letter)
{
    const tu_option *own = find_in(p->stage->tool->options, name, letter, NULL);
    return own ? own : find_in(tu_common_options, name, letter, NULL);
}

/* A value whose name is in brackets may be left out: only numbers can be it. */
static bool is_value_left_out(const parser *p, const tu_option *option)
{
    if (option->value[0] != '[' || option->value[strlen(option->value) - 1] != ']')
        return false;
    const char *word = p->next < p->words->count ? p->words->items[p->next] : "";
    return !strpbrk(word, "0123456789") || word[strspn(word, "0123456789.,:+-eE")];
}

static bool take_option(parser *p, const tu_option *option, const char *value)
{
    if (value && !option->value)
        return tu_fail_usage("--%s takes no value", option->name);
    if (!value && option->value && !is_value_left_out(p, option)) {
        if (p->next == p->words->count)
            return tu_fail_usage("%s needs a value: %s", tu_option_title(option), option->value);
        value = p->words->items[p->next++];
    }
    if (option == find_in(tu_common_options, option->name, 0, NULL))
        return store(option, value, &p->stage->common);
    return tu_array_push(&p->own, (tu_given){option, value});
}

static bool fail_unknown(const parser *p, const char *word)
{
    return tu_fail_usage("unknown option '%s'; see %s --help", word, p->stage->tool->name);
}

static bool take_long(parser *p, const char *word)
{
    const char *equals = strchr(word, '=');
    const char *name = tu_sprintf("%.*s", (int)strcspn(word + 2, "="), word + 2);
    const tu_option *option = name ? find(p, name, 0) : NULL;
    if (!option)
        return name && fail_unknown(p, word);
    return take_option(p, option, equals ? equals + 1 : NULL);
}

/* Whether it is flags' letters, perhaps ending in one that takes the rest as its value. */
static bool is_letters(const parser *p, const char *word)
{
    for (word++; *word; word++) {
        const tu_option *option = find(p, NULL, *word);
        if (!option || option->value)
            return option;
    }
    return true;
}

static bool take_letters(parser *p, const char *word)
{
    for (word++; *word; word++) {
        const tu_option *option = find(p, NULL, *word);
        if (option->value)
            return take_option(p, option, word[1] ? word + 1 : NULL);
        if (!take_option(p, option, NULL))
            return false;
    }
    return true;
}

static bool take_word(parser *p, const char *word)
{
    if (strncmp(word, "--", 2) == 0)
        return take_long(p, word);
    if (word[0] == '-' && word[1] && is_letters(p, word))
        return take_letters(p, word);
    /* An argument, such as an expression, may start with a minus. */
    if (word[0] == '-' && word[1] && p->plain.count >= p->argument_count)
        return fail_unknown(p, word);
    p->plain.items[p->plain.count++] = word;
    return true;
}

/* Goes on after an error, so that -o and --help are seen wherever they stand. */
static bool sort_words(parser *p)
{
    while (p->next < p->words->count) {
        const char *word = p->words->items[p->next++];
        if (strcmp(word, "--") == 0)
            break;
        if (!take_word(p, word) && p->first_error.kind == TU_ERROR_NONE)
            p->first_error = *tu_last_error();
    }
    while (p->next < p->words->count)
        p->plain.items[p->plain.count++] = p->words->items[p->next++];
    *tu_last_error() = p->first_error;
    return p->first_error.kind == TU_ERROR_NONE;
}

static bool bind(tu_stage *stage, const tu_option *option, const char *value)
{
    return store(option, value, stage->state) &&
           tu_array_push(&stage->given, (tu_given){option, value});
}

static bool bind_arguments(parser *p)
{
    const tu_tool *tool = p->stage->tool;
    for (size_t i = 0; tool->arguments && i < p->argument_count; i++) {
        const tu_option *argument = &tool->arguments[i];
        if (i == p->plain.count)
            return tu_fail_usage("%s is missing; see %s --help", argument->name, tool->name);
        if (!bind(p->stage, argument, p->plain.items[i]))
            return false;
    }
    p->stage->files =
        (tu_words){p->plain.items + p->argument_count, p->plain.count - p->argument_count};
    return true;
}

static bool bind_options(parser *p, const char *verb)
{
    const tu_option *list = p->stage->tool->options;
    for (size_t i = 0; i < p->own.count; i++) {
        const tu_given *given = &p->own.items[i];
        const tu_option *option = find_in(list, given->option->name, 0, verb);
        if (!option)
            return tu_fail_usage("%s does not go with %s", tu_option_title(given->option), verb);
        if (!bind(p->stage, option, given->value))
            return false;
    }
    for (const tu_option *option = list; option && option->help; option++) {
        if (!serves(option, verb) || tu_stage_has(p->stage, option->name))
            continue;
        if (option->is_required)
            return tu_fail_usage("%s %s is needed; see %s --help", tu_option_title(option),
                                 option->value, p->stage->tool->name);
        if (option->fallback && !store(option, option->fallback, p->stage->state))
            return false;
    }
    return true;
}

bool tu_parse_call(tu_stage *stage, const tu_words *words)
{
    parser *p = tu_alloc(1, sizeof *p);
    if (!p || !tu_array_scoped(&p->own))
        return false;
    p->stage = stage;
    p->words = words;
    p->plain.items = tu_alloc(words->count, sizeof(char *));
    while (stage->tool->arguments && stage->tool->arguments[p->argument_count].help)
        p->argument_count++;
    return p->plain.items && sort_words(p) && bind_arguments(p) &&
           bind_options(p, p->argument_count ? p->plain.items[0] : NULL);
}
