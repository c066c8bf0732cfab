/* The colour map that names the values of a run's masks, if tread has edited their classes. */
#ifndef TU_DATASET_WRITE_MASK_COLOURS_H
#define TU_DATASET_WRITE_MASK_COLOURS_H

#include "dataset/write/writer.h"

/* For each item; and at the end, once the old samples are settled. */
bool tu_note_colour_map(tu_writer *writer, const tu_item *item);
bool tu_write_colour_map(const tu_writer *writer);

#endif
