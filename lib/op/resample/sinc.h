/* The filter for a change of rate: a sinc under a Kaiser window, as a table of its phases. */
#ifndef TU_OP_RESAMPLE_SINC_H
#define TU_OP_RESAMPLE_SINC_H

#include "core/tensor.h"

/* The taps for a place begin taps / 2 - 1 samples before the last sample that is not after it.
 *
 * Without a period, the table has a row of taps for each place p / phases, up to p = phases.
 * With one, it has the panels of kernel/dots.h, with a column for each place p * period / phases.
 * A panel's rows are the samples from the first tap of its first column on. */
typedef struct {
    double stretch; /* How many samples make one of the lower rate; at least 1. */
    int64_t phases;
    int64_t period;
    tu_dtype dtype; /* f32 or f64. */
} tu_sinc;

int64_t tu_sinc_taps(double stretch);
int64_t tu_sinc_panel_depth(const tu_sinc *sinc);
int64_t tu_sinc_weights(const tu_sinc *sinc);

/* With so many phases, a straight line between two rows is as good as the filter. */
int64_t tu_sinc_fine_phases(double stretch);

/* It lasts at least as long as the scope. */
const void *tu_sinc_table(const tu_sinc *sinc);

#endif
