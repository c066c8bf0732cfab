/* Lets a map work on a large field slab by slab. The cuts depend on the shape alone, so the
 * result's bytes are the same from a file, from a pipe and inside tpipe. */
#ifndef TU_RUN_SLABS_H
#define TU_RUN_SLABS_H

#include "run/flow.h"

/* Whether the node takes slabs, and the record has a field that is large enough. */
bool tu_may_cut(const tu_node *node, const tu_record *record);

/* Replaces that field with a stored tensor, whose slabs the node computes as they are read. If the
 * stage has no plan for it, the record stays as it is, and `is_cut` is false. */
bool tu_map_in_slabs(tu_pipeline *pipeline, const tu_node *node, const tu_call *call,
                     tu_record *record, bool *is_cut);

#endif
