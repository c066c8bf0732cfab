/* The shape of an object in a VOC file. */
#ifndef TU_DATASET_VOC_SHAPE_H
#define TU_DATASET_VOC_SHAPE_H

#include "dataset/voc/members.h"
#include "op/mask/outlines.h"

/* Takes the numbers of its bndbox and polygons, and its robndbox. If CVAT's rotation made the
 * outline, `rotation` is set to that value. The scope owns the outline. */
bool tu_voc_take_shape(const tu_voc_carrier *self, const tu_tree *object, float box[4],
                       tu_outline *outline, const tu_tree **rotation);

/* Its <attributes>, if each child is an <attribute> with just a name and a value; else NULL. */
const tu_tree *tu_voc_cvat_attributes(const tu_tree *object);

#endif
