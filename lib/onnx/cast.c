/* Operators that change a tensor's type. */
#include "onnx/cast.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "core/element.h"
#include "core/tape.h"
#include "format/onnx/tensor.h"
#include "onnx/registry.h"
#include "op/array/notation.h"
#include "op/cast.h"
#include "op/formula.h"
#include "syntax/decimal.h"

static tu_tensor *to_text(const tu_tensor *x)
{
    const char **words = x ? tu_alloc((size_t)x->count, sizeof *words) : NULL;
    for (int64_t i = 0; words && i < x->count; i++) {
        if (!(words[i] = tu_string_at(x, i)))
            return NULL;
    }
    return words ? tu_tensor_view(tu_tensor_strings(words, x->count), 0, &x->shape) : NULL;
}

static bool read_number(tu_bytes text, tu_decimal *number)
{
    const char *start = (const char *)text.data;
    const size_t sign = text.size > 0 && (*start == '-' || *start == '+');
    if (text.size == sign + 3 && strncasecmp(start + sign, "inf", 3) == 0)
        *number = (tu_decimal){TU_F64, {.f64 = *start == '-' ? -HUGE_VAL : HUGE_VAL}};
    else if (text.size == sign + 3 && strncasecmp(start + sign, "nan", 3) == 0)
        *number = (tu_decimal){TU_F64, {.f64 = NAN}};
    else if (text.size == 0 || tu_decimal_scan(text, '.', number) != text.size)
        return tu_fail("'%.*s' is not a number", (int)tu_min((int64_t)text.size, 80), start);
    return true;
}

static tu_tensor *from_text(const tu_tensor *x)
{
    tu_decimals *numbers = x ? tu_decimals_new() : NULL;
    for (int64_t i = 0; numbers && i < x->count; i++) {
        tu_decimal number = {0};
        if (!read_number(tu_text_at(x, i), &number) || !tu_decimals_add(numbers, number))
            return NULL;
    }
    return numbers ? tu_decimals_tensor(numbers, &x->shape) : NULL;
}

/* ONNX leaves open what an infinity becomes. It must not fail: models mask such values later. */
static tu_tensor *truncated(tu_tensor *x, tu_dtype to)
{
    const tu_cast_options options = {.to = to == TU_U64 ? to : TU_I64,
                                     .misfit = TU_MISFIT_SATURATES};
    return tu_cast(tu_tape_detach(x), &options);
}

tu_term *tu_onnx_cast(tu_term *x, tu_dtype to)
{
    if (!x || x->dtype == to)
        return x;
    if (tu_is_complex(x->dtype) || tu_is_complex(to))
        return tu_fail_null("it does not cast complex numbers");
    if (x->dtype == TU_TEXT)
        return tu_onnx_cast(tu_term_of(from_text(tu_term_value(x))), to);
    if (to == TU_TEXT)
        return tu_term_of(to_text(tu_term_value(x)));
    if (!tu_is_integer(to))
        return tu_term_cast(x, to);
    tu_tensor *values = tu_term_value(x);
    return tu_term_of(tu_wrapped(tu_is_float(x->dtype) ? truncated(values, to) : values, to));
}

enum { VALUE, FRACTION_BITS, LEAST_EXPONENT, GREATEST, BEYOND };

/* As for any cast between floats, the gradient passes. */
static double nearest_small_float(const double *in, double *slopes)
{
    int exponent = 0;
    if (slopes)
        slopes[VALUE] = 1;
    if (isfinite(in[VALUE]))
        frexp(in[VALUE], &exponent);
    const int last_place = (int)(fmax(exponent - 1, in[LEAST_EXPONENT]) - in[FRACTION_BITS]);
    const double rounded = ldexp(rint(ldexp(in[VALUE], -last_place)), last_place);
    return fabs(rounded) > in[GREATEST] ? copysign(in[BEYOND], rounded) : rounded;
}

static double greatest_of(const tu_small_float *kind)
{
    unsigned code = (1U << (kind->exponent_bits + kind->fraction_bits)) - 1;
    while (!isfinite(tu_small_float_value(kind, code)))
        code--;
    return tu_small_float_value(kind, code);
}

static tu_tensor *scalar(double value)
{
    return tu_tensor_from(TU_F64, TU_SCALAR, &value);
}

tu_tensor *tu_onnx_small_floats(tu_term *x, int type, bool saturates)
{
    const tu_small_float *kind = &tu_onnx_type_numbered(type)->small_float;
    if (kind->fraction_bits == 0)
        return tu_fail_null("it does not make %s", tu_onnx_type_numbered(type)->name);
    const double greatest = greatest_of(kind);
    double beyond = kind->specials == TU_HAS_INFINITY ? HUGE_VAL : (double)NAN;
    if (saturates || kind->specials == TU_ALL_FINITE)
        beyond = greatest;
    tu_tensor *values = tu_term_value(tu_onnx_cast(x, x && x->dtype == TU_F32 ? TU_F32 : TU_F64));
    tu_tensor *rounded =
        tu_formula_apply(TU_FORMULA(nearest_small_float, values, scalar(kind->fraction_bits),
                                    scalar(1 - kind->bias), scalar(greatest), scalar(beyond)),
                         TU_F32);
    if (kind->specials == TU_ALL_FINITE)
        return tu_term_value(TU_NOTATION("where(isnan(a), 0, a)", tu_term_of(rounded)));
    return kind->specials == TU_MINUS_ZERO_IS_NAN
               ? tu_term_value(TU_NOTATION("a + 0", tu_term_of(rounded)))
               : rounded;
}

/* It keeps the lowest bits, as a cast to any other integer does. */
static tu_term *small_integers(tu_term *x, const tu_onnx_type *type)
{
    const int64_t codes = (int64_t)1 << type->narrow_bits;
    return tu_onnx_cast(TU_NOTATION("bitwise_and(a + b, c) - b", tu_onnx_cast(x, TU_U8),
                                    tu_term_integer(type->dtype == TU_I8 ? codes / 2 : 0),
                                    tu_term_integer(codes - 1)),
                        type->dtype);
}

static bool cast_to(tu_node_call *call, int64_t number)
{
    const tu_onnx_type *type = tu_onnx_type_numbered(number);
    tu_term *x = NULL;
    tu_wire y;
    if (!type || !tu_wires_align(call->inputs, 1, &x, &y))
        return false;
    y.narrow_type = type->narrow_bits ? (int)number : 0;
    if (!y.narrow_type)
        y.term = tu_onnx_cast(x, type->dtype);
    else if (tu_is_integer(type->dtype))
        y.term = small_integers(x, type);
    else
        y.tensor = tu_onnx_small_floats(x, y.narrow_type, tu_int_attribute(call, "saturate", 1));
    return tu_give_wire(call, 0, y);
}

static bool cast(tu_node_call *call)
{
    return cast_to(call, tu_int_attribute(call, "to", 0));
}

int tu_onnx_type_on(const tu_wire *wire)
{
    return wire->narrow_type ? wire->narrow_type : tu_onnx_number_of(tu_wire_dtype(wire));
}

static bool cast_like(tu_node_call *call)
{
    return cast_to(call, tu_onnx_type_on(&call->inputs[1]));
}

static bool bit_cast(tu_node_call *call)
{
    const tu_onnx_type *type = tu_onnx_type_numbered(tu_int_attribute(call, "to", 0));
    tu_tensor *x = tu_wire_stored(call->inputs);
    if (!type)
        return false;
    if (type->narrow_bits || type->dtype == TU_TEXT || x->dtype == TU_TEXT ||
        tu_dtype_size(type->dtype) != x->item_size)
        return tu_fail("it cannot read %s as %s", tu_dtype_name(x->dtype), type->name);
    if (type->dtype == x->dtype)
        return tu_give_wire(call, 0, call->inputs[0]);
    tu_tensor *y = type->dtype == TU_BOOL ? tu_convert(x, TU_BOOL)
                                          : tu_tensor_from(type->dtype, &x->shape, x->data);
    y = tu_tape_record(y, &(tu_operation){"BitCast", NULL, TU_INPUTS(x)});
    return tu_give_wire(call, 0, tu_wire_like(call->inputs, y));
}

/* The round_mode is only for f8e8m0, which is refused. */
const tu_operator tu_cast_operators[] = {
    {"BitCast", bit_cast, 1, 1, "to", TU_TAKES_WIRES},
    {"Cast", cast, 1, 1, "to|saturate|round_mode", TU_FUSES | TU_TAKES_NARROW},
    {"CastLike", cast_like, 2, 2, "saturate|round_mode", TU_FUSES | TU_TAKES_NARROW},
    {0},
};
