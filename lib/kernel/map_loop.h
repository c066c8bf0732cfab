/* Defines a tu_map_kernel from an expression of the operands a, b and c. The expression may set
 * `failed`. */
#ifndef TU_KERNEL_MAP_LOOP_H
#define TU_KERNEL_MAP_LOOP_H

#include <stdbool.h>
#include <stdint.h>

#define TU_MAP_LOOP(name, Out, First, Rest, loads, value)                                          \
    static inline bool name##_loop(Out *restrict out, const First *restrict as,                    \
                                   const Rest *restrict bs, const Rest *restrict cs,               \
                                   int64_t count)                                                  \
    {                                                                                              \
        int64_t failed = 0;                                                                        \
        (void)bs;                                                                                  \
        (void)cs;                                                                                  \
        for (int64_t i = 0; i < count; i++) {                                                      \
            const First a = as[i];                                                                 \
            loads;                                                                                 \
            out[i] = (Out)(value);                                                                 \
        }                                                                                          \
        return !failed;                                                                            \
    }                                                                                              \
    static bool name(void *out, const void *const *in, int64_t count)                              \
    {                                                                                              \
        return name##_loop(out, in[0], in[1], in[2], count);                                       \
    }

#define TU_MAP1(name, Out, In, value) TU_MAP_LOOP(name, Out, In, In, (void)a, value)
#define TU_MAP2(name, Out, In, value) TU_MAP_LOOP(name, Out, In, In, const In b = bs[i], value)
#define TU_MAP3(name, First, Rest, value)                                                          \
    TU_MAP_LOOP(name, Rest, First, Rest, const Rest b = bs[i]; const Rest c = cs[i], value)

/* Entries of a tu_map_table. */
#define TU_FOR_REALS(name) [TU_F32] = name##_f32, [TU_F64] = name##_f64
#define TU_FOR_COMPLEX(name) [TU_C64] = name##_c64, [TU_C128] = name##_c128
#define TU_FOR_ORDERED(name) [TU_I64] = name##_i64, TU_FOR_REALS(name)

#endif
