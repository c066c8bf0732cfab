#include "op/resample/sinc.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "core/scope.h"
#include "kernel/dots.h"

/* By Kaiser's formulas, these pass 0.9 of the lower rate's band, and stop all beyond that band by
 * about 120 dB. The reach is in samples of that rate. */
#define REACH 80.0
#define CUTOFF 0.95
#define BETA 12.3

enum { FINE_PHASES = 1024, BESSEL_TERMS = 24, MOST_KEPT = 16, LARGEST_KEPT = 4 << 20, LINE = 64 };

int64_t tu_sinc_taps(double stretch)
{
    return tu_round_up(2 * (int64_t)ceil(REACH * stretch), TU_DOT_BLOCK);
}

int64_t tu_sinc_panel_depth(const tu_sinc *sinc)
{
    return tu_sinc_taps(sinc->stretch) +
           tu_ceil_div((TU_PANEL_WIDTH - 1) * sinc->period, sinc->phases);
}

int64_t tu_sinc_weights(const tu_sinc *sinc)
{
    return sinc->period ? tu_round_up(sinc->phases, TU_PANEL_WIDTH) * tu_sinc_panel_depth(sinc)
                        : (sinc->phases + 1) * tu_sinc_taps(sinc->stretch);
}

int64_t tu_sinc_fine_phases(double stretch)
{
    return (int64_t)ceil(FINE_PHASES / stretch);
}

/* I0(BETA sqrt(s)) - 1 for a block of s, by its series. Without the 1 the window ends at 0, so it
 * does not matter whether rounding takes a tap at its very edge. */
static void bessel(const double *restrict s, double *restrict sums)
{
    memset(sums, 0, TU_DOT_BLOCK * sizeof *sums);
    for (int term = BESSEL_TERMS; term > 0; term--) {
        const double factor = BETA * BETA / (4 * term * term);
        for (int k = 0; k < TU_DOT_BLOCK; k++)
            sums[k] = (sums[k] + 1) * (s[k] * factor);
    }
}

/* A block of taps, the first of which lies `start` samples from the place. */
static void weigh_block(double start, double stretch, double scale, double *weights)
{
    double inside[TU_DOT_BLOCK];
    for (int k = 0; k < TU_DOT_BLOCK; k++) {
        const double part = (start + k) / (REACH * stretch);
        inside[k] = fabs(part) < 1 ? 1 - part * part : 0;
    }
    bessel(inside, weights);
    /* Each sine follows from the two before it. */
    const double turn = M_PI * CUTOFF / stretch;
    const double twice_cosine = 2 * cos(turn);
    double last = sin(turn * (start - 1));
    double sine = sin(turn * start);
    for (int k = 0; k < TU_DOT_BLOCK; k++) {
        const double distance = start + k;
        const double next = twice_cosine * sine - last;
        weights[k] *= scale * (fabs(distance) < 1e-9 ? turn : sine / distance);
        last = sine;
        sine = next;
    }
}

/* The taps for the place phase / phases go to every `step` weights of the table, from `at` on. */
static void fill_taps(const tu_sinc *sinc, int64_t phase, void *table, int64_t at, int64_t step)
{
    const int64_t half = tu_sinc_taps(sinc->stretch) / 2;
    double weights[TU_DOT_BLOCK];
    bessel((double[TU_DOT_BLOCK]){1}, weights);
    const double scale = 1 / (M_PI * weights[0]);
    for (int64_t tap = 1 - half; tap <= half; tap += TU_DOT_BLOCK) {
        weigh_block((double)tap - (double)phase / (double)sinc->phases, sinc->stretch, scale,
                    weights);
        for (int k = 0; k < TU_DOT_BLOCK; k++, at += step) {
            if (sinc->dtype == TU_F64)
                ((double *)table)[at] = weights[k];
            else
                ((float *)table)[at] = (float)weights[k];
        }
    }
}

static void fill_table(const tu_sinc *sinc, void *table, size_t size)
{
    if (!sinc->period) {
        for (int64_t phase = 0; phase <= sinc->phases; phase++)
            fill_taps(sinc, phase, table, phase * tu_sinc_taps(sinc->stretch), 1);
        return;
    }
    memset(table, 0, size);
    const int64_t depth = tu_sinc_panel_depth(sinc);
    for (int64_t i = 0; i < sinc->phases; i++) {
        const int64_t column = i % TU_PANEL_WIDTH;
        const int64_t first = i - column;
        const int64_t row = i * sinc->period / sinc->phases - first * sinc->period / sinc->phases;
        fill_taps(sinc, i * sinc->period % sinc->phases, table,
                  first * depth + row * TU_PANEL_WIDTH + column, TU_PANEL_WIDTH);
    }
}

/* A table costs more than a short sound does, so the first few stay for good. NULL for others. */
static const void *kept_table(const tu_sinc *sinc, size_t size)
{
    static struct {
        tu_sinc sinc;
        void *table;
    } kept[MOST_KEPT];
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    const void *found = NULL;
    pthread_mutex_lock(&lock);
    for (int i = 0; !found && i < MOST_KEPT; i++) {
        if (!kept[i].table && (kept[i].table = aligned_alloc(LINE, size))) {
            kept[i].sinc = *sinc;
            fill_table(sinc, kept[i].table, size);
        }
        const tu_sinc *own = &kept[i].sinc;
        if (own->stretch == sinc->stretch && own->phases == sinc->phases &&
            own->period == sinc->period && own->dtype == sinc->dtype)
            found = kept[i].table;
    }
    pthread_mutex_unlock(&lock);
    return found;
}

const void *tu_sinc_table(const tu_sinc *sinc)
{
    const size_t size = (size_t)tu_sinc_weights(sinc) * tu_dtype_size(sinc->dtype);
    const void *kept = size <= LARGEST_KEPT ? kept_table(sinc, size) : NULL;
    void *table = kept ? NULL : tu_scratch(size);
    if (table)
        fill_table(sinc, table, size);
    return kept ? kept : table;
}
