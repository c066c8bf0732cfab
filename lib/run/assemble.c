/* Lays a stage and those before it out as nodes, and checks that they fit together. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "format/path_pattern.h"
#include "run/flow.h"
#include "run/named_files.h"

static void destroy(void *data)
{
    tu_pipeline *pipeline = data;
    for (size_t i = 0; i < pipeline->nodes.count; i++) {
        tu_node *node = &pipeline->nodes.items[i];
        for (size_t r = 0; r < node->waiting.count; r++)
            tu_release(node->waiting.items[r]);
        free(node->waiting.items);
        tu_release(node->arriving);
        tu_slab_cutter_clear(&node->cutter);
    }
    free(pipeline->nodes.items);
    free(pipeline->stages.items);
}

static bool add_node(tu_pipeline *pipeline, tu_stage *stage, tu_node_kind kind,
                     tu_record_hook *hook)
{
    const size_t count = pipeline->nodes.count;
    const bool is_first = count == 0 || pipeline->nodes.items[count - 1].stage != stage;
    /* The sink starts a stage that only copies records, having no hook of its own. */
    const bool starts = is_first && !(kind == TU_NODE_SINK && tu_reads_no_input(stage));
    return (!hook && kind != TU_NODE_SINK) ||
           tu_array_push(
               &pipeline->nodes,
               (tu_node){.kind = kind, .stage = stage, .hook = hook, .starts_stage = starts});
}

static bool check_place(const tu_pipeline *pipeline, const tu_stage *stage)
{
    const char *name = stage->tool->name;
    if (tu_reads_no_input(stage) && (pipeline->stages.count > 0 || pipeline->files.count > 0))
        return tu_fail_usage("%s reads no records here, so nothing can come before it", name);
    if (pipeline->writer)
        return tu_fail_usage("%s has -o, --format or --stack, so %s cannot follow it",
                             pipeline->writer->tool->name, name);
    if (pipeline->stages.count > 0 && tu_last_stage(pipeline)->hooks.output != TU_EMITS_RECORDS)
        return tu_fail_usage("%s gives no records, so %s cannot follow it",
                             tu_last_stage(pipeline)->tool->name, name);
    return true;
}

static bool add_hooks(tu_pipeline *pipeline, tu_stage *stage)
{
    const tu_hooks *hooks = &stage->hooks;
    if (tu_only_groups(stage))
        return true;
    if (!check_place(pipeline, stage) || !tu_array_push(&pipeline->stages, stage) ||
        !add_node(pipeline, stage, TU_NODE_MAP, hooks->map) ||
        !add_node(pipeline, stage, TU_NODE_PUSH, hooks->push))
        return false;
    stage->pipeline = pipeline;
    stage->emits_to = pipeline->nodes.count;
    return add_node(pipeline, stage, TU_NODE_MAP, hooks->map_emitted);
}

static bool take_files(tu_pipeline *pipeline, const tu_stage *stage)
{
    const tu_words *files = &stage->files;
    if (files->count == 0 || stage->reads_own_files)
        return true;
    if (stage->hooks.next)
        return tu_fail_usage("this call reads no input, but was given '%s'", files->items[0]);
    const bool is_fed = pipeline->stages.count > 0 || pipeline->files.count > 0;
    if (!is_fed)
        pipeline->files = *files;
    return !is_fed || (files->count == 1 && strcmp(files->items[0], "-") == 0) ||
           tu_fail_usage("%s has its input already, so it cannot also read '%s'", stage->tool->name,
                         files->items[0]);
}

static bool take_output(tu_pipeline *pipeline, const tu_stage *stage)
{
    const tu_sink_options *output = &stage->common.output;
    const bool unbuffered = pipeline->output.unbuffered || output->unbuffered;
    const bool durable = pipeline->output.durable || output->durable;
    if (output->path || output->format || output->stack) {
        if (pipeline->writer)
            return tu_fail_usage("give -o, --format and --stack inside the pipeline or outside "
                                 "it, not both");
        pipeline->writer = stage;
        pipeline->output = *output;
    }
    pipeline->output.unbuffered = unbuffered;
    pipeline->output.durable = durable;
    return true;
}

static bool add_stage(tu_pipeline *pipeline, tu_stage *stage)
{
    if (!take_files(pipeline, stage))
        return false;
    for (size_t i = 0; i < stage->before.count; i++) {
        if (!add_stage(pipeline, stage->before.items[i]))
            return false;
    }
    return add_hooks(pipeline, stage) && take_output(pipeline, stage);
}

/* Then the old data exists nowhere else, and the new must reach the disk before it goes. */
static bool replaces_an_input(const tu_stage *stage, const char *path)
{
    return path && access(path, F_OK) == 0 && tu_stage_may_read(stage, path);
}

static bool check_path(void *context, const char *path, const tu_record *record)
{
    const tu_pipeline *pipeline = context;
    return !pipeline->source || tu_source_check_replaceable(pipeline->source, path, record);
}

static bool open_output(tu_pipeline *pipeline)
{
    tu_stage *last = tu_last_stage(pipeline);
    tu_sink_options *output = &pipeline->output;
    if (last->hooks.output == TU_EMITS_RECORDS) {
        output->check_path = check_path;
        output->context = pipeline;
        pipeline->sink = tu_sink_open(output);
        return pipeline->sink && add_node(pipeline, last, TU_NODE_SINK, NULL);
    }
    if (last->hooks.output == TU_WRITES_ITSELF)
        return !pipeline->writer ||
               tu_fail_usage("%s takes none of -o, --format and --stack", last->tool->name);
    if (output->format || output->stack)
        return tu_fail_usage("%s prints text, so it takes neither --format nor --stack",
                             last->tool->name);
    if (output->path && tu_is_path_pattern(output->path))
        return tu_fail_usage("%s prints one text, so -o cannot hold {key} or {n}",
                             last->tool->name);
    pipeline->text = tu_output_open(output->path, 0);
    return pipeline->text;
}

tu_pipeline *tu_pipeline_assemble(tu_stage *stage)
{
    tu_pipeline *pipeline = tu_alloc(1, sizeof *pipeline);
    if (!pipeline || !tu_defer(destroy, pipeline) || !add_stage(pipeline, stage))
        return NULL;
    pipeline->output.durable |= replaces_an_input(stage, pipeline->output.path);
    return open_output(pipeline) ? pipeline : NULL;
}
