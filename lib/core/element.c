#include "core/element.h"

#include <float.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/half.h"
#include "core/text.h"

long double tu_exact_at(const tu_tensor *tensor, int64_t index)
{
    const void *at = (const char *)tensor->data + (size_t)index * tensor->item_size;
    switch (tu_real_dtype(tensor->dtype)) {
    case TU_BOOL:
        return *(const uint8_t *)at != 0;
    case TU_U8:
        return *(const uint8_t *)at;
    case TU_U16:
        return *(const uint16_t *)at;
    case TU_U32:
        return *(const uint32_t *)at;
    case TU_U64:
        return *(const uint64_t *)at;
    case TU_I8:
        return *(const int8_t *)at;
    case TU_I16:
        return *(const int16_t *)at;
    case TU_I32:
        return *(const int32_t *)at;
    case TU_I64:
        return *(const int64_t *)at;
    case TU_F16:
        return tu_f16_to_float(*(const uint16_t *)at);
    case TU_BF16:
        return tu_bf16_to_float(*(const uint16_t *)at);
    case TU_F32:
        return *(const float *)at;
    case TU_F64:
        return *(const double *)at;
    default:
        return NAN;
    }
}

double tu_imaginary_at(const tu_tensor *tensor, int64_t index)
{
    if (tensor->dtype == TU_C64)
        return ((const float *)tensor->data)[2 * index + 1];
    return tensor->dtype == TU_C128 ? ((const double *)tensor->data)[2 * index + 1] : 0;
}

tu_bytes tu_text_at(const tu_tensor *tensor, int64_t index)
{
    tu_bytes text = {tensor->data, tensor->item_size};
    text.data += (size_t)index * tensor->item_size;
    while (text.size > 0 && text.data[text.size - 1] == 0)
        text.size--;
    return text;
}

char *tu_string_at(const tu_tensor *tensor, int64_t index)
{
    if (tensor->dtype != TU_TEXT)
        return tu_sprintf("%s", tu_number_at(tensor, index).text);
    const tu_bytes text = tu_text_at(tensor, index);
    return tu_sprintf("%.*s", (int)text.size, (const char *)text.data);
}

static double narrowed(double value, tu_dtype dtype)
{
    switch (dtype) {
    case TU_F16:
        return tu_f16_to_float(tu_f16_from_float(tu_float_rounded_to_odd(value)));
    case TU_BF16:
        return tu_bf16_to_float(tu_bf16_from_float(tu_float_rounded_to_odd(value)));
    case TU_F32:
        return (float)value;
    default:
        return value;
    }
}

tu_number_text tu_number_format(double value, tu_dtype dtype)
{
    tu_number_text out = {"nan"};
    if (isnan(value))
        return out;
    /* %g drops trailing zeros, so the digits that a type always keeps are a safe start. */
    int digits = dtype == TU_F64 ? DBL_DIG : dtype == TU_F32 ? FLT_DIG : 2;
    for (; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(out.text, sizeof out.text, "%.*g", digits, value);
        if (narrowed(strtod(out.text, NULL), dtype) == value)
            break;
    }
    if (strstr(out.text, "e+") && fabs(value) < 1e9)
        snprintf(out.text, sizeof out.text, "%.0f", value);
    return out;
}

tu_number_text tu_number_at(const tu_tensor *tensor, int64_t index)
{
    const tu_dtype part_type = tu_real_dtype(tensor->dtype);
    tu_number_text out;
    if (!tu_is_float(part_type)) {
        snprintf(out.text, sizeof out.text, "%.0Lf", tu_exact_at(tensor, index));
        return out;
    }
    const tu_number_text real = tu_number_format(tu_real_at(tensor, index), part_type);
    if (!tu_is_complex(tensor->dtype))
        return real;
    const tu_number_text imaginary = tu_number_format(tu_imaginary_at(tensor, index), part_type);
    snprintf(out.text, sizeof out.text, "%.28s%s%.28sj", real.text,
             imaginary.text[0] == '-' ? "" : "+", imaginary.text);
    return out;
}
