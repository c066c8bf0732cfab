/* Tables of taps, which make each position along an axis a weighted sum of other positions. */
#ifndef TU_OP_RESAMPLE_BLEND_H
#define TU_OP_RESAMPLE_BLEND_H

#include "core/tensor.h"
#include "kernel/blend.h"

/* It is filled one sum after another. The scope owns its tensors, which may have room to spare. */
typedef struct {
    int64_t sums;
    int64_t taps;
    tu_tensor *starts;
    tu_tensor *sources;
    tu_tensor *weights;
} tu_blend_table;

/* An empty table with room for so many sums, for values of this type. */
bool tu_blend_start(tu_blend_table *table, tu_dtype values, int64_t sums);

/* Makes room for so many more taps. */
bool tu_blend_reserve(tu_blend_table *table, int64_t taps);

/* A weight of 0 is left out, so that a NaN at its source spoils nothing. */
static inline void tu_blend_add(tu_blend_table *table, int64_t source, double weight)
{
    if (weight == 0)
        return;
    ((int64_t *)table->sources->data)[table->taps] = source;
    if (table->weights->dtype == TU_F64)
        ((double *)table->weights->data)[table->taps++] = weight;
    else
        ((float *)table->weights->data)[table->taps++] = (float)weight;
}

static inline void tu_blend_end_sum(tu_blend_table *table)
{
    ((int64_t *)table->starts->data)[++table->sums] = table->taps;
}

/* Some of the sums as the kernels take them, and those kernels. */
tu_blend_sums tu_blend_part(const tu_blend_table *table, tu_range sums);
const tu_blend_loops *tu_blend_loops_for(const tu_blend_table *table);

/* Applies a table to each axis that has one, in one pass over memory, and records that on the tape.
 * The result has x's tu_result_dtype. Gives NULL for NULL. */
tu_tensor *tu_blend(tu_tensor *x, const tu_blend_table *const tables[TU_MAX_RANK]);

#endif
