/* Finding a detector's outputs in a record, and the pictures that they are about. */
#ifndef TU_TOOL_TBOX_OUTPUTS_H
#define TU_TOOL_TBOX_OUTPUTS_H

#include "op/box/detections.h"
#include "syntax/tree.h"
#include "tool/tbox.h"

/* The fields of -f; else those that tnet's note names; else those that look like outputs. There is
 * at least one. */
bool tu_find_output_fields(const tu_call *call, const tu_record *record, const tu_tree *note,
                           tu_words *names);

/* For one picture's outputs. `raw` has its head, and what is known from elsewhere. */
bool tu_find_frames(const tu_call *call, const tu_record *record, const tu_words *names,
                    tu_frames *frames);
bool tu_sort_outputs(const tu_call *call, const tu_record *record, const tu_words *names,
                     const tu_frames *frames, tu_raw_outputs *raw);

#endif
