#include "op/filter/filter.h"

#include <math.h>

#include "core/tape.h"
#include "core/threads.h"
#include "op/array/term.h"
#include "op/cast.h"
#include "op/filter/extreme.h"
#include "op/filter/linear.h"
#include "op/filter/rank.h"

enum { GRAIN = 1 << 16 };

static tu_tensor *apply_elementwise(tu_elementwise op, tu_tensor *a, tu_tensor *b)
{
    tu_term *const operands[] = {a ? tu_term_of(a) : NULL, b ? tu_term_of(b) : NULL};
    return operands[0] && operands[1] ? tu_term_value(tu_term_apply(op, operands)) : NULL;
}

/* Ranks */

static int64_t rank_of(const tu_local_filter *filter, int64_t count)
{
    return filter->kind == TU_LOCAL_MEDIAN
               ? count / 2
               : tu_min((int64_t)((double)count * filter->percent / 100), count - 1);
}

/* To the methods, NaN is only the greatest value. A maximum finds each window that has one. */
static tu_tensor *spread_nans(const tu_sweep *sweep)
{
    tu_tensor *greatest = tu_filter_extreme(sweep->excerpt, sweep->footprint, true);
    if (!greatest)
        return NULL;
    const tu_local_keys *keys = tu_local_keys_of(greatest->item_size);
    tu_key_coding coding = sweep->coding;
    coding.is_nan_least = true;
    void *y = sweep->y->data;
    keys->encode(&coding, greatest->data, greatest->data, greatest->count);
    keys->encode(&coding, y, y, greatest->count);
    keys->least((const void *[]){y, greatest->data}, 2, y, greatest->count);
    keys->decode(&coding, y, y, greatest->count);
    return sweep->y;
}

static tu_tensor *filter_by_rank(const tu_excerpt *excerpt, const tu_local_filter *filter,
                                 const tu_footprint *footprint)
{
    const int64_t count = tu_footprint_count(footprint);
    const int64_t rank = rank_of(filter, count);
    if (rank == 0 || rank == count - 1)
        return tu_filter_extreme(excerpt, footprint, rank > 0);
    tu_sweep sweep;
    tu_tensor *y = NULL;
    if (!tu_sweep_begin(&sweep, excerpt, footprint, TU_AS_KEYS))
        return NULL;
    const double cost = fmin(tu_counting_cost(&sweep), TU_SORTING_COST);
    if (!tu_rank_by_network(&sweep, rank, cost, &y) ||
        !(y || (cost < TU_SORTING_COST ? tu_rank_by_counting : tu_rank_by_sorting)(&sweep, rank)))
        return NULL;
    return sweep.has_nan ? spread_nans(&sweep) : sweep.y;
}

/* Morphology */

/* Dilation takes the mirrored window, which matters where a side is even. The second pass finds
 * its border in the first one's result. That of a slab which wraps is computed where it lies. */
static tu_tensor *open_or_close(const tu_excerpt *excerpt, const tu_footprint *footprint,
                                bool is_closing)
{
    TU_SCOPE;
    const tu_footprint mirrored = tu_footprint_mirrored(footprint);
    tu_excerpt first = *excerpt;
    for (int i = 0; i < excerpt->axes.count; i++) {
        const int64_t reach = tu_footprint_reach(footprint, i + 3 - excerpt->axes.count);
        const int64_t size = excerpt->whole.dim[excerpt->axes.axis[i]];
        tu_range *range = &first.output.along[excerpt->axes.axis[i]];
        const bool wraps = excerpt->border == TU_BORDER_WRAP && tu_range_length(*range) < size;
        *range = (tu_range){range->begin - reach, range->end + reach};
        if (!wraps)
            *range = (tu_range){tu_max(range->begin, 0), tu_min(range->end, size)};
    }
    tu_excerpt second = *excerpt;
    second.held = first.output;
    second.x = tu_filter_extreme(&first, is_closing ? &mirrored : footprint, is_closing);
    return second.x ? tu_escape(tu_filter_extreme(&second, is_closing ? footprint : &mirrored,
                                                  !is_closing))
                    : NULL;
}

typedef struct {
    const tu_tensor *x;
    tu_tensor *opened;
} difference;

static bool subtract_integers(void *context, tu_range range)
{
    const difference *self = context;
    const tu_dtype dtype = self->x->dtype;
    const size_t offset = (size_t)range.begin * self->x->item_size;
    return tu_local_keys_of(self->x->item_size)
               ->subtract(tu_is_signed_integer(dtype), (char *)self->x->data + offset,
                          (char *)self->opened->data + offset, tu_range_length(range)) ||
           tu_fail("a value less its opening does not fit %s; convert the input with tcast f32",
                   tu_dtype_name(dtype));
}

static tu_tensor *tophat(const tu_excerpt *excerpt, const tu_footprint *footprint)
{
    tu_section within = excerpt->output;
    for (int axis = 0; axis < within.rank; axis++) {
        within.along[axis].begin -= excerpt->held.along[axis].begin;
        within.along[axis].end -= excerpt->held.along[axis].begin;
    }
    tu_tensor *opened = open_or_close(excerpt, footprint, false);
    tu_tensor *x = opened ? tu_read_section(excerpt->x, &within) : NULL;
    if (!x || tu_is_float(x->dtype))
        return apply_elementwise(TU_EW_SUBTRACT, x, opened);
    return tu_parallel_ranges(x->count, GRAIN, subtract_integers, &(difference){x, opened}) ? opened
                                                                                            : NULL;
}

/* All */

static tu_tensor *compute(const tu_excerpt *excerpt, const tu_local_filter *filter,
                          const tu_footprint *footprint)
{
    switch (filter->kind) {
    case TU_LOCAL_GAUSSIAN:
    case TU_LOCAL_MEAN:
        return tu_filter_linearly(excerpt, filter, footprint);
    case TU_LOCAL_MEDIAN:
    case TU_LOCAL_PERCENTILE:
        return filter_by_rank(excerpt, filter, footprint);
    case TU_LOCAL_MIN:
    case TU_LOCAL_MAX:
        return tu_filter_extreme(excerpt, footprint, filter->kind == TU_LOCAL_MAX);
    case TU_LOCAL_OPEN:
    case TU_LOCAL_CLOSE:
        return open_or_close(excerpt, footprint, filter->kind == TU_LOCAL_CLOSE);
    default:
        return tophat(excerpt, footprint);
    }
}

typedef struct {
    tu_local_filter filter;
    tu_footprint footprint;
} saved_filter;

static bool backward(const tu_backward *step, tu_tensor **dx)
{
    const saved_filter *saved = step->saved;
    dx[0] = tu_linear_adjoint(step->dy, &saved->filter, &saved->footprint);
    return dx[0];
}

tu_tensor *tu_filter_locally(tu_tensor *x, const tu_local_filter *filter, const tu_slab *slab)
{
    const bool is_linear = tu_local_is_linear(filter->kind);
    if (!x)
        return NULL;
    if (x->dtype == TU_TEXT || (tu_is_complex(x->dtype) && !is_linear))
        return tu_fail_null("the input must be of %snumbers, not %s", is_linear ? "" : "real ",
                            tu_dtype_name(x->dtype));
    const tu_section all = tu_section_all(&x->shape);
    const tu_excerpt excerpt = {tu_tape_detach(x),
                                slab ? slab->whole : x->shape,
                                slab ? slab->input : all,
                                slab ? tu_section_within(&slab->output, &slab->whole) : all,
                                filter->axes,
                                filter->border};
    saved_filter saved = {*filter};
    if (!excerpt.x || !tu_footprint_of(filter, &excerpt.whole, &saved.footprint))
        return NULL;
    tu_tensor *y = x->count == 0 ? excerpt.x : compute(&excerpt, filter, &saved.footprint);
    return tu_tape_record(y && is_linear ? tu_convert(y, tu_result_dtype(x->dtype)) : y,
                          &(tu_operation){"tfilter", is_linear ? backward : NULL, TU_INPUTS(x),
                                          TU_SAVED(saved), .unread_inputs = 1,
                                          .is_output_unread = true});
}
