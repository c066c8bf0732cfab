#include "kernel/layer.h"

#include <math.h>

#include "kernel/simd/exp_log.h"

/* A run is summed in this many independent strands, and columns this many rows at a time. */
enum { STRANDS = 16, ROWS_TOGETHER = 4 };

/* What is summed, with d for x less its mean. */
typedef enum { VALUES, D_SQUARED, D_TIMES_DY } summand;

#define REAL float
#define VECTOR vf32
#define LANES F32_LANES
#define TYPED(name) name##_f32
#include "kernel/simd/layer.inc"

#define REAL double
#define VECTOR vf64
#define LANES F64_LANES
#define TYPED(name) name##_f64
#include "kernel/simd/layer.inc"

TU_KERNEL_TABLE(layer) = {&functions_f32, &functions_f64};
