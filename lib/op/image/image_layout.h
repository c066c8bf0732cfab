/* Images whose axes lie otherwise than H,W or H,W,C or N,H,W,C, which augmentation works on. */
#ifndef TU_OP_IMAGE_IMAGE_LAYOUT_H
#define TU_OP_IMAGE_IMAGE_LAYOUT_H

#include "core/record.h"

/* A layout such as "chw" has h, w and perhaps n and c, each once. Another is a usage error. */
bool tu_check_image_layout(const char *layout);

/* Whether the tensor is a batch. Here and below, the layout is NULL if none was given. */
bool tu_is_image_batch(const tu_tensor *images, const char *layout);

/* The record, or a copy, with the field's axes in the usual order. Without a layout, a stack in x
 * whose last axis is too long for a picture's channels is an error. */
tu_record *tu_from_image_layout(tu_record *record, const char *field, const char *layout);

/* Puts them back. */
bool tu_to_image_layout(tu_record *record, const char *field, const char *layout);

#endif
