#include "op/resample/resize.h"

#include "kernel/filter.h"
#include "op/array/take.h"
#include "op/array/term.h"
#include "op/cast.h"
#include "op/layout.h"
#include "op/resample/blend.h"

/* Positions, and weights before they are normalised, that are this close differ by rounding. */
#define ROUNDING 1e-9

/* A table of every position is worth its memory if each stands for so many bytes. */
enum { LEAST_BYTES_PER_POSITION = 64 };

/* Rounding must not decide a tie. */
static double place_of(const tu_resize_axis *axis, int64_t i)
{
    const double place = axis->origin + axis->step * (double)i;
    const double half = rint(2 * place) / 2;
    return fabs(place - half) < ROUNDING ? half : place;
}

static bool changes(const tu_resizing *how, const tu_shape *shape, int index)
{
    const tu_resize_axis *axis = &how->axes[index];
    return (how->resized >> index & 1) && (axis->length != shape->dim[index] || axis->origin != 0 ||
                                           axis->step != 1 || axis->width > 1);
}

static int64_t nearest_to(double place, tu_nearest_rounding rounding, int64_t length)
{
    const double whole = rounding == TU_HALF_DOWN     ? ceil(place - 0.5)
                         : rounding == TU_HALF_UP     ? floor(place + 0.5)
                         : rounding == TU_ALWAYS_DOWN ? floor(place)
                                                      : ceil(place);
    return (int64_t)tu_confine(whole, 0, (double)(length - 1));
}

static tu_tensor *nearest_positions(const tu_resizing *how, int index, int64_t length)
{
    const tu_resize_axis *axis = &how->axes[index];
    tu_tensor *positions = tu_tensor_new(TU_I64, TU_SHAPE(axis->length));
    for (int64_t i = 0; positions && i < axis->length; i++)
        ((int64_t *)positions->data)[i] = nearest_to(place_of(axis, i), axis->rounding, length);
    return positions;
}

/* Every pair of positions in two neighbouring axes, as flat ones. */
static tu_tensor *paired(const tu_tensor *outer, const tu_tensor *inner, int64_t inner_length)
{
    tu_tensor *pairs =
        outer && inner ? tu_tensor_new(TU_I64, TU_SHAPE(outer->count * inner->count)) : NULL;
    for (int64_t i = 0; pairs && i < outer->count; i++) {
        const int64_t first = ((const int64_t *)outer->data)[i] * inner_length;
        int64_t *row = (int64_t *)pairs->data + i * inner->count;
        for (int64_t j = 0; j < inner->count; j++)
            row[j] = first + ((const int64_t *)inner->data)[j];
    }
    return pairs;
}

/* Inner axes go first, so that the last and largest copy moves the longest rows. */
static tu_tensor *copy_nearest(tu_tensor *x, const tu_resizing *how, int64_t result_bytes)
{
    const tu_shape old = x->shape;
    tu_shape shape = old;
    for (int axis = old.rank - 1; axis >= 0; axis--) {
        if (!changes(how, &old, axis))
            continue;
        const int end = axis + 1;
        tu_tensor *positions = nearest_positions(how, axis, old.dim[axis]);
        shape.dim[axis] = how->axes[axis].length;
        while (positions && axis > 0 && changes(how, &old, axis - 1) &&
               positions->count * how->axes[axis - 1].length <=
                   result_bytes / LEAST_BYTES_PER_POSITION) {
            axis--;
            positions = paired(nearest_positions(how, axis, old.dim[axis]), positions,
                               tu_shape_product(&old, axis + 1, end));
            shape.dim[axis] = how->axes[axis].length;
        }
        x = tu_reshape(tu_take(x, positions, axis, end), &shape);
    }
    return x;
}

/* Sums the filter around a place into `weights`, from the first position that it returns. */
static tu_range weigh(const tu_resizing *how, double place, double width, int64_t length,
                      double *weights)
{
    const double reach = width * (how->mode == TU_CUBIC ? 2 : 1);
    const double centre = tu_confine(place, -reach, (double)(length - 1) + reach);
    const tu_range taps = {(int64_t)floor(centre - reach) + 1, (int64_t)ceil(centre + reach)};
    const tu_range span = {tu_clamp(taps.begin, 0, length - 1), tu_clamp(taps.end, 1, length)};
    for (int64_t i = span.begin; i < span.end; i++)
        weights[i - span.begin] = 0;
    for (int64_t tap = taps.begin; tap < taps.end; tap++) {
        const double distance = fabs((double)tap - centre) / width;
        const double weight =
            how->mode == TU_CUBIC ? tu_cubic_weight(distance, how->cubic) : 1 - distance;
        const int64_t inside = tu_clamp(tap, 0, length - 1);
        if (fabs(distance - rint(distance)) < ROUNDING && distance > 0.5)
            continue;
        if (inside == tap || !how->excludes_outside)
            weights[inside - span.begin] += weight;
    }
    return span;
}

static bool fill_table(tu_blend_table *table, const tu_resizing *how, int index, int64_t length)
{
    const tu_resize_axis *axis = &how->axes[index];
    /* Only an axis that comes to nothing can shrink by more. */
    const double width = tu_confine(axis->width, 1, 2 * (double)length);
    double *weights = tu_alloc((size_t)(4 * width) + 2, sizeof *weights);
    if (!weights)
        return false;
    for (int64_t i = 0; i < axis->length; i++) {
        const tu_range span = weigh(how, place_of(axis, i), width, length, weights);
        const int64_t count = span.end - span.begin;
        double sum = 0;
        for (int64_t tap = 0; tap < count; tap++)
            sum += weights[tap];
        if (!tu_blend_reserve(table, count))
            return false;
        for (int64_t tap = 0; sum != 0 && tap < count; tap++)
            tu_blend_add(table, span.begin + tap, weights[tap] / sum);
        tu_blend_end_sum(table);
    }
    return true;
}

static tu_tensor *interpolate(tu_tensor *x, const tu_resizing *how)
{
    tu_blend_table tables[TU_MAX_RANK];
    const tu_blend_table *chosen[TU_MAX_RANK] = {0};
    for (int axis = 0; axis < x->shape.rank; axis++) {
        if (!changes(how, &x->shape, axis))
            continue;
        if (!tu_blend_start(&tables[axis], x->dtype, how->axes[axis].length) ||
            !fill_table(&tables[axis], how, axis, x->shape.dim[axis]))
            return NULL;
        chosen[axis] = &tables[axis];
    }
    return tu_blend(x, chosen);
}

static tu_tensor *fill_outside(tu_tensor *y, const tu_resizing *how, int index, int64_t length)
{
    tu_shape shape = {y->shape.rank - index, {0}};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dim[axis] = axis == 0 ? y->shape.dim[index] : 1;
    tu_tensor *inside = tu_tensor_new(TU_BOOL, &shape);
    bool is_all_inside = true;
    for (int64_t i = 0; inside && i < inside->count; i++) {
        const double place = place_of(&how->axes[index], i);
        ((bool *)inside->data)[i] = place >= 0 && place <= (double)(length - 1);
        is_all_inside &= ((bool *)inside->data)[i];
    }
    if (!inside || is_all_inside)
        return inside ? y : NULL;
    return tu_term_value(TU_APPLY(TU_EW_WHERE, tu_term_of(inside), tu_term_of(y),
                                  tu_term_of(tu_convert(how->fill, y->dtype))));
}

static bool can_become(const tu_tensor *x, const tu_shape *shape, int64_t *bytes)
{
    if (!tu_shape_bytes(shape, (int64_t)x->item_size, bytes))
        return false;
    for (int axis = 0; axis < shape->rank; axis++) {
        if (x->shape.dim[axis] == 0 && shape->dim[axis] > 0)
            return tu_fail("axis %d of shape %s is empty, so it cannot be resized", axis,
                           TU_SHAPE_TEXT(&x->shape));
    }
    return true;
}

tu_tensor *tu_resize(tu_tensor *x, const tu_resizing *how)
{
    if (!x)
        return NULL;
    tu_shape shape = x->shape;
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dim[axis] = how->resized >> axis & 1 ? how->axes[axis].length : shape.dim[axis];
    int64_t bytes = 0;
    if (!can_become(x, &shape, &bytes))
        return NULL;
    const bool copies = how->mode == TU_NEAREST;
    if (!copies && x->dtype == TU_TEXT)
        return tu_fail_null("text cannot be interpolated");
    if (bytes == 0)
        return copies ? tu_tensor_like(x, &shape)
                      : tu_tensor_new(tu_result_dtype(x->dtype), &shape);
    tu_tensor *y = copies ? copy_nearest(x, how, bytes) : interpolate(x, how);
    for (int axis = 0; y && how->fill && axis < shape.rank; axis++) {
        if (changes(how, &x->shape, axis))
            y = fill_outside(y, how, axis, x->shape.dim[axis]);
    }
    return y;
}

static bool fill_means(tu_blend_table *table, int64_t length, int64_t old_length)
{
    if (!tu_blend_reserve(table, length + old_length))
        return false;
    /* A cell ends `excess` / `length` past the position `next`. */
    for (int64_t i = 0, next = 0, excess = 0; i < length; i++) {
        const int64_t begin = next;
        next += (excess + old_length) / length;
        excess = (excess + old_length) % length;
        const int64_t end = next + (excess > 0);
        for (int64_t source = begin; source < end; source++)
            tu_blend_add(table, source, 1 / (double)(end - begin));
        tu_blend_end_sum(table);
    }
    return true;
}

tu_tensor *tu_resize_by_means(tu_tensor *x, const tu_shape *shape)
{
    tu_blend_table tables[TU_MAX_RANK];
    const tu_blend_table *chosen[TU_MAX_RANK] = {0};
    int64_t bytes = 0;
    if (!x || !can_become(x, shape, &bytes))
        return NULL;
    for (int axis = 0; axis < shape->rank; axis++) {
        if (shape->dim[axis] == x->shape.dim[axis])
            continue;
        if (!tu_blend_start(&tables[axis], x->dtype, shape->dim[axis]) ||
            !fill_means(&tables[axis], shape->dim[axis], x->shape.dim[axis]))
            return NULL;
        chosen[axis] = &tables[axis];
    }
    return tu_blend(x, chosen);
}
