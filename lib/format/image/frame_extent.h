/* Where a PNG, JPEG or PPM ends, by its structure alone, and what it says of those after it. */
#ifndef TU_FORMAT_IMAGE_FRAME_EXTENT_H
#define TU_FORMAT_IMAGE_FRAME_EXTENT_H

#include "format/image/image.h"
#include "io/input.h"

typedef enum {
    TU_FRAME_WHOLE,
    TU_FRAME_CUT,       /* The input ends first. */
    TU_FRAME_IRREGULAR, /* It stops making sense, or another starts inside it. */
} tu_frame_state;

/* What a JPEG's header says of further pictures in its file, such as a gain map or a second view.
 */
typedef struct {
    int64_t count;      /* INT64_MAX if it does not say how many. */
    size_t first_size;  /* In bytes, by the index of the Multi-Picture Format; else 0. */
    bool has_container; /* Its XMP has Google's directory. */
    bool is_member;     /* It is in the Multi-Picture Format, but has no index. */
} tu_frame_listing;

typedef struct {
    tu_image_kind kind;
    tu_frame_state state;
    size_t size;    /* In bytes; never 0. */
    int64_t pixels; /* 0 if its header was not reached. */
    bool has_exif;
    bool is_bare; /* A JPEG that lacks the application's segment with which a file starts. */
    tu_frame_listing listing;
} tu_frame;

/* Peeks at the frame of this kind that the input starts with, and waits for no byte beyond it. One
 * that `is_doubted` may be a chance likeness, so its header must be faultless. */
bool tu_measure_frame(tu_input *input, tu_image_kind kind, bool is_doubted, tu_frame *frame);

#endif
