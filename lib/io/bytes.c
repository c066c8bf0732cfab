#include "io/bytes.h"

#include "core/stored.h"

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

static tu_tensor *swap_numbers(void *state, tu_tensor *numbers)
{
    (void)state;
    return tu_swap_bytes(numbers, tu_dtype_size(tu_real_dtype(numbers->dtype)));
}

tu_tensor *tu_swapped_numbers(tu_tensor *tensor)
{
    if (!tensor || tensor->item_size == 1)
        return tensor;
    return tu_is_stored(tensor) ||
                   (tensor->buffer->is_mapped && tu_tensor_size(tensor) >= TU_LEAST_CUT)
               ? tu_stored_map(tensor, tensor->dtype, swap_numbers, NULL)
               : swap_numbers(NULL, tensor);
}

tu_tensor *tu_numbers_in(tu_buffer *buffer, const void *data, tu_dtype dtype, const tu_shape *shape)
{
    const size_t size = tu_dtype_size(dtype);
    return (uintptr_t)data % tu_dtype_size(tu_real_dtype(dtype)) != 0 &&
                   tu_shape_product(shape, 0, shape->rank) * (int64_t)size >= TU_LEAST_CUT
               ? tu_stored_in_buffer(buffer, data, dtype, shape)
               : tu_tensor_over(buffer, data, dtype, size, shape);
}
