/* The inner loops of convolution, in f32 and f64. Offsets and strides count elements, and a
 * vector is `lanes` of them. A complex vector is a vector of real parts, then one of imaginary. */
#ifndef TU_KERNEL_CONV_H
#define TU_KERNEL_CONV_H

#include <stdint.h>

#include "kernel/epilogue.h"
#include "kernel/family.h"

/* Products work on this many rows at a time. */
enum { TU_PRODUCT_ROWS = 6 };

/* c[c_rows[r] + j] = bias[j] + the sum over k of a[a_rows[r] + a_depth[k]] * b[k][j].
 *
 * The two tables of offsets stand in for im2col, and exchanging them gives the filter's gradient.
 * b lies in panels of columns; b and the bias are read in whole vectors. */
typedef struct {
    int64_t rows;
    int64_t depth;
    int64_t columns;
    const void *a;
    const int64_t *a_rows;
    const int64_t *a_depth;
    const void *b;
    int64_t b_row;
    int64_t b_panel;
    const void *bias; /* May be NULL. */
    void *c;
    const int64_t *c_rows;
    bool accumulates; /* Adds to c. */
    bool conjugates_b;
    int64_t c_column; /* For `by_pixels`. */

    /* For `dense`: what will be read next, from beyond the caches. It is fetched meanwhile, at an
     * even pace. It need not exist. */
    uintptr_t upcoming;
    int64_t upcoming_bytes;

    const tu_epilogue *epilogue; /* For `dense`, or NULL. If it adds, columns fill their vectors. */
} tu_conv_product;

enum { TU_LONGEST_RUN = 5 };

/* Taps `tap_step` apart, each of which reads the row of input after that of the one before. */
typedef struct {
    int64_t tap;
    int64_t length;
} tu_tap_run;

/* c[r * c_row + j] = bias[j] + the sum over taps k of a[r * a_row + a_taps[k] + j] * b[k][0].
 *
 * The taps of a run share their loads. With fewer columns than lanes, a and the bias are still
 * read in whole vectors. */
typedef struct {
    int64_t rows;
    int64_t columns;
    const void *a;
    int64_t a_row;
    const int64_t *a_taps;
    const tu_tap_run *runs; /* The longest first. */
    int64_t run_count;
    int64_t tap_step;
    const void *b;
    int64_t b_row;
    const void *bias; /* May be NULL. */
    void *c;
    int64_t c_row;
} tu_conv_slide;

/* c[r * c_row + j] = bias[j] + the sum over runs, and taps t of each, of pixels[r + run + t][j]
 * times the tap's weight for j.
 *
 * For each vector of columns, b holds the weights in that order. A last vector
 * that would be short overlaps the one before it. A pixel is at least a vector long. */
typedef struct {
    int64_t rows;
    int64_t columns;
    const void *pixels;                      /* A table of pointers. */
    const int64_t *runs;                     /* The longest first. */
    const int64_t *run_ends[TU_LONGEST_RUN]; /* Of those of length 1, 2 and so on. */
    const void *b;
    const void *bias; /* May be NULL. */
    void *c;
    int64_t c_row;
    uintptr_t upcoming; /* As in a product. */
    int64_t upcoming_bytes;
    const tu_epilogue *epilogue; /* NULL, or one that does not add. */
} tu_conv_depthwise;

/* Pixels with channels. */
typedef struct {
    void *data;
    int64_t pixel;
    int64_t channel;
} tu_pixels;

/* A row of Winograd tiles, 4 pixels apart, and their 36 points. Channels are contiguous. */
typedef struct {
    void *pixels;
    int64_t row;
    int64_t pixel;
    void *points; /* With room for whole vectors. */
    int64_t point;
    int64_t tile;
    int64_t tiles;
    int64_t channels;

    /* For output: the bias or NULL, and how many pixels there are to write. */
    const void *bias;
    int64_t height;
    int64_t width;
} tu_winograd_row;

enum { TU_FFT_MOST_PASSES = 40 };

/* A complex transform of one length, in passes of radix 2, 3, 4, 5, 6 or 8. */
typedef struct {
    int64_t length;
    int passes;
    int radix[TU_FFT_MOST_PASSES];
    const void *roots; /* exp(-2 pi i k / length) for each k, as pairs. */
} tu_fft_line;

/* Lines of complex vectors. Exchanging the two parts on both sides gives the inverse transform. */
typedef struct {
    void *re;
    void *im;
    int64_t step;
    int64_t line;
} tu_lines;

/* Squares of complex vectors. */
typedef struct {
    void *data;
    int64_t square;
} tu_squares;

/* Magnitudes. The peak is NaN if any value is. */
typedef struct {
    double peak;
    double least; /* Of those that are not zero. */
    bool is_whole;
    bool has_zeros;
} tu_conv_survey;

/* A dense matrix, in which each value is an origin plus a sum. Sums within the noise become zero;
 * without noises, all are rounded. Both are one for each column, and read in whole vectors. */
typedef struct {
    void *values;
    int64_t rows;
    int64_t columns;
    const void *origins;
    const void *noises;
} tu_conv_settling;

enum { TU_MARK_NONZERO = 1, TU_MARK_LOUD = 2 };

typedef struct {
    int64_t lanes;
    int64_t panel;         /* Columns in a panel of `dense`, */
    int64_t complex_panel; /* and of `complex_dense`. */

    void (*dense)(const tu_conv_product *product);

    /* The same without a bias, where a, b and c hold whole complex vectors. */
    void (*complex_dense)(const tu_conv_product *product);

    /* The same with a[... + j] for a[...], which is read in whole vectors too. A panel is one
     * vector. It has no bias, and always accumulates. */
    void (*lanewise)(const tu_conv_product *product);

    /* The same with a vector of pixels at each place of a and c, whose columns lie `c_column`
     * apart. A panel is TU_PRODUCT_ROWS columns. It never accumulates. */
    void (*by_pixels)(const tu_conv_product *product);

    void (*slide)(const tu_conv_slide *slide);
    void (*depthwise)(const tu_conv_depthwise *work);

    /* Copies, or writes zeros if `from` has no data. That need not be aligned. */
    void (*copy)(const tu_pixels *to, const tu_pixels *from, int64_t pixels, int64_t channels);

    void (*add)(void *to, const void *from, int64_t count);

    /* The largest magnitude, or NaN if there is any. `raise_lanes` raises a vector of such by both
     * parts of `count` complex vectors. */
    double (*peak)(const tu_pixels *row, int64_t pixels, int64_t channels);
    void (*raise_lanes)(void *peaks, const void *vectors, int64_t count);
    tu_conv_survey (*survey)(const void *values, int64_t count);

    /* Moves the values whose magnitude is `floor` or more to the band, scaled. Zeros fill both. */
    void (*take_band)(void *band, void *rest, int64_t count, double floor, double scale);
    void (*settle)(const tu_conv_settling *settling);

    /* Gives each pixel a byte with the marks that any of its channels earns. `join_marks` adds to
     * each of `count` bytes those of the one `shift` later. */
    void (*mark)(char *marks, const void *values, int64_t pixels, int64_t channels, double loud);
    void (*join_marks)(char *marks, int64_t shift, int64_t count);

    /* F(4x4, 3x3). Pixels are read in whole vectors. `output_adjoint` takes the output's gradient
     * to the points. */
    void (*winograd_input)(const tu_winograd_row *row);
    void (*winograd_output)(const tu_winograd_row *row);
    void (*winograd_output_adjoint)(const tu_winograd_row *row);

    /* Between 9 and 36 arrays, `tap` and `point` apart, of `count` elements: whole vectors. */
    void (*winograd_filter)(const void *taps, int64_t tap, void *points, int64_t point,
                            int64_t count);
    void (*winograd_filter_adjoint)(const void *points, int64_t point, void *taps, int64_t tap,
                                    int64_t count);

    /* Transforms `count` lines, in place if need be. The scratch holds two lines. */
    void (*transform)(const tu_fft_line *plan, const tu_lines *in, const tu_lines *out,
                      int64_t count, void *scratch);

    /* Transposes `count` squares, each of `lanes` consecutive complex vectors. */
    void (*transpose)(const tu_squares *to, const tu_squares *from, int64_t count);

    /* out = a * b or a * conj(b), or += that, over `count` complex vectors. */
    void (*multiply)(void *out, const void *a, const void *b, int64_t count, bool conjugates_b,
                     bool accumulates);
} tu_conv_loops;

typedef tu_conv_loops tu_conv_f32_kernels;
typedef tu_conv_loops tu_conv_f64_kernels;

TU_KERNEL_FAMILY(conv_f32)
TU_KERNEL_FAMILY(conv_f64)

#endif
