#include "kernel/suppress.h"

#include "kernel/simd/vector.h"

#define LESSER(type, a, b) select_##type((a) < (b), a, b)
#define GREATER(type, a, b) select_##type((a) > (b), a, b)

/* The intersection is volatile so that its product is not fused with the subtraction. */
#define SUPPRESS(type, scalar, mask, lanes)                                                        \
    static void suppress_##type(const tu_box_columns *boxes, int64_t best, tu_range range)         \
    {                                                                                              \
        const v##type zero = {0};                                                                  \
        const v##type threshold = splat_##type((scalar)boxes->threshold);                          \
        const scalar *columns[TU_BOX_COLUMNS];                                                     \
        v##type own[TU_BOX_COLUMNS];                                                               \
        TU_UNROLL                                                                                  \
        for (int c = 0; c < TU_BOX_COLUMNS; c++) {                                                 \
            columns[c] = boxes->columns[c];                                                        \
            own[c] = splat_##type(columns[c][best]);                                               \
        }                                                                                          \
        scalar *const marks = boxes->marks;                                                        \
        for (int64_t i = range.begin; i < range.end; i += (lanes)) {                               \
            v##type sides[2];                                                                      \
            TU_UNROLL                                                                              \
            for (int axis = 0; axis < 2; axis++) {                                                 \
                const v##type low = load_##type(columns[axis] + i);                                \
                const v##type high = load_##type(columns[axis + 2] + i);                           \
                sides[axis] = LESSER(type, high, own[axis + 2]) - GREATER(type, low, own[axis]);   \
            }                                                                                      \
            const mask meets = (sides[0] > zero) & (sides[1] > zero);                              \
            const volatile v##type rounded = sides[0] * sides[1];                                  \
            const v##type common = rounded;                                                        \
            const v##type both = own[4] + load_##type(columns[4] + i) - common;                    \
            const mask above = meets & (common / both > threshold);                                \
            store_##type(marks + i, (v##type)((mask)load_##type(marks + i) | above));              \
        }                                                                                          \
    }

SUPPRESS(f32, float, vi32, F32_LANES)
SUPPRESS(f64, double, vi64, F64_LANES)

TU_KERNEL_TABLE(suppress) = {suppress_f32, suppress_f64};
