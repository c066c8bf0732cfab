#include "kernel/dots.h"

#include "kernel/simd/vector.h"

enum { TOTALS = 12 }; /* Vectors that stay in registers. */

#define REAL float
#define VECTOR vf32
#define LANES F32_LANES
#define TYPED(name) name##_f32
#include "kernel/simd/dots.inc"

#define REAL double
#define VECTOR vf64
#define LANES F64_LANES
#define TYPED(name) name##_f64
#include "kernel/simd/dots.inc" // NOLINT(readability-duplicate-include)

TU_KERNEL_TABLE(dots) = {{by_panel_f32, by_two_rows_f32}, {by_panel_f64, by_two_rows_f64}};
