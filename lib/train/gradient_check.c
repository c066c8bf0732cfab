#include <float.h>
#include <inttypes.h>
#include <math.h>

#include "core/deferred.h"
#include "core/log.h"
#include "core/threads.h"
#include "op/cast.h"
#include "train/gradient.h"

/* A complex element counts as two numbers. */
enum { MOST_PROBES = 128, STEPS = 3 };

typedef struct {
    double epsilon;
    double tolerance;
    double steps[STEPS]; /* The others serve where the first straddles a corner or is too fine. */
} precision;

static const precision double_precision = {DBL_EPSILON, 1e-6, {1e-6, 1e-8, 1e-4}};
static const precision single_precision = {FLT_EPSILON, 1e-2, {4e-3, 1e-3, 3e-2}};

typedef enum { DISAGREES, AGREES, AT_CORNER } verdict;

typedef struct {
    int64_t index;
    double estimate;
    verdict verdict;
} probe;

typedef struct {
    const tu_model *model;
    tu_model_point point;
    const precision *precision;
    const tu_tensor *dy;
    const tu_tensor *result;
    const tu_variable *variable;
    double largest; /* Of the variable's gradient. */
    probe probes[MOST_PROBES];
} check;

static tu_tensor *widen(tu_tensor *x)
{
    return x ? tu_convert(x, tu_is_complex(x->dtype) ? TU_C128 : TU_F64) : NULL;
}

static int64_t count_numbers(const tu_tensor *x)
{
    return x->count * (1 + tu_is_complex(x->dtype));
}

static tu_record *widen_floats(const tu_record *record)
{
    tu_record *wide = tu_record_copy(record);
    for (size_t i = 0; wide && i < wide->fields.count; i++) {
        const tu_field *field = &wide->fields.items[i];
        if (tu_is_inexact(field->tensor->dtype) &&
            !tu_record_set(wide, field->name, widen(field->tensor)))
            return NULL;
    }
    return wide;
}

/* The slope of dy . result from the point to one where a number is moved by `step`. Results are
 * subtracted before they are summed, so that those which stay add no rounding error. */
static bool measure_slope(const check *job, int64_t index, double step, double *slope,
                          double *noise)
{
    TU_SCOPE;
    tu_model_point point = job->point;
    const tu_record **holder = job->variable->is_param ? &point.params : &point.input;
    tu_record *changed = tu_record_copy(*holder);
    tu_tensor *moved = tu_tensor_copy(job->variable->value);
    if (!changed || !tu_record_set(changed, job->variable->name, moved))
        return false;
    ((double *)moved->data)[index] += step;
    *holder = changed;
    const tu_tensor *result = widen(tu_settled(tu_model_run(job->model, &point)));
    if (!result)
        return false;
    if (result->dtype != job->result->dtype || !tu_shape_equal(&result->shape, &job->result->shape))
        return tu_fail("a small change of %s changes the result's shape", job->variable->name);
    const double *before = job->result->data;
    const double *after = result->data;
    const double *dy = job->dy->data;
    *slope = 0;
    for (int64_t i = 0; i < count_numbers(result); i++) {
        if (dy[i] == 0 || after[i] == before[i] || (isnan(after[i]) && isnan(before[i])))
            continue;
        *slope += dy[i] * (after[i] - before[i]) / step;
        *noise += 4 * job->precision->epsilon * fabs(dy[i] * before[i] / step);
    }
    return true;
}

static bool run_probe(void *context, int64_t number)
{
    check *job = context;
    probe *at = &job->probes[number];
    const double value = ((const double *)job->variable->value->data)[at->index];
    const double claimed = ((const double *)job->variable->gradient->data)[at->index];
    for (int i = 0; i < STEPS && at->verdict != AGREES; i++) {
        const double step = job->precision->steps[i] * fmax(1, fabs(value));
        double left = 0;
        double right = 0;
        double room = job->precision->tolerance * (fabs(claimed) + job->largest / 10);
        if (!measure_slope(job, at->index, -step, &left, &room) ||
            !measure_slope(job, at->index, step, &right, &room))
            return false;
        const double central = (left + right) / 2;
        if (i == 0 || fabs(central - claimed) < fabs(at->estimate - claimed))
            at->estimate = central;
        if (!isfinite(room) || !isfinite(central))
            continue;
        if (fabs(central - claimed) <= room)
            at->verdict = AGREES;
        else if (i == 1 && claimed >= fmin(left, right) - room &&
                 claimed <= fmax(left, right) + room)
            at->verdict = AT_CORNER;
    }
    return true;
}

/* All numbers, or one from each of as many stretches; the same ones at every call. */
static int64_t place_probes(check *job)
{
    const int64_t numbers = count_numbers(job->variable->value);
    const int64_t count = tu_min(numbers, MOST_PROBES);
    tu_random random = {0};
    for (int64_t i = 0; i < count; i++) {
        const int64_t begin = i * numbers / count;
        const int64_t end = (i + 1) * numbers / count;
        const int64_t inside = begin + tu_random_below(&random, end - begin);
        job->probes[i] = (probe){.index = i == 0 ? 0 : i == count - 1 ? end - 1 : inside};
    }
    return count;
}

static bool fail_at(const check *job, const probe *at)
{
    const tu_variable *variable = job->variable;
    const bool is_complex = tu_is_complex(variable->value->dtype);
    const tu_shape_text place = tu_index_format(&variable->value->shape, at->index >> is_complex);
    const char *part = at->index % 2 ? " (imaginary part)" : " (real part)";
    return tu_fail("the gradient of %s%s%s is %.9g, but finite differences give %.9g",
                   variable->name, variable->value->shape.rank ? place.text : "",
                   is_complex ? part : "", ((const double *)variable->gradient->data)[at->index],
                   at->estimate);
}

/* Gives the line that reports the agreement. */
static const char *check_variable(check *job)
{
    const double *claimed = job->variable->gradient->data;
    const int64_t numbers = count_numbers(job->variable->value);
    job->largest = 0;
    for (int64_t i = 0; i < numbers; i++)
        job->largest = fmax(job->largest, isfinite(claimed[i]) ? fabs(claimed[i]) : 0);
    const int64_t count = place_probes(job);
    if (!tu_parallel_for(count, run_probe, job))
        return NULL;
    double error = 0;
    int64_t corners = 0;
    for (const probe *at = job->probes; at < job->probes + count; at++) {
        if (at->verdict == DISAGREES) {
            fail_at(job, at);
            return NULL;
        }
        corners += at->verdict == AT_CORNER;
        if (at->verdict == AGREES)
            error = fmax(error, fabs(at->estimate - claimed[at->index]));
    }
    return tu_sprintf("%s agrees with finite differences%s at %" PRId64 " of %" PRId64
                      " numbers (%" PRId64
                      " at a corner); largest error %.2g, largest gradient %.3g",
                      job->variable->name,
                      job->precision == &single_precision ? ", in the pipeline's own f32," : "",
                      count, numbers, corners, error, job->largest);
}

/* The gradient at a point of wide floats, which gets any integer variables widened too. */
static bool take_wide_gradient(check *job, tu_tensor *dy, tu_gradient *gradient)
{
    tu_record *input = widen_floats(job->point.input);
    tu_record *params = widen_floats(job->point.params);
    job->point.input = input;
    job->point.params = params;
    if (!input || !params || !tu_model_gradient(job->model, &job->point, dy, gradient))
        return false;
    bool was_wide = true;
    for (size_t i = 0; i < gradient->variables.count; i++) {
        const tu_variable *variable = &gradient->variables.items[i];
        was_wide &= tu_real_dtype(variable->value->dtype) == TU_F64;
        if (!tu_record_set(variable->is_param ? params : input, variable->name,
                           widen(variable->value)))
            return false;
    }
    return was_wide || tu_model_gradient(job->model, &job->point, dy, gradient);
}

bool tu_model_check(const tu_model *model, const tu_model_point *point, tu_tensor *dy)
{
    TU_SCOPE;
    check job = {model, *point};
    tu_gradient gradient;
    if (!take_wide_gradient(&job, dy, &gradient))
        return false;
    if (gradient.narrowest != TU_F64 && gradient.narrowest != TU_F32)
        return tu_fail_usage(
            "the pipeline rounds to %s, which is too coarse for finite differences",
            tu_dtype_name(gradient.narrowest));
    job.precision = gradient.narrowest == TU_F64 ? &double_precision : &single_precision;
    job.dy = widen(gradient.dy);
    job.result = widen(tu_settled(tu_model_run(model, &job.point)));
    const char **lines = tu_alloc(gradient.variables.count, sizeof(char *));
    if (!job.dy || !job.result || !lines)
        return false;
    for (size_t i = 0; i < gradient.variables.count; i++) {
        job.variable = &gradient.variables.items[i];
        lines[i] = check_variable(&job);
        if (!lines[i])
            return false;
    }
    for (size_t i = 0; i < gradient.variables.count; i++)
        tu_warn("%s", lines[i]);
    return true;
}
