#include "kernel/pool.h"

#include <math.h>

#include "kernel/simd/vector.h"

/* Before a loop whose iterations do not depend on each other. Clang lacks the pragma. */
#ifdef __clang__
#define INDEPENDENT
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#endif

/* From this many channels, one pixel at a time fills vectors; from this many pixels, one window. */
enum { MANY_CHANNELS = 8, LONG_WINDOW = 32 };

/* What is done with each pixel of each window. */
typedef enum { START, COMBINE, HAND_BACK } action;

#define IS_MEAN 0
#define ELEMENT uint8_t
#define NAMED(name) name##_max_u8
#include "kernel/simd/pool.inc"
#define ELEMENT int64_t
#define NAMED(name) name##_max_i64
#include "kernel/simd/pool.inc"
#define ELEMENT uint64_t
#define NAMED(name) name##_max_u64
#include "kernel/simd/pool.inc"

#define HAS_GRADIENT
#define ELEMENT float
#define NAMED(name) name##_max_f32
#include "kernel/simd/pool.inc"
#define ELEMENT double
#define NAMED(name) name##_max_f64
#include "kernel/simd/pool.inc"

#undef IS_MEAN
#define IS_MEAN 1
#define ELEMENT float
#define NAMED(name) name##_mean_f32
#include "kernel/simd/pool.inc"
#define ELEMENT double
#define NAMED(name) name##_mean_f64
#include "kernel/simd/pool.inc"

#define REAL float
#define VECTOR vf32
#define MASK vi32
#define LANES F32_LANES
#define TYPED(name) name##_f32
#include "kernel/simd/pool_tiles.inc"

#define REAL double
#define VECTOR vf64
#define MASK vi64
#define LANES F64_LANES
#define TYPED(name) name##_f64
#include "kernel/simd/pool_tiles.inc"

TU_KERNEL_TABLE(pool) = {
    .max = {[TU_U8] = &functions_max_u8,
            [TU_I64] = &functions_max_i64,
            [TU_U64] = &functions_max_u64,
            [TU_F32] = &functions_max_f32,
            [TU_F64] = &functions_max_f64},
    .mean = {[TU_F32] = &functions_mean_f32, [TU_F64] = &functions_mean_f64},
    .tiles = {[TU_F32] = tiles_f32, [TU_F64] = tiles_f64},
    .vector_bytes = TU_VECTOR_BYTES,
};
