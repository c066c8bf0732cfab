/* Building the headers of binary files. */
#ifndef TU_FORMAT_BINARY_H
#define TU_FORMAT_BINARY_H

#include "core/text.h"
#include "format/bytes.h"

/* Appends the low `size` bytes of a number, little-endian as the host is. */
static inline void tu_add_number(tu_text *header, uint64_t number, size_t size)
{
    tu_text_add(header, &number, size);
}

#endif
