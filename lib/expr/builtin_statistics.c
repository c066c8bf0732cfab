#include "core/deferred.h"
#include "core/tape.h"
#include "expr/builtins.h"
#include "expr/large.h"
#include "op/array/along.h"
#include "op/array/histogram.h"
#include "op/array/notation.h"
#include "op/array/quantile.h"
#include "op/array/reduce.h"
#include "op/array/take.h"
#include "op/array/unique.h"
#include "op/cast.h"
#include "op/layout.h"

static const tu_tensor *shares_of(const tu_arguments *call, double whole)
{
    const tu_tensor *given = tu_convert(tu_argument_tensor(call, 1), TU_F64);
    if (tu_is_tracked(given))
        return tu_fail_usage_null("q: it has no gradient");
    tu_tensor *shares = given ? tu_tensor_like(given, &given->shape) : NULL;
    for (int64_t i = 0; shares && i < shares->count; i++) {
        const double q = ((const double *)given->data)[i];
        if (!(q >= 0 && q <= whole))
            return tu_fail_null("q must be from 0 to %g, not %g", whole, q);
        ((double *)shares->data)[i] = q / whole;
    }
    return shares;
}

/* The last parameter is keepdims. The axes of the shares come first. */
static tu_value *quantiles(const tu_arguments *call, size_t axis_at, tu_quantile_options options)
{
    tu_tensor *x = tu_argument_tensor(call, 0);
    int64_t keeps = 0;
    if (!x || !options.shares || !tu_argument_axes(call, axis_at, x->shape.rank, &options.axes) ||
        !tu_argument_integer(call, call->syntax->children.count - 1, &keeps))
        return NULL;
    tu_shape shape = tu_reduced_shape(&x->shape, options.axes, keeps);
    for (int axis = 0; axis < options.shares->shape.rank; axis++) {
        if (!tu_shape_insert(&shape, axis, options.shares->shape.dim[axis]))
            return NULL;
    }
    options.skips_nan = call->variant & TU_SKIPS_NAN;
    tu_tensor *y = tu_quantiles(x, &options);
    return tu_value_of(tu_reshape(y, &shape));
}

tu_value *tu_call_median(const tu_arguments *call)
{
    return quantiles(call, 1,
                     (tu_quantile_options){tu_tensor_from(TU_F64, TU_SCALAR, &(double){0.5})});
}

tu_value *tu_call_quantile(const tu_arguments *call)
{
    int method = 0;
    if (!tu_argument_choice(call, 3, TU_QUANTILE_METHODS, &method))
        return NULL;
    return quantiles(call, 2,
                     (tu_quantile_options){shares_of(call, call->variant & TU_IN_PERCENT ? 100 : 1),
                                           .method = (tu_quantile_method)method});
}

tu_value *tu_call_otsu(const tu_arguments *call)
{
    int64_t bins = 0;
    return tu_argument_integer(call, 1, &bins)
               ? tu_value_of(tu_otsu_threshold(tu_argument_tensor(call, 0), bins))
               : NULL;
}

static bool read_bins(const tu_arguments *call, double range[2], tu_histogram_options *options)
{
    tu_term *bins = tu_argument_term(call, 1);
    if (bins && bins->dtype == TU_TEXT)
        return tu_fail("bins is a number, or a list of edges");
    if (!bins || bins->shape.rank > 0)
        return (options->edges = bins);
    if (!tu_argument_is_none(call, 2)) {
        const tu_shape *shape = tu_value_shape(call->values[2]);
        if (!shape || !tu_shape_equal(shape, TU_SHAPE(2)))
            return shape && tu_fail("range is two numbers");
        const tu_value *ends = tu_value_list(call->values[2]);
        if (!ends || !tu_value_real(ends->items[0], range) ||
            !tu_value_real(ends->items[1], range + 1))
            return tu_fail_in("range");
        options->range = range;
    }
    return tu_argument_integer(call, 1, &options->bins);
}

static tu_tensor *density_of(const tu_bins *bins)
{
    tu_tensor *widths = tu_differences(tu_convert(bins->edges, TU_F64), 0, 1);
    tu_term *totals = tu_term_of(bins->totals);
    return tu_term_value(
        TU_NOTATION("a / b / c", totals, tu_term_of(widths), tu_term_of(tu_sum(totals, ~0U))));
}

tu_value *tu_call_histogram(const tu_arguments *call)
{
    double range[2];
    int64_t is_density = 0;
    tu_histogram_options options = {0};
    if (!read_bins(call, range, &options) ||
        (!tu_argument_is_none(call, 3) && !tu_argument_integer(call, 3, &is_density)))
        return NULL;
    tu_dtype dtype = TU_I64;
    if (!tu_argument_is_none(call, 4)) {
        tu_term *weights = tu_argument_term(call, 4);
        dtype = weights && tu_is_inexact(weights->dtype) ? weights->dtype : TU_I64;
        const tu_dtype wide = tu_is_complex(dtype) ? TU_C128 : tu_is_float(dtype) ? TU_F64 : TU_I64;
        if (!(options.weights = tu_term_value_as(weights, wide)))
            return NULL;
    }
    tu_bins bins;
    if (!tu_histogram_of(tu_argument_tensor(call, 0), &options, &bins))
        return NULL;
    tu_tensor *totals = is_density ? density_of(&bins) : tu_convert(bins.totals, dtype);
    tu_value *results = tu_value_of_results((tu_tensor *[]){totals, bins.edges}, 2);
    if (results && options.edges)
        results->items[1] = call->values[1];
    return results;
}

tu_value *tu_call_unique(const tu_arguments *call)
{
    enum { FIRSTS, KINDS, COUNTS, EXTRAS };
    int64_t is_wanted[EXTRAS];
    for (size_t i = 0; i < EXTRAS; i++) {
        if (!tu_argument_integer(call, i + 1, &is_wanted[i]))
            return NULL;
    }
    int axis = 0;
    tu_tensor *x = tu_argument_along(call, 4, &axis);
    if (!x)
        return NULL;
    tu_distinct found = {0};
    tu_tensor *results[1 + EXTRAS] = {0};
    if (x->shape.rank == 1 && !is_wanted[FIRSTS] && !is_wanted[KINDS] && !tu_is_tracked(x))
        results[0] = tu_count_distinct(x, &found.counts);
    else if (tu_find_distinct(x = tu_settled(x), axis, true, &found))
        results[0] = tu_take(x, found.firsts, axis, axis + 1);
    if (tu_argument_is_none(call, 4))
        found.kinds = tu_reshape(found.kinds, tu_value_shape(call->values[0]));
    size_t count = 1;
    for (size_t i = 0; i < EXTRAS; i++) {
        if (is_wanted[i])
            results[count++] = (tu_tensor *[]){found.firsts, found.kinds, found.counts}[i];
    }
    tu_value *value = count == 1 ? tu_value_of(results[0]) : tu_value_of_results(results, count);
    if (value && is_wanted[KINDS] && tu_argument_is_none(call, 4))
        value->items[is_wanted[FIRSTS] ? 2 : 1]->space = call->values[0]->space;
    return value;
}
