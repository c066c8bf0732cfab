/* The field NAME/shape of tbatch --pad, for a tool that changes the length of one axis. */
#ifndef TU_TOOL_PADDED_H
#define TU_TOOL_PADDED_H

#include "core/record.h"

/* That matrix, if the field has one; else NULL, and no error. */
const tu_tensor *tu_padded_shapes(const tu_record *record, const char *name);

typedef struct {
    int axis; /* Of the batch. */
    int64_t (*new_length)(const void *context, int64_t length);
    const void *context;
    int64_t added_length; /* If not 0, that of a new axis after it. */
    bool removes_next;
} tu_length_change;

/* Before the field itself is replaced. It does nothing if the field is not padded. */
bool tu_follow_padded(tu_record *record, const char *name, const tu_length_change *change);

#endif
