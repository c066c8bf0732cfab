/* Numbers in binary files. The host is little-endian; configure insists. */
#ifndef TU_IO_BYTES_H
#define TU_IO_BYTES_H

#include <string.h>

#include "core/tensor.h"

static inline bool tu_starts_with(tu_bytes bytes, const char *magic, size_t size)
{
    return bytes.size >= size && memcmp(bytes.data, magic, size) == 0;
}

/* What follows the first `count`, which must be there. */
static inline tu_bytes tu_bytes_from(tu_bytes bytes, size_t count)
{
    return (tu_bytes){bytes.data + count, bytes.size - count};
}

/* A copy, as a u8 vector. */
static inline tu_tensor *tu_copy_bytes(tu_bytes bytes)
{
    return tu_tensor_from(TU_U8, TU_SHAPE((int64_t)bytes.size), bytes.data);
}

/* An unsigned number of `size` bytes, at most 8. */
static inline uint64_t tu_load_number(const unsigned char *at, size_t size, bool big_endian)
{
    uint64_t number = 0;
    for (size_t i = 0; i < size; i++)
        number = number << 8 | at[big_endian ? i : size - 1 - i];
    return number;
}

/* Numbers that lie in a buffer. Many that are not aligned give a stored tensor (core/stored.h), in
 * place of a copy. */
tu_tensor *tu_numbers_in(tu_buffer *buffer, const void *data, tu_dtype dtype,
                         const tu_shape *shape);

/* A copy with the bytes of each `unit` reversed: 1, 2, 4 or 8. Gives NULL for NULL. */
tu_tensor *tu_swap_bytes(const tu_tensor *tensor, size_t unit);

/* The same for each number of a tensor that may be stored, and then is not read yet. */
tu_tensor *tu_swapped_numbers(tu_tensor *tensor);

#endif
