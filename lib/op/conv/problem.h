/* Convolution as the algorithms see it: a real cross-correlation over four axes, of which the
 * first is the batch, between arrays of any strides. Layouts, slabs, transposition and complex
 * numbers are all reduced to this. */
#ifndef TU_OP_CONV_PROBLEM_H
#define TU_OP_CONV_PROBLEM_H

#include "core/threads.h"
#include "kernel/conv.h"
#include "op/conv/conv.h"

enum { TU_CONV_AXES = 4, TU_CONV_WIDTH = TU_CONV_AXES - 1 };

/* Coordinates count from the first cell of the whole input. Output i reads the coordinates
 * start + i * stride + k * dilation, for each k below `window`. */
typedef struct {
    int64_t window;
    int64_t stride;
    int64_t dilation;
    int64_t start;
    int64_t output;
    int64_t size;     /* Of the whole input. */
    tu_range present; /* The part of it that the array holds. */
    tu_range padded;  /* Beyond this there are zeros, whatever the border. */
} tu_conv_axis;

/* Where a filter's elements lie, so that a layout, a flip or the adjoint needs no copy. */
typedef struct {
    int64_t first;
    int64_t tap[TU_CONV_AXES];
    int64_t group;
    int64_t in;
    int64_t out;
} tu_filter_strides;

/* An arranged filter is taps x in x (groups * out), or taps x 1 x 1 if all groups share it. */
typedef struct {
    tu_dtype dtype;
    tu_conv_axis axes[TU_CONV_AXES];
    tu_border border;
    int64_t groups;
    int64_t in; /* Channels of one group. */
    int64_t out;
    bool shares_filter;
    int64_t uses;     /* How many such problems, as slabs, one prepared filter will serve. */
    bool has_strides; /* Else the filter is arranged. */
    tu_filter_strides strides;
} tu_conv_problem;

/* Strides count elements. */
typedef struct {
    char *data;
    int64_t stride[TU_CONV_AXES];
    int64_t channel;
} tu_conv_view;

/* One problem with its arrays. For the filter's gradient, y holds the output's gradient. */
typedef struct {
    tu_conv_problem problem;
    tu_conv_view x;
    tu_conv_view y;
    tu_tensor *filter;
    const tu_tensor *bias; /* NULL, or one value for each output channel. */
    tu_conv_algorithm algorithm;
    tu_conv_memo *memo; /* May be NULL. */
    const tu_finisher
        *finisher; /* May be NULL. For all of y, which is then dense, with its channels last. */
} tu_conv_job;

static inline const tu_conv_loops *tu_conv_loops_for(const tu_conv_problem *problem)
{
    return problem->dtype == TU_F32 ? tu_conv_f32_kernel() : tu_conv_f64_kernel();
}

/* The bytes of so many elements. */
static inline int64_t tu_conv_bytes(const tu_conv_problem *problem, int64_t count)
{
    return count * (problem->dtype == TU_F32 ? 4 : 8);
}

static inline double tu_conv_epsilon(const tu_conv_problem *problem)
{
    return problem->dtype == TU_F32 ? 0x1p-23 : 0x1p-52;
}

/* A count of channels or pixels, rounded up to whole vectors. */
static inline int64_t tu_conv_padded(const tu_conv_problem *problem, int64_t count)
{
    return tu_round_up(count, tu_conv_loops_for(problem)->lanes);
}

/* The count rounded up to an odd number of cache lines. Things that lie so far apart fall into
 * different sets of the cache. */
static inline int64_t tu_conv_staggered(const tu_conv_problem *problem, int64_t count)
{
    const int64_t line = 64 / tu_conv_bytes(problem, 1);
    return (tu_ceil_div(count, line) | 1) * line;
}

/* How far apart to keep pixels of so many channels. */
static inline int64_t tu_conv_pitch(const tu_conv_problem *problem, int64_t channels)
{
    return tu_conv_bytes(problem, channels) % 256 ? channels : tu_conv_staggered(problem, channels);
}

static inline int64_t tu_conv_extent(const tu_conv_axis *axis)
{
    return (axis->window - 1) * axis->dilation + 1;
}

/* How many coordinates so many consecutive outputs span. */
static inline int64_t tu_conv_span(const tu_conv_axis *axis, int64_t outputs)
{
    return (outputs - 1) * axis->stride + tu_conv_extent(axis);
}

static inline bool tu_conv_is_depthwise(const tu_conv_problem *problem)
{
    return problem->in == 1 && problem->out == 1;
}

int64_t tu_conv_taps(const tu_conv_problem *problem);
int64_t tu_conv_pixels(const tu_conv_problem *problem);

/* The index in the array of the cell that stands at a coordinate, or -1 for a zero. */
int64_t tu_conv_source(const tu_conv_axis *axis, tu_border border, int64_t coordinate);

/* Taps whose numbers differ by the period read the same cells, the gap of outputs apart. */
int64_t tu_conv_tap_period(const tu_conv_axis *axis);
int64_t tu_conv_tap_gap(const tu_conv_axis *axis);

/* Working space for so many elements: uninitialised, or zeroed. */
char *tu_conv_scratch(const tu_conv_problem *problem, int64_t count);
char *tu_conv_zeros(const tu_conv_problem *problem, int64_t count);

#endif
