#include "train/log_place.h"

#include <string.h>

#include "call/named_files.h"
#include "io/atomic_file.h"
#include "run/pipeline.h"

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
