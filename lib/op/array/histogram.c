#include "op/array/histogram.h"

#include <inttypes.h>
#include <math.h>

#include "core/element.h"
#include "core/tape.h"
#include "op/array/reduce.h"
#include "op/array/search.h"
#include "op/array/select.h"
#include "op/array/take.h"
#include "op/array/unique.h"
#include "op/cast.h"
#include "op/layout.h"

enum {
    BLOCK = 1 << 12,
    ELEMENTS_PER_TASK = 1 << 17,
    SLAB_ELEMENTS = 1 << 22,
    MOST_WHOLE_BINS = 1 << 20,
};

static bool each_slab(const tu_tensor *x, tu_slab_taker *take, void *context)
{
    if (x->count == 0)
        return true;
    const tu_cuts cuts = tu_cuts_of(&x->shape, SLAB_ELEMENTS, 0);
    return tu_each_slab(x, &cuts, take, context);
}

typedef struct {
    double low;
    double high;
} span;

static bool widen_span(void *context, tu_tensor *slab, const tu_section *section)
{
    (void)section;
    span *all = context;
    const tu_tensor *least = tu_least(tu_term_of(slab), ~0U);
    const tu_tensor *greatest = tu_greatest(tu_term_of(slab), ~0U);
    if (!least || !greatest)
        return false;
    const span own = {tu_real_at(least, 0), tu_real_at(greatest, 0)};
    *all = (span){fmin(all->low, own.low), fmax(all->high, own.high)};
    return (isfinite(own.low) && isfinite(own.high)) ||
           tu_fail("NaN or infinity leaves it no range; choose the others by x[isfinite(x)]");
}

static bool find_span(const tu_tensor *x, span *found)
{
    *found = x->count > 0 ? (span){INFINITY, -INFINITY} : (span){0, 1};
    return each_slab(x, widen_span, found);
}

static double rounded(double value, tu_dtype dtype)
{
    return dtype == TU_F32 ? (float)value : value;
}

/* np.linspace, rounding each step to the type `work`: values on an edge show the least change. */
static tu_tensor *even_edges(span range, int64_t bins, tu_dtype work, tu_dtype dtype)
{
    if (bins < 1 || bins > INT32_MAX)
        return tu_fail_null("there cannot be %" PRId64 " bins", bins);
    if (range.low == range.high)
        range = (span){rounded(range.low - 0.5, work), rounded(range.high + 0.5, work)};
    const double step = rounded(rounded(range.high - range.low, work) / (double)bins, work);
    if (!(step >= 0 && step < INFINITY))
        return tu_fail_null("the range must rise and be finite, not go from %g to %g", range.low,
                            range.high);
    tu_tensor *edges = tu_tensor_new(TU_F64, TU_SHAPE(bins + 1));
    for (int64_t i = 0; edges && i <= bins; i++)
        ((double *)edges->data)[i] =
            i == bins ? range.high : fmin(rounded((double)i * step, work) + range.low, range.high);
    return tu_convert(edges, dtype);
}

static tu_dtype edge_dtype(tu_dtype dtype)
{
    return tu_is_float(dtype) ? tu_compute_dtype(dtype) : TU_F64;
}

typedef struct {
    const tu_term *edges; /* With its value, which is f64 if they are even. */
    bool are_even;
    int64_t bins;
    atomic_llong *totals;
    const tu_tensor *slab;
} binning;

/* A guess from the width, which the edges then correct. */
static tu_tensor *place_evenly(const binning *self, tu_tensor *x)
{
    const tu_tensor *wide = tu_convert(x, TU_F64);
    tu_tensor *places = wide ? tu_tensor_new(TU_I64, &x->shape) : NULL;
    if (!places)
        return NULL;
    const double *edges = self->edges->tensor->data;
    const int64_t last = self->bins - 1;
    const span range = {edges[0], edges[self->bins]};
    const double scale = (double)self->bins / (range.high - range.low);
    for (int64_t i = 0, count = x->count; i < count; i++) {
        const double value = ((const double *)wide->data)[i];
        int64_t bin = TU_NOWHERE;
        if (value >= range.low && value <= range.high) {
            const double guess = (value - range.low) * scale;
            bin = guess < (double)last ? (int64_t)guess : last;
            while (value < edges[bin])
                bin--;
            while (bin < last && value >= edges[bin + 1])
                bin++;
        }
        ((int64_t *)places->data)[i] = bin;
    }
    return places;
}

static tu_tensor *place_by_search(const binning *self, tu_tensor *x)
{
    tu_term edges = *self->edges;
    tu_term last = edges;
    last.tensor = tu_tensor_view(edges.tensor, self->bins, TU_SHAPE(1));
    if (!last.tensor)
        return NULL;
    last.shape = last.tensor->shape;
    last.count = 1;
    tu_tensor *places = tu_search_sorted(&edges, tu_term_of(x), true);
    const tu_tensor *beyond = places ? tu_search_sorted(&last, tu_term_of(x), false) : NULL;
    for (int64_t i = 0; beyond && i < x->count; i++) {
        int64_t *place = (int64_t *)places->data + i;
        *place = ((const int64_t *)beyond->data)[i] ? TU_NOWHERE : tu_min(*place, self->bins) - 1;
    }
    return beyond ? places : NULL;
}

static tu_tensor *place(const binning *self, tu_tensor *x)
{
    return x ? (self->are_even ? place_evenly : place_by_search)(self, x) : NULL;
}

static bool count_range(void *context, tu_range range)
{
    const binning *self = context;
    const int64_t block = self->are_even ? BLOCK : tu_max(BLOCK, self->bins);
    int64_t *counts = tu_alloc((size_t)self->bins + 1, sizeof *counts);
    for (int64_t first = range.begin; counts && first < range.end; first += block) {
        TU_SCOPE;
        const int64_t count = tu_min(block, range.end - first);
        const tu_tensor *places = place(self, tu_tensor_view(self->slab, first, TU_SHAPE(count)));
        if (!places)
            return false;
        for (int64_t i = 0; i < count; i++)
            counts[((const int64_t *)places->data)[i] - TU_NOWHERE]++;
    }
    for (int64_t bin = 0; counts && bin < self->bins; bin++) {
        if (counts[bin - TU_NOWHERE] > 0)
            atomic_fetch_add(&self->totals[bin], counts[bin - TU_NOWHERE]);
    }
    return counts;
}

static bool count_slab(void *context, tu_tensor *slab, const tu_section *section)
{
    (void)section;
    binning *self = context;
    self->slab = slab;
    return tu_parallel_ranges(slab->count, tu_max(ELEMENTS_PER_TASK, 8 * self->bins), count_range,
                              self);
}

static tu_tensor *total(tu_tensor *x, tu_term *edges, bool are_even, tu_tensor *weights)
{
    if (!tu_term_value(edges))
        return NULL;
    if (edges->shape.rank != 1 || edges->count < 2)
        return tu_fail_null("the edges must be a vector of two or more, not of shape %s",
                            TU_SHAPE_TEXT(&edges->shape));
    binning self = {edges, are_even, edges->count - 1};
    if (weights)
        return tu_scatter_add(weights, place(&self, tu_settled(x)), TU_SHAPE(self.bins), 0, 1);
    tu_tensor *totals = tu_tensor_zeros(TU_I64, TU_SHAPE(self.bins));
    self.totals = totals ? totals->data : NULL;
    return totals && each_slab(x, count_slab, &self) ? totals : NULL;
}

static tu_tensor *total_evenly(tu_tensor *x, tu_tensor *edges, tu_tensor *weights)
{
    return total(x, tu_term_of(tu_convert(edges, TU_F64)), true, weights);
}

static bool is_real(const tu_tensor *x)
{
    return x && ((x->dtype != TU_TEXT && !tu_is_complex(x->dtype)) ||
                 tu_fail("it takes real numbers, not %s", tu_dtype_name(x->dtype)));
}

static tu_tensor *without_gradient(tu_tensor *y, const char *name, tu_tensor *x)
{
    return tu_tape_record(y, &(tu_operation){name, NULL, TU_INPUTS(x)});
}

bool tu_histogram_of(tu_tensor *x, const tu_histogram_options *options, tu_bins *result)
{
    if (!is_real(x))
        return false;
    if (options->weights && !tu_shape_equal(&options->weights->shape, &x->shape))
        return tu_fail("the weights have the shape %s, not %s",
                       TU_SHAPE_TEXT(&options->weights->shape), TU_SHAPE_TEXT(&x->shape));
    tu_tensor *values = tu_tape_detach(x);
    if (options->edges) {
        result->totals = total(values, options->edges, false, options->weights);
        result->edges = options->edges->tensor;
        return result->totals;
    }
    span range = options->range ? (span){options->range[0], options->range[1]} : (span){0};
    if (!options->range && !((values = tu_for_many_passes(values)) && find_span(values, &range)))
        return false;
    const tu_dtype dtype = edge_dtype(x->dtype);
    tu_tensor *edges = even_edges(range, options->bins, options->range ? TU_F64 : dtype, dtype);
    result->totals = total_evenly(values, edges, options->weights);
    result->edges = options->range ? edges : without_gradient(edges, "a histogram's range", x);
    return result->totals && result->edges;
}

/* The last level of the darker class, where the variance between the classes is greatest. */
static tu_tensor *best_level(tu_tensor *levels, const tu_tensor *totals)
{
    if (!levels || !totals)
        return NULL;
    const int64_t *counts = totals->data;
    const long double origin = tu_exact_at(levels, 0);
    long double count = 0;
    long double sum = 0;
    for (int64_t i = 0; i < totals->count; i++) {
        count += counts[i];
        sum += counts[i] * (tu_exact_at(levels, i) - origin);
    }
    long double dark_count = 0;
    long double dark_sum = 0;
    long double greatest = 0;
    int64_t best = 0;
    for (int64_t i = 0; i < totals->count && dark_count + counts[i] < count; i++) {
        if (counts[i] == 0)
            continue;
        dark_count += counts[i];
        dark_sum += counts[i] * (tu_exact_at(levels, i) - origin);
        const long double gap = (sum - dark_sum) / (count - dark_count) - dark_sum / dark_count;
        const long double variance = dark_count * (count - dark_count) * gap * gap;
        best = variance > greatest ? i : best;
        greatest = fmaxl(greatest, variance);
    }
    return tu_tensor_view(levels, best, TU_SCALAR);
}

static tu_tensor *threshold_in_bins(tu_tensor *x, span range, int64_t bins)
{
    const tu_dtype dtype = edge_dtype(x->dtype);
    tu_tensor *edges = even_edges(range, bins, dtype, dtype);
    tu_tensor *centres = edges ? tu_tensor_new(TU_F64, TU_SHAPE(bins)) : NULL;
    for (int64_t i = 0; centres && i < bins; i++)
        ((double *)centres->data)[i] = tu_real_at(edges, i) / 2 + tu_real_at(edges, i + 1) / 2;
    return best_level(tu_convert(centres, dtype), total_evenly(x, edges, NULL));
}

static tu_tensor *threshold_among_distinct(tu_tensor *x)
{
    tu_tensor *counts = NULL;
    tu_tensor *levels = tu_count_distinct(x, &counts);
    return best_level(levels, counts);
}

static tu_tensor *threshold_of_integers(tu_tensor *x, span range)
{
    const double bins = range.high - range.low + 1;
    if (bins <= MOST_WHOLE_BINS && fabs(range.low) < 0x1p50)
        return threshold_in_bins(x, (span){range.low - 0.5, range.high + 0.5}, (int64_t)bins);
    return threshold_among_distinct(x);
}

tu_tensor *tu_otsu_threshold(tu_tensor *x, int64_t bins)
{
    if (!is_real(x))
        return NULL;
    if (x->count == 0)
        return tu_fail_null("an empty tensor has no threshold");
    if (tu_is_integer(x->dtype) && x->item_size <= 2)
        return threshold_among_distinct(x);
    tu_tensor *values = tu_for_many_passes(tu_tape_detach(x));
    span range;
    if (!values || !find_span(values, &range))
        return NULL;
    if (!tu_is_float(x->dtype))
        return tu_convert(threshold_of_integers(values, range), x->dtype);
    tu_tensor *threshold = range.low == range.high ? tu_tensor_from(TU_F64, TU_SCALAR, &range.low)
                                                   : threshold_in_bins(values, range, bins);
    return without_gradient(tu_convert(threshold, x->dtype), "otsu", x);
}
