#include "format/image/exif.h"

#include "core/loop.h"
#include "io/bytes.h"

enum { PREFIX_SIZE = 6, HEADER_SIZE = 8, ENTRY_SIZE = 12, ORIENTATION_TAG = 0x112, LONG_TYPE = 4 };

const unsigned char *tu_exif_entry(tu_bytes tiff, uint16_t tag)
{
    if (tiff.size < HEADER_SIZE ||
        !(tu_starts_with(tiff, "II", 2) || tu_starts_with(tiff, "MM", 2)))
        return NULL;
    const bool is_big = tiff.data[0] == 'M';
    uint64_t at = tu_load_number(tiff.data + 4, 4, is_big) + 2;
    uint64_t entries = at <= tiff.size ? tu_load_number(tiff.data + at - 2, 2, is_big) : 0;
    for (; entries > 0 && at + ENTRY_SIZE <= tiff.size; entries--, at += ENTRY_SIZE) {
        if (tu_load_number(tiff.data + at, 2, is_big) == tag)
            return tiff.data + at;
    }
    return NULL;
}

/* After any prefix, the data is laid out as a TIFF file. */
int tu_exif_orientation(tu_bytes exif)
{
    if (exif.size >= PREFIX_SIZE && tu_starts_with(exif, "Exif\0", 5))
        exif = tu_bytes_from(exif, PREFIX_SIZE);
    const unsigned char *entry = tu_exif_entry(exif, ORIENTATION_TAG);
    if (!entry)
        return 0;
    const bool is_big = exif.data[0] == 'M';
    const size_t width = tu_load_number(entry + 2, 2, is_big) == LONG_TYPE ? 4 : 2;
    const uint64_t value = tu_load_number(entry + 8, width, is_big);
    return value <= 8 ? (int)value : 0;
}

/* Which of the stored axes run backwards. */
static const bool backwards[][2] = {
    [2] = {false, true}, [3] = {true, true}, [4] = {true, false},
    [6] = {true, false}, [7] = {true, true}, [8] = {false, true},
};

tu_region tu_exif_stored_region(tu_region upright, const tu_image_info *info)
{
    const tu_range ranges[] = {upright.rows, upright.columns};
    const int64_t sides[] = {info->height, info->width};
    tu_range stored[2];
    for (int axis = 0; axis < 2; axis++) {
        const int turned = tu_exif_swaps_axes(info->orientation) ? 1 - axis : axis;
        stored[axis] = ranges[turned];
        if (backwards[info->orientation][axis])
            stored[axis] = (tu_range){sides[turned] - ranges[turned].end,
                                      sides[turned] - ranges[turned].begin};
    }
    return (tu_region){stored[0], stored[1]};
}

tu_tensor *tu_exif_turn(tu_tensor *image, int orientation)
{
    if (!image || orientation <= 1)
        return image;
    int64_t stored[TU_MAX_RANK];
    int64_t strides[2];
    tu_tensor_strides(image, stored);
    tu_shape shape = image->shape;
    char *first = image->data;
    for (int axis = 0; axis < 2; axis++) {
        const int turned = tu_exif_swaps_axes(orientation) ? 1 - axis : axis;
        shape.dim[turned] = image->shape.dim[axis];
        strides[turned] = backwards[orientation][axis] ? -stored[axis] : stored[axis];
        if (backwards[orientation][axis])
            first += (image->shape.dim[axis] - 1) * stored[axis];
    }
    /* Whole pixels move as opaque items. */
    const tu_tensor pixel = {.dtype = TU_TEXT, .item_size = (size_t)stored[1]};
    const tu_tensor *moved =
        tu_tensor_gather(&pixel, first, TU_SHAPE(shape.dim[0], shape.dim[1]), strides);
    return moved
               ? tu_tensor_over(moved->buffer, moved->data, image->dtype, image->item_size, &shape)
               : NULL;
}
