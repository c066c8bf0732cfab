/* What Loop and Scan share. A body's first outputs are its state, which it takes again in the next
 * round; the others are stacked. */
#ifndef TU_ONNX_ROUNDS_H
#define TU_ONNX_ROUNDS_H

#include "graph/operator.h"
#include "op/array/rows.h"

typedef struct {
    const tu_node_call *call;
    const tu_graph *body;
    tu_wire *inputs;
    tu_wire *state; /* Among the inputs. It holds references. */
    size_t state_count;
    tu_wire *outputs;
    size_t output_count;
    tu_row_pile **piles; /* For each output; NULL for the state, and if nothing reads it. */
    int64_t count;
} tu_rounds;

/* With a `lead` of 1, the body has a counter before its state, and that starts with a condition
 * which is no output of the node. The caller fills the inputs. */
tu_rounds *tu_rounds_new(const tu_node_call *call, size_t lead, size_t state_count);

/* Give it a scope of its own, so that nothing else is left of the round. */
bool tu_run_round(tu_rounds *r);

/* Sets what is wanted of the node's outputs. They last as long as the scope that made the rounds.
 */
bool tu_rounds_finish(const tu_rounds *r, tu_wire *results);

/* Fails unless the node has an output for each value that it carries. */
bool tu_has_outputs_for(const tu_node_call *call, size_t carried);

#endif
