/* Functions from one or two short rows, such as boxes, to another, applied along the last axis of
 * tensors whose other axes broadcast. They are computed in double precision, and rounded once. */
#ifndef TU_OP_BOX_ROWWISE_H
#define TU_OP_BOX_ROWWISE_H

#include "core/tensor.h"

enum { TU_ROW_MOST = 9 };

typedef struct {
    const double *a;
    const double *b;
    const double *settings;
} tu_row_inputs;

typedef struct {
    const char *name;
    bool (*forward)(const tu_row_inputs *in, double *out);

    /* Adds to da and db, which start as zeros. NULL if there is no gradient. */
    void (*backward)(const tu_row_inputs *in, const double *dy, double *da, double *db);

    /* The length of a result's row; 0 for one number, without an axis. With 4, any further columns
     * of `a`, such as scores, are carried over. */
    int width;
    double settings[16];
} tu_row_function;

/* Rows are at most TU_ROW_MOST long, and `b` may be NULL. The result has a's tu_result_dtype, and
 * is recorded on the tape. */
tu_tensor *tu_map_rows(const tu_row_function *function, tu_tensor *a, tu_tensor *b);

/* The share of max(a, b)'s gradient that goes to a. */
static inline double tu_share_of_max(double a, double b)
{
    return a > b ? 1 : a == b ? 0.5 : 0;
}

#endif
