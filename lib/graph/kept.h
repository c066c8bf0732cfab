/* A steady node keeps its outputs for as long as it is given the very same inputs. So whatever
 * follows from frozen weights and from shapes is computed once, and what follows from weights that
 * are being trained is computed at each step. */
#ifndef TU_GRAPH_KEPT_H
#define TU_GRAPH_KEPT_H

#include "graph/graph.h"

/* The scope owns it. */
tu_kept *tu_kept_new(const tu_graph_node *node);

/* Sets the call's outputs, by `run` if need be. */
bool tu_kept_run(tu_kept *kept, tu_node_call *call, bool (*run)(tu_node_call *call));

/* The same within a node that is not steady, for one tensor that follows from some of its inputs,
 * as unpacked weights do. `run` gets those as its only inputs: no terms, and no more than the
 * node's least. */
tu_tensor *tu_kept_tensor(tu_kept *kept, const tu_node_call *call, const tu_wire *inputs,
                          size_t count, bool (*run)(tu_node_call *call));

#endif
