/* Training targets for anchors: making them, matching them to the truth, and sampling them. */
#ifndef TU_OP_BOX_ANCHORS_H
#define TU_OP_BOX_ANCHORS_H

#include "core/random.h"
#include "core/tensor.h"

enum { TU_UNMATCHED = -1, TU_IGNORED = -2 };

/* Pairs are y, x. */
typedef struct {
    int64_t size[2];
    int64_t stride[2];
    double offset;        /* Of a centre in its cell, from 0 to 1. */
    const double *scales; /* The square roots of the areas. */
    int64_t scale_count;
    const double *ratios; /* Height over width. */
    int64_t ratio_count;
} tu_anchor_grid;

/* N by 4, f32, ordered by y, x, ratio and scale. */
tu_tensor *tu_make_anchors(const tu_anchor_grid *grid);

typedef struct {
    double matched;
    double unmatched;
    bool ignores_low; /* Swaps the two negative results. */
    bool forces;      /* Each row that overlaps anything takes its best column. */
} tu_match_options;

/* For each column of a matrix, or of each in a batch: its best row, or one of the two above. */
tu_tensor *tu_match_anchors(tu_tensor *iou, const tu_match_options *options);

/* Along the last axis: 1 for at most `positives` matched anchors, 0 for unmatched ones up to
 * `count` in all, and -1 for the rest. */
tu_tensor *tu_sample_anchors(tu_tensor *matches, int64_t count, int64_t positives,
                             const tu_random *random);

#endif
