/* Helpers for binary files: building headers, and letting a library seek in memory. */
#ifndef TU_FORMAT_BINARY_H
#define TU_FORMAT_BINARY_H

#include <stdio.h>

#include "core/text.h"
#include "format/bytes.h"

/* Appends the low `size` bytes of a number, little-endian as the host is. */
static inline void tu_add_number(tu_text *header, uint64_t number, size_t size)
{
    tu_text_add(header, &number, size);
}

typedef struct {
    tu_bytes bytes;
    size_t position;
} tu_memory_file;

/* Returns how many bytes there were. */
static inline size_t tu_memory_read(tu_memory_file *file, void *to, size_t size)
{
    if (size > file->bytes.size - file->position)
        size = file->bytes.size - file->position;
    memcpy(to, file->bytes.data + file->position, size);
    file->position += size;
    return size;
}

/* As lseek, but never past the end. It sets no error. */
static inline bool tu_memory_seek(tu_memory_file *file, uint64_t offset, int whence)
{
    if (whence != SEEK_SET)
        offset += whence == SEEK_END ? file->bytes.size : file->position;
    if (offset <= file->bytes.size)
        file->position = offset;
    return offset <= file->bytes.size;
}

#endif
