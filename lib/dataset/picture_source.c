#include "dataset/picture_source.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/element.h"
#include "core/text.h"
#include "format/image/image.h"

bool tu_note_picture_source(tu_tensor *image, const tu_tensor *bytes, int channels,
                            const char *path)
{
    if (!image || image->source)
        return image;
    TU_SCOPE;
    const ptrdiff_t offset = (const unsigned char *)bytes->data - bytes->buffer->data;
    const tu_bytes file = tu_tensor_bytes(bytes);
    const bool is_converted = image->shape.rank == 3 && image->shape.dim[2] != channels;
    const bool is_worth_finding =
        path && (offset > 0 || tu_image_is_lossy(file) || tu_image_kind_of(file) == TU_IMAGE_TIFF ||
                 (is_converted && channels > 0));
    image->source = tu_retain(tu_tensor_string(
        is_worth_finding ? tu_sprintf("%td %zu %s", offset, tu_tensor_size(bytes), path) : ""));
    return image->source;
}

typedef struct {
    int64_t offset;
    int64_t size;
    const char *path; /* NULL if there is no such place. */
} place;

static place place_of(const tu_tensor *image)
{
    char *rest = image->source ? tu_string_at(image->source, 0) : NULL;
    const int64_t offset = rest ? strtoll(rest, &rest, 10) : 0;
    const int64_t size = rest ? strtoll(rest, &rest, 10) : 0;
    return (place){offset, size, size > 0 && offset >= 0 && *rest == ' ' ? rest + 1 : NULL};
}

const char *tu_picture_source_path(const tu_tensor *image)
{
    return place_of(image).path;
}

tu_tensor *tu_read_picture_source(const tu_tensor *image)
{
    const place at = place_of(image);
    struct stat status;
    if (!at.path || stat(at.path, &status) != 0 || !S_ISREG(status.st_mode) ||
        at.size > status.st_size - at.offset)
        return NULL;
    tu_tensor *bytes = tu_tensor_new(TU_U8, TU_SHAPE(at.size));
    const int fd = bytes ? open(at.path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return NULL;
    const bool is_whole = pread(fd, bytes->data, (size_t)at.size, at.offset) == at.size;
    close(fd);
    return is_whole ? bytes : NULL;
}
