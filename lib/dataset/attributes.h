/* What a dataset says and no tool computes with, as JSON in the text fields of core/carried.h. */
#ifndef TU_DATASET_ATTRIBUTES_H
#define TU_DATASET_ATTRIBUTES_H

#include "core/carried.h"
#include "core/record.h"
#include "syntax/tree.h"

/* The object in a row of such a field, 0 for a scalar, as a tree that the scope owns. It is NULL if
 * the field is missing or blank there; anything else but a JSON object is an error. */
bool tu_attributes_at(const tu_record *record, const char *field, int64_t row,
                      const tu_tree **attributes);

/* Sets box_attributes from a text for each object. */
bool tu_set_box_attributes(tu_record *record, const char *const *texts, int64_t count);

/* Gives the object in a scalar field a member, first, in place of any of that name; "" only removes
 * that. The JSON may be NULL after a failure. */
bool tu_set_attribute(tu_record *record, const char *field, const char *name, const char *json);

#endif
