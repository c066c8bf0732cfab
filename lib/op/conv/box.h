/* Boxes of pixels: cutting the output into them, and copying them between views. */
#ifndef TU_OP_CONV_BOX_H
#define TU_OP_CONV_BOX_H

#include <math.h>

#include "op/conv/problem.h"

typedef struct {
    int64_t first[TU_CONV_AXES];
    int64_t count[TU_CONV_AXES];
} tu_box;

static inline tu_box tu_all_outputs(const tu_conv_problem *problem)
{
    const tu_conv_axis *axes = problem->axes;
    return (tu_box){{0}, {axes[0].output, axes[1].output, axes[2].output, axes[3].output}};
}

/* The output cut into boxes of one size; the last on an axis may be smaller. */
typedef struct {
    int64_t size[TU_CONV_AXES];
    int64_t along[TU_CONV_AXES];
    int64_t count;
} tu_grid;

tu_grid tu_grid_of(const tu_conv_problem *problem, const int64_t size[TU_CONV_AXES]);

/* Boxes of about `pixels`, in whole units, and no wider than `widest` if there are several rows. */
tu_grid tu_grid_for(const tu_conv_problem *problem, int64_t pixels, int64_t widest,
                    const int64_t unit[TU_CONV_AXES]);

tu_box tu_grid_box(const tu_conv_problem *problem, const tu_grid *grid, int64_t index);

/* Loops over the first three of the counts. */
#define TU_EACH_ROW(n, d, h, count)                                                                \
    for (int64_t n = 0; n < (count)[0]; n++)                                                       \
        for (int64_t d = 0; d < (count)[1]; d++)                                                   \
            for (int64_t h = 0; h < (count)[2]; h++)

static inline int64_t tu_box_volume(const int64_t count[TU_CONV_AXES])
{
    return count[0] * count[1] * count[2] * count[3];
}

/* The view from a position and a channel on. NULL stands for the first position. */
tu_conv_view tu_view_at(const tu_conv_problem *problem, const tu_conv_view *view,
                        const int64_t *position, int64_t channel);

/* A contiguous array of pixels that are `pixel` elements apart, with their channels together. */
tu_conv_view tu_view_dense(char *data, const int64_t count[TU_CONV_AXES], int64_t pixel);

/* The offset of each position in a box, in C order. The scope owns the table. */
int64_t *tu_box_offsets(const int64_t count[TU_CONV_AXES], const int64_t stride[TU_CONV_AXES]);

/* 0, step, 2 * step and so on. */
int64_t *tu_even_offsets(int64_t count, int64_t step);

/* Copies a box, or zeroes it if `from` is NULL. */
void tu_box_copy(const tu_conv_problem *problem, const tu_conv_view *to, const tu_conv_view *from,
                 const int64_t count[TU_CONV_AXES], int64_t channels);

/* Sets every pixel to the values, one for each channel, or to zeros if they are NULL. */
void tu_box_fill(const tu_conv_problem *problem, const tu_conv_view *view,
                 const int64_t count[TU_CONV_AXES], int64_t channels, const tu_tensor *values);

/* The higher of two peaks, where NaN is highest. */
static inline double tu_higher_peak(double a, double b)
{
    return a > b || isnan(a) ? a : b;
}

/* The largest magnitude, or NaN if there is any. It may stop at one above `enough`. */
double tu_box_peak(const tu_conv_problem *problem, const tu_conv_view *view,
                   const int64_t count[TU_CONV_AXES], int64_t channels, double enough);

void tu_box_add(const tu_conv_problem *problem, const tu_conv_view *to, const tu_conv_view *from,
                const int64_t count[TU_CONV_AXES], int64_t channels);

/* A new dense array in which each pixel is padded by zeros to whole vectors. */
bool tu_view_new(const tu_conv_problem *problem, tu_conv_view *view,
                 const int64_t count[TU_CONV_AXES], int64_t channels);

/* Copies a box into the corner of one of a larger size, and zeroes the rest. */
void tu_box_copy_padded(const tu_conv_problem *problem, const tu_conv_view *to,
                        const int64_t size[TU_CONV_AXES], const tu_conv_view *from,
                        const int64_t count[TU_CONV_AXES], int64_t channels);

#endif
