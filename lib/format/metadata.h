/* The __metadata__ of .safetensors: strings by name, which a record carries as a JSON object. */
#ifndef TU_FORMAT_METADATA_H
#define TU_FORMAT_METADATA_H

#include "core/record.h"
#include "syntax/json_scan.h"

/* What is written for a record that has none, since Hugging Face's loaders ask for it. */
#define TU_DEFAULT_METADATA "{\"format\":\"pt\"}"

/* Adds the strings of the object that the latest token starts. Of two with one name, the later
 * counts. Any other value is passed over, as the format allows only strings. */
bool tu_metadata_read(tu_record *record, tu_json *json);

/* The same for a JSON text, and for another record's metadata. */
bool tu_metadata_parse(tu_record *record, tu_bytes text);
bool tu_metadata_merge(tu_record *record, const tu_record *other);

#endif
