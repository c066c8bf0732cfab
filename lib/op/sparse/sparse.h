/* Sparse tensors, as lists of coordinates. They belong to the scope, and what is done to their
 * values is recorded on the tape. A function that returns a pointer gives NULL for NULL. */
#ifndef TU_OP_SPARSE_SPARSE_H
#define TU_OP_SPARSE_SPARSE_H

#include "core/sparse_fields.h"

typedef struct tu_sparse {
    tu_tensor *values;  /* N of any type. */
    tu_tensor *indices; /* i64, N by rank: inside the shape, in row order, and none twice. */
    tu_shape shape;     /* It may have more elements than i64 can count. */
    const char *name;   /* For messages; NULL unless it was read from a record. */
} tu_sparse;

static inline const int64_t *tu_sparse_index(const tu_sparse *x, int64_t entry)
{
    return (const int64_t *)x->indices->data + entry * x->shape.rank;
}

/* From parts that are known to be as above. */
tu_sparse *tu_sparse_new(tu_tensor *values, tu_tensor *indices, const tu_shape *shape);

/* From any parts: it checks them, and puts the entries in order. */
tu_sparse *tu_sparse_checked(tu_tensor *values, tu_tensor *indices, const tu_shape *shape);

/* The shape that a tensor lists. */
bool tu_sparse_shape(tu_tensor *lengths, tu_shape *shape);

/* Likewise from the parts of NAME, which may be deferred: as given, or in a record with them. */
tu_sparse *tu_sparse_of_parts(const char *name, tu_tensor *const parts[TU_SPARSE_PARTS]);
tu_sparse *tu_record_sparse(const tu_record *record, const char *name);

/* Sets the parts, in place of any field of the name. They are results if that was one. */
bool tu_record_set_sparse(tu_record *record, const char *name, const tu_sparse *x);

/* The elements that are not zero; and all of them. */
tu_sparse *tu_sparse_of(tu_tensor *dense);
tu_sparse *tu_sparse_of_every(tu_tensor *dense);

tu_tensor *tu_sparse_to_dense(const tu_sparse *x);

/* The elements of a dense tensor of x's shape that lie where x has entries. */
tu_tensor *tu_sparse_pick(const tu_sparse *x, tu_tensor *dense);

/* Each entry's flat position in the first `count` axes, whose product must be in range. */
tu_tensor *tu_sparse_positions(const tu_sparse *x, int count);

/* Puts the entries of one that is being made in order of its first `count` axes, stably. */
bool tu_sparse_sort(tu_sparse *x, int count);

#endif
