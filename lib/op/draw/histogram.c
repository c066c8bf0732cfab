#include "op/draw/histogram.h"

#include <float.h>
#include <inttypes.h>

#include "core/log.h"
#include "op/draw/naming.h"

enum { FEWEST_BINS = 10, MOST_CHOSEN_BINS = 100, FEW_WHOLE_NUMBERS = 32, BYTE_VALUES = 256 };

typedef struct {
    tu_scale extent; /* Of those that can be placed. */
    int64_t usable;
    int64_t all;
    bool are_whole;
} survey;

static int64_t repeats_of(const tu_sample_values *sample, int64_t index)
{
    return sample->repeats ? sample->repeats[index] : 1;
}

static survey survey_of(const tu_sample_values *sample, bool is_logarithmic)
{
    survey self = {{INFINITY, -INFINITY, is_logarithmic}, .are_whole = true};
    for (int64_t i = 0; i < sample->count; i++) {
        const double value = sample->values[i];
        self.all += repeats_of(sample, i);
        if (repeats_of(sample, i) == 0 || !isfinite(value) || (is_logarithmic && value <= 0))
            continue;
        self.extent.low = value < self.extent.low ? value : self.extent.low;
        self.extent.high = value > self.extent.high ? value : self.extent.high;
        self.usable += repeats_of(sample, i);
        self.are_whole = self.are_whole && fabs(value) < 0x1p50 && value == (double)(int64_t)value;
    }
    return self;
}

/* Rice's rule. */
static int64_t usual_bins(const survey *seen)
{
    if (seen->extent.low == seen->extent.high)
        return 1;
    return tu_clamp((int64_t)ceil(2 * cbrt((double)seen->usable)), FEWEST_BINS, MOST_CHOSEN_BINS);
}

/* The greatest that divides all differences, such as 257 for 8 bits that were widened to 16. */
static int64_t common_step(const tu_sample_values *sample, double least)
{
    int64_t step = 0;
    for (int64_t i = 0; i < sample->count && step != 1; i++) {
        if (repeats_of(sample, i) == 0 || !isfinite(sample->values[i]))
            continue;
        for (int64_t rest = (int64_t)(sample->values[i] - least); rest > 0;) {
            const int64_t next = step % rest;
            step = rest;
            rest = next;
        }
    }
    return tu_max(step, 1);
}

/* Each gets as many of the numbers that can occur, as some would else stand out for one more. */
static int64_t bins_for_whole_numbers(const tu_sample_values *sample, const survey *seen,
                                      tu_scale *range)
{
    const int64_t span = (int64_t)(seen->extent.high - seen->extent.low) + 1;
    const bool parts_all =
        span <= FEW_WHOLE_NUMBERS || (span <= BYTE_VALUES && seen->usable >= FEWEST_BINS * span);
    const int64_t least = parts_all ? 1 : tu_ceil_div(span, usual_bins(seen));
    const int64_t step = common_step(sample, seen->extent.low);
    const int64_t width = step < 2 * least ? tu_ceil_div(least, step) * step : least;
    const int64_t bins = tu_ceil_div(span, width);
    *range = (tu_scale){seen->extent.low - 0.5, seen->extent.low - 0.5 + (double)(bins * width)};
    return bins;
}

static tu_scale range_of(const survey *seen)
{
    const tu_scale extent = seen->extent;
    if (extent.low < extent.high)
        return extent;
    if (extent.is_logarithmic)
        return seen->usable ? (tu_scale){fmax(extent.low / 2, DBL_TRUE_MIN),
                                         fmin(extent.low * 2, DBL_MAX), true}
                            : (tu_scale){1, 10, true};
    const double margin = fmax(0.5, fabs(extent.low) * FLT_EPSILON);
    return seen->usable
               ? (tu_scale){fmax(extent.low - margin, -DBL_MAX), fmin(extent.low + margin, DBL_MAX)}
               : (tu_scale){0, 1};
}

static double edge_at(tu_scale range, int64_t index, int64_t bins)
{
    if (index == 0 || index == bins)
        return index == 0 ? range.low : range.high;
    const double share = (double)index / (double)bins;
    if (range.is_logarithmic)
        return pow(10, log10(range.low) + (log10(range.high) - log10(range.low)) * share);
    const double step = (range.high - range.low) / (double)bins;
    if (!isnormal(step))
        return range.low * (1 - share) + range.high * share;
    const volatile double offset = (double)index * step; /* Rounded, not fused with the sum. */
    return range.low + offset;
}

/* The last bin has both its edges, and the others their lower one. */
static int64_t bin_of(const double *edges, int64_t bins, double value)
{
    int64_t first = 0;
    for (int64_t count = bins; count > 1; count -= count / 2)
        first += edges[first + count / 2] <= value ? count / 2 : 0;
    return first;
}

static void note_left_out(tu_panel *panel, int64_t all)
{
    int64_t left_out = all;
    for (int64_t i = 0; i < panel->values->count; i++)
        left_out -= ((const int64_t *)panel->values->data)[i];
    tu_note_left_out(panel, left_out, all);
}

bool tu_count_in_bins(const tu_sample_values *sample, int64_t bins, const tu_look *look,
                      tu_panel *panel)
{
    const survey seen = survey_of(sample, look->x_range.is_logarithmic);
    tu_scale range = look->has_x_range ? look->x_range : range_of(&seen);
    panel->counts_whole_numbers =
        bins == 0 && seen.are_whole && seen.usable && !look->has_x_range && !range.is_logarithmic;
    if (bins == 0)
        bins = panel->counts_whole_numbers ? bins_for_whole_numbers(sample, &seen, &range)
               : look->has_x_range         ? tu_max(usual_bins(&seen), FEWEST_BINS)
                                           : usual_bins(&seen);
    panel->x = tu_tensor_new(TU_F64, TU_SHAPE(bins + 1));
    panel->values = tu_tensor_zeros(TU_I64, TU_SHAPE(bins));
    if (!panel->x || !panel->values)
        return false;
    double *edges = panel->x->data;
    int64_t *counts = panel->values->data;
    const bool rounds = sample->are_single && !panel->counts_whole_numbers &&
                        fmax(-range.low, range.high) <= FLT_MAX;
    for (int64_t i = 0; i <= bins; i++)
        edges[i] = rounds ? (float)edge_at(range, i, bins) : edge_at(range, i, bins);
    for (int64_t i = 0; i < sample->count; i++) {
        if (sample->values[i] >= edges[0] && sample->values[i] <= edges[bins])
            counts[bin_of(edges, bins, sample->values[i])] += repeats_of(sample, i);
    }
    for (int64_t i = 0; i < bins; i++)
        tu_explain("from %s to %s: %" PRId64, tu_number_at(panel->x, i).text,
                   tu_number_at(panel->x, i + 1).text, counts[i]);
    note_left_out(panel, seen.all);
    return true;
}

bool tu_count_classes(const tu_sample_values *sample, int64_t classes, tu_panel *panel)
{
    panel->values = tu_tensor_zeros(TU_I64, TU_SHAPE(classes));
    if (!panel->values)
        return false;
    int64_t all = 0;
    for (int64_t i = 0; i < sample->count; i++) {
        const double value = sample->values[i];
        all += repeats_of(sample, i);
        if (value >= 0 && value < (double)classes && value == floor(value))
            ((int64_t *)panel->values->data)[(int64_t)value] += repeats_of(sample, i);
    }
    note_left_out(panel, all);
    return true;
}
