/* IDX, the format of MNIST: a type, a shape and the elements, all big-endian. */
#include "format/registry.h"
#include "io/binary.h"

enum { MAGIC_SIZE = 4, AXIS_SIZE = 4 };

static const struct {
    unsigned char code;
    tu_dtype dtype;
} types[] = {
    {0x08, TU_U8}, {0x09, TU_I8}, {0x0B, TU_I16}, {0x0C, TU_I32}, {0x0D, TU_F32}, {0x0E, TU_F64},
};

static const tu_dtype *type_of(tu_bytes head)
{
    if (head.size < MAGIC_SIZE || !tu_starts_with(head, "\0\0", 2))
        return NULL;
    for (size_t i = 0; i < TU_COUNT(types); i++) {
        if (types[i].code == head.data[2])
            return &types[i].dtype;
    }
    return NULL;
}

static bool matches(tu_bytes head)
{
    return type_of(head);
}

static tu_record *decode(const tu_tensor *bytes)
{
    const tu_bytes file = tu_tensor_bytes(bytes);
    const tu_dtype *dtype = type_of(file);
    tu_shape shape = {.rank = dtype ? file.data[3] : 0};
    const size_t start = MAGIC_SIZE + AXIS_SIZE * (size_t)shape.rank;
    if (shape.rank > TU_MAX_RANK)
        return tu_fail_null("the IDX file has %d axes; the limit is %d", shape.rank, TU_MAX_RANK);
    if (!dtype || file.size < start)
        return tu_fail_null("the IDX header is cut short");
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dim[axis] =
            (int64_t)tu_load_number(file.data + MAGIC_SIZE + AXIS_SIZE * axis, AXIS_SIZE, true);
    const size_t item_size = tu_dtype_size(*dtype);
    int64_t size = 0;
    if (!tu_shape_bytes(&shape, (int64_t)item_size, &size))
        return NULL;
    if ((size_t)size != file.size - start)
        return tu_fail_null("the IDX file is %s: shape %s needs %zu bytes, and it has %zu",
                            (size_t)size > file.size - start ? "cut short" : "too long",
                            TU_SHAPE_TEXT(&shape), (size_t)size, file.size - start);
    tu_tensor *stored = tu_tensor_over(bytes->buffer, file.data + start, *dtype, item_size, &shape);
    return tu_record_bare(item_size > 1 ? tu_swap_bytes(stored, item_size) : stored);
}

static bool write_record(tu_output *output, const tu_record *record)
{
    const tu_tensor *tensor = tu_record_result(record);
    tu_text *header = tensor ? tu_text_new() : NULL;
    if (!header)
        return false;
    size_t type = 0;
    while (type < TU_COUNT(types) && types[type].dtype != tensor->dtype)
        type++;
    if (type == TU_COUNT(types))
        return tu_fail("IDX holds u8, i8, i16, i32, f32 or f64, not %s; use tcast %s",
                       tu_dtype_name(tensor->dtype), tu_is_inexact(tensor->dtype) ? "f32" : "i32");
    tu_add_number(header, 0, 2);
    tu_add_number(header, types[type].code, 1);
    tu_add_number(header, (uint64_t)tensor->shape.rank, 1);
    for (int axis = 0; axis < tensor->shape.rank; axis++) {
        if (tensor->shape.dim[axis] > UINT32_MAX)
            return tu_fail("IDX cannot hold the shape %s", TU_SHAPE_TEXT(&tensor->shape));
        tu_add_number(header, __builtin_bswap32((uint32_t)tensor->shape.dim[axis]), AXIS_SIZE);
    }
    if (tensor->item_size > 1)
        tensor = tu_swap_bytes(tensor, tensor->item_size);
    return tensor && tu_output_text(output, header) && tu_output_tensor(output, tensor);
}

const tu_format tu_idx_format = {
    .names = "idx",
    .matches = matches,
    .decode = decode,
    .write = write_record,
};
