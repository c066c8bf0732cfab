/* Codes of a few bits that lie side by side, the first in the lowest bits. */
#include <inttypes.h>

#include "core/tape.h"
#include "format/onnx/tensor.h"
#include "graph/kept.h"
#include "onnx/registry.h"
#include "op/array/matmul.h"
#include "op/array/notation.h"
#include "op/array/view.h"
#include "op/cast.h"
#include "op/layout.h"

/* A group of codes is stored as the digits of one number. */
typedef struct {
    int64_t radix;
    int64_t group;
    int width; /* Of that number, in bits. */
} packing;

static packing of_bits(int64_t bits)
{
    return (packing){(int64_t)1 << bits, 1, (int)bits};
}

static bool packing_of(const tu_node_call *call, packing *how)
{
    const int64_t bits = tu_int_attribute(call, "bits", 0);
    *how = (packing){tu_int_attribute(call, "radix", 0), tu_int_attribute(call, "group_size", 0)};
    if (bits >= 1 && bits <= 8 && how->radix == 0 && how->group == 0) {
        *how = of_bits(bits);
        return true;
    }
    if (bits != 0 || how->radix < 2 || how->radix > 256 || how->group < 1)
        return tu_fail("it needs 1 to 8 bits, or else a radix from 2 to 256 and a group_size");
    int64_t numbers = 1;
    for (int64_t i = 0; i < how->group; i++) {
        if (__builtin_mul_overflow(numbers, how->radix, &numbers))
            return tu_fail("its groups need more than 63 bits");
    }
    how->width = 64 - __builtin_clzll((uint64_t)numbers - 1);
    return true;
}

/* Or -1, if they are too many. */
static int64_t words_for(const packing *how, int64_t count, tu_dtype word)
{
    if (count < 0 || count > INT64_MAX / 128)
        return -1;
    return tu_ceil_div(tu_ceil_div(count, how->group) * how->width,
                       8 * (int64_t)tu_dtype_size(word));
}

static void pack_row(const packing *how, const uint8_t *codes, int64_t count, uint8_t *bytes)
{
    for (int64_t first = 0, bit = 0; first < count; first += how->group) {
        uint64_t number = 0;
        for (int64_t i = tu_min(first + how->group, count); i-- > first;)
            number = number * (uint64_t)how->radix + codes[i];
        for (int k = 0; k < how->width; k++, bit++)
            bytes[bit / 8] |= (uint8_t)((number >> k & 1) << bit % 8);
    }
}

static void unpack_row(const packing *how, const uint8_t *bytes, int64_t count, uint8_t *codes)
{
    for (int64_t first = 0, bit = 0; first < count; first += how->group, bit += how->width) {
        const uint8_t *at = bytes + bit / 8;
        uint64_t number = (uint64_t)*at >> bit % 8;
        for (int64_t have = 8 - bit % 8; have < how->width; have += 8)
            number |= (uint64_t) * ++at << have;
        number &= UINT64_MAX >> (64 - how->width);
        for (int64_t i = first; i < tu_min(first + how->group, count); i++) {
            codes[i] = (uint8_t)(how->group == 1 ? number : number % (uint64_t)how->radix);
            number = how->group == 1 ? 0 : number / (uint64_t)how->radix;
        }
    }
}

static tu_tensor *with_length(const tu_tensor *x, int64_t length, tu_dtype dtype)
{
    tu_shape shape = x->shape;
    shape.dim[shape.rank - 1] = length;
    return tu_tensor_zeros(dtype, &shape);
}

static int64_t length_of(const tu_tensor *x)
{
    return x->shape.dim[x->shape.rank - 1];
}

static uint8_t *row_of(const tu_tensor *x, int64_t row)
{
    return (uint8_t *)x->data + (size_t)(row * length_of(x)) * x->item_size;
}

/* Both work along the last axis. */
static tu_tensor *packed(const packing *how, const tu_tensor *codes, tu_dtype word)
{
    if (codes->dtype != TU_U8 || (word != TU_U8 && word != TU_U32))
        return tu_fail_null("it packs only u8, into u8 or u32");
    const int64_t count = length_of(codes);
    tu_tensor *words = with_length(codes, words_for(how, count, word), word);
    for (int64_t row = 0; words && row * count < codes->count; row++)
        pack_row(how, row_of(codes, row), count, row_of(words, row));
    return words;
}

static tu_tensor *unpacked(const packing *how, const tu_tensor *words, int64_t count)
{
    if (!words)
        return NULL;
    if ((words->dtype != TU_U8 && words->dtype != TU_U32) ||
        length_of(words) != words_for(how, count, words->dtype))
        return tu_fail_null("%" PRId64 " words of %s do not hold %" PRId64 " codes",
                            length_of(words), tu_dtype_name(words->dtype), count);
    tu_tensor *codes = with_length(words, count, TU_U8);
    for (int64_t row = 0; codes && row * count < codes->count; row++)
        unpack_row(how, row_of(words, row), count, row_of(codes, row));
    return codes;
}

/* The variant tells whether it unpacks. */
static bool repack(tu_node_call *call)
{
    const tu_shape shape = tu_wire_shape(call->inputs);
    const tu_onnx_type *word =
        tu_onnx_type_numbered(tu_int_attribute(call, "output_type", tu_onnx_number_of(TU_U8)));
    packing how;
    int64_t count = 0;
    int axis = 0;
    int order[TU_MAX_RANK] = {0};
    if (!word || !packing_of(call, &how) || !tu_axis_attribute(call, "axis", -1, &shape, &axis) ||
        !tu_int_input(call, 1, &count))
        return false;
    if (word->narrow_bits)
        return tu_fail("it does not pack into %s", word->name);
    for (int i = 0; i < shape.rank; i++)
        order[i] = i == axis ? shape.rank - 1 : i == shape.rank - 1 ? axis : i;
    tu_tensor *x = tu_wire_in_order(call->inputs, order);
    if (!x)
        return false;
    tu_tensor *y = call->variant ? unpacked(&how, x, count) : packed(&how, x, word->dtype);
    y = tu_tape_record(y, &(tu_operation){call->node->op->name, NULL, TU_INPUTS(x)});
    return tu_give(call, 0, tu_permute(y, order));
}

/* The inputs of MatMulNBits. */
enum { DATA, CODES, SCALES, ZERO_POINTS, GROUPS, BIAS };

static tu_tensor *rows_unpacked(const tu_wire *wire, int64_t bits, int64_t rows, int64_t count)
{
    const packing how = of_bits(bits);
    return unpacked(&how,
                    tu_reshape(tu_wire_plain(wire), TU_SHAPE(rows, words_for(&how, count, TU_U8))),
                    count);
}

static tu_term *zero_points_of(const tu_wire *given, int64_t bits, const tu_shape *blocks)
{
    if (!given->tensor)
        return tu_term_integer((int64_t)1 << (bits - 1));
    return tu_term_of(tu_reshape(tu_is_float(given->tensor->dtype)
                                     ? tu_wire_plain(given)
                                     : rows_unpacked(given, bits, blocks->dim[0], blocks->dim[1]),
                                 blocks));
}

/* From the codes, scales and zero points. A row of the result is a column of the matrix. */
static bool dequantize_matrix(tu_node_call *call)
{
    const int64_t bits = tu_int_attribute(call, "bits", 4);
    const int64_t size = tu_int_attribute(call, "block_size", 0);
    const int64_t depth = tu_int_attribute(call, "K", 0);
    const int64_t rows = tu_int_attribute(call, "N", 0);
    if ((bits != 2 && bits != 4 && bits != 8) || size % 8 != 0 ||
        tu_min(size, tu_min(depth, rows)) < 1 || tu_max(size, tu_max(depth, rows)) > INT32_MAX)
        return tu_fail("it needs 2, 4 or 8 bits, K, N, and a block_size that 8 divides");
    const tu_shape *blocks = TU_SHAPE(rows, tu_ceil_div(depth, size), 1);
    const int64_t padded = blocks->dim[1] * size;
    tu_tensor *codes = tu_reshape(rows_unpacked(call->inputs, bits, rows, padded),
                                  TU_SHAPE(rows, blocks->dim[1], size));
    tu_term *scales =
        tu_term_cast(tu_term_of(tu_reshape(tu_wire_plain(&call->inputs[1]), blocks)), TU_F32);
    tu_term *weights = TU_NOTATION("(a - b) * c", tu_term_cast(tu_term_of(codes), TU_F32),
                                   zero_points_of(&call->inputs[2], bits, blocks), scales);
    tu_tensor *matrix = tu_reshape(tu_term_value_as(weights, TU_F32), TU_SHAPE(rows, padded));
    if (!matrix)
        return false;
    tu_view view = tu_view_of(matrix);
    tu_view_narrow(&view, 1, 0, depth, 1);
    return tu_give(call, 0, tu_view_tensor(&view));
}

static bool prepare_product(tu_node_call *call)
{
    call->state = tu_kept_new(call->node);
    return call->state;
}

static bool multiply(tu_node_call *call)
{
    if (call->in[GROUPS])
        return tu_fail("its input g_idx is not supported");
    if (!tu_need_floats(call, DATA) || !tu_need_floats(call, SCALES) || !tu_need_floats(call, BIAS))
        return false;
    tu_tensor *matrix =
        tu_kept_tensor(call->state, call, call->inputs + CODES, GROUPS - CODES, dequantize_matrix);
    tu_term *y = tu_term_of(tu_multiply_factors((tu_factor){tu_convert(call->in[DATA], TU_F32)},
                                                (tu_factor){matrix, true}));
    if (y && call->in[BIAS])
        y = TU_NOTATION("a + b", y,
                        tu_term_of(tu_reshape(call->in[BIAS], TU_SHAPE(matrix->shape.dim[0]))));
    return tu_give(call, 0, tu_term_value_as(y, call->in[DATA]->dtype));
}

/* An accuracy_level only allows less precision than there is here. */
const tu_operator tu_packed_operators[] = {
    {"Pack", repack, 1, 1, "axis|bits|group_size|output_type|radix", TU_TAKES_WIRES, false},
    {"Unpack", repack, 2, 2, "axis|bits|group_size|radix", TU_TAKES_WIRES, true},
    {"com.microsoft.MatMulNBits", multiply, 3, 6, "K|N|accuracy_level|bits|block_size", 0, 0,
     prepare_product},
    {0},
};
