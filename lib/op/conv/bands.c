#include "op/conv/bands.h"

#include <float.h>
#include <math.h>

#include "op/conv/box.h"

/* The cycles for each element that go into gathering, converting, splitting and adding. */
static const double handling_cost = 5;

static tu_conv_job job_of(const tu_banded *work, char *x, char *y)
{
    const tu_conv_problem *p = &work->problem;
    int64_t sizes[TU_CONV_AXES];
    int64_t outputs[TU_CONV_AXES];
    for (int axis = 0; axis < TU_CONV_AXES; axis++) {
        sizes[axis] = p->axes[axis].size;
        outputs[axis] = p->axes[axis].output;
    }
    return (tu_conv_job){*p, tu_view_dense(x, sizes, p->in), tu_view_dense(y, outputs, p->out)};
}

double tu_bands_cost(const tu_banded *work)
{
    const tu_conv_problem *p = &work->problem;
    const tu_conv_job job = job_of(work, NULL, NULL);
    const double elements =
        (double)(job.x.stride[0] * p->axes[0].size) + (double)(tu_conv_pixels(p) * p->out);
    tu_conv_run run;
    return tu_conv_choose(&job, TU_CONV_AUTO, work->is_gradient, &run)
               ? run.cycles + handling_cost * elements
               : (double)INFINITY;
}

static tu_conv_survey survey_of(const tu_tensor *values)
{
    return tu_conv_f64_kernel()->survey(values->data, values->count);
}

/* Part of an operand, divided by 2^exponent so that no transform overflows or underflows. */
typedef struct {
    tu_tensor *values;
    double peak;
    double least;
    int exponent;
    tu_conv_survey rest; /* Of the later bands. */
} band;

/* Goes on to the next band: what is within `depth` of the peak of the rest, and is moved out of it.
 */
static bool take_band(tu_tensor *rest, double depth, band *next)
{
    const tu_conv_survey all = next->rest;
    const bool is_last = all.least >= all.peak * depth;
    const bool is_scaled = all.peak > 0x1p200 || all.peak < 0x1p-200;
    *next = (band){rest, all.peak, fmax(all.least, all.peak * depth),
                   is_scaled ? (int)tu_clamp(ilogb(all.peak), -1000, 1000) : 0};
    if (is_last && !is_scaled)
        return true;
    if (!(next->values = tu_tensor_like(rest, &rest->shape)))
        return false;
    tu_conv_f64_kernel()->take_band(next->values->data, rest->data, rest->count, next->least,
                                    ldexp(1, -next->exponent));
    next->rest = survey_of(rest);
    return true;
}

typedef struct {
    const tu_banded *work;
    double depth; /* Of a band: its floor over its peak. */
    bool is_whole;
    bool needs_direct;
    double products;
    tu_tensor *total;
} summation;

/* Takes the noise out of a product of two bands. */
static bool clean(summation *sum, tu_tensor *product, double noise, const band *x,
                  const band *other)
{
    const tu_conv_problem *p = &sum->work->problem;
    const double *gains = tu_conv_gains(other->values, p->out);
    double *noises = (double *)tu_conv_zeros(p, tu_conv_padded(p, p->out));
    const char *zeros = tu_conv_zeros(p, tu_conv_padded(p, p->out));
    if (!gains || !noises || !zeros)
        return false;
    double most = 0;
    for (int64_t i = 0; i < p->out; i++) {
        noises[i] = noise * DBL_EPSILON * ldexp(x->peak, -x->exponent) * gains[i];
        most = fmax(most, noises[i]);
    }
    const bool rounds = sum->is_whole && !x->exponent && !other->exponent && most < 0.5;
    const double exact = sum->work->precision == TU_F32 ? 0x1p24 : 0x1p53;
    sum->needs_direct |= sum->is_whole && !rounds && x->least * other->least <= exact;
    tu_conv_f64_kernel()->settle(&(tu_conv_settling){product->data, product->count / p->out, p->out,
                                                     zeros, rounds ? NULL : noises});
    return true;
}

static bool add_product(summation *sum, const band *x, const band *other)
{
    TU_SCOPE;
    const tu_banded *work = sum->work;
    sum->needs_direct |= ++sum->products > work->most_products;
    if (sum->needs_direct)
        return true;
    tu_tensor *product = tu_tensor_like(sum->total, &sum->total->shape);
    if (!product)
        return false;
    tu_conv_job job =
        job_of(work, x->values->data, (work->is_gradient ? other->values : product)->data);
    job.filter = work->is_gradient ? NULL : other->values;
    tu_conv_run run;
    if (!tu_conv_choose(&job, TU_CONV_AUTO, work->is_gradient, &run))
        return false;
    if (work->is_gradient)
        product = tu_conv_run_gradient(&run);
    else if (!run.method->forward(&run))
        return false;
    if (!product || (run.method->noise > 0 && !clean(sum, product, run.method->noise, x, other)))
        return false;
    double *values = product->data;
    const int exponent = x->exponent + other->exponent;
    for (int64_t i = 0; exponent != 0 && i < product->count; i++)
        values[i] = ldexp(values[i], exponent);
    run.loops->add(sum->total->data, values, product->count);
    return true;
}

/* Adds the products of one band of x with every band of the other operand. */
static bool add_products(summation *sum, const band *x, tu_conv_survey of_other)
{
    TU_SCOPE;
    tu_tensor *rest = tu_tensor_copy(sum->work->other);
    for (band other = {.rest = of_other}; rest && other.rest.peak > 0 && !sum->needs_direct;) {
        TU_SCOPE;
        if (!take_band(rest, sum->work->splits_other ? sum->depth : 0, &other) ||
            !add_product(sum, x, &other))
            return false;
    }
    return rest;
}

/* Moves the input's NaN out of the way, and puts it in the sums that would read it. */
static bool add_nan(summation *sum)
{
    TU_SCOPE;
    const tu_banded *work = sum->work;
    const band places = {tu_tensor_like(work->x, &work->x->shape), 1, 1};
    const band ones = {tu_tensor_like(work->other, &work->other->shape), 1, 1};
    if (!places.values || !ones.values)
        return false;
    double *x = work->x->data;
    for (int64_t i = 0; i < work->x->count; i++) {
        ((double *)places.values->data)[i] = isnan(x[i]) ? 1 : 0;
        x[i] = isnan(x[i]) ? 0 : x[i];
    }
    for (int64_t i = 0; i < ones.values->count; i++)
        ((double *)ones.values->data)[i] = 1;
    if (!add_product(sum, &places, &ones))
        return false;
    double *counts = sum->total->data;
    for (int64_t i = 0; i < sum->total->count; i++)
        counts[i] = counts[i] > 0.5 ? (double)NAN : 0;
    return true;
}

tu_tensor *tu_bands_solve(const tu_banded *work)
{
    const tu_conv_problem *p = &work->problem;
    const int64_t rows = work->is_gradient ? tu_conv_taps(p) * p->in : tu_conv_pixels(p);
    summation sum = {work, work->precision == TU_F32 ? 0x1p-22 : 0x1p-12,
                     .total = tu_tensor_zeros(TU_F64, TU_SHAPE(rows, p->out))};
    const tu_conv_survey of_other = survey_of(work->other);
    tu_conv_survey of_x = survey_of(work->x);
    if (!sum.total || (isnan(of_x.peak) && !add_nan(&sum)))
        return NULL;
    of_x = isnan(of_x.peak) ? survey_of(work->x) : of_x;
    sum.is_whole = of_x.is_whole && of_other.is_whole;
    sum.needs_direct = !isfinite(of_x.peak) || !isfinite(of_other.peak);
    for (band x = {.rest = of_x}; x.rest.peak > 0 && !sum.needs_direct;) {
        TU_SCOPE;
        if (!take_band(work->x, sum.depth, &x) || !add_products(&sum, &x, of_other))
            return NULL;
    }
    return sum.needs_direct ? tu_tensor_new(TU_F64, TU_SHAPE(0)) : sum.total;
}
