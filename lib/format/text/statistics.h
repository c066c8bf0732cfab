/* The figures by which a tensor is described. They lie below op/ because terminals show them. */
#ifndef TU_FORMAT_TEXT_STATISTICS_H
#define TU_FORMAT_TEXT_STATISTICS_H

#include "core/tensor.h"

/* Zeroed, it describes no values. All but the last two members are of the finite ones. Long double
 * holds every 64-bit integer, and the square of every double. */
typedef struct {
    int64_t count;
    long double min;
    long double max;
    long double mean;
    long double scatter; /* The sum of squared distances from the mean. */
    int64_t nans;
    int64_t infinities;
} tu_statistics;

void tu_statistics_merge(tu_statistics *into, const tu_statistics *more);

/* Adds a numeric tensor's values, or a complex one's magnitudes, to `channels` sets of figures in
 * turn: 1, or the length of its last axis. The tensor may be stored. */
bool tu_statistics_add(tu_statistics *into, int64_t channels, const tu_tensor *tensor);

/* That of the population, as np.std. */
double tu_statistics_deviation(const tu_statistics *statistics);

#endif
