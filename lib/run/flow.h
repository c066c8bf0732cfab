/* How records move through a pipeline. Each hook of a stage is a node; the sink is the last. */
#ifndef TU_RUN_FLOW_H
#define TU_RUN_FLOW_H

#include "call/stage.h"
#include "run/source.h"

typedef enum { TU_NODE_MAP, TU_NODE_PUSH, TU_NODE_SINK } tu_node_kind;

typedef struct {
    tu_node_kind kind;
    tu_stage *stage;
    tu_record_hook *hook;
    bool starts_stage;
    bool codes_pictures; /* A map of the driver's own, after the input or before the sink. */
    const tu_deferral *takes_deferred;
    bool takes_stored;
    int64_t position;

    /* Small records wait at a map until there are enough to share among the threads. */
    TU_ARRAY(tu_record *) waiting;
    size_t waiting_size;
    size_t largest_result;

    /* A record that is being settled, as by a copy from the GPU, while the next one is made. */
    tu_record *arriving;
} tu_node;

typedef struct tu_pipeline {
    TU_ARRAY(tu_stage *) stages;
    TU_ARRAY(tu_node) nodes;
    const struct tu_dict *read_in_part; /* See call/named_files.h. */
    tu_words files;
    tu_source *source;
    tu_sink_options output;
    tu_sink *sink;
    tu_output *text;

    size_t first_live; /* The nodes before it are no longer needed. */
    bool is_stopped;
    bool has_skipped;
    bool has_failed;
    size_t first_sound; /* After a failure: the nodes from here on had no part in it. */
    tu_error error;
    const tu_stage *culprit; /* One whose slab has failed while a later stage read it; or NULL. */
    int64_t records_in;
    double slab_fraction;
} tu_pipeline;

/* The pipeline of a prepared stage, with its output open. The scope owns it. */
tu_pipeline *tu_pipeline_assemble(tu_stage *stage);

static inline tu_stage *tu_last_stage(const tu_pipeline *pipeline)
{
    return pipeline->stages.items[pipeline->stages.count - 1];
}

/* Calls the node's hook, or writes to the sink. */
bool tu_node_call(const tu_pipeline *pipeline, const tu_node *node, const tu_call *call,
                  tu_record *record);

/* Has the last error name the record. Returns false. */
bool tu_node_blame(tu_record *record);

/* Both. */
bool tu_node_run(const tu_pipeline *pipeline, const tu_node *node, const tu_call *call,
                 tu_record *record);

/* The maps that let threads share the decoding and the encoding of pictures. */
tu_record_hook tu_decode_pictures;
tu_record_hook tu_encode_picture;

/* Gives a record to a node, which may keep it waiting. */
bool tu_flow_feed(tu_pipeline *pipeline, size_t node, tu_record *record);

/* Moves on the records that wait at one node, or at all from it on. */
bool tu_flow_flush(tu_pipeline *pipeline, size_t node);
bool tu_flow_drain(tu_pipeline *pipeline, size_t node);

/* Deals with the last error, which arose in a stage just before the node `first_sound`. Returns
 * true if it was skipped; else the run has failed. */
bool tu_flow_fail(tu_pipeline *pipeline, const tu_stage *stage, size_t first_sound, bool may_skip);

void tu_flow_show_progress(const tu_pipeline *pipeline, bool is_end);

#endif
