/* exp, log and log1p of vf32 and vf64, within a few units in the last place, and as the C library's
 * for subnormals, zeros, infinities and NaN; and the steps that other functions share with them. */
#ifndef TU_KERNEL_SIMD_EXP_LOG_H
#define TU_KERNEL_SIMD_EXP_LOG_H

#include <math.h>

#include "kernel/simd/vector.h"

/* DIGITS counts the stored bits of the fraction. The series stop where their terms vanish. */
#define REAL float
#define VECTOR vf32
#define WORD uint32_t
#define TYPED(name) name##_f32
#define DIGITS 23
#define BIAS 127
#define EXP_TERMS 7
#define LOG_TERMS 4
#include "kernel/simd/exp_log.inc"

#define REAL double
#define VECTOR vf64
#define WORD uint64_t
#define TYPED(name) name##_f64
#define DIGITS 52
#define BIAS 1023
#define EXP_TERMS 13
#define LOG_TERMS 10
#include "kernel/simd/exp_log.inc"

#endif
