/* Coordinates in a form that no field holds, such as a face_box. They are carried among an object's
 * attributes, but nothing moves them, so they hold only while it has the box that is noted there.
 */
#ifndef TU_DATASET_LOOSE_COORDINATES_H
#define TU_DATASET_LOOSE_COORDINATES_H

#include "dataset/write/losses.h"
#include "syntax/tree.h"

#define TU_NOTED_BOX "#beside"

/* By its name, and by having several numbers: below it, or in its text. */
bool tu_may_be_coordinates(const char *name, const tu_tree *value);

/* Appends the member that notes the box. */
void tu_note_box(tu_text *json, const float box[4]);

/* Whether attributes, which may be NULL, have another box noted. */
bool tu_has_moved(const tu_tree *attributes, const float box[4]);

/* They are left out of an object that has moved. */
extern const tu_loss tu_lost_coordinates;

#endif
