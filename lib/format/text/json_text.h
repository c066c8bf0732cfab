/* JSON text to and from tensors, for the JSON format and for headers that are written in it. */
#ifndef TU_FORMAT_TEXT_JSON_TEXT_H
#define TU_FORMAT_TEXT_JSON_TEXT_H

#include "format/format.h"

/* Parses one JSON value. An object gives a field for each member, a nested one's as OUTER/INNER;
 * anything else is bare. Lists are axes, and null is NaN. */
tu_record *tu_json_parse(tu_bytes text);

/* With a member, that field alone as a bare tensor; the others need not be tensors. */
tu_record *tu_json_parse_member(tu_bytes text, const char *member);

/* Appends a shape as a JSON list. */
void tu_json_add_shape(tu_text *json, const tu_shape *shape);

/* Takes a shape from a parsed list; false, and no error, if it is NULL or no list of sizes. */
bool tu_json_shape(const tu_tensor *list, tu_shape *shape);

/* Writes all of a record's fields as an object on one line. */
bool tu_json_write(tu_output *output, const tu_record *record);

#endif
