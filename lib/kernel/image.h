/* Resampling and colour, on rows of interleaved channels. */
#ifndef TU_KERNEL_IMAGE_H
#define TU_KERNEL_IMAGE_H

#include "kernel/family.h"
#include "kernel/filter.h"

/* Channels are handled four at a time, so `mix_columns` and `sample` may read and overwrite this
 * many values past the last pixel. */
enum { TU_PIXEL_SLACK = 3 };

/* Likewise for `sample_bytes`. */
enum { TU_BYTE_SLACK = 16 };

/* For each of `count` samples along an axis, consecutive pixels and their weights. */
typedef struct {
    int64_t count;
    int64_t most; /* The room for each sample's weights; what is not used holds zeros. */
    int64_t *first;
    int64_t *length;
    void *weights;
    bool reads_most; /* `most` pixels from any `first` are there and finite, which is faster. */
} tu_taps;

static inline tu_taps tu_some_taps(const tu_taps *all, tu_range samples, size_t weight_size)
{
    return (tu_taps){samples.end - samples.begin,
                     all->most,
                     all->first + samples.begin,
                     all->length + samples.begin,
                     (char *)all->weights + (size_t)(samples.begin * all->most) * weight_size,
                     all->reads_most};
}

enum { TU_MOST_SAMPLES = 48, TU_LEAST_TRANSPOSED = 16 };

/* A row of TU_MOST_SAMPLES places, and the filter's width at each. */
typedef struct {
    tu_range wanted; /* Only these are sampled, but all may be read. */
    const double *x;
    const double *y;
    const double *x_width;
    const double *y_width;
    const uint8_t *inside; /* Where it is 0, the result is of no use. */
    double widest;         /* No width is larger where `inside` is set. */
} tu_sample_row;

/* Rows of TU_MOST_SAMPLES places, back to back. */
typedef struct {
    int64_t rows;
    const tu_range *wanted; /* Of each row. */
    const double *x;
    const double *y;
    const double *x_width;
    const double *y_width;
    int64_t width_stride; /* 0 if all rows have the same widths. */
    const uint8_t *inside;
    double widest;
} tu_sample_tile;

static inline tu_sample_row tu_tile_row(const tu_sample_tile *tile, int64_t row)
{
    const int64_t first = row * TU_MOST_SAMPLES;
    return (tu_sample_row){tile->wanted[row],
                           tile->x + first,
                           tile->y + first,
                           tile->x_width + row * tile->width_stride,
                           tile->y_width + row * tile->width_stride,
                           tile->inside + first,
                           tile->widest};
}

/* Along one axis: where some samples lie, and the widest filter among them. */
typedef struct {
    double low;
    double high;
    double widest;
} tu_spread;

/* Along one axis: coordinates, which are nudged and then confined to some pixels. */
typedef struct {
    const double *coordinates;
    double nudge;
    tu_range pixels;
    int64_t stride;
} tu_lookup;

/* A rectangle of an image. Samples take no other pixels. */
typedef struct {
    const void *values;
    tu_range columns;
    tu_range rows;
    int64_t channels;
    int64_t stride;    /* In values, from a row to the next. */
    double *x_weights; /* Working space, for the most taps that a sample has. */
    double *y_weights;
    bool is_finite; /* Then pixels may be given a weight of 0, which is faster. */
} tu_image_patch;

/* Values and weights are floats in one of these tables, and doubles in the other. */
typedef struct {
    /* The weighted sum of `taps` rows that are `stride` values apart. */
    void (*mix_rows)(const void *in, int64_t stride, const void *weights, int64_t taps, void *out,
                     int64_t count);
    void (*mix_columns)(const void *in, const tu_taps *taps, int64_t channels, void *out);
    void (*sample)(tu_filter filter, const tu_image_patch *patch, const tu_sample_row *at,
                   void *out);

    bool (*are_finite)(const void *values, int64_t count);

    /* out = values * gain + others * share; `out` may be `values`. */
    void (*combine)(const void *values, double gain, const void *others, double share, void *out,
                    int64_t count);
    void (*clip)(void *values, double low, double high, int64_t count);

    /* Raises sizes, as fractions of `unit`, to a power above 0; signs stay. */
    void (*gamma)(void *values, double power, double unit, int64_t count);

    /* Adds each of `rows` consecutive rows of `count` values to the sums, in order. */
    void (*add_to)(const void *values, int64_t rows, double *sums, int64_t count);

    /* These change the first three channels. */
    void (*saturate)(void *values, double factor, int64_t pixels, int64_t channels);
    void (*turn_hue)(void *values, double turns, int64_t pixels, int64_t channels);
    void (*gray)(void *values, int64_t pixels, int64_t channels);
} tu_pixel_kernels;

typedef struct {
    tu_pixel_kernels f32;
    tu_pixel_kernels f64;

    /* mix_rows from bytes to floats. */
    void (*mix_byte_rows)(const void *in, int64_t stride, const void *weights, int64_t taps,
                          void *out, int64_t count);

    /* `sample` for a tile, from bytes to bytes, and for one channel of floats. They are faster, but
     * give false for the filters, widths and channels that they do not take. */
    bool (*sample_bytes)(tu_filter filter, const tu_image_patch *patch, const tu_sample_tile *at,
                         void *out);
    bool (*sample_greys)(tu_filter filter, const tu_image_patch *patch, const tu_sample_tile *at,
                         void *out);

    void (*from_bytes)(const uint8_t *in, float *out, int64_t count);

    /* Rounds to nearest even and saturates; NaN gives 0. */
    void (*to_bytes)(const float *in, uint8_t *out, int64_t count);

    /* Copies pixels of `size` bytes, the last first. */
    void (*reverse)(const uint8_t *in, int64_t size, uint8_t *out, int64_t count);

    /* out[row * out_stride + column] = in[column * in_stride + row], for sides of at least
     * TU_LEAST_TRANSPOSED. Strides may be negative. */
    void (*transpose)(const uint8_t *in, int64_t in_stride, uint8_t *out, int64_t out_stride,
                      int64_t rows, int64_t columns);

    /* Takes `rows` rows of TU_MOST_SAMPLES points through a 3,3 matrix; those behind the horizon
     * become NaN. Given the x and y of a corner, it starts from the grid of unit steps there. */
    void (*project)(const double *matrix, const double *corner, double *x, double *y, int64_t rows);

    /* Clears `inside` for the points that are not tu_is_within this size. */
    void (*mark)(const double *x, const double *y, double width, double height, uint8_t *inside,
                 int64_t count);

    /* For one such row: the offsets of the pixels that hold the points. */
    void (*locate)(const tu_lookup *across, const tu_lookup *down, int64_t *offsets);

    /* For such rows of one coordinate: the spread of the points `wanted` in each, passing over NaN.
     * Writes their filter widths, from how it changes to the next point and to the next row. */
    tu_spread (*measure)(tu_filter filter, bool antialias, const double *coordinates,
                         const tu_range *wanted, int64_t rows, double *widths);
} tu_image_kernels;

TU_KERNEL_FAMILY(image)

#endif
