/* A tensor taken apart, or put together, one row of its first axis at a time, as loops do. Both are
 * counted objects that outlast the scopes in which they are used, and record on the tape. */
#ifndef TU_OP_ARRAY_ROWS_H
#define TU_OP_ARRAY_ROWS_H

#include "core/tensor.h"

/* A slice's gradient is as large as the whole. A reader takes slices of slices, so that the
 * gradient of all rows in turn does not cost the square of their number. */
typedef struct tu_row_reader tu_row_reader;

/* The tensor has an axis. Gives NULL for NULL. */
tu_row_reader *tu_row_reader_new(tu_tensor *whole);

/* A row that exists, without that axis. */
tu_tensor *tu_read_row(tu_row_reader *reader, int64_t row);

/* Joins rows as they come, so that a million small ones take no more room than their elements. */
typedef struct tu_row_pile tu_row_pile;

tu_row_pile *tu_row_pile_new(void);

/* Fails for NULL, and for a row that differs from the others in type or shape. */
bool tu_pile_row(tu_row_pile *pile, tu_tensor *row);

/* The rows so far, of which there is at least one. */
tu_tensor *tu_piled_rows(tu_row_pile *pile);

#endif
