/* The fields of core/space.h, described for people or as JSON. */
#ifndef TU_FORMAT_TEXT_SPACE_SUMMARY_H
#define TU_FORMAT_TEXT_SPACE_SUMMARY_H

#include "core/record.h"

/* Appends a field's line without its end, as tu_summary_add does for people, and gives true, if
 * the field tells of the record's axes. */
bool tu_summary_add_space(tu_text *text, const tu_record *record, const tu_field *field, int width);

/* Appends the JSON members "axes" and "affine", each after a comma, if the record has them. */
void tu_summary_add_axes(tu_text *text, const tu_record *record);

#endif
