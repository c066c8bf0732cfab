/* Filters and biases in the form that the products read. */
#ifndef TU_OP_CONV_PACK_H
#define TU_OP_CONV_PACK_H

#include "op/conv/method.h"

/* A matrix in panels of columns, each with all of its rows together. */
typedef struct {
    int64_t rows;
    int64_t columns;
    int64_t panel;
} tu_packing;

static inline int64_t tu_packed_size(const tu_packing *packing)
{
    return packing->rows * tu_round_up(packing->columns, packing->panel);
}

/* Packs some rows, from a matrix whose rows and columns are the pixels and channels of `from`.
 * The last panel is filled up with zeros. */
void tu_pack_rows(const tu_conv_run *run, const tu_packing *packing, char *packed, tu_range rows,
                  tu_pixels from);

/* Sets a product's b, and its depth and columns. */
void tu_product_use_packed(tu_conv_product *product, const tu_packing *packing, const void *packed);

/* The filter's matrix from a row and a column on. Where groups share it, every column is the one
 * that there is. */
tu_pixels tu_filter_matrix(const tu_conv_run *run, int64_t row, int64_t column);

/* The bias, or NULL if there is none, with a vector of zeros behind it. False for lack of memory.
 */
bool tu_padded_bias(const tu_conv_run *run, const char **bias);

/* Runs a product in tasks of whole panels or of rows, whichever it has more of. */
bool tu_product_run_shared(const tu_conv_run *run, const tu_conv_product *product);

/* A sum over many boxes is taken in a fixed number of shares, each with sums of its own. */
typedef bool tu_share_adder(const void *context, int64_t box, char *sums);

/* Calls add(context, box, sums) for each box, and returns the total: `size` elements. */
char *tu_sum_over_boxes(const tu_conv_run *run, int64_t boxes, int64_t size, tu_share_adder *add,
                        const void *context);

#endif
