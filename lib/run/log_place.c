#include "run/log_place.h"

#include <string.h>

#include "format/atomic_file.h"
#include "run/pipeline.h"

static bool is_read_as(const char *log, const char *path)
{
    return path && tu_is_same_path(log, strcmp(path, "-") == 0 ? "/dev/stdin" : path);
}

/* Any word of a call may be a path, alone or after NAME=. */
static bool is_mentioned(const char *log, const char *word)
{
    const char *equals = word ? strchr(word, '=') : NULL;
    return is_read_as(log, word) || (equals && is_read_as(log, equals + 1));
}

static bool may_name_input(const tu_option *option)
{
    return strcmp(option->name, "log") != 0;
}

static bool is_read_by(const char *log, const tu_stage *stage)
{
    bool found = false;
    for (size_t i = 0; i < stage->files.count; i++)
        found |= is_read_as(log, stage->files.items[i]);
    for (size_t i = 0; i < stage->common.params.count; i++)
        found |= is_mentioned(log, stage->common.params.items[i]);
    for (size_t i = 0; i < stage->given.count; i++) {
        const tu_given *given = &stage->given.items[i];
        found |= may_name_input(given->option) && is_mentioned(log, given->value);
    }
    for (size_t i = 0; i < stage->before.count; i++)
        found |= is_read_by(log, stage->before.items[i]);
    return found;
}

static bool is_input(const char *log, const tu_stage *stage, const tu_model *model)
{
    while (stage->outer)
        stage = stage->outer;
    bool found = is_read_as(log, "-") || is_read_by(log, stage);
    for (size_t i = 0; model && i < model->stages.count; i++)
        found |= is_read_by(log, model->stages.items[i]);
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
