/* What parameters change in a model that is saved with them. */
#ifndef TU_GRAPH_CHANGES_H
#define TU_GRAPH_CHANGES_H

#include "format/onnx/rewrite.h"
#include "graph/graph.h"

/* Takes a parameter or NULL for each source of a scheduled graph. One that equals its weight is
 * no change. */
bool tu_find_changes(const tu_graph *graph, tu_tensor *const *params, tu_onnx_changes *changes);

/* Whether such parameters give a layer another number of outputs, as a head for other classes has.
 */
bool tu_has_new_head(const tu_graph *graph, tu_tensor *const *params);

#endif
