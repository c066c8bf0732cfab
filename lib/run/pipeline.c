#include "run/pipeline.h"

#include "core/interrupt.h"
#include "run/flow.h"

/* Sends on all finished work. It fails, too, if that makes further input needless. */
static bool before_wait(void *context)
{
    tu_pipeline *pipeline = context;
    if (!tu_flow_drain(pipeline, 0) || pipeline->is_stopped)
        return false;
    if ((pipeline->sink && !tu_sink_flush(pipeline->sink)) ||
        (pipeline->text && !tu_output_flush(pipeline->text)))
        return tu_flow_fail(pipeline, NULL, pipeline->nodes.count, false);
    return true;
}

static bool open_source(tu_pipeline *pipeline)
{
    const tu_stage *first = pipeline->stages.items[0];
    if (tu_reads_no_input(first))
        return true;
    const tu_source_options options = {.files = pipeline->files,
                                       .interleaves = first->interleaves,
                                       .before_wait = {before_wait, pipeline}};
    pipeline->source = tu_source_new(&options);
    return pipeline->source;
}

static bool next_record(tu_pipeline *pipeline, tu_record **record)
{
    TU_SCOPE;
    TU_ENCODING(tu_stage_encoding(pipeline->stages.items[0]));
    tu_call call = tu_stage_call(pipeline->stages.items[0]);
    call.position = pipeline->records_in;
    *record = NULL;
    if (!tu_interrupt_check())
        return false;
    if (pipeline->source ? !tu_source_next(pipeline->source, record)
                         : call.stage->hooks.next && !call.stage->hooks.next(&call, record))
        return false;
    return !*record || tu_escape(*record);
}

static bool pump(tu_pipeline *pipeline)
{
    while (!pipeline->is_stopped) {
        TU_SCOPE;
        tu_record *record = NULL;
        if (!next_record(pipeline, &record)) {
            /* The records that wait came first: one may fail, or make this one needless. */
            const tu_error error = *tu_last_error();
            if (pipeline->has_failed || !tu_flow_drain(pipeline, 0))
                return false;
            *tu_last_error() = error;
            if (!pipeline->is_stopped &&
                !tu_flow_fail(pipeline, pipeline->stages.items[0], 0, true))
                return false;
            continue;
        }
        if (!record)
            break;
        if (!tu_flow_feed(pipeline, 0, record))
            return false;
        pipeline->records_in++;
        tu_flow_show_progress(pipeline, false);
    }
    return true;
}

static bool start_stages(tu_pipeline *pipeline)
{
    for (size_t i = 0; i < pipeline->stages.count; i++) {
        const tu_call call = tu_stage_call(pipeline->stages.items[i]);
        TU_ENCODING(tu_stage_encoding(call.stage));
        if (call.stage->hooks.start && !call.stage->hooks.start(&call))
            return tu_flow_fail(pipeline, call.stage, pipeline->nodes.count, false);
    }
    return true;
}

/* What went well before the failure still goes on, so that -j does not change what is left. A
 * later stage may then turn out to have had enough, as in a shell, and the run goes on. */
static bool recover(tu_pipeline *pipeline)
{
    const size_t first_sound = pipeline->first_sound;
    pipeline->has_failed = false;
    const tu_error error = pipeline->error;
    /* One of those records may fail in its turn, further on. */
    if (!tu_flow_drain(pipeline, first_sound) &&
        !(pipeline->first_sound > first_sound && recover(pipeline)))
        return false;
    pipeline->error = error;
    pipeline->has_failed = pipeline->first_live <= first_sound || error.kind != TU_ERROR_DATA;
    return !pipeline->has_failed;
}

static bool finish_stage(tu_pipeline *pipeline, tu_stage *stage)
{
    TU_SCOPE;
    TU_ENCODING(tu_stage_encoding(stage));
    const tu_call call = tu_stage_call(stage);
    stage->hooks.abandon = NULL;
    return !stage->hooks.finish || tu_output_is_stopped(&call) || stage->hooks.finish(&call) ||
           tu_flow_fail(pipeline, stage, stage->emits_to, false);
}

/* No record waits when a stage finishes, since one might fail, or make that stage needless. */
static bool finish_stages(tu_pipeline *pipeline)
{
    for (size_t i = 0;; i++) {
        if (!tu_flow_drain(pipeline, 0) && !recover(pipeline))
            return false;
        if (i == pipeline->stages.count)
            return true;
        if (!finish_stage(pipeline, pipeline->stages.items[i]) && !recover(pipeline))
            return false;
    }
}

static bool commit(tu_pipeline *pipeline)
{
    return ((!pipeline->sink || tu_sink_commit(pipeline->sink)) &&
            (!pipeline->text || tu_output_commit(pipeline->text))) ||
           tu_flow_fail(pipeline, NULL, pipeline->nodes.count, false);
}

static void abandon(tu_pipeline *pipeline)
{
    for (size_t i = 0; i < pipeline->stages.count; i++) {
        TU_SCOPE;
        const tu_call call = tu_stage_call(pipeline->stages.items[i]);
        if (call.stage->hooks.abandon)
            call.stage->hooks.abandon(&call);
    }
    if (pipeline->sink)
        tu_sink_abandon(pipeline->sink);
    if (pipeline->text)
        tu_output_abandon(pipeline->text, TU_NO_MARK);
    *tu_last_error() = pipeline->error;
}

static void show_reading(void *context, double fraction)
{
    tu_pipeline *pipeline = context;
    pipeline->slab_fraction = fraction;
    tu_flow_show_progress(pipeline, false);
}

bool tu_pipeline_run(tu_stage *stage, int *status)
{
    tu_pipeline *pipeline = tu_pipeline_assemble(stage);
    if (!pipeline || !open_source(pipeline)) {
        tu_mark_standard_output(tu_stage_failure_mark(stage));
        return false;
    }
    tu_watch_reading(show_reading, pipeline);
    const bool ok = start_stages(pipeline) && (pump(pipeline) || recover(pipeline)) &&
                    finish_stages(pipeline) && commit(pipeline);
    tu_watch_reading(NULL, NULL);
    tu_flow_show_progress(pipeline, true);
    if (!ok)
        abandon(pipeline);
    *status = pipeline->has_skipped ? TU_STATUS_SKIPPED : 0;
    if (tu_last_stage(pipeline)->status != 0)
        *status = tu_last_stage(pipeline)->status;
    return ok;
}

bool tu_emit(const tu_call *call, tu_record *record)
{
    TU_SCOPE;
    tu_pipeline *pipeline = call->stage->pipeline;
    tu_record *moved = tu_record_move(record);
    /* Any other stage may change the number of records. */
    if (moved && !call->stage->hooks.map_in_order)
        moved->from.skipped = call->stage->skipped;
    if (!moved || !tu_interrupt_check() || !tu_flow_feed(pipeline, call->stage->emits_to, moved))
        return false;
    tu_flow_show_progress(pipeline, false);
    return true;
}

void tu_stop_input(const tu_call *call)
{
    tu_pipeline *pipeline = call->stage->pipeline;
    pipeline->is_stopped = true;
    if (pipeline->first_live < call->stage->emits_to)
        pipeline->first_live = call->stage->emits_to;
}

bool tu_output_is_stopped(const tu_call *call)
{
    return call->stage->emits_to < call->stage->pipeline->first_live;
}

bool tu_skip_if_allowed(const tu_call *call)
{
    return tu_flow_fail(call->stage->pipeline, call->stage, call->stage->emits_to, true);
}

bool tu_has_skipped(const tu_call *call)
{
    return call->stage->pipeline->has_skipped;
}

bool tu_stage_is_first(const tu_call *call)
{
    return call->stage->pipeline->stages.items[0] == call->stage;
}

tu_output *tu_stage_output(const tu_call *call)
{
    return call->stage->pipeline->text;
}

const tu_sink_options *tu_stage_sink_options(const tu_call *call)
{
    return &call->stage->pipeline->output;
}

const tu_format *tu_stage_sink_format(const tu_call *call)
{
    const tu_pipeline *pipeline = call->stage->pipeline;
    return pipeline->sink && tu_last_stage(pipeline) == call->stage ? tu_sink_format(pipeline->sink)
                                                                    : NULL;
}

tu_before_wait tu_stage_before_wait(const tu_call *call)
{
    return (tu_before_wait){before_wait, call->stage->pipeline};
}
