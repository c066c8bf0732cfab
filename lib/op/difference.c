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

static const void *element(const tu_tensor *tensor, int64_t index)
{
    return (const char *)tensor->data + (size_t)index * tensor->item_size;
}

static bool has_same_bytes(const comparison *job, tu_range block)
{
    const tu_tensor *a = job->a;
    const tu_tensor *b = job->b;
    return a->dtype == b->dtype && a->item_size == b->item_size &&
           memcmp(element(a, block.begin), element(b, block.begin),
                  (size_t)(block.end - block.begin) * a->item_size) == 0;
}

/* A complex number gives its two parts. Zeros fill up the kernel's last step. */
static bool widen(const tu_tensor *tensor, tu_range block, double *values)
{
    const int64_t count = (block.end - block.begin) << tu_is_complex(tensor->dtype);
    for (int64_t i = count; i % TU_GAPS_STEP != 0; i++)
        values[i] = 0;
    return tensor->dtype != TU_TEXT &&
           tu_cast_kernel()->widen(tu_real_dtype(tensor->dtype), element(tensor, block.begin),
                                   values, count);
}

/* As the kernel's gaps, but it counts any NaN or Inf, and squares out of range, as overflow. */
static tu_gaps complex_gaps(const double *a, const double *b, double *gaps, int64_t count,
                            tu_tolerance tolerance)
{
    tu_gaps all = {0};
    for (int64_t i = 0; i < count; i++, a += 2, b += 2) {
        const double square = (a[0] - b[0]) * (a[0] - b[0]) + (a[1] - b[1]) * (a[1] - b[1]);
        const double size = sqrt(b[0] * b[0] + b[1] * b[1]);
        all.overflows |= !isfinite(size) || !(isnormal(square) || (a[0] == b[0] && a[1] == b[1]));
        const bool differs = sqrt(square) > tolerance.absolute + tolerance.relative * size;
        gaps[i] = differs * sqrt(square);
        all.count += differs;
        all.largest = gaps[i] > all.largest ? gaps[i] : all.largest;
    }
    return all;
}

/* False, with nothing done, unless doubles hold all values and distances. */
static bool compare_as_doubles(const comparison *job, tu_range block, tu_difference *found)
{
    double a[2 * BLOCK];
    double b[2 * BLOCK];
    double gaps[BLOCK];
    const int64_t count = block.end - block.begin;
    const bool is_complex = tu_is_complex(job->a->dtype);
    if (is_complex != tu_is_complex(job->b->dtype) || !widen(job->a, block, a) ||
        !widen(job->b, block, b))
        return false;
    const tu_gaps all =
        is_complex ? complex_gaps(a, b, gaps, count, job->tolerance)
                   : tu_survey_kernel()->gaps(a, b, gaps, tu_round_up(count, TU_GAPS_STEP),
                                              job->tolerance.absolute, job->tolerance.relative);
    if (all.overflows || all.count == 0)
        return !all.overflows;
    tu_difference here = {all.count, block.begin, block.begin, all.largest};
    while (found->count == 0 && gaps[here.first - block.begin] == 0)
        here.first++;
    while (all.largest > found->distance && gaps[here.worst - block.begin] < all.largest)
        here.worst++;
    merge(found, &here);
    return true;
}

static bool compare_range(void *context, tu_range range)
{
    const comparison *job = context;
    tu_difference found = {0};
    for (int64_t first = range.begin; first < range.end; first += BLOCK) {
        const tu_range block = {first, tu_min(first + BLOCK, range.end)};
        if (has_same_bytes(job, block) || compare_as_doubles(job, block, &found))
            continue;
        for (int64_t i = block.begin; i < block.end; i++) {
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
