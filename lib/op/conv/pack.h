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

/* Packs a block as one panel; columns that it lacks are zeros. Its rows are taps, then inputs,
 * with `tap_step` elements from one tap to the next. */
bool tu_pack_block(const tu_conv_run *run, const tu_filter_block *block, int64_t panel, char *to,
                   int64_t tap_step);

/* The panel of a group's filter that starts at a column. */
bool tu_pack_panel(const tu_conv_run *run, const tu_packing *packing, int64_t group, int64_t column,
                   char *to);

/* The whole filter packed, group after group; or arranged. Both are remembered. */
const tu_tensor *tu_packed_filter(const tu_conv_run *run, const tu_packing *packing);
const tu_tensor *tu_unpacked_filter(const tu_conv_run *run);

/* Sets a product's b, and its depth and columns. */
void tu_product_use_packed(tu_conv_product *product, const tu_packing *packing, const void *packed);

/* Sets `bias` to a copy with a vector of zeros behind it, or to NULL if the job has none. An
 * epilogue's offsets stand in for it. */
bool tu_padded_bias(const tu_conv_run *run, const char **bias);

#endif
