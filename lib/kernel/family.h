/* Kernels are loops over raw pointers, grouped in families. A family has a header here, with a
 * struct of function pointers, and a source in simd/ that is compiled once per instruction set.
 *
 *     typedef struct { ... } tu_cast_kernels;     kernel/cast.h
 *     TU_KERNEL_FAMILY(cast)
 *     TU_KERNEL_TABLE(cast) = { ... };            kernel/simd/cast.c
 *     tu_cast_kernel()->widen(...);               a caller
 */
#ifndef TU_KERNEL_FAMILY_H
#define TU_KERNEL_FAMILY_H

#include "core/cpu.h"

#ifdef TU_HAVE_X86_KERNELS
#define TU_KERNEL_LEVELS(name) &tu_##name##_portable, &tu_##name##_avx2, &tu_##name##_avx512
#else
#define TU_KERNEL_LEVELS(name) &tu_##name##_portable, &tu_##name##_portable, &tu_##name##_portable
#endif

#define TU_KERNEL_FAMILY(name)                                                                     \
    extern const tu_##name##_kernels tu_##name##_portable;                                         \
    extern const tu_##name##_kernels tu_##name##_avx2;                                             \
    extern const tu_##name##_kernels tu_##name##_avx512;                                           \
    static inline const tu_##name##_kernels *tu_##name##_kernel_at(tu_cpu level)                   \
    {                                                                                              \
        static const tu_##name##_kernels *const levels[] = {TU_KERNEL_LEVELS(name)};               \
        return levels[level];                                                                      \
    }                                                                                              \
    static inline const tu_##name##_kernels *tu_##name##_kernel(void)                              \
    {                                                                                              \
        return tu_##name##_kernel_at(tu_cpu_level());                                              \
    }

#endif
