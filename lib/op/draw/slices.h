/* The slices of a tensor that a sheet has room for. No others are read. */
#ifndef TU_OP_DRAW_SLICES_H
#define TU_OP_DRAW_SLICES_H

#include "core/arrangement.h"
#include "op/draw/plane.h"

typedef struct {
    const tu_plane *plane;
    const tu_space *space;
    tu_arrangement kept; /* Of the tensor, in its own order. */
    int64_t count;
    int64_t all;
    bool is_spread; /* Else they are the first. */
    tu_panel model; /* The plane's, for slices that may have been thinned out. */
} tu_slices;

/* Chooses at most `room`. The plane and the space must outlive the result. */
tu_slices tu_choose_slices(const tu_tensor *values, const tu_plane *plane, const tu_space *space,
                           int64_t room);

/* Whether there is only one, whose pixels are where they were. */
bool tu_slices_are_whole(const tu_slices *slices);

/* What they keep of the tensor, to take them from; or of its mask, which may lack the channels.
 * The second gives NULL, and no error, for a mask that does not fit. */
tu_tensor *tu_keep_slices(const tu_slices *slices, tu_tensor *values);
bool tu_keep_mask_slices(const tu_slices *slices, const tu_tensor *values, tu_tensor *mask,
                         tu_tensor **kept);

/* One of them, as H,W or H,W,C. */
tu_tensor *tu_slice_at(const tu_slices *slices, const tu_tensor *kept, int64_t index,
                       bool has_channels);

/* Where it lies, as in "t=2 d=14 (7 um)". The scope owns it. */
const char *tu_slice_title(const tu_slices *slices, int64_t index);

#endif
