/* The outlines and parts of a record's `boxes`, for the verbs that move or clip those. */
#ifndef TU_OP_BOX_OUTLINED_H
#define TU_OP_BOX_OUTLINED_H

#include "op/box/list.h"

/* Moves boxes, with or without a batch's axes, as the record's own were moved. */
typedef tu_tensor *tu_box_mover(tu_tensor *boxes, const void *context);

/* Moves box_polygons or box_parts, if the record has the field with a row for each of `boxes`. */
bool tu_move_carried(tu_record *record, const char *name, const tu_tensor *boxes,
                     tu_box_mover *move, const void *context);

/* Turns run lengths into polygons of the same pixels, which can leave the picture's grid. */
bool tu_trace_runs(tu_record *record, const tu_tensor *boxes);

/* For a list that has been clipped to this window: clips the record's outlines and parts likewise,
 * and takes the objects off the list of whose outlines nothing is left. */
bool tu_clip_carried(tu_record *record, tu_box_list *list, const double window[4]);

#endif
