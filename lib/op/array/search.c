#include "op/array/search.h"

#include <math.h>
#include <string.h>

#include "core/element.h"
#include "core/tape.h"
#include "op/cast.h"

enum { ELEMENTS_PER_TASK = 1 << 13 };

/* Whether a[i] comes before b[k]. Both are f64, or i64, or text. */
static inline __attribute__((always_inline)) bool precedes(tu_dtype dtype, const tu_tensor *a,
                                                           int64_t i, const tu_tensor *b, int64_t k)
{
    if (dtype == TU_I64)
        return ((const int64_t *)a->data)[i] < ((const int64_t *)b->data)[k];
    if (dtype == TU_F64) {
        const double first = ((const double *)a->data)[i];
        return !(first >= ((const double *)b->data)[k]) & !isnan(first);
    }
    const tu_bytes first = tu_text_at(a, i);
    const tu_bytes second = tu_text_at(b, k);
    const int order =
        memcmp(first.data, second.data, first.size < second.size ? first.size : second.size);
    return order < 0 || (order == 0 && first.size < second.size);
}

/* Inlined for a constant type, it has no branch that depends on the numbers. */
static inline __attribute__((always_inline)) int64_t count_before(tu_dtype dtype,
                                                                  const tu_tensor *sorted,
                                                                  const tu_tensor *values,
                                                                  int64_t index, bool counts_equal)
{
    int64_t found = 0;
    for (int64_t left = sorted->count; left > 0; left /= 2) {
        const int64_t middle = found + left / 2;
        const bool is_before = counts_equal ? !precedes(dtype, values, index, sorted, middle)
                                            : precedes(dtype, sorted, middle, values, index);
        found += (left - left / 2) & -(int64_t)is_before;
    }
    return found;
}

static bool is_sorted_vector(const tu_tensor *x)
{
    if (x->shape.rank != 1)
        return tu_fail("it searches a vector, not the shape %s", TU_SHAPE_TEXT(&x->shape));
    for (int64_t i = 1; i < x->count; i++) {
        if (precedes(x->dtype, x, i, x, i - 1))
            return tu_fail("the vector that it searches must rise, but falls at %s",
                           tu_index_format(&x->shape, i).text);
    }
    return true;
}

typedef struct {
    const tu_tensor *sorted;
    const tu_tensor *values;
    bool counts_equal;
    int64_t *places;
} searching;

static bool search_range(void *context, tu_range range)
{
    const searching job = *(const searching *)context;
    const tu_dtype dtype = job.sorted->dtype;
    for (int64_t i = range.begin; i < range.end; i++)
        job.places[i] =
            dtype == TU_F64   ? count_before(TU_F64, job.sorted, job.values, i, job.counts_equal)
            : dtype == TU_I64 ? count_before(TU_I64, job.sorted, job.values, i, job.counts_equal)
                              : count_before(TU_TEXT, job.sorted, job.values, i, job.counts_equal);
    return true;
}

/* It is rounded to the type in which the two are compared. */
static const tu_tensor *searchable(tu_term *term, tu_dtype dtype)
{
    tu_tensor *values = tu_tape_detach(tu_term_value_as(term, dtype));
    return tu_is_float(dtype) ? tu_convert(values, TU_F64) : values;
}

tu_tensor *tu_search_sorted(tu_term *sorted, tu_term *values, bool counts_equal)
{
    if (!sorted || !values)
        return NULL;
    const bool is_text = sorted->dtype == TU_TEXT;
    const tu_dtype dtype =
        is_text ? TU_TEXT : tu_promote(TU_AS_COMPARISON, (tu_term *[]){sorted, values}, 2);
    if (is_text != (values->dtype == TU_TEXT) || tu_is_complex(dtype))
        return tu_fail_null("cannot compare %s with %s", tu_dtype_name(sorted->dtype),
                            tu_dtype_name(values->dtype));
    searching job = {searchable(sorted, dtype), searchable(values, dtype), counts_equal};
    tu_tensor *places = job.sorted && job.values && is_sorted_vector(job.sorted)
                            ? tu_tensor_new(TU_I64, &values->shape)
                            : NULL;
    if (!places)
        return NULL;
    job.places = places->data;
    return tu_parallel_ranges(places->count, ELEMENTS_PER_TASK, search_range, &job) ? places : NULL;
}

typedef struct {
    const tu_tensor *x;
    const tu_tensor *xs;
    const double *ys;
    double *y;
} line;

/* The piece of the line that an x is on. Beyond the ends, its two points are one. */
typedef struct {
    int64_t first;
    int64_t second;
    double offset; /* From the first. */
    double width;
    double slope;
} piece;

static inline piece piece_at(const line *self, int64_t index)
{
    const double *xs = self->xs->data;
    const int64_t passed = count_before(TU_F64, self->xs, self->x, index, true);
    const int64_t first = tu_max(passed - 1, 0);
    if (passed == 0 || passed == self->xs->count)
        return (piece){first, first, .width = 1};
    const double width = xs[passed] - xs[first];
    return (piece){first, passed, ((const double *)self->x->data)[index] - xs[first], width,
                   (self->ys[passed] - self->ys[first]) / width};
}

/* Next to an infinity, only the other end may give a number. */
static double height_on(piece at, const double *ys)
{
    if (at.offset == 0 || ys[at.first] == ys[at.second])
        return ys[at.first];
    const double height = at.slope * at.offset + ys[at.first];
    return isnan(height) ? at.slope * (at.offset - at.width) + ys[at.second] : height;
}

static bool interpolate_range(void *context, tu_range range)
{
    const line *self = context;
    for (int64_t i = range.begin; i < range.end; i++)
        self->y[i] = isnan(((const double *)self->x->data)[i])
                         ? NAN
                         : height_on(piece_at(self, i), self->ys);
    return true;
}

static bool interpolate_backward(const tu_backward *step, tu_tensor **dx)
{
    const line self = {step->inputs[0], step->inputs[1], step->inputs[2]->data};
    for (int i = 0; i < 3; i++) {
        if (!(dx[i] = tu_tensor_zeros(TU_F64, &step->inputs[i]->shape)))
            return false;
    }
    double *by_x = dx[0]->data;
    double *by_xs = dx[1]->data;
    double *by_ys = dx[2]->data;
    for (int64_t i = 0; i < self.x->count; i++) {
        const piece at = piece_at(&self, i);
        const double g = ((const double *)step->dy->data)[i];
        const double share = at.offset / at.width;
        by_x[i] = g * at.slope;
        by_xs[at.first] -= by_x[i] * (1 - share);
        by_xs[at.second] -= by_x[i] * share;
        by_ys[at.first] += g * (1 - share);
        by_ys[at.second] += g * share;
    }
    return true;
}

tu_tensor *tu_interpolate(tu_tensor *x, tu_tensor *xs, tu_tensor *ys)
{
    if (!(x = tu_convert(x, TU_F64)) || !(xs = tu_convert(xs, TU_F64)) ||
        !(ys = tu_convert(ys, TU_F64)) || !is_sorted_vector(xs))
        return NULL;
    if (xs->count == 0 || !tu_shape_equal(&xs->shape, &ys->shape))
        return tu_fail_null("it needs points, with as many heights: not the shapes %s and %s",
                            TU_SHAPE_TEXT(&xs->shape), TU_SHAPE_TEXT(&ys->shape));
    tu_tensor *y = tu_tensor_like(x, &x->shape);
    if (!y || !tu_parallel_ranges(x->count, ELEMENTS_PER_TASK, interpolate_range,
                                  &(line){x, xs, ys->data, y->data}))
        return NULL;
    return tu_tape_record(y, &(tu_operation){"interp", interpolate_backward, TU_INPUTS(x, xs, ys)});
}
