/* Stacking, joining and splitting the sparse tensors of records, for op/batch.h. */
#ifndef TU_OP_SPARSE_BATCHING_H
#define TU_OP_SPARSE_BATCHING_H

#include "op/sparse/sparse.h"

/* Fails unless the record's NAME is sound, and has the rank and type of the model's. */
bool tu_sparse_check_alike(const tu_record *model, const tu_record *record, const char *name);

/* Both give the other axes the greatest length that they have. `shapes` receives each record's as
 * a row of i64, and `is_ragged` whether they differ. The axis must exist. */
tu_sparse *tu_sparse_stack(tu_record *const *records, int64_t count, const char *name,
                           tu_tensor **shapes, bool *is_ragged);
tu_sparse *tu_sparse_concat(tu_record *const *records, int64_t count, const char *name, int axis);

/* One row of the first axis. `shapes`, unless it is NULL, has a row that is its shape. */
tu_sparse *tu_sparse_row(const tu_sparse *x, int64_t row, const tu_tensor *shapes);

#endif
