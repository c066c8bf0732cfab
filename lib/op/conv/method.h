/* The ways to solve a problem, and the choice among them. */
#ifndef TU_OP_CONV_METHOD_H
#define TU_OP_CONV_METHOD_H

#include <stdatomic.h>

#include "op/conv/box.h"
#include "op/conv/memo.h"

typedef struct tu_conv_method tu_conv_method;

/* A job with the method chosen for it. */
typedef struct {
    const tu_conv_job *job;
    const tu_conv_problem *problem;
    const tu_conv_loops *loops;
    const tu_conv_method *method;
    int64_t tile[TU_CONV_AXES]; /* Of a transform. */
    int64_t fold;               /* Not 0 if a tile on one axis is transformed in rows this long. */

    /* A transform spreads NaN and Inf over its tile. It then sets this, and a direct method goes
     * over the output again, mending only the boxes that hold any. */
    atomic_bool is_tainted;
    bool only_mends;
} tu_conv_run;

struct tu_conv_method {
    const char *name;
    tu_conv_algorithm algorithm;

    /* Estimated cycles of one core, or infinity if it cannot be used. It sets the tile. The
     * constants in these were fitted to timings; `make bench JOBS=sweep` shows how they hold. */
    double (*cost)(tu_conv_run *run);

    bool (*forward)(tu_conv_run *run);

    /* Adds to a zeroed filter, which has a column for each group even if they share one. An
     * FFT leaves it to be normalised. */
    bool (*filter_gradient)(tu_conv_run *run, tu_tensor *gradient);
};

/* The direct and the FFT methods differ in what a vector's lanes hold. */
extern const tu_conv_method tu_direct_layer;     /* Output channels. */
extern const tu_conv_method tu_direct_depthwise; /* Groups of one channel. */
extern const tu_conv_method tu_direct_planes;    /* Neighbouring pixels. */
extern const tu_conv_method tu_gemm_layer;
extern const tu_conv_method tu_winograd_layer;
extern const tu_conv_method tu_fft_layer;
extern const tu_conv_method tu_fft_depthwise;
extern const tu_conv_method tu_fft_planes;

bool tu_winograd_applies(const tu_conv_problem *problem);

/* Picks the cheapest method that the job's algorithm allows. It reads none of the arrays. */
bool tu_conv_choose(const tu_conv_job *job, tu_conv_run *run);

/* Fills y. */
bool tu_conv_forward(const tu_conv_job *job);

/* The gradient of the filter, in the filter's shape. */
tu_tensor *tu_conv_filter_gradient(const tu_conv_job *job);

/* For the methods: the filter in a form of their own, remembered by method and tile. */
tu_tensor *tu_conv_prepared(const tu_conv_run *run, tu_memo_maker *prepare, const void *context);

/* The cycles that it takes to write so many elements of fresh memory, once for all uses. */
double tu_conv_preparation_cost(const tu_conv_problem *problem, double elements);

/* How many pixels of input are gathered for each of output, for the strides. */
double tu_conv_reads_per_output(const tu_conv_problem *problem);

/* The cycles that gathering or scattering takes for each element of a view. */
double tu_conv_copy_cost(const tu_conv_run *run, const tu_conv_view *view, int64_t channels);

#endif
