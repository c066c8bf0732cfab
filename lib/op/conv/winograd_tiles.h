/* Winograd's F(4x4, 3x3) takes a tile to 36 points and back. The taps of a third axis count as
 * further input channels, and each phase of a dilation has tiles of its own. */
#ifndef TU_OP_CONV_WINOGRAD_TILES_H
#define TU_OP_CONV_WINOGRAD_TILES_H

#include "op/conv/pack.h"

enum { TU_WINOGRAD_TILE = 4, TU_WINOGRAD_POINTS = 36, TU_WINOGRAD_TAPS = 9 };

/* A small filter is transformed once, and each box is a batch that a thread takes through the
 * cache. A large one is streamed: the threads share a batch of many boxes, and transform each piece
 * of the filter as they come to it. */
typedef struct {
    tu_conv_run *run;
    int64_t depth; /* Input channels of all planes. */
    bool is_streamed;
    tu_conv_problem phase; /* With the outputs of the first phase. */
    tu_grid grid;
    int64_t boxes; /* Of one group, as are the batches. */
    int64_t batches;
    int64_t tiles;
} tu_winograd;

tu_winograd tu_winograd_plan(tu_conv_run *run);

/* A matrix for each point, with a row of whole vectors for each tile. */
typedef struct {
    char *data;
    int64_t row;
    int64_t point;
} tu_points;

bool tu_points_new(const tu_conv_problem *problem, tu_points *points, int64_t rows,
                   int64_t channels);

typedef struct {
    const tu_winograd *plan;
    int64_t group;
    tu_range boxes;
    int64_t *first_tile; /* Of each box. */
    int64_t tiles;
    tu_points input;
    tu_points gradient;
} tu_winograd_batch;

/* Transforms a batch's input, and the output's gradient if the run is for that. The index runs over
 * batches and groups. */
bool tu_winograd_read(tu_winograd_batch *batch, const tu_winograd *plan, int64_t index);

/* Takes the points of some of the group's channels to the output. The bias may be NULL. */
bool tu_winograd_write(const tu_winograd_batch *batch, const tu_points *points, tu_range channels,
                       const char *bias);

/* The same product at every point. */
typedef struct {
    const tu_conv_run *run;
    tu_conv_product first;
    int64_t a_point;
    int64_t b_point;
    int64_t c_point;
    int64_t upcoming_point;
} tu_point_products;

/* Fails if one of the tables is NULL. */
bool tu_points_multiply(tu_point_products *products);

bool tu_winograd_filter_gradient(tu_conv_run *run, tu_tensor *gradient);

#endif
