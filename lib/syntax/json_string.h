/* Text as a string of JSON. */
#ifndef TU_SYNTAX_JSON_STRING_H
#define TU_SYNTAX_JSON_STRING_H

#include "core/text.h"
#include "core/util.h"

/* Appends UTF-8 text as a JSON string, with its quotes. */
void tu_json_add_string(tu_text *json, tu_bytes string);

#endif
