/* Counts values in bins, as numpy.histogram does. */
#ifndef TU_OP_DRAW_HISTOGRAM_H
#define TU_OP_DRAW_HISTOGRAM_H

#include "op/draw/panel.h"

enum { TU_MOST_BINS = 1 << 20 };

typedef struct {
    const double *values;
    const int64_t *repeats; /* How often each occurs, which may be never; NULL for once. */
    int64_t count;
    bool are_single; /* They were f32, as the edges then are. */
} tu_sample_values;

/* Gives a panel its counts, its edges as `x`, and a note of the values that are in no bin. The bins
 * divide the look's `x_range`, else that of the values; with 0 of them, it chooses how many. */
bool tu_count_in_bins(const tu_sample_values *sample, int64_t bins, const tu_look *look,
                      tu_panel *panel);

/* Likewise for each of so many classes, without edges. */
bool tu_count_classes(const tu_sample_values *sample, int64_t classes, tu_panel *panel);

#endif
