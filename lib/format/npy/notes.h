/* What a stream says of a record besides its fields: its provenance and metadata, and
 * its tensors' sources. These notes lie in the padding after the last field, or before it if it is
 * huge, which other readers of .npy pass over. */
#ifndef TU_FORMAT_NPY_NOTES_H
#define TU_FORMAT_NPY_NOTES_H

#include "core/record.h"

/* The notes, filled up as a field is; empty if there is nothing to say. `moved` is by how many
 * places a field has moved to come last. */
const tu_text *tu_npy_notes(const tu_record *record, size_t moved);

/* Gives them to a record that has its fields. Padding that holds none is passed over. */
bool tu_npy_read_notes(tu_bytes padding, tu_record *record);

#endif
