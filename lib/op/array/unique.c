#include "op/array/unique.h"

#include <math.h>
#include <string.h>

#include "core/element.h"
#include "core/stored.h"
#include "core/tape.h"
#include "core/threads.h"
#include "op/array/along.h"
#include "op/array/take.h"
#include "op/cast.h"
#include "op/layout.h"

/* A matrix with a column for each slice. */
static tu_tensor *as_columns(tu_tensor *x, int axis)
{
    const tu_shape sides = tu_shape_around(&x->shape, axis, axis + 1);
    return tu_reshape(tu_permute(tu_reshape(tu_tape_detach(x), &sides), (int[]){0, 2, 1}),
                      TU_SHAPE(sides.dim[0] * sides.dim[2], sides.dim[1]));
}

/* The sort is stable, so it goes by the last row first. */
static tu_tensor *order_of_columns(const tu_tensor *matrix)
{
    tu_tensor *order = tu_positions_along(1, 0, matrix->shape.dim[1]);
    for (int64_t row = matrix->shape.dim[0] - 1; order && order->count > 1 && row >= 0; row--) {
        TU_SCOPE;
        tu_tensor *keys = tu_take(tu_tensor_row(matrix, row), order, 0, 1);
        const tu_tensor *sorted = tu_take(order, tu_argsort(keys, 0), 0, 1);
        if (!sorted)
            return NULL;
        memcpy(order->data, sorted->data, tu_tensor_size(order));
    }
    return order;
}

static bool are_equal(const tu_tensor *x, int64_t i, int64_t k)
{
    const char *bytes = x->data;
    const size_t size = x->item_size;
    const bool is_same = memcmp(bytes + (size_t)i * size, bytes + (size_t)k * size, size) == 0;
    if (is_same || !tu_is_float(x->dtype))
        return is_same;
    const double a = tu_real_at(x, i);
    const double b = tu_real_at(x, k);
    return a == b || (isnan(a) && isnan(b));
}

static bool columns_are_equal(const tu_tensor *matrix, int64_t a, int64_t b)
{
    for (int64_t start = 0; start < matrix->count; start += matrix->shape.dim[1]) {
        if (!are_equal(matrix, start + a, start + b))
            return false;
    }
    return true;
}

static bool group_columns(const tu_tensor *matrix, const tu_tensor *order, tu_distinct *found)
{
    *found =
        (tu_distinct){tu_tensor_new(TU_I64, &order->shape), tu_tensor_zeros(TU_I64, &order->shape),
                      tu_tensor_new(TU_I64, &order->shape)};
    if (!found->firsts || !found->counts || !found->kinds)
        return false;
    int64_t *firsts = found->firsts->data;
    int64_t kind = -1;
    for (int64_t i = 0; i < order->count; i++) {
        const int64_t column = ((const int64_t *)order->data)[i];
        if (kind < 0 || !columns_are_equal(matrix, firsts[kind], column))
            firsts[++kind] = column;
        ((int64_t *)found->counts->data)[kind]++;
        ((int64_t *)found->kinds->data)[column] = kind;
    }
    found->firsts = tu_tensor_view(found->firsts, 0, TU_SHAPE(kind + 1));
    found->counts = tu_tensor_view(found->counts, 0, TU_SHAPE(kind + 1));
    return found->firsts && found->counts;
}

static bool order_as_they_occur(tu_distinct *found)
{
    tu_tensor *order = tu_argsort(found->firsts, 0);
    *found = (tu_distinct){tu_take(found->firsts, order, 0, 1), tu_take(found->counts, order, 0, 1),
                           tu_take(tu_argsort(order, 0), found->kinds, 0, 1)};
    return found->firsts && found->counts && found->kinds;
}

bool tu_find_distinct(tu_tensor *x, int axis, bool is_sorted, tu_distinct *found)
{
    const tu_tensor *matrix = x ? as_columns(x, axis) : NULL;
    const tu_tensor *order = matrix ? order_of_columns(matrix) : NULL;
    return order && group_columns(matrix, order, found) &&
           (is_sorted || order_as_they_occur(found));
}

/* Steps double and then halve, so that a long run costs only its logarithm. */
static int64_t run_length(const tu_tensor *sorted, int64_t first)
{
    int64_t length = 1;
    while (first + length < sorted->count && are_equal(sorted, first, first + length))
        length *= 2;
    for (int64_t step = length / 4; step > 0; step /= 2) {
        const int64_t at = first + length - step;
        length -= at >= sorted->count || !are_equal(sorted, first, at) ? step : 0;
    }
    return length;
}

static tu_tensor *count_by_sorting(const tu_tensor *x, tu_tensor **counts)
{
    const tu_tensor *sorted = x ? tu_sort(tu_tensor_view(x, 0, TU_SHAPE(x->count)), 0) : NULL;
    if (!sorted)
        return NULL;
    int64_t kinds = 0;
    for (int64_t at = 0; at < x->count; at += run_length(sorted, at))
        kinds++;
    tu_tensor *values = tu_tensor_like(x, TU_SHAPE(kinds));
    if (!values || !(*counts = tu_tensor_new(TU_I64, TU_SHAPE(kinds))))
        return NULL;
    int64_t *lengths = (*counts)->data;
    for (int64_t kind = 0, at = 0; kind < kinds; at += lengths[kind++]) {
        lengths[kind] = run_length(sorted, at);
        memcpy((char *)values->data + (size_t)kind * x->item_size,
               (const char *)sorted->data + (size_t)at * x->item_size, x->item_size);
    }
    return values;
}

/* A total for each pattern of 8 or 16 bits. */
typedef struct {
    const tu_tensor *slab;
    int64_t patterns;
    atomic_llong *totals;
} table;

static bool count_range(void *context, tu_range range)
{
    const table *self = context;
    const void *values = self->slab->data;
    uint32_t *counts = tu_alloc((size_t)self->patterns, sizeof *counts);
    if (!counts)
        return false;
    const bool are_bytes = self->slab->item_size == 1;
    for (int64_t i = range.begin; i < range.end; i++)
        counts[are_bytes ? ((const uint8_t *)values)[i] : ((const uint16_t *)values)[i]]++;
    for (int64_t i = 0; i < self->patterns; i++) {
        if (counts[i] > 0)
            atomic_fetch_add(&self->totals[i], counts[i]);
    }
    return true;
}

static bool count_slab(void *context, tu_tensor *slab, const tu_section *section)
{
    enum { ELEMENTS_PER_TASK = 1 << 19 };
    (void)section;
    table *self = context;
    self->slab = slab;
    return tu_parallel_ranges(slab->count, ELEMENTS_PER_TASK, count_range, self);
}

static tu_tensor *count_in_table(const tu_tensor *x, tu_tensor **counts)
{
    table self = {.patterns = (int64_t)1 << 8 * x->item_size};
    self.totals = tu_alloc((size_t)self.patterns, sizeof *self.totals);
    tu_tensor *values = tu_tensor_new(TU_I64, TU_SHAPE(self.patterns));
    *counts = tu_tensor_new(TU_I64, TU_SHAPE(self.patterns));
    if (!self.totals || !values || !*counts || !tu_each_slab(x, NULL, count_slab, &self))
        return NULL;
    const int64_t least = tu_is_signed_integer(x->dtype) ? -self.patterns / 2 : 0;
    int64_t kinds = 0;
    for (int64_t value = least; value < least + self.patterns; value++) {
        const int64_t count = self.totals[value & (self.patterns - 1)];
        ((int64_t *)values->data)[kinds] = value;
        ((int64_t *)(*counts)->data)[kinds] = count;
        kinds += count > 0;
    }
    *counts = tu_tensor_view(*counts, 0, TU_SHAPE(kinds));
    return *counts ? tu_convert(tu_tensor_view(values, 0, TU_SHAPE(kinds)), x->dtype) : NULL;
}

tu_tensor *tu_count_distinct(tu_tensor *x, tu_tensor **counts)
{
    enum { FEWEST_IN_TABLE = 1 << 12 };
    const bool is_narrow = x && tu_is_integer(x->dtype) && x->item_size <= 2;
    return is_narrow && x->count >= FEWEST_IN_TABLE ? count_in_table(x, counts)
                                                    : count_by_sorting(tu_settled(x), counts);
}
