/* Pictures in memory, for the dataset tools. Any thread may call these. */
#ifndef TU_FORMAT_IMAGE_IMAGE_H
#define TU_FORMAT_IMAGE_IMAGE_H

#include "core/tensor.h"

typedef enum {
    TU_IMAGE_OTHER,
    TU_IMAGE_PNG,
    TU_IMAGE_JPEG,
    TU_IMAGE_TIFF,
    TU_IMAGE_WEBP,
    TU_IMAGE_BMP,
    TU_IMAGE_PPM,
} tu_image_kind;

enum { TU_JPEG_QUALITY = 95 };

/* For `channels`: 3, but a TIFF keeps its own, as they are often measurements. */
enum { TU_USUAL_CHANNELS = -1 };

/* Whole pixels. */
typedef struct {
    tu_range rows;
    tu_range columns;
} tu_region;

typedef struct {
    /* If not NULL, pixels outside it may be left unset. Damage is noticed wherever it is. */
    const tu_region *only;
    /* 0 keeps the file's own: H,W for grey, else H,W,C. 1, 3 or 4 gives H,W,1, H,W,3 or H,W,4,
     * converted as Pillow does; a TIFF with bands, or of a type but u8 and u16, keeps its own. */
    int channels;
    /* For masks: a palette gives its indices, and grey its values as they are stored. */
    bool indices;
    /* The bytes may come from a pipe. A JPEG's tail is then no half of the end marker, which is
     * what a failed writer leaves. */
    bool may_be_piped;
} tu_image_options;

/* What tu_picture_decode with no options would give. */
typedef struct {
    int64_t height;
    int64_t width;
    int channels;
    int orientation; /* EXIF's, 1 to 8; 1 is upright. Height and width allow for it already. */
    bool has_bands;  /* The channels are not grey, colours and alpha. */
    bool is_stack;   /* A TIFF that may as well be a volume: nothing calls its pages bands. */
} tu_image_info;

/* Tells by the first bytes; 18 are enough. */
tu_image_kind tu_image_kind_of(tu_bytes file);

/* Without the dot; NULL for TU_IMAGE_OTHER. */
const char *tu_image_extension(tu_image_kind kind);

/* Whether detail was lost in making it: a JPEG, or a lossy WebP. */
bool tu_image_is_lossy(tu_bytes file);

/* What a person sees, and tread gives: upright, in its true colours, with bands last. A TIFF's
 * pages are its bands if they are grey and alike; else it is its first page. `options` may be NULL.
 * A file that is damaged or cut short fails. */
tu_tensor *tu_picture_decode(tu_bytes file, const tu_image_options *options);

/* The same, but as every tool reads a file: a PNG is not turned, and `may_be_piped` is implied. */
tu_tensor *tu_image_decode(tu_bytes file, const tu_image_options *options);

/* Decodes no pixels. */
bool tu_image_probe(tu_bytes file, tu_image_info *info);

/* The file for an H,W or H,W,C image; the scope owns its bytes. `quality`, from 1 to 100, is for
 * JPEG; the others lose nothing. TIFF takes any number of bands, and gives each a page unless they
 * are RGB. A type or shape that the format lacks fails with the cure. */
bool tu_image_encode(const tu_tensor *image, tu_image_kind kind, int quality, tu_bytes *file);

#endif
