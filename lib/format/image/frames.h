/* PNG, JPEG and PPM pictures that follow each other, as those of a video do. */
#ifndef TU_FORMAT_IMAGE_FRAMES_H
#define TU_FORMAT_IMAGE_FRAMES_H

#include "format/format.h"

/* The `read` of those formats. A frame is given as soon as its last byte has come. */
bool tu_frames_read(tu_reader *reader, tu_record **record);

/* Whether output in this format to this path, NULL for standard output, takes many frames. A file
 * that is named as one picture does not. */
bool tu_takes_frames(const tu_format *format, const char *path);

/* Fails if a file's bytes are several frames. */
bool tu_check_lone_frame(tu_bytes file);

/* Only warns of that, for a file that passes for one picture. Its previews are no frames. */
void tu_warn_of_frames(const char *name, tu_bytes file);

#endif
