/* Plain loops, which the compiler vectorises, and the transcendental functions. */
#include "kernel/elementwise.h"

#include "kernel/map_loop.h"
#include "kernel/simd/transcendental_wide.h"

/* The kernel map_NAME_T from an expression of the vector a. The last few values take the
 * same instructions as the others, and so give the same bits. */
#define VECTOR_MAP(name, t, T, value)                                                              \
    static bool map_##name##_##t(void *out, const void *const *in, int64_t count)                  \
    {                                                                                              \
        const int64_t lanes = sizeof(v##t) / sizeof(T);                                            \
        const T *as = in[0];                                                                       \
        for (int64_t i = 0; i < count - count % lanes; i += lanes) {                               \
            const v##t a = load_##t(as + i);                                                       \
            store_##t((T *)out + i, value);                                                        \
        }                                                                                          \
        if (count % lanes > 0)                                                                     \
            map_rest(map_##name##_##t, out, as, count, lanes);                                     \
        return true;                                                                               \
    }

static void map_rest(tu_map_kernel *kernel, char *out, const void *in, int64_t count, int64_t lanes)
{
    const size_t done = (size_t)(count / lanes) * TU_VECTOR_BYTES;
    const size_t rest = (size_t)(count % lanes * (TU_VECTOR_BYTES / lanes));
    vf64 padded = {0};
    vf64 result;
    memcpy(&padded, (const char *)in + done, rest);
    kernel(&result, (const void *[3]){&padded}, lanes);
    memcpy(out + done, &result, rest);
}

#define SINGLE(name) VECTOR_MAP(name, f32, float, name##_f32(a))
#define BOTH(name) SINGLE(name) VECTOR_MAP(name, f64, double, name##_f64(a))

BOTH(exp)
BOTH(expm1)
BOTH(log)
BOTH(tanh)
BOTH(sigmoid)
BOTH(softplus)
SINGLE(sin)
SINGLE(cos)
BOTH(gelu)
BOTH(silu)
SINGLE(erf)
SINGLE(erfc)
BOTH(ndtr)
BOTH(density)
VECTOR_MAP(log1p, f32, float, select_f32(a == 0, a, log1p_f32(a)))
VECTOR_MAP(log1p, f64, double, select_f64(a == 0, a, log1p_f64(a)))

/* Has the scalar kernel compute again each value that is NaN. */
TU_INLINE void complete(tu_elementwise op, tu_dtype dtype, void *out, const void *const *in,
                        int arity, int64_t count)
{
    const size_t size = dtype == TU_F32 ? sizeof(float) : sizeof(double);
    int has_nan = 0;
    for (int64_t i = 0; i < count; i++)
        has_nan |= dtype == TU_F32 ? isnan(((float *)out)[i]) != 0 : isnan(((double *)out)[i]) != 0;
    for (size_t at = 0; has_nan && at < (size_t)count * size; at += size) {
        void *value = (char *)out + at;
        const void *const operands[3] = {(const char *)in[0] + at,
                                         (const char *)in[arity - 1] + at};
        if (isnan(dtype == TU_F32 ? *(float *)value : *(double *)value))
            tu_scalar_maps[op][dtype](value, operands, 1);
    }
}

/* The kernel map_NAME_T from a partial function of a and b, which are vf64 whatever T is. */
#define PARTIAL_MAP(name, op, arity, t, T, value)                                                  \
    static bool map_##name##_##t(void *out, const void *const *in, int64_t count)                  \
    {                                                                                              \
        enum { STRIP = 64 };                                                                       \
        for (int64_t first = 0; first < count; first += STRIP) {                                   \
            const int64_t length = tu_min(STRIP, count - first);                                   \
            double as[STRIP] = {0};                                                                \
            double bs[STRIP] = {0};                                                                \
            for (int64_t i = 0; i < length; i++)                                                   \
                as[i] = ((const T *)in[0])[first + i];                                             \
            for (int64_t i = 0; (arity) > 1 && i < length; i++)                                    \
                bs[i] = ((const T *)in[1])[first + i];                                             \
            for (int64_t i = 0; i < length; i += F64_LANES) {                                      \
                const vf64 a = load_f64(as + i);                                                   \
                const vf64 b __attribute__((unused)) = load_f64(bs + i);                           \
                store_f64(as + i, value);                                                          \
            }                                                                                      \
            for (int64_t i = 0; i < length; i++)                                                   \
                ((T *)out)[first + i] = (T)as[i];                                                  \
        }                                                                                          \
        complete(op, sizeof(T) == sizeof(float) ? TU_F32 : TU_F64, out, in, arity, count);         \
        return true;                                                                               \
    }

PARTIAL_MAP(sin, TU_EW_SIN, 1, f64, double, sin_f64(a))
PARTIAL_MAP(cos, TU_EW_COS, 1, f64, double, cos_f64(a))
PARTIAL_MAP(log2, TU_EW_LOG2, 1, f32, float, narrow_log2(a))
PARTIAL_MAP(log10, TU_EW_LOG10, 1, f32, float, narrow_log2(a) * (M_LN2 * M_LOG10E))
PARTIAL_MAP(tan, TU_EW_TAN, 1, f32, float, narrow_tan(a))
PARTIAL_MAP(power, TU_EW_POWER, 2, f32, float, narrow_power(a, b))
PARTIAL_MAP(arctan2, TU_EW_ARCTAN2, 2, f32, float, narrow_arctan2(a, b))
PARTIAL_MAP(floor_divide, TU_EW_FLOOR_DIVIDE, 2, f32, float, narrow_floor_divide(a, b))
PARTIAL_MAP(mod, TU_EW_MOD, 2, f32, float, narrow_mod(a, b))

/* Both give NaN if either operand is. */
#define LESSER(a, b) ((((a) < (b)) | IS_NAN(a)) ? (a) : (b))
#define GREATER(a, b) ((((a) > (b)) | IS_NAN(a)) ? (a) : (b))

#define ORDERED_KERNELS(t, T)                                                                      \
    TU_MAP1(sign_##t, T, T, a > 0 ? 1 : a < 0 ? -1 : a + 0)                                        \
    TU_MAP1(relu_##t, T, T, a < 0 ? 0 : a)                                                         \
    TU_MAP1(imag_##t, T, T, 0)                                                                     \
    TU_MAP2(minimum_##t, T, T, LESSER(a, b))                                                       \
    TU_MAP2(maximum_##t, T, T, GREATER(a, b))                                                      \
    TU_MAP2(less_##t, uint8_t, T, a < b)                                                           \
    TU_MAP2(less_equal_##t, uint8_t, T, a <= b)                                                    \
    TU_MAP2(greater_##t, uint8_t, T, a > b)                                                        \
    TU_MAP2(greater_equal_##t, uint8_t, T, a >= b)                                                 \
    TU_MAP2(equal_##t, uint8_t, T, a == b)                                                         \
    TU_MAP2(not_equal_##t, uint8_t, T, a != b)                                                     \
    TU_MAP3(where_##t, uint8_t, T, a ? b : c)

#define IS_NAN(a) 0
ORDERED_KERNELS(i64, int64_t)
#undef IS_NAN
#define IS_NAN(a) (isnan(a) != 0)
ORDERED_KERNELS(f32, float)
ORDERED_KERNELS(f64, double)

/* Written in steps, as the compiler makes branches of nested choices. */
#define CLIP(t, T, has_nan_bound)                                                                  \
    TU_INLINE T clipped_##t(T a, T low, T high)                                                    \
    {                                                                                              \
        const T raised = a < low ? low : a;                                                        \
        const T lowered = raised > high ? high : raised;                                           \
        return (has_nan_bound) ? low + high : lowered;                                             \
    }                                                                                              \
    TU_MAP3(clip_##t, T, T, clipped_##t(a, b, c))

CLIP(i64, int64_t, false)
CLIP(f32, float, isunordered(low, high))
CLIP(f64, double, isunordered(low, high))

/* `f` is the suffix of the C library's functions for the type. */
#define REAL_KERNELS(t, T, f)                                                                      \
    TU_MAP1(negative_##t, T, T, -a)                                                                \
    TU_MAP1(abs_##t, T, T, fabs##f(a))                                                             \
    TU_MAP1(sqrt_##t, T, T, sqrt##f(a))                                                            \
    TU_MAP1(square_##t, T, T, (a * a))                                                             \
    TU_MAP1(floor_##t, T, T, floor##f(a))                                                          \
    TU_MAP1(ceil_##t, T, T, ceil##f(a))                                                            \
    TU_MAP1(round_##t, T, T, rint##f(a))                                                           \
    TU_MAP1(isnan_##t, uint8_t, T, IS_NAN(a))                                                      \
    TU_MAP1(isinf_##t, uint8_t, T, fabs##f(a) == INFINITY)                                         \
    TU_MAP1(isfinite_##t, uint8_t, T, fabs##f(a) < INFINITY)                                       \
    TU_MAP2(add_##t, T, T, a + b)                                                                  \
    TU_MAP2(subtract_##t, T, T, a - b)                                                             \
    TU_MAP2(multiply_##t, T, T, (a * b))                                                           \
    TU_MAP2(divide_##t, T, T, a / b)                                                               \
    TU_MAP1(hardswish_##t, T, T, (a * (clipped_##t(a + 3, 0, 6) * (T)(1.0 / 6))))                  \
    TU_MAP2(leaky_relu_##t, T, T, a > 0 ? a : a * b)                                               \
    TU_MAP2(gate_##t, T, T, a <= 0 ? 0 : b)

REAL_KERNELS(f32, float, f)
REAL_KERNELS(f64, double, )

/* Complex numbers as pairs of reals. The statement sets y from a and b, all pointers to parts. */
#define PAIRS(name, T, out_parts, in_parts, ...)                                                   \
    static inline void name##_loop(T *restrict y, const T *restrict a, const T *restrict b,        \
                                   int64_t count)                                                  \
    {                                                                                              \
        for (int64_t i = 0; i < count; i++, y += (out_parts), a += (in_parts), b += (in_parts))    \
            __VA_ARGS__;                                                                           \
    }                                                                                              \
    static bool name(void *out, const void *const *in, int64_t count)                              \
    {                                                                                              \
        name##_loop(out, in[0], in[1] ? in[1] : in[0], count);                                     \
        return true;                                                                               \
    }

#define COMPLEX_KERNELS(t, real, T)                                                                \
    PAIRS(complex_##real, T, 2, 1, y[0] = *a, y[1] = *b)                                           \
    PAIRS(real_##t, T, 1, 2, *y = a[0])                                                            \
    PAIRS(imag_##t, T, 1, 2, *y = a[1])                                                            \
    PAIRS(conj_##t, T, 2, 2, y[0] = a[0], y[1] = -a[1])                                            \
    PAIRS(negative_##t, T, 2, 2, y[0] = -a[0], y[1] = -a[1])                                       \
    PAIRS(square_##t, T, 2, 2, y[0] = a[0] * a[0] - a[1] * a[1], y[1] = 2 * a[0] * a[1])           \
    PAIRS(add_##t, T, 2, 2, y[0] = a[0] + b[0], y[1] = a[1] + b[1])                                \
    PAIRS(subtract_##t, T, 2, 2, y[0] = a[0] - b[0], y[1] = a[1] - b[1])                           \
    PAIRS(multiply_##t, T, 2, 2, y[0] = a[0] * b[0] - a[1] * b[1], y[1] = a[0] * b[1] + a[1] * b[0])

COMPLEX_KERNELS(c64, f32, float)
COMPLEX_KERNELS(c128, f64, double)

/* No square of a float overflows a double. */
TU_INLINE float modulus(float re, float im)
{
    const float size = (float)sqrt((double)re * re + (double)im * im);
    return ((fabsf(re) == INFINITY) | (fabsf(im) == INFINITY)) ? INFINITY : size;
}

PAIRS(abs_c64, float, 1, 2, *y = modulus(a[0], a[1]))

/* These wrap around, and tell overflow from the signs. */
TU_INLINE int64_t checked_sum(int64_t a, int64_t b, int64_t *failed)
{
    const int64_t sum = (int64_t)((uint64_t)a + (uint64_t)b);
    *failed |= (a ^ sum) & (b ^ sum) & INT64_MIN;
    return sum;
}

TU_INLINE int64_t checked_difference(int64_t a, int64_t b, int64_t *failed)
{
    const int64_t difference = (int64_t)((uint64_t)a - (uint64_t)b);
    *failed |= (a ^ b) & (a ^ difference) & INT64_MIN;
    return difference;
}

TU_MAP1(negative_i64, int64_t, int64_t, checked_difference(0, a, &failed))
TU_MAP1(abs_i64, int64_t, int64_t, checked_difference(tu_max(a, 0), tu_min(a, 0), &failed))
TU_MAP2(add_i64, int64_t, int64_t, checked_sum(a, b, &failed))
TU_MAP2(subtract_i64, int64_t, int64_t, checked_difference(a, b, &failed))
TU_MAP2(and_i64, int64_t, int64_t, (a & b))
TU_MAP2(or_i64, int64_t, int64_t, a | b)
TU_MAP2(xor_i64, int64_t, int64_t, a ^ b)
TU_MAP2(and_bool, uint8_t, uint8_t, (a != 0) & (b != 0))
TU_MAP2(or_bool, uint8_t, uint8_t, (a | b) != 0)
TU_MAP2(xor_bool, uint8_t, uint8_t, (a != 0) ^ (b != 0))
TU_MAP3(where_bool, uint8_t, uint8_t, a ? b : c)
TU_MAP3(clip_bool, uint8_t, uint8_t, ((a | b) != 0) & (c != 0))

#define NARROW_TYPES(X)                                                                            \
    X(TU_U8, uint8_t)                                                                              \
    X(TU_U16, uint16_t)                                                                            \
    X(TU_U32, uint32_t)                                                                            \
    X(TU_I8, int8_t)                                                                               \
    X(TU_I16, int16_t)                                                                             \
    X(TU_I32, int32_t)

static bool to_i64(tu_dtype from, const void *in, int64_t *out, int64_t count)
{
#define WIDEN(name, type)                                                                          \
    for (int64_t i = 0; from == (name) && i < count; i++)                                          \
        out[i] = (int64_t)((const type *)in)[i];
    NARROW_TYPES(WIDEN)
    for (int64_t i = 0; from == TU_BOOL && i < count; i++)
        out[i] = ((const uint8_t *)in)[i] != 0;
    int64_t signs = 0;
    for (int64_t i = 0; from == TU_U64 && i < count; i++) {
        out[i] = ((const int64_t *)in)[i];
        signs |= out[i];
    }
    return signs >= 0;
}

static void from_i64(tu_dtype to, const int64_t *in, void *out, int64_t count)
{
#define NARROW(name, type)                                                                         \
    for (int64_t i = 0; to == (name) && i < count; i++)                                            \
        ((type *)out)[i] = (type)in[i];
    NARROW_TYPES(NARROW)
    NARROW(TU_U64, uint64_t)
    NARROW(TU_BOOL, bool)
}

TU_INLINE void fill_sized(char *restrict out, const void *restrict element, size_t size,
                          int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        memcpy(out + (size_t)i * size, element, size);
}

static void fill(void *out, const void *element, size_t size, int64_t count)
{
    if (size == 1)
        fill_sized(out, element, 1, count);
    else if (size == 4)
        fill_sized(out, element, 4, count);
    else if (size == 8)
        fill_sized(out, element, 8, count);
    else
        fill_sized(out, element, size, count);
}

/* While there is room, it writes whole vectors, and the next element overwrites the excess. */
TU_INLINE void repeat_sized(char *out, const char *in, size_t size, int64_t count, int64_t elements)
{
    const int64_t span = count * (int64_t)size;
    int64_t i = 0;
    for (; (size == 4 || size == 8) && (elements - i - 1) * span >= TU_VECTOR_BYTES; i++) {
        uint64_t bits = 0;
        memcpy(&bits, in + (size_t)i * size, size);
        const vi32 copies =
            size == 4 ? splat_i32((int32_t)bits) : (vi32)((vi64){0} + (int64_t)bits);
        for (int64_t at = 0; at < span; at += TU_VECTOR_BYTES)
            memcpy(out + i * span + at, &copies, sizeof copies);
    }
    for (; i < elements; i++)
        fill(out + i * span, in + (size_t)i * size, size, count);
}

static void repeat(void *out, const void *in, size_t size, int64_t count, int64_t elements)
{
    if (size == 4)
        repeat_sized(out, in, 4, count, elements);
    else if (size == 8)
        repeat_sized(out, in, 8, count, elements);
    else
        repeat_sized(out, in, size, count, elements);
}

TU_KERNEL_TABLE(elementwise) = {
    {
        [TU_EW_NEGATIVE] = {TU_FOR_ORDERED(negative), TU_FOR_COMPLEX(negative)},
        [TU_EW_ABS] = {TU_FOR_ORDERED(abs), [TU_C64] = abs_c64},
        [TU_EW_SIGN] = {TU_FOR_ORDERED(sign)},
        [TU_EW_SQRT] = {TU_FOR_REALS(sqrt)},
        [TU_EW_SQUARE] = {TU_FOR_REALS(square), TU_FOR_COMPLEX(square)},
        [TU_EW_EXP] = {TU_FOR_REALS(map_exp)},
        [TU_EW_EXPM1] = {TU_FOR_REALS(map_expm1)},
        [TU_EW_LOG] = {TU_FOR_REALS(map_log)},
        [TU_EW_LOG1P] = {TU_FOR_REALS(map_log1p)},
        [TU_EW_LOG2] = {[TU_F32] = map_log2_f32},
        [TU_EW_LOG10] = {[TU_F32] = map_log10_f32},
        [TU_EW_SIN] = {TU_FOR_REALS(map_sin)},
        [TU_EW_COS] = {TU_FOR_REALS(map_cos)},
        [TU_EW_TAN] = {[TU_F32] = map_tan_f32},
        [TU_EW_TANH] = {TU_FOR_REALS(map_tanh)},
        [TU_EW_FLOOR] = {TU_FOR_REALS(floor)},
        [TU_EW_CEIL] = {TU_FOR_REALS(ceil)},
        [TU_EW_ROUND] = {TU_FOR_REALS(round)},
        [TU_EW_ISNAN] = {TU_FOR_REALS(isnan)},
        [TU_EW_ISINF] = {TU_FOR_REALS(isinf)},
        [TU_EW_ISFINITE] = {TU_FOR_REALS(isfinite)},
        [TU_EW_REAL] = {TU_FOR_COMPLEX(real)},
        [TU_EW_IMAG] = {TU_FOR_ORDERED(imag), TU_FOR_COMPLEX(imag)},
        [TU_EW_CONJ] = {TU_FOR_COMPLEX(conj)},
        [TU_EW_RELU] = {TU_FOR_ORDERED(relu)},
        [TU_EW_GELU] = {TU_FOR_REALS(map_gelu)},
        [TU_EW_HARDSWISH] = {TU_FOR_REALS(hardswish)},
        [TU_EW_SILU] = {TU_FOR_REALS(map_silu)},
        [TU_EW_SIGMOID] = {TU_FOR_REALS(map_sigmoid)},
        [TU_EW_SOFTPLUS] = {TU_FOR_REALS(map_softplus)},
        [TU_EW_ERF] = {[TU_F32] = map_erf_f32},
        [TU_EW_ERFC] = {[TU_F32] = map_erfc_f32},
        [TU_EW_NDTR] = {TU_FOR_REALS(map_ndtr)},
        [TU_EW_DENSITY] = {TU_FOR_REALS(map_density)},
        [TU_EW_ADD] = {TU_FOR_ORDERED(add), TU_FOR_COMPLEX(add)},
        [TU_EW_SUBTRACT] = {TU_FOR_ORDERED(subtract), TU_FOR_COMPLEX(subtract)},
        [TU_EW_MULTIPLY] = {TU_FOR_REALS(multiply), TU_FOR_COMPLEX(multiply)},
        [TU_EW_DIVIDE] = {TU_FOR_REALS(divide)},
        [TU_EW_FLOOR_DIVIDE] = {[TU_F32] = map_floor_divide_f32},
        [TU_EW_MOD] = {[TU_F32] = map_mod_f32},
        [TU_EW_POWER] = {[TU_F32] = map_power_f32},
        [TU_EW_ARCTAN2] = {[TU_F32] = map_arctan2_f32},
        [TU_EW_MINIMUM] = {[TU_BOOL] = and_bool, TU_FOR_ORDERED(minimum)},
        [TU_EW_MAXIMUM] = {[TU_BOOL] = or_bool, TU_FOR_ORDERED(maximum)},
        [TU_EW_LESS] = {TU_FOR_ORDERED(less)},
        [TU_EW_LESS_EQUAL] = {TU_FOR_ORDERED(less_equal)},
        [TU_EW_GREATER] = {TU_FOR_ORDERED(greater)},
        [TU_EW_GREATER_EQUAL] = {TU_FOR_ORDERED(greater_equal)},
        [TU_EW_EQUAL] = {TU_FOR_ORDERED(equal)},
        [TU_EW_NOT_EQUAL] = {TU_FOR_ORDERED(not_equal)},
        [TU_EW_AND] = {[TU_BOOL] = and_bool, [TU_I64] = and_i64},
        [TU_EW_OR] = {[TU_BOOL] = or_bool, [TU_I64] = or_i64},
        [TU_EW_XOR] = {[TU_BOOL] = xor_bool, [TU_I64] = xor_i64},
        [TU_EW_COMPLEX] = {TU_FOR_REALS(complex)},
        [TU_EW_LEAKY_RELU] = {TU_FOR_REALS(leaky_relu)},
        [TU_EW_GATE] = {TU_FOR_REALS(gate)},
        [TU_EW_WHERE] = {[TU_BOOL] = where_bool, TU_FOR_ORDERED(where)},
        [TU_EW_CLIP] = {[TU_BOOL] = clip_bool, TU_FOR_ORDERED(clip)},
    },
    to_i64,
    from_i64,
    fill,
    repeat,
};
