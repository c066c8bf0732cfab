#include "dataset/picture_source.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/element.h"
#include "core/text.h"
#include "format/image.h"

bool tu_note_picture_source(tu_tensor *image, const tu_tensor *bytes, const char *path)
{
    if (!image || image->source)
        return image;
    TU_SCOPE;
    const ptrdiff_t offset = (const unsigned char *)bytes->data - bytes->buffer->data;
    const bool is_worth_finding = path && tu_image_is_lossy(tu_tensor_bytes(bytes));
    image->source = tu_retain(tu_tensor_string(
        is_worth_finding ? tu_sprintf("%td %zu %s", offset, tu_tensor_size(bytes), path) : ""));
    return image->source;
}

tu_tensor *tu_read_picture_source(const tu_tensor *image)
{
    char *rest = image->source ? tu_string_at(image->source, 0) : NULL;
    const int64_t offset = rest ? strtoll(rest, &rest, 10) : 0;
    const int64_t size = rest ? strtoll(rest, &rest, 10) : 0;
    struct stat status;
    if (size <= 0 || offset < 0 || *rest++ != ' ' || stat(rest, &status) != 0 ||
        !S_ISREG(status.st_mode) || size > status.st_size - offset)
        return NULL;
    tu_tensor *bytes = tu_tensor_new(TU_U8, TU_SHAPE(size));
    const int fd = bytes ? open(rest, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return NULL;
    const bool is_whole = pread(fd, bytes->data, (size_t)size, offset) == size;
    close(fd);
    return is_whole ? bytes : NULL;
}
