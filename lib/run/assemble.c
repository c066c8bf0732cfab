/* Lays a stage and those before it out as nodes, and opens their output. */
#include <stdlib.h>
#include <unistd.h>

#include "call/named_files.h"
#include "io/path_pattern.h"
#include "run/flow.h"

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
           tu_array_push(&pipeline->nodes,
                         (tu_node){.kind = kind,
                                   .stage = stage,
                                   .hook = hook,
                                   .starts_stage = starts,
                                   .takes_deferred = hook && hook == stage->hooks.map
                                                         ? stage->hooks.takes_deferred
                                                         : NULL});
}

static bool add_hooks(tu_pipeline *pipeline, tu_stage *stage)
{
    const tu_hooks *hooks = &stage->hooks;
    if (!tu_array_push(&pipeline->stages, stage) ||
        !add_node(pipeline, stage, TU_NODE_MAP, hooks->map) ||
        !add_node(pipeline, stage, TU_NODE_PUSH, hooks->push))
        return false;
    stage->pipeline = pipeline;
    stage->emits_to = pipeline->nodes.count;
    return add_node(pipeline, stage, TU_NODE_MAP, hooks->map_emitted);
}

static bool add_stages(tu_pipeline *pipeline, tu_stage *stage)
{
    for (size_t i = 0; i < stage->before.count; i++) {
        if (!add_hooks(pipeline, stage->before.items[i]))
            return false;
    }
    return stage->is_group || add_hooks(pipeline, stage);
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
        return !(output->path || output->format || output->stack) ||
               tu_fail_usage("%s takes none of -o, --format and --stack", last->tool->name);
    if (output->format || output->stack)
        return tu_fail_usage("%s prints text, so it takes neither --format nor --stack",
                             last->tool->name);
    if (output->path && tu_is_path_pattern(output->path))
        return tu_fail_usage("%s prints one text, so -o cannot hold {key} or {n}",
                             last->tool->name);
    pipeline->text = tu_output_open(output->path, 0);
    if (pipeline->text)
        tu_output_hide_controls(pipeline->text);
    return pipeline->text;
}

tu_pipeline *tu_pipeline_assemble(tu_stage *stage)
{
    tu_pipeline *pipeline = tu_alloc(1, sizeof *pipeline);
    if (!pipeline || !tu_defer(destroy, pipeline) || !add_stages(pipeline, stage))
        return NULL;
    pipeline->files = stage->files;
    pipeline->output = stage->common.output;
    pipeline->output.durable |= replaces_an_input(stage, pipeline->output.path);
    return open_output(pipeline) ? pipeline : NULL;
}
