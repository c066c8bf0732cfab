/* Run-length masks, as COCO has them. The pixels are taken column by column, and the runs are of
 * background and foreground in turn, starting with background. The scope owns what is made. */
#ifndef TU_OP_MASK_RLE_H
#define TU_OP_MASK_RLE_H

#include "core/array.h"
#include "core/util.h"
#include "op/ranked.h"

typedef struct {
    int64_t height;
    int64_t width;
    const uint32_t *runs; /* They add up to height x width, which is below 2^32. */
    size_t count;
} tu_rle;

/* Fails for a size that a run-length mask cannot have. */
bool tu_rle_check_size(int64_t height, int64_t width);

/* COCO's list spelling. It checks the runs, and borrows them. */
bool tu_rle_from_runs(const uint32_t *runs, size_t count, int64_t height, int64_t width,
                      tu_rle *mask);

/* COCO's string spelling, both ways. The string may hold backslashes, which JSON must escape. */
bool tu_rle_from_string(tu_bytes text, int64_t height, int64_t width, tu_rle *mask);
const char *tu_rle_to_string(const tu_rle *mask);

/* A polygon's corners lie on a grid five times as fine as the pixels. This puts a coordinate
 * there; it fails for one that is not finite, or absurdly far out. */
bool tu_rle_snap(double coordinate, int32_t *snapped);

/* Fills a polygon of snapped x, y pairs with the very pixels that pycocotools gives it. */
bool tu_rle_from_polygon(const int32_t *corners, size_t corner_count, int64_t height, int64_t width,
                         tu_rle *mask);

/* Positions among the pixels at which background turns to foreground or back, in any order. Two at
 * one position cancel. */
typedef TU_ARRAY(tu_ranked) tu_rle_changes;

static inline bool tu_rle_change_at(tu_rle_changes *changes, int64_t position)
{
    return tu_array_push(changes, (tu_ranked){(uint64_t)position});
}

/* Adds those that invert a region, in a mask of this height. */
bool tu_rle_change_in(tu_rle_changes *changes, tu_range rows, tu_range columns, int64_t height);

/* It sorts them. */
bool tu_rle_from_changes(tu_rle_changes *changes, int64_t height, int64_t width, tu_rle *mask);

/* From height x width bytes in C order, where any but 0 is foreground. */
bool tu_rle_from_dense(const uint8_t *pixels, int64_t height, int64_t width, tu_rle *mask);

/* Sets the foreground among such bytes to 1, and leaves the others. */
void tu_rle_paint(const tu_rle *mask, uint8_t *pixels);

/* The union of two masks of one size. `merged` may be either. */
bool tu_rle_merge(const tu_rle *a, const tu_rle *b, tu_rle *merged);

/* Keeps the pixels whose centres are inside x0, y0, x1, y1, or those that are outside. */
bool tu_rle_cut(tu_rle *mask, const double box[4], bool keeps_inside);

int64_t tu_rle_area(const tu_rle *mask);

/* The number of pixels in both of two masks of one size. */
int64_t tu_rle_intersection(const tu_rle *a, const tu_rle *b);

/* The smallest box around the foreground, as x, y, width, height; zeros if there is none. */
void tu_rle_bounds(const tu_rle *mask, double box[4]);

#endif
