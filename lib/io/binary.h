/* Building the headers of binary files. */
#ifndef TU_IO_BINARY_H
#define TU_IO_BINARY_H

#include "core/text.h"
#include "io/bytes.h"

/* Appends the low `size` bytes of a number, little-endian as the host is. */
static inline void tu_add_number(tu_text *header, uint64_t number, size_t size)
{
    tu_text_add(header, &number, size);
}

#endif
