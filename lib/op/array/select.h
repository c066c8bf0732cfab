/* The elements that a sort would put at some ranks, found in a few passes and on all threads. */
#ifndef TU_OP_ARRAY_SELECT_H
#define TU_OP_ARRAY_SELECT_H

#include "core/stored.h"

/* A stored tensor that can be read again and again without staying in memory; any other itself. */
static inline tu_tensor *tu_for_many_passes(tu_tensor *x)
{
    return tu_is_stored(x) ? tu_unresident(tu_seekable(x)) : x;
}

typedef struct tu_selection tu_selection;

/* Makes the first pass over real numbers, and counts those that are not NaN. The tensor is not
 * empty; if it is stored, it must be seekable. The scope owns the result. */
tu_selection *tu_selection_start(const tu_tensor *x, int64_t *numbers);

/* The ranks lie below that count, in any order. It may be called once. */
bool tu_select(tu_selection *self, const int64_t *ranks, int64_t count, long double *values);

#endif
