/* Geometry without pixels. A move takes one frame to another, and whatever leaves a frame is gone
 * for good; a path is moves in a row. */
#ifndef TU_OP_IMAGE_PATH_H
#define TU_OP_IMAGE_PATH_H

#include "op/image/elastic.h"

/* Row after row; it multiplies the column x, y, 1. */
typedef struct {
    double at[9];
} tu_homography;

#define TU_IDENTITY ((tu_homography){{1, 0, 0, 0, 1, 0, 0, 0, 1}})

typedef struct {
    tu_homography matrix; /* From the old frame to the new. */
    tu_size to;
    const tu_elastic *elastic; /* If not NULL, the matrix is the identity. */
} tu_move;

typedef struct {
    tu_size from;
    const tu_move *moves;
    size_t count;
} tu_path;

typedef struct {
    tu_point low;
    tu_point high;
} tu_bounds;

tu_bounds tu_confine_bounds(tu_bounds bounds, tu_size frame);

/* The smallest bounds around two points. */
static inline tu_bounds tu_bounds_between(tu_point a, tu_point b)
{
    return (tu_bounds){{fmin(a.x, b.x), fmin(a.y, b.y)}, {fmax(a.x, b.x), fmax(a.y, b.y)}};
}

double tu_homography_determinant(const tu_homography *matrix);
tu_homography tu_homography_inverse(const tu_homography *matrix);

/* Whether it only shifts by whole pixels, flips and swaps axes. */
bool tu_homography_is_exact(const tu_homography *matrix);

/* A frame of size `to` whose corner lies at this pixel of the old one: a crop, or padding. */
tu_move tu_move_window(int64_t y, int64_t x, tu_size to);

static inline bool tu_move_is_affine(const tu_move *move)
{
    return !move->elastic && move->matrix.at[6] == 0 && move->matrix.at[7] == 0;
}

tu_point tu_move_point(const tu_move *move, tu_point point);

/* The frame before the move of this number; after the last one for `path->count`. */
tu_size tu_path_frame(const tu_path *path, size_t index);

/* The moves from `begin` up to `end`. */
tu_path tu_path_part(const tu_path *path, size_t begin, size_t end);

/* How many of the first moves copy pixels exactly; and keep edges parallel to the axes. */
size_t tu_path_exact_moves(const tu_path *path);
size_t tu_path_aligned_moves(const tu_path *path);

/* The product of its matrices. */
tu_homography tu_path_matrix(const tu_path *path);

/* The inverse of each move's matrix. The scope owns them. */
const tu_homography *tu_path_inverses(const tu_path *path);

/* How areas grow in the middle of the first frame. */
double tu_path_growth(const tu_path *path);

/* For a path of aligned moves: the part of the last frame that shows the first. It may be empty. */
tu_bounds tu_path_visible(const tu_path *path);

/* For such a path: the pixels of the first frame that are still in the last. */
tu_region tu_path_kept(const tu_path *path);

/* The pixels of the first frame that a filter may read: those not cropped away by the time of the
 * last move that interpolates. */
tu_region tu_path_readable(const tu_path *path);

#endif
