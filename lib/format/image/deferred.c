#include "format/image/deferred.h"

#include <string.h>

typedef struct {
    tu_buffer buffer;
    tu_buffer *holder; /* Of the file's bytes. */
    tu_bytes file;
    tu_picture_decoder *decoder;
    int channels;
    char name[];
} picture_buffer;

static void destroy(void *object)
{
    tu_release(((picture_buffer *)object)->holder);
}

tu_tensor *tu_defer_picture(const tu_tensor *file, tu_picture_decoder *decoder, int channels,
                            const char *name)
{
    const size_t length = name ? strlen(name) : 0;
    picture_buffer *self = file ? tu_object_new(sizeof *self + length + 1, destroy) : NULL;
    if (!self)
        return NULL;
    self->buffer.data = (unsigned char *)self;
    self->buffer.deferral = &tu_undecoded_picture;
    self->holder = tu_retain(file->buffer);
    self->file = tu_tensor_bytes(file);
    self->decoder = decoder;
    self->channels = channels;
    if (name)
        memcpy(self->name, name, length);
    return tu_tensor_over(&self->buffer, self->buffer.data, TU_U8, 1, TU_SHAPE(0, 0));
}

tu_bytes tu_deferred_file(const tu_tensor *tensor)
{
    const bool is_picture = tensor && tensor->buffer->deferral == &tu_undecoded_picture;
    return is_picture ? ((const picture_buffer *)tensor->buffer)->file : (tu_bytes){0};
}

static bool blame(const picture_buffer *self)
{
    return *self->name && tu_fail_in("%s", self->name);
}

bool tu_deferred_extent(const tu_tensor *picture, tu_region *extent)
{
    const picture_buffer *self = (const picture_buffer *)picture->buffer;
    tu_image_info info;
    if (!tu_image_probe(self->file, &info))
        return blame(self);
    *extent = (tu_region){{0, info.height}, {0, info.width}};
    return true;
}

tu_tensor *tu_settled_region(const tu_tensor *picture, const tu_region *region)
{
    const picture_buffer *self = (const picture_buffer *)picture->buffer;
    tu_tensor *pixels =
        self->decoder(self->file, &(tu_image_options){.only = region, .channels = self->channels});
    if (pixels)
        pixels->source = tu_retain(picture->source);
    else
        blame(self);
    return pixels;
}

static tu_tensor *settle(const tu_tensor *picture)
{
    return tu_settled_region(picture, NULL);
}

const tu_deferral tu_undecoded_picture = {NULL, settle};
