/* The vector types of the instruction set being built. Kernels are written once over these; an
 * intrinsic goes behind the compiler's own macro (__F16C__, __AVX512F__), beside plain C. */
#ifndef TU_KERNEL_SIMD_VECTOR_H
#define TU_KERNEL_SIMD_VECTOR_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#ifndef TU_LEVEL
#define TU_LEVEL portable
#define TU_VECTOR_BYTES 16
#endif

#define TU_KERNEL_TABLE(name) TU_KERNEL_TABLE_AT(name, TU_LEVEL)
#define TU_KERNEL_TABLE_AT(name, level) TU_KERNEL_TABLE_NAMED(name, level)
#define TU_KERNEL_TABLE_NAMED(name, level) const tu_##name##_kernels tu_##name##_##level

/* For a function that must be inlined, so that its constant arguments unroll its loops. */
#define TU_INLINE static inline __attribute__((always_inline, unused))
#define TU_UNROLL _Pragma("GCC unroll 32")

/* Asks for memory, which need not exist, before it is used: for the first cache, or the second. */
TU_INLINE void fetch_near(const void *from, int64_t bytes_on)
{
    __builtin_prefetch(
        (const void *)((uintptr_t)from + (uintptr_t)bytes_on)); // NOLINT(*int-to-ptr)
}

TU_INLINE void fetch_far(uintptr_t address)
{
    __builtin_prefetch((const void *)address, 0, 2); // NOLINT(*int-to-ptr)
}

/* Hides a pointer's or an index's history. Otherwise the compiler keeps a register, and soon a
 * stack slot, for each address of an unrolled loop. */
#define TU_OPAQUE(value) __asm__("" : "+r"(value))

enum { F32_LANES = TU_VECTOR_BYTES / 4, F64_LANES = TU_VECTOR_BYTES / 8 };

typedef float vf32 __attribute__((vector_size(TU_VECTOR_BYTES)));
typedef double vf64 __attribute__((vector_size(TU_VECTOR_BYTES)));
typedef int32_t vi32 __attribute__((vector_size(TU_VECTOR_BYTES)));
typedef int64_t vi64 __attribute__((vector_size(TU_VECTOR_BYTES)));

/* load_T, store_T and splat_T; no alignment is needed. The _first forms touch `count` elements,
 * and load zeros for the rest. */
#define TU_VECTOR_FUNCTIONS(suffix, scalar)                                                        \
    typedef scalar loose_##suffix                                                                  \
        __attribute__((vector_size(TU_VECTOR_BYTES), aligned(1), may_alias));                      \
    TU_INLINE v##suffix load_##suffix(const scalar *from)                                          \
    {                                                                                              \
        return *(const loose_##suffix *)from;                                                      \
    }                                                                                              \
    TU_INLINE void store_##suffix(scalar *to, v##suffix value)                                     \
    {                                                                                              \
        *(loose_##suffix *)to = value;                                                             \
    }                                                                                              \
    TU_INLINE v##suffix splat_##suffix(scalar value)                                               \
    {                                                                                              \
        return value - (v##suffix){0};                                                             \
    }                                                                                              \
    TU_INLINE v##suffix load_first_##suffix(const scalar *from, int64_t count)                     \
    {                                                                                              \
        scalar lanes[TU_VECTOR_BYTES / sizeof(scalar)] = {0};                                      \
        memcpy(lanes, from, (size_t)count * sizeof(scalar));                                       \
        return load_##suffix(lanes);                                                               \
    }                                                                                              \
    TU_INLINE void store_first_##suffix(scalar *to, v##suffix value, int64_t count)                \
    {                                                                                              \
        memcpy(to, &value, (size_t)count * sizeof(scalar));                                        \
    }

TU_VECTOR_FUNCTIONS(f32, float)
TU_VECTOR_FUNCTIONS(f64, double)
TU_VECTOR_FUNCTIONS(i32, int32_t)

/* Lanes of `yes` where the mask, a comparison's result, is set; else of `no`. */
TU_INLINE vf32 select_f32(vi32 mask, vf32 yes, vf32 no)
{
    return (vf32)((mask & (vi32)yes) | (~mask & (vi32)no));
}

TU_INLINE vf64 select_f64(vi64 mask, vf64 yes, vf64 no)
{
    return (vf64)((mask & (vi64)yes) | (~mask & (vi64)no));
}

#endif
