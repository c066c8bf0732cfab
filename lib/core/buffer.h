/* The memory behind tensors: pooled buffers and mapped files. */
#ifndef TU_CORE_BUFFER_H
#define TU_CORE_BUFFER_H

#include "core/scope.h"

typedef struct {
    tu_object object;
    unsigned char *data;
    size_t size;
    bool is_mapped;                     /* Then it is read-only. */
    const struct tu_deferral *deferral; /* NULL if it holds plain values (core/deferred.h). */
} tu_buffer;

/* Uninitialised memory, aligned to 64 bytes. Large blocks are reused, as fresh pages are dear. */
tu_buffer *tu_buffer_new(size_t size);

/* Maps the first `size` bytes of an open file, which may be closed afterwards. */
tu_buffer *tu_buffer_map(int fd, size_t size);

/* Drops a mapped buffer's pages in this span from resident memory. They stay readable. */
void tu_buffer_evict(const tu_buffer *buffer, const void *from, size_t size);

/* The data of a new buffer: working space that lasts as long as the scope. */
void *tu_scratch(size_t size);

#endif
