/* EXIF's orientation: how stored pixels must be turned to stand upright. */
#ifndef TU_FORMAT_IMAGE_EXIF_H
#define TU_FORMAT_IMAGE_EXIF_H

#include "format/image/image.h"

/* The 12 bytes for a tag in the first directory of what is laid out as a TIFF file, or NULL. */
const unsigned char *tu_exif_entry(tu_bytes tiff, uint16_t tag);

/* The orientation, 1 to 8, in a JPEG's APP1 segment or a PNG's or WebP's chunk; 0 if it has no
 * valid one. */
int tu_exif_orientation(tu_bytes exif);

static inline bool tu_exif_swaps_axes(int orientation)
{
    return orientation >= 5;
}

/* Where a region of the upright picture lies as it is stored. */
tu_region tu_exif_stored_region(tu_region upright, const tu_image_info *info);

/* Turns an H,W or H,W,C image upright. Gives NULL for NULL. */
tu_tensor *tu_exif_turn(tu_tensor *image, int orientation);

#endif
