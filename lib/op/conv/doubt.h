/* A transform gives every output of a tile an error in proportion to the tile's peak: the largest
 * magnitude that went through it. That is harmless where each window holds a value of about that
 * size. The methods have this tested as they read a tile, and op/conv/mend.h sees to the rest. */
#ifndef TU_OP_CONV_DOUBT_H
#define TU_OP_CONV_DOUBT_H

#include <pthread.h>

#include "core/array.h"
#include "op/conv/method.h"

/* A value is quiet if the peak is more than this many times as large. */
enum { TU_QUIET_RATIO = 1024 };

/* From best to worst. */
typedef enum {
    TU_TILE_EVEN,
    TU_TILE_HOLLOW, /* Some windows may hold only zeros. */
    TU_TILE_UNEVEN, /* Some may be quiet, or the transform may have overflowed. */
} tu_verdict;

/* The outputs of one group that came from one tile. */
typedef struct {
    tu_box box;
    int64_t group;
    double peak;
    tu_verdict verdict;
    bool may_be_whole; /* Whether all that was seen of both operands is whole numbers. */
} tu_doubt;

/* Along an axis, `outputs` outputs that lie `gap` apart have the last `taps` taps of the first in
 * common, or more. What these read is a cell, and every window holds one. */
typedef struct {
    int64_t outputs;
    int64_t gap;
    int64_t taps;
} tu_cell_size;

/* An array as the test sees it. */
typedef struct {
    tu_conv_problem problem;
    tu_conv_view view;
    tu_cell_size cells[TU_CONV_AXES];
} tu_evidence;

typedef struct {
    tu_verdict verdict; /* That no tile is better than. */
    bool is_whole;
    bool has_holes; /* Whether many taps are zero. This and the next come from a sample. */
    bool has_negatives;
} tu_filter_facts;

struct tu_doubts {
    tu_evidence x;
    tu_evidence dy;
    int64_t apart[TU_CONV_AXES]; /* From one output of a box to the next. */
    tu_filter_facts filter;

    /* For the filter's gradient only the worst of the tiles is kept. */
    _Atomic tu_verdict worst;
    atomic_bool has_fractions;

    pthread_mutex_t lock;
    TU_ARRAY(tu_doubt) list;
};

/* Gives the run its doubts, which the scope owns. */
bool tu_doubts_start(tu_conv_run *run);

/* Whether the filter alone makes it likely that outputs will need mending. */
static inline bool tu_filter_is_in_doubt(const tu_conv_run *run)
{
    return run->doubts &&
           (run->doubts->filter.verdict != TU_TILE_EVEN || run->doubts->filter.is_whole);
}

/* Tests the input of a box of one group, if the run has doubts. There is either one peak for all of
 * the group's channels, or one for each. */
bool tu_doubt_input(const tu_conv_run *run, const tu_box *box, int64_t group, const double *peaks,
                    int64_t count);

/* The same for some channels of the output's gradient. */
void tu_doubt_gradient(const tu_conv_run *run, const tu_box *box, tu_range channels, double peak);

#endif
