/* The trace: the fields that say how one picture was made from another. With a target size, it
 * leads from the record's annotated picture to a result that lies beside it. */
#ifndef TU_OP_IMAGE_TRACE_H
#define TU_OP_IMAGE_TRACE_H

#include "core/record.h"
#include "op/image/path.h"

#define TU_TRANSFORM "transform"
#define TU_SOURCE_SIZE "source_size"
#define TU_TARGET_SIZE "target_size"
#define TU_TRACE_FIELDS TU_TRANSFORM "|" TU_SOURCE_SIZE "|" TU_TARGET_SIZE

/* Whether the record has a trace with a target size. */
bool tu_has_result_beside(const tu_record *record);

typedef enum {
    TU_ANNOTATED_PICTURE, /* The annotations are in its pixels. */
    TU_RESULT_PICTURE,    /* The trace leads to it. */
    TU_UNRELATED_PICTURE, /* Neither, as for a network's smaller output. */
} tu_picture_role;

/* Of a field that the record has, with the layout of op/image/image_layout.h. */
tu_picture_role tu_role_of_picture(const tu_record *record, const char *name, const char *layout);

/* Whether the field is a result beside the picture, the x made of that, or its trace: no part of
 * the sample. */
bool tu_is_beside_sample(const tu_record *record, const char *name);

/* Sets the trace of this path. */
bool tu_begin_trace(tu_record *record, const tu_path *path);

/* Keeps any trace true while the annotated picture takes this path. */
bool tu_follow_trace(tu_record *record, const tu_path *path);

bool tu_remove_trace(tu_record *record);

#endif
