#include "run/named_files.h"

#include <string.h>

#include "format/atomic_file.h"
#include "run/pipeline.h"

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

bool tu_stage_may_read(const tu_stage *stage, const char *file)
{
    bool found = is_read_as(file, "-");
    for (size_t i = 0; i < stage->files.count; i++)
        found |= is_read_as(file, stage->files.items[i]);
    for (size_t i = 0; i < stage->common.params.count; i++)
        found |= is_mentioned(file, stage->common.params.items[i]);
    for (size_t i = 0; i < stage->given.count; i++) {
        const tu_given *given = &stage->given.items[i];
        found |= may_name_input(given->option) && is_mentioned(file, given->value);
    }
    for (size_t i = 0; i < stage->before.count; i++)
        found |= tu_stage_may_read(stage->before.items[i], file);
    return found;
}

static bool is_input(const char *log, const tu_stage *stage, const tu_model *model)
{
    while (stage->outer)
        stage = stage->outer;
    bool found = tu_stage_may_read(stage, log);
    for (size_t i = 0; model && i < model->stages.count; i++)
        found |= tu_stage_may_read(model->stages.items[i], log);
    return found;
}

static bool is_output(const char *log, const char *output)
{
    if (tu_is_standard_output(output))
        return tu_is_standard_output(log) ||
               (tu_is_plain_file(log) && tu_is_same_path(log, "/dev/stdout"));
    return tu_is_same_path(tu_is_standard_output(log) ? "/dev/stdout" : log, output) &&
           (tu_is_plain_file(output) || strcmp(log, output) == 0);
}

bool tu_check_log_place(const tu_call *call, const tu_model *model, const char *log)
{
    if (is_output(log, tu_stage_sink_options(call)->path))
        return tu_fail_usage("--log and the parameters cannot go to the same place");
    return !tu_is_plain_file(log) || !is_input(log, call->stage, model) ||
           tu_fail_usage("--log %s would destroy a file that this call reads; name another", log);
}
