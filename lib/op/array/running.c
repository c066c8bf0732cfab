/* Running totals other than sums, in double precision. */
#include <math.h>

#include "core/tape.h"
#include "op/array/along.h"
#include "op/cast.h"

/* Elements that follow each other on the axis lie `width` apart, within a plane. */
typedef struct {
    int64_t width;
    int64_t plane;
} spacing;

/* A total y[i] is next(y[i - 1], x[i]). */
typedef struct {
    double first; /* What stands for the total before the first. */
    double (*next)(double before, double x);
    double (*slope)(double own, double other); /* Its derivative by either: it is symmetric. */
} recurrence;

typedef struct {
    const recurrence *rule;
    spacing apart;
} running;

static spacing spacing_of(const tu_tensor *x, int axis)
{
    const tu_shape sides = tu_shape_around(&x->shape, axis, axis + 1);
    return (spacing){sides.dim[2], sides.dim[1] * sides.dim[2]};
}

static bool running_backward(const tu_backward *step, tu_tensor **dx)
{
    const recurrence *rule = ((const running *)step->saved)->rule;
    const spacing apart = ((const running *)step->saved)->apart;
    const double *x = step->inputs[0]->data;
    const double *y = step->output->data;
    dx[0] = tu_tensor_copy(step->dy);
    if (!dx[0])
        return false;
    double *gradient = dx[0]->data;
    for (int64_t i = dx[0]->count - 1; i >= 0; i--) {
        const bool is_first = i % apart.plane < apart.width;
        const double before = is_first ? rule->first : y[i - apart.width];
        if (!is_first)
            gradient[i - apart.width] += gradient[i] * rule->slope(before, x[i]);
        gradient[i] *= rule->slope(x[i], before);
    }
    return true;
}

static tu_tensor *run_along(const recurrence *rule, tu_tensor *given, int axis)
{
    if (!given)
        return NULL;
    if (!tu_is_float(given->dtype))
        return tu_fail_null("it does not take %s", tu_dtype_name(given->dtype));
    tu_tensor *x = tu_convert(given, TU_F64);
    tu_tensor *y = x ? tu_tensor_like(x, &x->shape) : NULL;
    if (!y)
        return NULL;
    const running how = {rule, spacing_of(x, axis)};
    const int64_t width = how.apart.width;
    for (int64_t start = 0; start < x->count; start += how.apart.plane) {
        const double *values = (const double *)x->data + start;
        double *totals = (double *)y->data + start;
        for (int64_t i = 0; i < how.apart.plane; i++)
            totals[i] = rule->next(i < width ? rule->first : totals[i - width], values[i]);
    }
    y = tu_tape_record(
        y, &(tu_operation){"a running total", running_backward, TU_INPUTS(x), TU_SAVED(how)});
    return tu_convert(y, given->dtype);
}

static double product(double before, double x)
{
    return before * x;
}

static double product_slope(double own, double other)
{
    (void)own;
    return other;
}

static tu_tensor *multiply_integers(tu_tensor *x, int axis)
{
    const tu_tensor *wide = tu_cast(x, &(tu_cast_options){.to = TU_I64, .misfit = TU_MISFIT_WRAPS});
    tu_tensor *y = wide ? tu_tensor_copy(wide) : NULL;
    const spacing apart = spacing_of(x, axis);
    for (int64_t start = 0; y && start < y->count; start += apart.plane) {
        uint64_t *totals = (uint64_t *)y->data + start;
        for (int64_t i = apart.width; i < apart.plane; i++)
            totals[i] *= totals[i - apart.width];
    }
    return y;
}

tu_tensor *tu_cumprod(tu_tensor *x, int axis)
{
    static const recurrence rule = {1, product, product_slope};
    return x && tu_is_integer(x->dtype) ? multiply_integers(x, axis) : run_along(&rule, x, axis);
}

/* Equal infinities have no difference. */
static double log_sum(double before, double x)
{
    return fmax(before, x) + (before == x ? M_LN2 : log1p(exp(-fabs(before - x))));
}

static double log_sum_slope(double own, double other)
{
    return own == other ? 0.5 : 1 / (1 + exp(other - own));
}

tu_tensor *tu_logcumsumexp(tu_tensor *x, int axis)
{
    static const recurrence rule = {-INFINITY, log_sum, log_sum_slope};
    return run_along(&rule, x, axis);
}
