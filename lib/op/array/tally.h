/* Reductions of what comes a part at a time. Types and precision are those of op/array/reduce.h,
 * and nothing is recorded on the tape. */
#ifndef TU_OP_ARRAY_TALLY_H
#define TU_OP_ARRAY_TALLY_H

#include "core/section.h"
#include "op/array/term.h"

typedef enum {
    TU_TALLY_SUM,
    TU_TALLY_MEAN,
    TU_TALLY_MIN,
    TU_TALLY_MAX,
    TU_TALLY_ANY,
    TU_TALLY_ALL,
    TU_TALLY_VARIANCE,
    TU_TALLY_DEVIATION,
} tu_tally_kind;

/* A counted object. */
typedef struct tu_tally tu_tally;

/* The memory that each total takes, for values of this type. */
int64_t tu_tally_item_size(tu_tally_kind kind, tu_dtype dtype);

/* Totals in this shape, of values of this type. */
tu_tally *tu_tally_new(tu_tally_kind kind, tu_dtype dtype, const tu_shape *shape);

/* Folds a part along a set of its axes, which may be empty, into the totals from the flat position
 * `first` on. Each of those has had `before` values. */
bool tu_tally_add(tu_tally *tally, tu_tensor *part, unsigned axes, int64_t first, int64_t before);

/* The same for a slab of a whole, where all the earlier slabs have been added. */
bool tu_tally_add_slab(tu_tally *tally, tu_tensor *slab, unsigned axes, const tu_shape *whole,
                       const tu_section *section);

/* Once each total has had `count` values. A variance is divided by `lost` fewer. */
tu_tensor *tu_tally_result(const tu_tally *tally, int64_t count, double lost);

#endif
