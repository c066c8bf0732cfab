#include "call/chain.h"

#include <string.h>

bool tu_check_files(const tu_stage *stage)
{
    return !stage->hooks.next || stage->reads_own_files || stage->files.count == 0 ||
           tu_fail_usage("this call reads no input, but was given '%s'", stage->files.items[0]);
}

static bool has_input(const tu_stage *outer)
{
    return outer->before.count > 0 || outer->files.count > 0;
}

static bool take_files(tu_stage *outer, const tu_stage *stage)
{
    const tu_words *files = &stage->files;
    if (files->count == 0 || stage->reads_own_files)
        return true;
    if (has_input(outer))
        return (files->count == 1 && strcmp(files->items[0], "-") == 0) ||
               tu_fail_usage("%s has its input already, so it cannot also read '%s'",
                             stage->tool->name, files->items[0]);
    outer->files = *files;
    return true;
}

static bool append(tu_stage *outer, tu_stage *stage)
{
    const char *name = stage->tool->name;
    const size_t count = outer->before.count;
    const tu_stage *last = count > 0 ? outer->before.items[count - 1] : NULL;
    if (tu_reads_no_input(stage) && has_input(outer))
        return tu_fail_usage("%s reads no records here, so nothing can come before it", name);
    if (outer->writer)
        return tu_fail_usage("%s has -o, --format or --stack, so %s cannot follow it",
                             outer->writer->tool->name, name);
    if (last && last->hooks.output != TU_EMITS_RECORDS)
        return tu_fail_usage("%s gives no records, so %s cannot follow it", last->tool->name, name);
    if (outer->is_group)
        outer->hooks.output = stage->hooks.output;
    return tu_array_push(&outer->before, stage);
}

static bool take_output(tu_stage *outer, const tu_stage *stage)
{
    const tu_sink_options *given = &stage->common.output;
    tu_sink_options *output = &outer->common.output;
    const bool unbuffered = output->unbuffered || given->unbuffered;
    const bool durable = output->durable || given->durable;
    if (tu_names_output(stage)) {
        if (!outer->is_group)
            return tu_fail_usage("%s: give -o, --format and --stack outside the pipeline",
                                 stage->tool->name);
        if (tu_names_output(outer))
            return tu_fail_usage("give -o, --format and --stack inside the pipeline or outside "
                                 "it, not both");
        outer->writer = stage;
        *output = *given;
    }
    output->unbuffered = unbuffered;
    output->durable = durable;
    return true;
}

bool tu_chain_add(tu_stage *outer, tu_stage *stage)
{
    if (!take_files(outer, stage))
        return false;
    for (size_t i = 0; i < stage->before.count; i++) {
        if (!append(outer, stage->before.items[i]))
            return false;
    }
    return (stage->is_group || append(outer, stage)) && take_output(outer, stage);
}
