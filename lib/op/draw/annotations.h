/* What a sample says about its image: masks, outlines, boxes, keypoints and names. */
#ifndef TU_OP_DRAW_ANNOTATIONS_H
#define TU_OP_DRAW_ANNOTATIONS_H

#include "op/draw/panel.h"

/* Fails unless those fields that the sample has are of the types and shapes that can be drawn. */
bool tu_check_annotations(const tu_record *sample);

/* Draws them over the panel's image, which fills the area. They must have passed the check. Any
 * text in `corner` is the first tag, at the top left. */
bool tu_draw_annotations(const tu_canvas *canvas, tu_rect area, const tu_panel *panel,
                         const char *corner, const tu_look *look);

/* What to call the class in this row of `labels`: its name in the sample's `classes` if it has one,
 * else its number. The scope owns it. */
const char *tu_class_name(const tu_record *sample, const tu_tensor *labels, int64_t row);

#endif
