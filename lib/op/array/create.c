#include "op/array/create.h"

#include <math.h>

#include "core/threads.h"
#include "kernel/random.h"
#include "op/array/notation.h"

enum { ELEMENTS_PER_TASK = 256 * TU_RANDOM_GROUP };

typedef struct {
    tu_random random;
    float *values;
    bool normal;
} drawing;

static bool draw_range(void *context, tu_range range)
{
    const drawing *job = context;
    tu_random random = job->random;
    random.counter += (uint64_t)range.begin / TU_FLOATS_PER_BLOCK;
    tu_random_kernel()->floats(&random, job->normal, job->values + range.begin,
                               range.end - range.begin);
    return true;
}

tu_tensor *tu_draw_tensor(const tu_random *random, const tu_shape *shape, bool normal)
{
    tu_tensor *tensor = tu_tensor_new(TU_F32, shape);
    if (tensor)
        tu_parallel_ranges(tensor->count, ELEMENTS_PER_TASK, draw_range,
                           &(drawing){*random, tensor->data, normal});
    return tensor;
}

/* Even steps from -1 to 1; a lone point is at 0. */
static tu_tensor *window_places(int64_t length)
{
    tu_tensor *places = tu_tensor_new(TU_F64, TU_SHAPE(length));
    for (int64_t i = 0; places && i < length; i++)
        ((double *)places->data)[i] =
            length == 1 ? 0 : (double)(2 * i + 1 - length) / (double)(length - 1);
    return places;
}

tu_tensor *tu_hamming_window(int64_t length, double level, double height)
{
    tu_tensor *window = window_places(length);
    double *values = window ? window->data : NULL;
    for (int64_t i = 0; window && i < length; i++)
        values[i] = level + height * cos(M_PI * values[i]);
    return window;
}

tu_tensor *tu_hann_window(int64_t length)
{
    return tu_hamming_window(length, 0.5, 0.5);
}

/* In terms of Hann's, its ends are exactly 0. */
tu_tensor *tu_blackman_window(int64_t length)
{
    return tu_term_value(TU_NOTATION("a * (9 + 16 * a) / 25", tu_term_of(tu_hann_window(length))));
}

tu_tensor *tu_bartlett_window(int64_t length)
{
    return tu_term_value(TU_NOTATION("1 - abs(a)", tu_term_of(window_places(length))));
}

/* The modified Bessel function of order 0, whose series has only positive terms. */
static double bessel_i0(double x)
{
    double sum = 1;
    double term = 1;
    for (int k = 1; term > sum * 0x1p-54; k++) {
        term *= x * x / (4.0 * k * k);
        sum += term;
    }
    return sum;
}

tu_tensor *tu_kaiser_window(int64_t length, double beta)
{
    enum { GREATEST_BETA = 700 };
    if (!(fabs(beta) <= GREATEST_BETA))
        return tu_fail_null("beta is at most %d", GREATEST_BETA);
    const double peak = bessel_i0(beta);
    tu_tensor *window = window_places(length);
    double *values = window ? window->data : NULL;
    for (int64_t i = 0; window && i < length; i++)
        values[i] = bessel_i0(beta * sqrt(1 - values[i] * values[i])) / peak;
    return window;
}
