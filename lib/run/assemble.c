/* Lays a stage and those before it out as nodes, and opens their output. */
#include <stdlib.h>
#include <unistd.h>

#include "call/named_files.h"
#include "format/image/codec.h"
#include "format/image/deferred.h"
#include "format/registry.h"
#include "io/atomic_file.h"
#include "io/member_path.h"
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
    }
    free(pipeline->nodes.items);
    free(pipeline->stages.items);
}

static bool add_node(tu_pipeline *pipeline, tu_stage *stage, tu_node_kind kind,
                     tu_record_hook *hook)
{
    const size_t count = pipeline->nodes.count;
    const tu_node *before = count > 0 ? &pipeline->nodes.items[count - 1] : NULL;
    const bool is_first = !before || before->stage != stage || before->hook == tu_decode_pictures;
    const bool is_output = kind == TU_NODE_SINK || hook == tu_encode_picture;
    /* The sink starts a stage that only copies records, having no hook of its own. */
    const bool starts = is_first && !(is_output && tu_reads_no_input(stage));
    /* What has gone out of a record cannot be taken back, so one that may be skipped comes whole.
     */
    const bool passes_on =
        is_output || (kind == TU_NODE_PUSH && stage->hooks.output == TU_EMITS_RECORDS);
    const bool takes_stored =
        (is_output || (stage->hooks.takes_stored && hook != stage->hooks.map_emitted)) &&
        !(passes_on && tu_stage_skips_bad(stage));
    return (!hook && kind != TU_NODE_SINK) ||
           tu_array_push(&pipeline->nodes,
                         (tu_node){.kind = kind,
                                   .stage = stage,
                                   .hook = hook,
                                   .starts_stage = starts,
                                   .codes_pictures = hook == tu_encode_picture,
                                   .takes_deferred = hook && hook == stage->hooks.map
                                                         ? stage->hooks.takes_deferred
                                                         : NULL,
                                   .takes_stored = takes_stored});
}

/* Pictures are read undecoded. A stage may decode them itself, but not if it skips bad ones, which
 * would then take up a position. */
static bool add_decoder(tu_pipeline *pipeline, tu_stage *first)
{
    const bool decodes = first->hooks.takes_deferred == &tu_undecoded_picture;
    return tu_reads_no_input(first) || (decodes && !tu_stage_skips_bad(first)) ||
           tu_array_push(&pipeline->nodes,
                         (tu_node){TU_NODE_MAP, first, tu_decode_pictures, .codes_pictures = true,
                                   .takes_deferred = &tu_undecoded_picture, .takes_stored = true});
}

static bool add_sink(tu_pipeline *pipeline, tu_stage *last)
{
    const bool encodes = !pipeline->output.stack &&
                         tu_image_kind_written(tu_sink_format(pipeline->sink)) != TU_IMAGE_OTHER;
    if (!add_node(pipeline, last, TU_NODE_MAP, encodes ? tu_encode_picture : NULL) ||
        !add_node(pipeline, last, TU_NODE_SINK, NULL))
        return false;
    if (encodes)
        pipeline->nodes.items[pipeline->nodes.count - 1].takes_deferred = &tu_undecoded_picture;
    return true;
}

static bool add_hooks(tu_pipeline *pipeline, tu_stage *stage)
{
    const tu_hooks *hooks = &stage->hooks;
    if ((pipeline->stages.count == 0 && !add_decoder(pipeline, stage)) ||
        !tu_array_push(&pipeline->stages, stage) ||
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

/* HDF5 and Zarr look into an input that they replace, and know if a member was the only one. */
static bool check_members(const tu_pipeline *pipeline, const char *path, const char *input)
{
    const tu_format *format = pipeline->sink ? tu_sink_format(pipeline->sink) : NULL;
    const bool looks =
        !pipeline->output.format && (format == &tu_hdf5_format || format == &tu_zarr_format);
    return (looks && tu_is_same_file(tu_file_of(input), path)) ||
           tu_check_keeps_members(pipeline->read_in_part, path);
}

static bool check_path(void *context, const char *path, const tu_record *record)
{
    const tu_pipeline *pipeline = context;
    return check_members(pipeline, path, record->from.file) &&
           (!pipeline->source || tu_source_check_replaceable(pipeline->source, path, record));
}

static bool open_output(tu_pipeline *pipeline)
{
    tu_stage *last = tu_last_stage(pipeline);
    tu_sink_options *output = &pipeline->output;
    if (last->hooks.output == TU_EMITS_RECORDS) {
        output->check_path = check_path;
        output->context = pipeline;
        pipeline->sink = tu_sink_open(output);
        return pipeline->sink && add_sink(pipeline, last);
    }
    if (tu_sink_has_zarr_options(output))
        return tu_fail_usage("%s gives no records, so it takes none of --at, --whole and --chunks",
                             last->tool->name);
    if (last->hooks.output == TU_WRITES_ITSELF)
        return !(output->path || output->format || output->stack || output->header) ||
               tu_fail_usage("%s takes none of -o, --format, --header and --stack",
                             last->tool->name);
    if (output->format || output->stack)
        return tu_fail_usage("%s prints text, so it takes neither --format nor --stack",
                             last->tool->name);
    if (output->header)
        return tu_fail_usage("%s prints text, so it takes no --header", last->tool->name);
    if (tu_sink_has_pattern(output))
        return tu_fail_usage("%s prints one text, so -o cannot hold {n} or a {field}",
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
    if (!tu_sink_settle_path(&pipeline->output))
        return NULL;
    pipeline->read_in_part = tu_files_read_in_part(stage);
    pipeline->output.durable |= replaces_an_input(stage, pipeline->output.path);
    const bool has_input = stage->files.count > 0 && !tu_reads_no_input(pipeline->stages.items[0]);
    const char *input = has_input ? stage->files.items[0] : NULL;
    return pipeline->read_in_part && open_output(pipeline) &&
                   check_members(pipeline, pipeline->output.path, input)
               ? pipeline
               : NULL;
}
