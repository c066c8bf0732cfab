#include "kernel/loss.h"

#include <math.h>

#include "kernel/simd/exp_log.h"

#define REAL float
#define VECTOR vf32
#define LANES F32_LANES
#define TYPED(name) name##_f32
#include "kernel/simd/loss.inc"

#define REAL double
#define VECTOR vf64
#define LANES F64_LANES
#define TYPED(name) name##_f64
#include "kernel/simd/loss.inc"

TU_KERNEL_TABLE(loss) = {&functions_f32, &functions_f64};
