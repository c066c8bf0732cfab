/* A picture that tread decodes remembers where it was stored, for as long as no stage changes it,
 * so that twrite can keep its pixels without storing them anew. A tensor's `source` is
 * "OFFSET SIZE PATH" for a file that storing the pixels would not equal or that lies in another,
 * and else empty. */
#ifndef TU_DATASET_PICTURE_SOURCE_H
#define TU_DATASET_PICTURE_SOURCE_H

#include "core/tensor.h"

/* Marks an image as decoded from these bytes of the file at `path`, which may be NULL or a pipe.
 * `channels` are the file's own. The image may be NULL after a failure. */
bool tu_note_picture_source(tu_tensor *image, const tu_tensor *bytes, int channels,
                            const char *path);

/* NULL if none was noted. The scope owns it. */
const char *tu_picture_source_path(const tu_tensor *image);

/* The bytes that lie at that place now, as a u8 vector, which need not be the picture's any more.
 * NULL, and no error, if there are none. */
tu_tensor *tu_read_picture_source(const tu_tensor *image);

#endif
