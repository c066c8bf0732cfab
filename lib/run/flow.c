#include "run/flow.h"

#include <stdlib.h>

#include "core/deferred.h"
#include "core/interrupt.h"
#include "core/log.h"
#include "core/threads.h"
#include "format/image/deferred.h"
#include "run/progress.h"
#include "run/slabs.h"

enum {
    LARGEST_SHARED = 1 << 20,   /* A larger record has the threads to itself. */
    LARGEST_CHAINED = 64 << 20, /* Unless each thread has one already, and it is not above this. */
    LARGEST_FOR_MANY_STEPS = 8 << 20,
    WAITING_BYTES_PER_THREAD = 2 << 20,
    WAITING_PER_THREAD = 32,
};

/* Whether --skip-bad covers the last error. */
static bool is_skipped(const tu_stage *stage, bool may_skip)
{
    return may_skip && tu_last_error()->kind == TU_ERROR_DATA && stage && tu_stage_skips_bad(stage);
}

bool tu_flow_fail(tu_pipeline *pipeline, const tu_stage *stage, size_t first_sound, bool may_skip)
{
    if (pipeline->has_failed)
        return false;
    stage = pipeline->culprit ? pipeline->culprit : stage;
    pipeline->culprit = NULL;
    if (stage && stage->outer)
        tu_error_prefix("%s", stage->tool->name);
    if (is_skipped(stage, may_skip)) {
        tu_log(TU_LOG_ERROR, "%s (skipped)", tu_last_error()->message);
        pipeline->has_skipped = true;
        return true;
    }
    pipeline->has_failed = true;
    pipeline->first_sound = first_sound;
    pipeline->error = *tu_last_error();
    return false;
}

void tu_flow_show_progress(const tu_pipeline *pipeline, bool is_end)
{
    if ((!is_end && !tu_progress_is_due()) || tu_last_stage(pipeline)->holds_out)
        return;
    tu_progress progress = {pipeline->records_in, -1, ""};
    const int64_t total = pipeline->stages.count ? pipeline->stages.items[0]->total : 0;
    if (total > 0)
        progress.fraction = (double)pipeline->records_in / (double)total;
    else if (pipeline->source)
        progress.fraction = tu_source_fraction(pipeline->source);
    if (pipeline->records_in == 0 && pipeline->slab_fraction > 0)
        progress.fraction = pipeline->slab_fraction;
    for (size_t i = 0; i < pipeline->stages.count; i++) {
        if (pipeline->stages.items[i]->note[0])
            progress.note = pipeline->stages.items[i]->note;
    }
    (is_end ? tu_progress_end : tu_progress_show)(&progress);
}

static const tu_deferral *taken_by(const tu_node *node, const tu_record *record)
{
    const bool keeps_stored =
        tu_record_has_stored(record) && (node->takes_stored || tu_may_cut(node, record));
    return keeps_stored ? &tu_stored : node->takes_deferred;
}

static bool must_settle(const tu_node *node, const tu_record *record)
{
    return tu_record_needs_settling(record, taken_by(node, record));
}

/* What it takes of memory, even if its pictures are not decoded. */
static size_t held_size(const tu_record *record)
{
    size_t size = tu_record_size(record);
    for (size_t i = 0; i < record->fields.count; i++)
        size += tu_deferred_file(record->fields.items[i].tensor).size;
    return size;
}

static tu_call call_at(const tu_pipeline *pipeline, size_t index, int64_t position)
{
    const tu_node *nodes = pipeline->nodes.items;
    tu_call call = tu_stage_call(nodes[index].stage);
    call.position = position;
    call.may_defer = index + 1 < pipeline->nodes.count ? nodes[index + 1].takes_deferred : NULL;
    return call;
}

/* A tensor that cannot be settled is the failure of the stage that deferred it. */
static const tu_stage *stage_to_blame(const tu_pipeline *pipeline, size_t index,
                                      const tu_record *record)
{
    return pipeline->nodes
        .items[index - (index > 0 && tu_record_needs_settling(record, &tu_stored))]
        .stage;
}

/* Before a record is skipped, those that came first go on: a later stage may then have had enough,
 * so that this one is needless, as it would be if none had waited. */
static bool fail_record(tu_pipeline *pipeline, size_t index, const tu_record *record, bool may_skip)
{
    const tu_stage *stage =
        pipeline->culprit ? pipeline->culprit : stage_to_blame(pipeline, index, record);
    pipeline->culprit = NULL;
    const tu_error error = *tu_last_error();
    if (is_skipped(stage, may_skip) && !pipeline->has_failed && index >= pipeline->first_live) {
        if (!tu_flow_drain(pipeline, index + 1))
            return false;
        if (index < pipeline->first_live)
            return true;
        *tu_last_error() = error;
    }
    return tu_flow_fail(pipeline, stage, index + 1, may_skip);
}

/* A record can be skipped only before any of it has gone on. */
static bool run_hook(tu_pipeline *pipeline, const tu_node *node, const tu_call *call,
                     tu_record *record)
{
    bool is_cut = false;
    if (tu_may_cut(node, record) && !tu_map_in_slabs(pipeline, node, call, record, &is_cut))
        return false;
    if (!is_cut && !((node->takes_stored || tu_record_settle(record, node->takes_deferred)) &&
                     tu_node_call(pipeline, node, call, record)))
        return false;
    return node->kind != TU_NODE_MAP || node->codes_pictures ||
           tu_settle_stored(record, !tu_stage_skips_bad(node->stage));
}

static bool run_alone(tu_pipeline *pipeline, size_t index, tu_record *record)
{
    tu_node *node = &pipeline->nodes.items[index];
    tu_call call = call_at(pipeline, index, node->position++);
    call.may_store = true;
    if (index < pipeline->first_live)
        return true;
    if (!tu_interrupt_check() ||
        !(run_hook(pipeline, node, &call, record) || tu_node_blame(record)))
        return fail_record(pipeline, index, record, true);
    return node->kind != TU_NODE_MAP || tu_flow_feed(pipeline, index + 1, record);
}

typedef struct {
    size_t node;     /* The last that it reached. */
    tu_error *error; /* NULL if it went well. */
} outcome;

/* The records that wait at a map. One thread takes each through the maps that follow too, while it
 * is in that thread's cache. */
typedef struct {
    const tu_pipeline *pipeline;
    size_t first;
    size_t last;
    outcome *outcomes;
} batch;

static bool may_skip_at(const tu_node *nodes, size_t index)
{
    return tu_stage_skips_bad(nodes[index].stage) ||
           (index > 0 && nodes[index].takes_deferred && tu_stage_skips_bad(nodes[index - 1].stage));
}

/* A record's position at a later map is known only if none can be skipped on the way. */
static size_t chain_end(const tu_pipeline *pipeline, size_t index)
{
    const tu_node *nodes = pipeline->nodes.items;
    while (index + 1 < pipeline->nodes.count && nodes[index + 1].kind == TU_NODE_MAP &&
           nodes[index + 1].waiting.count == 0 && !nodes[index + 1].arriving &&
           !may_skip_at(nodes, index))
        index++;
    return index;
}

static bool goes_on(const batch *work, size_t index, const tu_record *record)
{
    const size_t count = work->pipeline->nodes.items[work->first].waiting.count;
    return index < work->last && !tu_may_cut(&work->pipeline->nodes.items[index + 1], record) &&
           !must_settle(&work->pipeline->nodes.items[index + 1], record) &&
           tu_record_size(record) <=
               (count >= (size_t)tu_threads() ? LARGEST_CHAINED : LARGEST_SHARED);
}

static bool map_waiting(void *context, int64_t index)
{
    const batch *work = context;
    const tu_node *nodes = work->pipeline->nodes.items;
    tu_record *record = nodes[work->first].waiting.items[index];
    outcome *result = &work->outcomes[index];
    for (result->node = work->first;; result->node++) {
        const tu_node *node = &nodes[result->node];
        const tu_call call = call_at(work->pipeline, result->node, node->position + index);
        if (!tu_node_run(work->pipeline, node, &call, record))
            break;
        if (!goes_on(work, result->node, record))
            return true;
    }
    result->error = malloc(sizeof(tu_error));
    if (result->error)
        *result->error = *tu_last_error();
    return result->error;
}

static bool pass_on(tu_pipeline *pipeline, size_t first, tu_record *record, outcome result)
{
    TU_SCOPE;
    tu_node *nodes = pipeline->nodes.items;
    /* An earlier record that left the chain may be waiting along it. */
    for (size_t index = first + 1; index <= result.node; index++) {
        if (!tu_flow_flush(pipeline, index))
            return false;
        nodes[index].position++;
    }
    if (first < pipeline->first_live)
        return true;
    if (result.error) {
        *tu_last_error() = *result.error;
        return fail_record(pipeline, result.node, record, true);
    }
    if (held_size(record) >= nodes[first].largest_result)
        nodes[first].largest_result = held_size(record) + 1;
    return tu_flow_feed(pipeline, result.node + 1, record);
}

static bool flush_waiting(tu_pipeline *pipeline, size_t node_index)
{
    tu_node *node = &pipeline->nodes.items[node_index];
    const size_t count = node->waiting.count;
    if (count == 0 || node_index < pipeline->first_live)
        return true;
    TU_SCOPE;
    batch work = {pipeline, node_index, chain_end(pipeline, node_index),
                  tu_alloc(count, sizeof(outcome))};
    if (!work.outcomes)
        return tu_flow_fail(pipeline, node->stage, node_index + 1, false);
    bool ok = tu_parallel_for((int64_t)count, map_waiting, &work) ||
              tu_flow_fail(pipeline, node->stage, node_index + 1, false);
    node->position += (int64_t)count;
    node->waiting.count = 0;
    node->waiting_size = 0;
    for (size_t i = 0; i < count; i++) {
        ok = ok && pass_on(pipeline, node_index, node->waiting.items[i], work.outcomes[i]);
        tu_release(node->waiting.items[i]);
        free(work.outcomes[i].error);
    }
    return ok;
}

bool tu_flow_drain(tu_pipeline *pipeline, size_t node)
{
    for (; node < pipeline->nodes.count; node++) {
        if (!tu_flow_flush(pipeline, node))
            return false;
    }
    return true;
}

/* Each thread should get as many. A small record may grow, as a path does into a picture, so past
 * results count too. */
static bool has_enough_waiting(const tu_node *node)
{
    const size_t threads = (size_t)tu_threads();
    const size_t count = node->waiting.count;
    return count % threads == 0 &&
           (count >= threads * WAITING_PER_THREAD || node->largest_result == 0 ||
            node->waiting_size + count * node->largest_result >=
                threads * WAITING_BYTES_PER_THREAD);
}

static bool join_waiting(tu_pipeline *pipeline, size_t index, tu_record *record)
{
    tu_node *node = &pipeline->nodes.items[index];
    if (!tu_array_push(&node->waiting, tu_retain(record)))
        return tu_flow_fail(pipeline, node->stage, index, false);
    node->waiting_size += held_size(record);
    return !has_enough_waiting(node) || flush_waiting(pipeline, index);
}

static bool is_shared_out(const tu_node *node, const tu_record *record)
{
    if (tu_record_has_stored(record) || tu_may_cut(node, record))
        return false;
    if (node->codes_pictures) /* A codec has one thread. */
        return held_size(record) <= LARGEST_CHAINED;
    return tu_record_size(record) <=
           (node->stage->has_many_steps ? LARGEST_FOR_MANY_STEPS : LARGEST_SHARED);
}

static bool admit(tu_pipeline *pipeline, size_t node_index, tu_record *record)
{
    const tu_node *node = &pipeline->nodes.items[node_index];
    if (node->hook == tu_decode_pictures && !tu_record_needs_settling(record, &tu_stored))
        return flush_waiting(pipeline, node_index) &&
               tu_flow_feed(pipeline, node_index + 1, record);
    if (node->kind == TU_NODE_MAP && tu_threads() > 1 && is_shared_out(node, record))
        return join_waiting(pipeline, node_index, record);
    return flush_waiting(pipeline, node_index) && run_alone(pipeline, node_index, record);
}

/* A stored tensor cannot wait: its input is about to go on. */
static bool settle_and_admit(tu_pipeline *pipeline, size_t index, tu_record *record)
{
    TU_SCOPE;
    if (tu_record_settle(record, taken_by(&pipeline->nodes.items[index], record)))
        return admit(pipeline, index, record);
    const tu_error error = *tu_last_error();
    const tu_stage *culprit = pipeline->culprit;
    pipeline->culprit = NULL;
    if (!flush_waiting(pipeline, index))
        return false;
    pipeline->culprit = culprit;
    *tu_last_error() = error;
    return tu_node_blame(record) || fail_record(pipeline, index, record, true);
}

static bool admit_arriving(tu_pipeline *pipeline, size_t index)
{
    TU_SCOPE;
    tu_node *node = &pipeline->nodes.items[index];
    tu_record *record = node->arriving;
    if (!record || index < pipeline->first_live)
        return true;
    node->arriving = NULL;
    return tu_adopt(record) && tu_record_settle(record, taken_by(node, record))
               ? admit(pipeline, index, record)
               : tu_flow_fail(pipeline, node->stage, index + 1, false);
}

bool tu_flow_flush(tu_pipeline *pipeline, size_t node_index)
{
    return admit_arriving(pipeline, node_index) && flush_waiting(pipeline, node_index);
}

bool tu_flow_feed(tu_pipeline *pipeline, size_t node_index, tu_record *record)
{
    if (node_index < pipeline->first_live || node_index == pipeline->nodes.count)
        return true;
    tu_node *node = &pipeline->nodes.items[node_index];
    if (!must_settle(node, record))
        return admit_arriving(pipeline, node_index) &&
               (node_index < pipeline->first_live || admit(pipeline, node_index, record));
    if (tu_record_has_stored(record))
        return admit_arriving(pipeline, node_index) &&
               (node_index < pipeline->first_live ||
                settle_and_admit(pipeline, node_index, record));
    if (!tu_record_begin_settling(record, taken_by(node, record)))
        return tu_flow_fail(pipeline, node->stage, node_index, false);
    if (!admit_arriving(pipeline, node_index))
        return false;
    node->arriving = tu_retain(record);
    return true;
}
