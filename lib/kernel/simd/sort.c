#include "kernel/sort.h"

#include "core/util.h"
#include "kernel/simd/vector.h"

#define KEY int32_t
#define VECTOR vi32
#define LANES F32_LANES
#define SIZE_BITS INT32_MAX
#define INFINITE 0x7F800000
#define TYPED(name) name##_narrow
#include "kernel/simd/sort.inc"

#define KEY int64_t
#define VECTOR vi64
#define LANES F64_LANES
#define SIZE_BITS INT64_MAX
#define INFINITE 0x7FF0000000000000
#define TYPED(name) name##_wide
#include "kernel/simd/sort.inc"

TU_KERNEL_TABLE(sort) = {&functions_narrow, &functions_wide};
