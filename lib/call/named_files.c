#include "call/named_files.h"

#include <string.h>

#include "io/atomic_file.h"

static bool is_read_as(const char *file, const char *path)
{
    return path && tu_is_same_path(file, strcmp(path, "-") == 0 ? "/dev/stdin" : path);
}

/* A path may stand alone or after NAME=. */
static bool is_mentioned(const char *file, const char *word)
{
    const char *equals = word ? strchr(word, '=') : NULL;
    return is_read_as(file, word) || (equals && is_read_as(file, equals + 1));
}

static bool may_name_input(const tu_option *option)
{
    return option->kind == TU_OPTION_OPERAND || option->kind == TU_OPTION_ORDERED ||
           (option->kind == TU_OPTION_TEXT && strcmp(option->name, "log") != 0);
}

static bool names_input(const tu_stage *stage, const char *file)
{
    bool found = false;
    for (size_t i = 0; i < stage->files.count; i++)
        found |= is_read_as(file, stage->files.items[i]);
    for (size_t i = 0; i < stage->common.params.count; i++)
        found |= is_mentioned(file, stage->common.params.items[i]);
    for (size_t i = 0; i < stage->given.count; i++) {
        const tu_given *given = &stage->given.items[i];
        found |= may_name_input(given->option) && is_mentioned(file, given->value);
    }
    return found;
}

bool tu_stage_may_read(const tu_stage *stage, const char *file)
{
    bool found = is_read_as(file, "-") || names_input(stage, file);
    for (size_t i = 0; i < stage->before.count; i++) {
        for (const tu_stage *call = stage->before.items[i]; call && call != stage;
             call = call->outer)
            found |= names_input(call, file);
    }
    return found;
}
