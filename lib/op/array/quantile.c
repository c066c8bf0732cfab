/* Short rows go through a sorting network, which is faster than any selection. */
#include "op/array/quantile.h"

#include <math.h>
#include <string.h>

#include "core/arrangement.h"
#include "core/element.h"
#include "core/stored.h"
#include "core/tape.h"
#include "core/threads.h"
#include "op/array/along.h"
#include "op/array/fold.h"
#include "op/array/select.h"
#include "op/cast.h"
#include "op/layout.h"

enum { LONGEST_SORTED = 2048, ELEMENTS_PER_TASK = 1 << 16, ELEMENTS_PER_PART = 1 << 22 };

typedef struct {
    tu_quantile_method method;
    bool skips_nan;
} rule;

/* Where a quantile lies: between two ranks, of which the second has this weight. */
typedef struct {
    int64_t low;
    int64_t high;
    double weight;
} place;

static place place_of(double share, int64_t numbers, tu_quantile_method method)
{
    double position = share * (double)(numbers - 1);
    if (method >= TU_QUANTILE_LOWER)
        position = method == TU_QUANTILE_LOWER    ? floor(position)
                   : method == TU_QUANTILE_HIGHER ? ceil(position)
                                                  : rint(position);
    const int64_t low = (int64_t)position;
    const double weight = position - (double)low;
    return (place){low, low + (weight > 0), method == TU_QUANTILE_MIDPOINT ? 0.5 : weight};
}

/* From the nearer end, so that results rise with the weight. */
static long double between(long double low, long double high, double weight)
{
    if (low == high)
        return low;
    const double a = (double)low;
    const double b = (double)high;
    if (weight == 0.5 || !isfinite(b - a))
        return a * (1 - weight) + b * weight;
    return weight < 0.5 ? a + (b - a) * weight : b - (b - a) * (1 - weight);
}

typedef struct {
    const tu_tensor *rows;
    const tu_tensor *shares;
    rule rule;
    tu_tensor *y; /* f64, or an integer type that is as wide. */
} job;

static void put(const job *self, int64_t share, int64_t row, long double value)
{
    const int64_t at = share * self->y->shape.dim[1] + row;
    if (self->y->dtype == TU_F64)
        ((double *)self->y->data)[at] = (double)value;
    else if (self->y->dtype == TU_I64)
        ((int64_t *)self->y->data)[at] = (int64_t)value;
    else
        ((uint64_t *)self->y->data)[at] = (uint64_t)value;
}

static bool has_quantiles(rule how, int64_t numbers, int64_t length)
{
    return numbers > 0 && (how.skips_nan || numbers == length);
}

static void put_nan(const job *self, int64_t row)
{
    for (int64_t i = 0; i < self->shares->count; i++)
        put(self, i, row, NAN);
}

static bool select_in_row(const job *self, const tu_tensor *x, int64_t row)
{
    const int64_t count = self->shares->count;
    const double *shares = self->shares->data;
    int64_t numbers = 0;
    tu_selection *selection = x ? tu_selection_start(x, &numbers) : NULL;
    int64_t *ranks = tu_alloc((size_t)count, 2 * sizeof *ranks);
    long double *values = tu_alloc((size_t)count, 2 * sizeof *values);
    if (!selection || !ranks || !values)
        return false;
    if (!has_quantiles(self->rule, numbers, x->count)) {
        put_nan(self, row);
        return true;
    }
    for (int64_t i = 0; i < count; i++) {
        const place at = place_of(shares[i], numbers, self->rule.method);
        ranks[2 * i] = at.low;
        ranks[2 * i + 1] = at.high;
    }
    if (!tu_select(selection, ranks, 2 * count, values))
        return false;
    for (int64_t i = 0; i < count; i++)
        put(self, i, row,
            between(values[2 * i], values[2 * i + 1],
                    place_of(shares[i], numbers, self->rule.method).weight));
    return true;
}

static bool select_in_rows(void *context, tu_range rows)
{
    const job *self = context;
    for (int64_t row = rows.begin; row < rows.end; row++) {
        TU_SCOPE;
        if (!select_in_row(self, tu_tensor_row(self->rows, row), row))
            return false;
    }
    return true;
}

static bool sort_rows(void *context, tu_range rows)
{
    const job *self = context;
    const int64_t length = self->rows->shape.dim[1];
    const tu_tensor *sorted = tu_sort(tu_tensor_rows(self->rows, rows), 1);
    for (int64_t row = rows.begin; sorted && row < rows.end; row++) {
        const int64_t first = (row - rows.begin) * length;
        int64_t numbers = length;
        while (numbers > 0 && isnan(tu_exact_at(sorted, first + numbers - 1)))
            numbers--;
        if (!has_quantiles(self->rule, numbers, length)) {
            put_nan(self, row);
            continue;
        }
        for (int64_t i = 0; i < self->shares->count; i++) {
            const place at =
                place_of(((const double *)self->shares->data)[i], numbers, self->rule.method);
            put(self, i, row,
                between(tu_exact_at(sorted, first + at.low), tu_exact_at(sorted, first + at.high),
                        at.weight));
        }
    }
    return sorted;
}

/* Where NaN decides the result, the last NaN gets the gradient. */
static bool backward(const tu_backward *step, tu_tensor **dx)
{
    const rule *how = step->saved;
    tu_tensor *rows = step->inputs[0];
    const tu_tensor *shares = step->inputs[1];
    const int64_t length = rows->shape.dim[1];
    const tu_tensor *orders = tu_argsort(rows, 1);
    const tu_tensor *dy = tu_convert(step->dy, TU_F64);
    tu_tensor *sums = tu_tensor_zeros(TU_F64, &rows->shape);
    if (!orders || !dy || !sums)
        return false;
    for (int64_t first = 0, row = 0; first < rows->count; first += length, row++) {
        const int64_t *order = (const int64_t *)orders->data + first;
        double *sum = (double *)sums->data + first;
        int64_t numbers = length;
        while (numbers > 0 && isnan(tu_exact_at(rows, first + order[numbers - 1])))
            numbers--;
        for (int64_t i = 0; i < shares->count && (numbers > 0 || !how->skips_nan); i++) {
            const place at = has_quantiles(*how, numbers, length)
                                 ? place_of(((const double *)shares->data)[i], numbers, how->method)
                                 : (place){length - 1, length - 1};
            const double g = ((const double *)dy->data)[i * dy->shape.dim[1] + row];
            sum[order[at.low]] += g * (1 - at.weight);
            sum[order[at.high]] += g * at.weight;
        }
    }
    dx[0] = tu_convert(sums, tu_compute_dtype(rows->dtype));
    return dx[0];
}

/* A matrix with the elements along these axes in each row. It stays stored if there is one row. */
static tu_tensor *as_rows(tu_tensor *x, unsigned axes)
{
    int order[TU_MAX_RANK] = {0};
    int64_t sides[] = {1, 1};
    int next = 0;
    for (unsigned side = 0; side < 2; side++) {
        for (int axis = 0; axis < x->shape.rank; axis++) {
            if ((axes >> axis & 1) == side) {
                order[next++] = axis;
                sides[side] *= x->shape.dim[axis];
            }
        }
    }
    x = sides[0] == 1 ? x : tu_permute(tu_settled(x), order);
    return tu_reshape(x, TU_SHAPE(sides[0], sides[1]));
}

static bool fill(job *self)
{
    const int64_t length = self->rows->shape.dim[1];
    if (tu_is_stored(self->rows))
        return select_in_row(self, self->rows, 0);
    return tu_parallel_ranges(self->rows->shape.dim[0],
                              tu_ceil_div(ELEMENTS_PER_TASK, tu_max(length, 1)),
                              length > LONGEST_SORTED ? select_in_rows : sort_rows, self);
}

static tu_dtype result_dtype(const tu_tensor *x, const tu_quantile_options *options)
{
    const bool keeps_type = options->method >= TU_QUANTILE_LOWER && x->count > 0;
    return keeps_type ? x->dtype : tu_result_dtype(x->dtype);
}

static tu_tensor *of_all_rows(tu_tensor *x, const tu_quantile_options *options)
{
    tu_tensor *rows = as_rows(x, options->axes);
    tu_tensor *shares = tu_tensor_view(options->shares, 0, TU_SHAPE(options->shares->count));
    if (!rows || !shares)
        return NULL;
    const tu_dtype dtype = result_dtype(x, options);
    job self = {rows, shares, {options->method, options->skips_nan}};
    self.y = tu_tensor_new(dtype == TU_I64 || dtype == TU_U64 ? dtype : TU_F64,
                           TU_SHAPE(shares->count, rows->shape.dim[0]));
    if (!self.y || (self.y->count > 0 && !fill(&self)))
        return NULL;
    return tu_tape_record(
        tu_convert(self.y, dtype),
        &(tu_operation){"a quantile", backward, TU_INPUTS(rows, shares), TU_SAVED(self.rule)});
}

/* The elements that go into a section of the results. */
static tu_tensor *part_for(tu_tensor *x, unsigned axes, const tu_section *results)
{
    tu_arrangement crop = tu_arrangement_of(&x->shape);
    for (int axis = 0; axis < results->rank; axis++) {
        if (!(axes >> axis & 1)) {
            crop.start[axis] = results->along[axis].begin;
            crop.shape.dim[axis] = tu_range_length(results->along[axis]);
        }
    }
    return tu_stored_arranged(x, &crop);
}

static tu_tensor *in_parts(tu_tensor *x, const tu_quantile_options *options)
{
    const tu_shape folded = tu_shape_folded(&x->shape, options->axes);
    const int64_t rows = tu_shape_product(&folded, 0, folded.rank);
    const tu_cuts cuts = tu_cuts_of(&folded, tu_max(ELEMENTS_PER_PART / (x->count / rows), 1), 0);
    tu_tensor *y = tu_tensor_new(result_dtype(x, options), TU_SHAPE(options->shares->count, rows));
    x = y ? tu_for_many_passes(x) : NULL;
    for (int64_t i = 0, done = 0; x && i < tu_cuts_count(&cuts); i++) {
        TU_SCOPE;
        const tu_section section = tu_cuts_slab(&cuts, i);
        tu_tensor *part = part_for(x, options->axes, &section);
        const tu_tensor *own = part ? of_all_rows(part, options) : NULL;
        if (!own)
            return NULL;
        const size_t size = tu_tensor_row_size(own);
        for (int64_t share = 0; share < options->shares->count; share++)
            memcpy((char *)y->data + (size_t)(share * rows + done) * y->item_size,
                   (const char *)own->data + (size_t)share * size, size);
        done += own->shape.dim[1];
    }
    return x ? y : NULL;
}

tu_tensor *tu_quantiles(tu_tensor *x, const tu_quantile_options *options)
{
    if (!x)
        return NULL;
    if (x->dtype == TU_TEXT || tu_is_complex(x->dtype))
        return tu_fail_null("it takes real numbers, not %s", tu_dtype_name(x->dtype));
    return tu_is_stored(x) && x->count > 0 ? in_parts(x, options) : of_all_rows(x, options);
}
