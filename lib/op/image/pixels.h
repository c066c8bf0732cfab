/* Runs of an image's values, to and from the type that arithmetic on it is done in: its
 * tu_compute_dtype, called the working type here. Images in this folder are H,W,C. */
#ifndef TU_OP_IMAGE_PIXELS_H
#define TU_OP_IMAGE_PIXELS_H

#include "format/image/image.h"
#include "kernel/image.h"

typedef struct {
    int64_t height;
    int64_t width;
} tu_size;

/* One number for all channels, or one for each. None stands for 0. */
typedef struct {
    const double *values;
    size_t count;
} tu_pixel_value;

static inline tu_size tu_region_size(tu_region region)
{
    return (tu_size){tu_range_length(region.rows), tu_range_length(region.columns)};
}

static inline tu_size tu_image_size(const tu_tensor *image)
{
    return (tu_size){image->shape.dim[0], image->shape.dim[1]};
}

static inline size_t tu_working_size(tu_dtype dtype)
{
    return tu_dtype_size(tu_compute_dtype(dtype));
}

static inline unsigned char *tu_pixel_at(const tu_tensor *image, int64_t y, int64_t x)
{
    const int64_t index = (y * image->shape.dim[1] + x) * image->shape.dim[2];
    return (unsigned char *)image->data + (size_t)index * image->item_size;
}

/* The kernels for the working type of `dtype`. */
const tu_pixel_kernels *tu_pixel_kernels_for(tu_dtype dtype);

/* The largest value of an integer type; 1 for any other. */
double tu_full_scale(tu_dtype dtype);

/* From `dtype` to its working type, and back: integers are rounded to nearest and saturated. */
void tu_load_values(tu_dtype dtype, const void *in, void *out, int64_t count);
void tu_store_values(tu_dtype dtype, const void *in, void *out, int64_t count);

/* Starts to bring a small region into the cache. */
void tu_prefetch_region(const tu_tensor *image, tu_region region);

/* A region's values in the working type, row after row, followed by TU_PIXEL_SLACK zeros. The
 * scope owns them. */
void *tu_load_region(const tu_tensor *image, tu_region region);

/* A row of `width` pixels of one colour, which the scope owns. */
void *tu_colour_row(tu_pixel_value colour, tu_dtype dtype, int64_t width, int64_t channels);

/* How many rows of so many values make a task. */
int64_t tu_rows_per_band(int64_t row_values);

#endif
