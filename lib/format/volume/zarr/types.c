/* Element types and fill values. */
#include <stdlib.h>
#include <string.h>

#include "core/half.h"
#include "format/volume/zarr/array.h"

enum { LONGEST_TEXT = 1 << 24, UTF32_SIZE = 4 };

/* Their names in versions 2 and 3. */
static const char *const names[][2] = {
    [TU_BOOL] = {"b1", "bool"},        [TU_U8] = {"u1", "uint8"},
    [TU_U16] = {"u2", "uint16"},       [TU_U32] = {"u4", "uint32"},
    [TU_U64] = {"u8", "uint64"},       [TU_I8] = {"i1", "int8"},
    [TU_I16] = {"i2", "int16"},        [TU_I32] = {"i4", "int32"},
    [TU_I64] = {"i8", "int64"},        [TU_F16] = {"f2", "float16"},
    [TU_F32] = {"f4", "float32"},      [TU_BF16] = {"bfloat16", "bfloat16"},
    [TU_F64] = {"f8", "float64"},      [TU_C64] = {"c8", "complex64"},
    [TU_C128] = {"c16", "complex128"},
};

static bool use_text(tu_zarr_array *array, const char *length, bool is_utf32, int64_t unit)
{
    int64_t count = 0;
    if (!length || !tu_parse_int(length, &count) || count < 1 || count > LONGEST_TEXT ||
        (is_utf32 && count * unit % UTF32_SIZE != 0))
        return false;
    array->dtype = TU_TEXT;
    array->item_size = (size_t)(count * unit);
    array->is_utf32 = is_utf32;
    return true;
}

static bool find_type(const char *name, const tu_tree *settings, tu_zarr_array *array)
{
    if (array->version == 2 && *name && strchr("<>|", *name))
        array->packing.is_big_endian = *name++ == '>';
    for (size_t i = 0; i < TU_COUNT(names); i++) {
        if (strcmp(name, names[i][array->version - 2]) == 0) {
            array->dtype = (tu_dtype)i;
            array->item_size = tu_dtype_size(array->dtype);
            return true;
        }
    }
    if (array->version == 2)
        return (*name == 'S' || *name == 'U') &&
               use_text(array, name + 1, *name == 'U', *name == 'U' ? UTF32_SIZE : 1);
    const int text = tu_choice_index("null_terminated_bytes|fixed_length_utf32", name);
    return text >= 0 && use_text(array, tu_tree_text(settings, "length_bytes"), text == 1, 1);
}

bool tu_zarr_parse_type(const tu_tree *type, tu_zarr_array *array)
{
    if (!type)
        return tu_fail("the type is missing");
    const char *name = type->kind == TU_TREE_MAP ? tu_tree_text(type, "name") : type->text;
    if (name && find_type(name, tu_tree_get(type, "configuration"), array))
        return true;
    return tu_fail("the type '%.60s' is not read; numbers and text of a fixed length are",
                   name && *name ? name : "structured");
}

static bool parse_bits(const char *text, size_t size, unsigned char *to)
{
    if (strncmp(text, "0x", 2) != 0 || strlen(text) != 2 + 2 * size ||
        strspn(text + 2, "0123456789abcdefABCDEF") != 2 * size)
        return false;
    const uint64_t bits = strtoull(text, NULL, 16);
    memcpy(to, &bits, size);
    return true;
}

static bool parse_float(const tu_tree *node, tu_dtype dtype, unsigned char *to)
{
    static const double words[] = {NAN, INFINITY, -INFINITY, INFINITY};
    if (!node)
        return false;
    const int word = tu_choice_index("NaN|Infinity|-Infinity|+Infinity", node->text);
    if (node->kind != TU_TREE_NUMBER && word < 0)
        return parse_bits(node->text, tu_dtype_size(dtype), to);
    const double value = word < 0 ? tu_decimal_real(node->number) : words[word];
    const float single = (float)value;
    const float odd = tu_float_rounded_to_odd(value);
    const uint16_t half = dtype == TU_F16 ? tu_f16_from_float(odd) : tu_bf16_from_float(odd);
    memcpy(to,
           dtype == TU_F64   ? (const void *)&value
           : dtype == TU_F32 ? (const void *)&single
                             : (const void *)&half,
           tu_dtype_size(dtype));
    return true;
}

static bool parse_whole(const tu_tree *node, tu_zarr_array *array)
{
    if (array->dtype == TU_U64 && node->kind == TU_TREE_NUMBER && node->number.dtype == TU_U64) {
        memcpy(array->fill, &node->number.as.u64, sizeof(uint64_t));
        return true;
    }
    const bool is_signed = tu_is_signed_integer(array->dtype);
    const int bits = array->dtype == TU_BOOL ? 1 : (int)array->item_size * 8 - is_signed;
    const int64_t most = bits >= 63 ? INT64_MAX : ((int64_t)1 << bits) - 1;
    int64_t value = 0;
    if (!tu_tree_int(node, "it", &value) || value > most || value < (is_signed ? -most - 1 : 0))
        return false;
    memcpy(array->fill, &value, array->item_size);
    return true;
}

static bool parse_value(const tu_tree *fill, tu_zarr_array *array)
{
    const tu_dtype real = tu_real_dtype(array->dtype);
    if (array->dtype == TU_TEXT) {
        array->fill[0] = *fill->text != '\0';
        return true;
    }
    if (tu_is_complex(array->dtype) && tu_zarr_is_list(fill, 2))
        return parse_float(tu_zarr_item(fill, 0), real, array->fill) &&
               parse_float(tu_zarr_item(fill, 1), real, array->fill + tu_dtype_size(real));
    return tu_is_float(real) ? parse_float(fill, real, array->fill) : parse_whole(fill, array);
}

bool tu_zarr_parse_fill(const tu_tree *fill, tu_zarr_array *array)
{
    return !fill || parse_value(fill, array) ||
           tu_fail("fill_value '%.40s' is no %s", fill->text, tu_dtype_name(array->dtype));
}

/* Version 2 gets no fill value, since xarray would take all zeros for missing data. */
void tu_zarr_print_type(tu_text *json, const tu_zarr_array *array)
{
    const tu_dtype dtype = array->dtype;
    const size_t size = array->item_size;
    if (array->version == 2 && dtype == TU_TEXT)
        tu_text_printf(json, "\"dtype\":\"|S%zu\"", size);
    else if (array->version == 2)
        tu_text_printf(json, "\"dtype\":\"%c%s\"", size == 1 ? '|' : '<', names[dtype][0]);
    else if (dtype == TU_TEXT)
        tu_text_printf(json,
                       "\"data_type\":{\"name\":\"null_terminated_bytes\","
                       "\"configuration\":{\"length_bytes\":%zu}}",
                       size);
    else
        tu_text_printf(json, "\"data_type\":\"%s\"", names[dtype][1]);
    tu_text_printf(json, ",\"fill_value\":%s",
                   array->version == 2    ? "null"
                   : dtype == TU_TEXT     ? "\"\""
                   : dtype == TU_BOOL     ? "false"
                   : tu_is_complex(dtype) ? "[0.0,0.0]"
                   : tu_is_float(dtype)   ? "0.0"
                                          : "0");
}
