/* The one problem that every normalisation comes down to, and the two ways to solve it. */
#ifndef TU_OP_LAYER_NORM_METHOD_H
#define TU_OP_LAYER_NORM_METHOD_H

#include "core/tape.h"

/* x has these five axes, none empty. Each sample has a mean and a variance for each group, and
 * each member of a group is a channel, with a weight and a bias. */
typedef struct {
    int64_t samples;
    int64_t before;
    int64_t groups;
    int64_t members;
    int64_t after;
    double epsilon;
    bool centres;
} tu_norm_problem;

/* The tensors are all f32 or all f64. The result is recorded on the tape. */
typedef tu_tensor *tu_norm_method(const tu_norm_problem *problem, tu_tensor *x, tu_tensor *weight,
                                  tu_tensor *bias);

/* The first takes only samples that are one group of members, and reads each from memory once. */
tu_norm_method tu_normalise_rows, tu_normalise_tiles;

#endif
