#include "op/fft/plans.h"

#include <pthread.h>

typedef struct {
    tu_fft_kind kind;
    tu_dtype precision;
    int64_t points;
    tu_fft_plan *plan;
} entry;

/* The oldest makes way, so a stream of ever new lengths does not fill memory with tables. */
static entry kept[16];
static size_t oldest;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static tu_fft_plan *find_or_make(entry wanted)
{
    for (size_t i = 0; i < TU_COUNT(kept); i++) {
        if (kept[i].plan && kept[i].kind == wanted.kind && kept[i].precision == wanted.precision &&
            kept[i].points == wanted.points)
            return tu_adopt(tu_retain(kept[i].plan));
    }
    wanted.plan = tu_retain(tu_fft_plan_new(&(tu_fft_layout){.kind = wanted.kind,
                                                             .precision = wanted.precision,
                                                             .rank = 1,
                                                             .axes = {{wanted.points, 1, 1}}}));
    if (wanted.plan) {
        tu_release(kept[oldest].plan);
        kept[oldest] = wanted;
        oldest = (oldest + 1) % TU_COUNT(kept);
    }
    return wanted.plan;
}

tu_fft_plan *tu_fft_line_plan(tu_fft_kind kind, tu_dtype precision, int64_t points)
{
    pthread_mutex_lock(&lock);
    tu_fft_plan *plan = find_or_make((entry){kind, precision, points, NULL});
    pthread_mutex_unlock(&lock);
    return plan;
}
