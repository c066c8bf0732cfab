#include "kernel/optim.h"

#include <float.h>
#include <tgmath.h>

#include "core/util.h"
#include "kernel/simd/exp_log.h"

/* Sums run in this many lanes at every vector width. */
enum { SUM_LANES = 16 };

enum { POWER_BLOCK = 128 };

static double add_lanes(const double *lanes)
{
    double sum = 0;
    for (int lane = 0; lane < SUM_LANES; lane++)
        sum += lanes[lane];
    return sum;
}

#define REAL float
#define REAL_MAX FLT_MAX
#define MASK int32_t
#define NAME(name) name##_f32
#include "kernel/simd/optim.inc"

#define REAL double
#define REAL_MAX DBL_MAX
#define MASK int64_t
#define NAME(name) name##_f64
#include "kernel/simd/optim.inc"

#define LOOPS(type)                                                                                \
    {                                                                                              \
        {[TU_RULE_DESCENT] = descent_##type,                                                       \
         [TU_RULE_MOMENTUM] = momentum_##type,                                                     \
         [TU_RULE_ADAM] = adam_##type,                                                             \
         [TU_RULE_AMSGRAD] = amsgrad_##type,                                                       \
         [TU_RULE_OPTIMISTIC] = optimistic_##type,                                                 \
         [TU_RULE_ADAMAX] = adamax_##type,                                                         \
         [TU_RULE_RMS] = rms_##type,                                                               \
         [TU_RULE_FTRL] = ftrl_##type,                                                             \
         [TU_RULE_FTRL_POWER] = ftrl_power_##type,                                                 \
         [TU_RULE_SIGN] = sign_##type,                                                             \
         [TU_RULE_SIGN_MAX] = sign_max_##type},                                                    \
            direction_squares_##type, squares_##type, are_finite_##type                            \
    }

TU_KERNEL_TABLE(optim) = {LOOPS(f32), LOOPS(f64)};
