/* Sampled functions: their differences, interpolation and spectra. */
#include <inttypes.h>

#include "expr/builtins.h"
#include "op/array/along.h"
#include "op/array/join.h"
#include "op/array/notation.h"
#include "op/array/search.h"
#include "op/cast.h"
#include "op/fft/fft.h"
#include "op/layout.h"

/* The first argument between those from `first` on. A number stands for a whole slice. */
static tu_tensor *extended(const tu_arguments *call, size_t first, const tu_shape *shape, int axis)
{
    tu_value *const given[] = {call->values[first], call->values[0], call->values[first + 1]};
    tu_value *items[TU_COUNT(given)];
    tu_value list = {TU_VALUE_LIST, .items = items};
    for (size_t i = 0; i < TU_COUNT(given); i++) {
        if (given[i]->kind != TU_VALUE_NONE)
            items[list.count++] = given[i];
    }
    tu_tensors parts;
    if (!tu_value_tensors(&list, &parts))
        return NULL;
    tu_shape slice = *shape;
    slice.dim[axis] = 1;
    for (size_t i = 0; i < parts.count; i++) {
        if (parts.items[i]->shape.rank == 0 &&
            !(parts.items[i] = tu_broadcast_to(parts.items[i], &slice)))
            return NULL;
    }
    return parts.count == 1 ? parts.items[0] : tu_concatenate(parts.items, parts.count, axis);
}

tu_value *tu_call_diff(const tu_arguments *call)
{
    const tu_term *x = tu_argument_term(call, 0);
    int64_t times = 0;
    int axis = 0;
    if (!x || !tu_argument_integer(call, 1, &times) ||
        !tu_argument_axis(call, 2, x->shape.rank, &axis))
        return NULL;
    if (times < 0)
        return tu_fail_null("n cannot be negative");
    return tu_value_of(times == 0
                           ? tu_argument_tensor(call, 0)
                           : tu_differences(extended(call, 3, &x->shape, axis), axis, times));
}

static tu_term *interpolated(tu_term *x, tu_term *xs, tu_term *ys)
{
    if (ys && tu_is_complex(ys->dtype))
        return TU_APPLY(TU_EW_COMPLEX, interpolated(x, xs, TU_APPLY(TU_EW_REAL, ys)),
                        interpolated(x, xs, TU_APPLY(TU_EW_IMAG, ys)));
    return tu_term_of(tu_interpolate(tu_term_value(x), tu_term_value(xs), tu_term_value(ys)));
}

tu_value *tu_call_interp(const tu_arguments *call)
{
    tu_term *terms[3];
    bool is_weak = true;
    for (size_t i = 0; i < TU_COUNT(terms); i++) {
        if (!(terms[i] = tu_argument_term(call, i)))
            return NULL;
        is_weak &= terms[i]->is_weak;
    }
    tu_term *y = interpolated(terms[0], terms[1], terms[2]);
    for (size_t is_right = 0; y && is_right < 2; is_right++) {
        if (tu_argument_is_none(call, 3 + is_right))
            continue;
        tu_term *beyond = tu_argument_term(call, 3 + is_right);
        if (beyond && beyond->shape.rank > 0)
            return tu_fail_null("left and right are single numbers");
        const tu_tensor *xs = tu_term_value_as(terms[1], TU_F64);
        tu_tensor *end = xs ? tu_tensor_view(xs, is_right ? xs->count - 1 : 0, TU_SCALAR) : NULL;
        y = TU_NOTATION(is_right ? "where(greater(a, b), c, y)" : "where(less(a, b), c, y)",
                        terms[0], tu_term_of(end), beyond, y);
    }
    tu_value *result =
        tu_value_of(tu_term_value_as(y, tu_promote(TU_AS_FLOATING, terms, TU_COUNT(terms))));
    return is_weak ? tu_value_weakened(result) : result;
}

tu_value *tu_call_searchsorted(const tu_arguments *call)
{
    int is_right = 0;
    return tu_argument_choice(call, 2, "left|right", &is_right)
               ? tu_value_of(tu_search_sorted(tu_argument_term(call, 0), tu_argument_term(call, 1),
                                              is_right))
               : NULL;
}

/* Without axes, there is one for each length, at the end. */
static bool read_transformed_axes(const tu_arguments *call, int rank, tu_fft_options *options)
{
    tu_numbers lengths = {0};
    tu_numbers axes;
    if ((!tu_argument_is_none(call, 1) && !tu_argument_numbers(call, 1, &lengths)) ||
        !tu_argument_axis_list(call, 2, rank, &axes))
        return false;
    const bool has_lengths = !tu_argument_is_none(call, 1);
    const int skipped =
        has_lengths && tu_argument_is_none(call, 2) ? (int)tu_max(rank - lengths.count, 0) : 0;
    options->axis_count = axes.count - skipped;
    if (options->axis_count == 0)
        return tu_fail("there is no axis to transform");
    if (has_lengths && lengths.count != options->axis_count)
        return tu_fail("there are %d lengths for %d axes", lengths.count, options->axis_count);
    for (int i = 0; i < options->axis_count; i++) {
        options->axes[i] = axes.items[skipped + i];
        options->lengths[i] = lengths.items[i];
        if (has_lengths && (lengths.items[i] < 1 || lengths.items[i] > INT32_MAX))
            return tu_fail("a transform cannot have %" PRId64 " points", lengths.items[i]);
    }
    return true;
}

tu_value *tu_call_fft(const tu_arguments *call)
{
    tu_fft_options options = {call->variant & TU_INVERSE_FFT, call->variant & TU_REAL_FFT};
    tu_term *x = tu_argument_term(call, 0);
    int norm = TU_FFT_NORM_BACKWARD;
    if (!x || !read_transformed_axes(call, x->shape.rank, &options) ||
        (!tu_argument_is_none(call, 3) &&
         !tu_argument_choice(call, 3, "backward|ortho|forward", &norm)))
        return NULL;
    options.norm = (tu_fft_norm)norm;
    tu_tensor *values = tu_term_value(x);
    return values ? tu_value_of(tu_fft(values, &options)) : NULL;
}
