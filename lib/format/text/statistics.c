#include "format/text/statistics.h"

#include <math.h>

#include "core/element.h"
#include "core/stored.h"
#include "core/threads.h"
#include "kernel/cast.h"
#include "kernel/survey.h"

enum { BLOCK = 2048, MOST_BLOCKS_AT_ONCE = 16, MOST_TASKS = 64, LEAST_TASK = 1 << 16 };

/* Chan, Golub and LeVeque's pairwise update, which never subtracts large sums. */
void tu_statistics_merge(tu_statistics *into, const tu_statistics *more)
{
    into->nans += more->nans;
    into->infinities += more->infinities;
    if (more->count == 0)
        return;
    if (into->count == 0 || more->min < into->min)
        into->min = more->min;
    if (into->count == 0 || more->max > into->max)
        into->max = more->max;
    const long double share = (long double)more->count / (long double)(into->count + more->count);
    const long double gap = more->mean - into->mean;
    into->scatter += more->scatter + gap * gap * (long double)into->count * share;
    into->mean += gap * share;
    into->count += more->count;
}

double tu_statistics_deviation(const tu_statistics *statistics)
{
    return (double)sqrtl(statistics->scatter / (long double)statistics->count);
}

static void add_value(tu_statistics *into, long double value)
{
    if (isfinite(value))
        tu_statistics_merge(into, &(tu_statistics){1, value, value, value, 0, 0, 0});
    else
        *(isnan(value) ? &into->nans : &into->infinities) += 1;
}

/* Moves the finite values to the front, and counts the others. */
static int64_t set_aside_specials(tu_statistics *into, double *values, int64_t count)
{
    int64_t kept = 0;
    int64_t nans = 0;
    for (int64_t i = 0; i < count; i++) {
        const double value = values[i];
        values[kept] = value;
        kept += isfinite(value) != 0;
        nans += isnan(value) != 0;
    }
    into->nans += nans;
    into->infinities += count - kept - nans;
    return kept;
}

static void add_block(tu_statistics *into, double *values, int64_t count)
{
    const tu_survey_kernels *kernel = tu_survey_kernel();
    tu_extent extent = kernel->extent(values, count);
    if (!isfinite(extent.sum)) {
        count = set_aside_specials(into, values, count);
        if (count == 0)
            return;
        extent = kernel->extent(values, count);
    }
    const double size = fmax(-extent.min, extent.max);
    const bool has_squares_in_range = size == 0 || (size > 1e-130 && size < 1e150);
    for (int64_t i = 0; !has_squares_in_range && i < count; i++)
        add_value(into, values[i]);
    if (!has_squares_in_range)
        return;
    /* Rounding must not give a constant any deviation. */
    const double mean = fmin(fmax(extent.sum / (double)count, extent.min), extent.max);
    tu_statistics_merge(into, &(tu_statistics){count, extent.min, extent.max, mean,
                                               kernel->scatter(values, count, mean), 0, 0});
}

typedef struct {
    const tu_tensor *tensor;
    int64_t channels;
    int64_t rows_per_task;
    tu_statistics *results; /* For each task and channel. */
} survey;

/* False if doubles cannot hold the values. */
static bool widen(const tu_tensor *tensor, int64_t first, int64_t count, double *values)
{
    const char *data = (const char *)tensor->data + (size_t)first * tensor->item_size;
    if (!tu_is_complex(tensor->dtype))
        return tu_cast_kernel()->widen(tensor->dtype, data, values, count);
    tu_cast_kernel()->widen(tu_real_dtype(tensor->dtype), data, values, 2 * count);
    for (int64_t i = 0; i < count; i++) {
        const bool is_nan = isnan(values[2 * i]) || isnan(values[2 * i + 1]);
        values[i] = is_nan ? NAN : hypot(values[2 * i], values[2 * i + 1]);
    }
    return true;
}

static void add_rows(const survey *job, tu_range rows, double *values, tu_statistics *into)
{
    const int64_t channels = job->channels;
    const int64_t count = rows.end - rows.begin;
    if (!widen(job->tensor, rows.begin * channels, count * channels, values)) {
        for (int64_t i = rows.begin * channels; i < rows.end * channels; i++)
            add_value(&into[i % channels], tu_exact_at(job->tensor, i));
        return;
    }
    double column[BLOCK];
    for (int64_t channel = 0; channel < channels; channel++) {
        for (int64_t i = 0; channels > 1 && i < count; i++)
            column[i] = values[i * channels + channel];
        add_block(&into[channel], channels > 1 ? column : values, count);
    }
}

static bool survey_rows(void *context, tu_range rows)
{
    const survey *job = context;
    const int64_t step = tu_clamp(BLOCK * MOST_BLOCKS_AT_ONCE / job->channels, 1, BLOCK);
    double *values = tu_scratch((size_t)(2 * step * job->channels) * sizeof *values);
    tu_statistics *into = job->results + rows.begin / job->rows_per_task * job->channels;
    for (int64_t row = rows.begin; values && row < rows.end; row += step)
        add_rows(job, (tu_range){row, tu_min(row + step, rows.end)}, values, into);
    return values;
}

typedef struct {
    tu_statistics *into;
    int64_t channels;
} totals;

static bool add_slab(void *context, tu_tensor *tensor, const tu_section *section)
{
    (void)section;
    tu_statistics *into = ((const totals *)context)->into;
    const int64_t channels = ((const totals *)context)->channels;
    const int64_t rows = tensor->count / channels;
    const int64_t tasks = tu_clamp(tu_min(tensor->count / LEAST_TASK, rows / 256), 1, MOST_TASKS);
    survey job = {tensor, channels, tu_ceil_div(rows, tasks),
                  tu_alloc((size_t)(tasks * channels), sizeof(tu_statistics))};
    if (!job.results || !tu_parallel_ranges(rows, job.rows_per_task, survey_rows, &job))
        return false;
    for (int64_t i = 0; i < tasks * channels; i++)
        tu_statistics_merge(&into[i % channels], &job.results[i]);
    return true;
}

bool tu_statistics_add(tu_statistics *into, int64_t channels, const tu_tensor *tensor)
{
    if (tensor->count == 0)
        return true;
    const int64_t most = TU_LEAST_CUT / (int64_t)tensor->item_size;
    const tu_cuts cuts = tu_cuts_of(&tensor->shape, most, channels > 1);
    return tu_each_slab(tensor, &cuts, add_slab, &(totals){into, channels});
}
