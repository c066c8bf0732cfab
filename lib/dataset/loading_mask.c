/* A sample's mask of classes. */
#include <inttypes.h>
#include <string.h>

#include "dataset/loading.h"

struct tu_mask_folder {
    const char *path;
    const tu_samples *files;
};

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
    if (tu_image_kind_of(file) == TU_IMAGE_OTHER || tu_image_kind_of(file) == TU_IMAGE_TIFF)
        return tu_decode_array(bytes);
    tu_tensor *picture = tu_picture_decode(file, &(tu_image_options){.indices = true});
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
