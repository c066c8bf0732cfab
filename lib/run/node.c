/* What one node does to one record; flow.c decides when, and on which thread. */
#include <string.h>

#include "call/axis_fields.h"
#include "core/detected.h"
#include "core/shortage.h"
#include "core/sparse_fields.h"
#include "format/image/codec.h"
#include "format/text/table.h"
#include "io/path_pattern.h"
#include "run/flow.h"

/* What a pipe between two stages would not carry. */
static void forget_earlier_stage(const tu_pipeline *pipeline, const tu_node *node,
                                 tu_record *record)
{
    for (size_t i = 0; i < record->fields.count; i++)
        record->fields.items[i].is_result = false;
    /* Nor is it known how many of the skipped records would have been bad. */
    if (record->is_bare || tu_stage_skips_bad(node->stage))
        record->from.skipped = 0;
    if (!record->is_bare)
        return;
    record->from.sieves = 0;
    record->from.model = NULL;
    if (node->stage != pipeline->stages.items[0])
        tu_record_set_metadata(record, NULL);
}

/* A field that was computed to name the file is not what the file is to hold. */
static bool pass_over_names(const tu_sink_options *output, const tu_record *record)
{
    const tu_field *main_field = tu_sink_has_pattern(output) ? tu_record_main(record) : NULL;
    tu_words names = {0};
    bool has_number = false;
    if (main_field && !tu_pattern_fields(output->path, &names, &has_number))
        return false;
    for (size_t i = 0; i < names.count; i++) {
        tu_field *field = tu_record_field(record, names.items[i]);
        if (field && field != main_field)
            field->is_result = false;
    }
    return true;
}

/* For a tool that only moves records, -f says which field a one-tensor format gets. */
static bool choose_result(const tu_pipeline *pipeline, tu_record *record)
{
    const tu_words *patterns = &tu_last_stage(pipeline)->common.fields;
    if (!pass_over_names(&pipeline->output, record))
        return false;
    /* The boxes of detections say little without the rest of their rows. */
    tu_field *boxes = tu_is_detected(record) ? tu_record_field(record, "boxes") : NULL;
    if (boxes && patterns->count == 0 && tu_table_format(tu_sink_format(pipeline->sink)))
        boxes->is_result = false;
    bool has_result = tu_sink_format(pipeline->sink)->holds_all_fields;
    for (size_t i = 0; i < record->fields.count; i++)
        has_result |= record->fields.items[i].is_result;
    tu_words names = {0};
    if (!has_result && !record->is_bare &&
        !(tu_record_select_data(record, patterns, &names) &&
          tu_check_dense_choice(record, patterns, &names)))
        return false;
    for (size_t i = 0; i < names.count; i++)
        tu_record_field(record, names.items[i])->is_result = true;
    return true;
}

bool tu_decode_pictures(const tu_call *call, tu_record *record)
{
    (void)call;
    return tu_record_settle(record, &tu_stored);
}

bool tu_encode_picture(const tu_call *call, tu_record *record)
{
    const tu_pipeline *pipeline = call->stage->pipeline;
    return choose_result(pipeline, record) &&
           tu_image_encode_result(record, tu_image_kind_written(tu_sink_format(pipeline->sink)));
}

/* A sample that a stage may have skipped must not be removed from a dataset for being absent. The
 * writer itself looks into those that a source could not read. */
static void note_gaps(const tu_pipeline *pipeline, tu_record *record)
{
    for (size_t i = 0; record->from.portion < TU_SHARD_OF_DATASET && i < pipeline->stages.count;
         i++) {
        const tu_stage *stage = pipeline->stages.items[i];
        if (tu_stage_skips_bad(stage) && !stage->hooks.next && tu_record_get(record, "key"))
            record->from.portion = TU_SHARD_OF_DATASET;
    }
}

static bool call_hook(const tu_node *node, const tu_call *call, tu_record *record)
{
    const tu_hooks *hooks = &node->stage->hooks;
    const bool computes = node->hook == hooks->map && hooks->output == TU_EMITS_RECORDS;
    if (!computes)
        return node->hook(call, record);
    return tu_map_with_axis_fields(node->hook, call, record) &&
           (call->slab || tu_check_sparse_results(record));
}

bool tu_node_call(const tu_pipeline *pipeline, const tu_node *node, const tu_call *call,
                  tu_record *record)
{
    TU_SCOPE;
    TU_ENCODING(tu_stage_encoding(node->stage));
    if (node->starts_stage)
        forget_earlier_stage(pipeline, node, record);
    if (node->kind != TU_NODE_SINK)
        return call_hook(node, call, record);
    note_gaps(pipeline, record);
    return choose_result(pipeline, record) && tu_sink_write(pipeline->sink, record);
}

/* It must not allocate. */
static void explain_shortage(const tu_record *record)
{
    const tu_error cause = *tu_last_error();
    const tu_field *largest = NULL;
    for (size_t i = 0; i < record->fields.count; i++) {
        const tu_field *field = &record->fields.items[i];
        if (!largest || tu_tensor_size(field->tensor) > tu_tensor_size(largest->tensor))
            largest = field;
    }
    if (!largest || largest->tensor->count == 0 || !strstr(cause.message, TU_OUT_OF_MEMORY))
        return;
    tu_error_set(
        cause.kind, "%s at work on %.60s of %s %s; %s", cause.message, largest->name,
        tu_dtype_name(largest->tensor->dtype), TU_SHAPE_TEXT(&largest->tensor->shape),
        tu_tensor_size(largest->tensor) >= TU_LEAST_CUT
            ? "take it in parts, by tbatch --split, ttile or a crop; see MEMORY in tensorutils(7)"
            : "ask for a smaller result, window or batch, or for fewer threads with -j");
}

bool tu_node_blame(tu_record *record)
{
    TU_SCOPE;
    explain_shortage(record);
    /* If a deferred tensor cannot be settled, that failure came first. */
    tu_record_settle(record, &tu_stored);
    return tu_record_blame(record);
}

bool tu_node_run(const tu_pipeline *pipeline, const tu_node *node, const tu_call *call,
                 tu_record *record)
{
    return tu_node_call(pipeline, node, call, record) || tu_node_blame(record);
}
