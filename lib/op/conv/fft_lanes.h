/* Small transforms with a channel in each lane, for layers and for depthwise filters. */
#ifndef TU_OP_CONV_FFT_LANES_H
#define TU_OP_CONV_FFT_LANES_H

#include "op/conv/fft.h"

typedef struct {
    tu_conv_run *run;
    tu_grid grid;
    int64_t pairs;
    int64_t volume;
    tu_fft_line lines[TU_CONV_AXES];
    const char *filter;
} tu_lanes;

bool tu_lanes_plan(tu_lanes *self, tu_conv_run *run);

/* The cycles that one vector of channels of a pair takes, to or from its spectrum. */
double tu_lanes_cost(const tu_conv_run *run, const tu_fft_tile *tile, const tu_conv_view *view,
                     int64_t channels);

/* A spectrum: a complex vector for each frequency, in C order, `step` of them apart. */
typedef struct {
    char *data;
    int64_t step;
} tu_spectrum;

/* One thread's working space, and the pair of tiles that it is at. */
typedef struct {
    const tu_lanes *plan;
    char *tile;
    char *scratch;
    char *peaks; /* For each lane, of the tiles that were read since the last test. */
    int tiles;   /* 2, or 1 for the odd one at the end. */
    tu_box boxes[2];
    tu_patch patches[2];
} tu_lanes_worker;

bool tu_lanes_worker_start(tu_lanes_worker *worker, const tu_lanes *plan);
bool tu_lanes_worker_move(tu_lanes_worker *worker, int64_t pair);

/* Each takes the channels from the range's start on: a vector of them, or those there are. */
void tu_lanes_from_input(const tu_lanes_worker *worker, tu_range channels, tu_spectrum to);
void tu_lanes_from_output(const tu_lanes_worker *worker, tu_range channels, tu_spectrum to);
void tu_lanes_from_filter(const tu_lanes_worker *worker, const tu_tensor *filter, int64_t row,
                          tu_range columns, tu_spectrum to);

/* Has those tiles tested (op/conv/doubt.h): of the input, or of the output's gradient. The groups
 * are one, or one for each lane. */
bool tu_lanes_test(const tu_lanes_worker *worker, tu_range groups, bool is_input);

/* This one adds the bias, to the spectrum. */
void tu_lanes_to_output(const tu_lanes_worker *worker, tu_range channels, tu_spectrum from);
void tu_lanes_to_filter(const tu_lanes_worker *worker, const tu_tensor *filter, int64_t row,
                        tu_range columns, tu_spectrum from);

#endif
