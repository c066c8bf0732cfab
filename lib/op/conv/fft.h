/* What the FFT methods share. They work by overlap-save on tiles whose sides have no prime factor
 * above 5. The filter is real, so two real tiles go through one complex transform, as its real
 * and its imaginary part, and come out apart again. */
#ifndef TU_OP_CONV_FFT_H
#define TU_OP_CONV_FFT_H

#include "op/conv/pack.h"
#include "op/conv/patch.h"

enum { TU_FFT_NOISE = 6 }; /* As in tu_conv_method. */

bool tu_fft_plan_line(const tu_conv_problem *problem, int64_t length, tu_fft_line *line);

/* The cycles that a transform of this length takes for each complex vector. */
double tu_fft_line_cost(int64_t length);

/* How much slower work is when it ranges over so many bytes. */
double tu_fft_cache_factor(double bytes);

/* The least length from `least` on that is a multiple of `unit` and can be transformed. */
int64_t tu_fft_length(int64_t least, int64_t unit);

/* How many outputs a tile of this length gives on an axis. */
int64_t tu_fft_outputs(const tu_conv_problem *problem, int axis, int64_t length);

/* The boxes of output that the run's tiles give. */
tu_grid tu_fft_grid(const tu_conv_run *run);

/* A tile under consideration. */
typedef struct {
    int64_t size[TU_CONV_AXES];
    double volume;
    double per_image; /* How many of them cover one image. */
    double line_cost; /* Summed over the axes. */
} tu_fft_tile;

typedef double tu_fft_estimate(const tu_conv_run *run, const tu_fft_tile *tile);

/* Gives the run the tile with the lowest estimate, which it returns. Sides are whole units. */
double tu_fft_choose_tile(tu_conv_run *run, const int64_t unit[TU_CONV_AXES],
                          tu_fft_estimate *estimate);

/* Values that stand at regular steps in a tile: the filter's taps, or a box of outputs. */
typedef struct {
    tu_conv_view values;
    int64_t count[TU_CONV_AXES];
    int64_t step[TU_CONV_AXES];
} tu_lattice;

/* The taps of one row and from one column on, in a filter or its gradient. */
tu_lattice tu_lattice_of_taps(const tu_conv_problem *problem, const tu_tensor *filter, int64_t row,
                              int64_t column);
tu_lattice tu_lattice_of_outputs(const tu_conv_run *run, const tu_box *box, int64_t channel);

/* The lattice's places in a tile. */
tu_conv_view tu_lattice_places(const tu_lattice *lattice, const tu_conv_view *tile);

/* The transforms are unscaled, so the filter, or its gradient, is divided by the tile's volume. */
tu_tensor *tu_fft_normalised(const tu_conv_run *run, tu_tensor *filter);

/* Adds the bias of `count` channels, if there is one, to the first lanes of a spectrum's start. */
void tu_fft_add_bias(const tu_conv_run *run, int64_t channel, int64_t count, char *spectrum);

/* Lines of complex vectors that lie so many complex vectors apart. */
tu_lines tu_fft_lines(const tu_conv_run *run, char *data, int64_t step, int64_t line);

/* The inverse transform is the forward one with the two parts exchanged. */
void tu_fft_run(const tu_conv_run *run, const tu_fft_line *line, tu_lines in, tu_lines out,
                int64_t count, bool is_inverse, void *scratch);

#endif
