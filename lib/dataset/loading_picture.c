/* A sample's picture, and its mask of classes. */
#include <inttypes.h>
#include <string.h>

#include "dataset/loading.h"
#include "dataset/picture_source.h"
#include "format/reader.h"

struct tu_mask_folder {
    const char *path;
    const tu_samples *files;
};

static bool set_size(tu_record *record, int64_t height, int64_t width)
{
    const int64_t size[] = {height, width};
    return tu_record_set(record, "size", tu_tensor_from(TU_I64, TU_SHAPE(2), size));
}

bool tu_load_declared_size(const tu_loading *loading)
{
    return loading->height <= 0 || loading->width <= 0 ||
           set_size(loading->record, loading->height, loading->width);
}

/* A TIFF, or whatever else stands where a picture should. */
static tu_tensor *decode_other(const tu_tensor *bytes)
{
    const tu_record *record = bytes->count ? tu_decode_record(bytes) : tu_fail_null("it is empty");
    const tu_field *field = record ? tu_record_main(record) : NULL;
    if (field && field->tensor->shape.rank < 2)
        return tu_fail_null("it is no picture");
    return field ? field->tensor : NULL;
}

static tu_tensor *decode_picture(const tu_loading *loading, tu_bytes file, const tu_region *only)
{
    return tu_image_decode(
        file, &(tu_image_options){.channels = loading->dataset->options->channels, .only = only});
}

static tu_region used_pixels(const tu_loading *loading)
{
    tu_region region = loading->pixels;
    loading->user->narrow(loading->user->context, loading->record, &region);
    return region;
}

bool tu_confirm_picture(const tu_loading *loading)
{
    if (!loading->picture)
        return true;
    const tu_region used = used_pixels(loading);
    return memcmp(&used, &loading->decoded, sizeof used) == 0 ||
           tu_record_set(loading->record, "image",
                         decode_picture(loading, tu_tensor_bytes(loading->picture), NULL));
}

bool tu_load_picture(tu_loading *loading, const tu_tensor *bytes)
{
    const tu_read_options *options = loading->dataset->options;
    const tu_bytes file = tu_tensor_bytes(bytes);
    tu_image_info info = {0};
    tu_tensor *image = NULL;
    if (tu_image_kind_of(file) == TU_IMAGE_OTHER) {
        image = decode_other(bytes);
        if (!image)
            return false;
        info = (tu_image_info){image->shape.dim[0], image->shape.dim[1], 0, 1};
    } else if (!tu_image_probe(file, &info)) {
        return false;
    }
    if (!tu_settle_size(loading, &info))
        return false;
    if (options->no_images)
        return set_size(loading->record, info.height, info.width);
    if (loading->user && tu_image_kind_of(file) == TU_IMAGE_JPEG) {
        loading->picture = bytes;
        loading->pixels = (tu_region){{0, info.height}, {0, info.width}};
        loading->decoded = used_pixels(loading);
    }
    if (!image)
        image = decode_picture(loading, file, loading->picture ? &loading->decoded : NULL);
    return tu_note_picture_source(image, bytes, loading->sample->path) &&
           tu_record_set(loading->record, "image", image);
}

/* A mask that was saved as a colour picture, but is grey all over. */
static tu_tensor *only_channel(const tu_tensor *picture)
{
    const int64_t *dim = picture->shape.dim;
    tu_tensor *mask = tu_tensor_like(picture, TU_SHAPE(dim[0], dim[1]));
    const size_t size = picture->item_size;
    const unsigned char *pixel = picture->data;
    for (int64_t i = 0; mask && i < mask->count; i++, pixel += (size_t)dim[2] * size) {
        if (dim[2] >= 3 && memcmp(pixel, pixel + size, 2 * size) != 0)
            return tu_fail_null("a mask must be grey or have a palette, but this has colours");
        memcpy((unsigned char *)mask->data + (size_t)i * size, pixel, size);
    }
    return mask;
}

tu_tensor *tu_decode_mask(const tu_tensor *bytes)
{
    const tu_bytes file = tu_tensor_bytes(bytes);
    if (tu_image_kind_of(file) == TU_IMAGE_OTHER)
        return decode_other(bytes);
    tu_tensor *picture = tu_image_decode(file, &(tu_image_options){.indices = true});
    return picture && picture->shape.rank == 3 ? only_channel(picture) : picture;
}

const tu_mask_folder *tu_mask_folder_open(const char *path)
{
    tu_mask_folder *self = tu_alloc(1, sizeof *self);
    if (!self)
        return NULL;
    *self = (tu_mask_folder){path, tu_samples_below(path, TU_PICTURE_EXTENSIONS "|npy", NULL)};
    return self->files ? self : NULL;
}

bool tu_load_mask(const tu_mask_folder *self, const tu_loading *loading, const char *key)
{
    const tu_sample *file = tu_samples_find(self->files, key);
    if (!file)
        return tu_fail("%s has no mask of this name", self->path);
    const tu_tensor *bytes = tu_read_file(file->path);
    if (!bytes)
        return false;
    tu_tensor *mask = tu_decode_mask(bytes);
    if (!mask)
        return tu_fail_in("%s", file->path);
    const int64_t *dim = mask->shape.dim;
    const bool fits = (dim[0] == loading->height && dim[1] == loading->width) ||
                      (loading->turn && dim[1] == loading->height && dim[0] == loading->width);
    if (loading->height > 0 && !fits)
        return tu_fail("%s is %s, but its picture is (%" PRId64 ", %" PRId64 ")", file->path,
                       TU_SHAPE_TEXT(&mask->shape), loading->height, loading->width);
    return tu_record_set(loading->record, "mask", mask);
}
