/* A mask's values and colours, kept true when the classes are edited. */
#ifndef TU_DATASET_READ_CLASS_MASKS_H
#define TU_DATASET_READ_CLASS_MASKS_H

#include "dataset/read/class_edits.h"
#include "dataset/read/colour_map.h"

typedef struct {
    const tu_class_edits *edits;
    const tu_class_plan *plan;    /* For the record's classes. */
    const tu_colour_map *colours; /* May be NULL. */
    const tu_record *original;    /* The record before any edit. */
} tu_mask_editing;

/* A dropped class's pixels become the background if class 0 is that, else the value that is
 * usually ignored: 255, or 65,535 beyond as many classes. The new colour map is carried along. */
bool tu_edit_mask(const tu_mask_editing *self, tu_record *record);

#endif
