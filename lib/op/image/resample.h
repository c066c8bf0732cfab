/* Takes pixels along a path, interpolating once. A pixel of the result whose centre shows nothing
 * of the image is filled. Filters stop at the image's edge, or a crop's, and are normalised
 * there. */
#ifndef TU_OP_IMAGE_RESAMPLE_H
#define TU_OP_IMAGE_RESAMPLE_H

#include "op/image/path.h"
#include "op/mask/rle.h"

typedef struct {
    tu_filter filter;
    bool antialias; /* Widen the filter where the image shrinks; for nearest, tie as Pillow does. */
    tu_pixel_value fill;
} tu_sampling;

/* Where pixels need only be copied the result has the image's type. Else it has the type `to`,
 * which must have the same working type. */
tu_tensor *tu_resample(tu_tensor *image, const tu_path *path, const tu_sampling *sampling,
                       tu_dtype to);

/* A region that holds all the pixels on which that result depends. Unless the path `is_complete`,
 * that is so whatever moves follow. */
tu_region tu_resample_reads(const tu_path *path, const tu_sampling *sampling, bool is_complete);

/* Copies the nearest pixels of each image of N,H,W,C, whatever the filter. */
tu_tensor *tu_resample_nearest(tu_tensor *images, const tu_path *path, const tu_sampling *sampling);

/* For each pixel of an axis that is resized, whether Pillow takes the earlier of two that are
 * equally near. The scope owns the list, which is NULL for a very long axis. */
bool tu_foresee_ties(int64_t from, int64_t to, const bool **goes_back);

/* As tu_resample_nearest, for run-length masks over the first frame, which get the very same
 * pixels. The scope owns the sampler, which borrows the path's moves, and the new runs. */
typedef struct tu_run_sampler tu_run_sampler;
const tu_run_sampler *tu_run_sampler_new(const tu_path *path, bool antialias);
bool tu_resample_runs(const tu_run_sampler *sampler, tu_rle *mask);

#endif
