/* Folding a term along any axes as it is computed. Nothing here is recorded on the tape. */
#ifndef TU_OP_ARRAY_FOLD_H
#define TU_OP_ARRAY_FOLD_H

#include "kernel/fold.h"
#include "op/array/term.h"

/* A set of axes has bit i for axis i. This is the shape with each of them 1 long. */
tu_shape tu_shape_folded(const tu_shape *shape, unsigned axes);

/* The totals, in the folded shape and the tu_fold_total_dtype of the term's work type. Bool is
 * summed and multiplied as i64. */
tu_tensor *tu_term_fold(tu_fold fold, const tu_term *term, unsigned axes);

/* The adjoint of broadcasting: sums down to a shape that broadcasts to the term's own. */
tu_tensor *tu_term_sum_to(tu_term *term, const tu_shape *shape, tu_dtype dtype);

#endif
