#include "kernel/blend.h"

#include "core/util.h"
#include "kernel/simd/vector.h"

#define REAL float
#define VECTOR vf32
#define LANES F32_LANES
#define TYPED(name) name##_f32
#include "kernel/simd/blend.inc"

#define REAL double
#define VECTOR vf64
#define LANES F64_LANES
#define TYPED(name) name##_f64
#include "kernel/simd/blend.inc" // NOLINT(readability-duplicate-include)

TU_KERNEL_TABLE(blend) = {{gather_f32, spread_f32}, {gather_f64, spread_f64}};
