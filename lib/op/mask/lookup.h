/* Reads single pixels and regions of a run-length mask, without painting it. */
#ifndef TU_OP_MASK_LOOKUP_H
#define TU_OP_MASK_LOOKUP_H

#include "format/image/image.h"
#include "op/mask/rle.h"

/* The scope owns what it points to. */
typedef struct {
    int64_t height;
    tu_region bounds;       /* The smallest around the foreground. */
    const uint32_t *ends;   /* Of the runs. */
    const uint32_t *starts; /* For each column of the bounds, and one more: its first run. */
} tu_rle_lookup;

typedef enum { TU_RLE_NONE, TU_RLE_SOME, TU_RLE_ALL } tu_rle_share;

bool tu_rle_lookup_open(const tu_rle *mask, tu_rle_lookup *lookup);

/* The pixel may lie anywhere. */
bool tu_rle_has(const tu_rle_lookup *lookup, int64_t x, int64_t y);

/* How much of a region is foreground. Runs of no length may turn either other answer into SOME. */
tu_rle_share tu_rle_share_of(const tu_rle_lookup *lookup, tu_region region);

#endif
