/* Keeps a record's boxes, outlines, masks, keypoints, area, size and trace true to its image. */
#ifndef TU_OP_IMAGE_FOLLOW_H
#define TU_OP_IMAGE_FOLLOW_H

#include "core/record.h"
#include "op/image/path.h"

typedef struct {
    double min_visible;
    double mask_fill;
    bool tight;
    bool antialias;            /* As the image has it, which decides where masks tie. */
    const int64_t *flip_pairs; /* Keypoint numbers, two by two; without any, box_flip_idx tells. */
    size_t flip_pair_count;
} tu_following;

/* Whether a field, which may be NULL, holds just this height and width. */
bool tu_is_size_of(const tu_tensor *field, tu_size frame);

/* Fails if the mask's type would turn the fill into another class. */
bool tu_check_mask_fill(const tu_tensor *mask, double fill);

/* Takes them along the path, dropping the boxes of which too little is left. Integer coordinates
 * and areas become floats. */
bool tu_follow_path(tu_record *record, const tu_path *path, const tu_following *how);

/* Between these two, `min_visible` is held against all that paths and covers have taken from a box,
 * not against each by itself. The record has one more per-box field meanwhile. */
bool tu_begin_shares(tu_record *record);
bool tu_end_shares(tu_record *record);

/* For a region that something else now covers, in a record that has followed a path: takes it out
 * of boxes, outlines, masks, keypoints and area. */
bool tu_follow_cover(tu_record *record, tu_size frame, tu_region cover, const tu_following *how);

/* Takes an annotation to another frame by a move that keeps edges parallel to the axes, and cuts
 * and drops nothing. A mask that does not have the size `from` stays. */
bool tu_refit_annotation(tu_record *record, tu_size from, const tu_move *move);

/* Swaps the corners of boxes and parts that end before they start, and the sign of a negative
 * area. */
bool tu_order_corners(tu_record *record);

#endif
