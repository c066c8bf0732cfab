#include "syntax/decimal.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/element.h"

enum { DOUBLE_POWERS = 22, LONG_POWERS = 27, SAFE_DIGITS = 19, LARGEST_EXPONENT = 100000 };

/* Those that a significand of 64 bits holds exactly. */
static const long double powers_of_ten[LONG_POWERS + 1] = {
    1e0L,  1e1L,  1e2L,  1e3L,  1e4L,  1e5L,  1e6L,  1e7L,  1e8L,  1e9L,
    1e10L, 1e11L, 1e12L, 1e13L, 1e14L, 1e15L, 1e16L, 1e17L, 1e18L, 1e19L,
    1e20L, 1e21L, 1e22L, 1e23L, 1e24L, 1e25L, 1e26L, 1e27L,
};

static const double double_powers_of_ten[DOUBLE_POWERS + 1] = {
    1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
    1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22,
};

/* The number significand * 10^exponent. */
typedef struct {
    uint64_t significand;
    int64_t exponent;
    bool overflows;
} scientific;

static bool is_digit_at(tu_bytes text, size_t at)
{
    return at < text.size && text.data[at] >= '0' && text.data[at] <= '9';
}

static size_t sign_length(tu_bytes text, size_t at)
{
    return at < text.size && (text.data[at] == '-' || text.data[at] == '+');
}

/* The significand wraps around if it overflows. */
static inline size_t scan_digits(tu_bytes text, size_t at, scientific *number)
{
    uint64_t value = number->significand;
    for (; is_digit_at(text, at); at++)
        value = value * 10 + (text.data[at] & 0xFU);
    number->significand = value;
    return at;
}

static bool digits_overflow(tu_bytes text)
{
    uint64_t value = 0;
    for (size_t at = 0; at < text.size; at++) {
        if (is_digit_at(text, at) && (__builtin_mul_overflow(value, 10, &value) ||
                                      __builtin_add_overflow(value, text.data[at] & 0xFU, &value)))
            return true;
    }
    return false;
}

static inline size_t scan_exponent(tu_bytes text, size_t at, scientific *number)
{
    if (at >= text.size || (text.data[at] | 0x20) != 'e')
        return at;
    const size_t first = at + 1 + sign_length(text, at + 1);
    if (!is_digit_at(text, first))
        return at;
    int64_t exponent = 0;
    size_t end = first;
    for (; is_digit_at(text, end); end++)
        exponent = tu_min(exponent * 10 + (text.data[end] - '0'), LARGEST_EXPONENT);
    number->exponent += text.data[at + 1] == '-' ? -exponent : exponent;
    return end;
}

/* One operation on exact operands rounds correctly. In a long double it is rounded twice, which
 * errs only if the first rounding lands halfway between two doubles. */
static inline bool convert_quickly(const scientific *number, double *value)
{
    const int64_t power = llabs(number->exponent);
    if (number->overflows || power > LONG_POWERS)
        return false;
    if (number->significand >> DBL_MANT_DIG == 0 && power <= DOUBLE_POWERS) {
        const double exact = (double)(int64_t)number->significand;
        const double scale = double_powers_of_ten[power];
        *value = number->exponent < 0 ? exact / scale : exact * scale;
        return true;
    }
    const long double exact = number->significand;
    const long double wide =
        number->exponent < 0 ? exact / powers_of_ten[power] : exact * powers_of_ten[power];
    *value = (double)wide;
    const long double mirrored = wide + (wide - *value);
    return LDBL_MANT_DIG >= 64 && (wide == *value || mirrored != (double)mirrored);
}

static double convert_slowly(const unsigned char *text, size_t size, char mark)
{
    char copy[TU_LONGEST_DECIMAL + 1];
    for (size_t i = 0; i < size; i++)
        copy[i] = (char)(text[i] == (unsigned char)mark ? '.' : text[i]);
    copy[size] = '\0';
    return strtod(copy, NULL);
}

static inline __attribute__((always_inline)) size_t scan(tu_bytes text, char mark, bool is_strict,
                                                         tu_decimal *number)
{
    scientific parts = {0};
    const size_t first = sign_length(text, 0);
    const bool is_negative = first && text.data[0] == '-';
    const size_t whole_end = scan_digits(text, first, &parts);
    size_t end = whole_end;
    if (end < text.size && text.data[end] == (unsigned char)mark) {
        end = scan_digits(text, end + 1, &parts);
        parts.exponent = (int64_t)(whole_end + 1) - (int64_t)end;
    }
    if (whole_end == first && parts.exponent == 0)
        return 0;
    if (is_strict && (first != is_negative || whole_end == first || end == whole_end + 1 ||
                      (text.data[first] == '0' && whole_end > first + 1)))
        return 0;
    parts.overflows = end > SAFE_DIGITS && digits_overflow((tu_bytes){text.data, end});
    end = scan_exponent(text, end, &parts);
    const bool is_large = parts.significand > (uint64_t)INT64_MAX + is_negative;
    if (end == whole_end && !parts.overflows && !(is_negative && is_large)) {
        number->dtype = is_large ? TU_U64 : TU_I64;
        number->as.u64 = is_negative ? -parts.significand : parts.significand;
        return end;
    }
    if (end > TU_LONGEST_DECIMAL)
        return 0;
    double size = 0;
    if (!convert_quickly(&parts, &size))
        size = convert_slowly(text.data + first, end - first, mark);
    *number = (tu_decimal){TU_F64, {.f64 = is_negative ? -size : size}};
    return end;
}

size_t tu_decimal_scan(tu_bytes text, char mark, tu_decimal *number)
{
    return scan(text, mark, false, number);
}

size_t tu_decimal_scan_strictly(tu_bytes text, tu_decimal *number)
{
    return scan(text, '.', true, number);
}

static void destroy(void *object)
{
    free(((tu_decimals *)object)->values.items);
}

tu_decimals *tu_decimals_new(void)
{
    tu_decimals *all = tu_object_new(sizeof *all, destroy);
    if (all)
        all->dtype = TU_I64;
    return all;
}

static void widen(tu_decimals *all, tu_decimal number)
{
    bool is_unsigned = number.dtype == TU_U64 || (number.dtype == TU_I64 && number.as.i64 >= 0);
    for (size_t i = 0; is_unsigned && all->dtype == TU_I64 && i < all->values.count; i++)
        is_unsigned = all->values.items[i].i64 >= 0;
    for (size_t i = 0; !is_unsigned && i < all->values.count; i++)
        all->values.items[i].f64 = tu_decimal_real((tu_decimal){all->dtype, all->values.items[i]});
    all->dtype = is_unsigned ? TU_U64 : TU_F64;
}

bool tu_decimals_add(tu_decimals *all, tu_decimal number)
{
    if (number.dtype != all->dtype && all->dtype != TU_F64)
        widen(all, number);
    if (all->dtype == TU_F64)
        number.as.f64 = tu_decimal_real(number);
    return tu_array_push(&all->values, number.as);
}

tu_tensor *tu_decimals_tensor(const tu_decimals *all, const tu_shape *shape)
{
    return tu_tensor_from(all->dtype, shape, all->values.items);
}

/* Appends size / 10^decimals. */
static void print_fixed(tu_text *text, bool is_negative, uint64_t size, int decimals)
{
    char digits[48];
    size_t at = sizeof digits;
    for (int place = 0; size > 0 || place <= decimals; place++, size /= 10) {
        if (place == decimals && place > 0)
            digits[--at] = '.';
        digits[--at] = (char)('0' + size % 10);
    }
    if (is_negative)
        digits[--at] = '-';
    tu_text_add(text, digits + at, sizeof digits - at);
}

/* Most values need neither printf nor strtod: tries 15 to 17 digits, keeping those that are seen
 * to read back. */
static bool print_quickly(tu_text *text, double value)
{
    const double size = fabs(value);
    if (size != 0 && !(size >= 1e-7 && size < 1e14))
        return false;
    const int whole_digits = size == 0 ? 1 : (int)floor(log10(size)) + 1;
    for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        const int decimals = (int)tu_max(digits - whole_digits, 1);
        scientific number = {(uint64_t)llrintl(size * powers_of_ten[decimals]), -decimals, false};
        double back = 0;
        if (!convert_quickly(&number, &back) || back != size)
            continue;
        for (; number.exponent < -1 && number.significand % 10 == 0; number.exponent++)
            number.significand /= 10;
        print_fixed(text, signbit(value), number.significand, (int)-number.exponent);
        return true;
    }
    return false;
}

void tu_decimal_print(tu_text *text, const tu_tensor *tensor, int64_t index)
{
    if (tensor->dtype == TU_U64) {
        print_fixed(text, false, ((const uint64_t *)tensor->data)[index], 0);
    } else if (!tu_is_float(tensor->dtype)) {
        const int64_t value = tensor->dtype == TU_I64 ? ((const int64_t *)tensor->data)[index]
                                                      : (int64_t)tu_real_at(tensor, index);
        print_fixed(text, value < 0, value < 0 ? -(uint64_t)value : (uint64_t)value, 0);
    } else if (!print_quickly(text, tu_real_at(tensor, index))) {
        const tu_number_text number = tu_number_format(tu_real_at(tensor, index), TU_F64);
        tu_text_printf(text, "%s%s", number.text, strpbrk(number.text, ".en") ? "" : ".0");
    }
}
