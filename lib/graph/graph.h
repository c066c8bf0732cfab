/* A model as a flat list of nodes, joined by numbered slots, each of which holds a wire while the
 * graph runs. The scope that built it owns it; any number of threads may run it. */
#ifndef TU_GRAPH_GRAPH_H
#define TU_GRAPH_GRAPH_H

#include <pthread.h>

#include "core/hash.h"
#include "graph/operator.h"

enum { TU_NO_SLOT = -1, TU_NEWEST_OPSET = 29 };

/* A node's last inputs and outputs (graph/kept.h). */
typedef struct {
    pthread_mutex_t lock;
    bool is_filled;
    tu_shape shape; /* In place of the inputs, if it reads only that. */
    tu_wire *wires;
    size_t count;
} tu_kept;

struct tu_graph_node {
    const tu_graph *graph;
    const tu_onnx_node *written;
    const tu_operator *op;         /* NULL if there is none of that name. */
    tu_onnx_attributes attributes; /* With a function's references filled in. */
    int64_t opset;
    size_t own_input_count;
    TU_ARRAY(int32_t) inputs; /* Its own, and then what its bodies take from around them. */
    int32_t *outputs;
    size_t output_count;
    tu_graph **bodies; /* For each attribute. */
    void *state;
    tu_kept *kept; /* NULL unless it is steady. */
    atomic_llong nanoseconds;
};

typedef struct {
    int32_t maker; /* The node that writes it; -1 for a source. */
    int32_t last_reader;
    int32_t readers; /* A graph's output counts as one, and as the last. */
    int32_t packers; /* The readers for which it is the input of TU_PACKS_WEIGHTS. */
    bool is_steady;  /* It depends only on weights and shapes, so it seldom changes. */
    bool is_ragged;  /* Its lengths may depend on an input's values. */
    bool may_be_term;
    int32_t computed_by; /* The one node whose result all of its readers go into, else -1. */
} tu_slot;

/* What comes into a graph: an input, a weight, both, or in a body a wire from around it. */
typedef struct {
    const char *name;
    const tu_onnx_port *port;
    tu_onnx_tensor *weight;
    size_t captured; /* With neither of those: its place among the inputs of the body's node. */
    int32_t slot;
} tu_graph_source;

struct tu_graph {
    const tu_onnx_graph *written;
    TU_ARRAY(tu_graph_source) sources; /* The inputs come first, in their order. */
    TU_ARRAY(tu_graph_node *) nodes;
    TU_ARRAY(tu_slot) slots;
    TU_ARRAY(int32_t) outputs;
    bool draws;
};

typedef const tu_operator *tu_operator_finder(const char *name);

/* All of a model's nodes, with its functions expanded. The outputs are the tensors of these names;
 * if there are none, the model's own. */
tu_graph *tu_graph_build(const tu_onnx_file *file, const tu_words *outputs,
                         tu_operator_finder *find);

/* Leaves only the nodes that the outputs need, in an order in which they can run. */
bool tu_graph_schedule(tu_graph *graph);

/* Then checks and prepares them. An error names all the operators that are missing. */
bool tu_graph_prepare(tu_graph *graph);

bool tu_node_is_steady(const tu_graph *graph, const tu_graph_node *node);

static inline bool tu_source_is_read(const tu_graph *graph, const tu_graph_source *source)
{
    return graph->slots.items[source->slot].readers > 0;
}

/* Reads the source's weight from the file. */
bool tu_source_load(const tu_graph *graph, const tu_graph_source *source);

/* A weight as the file has it. It must have been loaded. */
tu_wire tu_wire_of_weight(const tu_onnx_tensor *weight);

typedef struct {
    tu_random random;
    bool is_timed;       /* Adds to the nodes' `nanoseconds`. */
    bool is_validating;  /* Then Dropout drops nothing. */
    int64_t *steps_left; /* NULL, unless the graph is a body. */
} tu_graph_options;

/* Takes a wire for each source that is read. The scope owns the outputs. An error names the
 * node. */
bool tu_graph_run(const tu_graph *graph, const tu_wire *sources, const tu_graph_options *options,
                  tu_wire *outputs);

/* Calls the function for each node, also those in bodies, until it fails. */
typedef bool tu_node_visitor(void *context, tu_graph_node *node);
bool tu_graph_visit(const tu_graph *graph, tu_node_visitor *visit, void *context);

/* The name that its operator has in the tables. The scope owns it. */
const char *tu_operator_name(const tu_onnx_node *node);

const tu_onnx_attribute *tu_attribute_among(const tu_onnx_attributes *attributes, const char *name);

/* A call without wires. */
static inline tu_node_call tu_call_of_node(const tu_graph_node *node)
{
    return (tu_node_call){node,
                          &node->attributes,
                          node->opset,
                          node->op->variant,
                          node->state,
                          node->own_input_count,
                          .output_count = node->output_count};
}

static inline bool tu_node_has(const tu_graph_node *node, unsigned trait)
{
    return node->op && (node->op->traits & trait) == trait;
}

#endif
