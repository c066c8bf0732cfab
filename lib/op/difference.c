#include "op/difference.h"

#include <math.h>
#include <string.h>

#include "core/element.h"
#include "core/threads.h"
#include "kernel/cast.h"
#include "kernel/survey.h"

enum { BLOCK = 1024, TASK = 256 * BLOCK };

typedef struct {
    const tu_tensor *a;
    const tu_tensor *b;
    tu_tolerance tolerance;
    tu_difference *results; /* For each task. */
} comparison;

static void merge(tu_difference *into, const tu_difference *later)
{
    if (later->count == 0)
        return;
    if (into->count == 0)
        into->first = later->first;
    if (into->count == 0 || later->distance > into->distance) {
        into->worst = later->worst;
        into->distance = later->distance;
    }
    into->count += later->count;
}

typedef struct {
    long double real;
    long double imaginary;
} number;

static number number_at(const tu_tensor *tensor, int64_t index)
{
    return (number){tu_exact_at(tensor, index), tu_imaginary_at(tensor, index)};
}

static long double magnitude(long double real, long double imaginary)
{
    return imaginary == 0 ? fabsl(real) : hypotl(real, imaginary);
}

static bool numbers_agree(number a, number b, tu_tolerance tolerance, long double *distance)
{
    const bool a_is_nan = isnan(a.real) || isnan(a.imaginary);
    const bool b_is_nan = isnan(b.real) || isnan(b.imaginary);
    if ((a_is_nan && b_is_nan) || (a.real == b.real && a.imaginary == b.imaginary))
        return true;
    *distance = magnitude(a.real - b.real, a.imaginary - b.imaginary);
    if (isfinite(*distance))
        return *distance <=
               tolerance.absolute + tolerance.relative * magnitude(b.real, b.imaginary);
    *distance = INFINITY;
    return false;
}

static bool elements_agree(const comparison *job, int64_t index, long double *distance)
{
    if (job->a->dtype != TU_TEXT)
        return numbers_agree(number_at(job->a, index), number_at(job->b, index), job->tolerance,
                             distance);
    const tu_bytes a = tu_text_at(job->a, index);
    const tu_bytes b = tu_text_at(job->b, index);
    return a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

/* A quick test, which may be false for a block that agrees. */
static bool surely_agrees(const comparison *job, int64_t first, int64_t count)
{
    const tu_tensor *a = job->a;
    const tu_tensor *b = job->b;
    const char *a_data = (const char *)a->data + (size_t)first * a->item_size;
    const char *b_data = (const char *)b->data + (size_t)first * b->item_size;
    if (a->dtype == b->dtype && a->item_size == b->item_size &&
        memcmp(a_data, b_data, (size_t)count * a->item_size) == 0)
        return true;
    if (a->dtype == TU_TEXT || tu_is_complex(a->dtype) || tu_is_complex(b->dtype))
        return false;
    double a_values[BLOCK];
    double b_values[BLOCK];
    return tu_cast_kernel()->widen(a->dtype, a_data, a_values, count) &&
           tu_cast_kernel()->widen(b->dtype, b_data, b_values, count) &&
           tu_survey_kernel()->are_close(a_values, b_values, count, job->tolerance.absolute,
                                         job->tolerance.relative);
}

static bool compare_range(void *context, tu_range range)
{
    const comparison *job = context;
    tu_difference found = {0};
    for (int64_t first = range.begin; first < range.end; first += BLOCK) {
        const int64_t end = tu_min(first + BLOCK, range.end);
        if (surely_agrees(job, first, end - first))
            continue;
        for (int64_t i = first; i < end; i++) {
            tu_difference one = {1, i, i, 0};
            if (!elements_agree(job, i, &one.distance))
                merge(&found, &one);
        }
    }
    job->results[range.begin / TASK] = found;
    return true;
}

bool tu_find_difference(const tu_tensor *a, const tu_tensor *b, tu_tolerance tolerance,
                        tu_difference *difference)
{
    TU_SCOPE;
    const int64_t tasks = tu_ceil_div(a->count, TASK);
    comparison job = {a, b, tolerance, tu_alloc((size_t)tasks, sizeof(tu_difference))};
    if (!job.results || !tu_parallel_ranges(a->count, TASK, compare_range, &job))
        return false;
    *difference = (tu_difference){0};
    for (int64_t i = 0; i < tasks; i++)
        merge(difference, &job.results[i]);
    return true;
}
