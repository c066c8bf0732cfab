/* The ways to solve a problem, and the choice among them. */
#ifndef TU_OP_CONV_METHOD_H
#define TU_OP_CONV_METHOD_H

#include <stdatomic.h>

#include "op/conv/filter.h"
#include "op/conv/memo.h"

typedef struct tu_conv_method tu_conv_method;
typedef struct tu_doubts tu_doubts;

/* A job with the method chosen for it. */
typedef struct {
    const tu_conv_job *job;
    const tu_conv_problem *problem;
    const tu_conv_loops *loops;
    const tu_conv_method *method;
    bool is_gradient;           /* Whether the cost is that of the filter's gradient. */
    int64_t tile[TU_CONV_AXES]; /* Of a transform. */
    int64_t fold;               /* Not 0 if a tile on one axis is transformed in rows this long. */
    double cycles;
    tu_doubts *doubts; /* What a transform finds in its tiles; NULL if nobody asks. */

    /* If this is set, a direct method goes over the output again, mending only the boxes that hold
     * NaN or Inf. */
    atomic_bool is_tainted;
    bool only_mends;

    bool finishes_boxes; /* A method sets this if it gives each box to tu_conv_finish_box. */
    const tu_epilogue *epilogue; /* And this, if its kernel does the finisher's work instead. */
} tu_conv_run;

struct tu_conv_method {
    const char *name;
    tu_conv_algorithm algorithm; /* TU_CONV_AUTO if no other may take it. */

    /* Estimated cycles of one core, or infinity if it cannot be used. It sets the tile. The
     * constants in these were fitted to timings; `make bench JOBS=sweep` shows how they hold. */
    double (*cost)(tu_conv_run *run);

    bool (*forward)(tu_conv_run *run);

    /* Fills an arranged filter, which has a column for each group even if they share one. An FFT
     * leaves it to be normalised. NULL if the method has none. */
    bool (*filter_gradient)(tu_conv_run *run, tu_tensor *gradient);

    /* A bound on a transform's error, in epsilons of the input's peak times the filter's gain. It
     * is 0 where an output's error comes from its own window alone. */
    double noise;
};

/* The direct and the FFT methods differ in what a vector's lanes hold. */
extern const tu_conv_method tu_direct_layer;     /* Output channels. */
extern const tu_conv_method tu_direct_depthwise; /* Groups of one channel. */
extern const tu_conv_method tu_direct_planes;    /* Neighbouring pixels. */
extern const tu_conv_method tu_direct_rows;      /* Part of a row, under a plain kernel. */
extern const tu_conv_method tu_separable_rows;
extern const tu_conv_method tu_gemm_layer;
extern const tu_conv_method tu_winograd_layer;
extern const tu_conv_method tu_fft_layer;
extern const tu_conv_method tu_fft_depthwise;
extern const tu_conv_method tu_fft_planes;

enum { TU_CONV_METHODS = 10 };
extern const tu_conv_method *const tu_conv_methods[TU_CONV_METHODS];

/* Whether --algo winograd takes the problem. */
bool tu_winograd_applies(const tu_conv_problem *problem);

/* Picks the cheapest method that the algorithm allows. It reads neither x nor y, and the filter may
 * be NULL. */
bool tu_conv_choose(const tu_conv_job *job, tu_conv_algorithm algorithm, bool is_gradient,
                    tu_conv_run *run);

/* The arranged gradient by the run's method, as it comes. */
tu_tensor *tu_conv_run_gradient(tu_conv_run *run);

/* The gain of each column of a filter in f64. The scope owns them. */
const double *tu_conv_gains(const tu_tensor *filter, int64_t columns);

/* Fills y. */
bool tu_conv_forward(const tu_conv_job *job);

/* The gradient of the filter, in the filter's shape. */
tu_tensor *tu_conv_filter_gradient(const tu_conv_job *job);

/* For the methods: hands a box that has all of its channels to the job's finisher, if there is one
 * and the run `finishes_boxes`. */
bool tu_conv_finish_box(const tu_conv_run *run, const tu_box *box);

/* For the methods: the job's epilogue, or NULL if there is none that the kernel can take. */
const tu_epilogue *tu_conv_epilogue(const tu_conv_job *job, bool can_add);

/* For the methods: the filter in a form of their own, remembered by method and tile. */
tu_tensor *tu_conv_prepared(const tu_conv_run *run, tu_memo_maker *prepare, const void *context);

/* The cycles that it takes to write so many elements of fresh memory, once for all uses. */
double tu_conv_preparation_cost(const tu_conv_problem *problem, double elements);

/* How many pixels of input are gathered for each of output, for the strides. */
double tu_conv_reads_per_output(const tu_conv_problem *problem);

/* The same with the margins that each box of a grid reads. */
double tu_conv_reads_per_box(const tu_conv_problem *problem, const tu_grid *grid);

/* The outer caches are no faster for vectors of over 32 bytes. These are what a vector, and an
 * element, count for in a step that moves data through them. */
double tu_conv_vector_width(const tu_conv_run *run);
double tu_conv_vector_share(const tu_conv_run *run);

/* The cycles that gathering or scattering takes for each element of a view. */
double tu_conv_copy_cost(const tu_conv_run *run, const tu_conv_view *view, int64_t channels);

#endif
