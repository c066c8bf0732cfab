/* What the methods that sum over taps share: a box's input as tables of offsets. */
#ifndef TU_OP_CONV_DIRECT_H
#define TU_OP_CONV_DIRECT_H

#include "op/conv/pack.h"
#include "op/conv/patch.h"

typedef enum {
    TU_READS_SCALARS,  /* One channel at a time. */
    TU_READS_CHANNELS, /* Vectors of channels. */
    TU_READS_PIXELS,   /* Vectors of neighbouring pixels of one channel. */
} tu_reading;

/* Tap t of a group's channel c, for position r, is at data[positions[r] + taps[t * in + c]]. With
 * vectors of pixels, the positions are the vectors that cover each row. */
typedef struct {
    const char *data;
    int64_t channel;             /* From one to the next. */
    int64_t count[TU_CONV_AXES]; /* Of positions. */
    const int64_t *positions;
    const int64_t *taps;
} tu_box_input;

/* The table of taps, in a patch that lies in this view. The scope owns it. */
const int64_t *tu_tap_offsets(const tu_conv_problem *problem, int64_t *const tap_at[TU_CONV_AXES],
                              const tu_conv_view *view);

/* Makes so many channels, from the first on, readable in that way; by a copy if need be. */
bool tu_box_input_make(tu_box_input *input, const tu_conv_run *run, const tu_box *box,
                       tu_reading reading, tu_range channels);

/* A method's state for one run. */
typedef struct tu_direct {
    tu_conv_run *run;
    tu_grid grid;
    const char *filter;
    const char *bias;

    /* Computes a box into a view whose channels are contiguous, unless it reads pixels. */
    bool (*compute)(const struct tu_direct *self, const tu_box *box, const tu_conv_view *y);
    tu_reading reading;
    const void *plan; /* Whatever else the method needs. */
} tu_direct;

/* Computes every box, or every box that needs mending. */
bool tu_direct_forward(tu_direct *self);

/* A box of the output's gradient as dense rows of whole vectors, one for each pixel. */
bool tu_direct_gradient_rows(const tu_conv_run *run, const tu_box *box, tu_range channels,
                             tu_conv_view *rows);

#endif
