/* From elements to packed bytes, and back. */
#include "format/volume/zarr/chunk.h"

#include <string.h>

#include "core/crc32c.h"
#include "io/bytes.h"

enum { CRC_SIZE = sizeof(uint32_t) };

static const void *swapped(const void *data, size_t size, size_t unit)
{
    const tu_tensor bytes = {.dtype = TU_U8,
                             .item_size = 1,
                             .shape = *TU_SHAPE((int64_t)size),
                             .count = (int64_t)size,
                             .data = (void *)data};
    const tu_tensor *copy = tu_swap_bytes(&bytes, unit);
    return copy ? copy->data : NULL;
}

static bool take_checksum(tu_bytes *bytes)
{
    if (bytes->size < CRC_SIZE)
        return tu_fail("it is cut short");
    bytes->size -= CRC_SIZE;
    return tu_crc32c(*bytes) == tu_load_number(bytes->data + bytes->size, CRC_SIZE, false) ||
           tu_fail("it is damaged: its crc32c does not match");
}

static bool add_checksum(tu_bytes *bytes)
{
    const uint32_t crc = tu_crc32c(*bytes);
    unsigned char *longer = tu_scratch(bytes->size + CRC_SIZE);
    if (!longer)
        return false;
    memcpy(longer, bytes->data, bytes->size);
    memcpy(longer + bytes->size, &crc, CRC_SIZE);
    *bytes = (tu_bytes){longer, bytes->size + CRC_SIZE};
    return true;
}

/* The first step unpacks straight into `to`. */
bool tu_zarr_unpack(const tu_zarr_packing *packing, size_t unit, tu_bytes packed, void *to,
                    size_t size)
{
    for (int step = packing->count - 1; step >= 0; step--) {
        if (packing->steps[step].is_checksum) {
            if (!take_checksum(&packed))
                return false;
            continue;
        }
        const size_t room = step == 0 ? size : tu_codec_bound(size);
        void *plain = step == 0 ? to : tu_scratch(room);
        if (!plain ||
            !tu_codec_unpack(packing->steps[step].codec.kind, packed, plain, room, &packed.size))
            return false;
        packed.data = plain;
    }
    if (packed.size != size)
        return tu_fail("it is damaged: it holds %zu bytes, not %zu", packed.size, size);
    const void *plain = packing->is_big_endian ? swapped(packed.data, size, unit) : packed.data;
    if (plain && plain != to)
        memcpy(to, plain, size);
    return plain;
}

bool tu_zarr_pack(const tu_zarr_packing *packing, size_t unit, tu_bytes plain, tu_bytes *packed)
{
    *packed = plain;
    bool ok = !packing->is_big_endian || (packed->data = swapped(plain.data, plain.size, unit));
    for (int step = 0; ok && step < packing->count; step++)
        ok = packing->steps[step].is_checksum
                 ? add_checksum(packed)
                 : tu_codec_pack(&packing->steps[step].codec, *packed, packed);
    return ok;
}

static bool is_transposed(const tu_zarr_array *array)
{
    for (int axis = 0; axis < array->chunk.rank; axis++) {
        if (array->order[axis] != axis)
            return true;
    }
    return false;
}

static inline void gather(char *to, const char *from, int64_t count, size_t stride, size_t size)
{
    for (size_t i = 0; i < (size_t)count; i++)
        memcpy(to + i * size, from + i * stride, size);
}

/* Axis i of the result is axis order[i] of the shape. */
static void transpose(char *to, const char *from, const tu_shape *shape, const int *order,
                      size_t size)
{
    const int last = shape->rank - 1;
    size_t stride[TU_MAX_RANK];
    for (int axis = 0; axis <= last; axis++)
        stride[axis] = (size_t)tu_shape_product(shape, order[axis] + 1, shape->rank) * size;
    const int64_t length = shape->dim[order[last]];
    const int64_t rows = tu_shape_product(shape, 0, shape->rank) / length;
    for (int64_t row = 0; row < rows; row++, to += (size_t)length * size) {
        const char *first = from;
        int64_t rest = row;
        for (int axis = last - 1; axis >= 0; rest /= shape->dim[order[axis--]])
            first += (size_t)(rest % shape->dim[order[axis]]) * stride[axis];
        if (size == sizeof(uint16_t))
            gather(to, first, length, stride[last], sizeof(uint16_t));
        else if (size == sizeof(uint32_t))
            gather(to, first, length, stride[last], sizeof(uint32_t));
        else if (size == sizeof(uint64_t))
            gather(to, first, length, stride[last], sizeof(uint64_t));
        else
            gather(to, first, length, stride[last], size);
    }
}

static void transpose_back(const tu_zarr_array *array, void *to, const void *from)
{
    tu_shape stored = array->chunk;
    int inverse[TU_MAX_RANK] = {0};
    for (int axis = 0; axis < stored.rank; axis++) {
        stored.dim[axis] = array->chunk.dim[array->order[axis]];
        inverse[array->order[axis]] = axis;
    }
    transpose(to, from, &stored, inverse, array->item_size);
}

static size_t unit_of(const tu_zarr_array *array)
{
    return array->is_utf32 ? sizeof(uint32_t) : tu_dtype_size(tu_real_dtype(array->dtype));
}

static size_t fill_size(const tu_zarr_array *array)
{
    return array->dtype == TU_TEXT ? 1 : array->item_size;
}

static bool fill(const tu_zarr_array *array, char *to)
{
    if (array->dtype == TU_TEXT && array->fill[0])
        return tu_fail("it is missing, and a fill value of text is not read");
    const size_t size = tu_zarr_chunk_size(array);
    memcpy(to, array->fill, fill_size(array));
    for (size_t done = fill_size(array); done < size; done *= 2)
        memcpy(to + done, to, done < size - done ? done : size - done);
    return true;
}

static bool is_blank(const tu_zarr_array *array, const void *elements)
{
    const size_t size = fill_size(array);
    return memcmp(elements, array->fill, size) == 0 &&
           memcmp(elements, (const char *)elements + size, tu_zarr_chunk_size(array) - size) == 0;
}

bool tu_zarr_decode(const tu_zarr_array *array, tu_bytes packed, void *to)
{
    if (!packed.data)
        return fill(array, to);
    const size_t size = tu_zarr_chunk_size(array);
    unsigned char *plain = is_transposed(array) ? tu_scratch(size) : to;
    if (!plain || !tu_zarr_unpack(&array->packing, unit_of(array), packed, plain, size))
        return false;
    for (size_t i = 0; array->dtype == TU_BOOL && i < size; i++)
        plain[i] = plain[i] != 0;
    if (plain != to)
        transpose_back(array, to, plain);
    return true;
}

/* Version 2 may have no fill value, and then a missing chunk would have no defined values. */
bool tu_zarr_encode(const tu_zarr_array *array, const void *elements, tu_bytes *packed)
{
    *packed = (tu_bytes){0};
    if (array->version == 3 && is_blank(array, elements))
        return true;
    const size_t size = tu_zarr_chunk_size(array);
    if (is_transposed(array)) {
        char *stored = tu_scratch(size);
        if (!stored)
            return false;
        transpose(stored, elements, &array->chunk, array->order, array->item_size);
        elements = stored;
    }
    return tu_zarr_pack(&array->packing, unit_of(array), (tu_bytes){elements, size}, packed);
}
