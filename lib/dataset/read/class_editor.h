/* Editing the classes of loaded samples, with every field that depends on them. */
#ifndef TU_DATASET_READ_CLASS_EDITOR_H
#define TU_DATASET_READ_CLASS_EDITOR_H

#include "dataset/read/class_edits.h"
#include "dataset/read/colour_map.h"

typedef struct tu_class_editor tu_class_editor;

/* `colours`, which may be NULL, names the values of masks. The scope owns it. */
tu_class_editor *tu_class_editor_new(tu_class_edits *edits, const tu_colour_map *colours);

/* On any thread. The edits meet the record's classes. */
bool tu_edit_classes(tu_class_editor *self, tu_record *record);

/* Only that, for a sample that is left out. */
bool tu_editor_meets(tu_class_editor *self, const tu_record *record);

/* Whether `label` has a weight for each of the record's classes, and so no indices. */
bool tu_has_class_weights(const tu_record *record);

#endif
