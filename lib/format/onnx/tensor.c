#include "format/onnx/tensor.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "core/element.h"
#include "core/unaligned.h"
#include "format/onnx/fields.h"
#include "format/onnx/store.h"
#include "io/bounds.h"
#include "syntax/protobuf.h"

static const tu_onnx_type types[] = {
    [1] = {"f32", TU_F32},
    [2] = {"u8", TU_U8},
    [3] = {"i8", TU_I8},
    [4] = {"u16", TU_U16},
    [5] = {"i16", TU_I16},
    [6] = {"i32", TU_I32},
    [7] = {"i64", TU_I64},
    [8] = {"text", TU_TEXT},
    [9] = {"bool", TU_BOOL},
    [10] = {"f16", TU_F16},
    [11] = {"f64", TU_F64},
    [12] = {"u32", TU_U32},
    [13] = {"u64", TU_U64},
    [14] = {"c64", TU_C64},
    [15] = {"c128", TU_C128},
    [16] = {"bf16", TU_BF16},
    [17] = {"f8e4m3fn", TU_F32, 8, {4, 3, 7, TU_TOP_IS_NAN}},
    [18] = {"f8e4m3fnuz", TU_F32, 8, {4, 3, 8, TU_MINUS_ZERO_IS_NAN}},
    [19] = {"f8e5m2", TU_F32, 8, {5, 2, 15, TU_HAS_INFINITY}},
    [20] = {"f8e5m2fnuz", TU_F32, 8, {5, 2, 16, TU_MINUS_ZERO_IS_NAN}},
    [21] = {"u4", TU_U8, 4},
    [22] = {"i4", TU_I8, 4},
    [23] = {"f4e2m1", TU_F32, 4, {2, 1, 1, TU_ALL_FINITE}},
    [24] = {"f8e8m0", TU_F32, 8, {8, 0, 127, TU_TOP_IS_NAN}},
    [25] = {"u2", TU_U8, 2},
    [26] = {"i2", TU_I8, 2},
};

const tu_onnx_type *tu_onnx_type_numbered(int64_t number)
{
    if (number < 1 || number >= (int64_t)TU_COUNT(types))
        return tu_fail_null("ONNX's element type %" PRId64 " is not supported", number);
    return &types[number];
}

int tu_onnx_number_of(tu_dtype dtype)
{
    int number = 1;
    while (types[number].dtype != dtype)
        number++;
    return number;
}

int tu_onnx_type_in(tu_bytes message, uint64_t field)
{
    return (int)tu_clamp(tu_proto_integer(message, field, 0), 0, INT16_MAX);
}

/* A type without a fraction is a bare power of two: it has neither a sign nor a zero. */
float tu_small_float_value(const tu_small_float *kind, unsigned code)
{
    const unsigned sign_bit = 1U << (kind->exponent_bits + kind->fraction_bits);
    const unsigned size = code & (sign_bit - 1);
    const unsigned one = 1U << kind->fraction_bits;
    const int exponent = (int)(size / one);
    const bool is_subnormal = exponent == 0 && kind->fraction_bits > 0;
    float value = ldexpf((float)(size % one + (is_subnormal ? 0 : one)),
                         exponent + is_subnormal - kind->bias - kind->fraction_bits);
    if ((kind->specials == TU_TOP_IS_NAN && size == sign_bit - 1) ||
        (kind->specials == TU_MINUS_ZERO_IS_NAN && code == sign_bit))
        value = NAN;
    if (kind->specials == TU_HAS_INFINITY && size >= sign_bit - one)
        value = size % one ? NAN : INFINITY;
    return code & sign_bit ? -value : value;
}

static bool parse_shape(tu_bytes message, uint64_t field, tu_shape *shape)
{
    TU_SCOPE;
    int64_t rank = 0;
    int64_t bytes = 0;
    const int64_t *lengths = tu_proto_numbers(message, field, TU_PROTO_VARINT, &rank);
    for (int axis = 0; lengths && axis < rank; axis++) {
        if (!tu_shape_insert(shape, axis, lengths[axis]))
            return false;
    }
    return lengths && tu_shape_bytes(shape, 16, &bytes);
}

static bool blame(const tu_onnx_tensor *tensor)
{
    return *tensor->name && tu_fail_in("the weight %.200s", tensor->name);
}

bool tu_onnx_describe(tu_bytes message, bool is_sparse, tu_onnx_store *store,
                      tu_onnx_tensor *tensor)
{
    const tu_bytes values = is_sparse ? tu_proto_bytes(message, SPARSE_VALUES) : message;
    *tensor =
        (tu_onnx_tensor){tu_proto_string(values, TENSOR_NAME), tu_onnx_type_in(values, TENSOR_TYPE),
                         .message = message, .is_sparse = is_sparse, .store = store};
    return tensor->name &&
           (parse_shape(message, is_sparse ? SPARSE_LENGTHS : TENSOR_LENGTHS, &tensor->shape) ||
            blame(tensor));
}

static int64_t count_of(const tu_onnx_tensor *tensor)
{
    return tu_shape_product(&tensor->shape, 0, tensor->shape.rank);
}

static size_t raw_size(const tu_onnx_type *type, int64_t count)
{
    return type->narrow_bits ? (size_t)tu_ceil_div(count, 8 / type->narrow_bits)
                             : (size_t)count * tu_dtype_size(type->dtype);
}

static bool check_size(const tu_onnx_tensor *tensor, size_t size, size_t needed)
{
    return size == needed ||
           tu_fail("its data does not fit its shape %s", TU_SHAPE_TEXT(&tensor->shape));
}

static tu_tensor *load_strings(const tu_onnx_tensor *tensor)
{
    const int64_t count = count_of(tensor);
    int64_t width = 1;
    if (!check_size(tensor, tu_proto_count(tensor->message, TENSOR_STRINGS), (size_t)count))
        return NULL;
    for (tu_bytes rest = tensor->message, text; tu_proto_next(&rest, TENSOR_STRINGS, &text);)
        width = tu_max(width, (int64_t)text.size);
    tu_tensor *strings = tu_check_padding(count, width, (int64_t)tensor->message.size) &&
                                 tu_onnx_may_unpack(tensor->store, count * width)
                             ? tu_tensor_new_text((size_t)width, &tensor->shape)
                             : NULL;
    char *at = strings ? strings->data : NULL;
    for (tu_bytes rest = tensor->message, text; at && tu_proto_next(&rest, TENSOR_STRINGS, &text);
         at += width)
        memcpy(at, text.data, text.size);
    return strings;
}

/* Values that are listed, not raw, as the raw bytes that they stand for. */
static bool gather_listed(const tu_onnx_tensor *tensor, const tu_onnx_type *type, tu_bytes *data)
{
    const tu_dtype real = type->narrow_bits ? TU_U8 : tu_real_dtype(type->dtype);
    const size_t size = tu_dtype_size(real);
    int64_t count = 0;
    unsigned char *numbers = NULL;
    if (real == TU_F32 || real == TU_F64) {
        numbers = real == TU_F32
                      ? tu_proto_numbers(tensor->message, TENSOR_FLOATS, TU_PROTO_FIXED32, &count)
                      : tu_proto_numbers(tensor->message, TENSOR_DOUBLES, TU_PROTO_FIXED64, &count);
    } else {
        const uint64_t field = real == TU_I64                     ? TENSOR_INT64S
                               : real == TU_U32 || real == TU_U64 ? TENSOR_UINT64S
                                                                  : TENSOR_INT32S;
        numbers = tu_proto_numbers(tensor->message, field, TU_PROTO_VARINT, &count);
        for (size_t i = 0; numbers && i < (size_t)count; i++)
            memmove(numbers + i * size, numbers + i * sizeof(uint64_t), size);
    }
    *data = (tu_bytes){numbers, (size_t)count * size};
    return numbers;
}

enum { MOST_CODES = 256 };

static void list_values(const tu_onnx_type *type, float values[MOST_CODES])
{
    const int codes = 1 << type->narrow_bits;
    for (int code = 0; code < codes; code++) {
        values[code] =
            type->dtype == TU_F32
                ? tu_small_float_value(&type->small_float, (unsigned)code)
                : (float)(type->dtype == TU_I8 && code >= codes / 2 ? code - codes : code);
    }
}

/* The first value is in a byte's lowest bits. */
static tu_tensor *widen(tu_bytes data, const tu_onnx_type *type, const tu_shape *shape)
{
    const int bits = type->narrow_bits;
    float values[MOST_CODES];
    list_values(type, values);
    tu_tensor *wide = tu_tensor_new(type->dtype, shape);
    for (int64_t i = 0; wide && i < wide->count; i++) {
        const float value = values[data.data[i * bits / 8] >> i * bits % 8 & ((1 << bits) - 1)];
        if (type->dtype == TU_F32)
            ((float *)wide->data)[i] = value;
        else
            ((int8_t *)wide->data)[i] = (int8_t)value;
    }
    return wide;
}

/* Gives -1 if there is none. A zero keeps its sign where the type can. */
static int code_of(double value, const float *values, int codes)
{
    int found = -1;
    for (int code = 0; code < codes; code++) {
        if (values[code] != value && !(isnan(values[code]) && isnan(value)))
            continue;
        if (!signbit(values[code]) == !signbit(value))
            return code;
        found = code;
    }
    return found;
}

tu_tensor *tu_onnx_encode(tu_tensor *values, int type_number)
{
    const tu_onnx_type *type = tu_onnx_type_numbered(type_number);
    if (!type || !type->narrow_bits)
        return type ? values : NULL;
    const int bits = type->narrow_bits;
    float known[MOST_CODES];
    list_values(type, known);
    tu_tensor *raw = tu_tensor_zeros(TU_U8, TU_SHAPE((int64_t)raw_size(type, values->count)));
    for (int64_t i = 0; raw && i < values->count; i++) {
        const int code = code_of(tu_real_at(values, i), known, 1 << bits);
        if (code < 0)
            return tu_fail_null("the model stores it as %s, which cannot hold %s", type->name,
                                tu_number_at(values, i).text);
        ((uint8_t *)raw->data)[i * bits / 8] |= (uint8_t)(code << i * bits % 8);
    }
    return raw;
}

static tu_tensor *load_truths(tu_bytes data, const tu_shape *shape)
{
    tu_tensor *truths = tu_tensor_new(TU_BOOL, shape);
    for (size_t i = 0; truths && i < data.size; i++)
        ((bool *)truths->data)[i] = data.data[i] != 0;
    return truths;
}

/* `buffer` is NULL if the data is in none. */
static tu_tensor *from_raw(tu_buffer *buffer, tu_bytes data, const tu_onnx_type *type,
                           const tu_shape *shape)
{
    if (type->narrow_bits)
        return widen(data, type, shape);
    if (type->dtype == TU_BOOL)
        return load_truths(data, shape);
    if (!buffer)
        return tu_tensor_from(type->dtype, shape, data.data);
    return tu_tensor_over(buffer, data.data, type->dtype, tu_dtype_size(type->dtype), shape);
}

bool tu_onnx_is_external(const tu_onnx_tensor *tensor)
{
    return tu_proto_integer(tensor->message, TENSOR_LOCATION, 0) != 0;
}

static bool find_data(const tu_onnx_tensor *tensor, const tu_onnx_type *type, tu_buffer **buffer,
                      tu_bytes *data)
{
    const size_t size = raw_size(type, count_of(tensor));
    *data = tu_proto_bytes(tensor->message, TENSOR_RAW);
    *buffer = data->data ? tensor->store->model : NULL;
    return (tu_onnx_is_external(tensor)
                ? tu_onnx_find_external(tensor->store, tensor->message, size, buffer, data)
                : *buffer || gather_listed(tensor, type, data)) &&
           check_size(tensor, data->size, size);
}

tu_tensor *tu_onnx_raw_data(const tu_onnx_tensor *tensor)
{
    const tu_onnx_type *type = tu_onnx_type_numbered(tensor->type);
    tu_buffer *buffer = NULL;
    tu_bytes data;
    if (type && find_data(tensor, type, &buffer, &data))
        return tu_tensor_over(buffer, data.data, TU_U8, 1, TU_SHAPE((int64_t)data.size));
    blame(tensor);
    return NULL;
}

static tu_tensor *load_numbers(const tu_onnx_tensor *tensor, const tu_onnx_type *type)
{
    tu_buffer *buffer = NULL;
    tu_bytes data;
    tu_tensor *values = find_data(tensor, type, &buffer, &data)
                            ? from_raw(buffer, data, type, &tensor->shape)
                            : NULL;
    if (values && buffer && values->buffer != buffer)
        tu_buffer_evict(buffer, data.data, data.size);
    return values;
}

static const tu_tensor *load_part(const tu_onnx_tensor *sparse, uint64_t field)
{
    const tu_bytes message = tu_proto_bytes(sparse->message, field);
    tu_onnx_tensor part;
    return tu_proto_check(message) && tu_onnx_describe(message, false, sparse->store, &part)
               ? tu_onnx_load(&part)
               : NULL;
}

/* The indices are flat positions, or rows of coordinates. Gives -1 for one that is outside. */
static int64_t sparse_position(const tu_tensor *indices, int64_t row, const tu_tensor *dense)
{
    const bool is_flat = indices->shape.rank == 1;
    const int rank = is_flat ? 1 : dense->shape.rank;
    int64_t position = 0;
    for (int axis = 0; axis < rank; axis++) {
        const int64_t length = is_flat ? dense->count : dense->shape.dim[axis];
        const int64_t index = ((const int64_t *)indices->data)[row * rank + axis];
        if (index < 0 || index >= length)
            return -1;
        position = position * length + index;
    }
    return position;
}

static tu_tensor *load_sparse(const tu_onnx_tensor *tensor)
{
    const tu_tensor *values = load_part(tensor, SPARSE_VALUES);
    const tu_tensor *indices = values ? load_part(tensor, SPARSE_INDICES) : NULL;
    if (!indices)
        return NULL;
    if (values->dtype == TU_TEXT || indices->dtype != TU_I64 ||
        !(tu_shape_equal(&indices->shape, TU_SHAPE(values->count)) ||
          tu_shape_equal(&indices->shape, TU_SHAPE(values->count, tensor->shape.rank))))
        return tu_fail_null("its indices do not fit its values");
    const size_t size = values->item_size;
    tu_tensor *dense = tu_onnx_may_unpack(tensor->store, count_of(tensor) * (int64_t)size)
                           ? tu_tensor_zeros(values->dtype, &tensor->shape)
                           : NULL;
    for (int64_t i = 0; dense && i < values->count; i++) {
        const int64_t position = sparse_position(indices, i, dense);
        if (position < 0)
            return tu_fail_null("an index is outside its shape");
        memcpy((char *)dense->data + (size_t)position * size,
               (const char *)values->data + (size_t)i * size, size);
    }
    return dense;
}

tu_tensor *tu_onnx_load(tu_onnx_tensor *tensor)
{
    TU_SCOPE;
    const tu_onnx_type *type = tu_onnx_type_numbered(tensor->type);
    if (type && (!tensor->loaded || tu_is_deferred(tensor->loaded)))
        tensor->loaded =
            tu_onnx_keep(tensor->store, tensor->is_sparse        ? load_sparse(tensor)
                                        : type->dtype == TU_TEXT ? load_strings(tensor)
                                                                 : load_numbers(tensor, type));
    if (!tensor->loaded)
        blame(tensor);
    return tensor->loaded;
}

tu_tensor *tu_onnx_load_in_place(tu_onnx_tensor *tensor)
{
    TU_SCOPE;
    const tu_onnx_type *type = tu_onnx_type_numbered(tensor->type);
    tu_buffer *buffer = NULL;
    tu_bytes data;
    if (!tensor->loaded && type && !tensor->is_sparse && !type->narrow_bits &&
        tu_is_float(type->dtype) && find_data(tensor, type, &buffer, &data) && buffer)
        tensor->loaded = tu_onnx_keep(
            tensor->store, tu_tensor_in_place(buffer, data.data, type->dtype, &tensor->shape));
    return tensor->loaded ? tensor->loaded : tu_onnx_load(tensor);
}
