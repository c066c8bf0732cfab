/* PNG and JPEG in memory, for the dataset tools. Any thread may call these. */
#ifndef TU_FORMAT_IMAGE_H
#define TU_FORMAT_IMAGE_H

#include "core/tensor.h"

typedef enum { TU_IMAGE_OTHER, TU_IMAGE_PNG, TU_IMAGE_JPEG } tu_image_kind;

enum { TU_JPEG_QUALITY = 95 };

/* Whole pixels. */
typedef struct {
    tu_range rows;
    tu_range columns;
} tu_region;

typedef struct {
    /* 0 keeps the file's own: H,W for grey, else H,W,C. 1, 3 or 4 gives H,W,1, H,W,3 or H,W,4,
     * converted as Pillow does. The type is u8, or u16 for a PNG of 16 bits. */
    int channels;
    /* For masks: a palette PNG gives its indices, and a grey one of fewer than 8 bits its values
     * unscaled, as one channel. */
    bool indices;
    /* If not NULL, pixels outside it may be left unset. Damage is noticed wherever it is. */
    const tu_region *only;
} tu_image_options;

/* What decoding with no options would give. */
typedef struct {
    int64_t height;
    int64_t width;
    int channels;
    int orientation; /* EXIF's, 1 to 8; 1 is upright. Height and width allow for it already. */
} tu_image_info;

/* Tells by the first bytes; 8 are enough. */
tu_image_kind tu_image_kind_of(tu_bytes file);

/* `options` may be NULL. A file that is damaged or cut short fails. */
tu_tensor *tu_image_decode(tu_bytes file, const tu_image_options *options);

/* Reads the header alone. */
bool tu_image_probe(tu_bytes file, tu_image_info *info);

/* The file for an H,W or H,W,C image; the scope owns its bytes. `quality`, from 1 to 100, is for
 * JPEG. A type or shape that the format lacks fails with the cure. */
bool tu_image_encode(const tu_tensor *image, tu_image_kind kind, int quality, tu_bytes *file);

#endif
