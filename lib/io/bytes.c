#include "io/bytes.h"

#define SWAP_ALL(bits)                                                                             \
    for (size_t i = 0; i < size / unit; i++)                                                       \
    ((uint##bits##_t *)copy->data)[i] = __builtin_bswap##bits(((uint##bits##_t *)copy->data)[i])

tu_tensor *tu_swap_bytes(const tu_tensor *tensor, size_t unit)
{
    tu_tensor *copy = tu_tensor_copy(tensor);
    if (!copy)
        return NULL;
    const size_t size = tu_tensor_size(copy);
    if (unit == 2)
        SWAP_ALL(16);
    else if (unit == 4)
        SWAP_ALL(32);
    else if (unit == 8)
        SWAP_ALL(64);
    return copy;
}
