/* What the ways of resampling share. Only they and resample.c include this. */
#ifndef TU_OP_IMAGE_RESAMPLE_JOB_H
#define TU_OP_IMAGE_RESAMPLE_JOB_H

#include "op/image/resample.h"

/* Neither the result nor `readable` is empty. */
typedef struct {
    const tu_tensor *in; /* Its images, if it has several, lie one below the other. */
    tu_tensor *out;      /* Likewise. */
    int64_t images;      /* 1 unless the filter is nearest. */
    tu_path path;
    tu_sampling sampling;
    tu_region readable;
    tu_point nudge;            /* Decides which pixel is nearest to a point on their border. */
    const unsigned char *fill; /* A row of the result. */
} tu_resample_job;

/* One that lacks its tensors and its fill. */
tu_resample_job tu_resample_job_for(const tu_path *path, const tu_sampling *sampling);

/* One axis of an aligned path's result. Its pixel i shows `origin + step * (i + 1/2)`. */
typedef struct {
    tu_range visible;
    double origin;
    double step;
    bool runs_down; /* It goes along the input's y axis, else along x. */
} tu_resample_axis;

void tu_resample_axes(const tu_path *path, tu_resample_axis *rows, tu_resample_axis *columns);

static inline double tu_resample_centre(const tu_resample_axis *axis, int64_t i)
{
    return axis->origin + axis->step * ((double)i + 0.5);
}

static inline int64_t tu_nearest_pixel(double position, tu_range readable)
{
    return (int64_t)tu_confine(position, (double)readable.begin, (double)(readable.end - 1));
}

typedef struct {
    tu_resample_axis axis;
    const int64_t *offsets; /* Of the input's pixel, for each that is visible. */
} tu_nearest_axis;

/* For an aligned path, over an input with these strides. The scope owns the offsets. */
bool tu_nearest_axes(const tu_resample_job *job, int64_t x_stride, int64_t y_stride,
                     tu_nearest_axis *rows, tu_nearest_axis *columns);

/* Where the centres of a region's pixels lie in the first frame, in rows of TU_MOST_SAMPLES. One
 * more row and column give the last pixels their neighbours, so the region's sides are shorter. */
typedef struct {
    double x[TU_MOST_SAMPLES * TU_MOST_SAMPLES];
    double y[TU_MOST_SAMPLES * TU_MOST_SAMPLES];
    uint8_t inside[TU_MOST_SAMPLES * TU_MOST_SAMPLES]; /* Of every frame on the way. */
    bool is_all_inside;
} tu_traced_tile;

void tu_trace_tile(const tu_path *path, const tu_homography *inverses, tu_region region,
                   tu_traced_tile *traced);

/* Fills what lies outside the visible region in this row of `out`; true if any is inside. */
bool tu_fill_margins(const tu_tensor *out, const unsigned char *fill, int64_t row,
                     bool is_row_visible, tu_range columns);

/* out[i] = the `size` bytes at in + offsets[i] */
void tu_copy_pixels(const unsigned char *in, const int64_t *offsets, size_t size,
                    unsigned char *out, int64_t count);

bool tu_resample_by_copying(const tu_resample_job *job); /* Aligned paths, nearest. */
bool tu_resample_separably(const tu_resample_job *job);  /* Aligned paths that swap no axes. */
bool tu_resample_by_tiles(const tu_resample_job *job);   /* Any path. */

#endif
