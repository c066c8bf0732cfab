/* The categorical distribution, over the numbers from 0. */
#include <math.h>

#include "core/tape.h"
#include "op/array/along.h"
#include "op/dist/family.h"

/* 0, step, 2 step, ... */
static tu_tensor *counting(const tu_shape *shape, int64_t step)
{
    tu_tensor *numbers = tu_tensor_new(TU_F64, shape);
    for (int64_t i = 0; numbers && i < numbers->count; i++)
        ((double *)numbers->data)[i] = (double)(i * step);
    return numbers;
}

static tu_tensor *running_sums(tu_tensor *rows)
{
    return rows ? tu_cumsum(rows, rows->shape.rank - 1) : NULL;
}

/* These take x, the place of its row in a table, and the row's width. They give x's place, or -1
 * for none, or NaN. */
static double exact_place(const double *in, double *slopes)
{
    (void)slopes;
    return in[0] < 0 || in[0] >= in[2] || in[0] > floor(in[0]) ? -1 : in[1] + in[0];
}

static double place_below(const double *in, double *slopes)
{
    (void)slopes;
    return in[0] < 0 ? -1 : in[1] + (in[0] >= in[2] ? in[2] - 1 : floor(in[0]));
}

static bool look_up_backward(const tu_backward *step, tu_tensor **dx)
{
    const double *places = step->inputs[1]->data;
    dx[0] = tu_tensor_zeros(TU_F64, &step->inputs[0]->shape);
    for (int64_t i = 0; dx[0] && i < step->dy->count; i++) {
        if (places[i] >= 0)
            ((double *)dx[0]->data)[(int64_t)places[i]] += ((const double *)step->dy->data)[i];
    }
    return dx[0];
}

/* x broadcasts with the table's rows. */
static tu_tensor *look_up(tu_tensor *table, tu_tensor *x, tu_formula_function *place, double none)
{
    if (!table)
        return NULL;
    tu_shape rows = table->shape;
    const int64_t width = rows.dim[--rows.rank];
    tu_tensor *places =
        TU_WIDE(place, tu_tape_detach(x), counting(&rows, width), tu_dist_number((double)width));
    tu_tensor *found = places ? tu_tensor_copy(places) : NULL;
    for (int64_t i = 0; found && i < found->count; i++) {
        double *value = (double *)found->data + i;
        if (!isnan(*value))
            *value = *value < 0 ? none : ((const double *)table->data)[(int64_t)*value];
    }
    return tu_tape_record(found,
                          &(tu_operation){"tdist", look_up_backward, TU_INPUTS(table, places)});
}

/* The first category whose running sum is above a uniform share of the last. */
static void draw_one(tu_draw *draw)
{
    const double *sums = draw->parameters[0];
    const double mark = tu_random_uniform(&draw->random) * sums[draw->width - 1];
    int64_t low = 0;
    for (int64_t high = draw->width - 1; low < high;) {
        const int64_t middle = low + (high - low) / 2;
        if (sums[middle] > mark)
            high = middle;
        else
            low = middle + 1;
    }
    *draw->out = (double)low;
}

static void find_likeliest(tu_draw *draw)
{
    int64_t best = 0;
    for (int64_t k = 1; k < draw->width; k++)
        best = draw->parameters[0][k] > draw->parameters[0][best] ? k : best;
    *draw->out = (double)best;
}

static tu_tensor *sample(const tu_dist_call *call, tu_tensor *x)
{
    (void)x;
    return tu_dist_sample(
        call, &(tu_sampler){draw_one, {running_sums(tu_category_probabilities(call))}, 1, true});
}

static tu_tensor *mode(const tu_dist_call *call, tu_tensor *x)
{
    (void)x;
    return tu_dist_sample(call,
                          &(tu_sampler){find_likeliest, {tu_category_logarithms(call)}, 1, true});
}

static tu_tensor *log_prob(const tu_dist_call *call, tu_tensor *x)
{
    return look_up(tu_category_logarithms(call), x, exact_place, -INFINITY);
}

static tu_tensor *cdf(const tu_dist_call *call, tu_tensor *x)
{
    /* Rounding may have taken the last sum off 1. */
    tu_tensor *sums = running_sums(tu_category_probabilities(call));
    tu_tensor *last = tu_with_last_axis(look_up(sums, tu_dist_number(INFINITY), place_below, 0));
    return look_up(last ? tu_formula_divide(sums, last) : NULL, x, place_below, 0);
}

/* These take a category's probability, its number and the mean; or the probability's logarithm. */
static double first_moment(const double *in, double *slopes)
{
    if (slopes)
        slopes[0] = in[1];
    return in[0] * in[1];
}

static double second_moment(const double *in, double *slopes)
{
    const double distance = in[1] - in[2];
    if (slopes) {
        slopes[0] = distance * distance;
        slopes[2] = -2 * in[0] * distance;
    }
    return in[0] * distance * distance;
}

static double information(const double *in, double *slopes)
{
    const double chance = exp(in[0]);
    if (chance == 0)
        return 0;
    if (slopes)
        slopes[0] = -chance * (1 + in[0]);
    return 0 - chance * in[0];
}

static tu_tensor *moment(const tu_dist_call *call, tu_tensor *x)
{
    (void)x;
    tu_tensor *chances = tu_category_probabilities(call);
    tu_tensor *numbers = chances ? counting(TU_SHAPE(tu_last_size(chances)), 1) : NULL;
    tu_tensor *mean = tu_row_sums(TU_WIDE(first_moment, chances, numbers));
    return tu_without_last_axis(call->verb == TU_DIST_MEAN
                                    ? mean
                                    : tu_row_sums(TU_WIDE(second_moment, chances, numbers, mean)));
}

static tu_tensor *entropy(const tu_dist_call *call, tu_tensor *x)
{
    (void)x;
    return tu_without_last_axis(tu_row_sums(TU_WIDE(information, tu_category_logarithms(call))));
}

tu_dist_function *const tu_categorical_verbs[] = {sample, log_prob, cdf,    moment,
                                                  moment, mode,     entropy};
