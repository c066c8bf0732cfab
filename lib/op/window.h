/* Sliding windows, for convolution and pooling: which axes are which, and how a window fits. */
#ifndef TU_OP_WINDOW_H
#define TU_OP_WINDOW_H

#include "op/spatial.h"

/* The positions of a tensor's axes; -1 for one that it lacks. */
typedef struct {
    int rank;
    int batch;   /* n; in a filter, o. */
    int channel; /* c; in a filter, i. */
    int spatial_count;
    int spatial[TU_MAX_SPATIAL]; /* Slowest first. */
    int letter[TU_MAX_SPATIAL];  /* Each one's place among the layout's d, h and w, from 0. */
    unsigned further_batches;    /* Bit i is set if axis i is like the batch, and comes later. */
} tu_axes;

static inline bool tu_is_further_batch(const tu_axes *axes, int axis)
{
    return axes->further_batches >> axis & 1;
}

static inline bool tu_has_batches_together(const tu_axes *axes)
{
    const unsigned later = axes->further_batches >> (axes->batch + 1);
    return (later & (later + 1)) == 0;
}

/* Those of a record's layout (core/space.h), where t and each n count as batches. */
tu_axes tu_axes_in(const char *layout);

/* Reads a layout such as "nchw". `others` is "nc", or "oi" for a filter. */
bool tu_axes_parse(const char *layout, const char *others, tu_axes *axes);

/* The axes of an input. Without a layout (NULL), it has `spatial_count` spatial axes; one more is
 * c, last; another is n, first. */
bool tu_axes_of(const tu_shape *shape, const tu_axes *layout, int spatial_count, tu_axes *axes);

typedef enum { TU_PAD_VALID, TU_PAD_SAME, TU_PAD_FULL, TU_PAD_GIVEN } tu_pad_kind;
typedef enum { TU_SIZE_FLOOR, TU_SIZE_ROUND, TU_SIZE_CEIL } tu_size_rounding;

/* A window along one axis. Output i covers input i * stride - before, and from there `window`
 * cells `dilation` apart. A rounded-up output may reach beyond the padding. */
typedef struct {
    int64_t size;
    int64_t window;
    int64_t stride;
    int64_t dilation;
    int64_t before;
    int64_t after;
    int64_t output;
} tu_window_axis;

/* What a call asks for. Of the axes, stride and dilation are set, and any given padding. */
typedef struct {
    tu_pad_kind pad;
    tu_size_rounding rounding;
    bool odd_cell_first; /* Of same padding. */
    tu_window_axis axes[TU_MAX_SPATIAL];
} tu_window_spec;

static inline int64_t tu_window_extent(const tu_window_axis *axis)
{
    return (axis->window - 1) * axis->dilation + 1;
}

/* Completes a spatial axis for these sizes. Fails if the window does not fit. */
bool tu_window_fit(const tu_window_spec *spec, int axis, int64_t size, int64_t window,
                   tu_window_axis *fitted);

/* How far the rounding of the output's size lets the last window reach beyond the padding. */
int64_t tu_window_overhang(const tu_window_spec *spec, int axis);

#endif
