/* A sample's mask of classes. */
#include <inttypes.h>
#include <string.h>

#include "dataset/read/colour_map.h"
#include "dataset/read/loading.h"
#include "format/image/exif.h"
#include "io/bytes.h"

#define MASK_EXTENSIONS TU_READABLE_PICTURE_EXTENSIONS "|npy"

struct tu_mask_folder {
    const char *path;
    const tu_samples *files;
    tu_colour_map colours;
};

static uint64_t value_at(const tu_tensor *picture, int64_t index)
{
    const unsigned char *data = picture->data;
    return tu_load_number(data + (size_t)index * picture->item_size, picture->item_size, false);
}

/* Whether a grey picture has strokes on a transparent ground, and its grey does not tell them from
 * that: it is the same all over, or they are black. */
static bool lies_in_alpha(const tu_tensor *picture)
{
    const int64_t channels = picture->shape.dim[2];
    bool has_ground = false;
    bool has_strokes = false;
    bool is_even = true;
    bool is_black = true;
    for (int64_t at = 0; channels % 2 == 0 && at < picture->count; at += channels) {
        const bool shows = value_at(picture, at + channels - 1) != 0;
        has_ground |= !shows;
        has_strokes |= shows;
        is_even &= value_at(picture, at) == value_at(picture, 0);
        is_black &= !shows || value_at(picture, at) == 0;
    }
    return has_ground && (is_even || (has_strokes && is_black));
}

/* A mask that was saved with colours or alpha, but is grey all over. */
static tu_tensor *only_channel(const tu_tensor *picture)
{
    const int64_t *dim = picture->shape.dim;
    tu_tensor *mask = tu_tensor_like(picture, TU_SHAPE(dim[0], dim[1]));
    const size_t size = picture->item_size;
    const size_t chosen = lies_in_alpha(picture) ? (size_t)dim[2] - 1 : 0;
    const unsigned char *pixel = picture->data;
    for (int64_t i = 0; mask && i < mask->count; i++, pixel += (size_t)dim[2] * size) {
        if (dim[2] >= 3 && memcmp(pixel, pixel + size, 2 * size) != 0)
            return tu_fail_null(
                "a mask must be grey or have a palette, but this has colours, and no "
                "labelmap.txt in or above --mask-dir names them");
        memcpy((unsigned char *)mask->data + (size_t)i * size, pixel + chosen * size, size);
    }
    return mask;
}

/* `info` is left alone if the file is no picture. */
static tu_tensor *decode_mask(const tu_tensor *bytes, const tu_colour_map *colours,
                              tu_image_info *info)
{
    const tu_bytes file = tu_tensor_bytes(bytes);
    const tu_image_kind kind = tu_image_kind_of(file);
    if (kind == TU_IMAGE_OTHER)
        return tu_decode_array(bytes);
    tu_tensor *stored = tu_image_probe(file, info)
                            ? tu_picture_decode(file, &(tu_image_options){.indices = true})
                            : NULL;
    if (!stored)
        return NULL;
    const bool has_channels = stored->shape.rank == 3;
    if (colours->names && info->channels >= 3 && !info->has_bands) {
        const tu_tensor *shown =
            has_channels && kind != TU_IMAGE_TIFF ? stored : tu_picture_decode(file, NULL);
        if (!shown)
            return NULL;
        if (has_channels || tu_colour_map_reorders(colours, shown, stored))
            return tu_colour_map_apply(colours, shown);
    }
    /* A TIFF may have a channel for each class. */
    return has_channels && kind != TU_IMAGE_TIFF ? only_channel(stored) : stored;
}

tu_tensor *tu_decode_mask(const tu_tensor *bytes)
{
    return decode_mask(bytes, &(tu_colour_map){0}, &(tu_image_info){0});
}

const tu_mask_folder *tu_mask_folder_open(const char *path)
{
    tu_mask_folder *self = tu_alloc(1, sizeof *self);
    if (!self)
        return NULL;
    *self = (tu_mask_folder){path, tu_samples_below(path, TU_PICTURE_EXTENSIONS "|npy", NULL)};
    return self->files && tu_colour_map_find(path, &self->colours) ? self : NULL;
}

/* Of files with one key, the first that can be read. */
static const char *find_mask(const tu_samples *files, const char *key)
{
    const tu_sample *first = tu_samples_find(files, key);
    const tu_sample *end = files->items + files->count;
    for (const tu_sample *file = first; file && file < end && strcmp(file->key, key) == 0; file++) {
        if (tu_has_extension(file->path, MASK_EXTENSIONS))
            return file->path;
    }
    return first ? first->path : NULL;
}

static bool has_size(const tu_tensor *mask, int64_t height, int64_t width)
{
    return mask->shape.dim[0] == height && mask->shape.dim[1] == width;
}

/* A mask that lies as its picture is stored, and has no orientation of its own, is turned with it.
 * One of the size that the annotation declares is fitted with that. */
static tu_tensor *picture_mask(const tu_mask_folder *self, const tu_loading *loading,
                               const tu_tensor *bytes)
{
    const tu_image_info *picture = &loading->info;
    tu_image_info own = {.orientation = 1};
    tu_tensor *mask = decode_mask(bytes, &self->colours, &own);
    if (!mask || loading->height <= 0 || has_size(mask, picture->height, picture->width))
        return mask;
    if (own.orientation == 1 && tu_exif_swaps_axes(picture->orientation) &&
        has_size(mask, picture->width, picture->height))
        return tu_exif_turn(mask, picture->orientation);
    if (has_size(mask, loading->height, loading->width))
        return mask;
    return tu_fail_null("it is %s, but its picture is (%" PRId64 ", %" PRId64 ")",
                        TU_SHAPE_TEXT(&mask->shape),
                        picture->height ? picture->height : loading->height,
                        picture->height ? picture->width : loading->width);
}

static tu_tensor *volume_mask(const tu_loading *loading, const tu_tensor *bytes)
{
    const tu_tensor *volume = tu_record_get(loading->record, "image");
    tu_tensor *mask = tu_image_kind_of(tu_tensor_bytes(bytes)) == TU_IMAGE_TIFF
                          ? tu_decode_array(bytes)
                          : tu_decode_mask(bytes);
    if (!mask || !volume || has_size(mask, volume->shape.dim[0], volume->shape.dim[1]) ||
        has_size(mask, loading->height, loading->width))
        return mask;
    return tu_fail_null("it is %s, but its picture is %s", TU_SHAPE_TEXT(&mask->shape),
                        TU_SHAPE_TEXT(&volume->shape));
}

bool tu_load_mask(const tu_mask_folder *self, const tu_loading *loading, const char *key)
{
    const char *path = find_mask(self->files, key);
    if (!path)
        return tu_fail("%s has no mask of this name", self->path);
    const tu_tensor *bytes = tu_read_file(path);
    if (!bytes)
        return false;
    /* A file of tensors gives no size, and may be a volume too. */
    const bool is_volume =
        tu_is_volume(loading) || (loading->dataset->kind == &tu_files_kind && loading->height == 0);
    return (tu_check_picture_format(path, tu_tensor_bytes(bytes)) &&
            tu_record_set(loading->record, "mask",
                          is_volume ? volume_mask(loading, bytes)
                                    : picture_mask(self, loading, bytes))) ||
           tu_fail_in("%s", path);
}

const tu_colour_map *tu_mask_colours(const tu_mask_folder *self)
{
    return self && self->colours.names ? &self->colours : NULL;
}

bool tu_name_mask_classes(const tu_mask_folder *self, tu_record *record)
{
    const tu_tensor *classes = tu_record_get(record, "classes");
    if (!self || !self->colours.names || (classes && classes->count > 0))
        return true;
    return (!tu_record_get(record, "class_ids") || tu_record_remove(record, "class_ids")) &&
           tu_record_set(record, "classes", self->colours.names);
}
