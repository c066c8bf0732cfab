/* Pooling. Windows with gaps, and the places of maxima, go by a table of each window's cells. */
#include <inttypes.h>

#include "core/tape.h"
#include "onnx/registry.h"
#include "onnx/windows.h"
#include "op/array/along.h"
#include "op/array/index.h"
#include "op/array/notation.h"
#include "op/array/reduce.h"
#include "op/array/take.h"
#include "op/layout.h"
#include "op/pool/pool.h"

enum { MAXIMUM, MEAN, NORM };

typedef struct {
    tu_node_windows windows;
    int count;
    tu_window_axis axes[TU_MAX_SPATIAL];
    tu_shape output; /* With its channels last. */
    bool has_gaps;
} pooling;

/* The taps of a window that fall between two positions. */
static tu_range taps_within(const tu_window_axis *axis, int64_t output, int64_t begin, int64_t end)
{
    const int64_t start = output * axis->stride - axis->before;
    return (tu_range){tu_max(0, tu_ceil_div(begin - start, axis->dilation)),
                      tu_min(axis->window, tu_ceil_div(end - start, axis->dilation))};
}

static bool is_empty_window(const tu_window_axis *axis, int64_t output, int64_t size)
{
    const tu_range taps = taps_within(axis, output, 0, size);
    return taps.end <= taps.begin;
}

/* There may be billions. Between the first and the last, a window is empty only if the input fits
 * between two taps; and as taps have only so many places in the input, that shows early. */
static bool has_empty_window(const tu_window_axis *axis, int64_t size)
{
    const int64_t telling = tu_min(axis->output, axis->dilation > size ? size + 1 : 1);
    for (int64_t i = 0; i < telling; i++) {
        if (is_empty_window(axis, i, size))
            return true;
    }
    return axis->output > 0 && is_empty_window(axis, axis->output - 1, size);
}

/* Rounding up adds no window that would start beyond the input. */
static bool fit_axis(pooling *p, int index, int64_t size)
{
    tu_window_axis *axis = &p->axes[index];
    if (!tu_fit_node_window(&p->windows, index, size, axis))
        return false;
    if (p->windows.spec.rounding == TU_SIZE_CEIL &&
        (axis->output - 1) * axis->stride >= size + axis->before)
        axis->output--;
    if (has_empty_window(axis, size))
        return tu_fail("a window holds nothing but padding");
    p->has_gaps |= axis->dilation > 1;
    p->output.dim[1 + index] = axis->output;
    return true;
}

static bool plan(const tu_node_call *call, pooling *p)
{
    const tu_shape x = tu_wire_shape(call->inputs);
    *p = (pooling){.count = x.rank - 2, .output = x};
    if (!tu_node_windows_of(call, &x, NULL, &p->windows))
        return false;
    if (tu_shape_product(&x, 0, x.rank) == 0 && tu_shape_product(&x, 2, x.rank) > INT32_MAX)
        return tu_fail("the empty input %s is too large", TU_SHAPE_TEXT(&x));
    p->output.dim[x.rank - 1] = x.dim[1];
    for (int i = 0; i < p->count; i++) {
        if (!fit_axis(p, i, x.dim[2 + i]))
            return false;
    }
    return true;
}

/* The flat position of a tap. One in the padding is TU_NOWHERE, or else the nearest tap inside. */
static int64_t cell_of(const pooling *p, int64_t output, int64_t tap, bool stays_inside)
{
    int64_t cell = 0;
    for (int64_t i = p->count - 1, stride = 1; i >= 0; i--) {
        const tu_window_axis *axis = &p->axes[i];
        const tu_range inside = taps_within(axis, output % axis->output, 0, axis->size);
        const int64_t own = tu_clamp(tap % axis->window, inside.begin, inside.end - 1);
        if (own != tap % axis->window && !stays_inside)
            return TU_NOWHERE;
        cell +=
            (output % axis->output * axis->stride - axis->before + own * axis->dilation) * stride;
        stride *= axis->size;
        output /= axis->output;
        tap /= axis->window;
    }
    return cell;
}

/* A row of cells for each window. */
static tu_tensor *list_cells(const pooling *p, bool stays_inside)
{
    double taps = 1;
    double outputs = 1;
    for (int i = 0; i < p->count; i++) {
        taps *= (double)p->axes[i].window;
        outputs *= (double)p->axes[i].output;
    }
    if (taps * (outputs + 1) > INT32_MAX)
        return tu_fail_null("its windows hold more than %d cells in all", INT32_MAX);
    tu_tensor *cells = tu_tensor_new(TU_I64, TU_SHAPE((int64_t)outputs, (int64_t)taps));
    for (int64_t i = 0; cells && i < cells->count; i++)
        ((int64_t *)cells->data)[i] =
            cell_of(p, i / (int64_t)taps, i % (int64_t)taps, stays_inside);
    return cells;
}

/* What a window's sum is divided by. */
typedef enum { NO_DIVISOR, CELLS_INSIDE, CELLS_WITH_PADDING } counting;

static double count_cells(const pooling *p, int64_t output, counting kind)
{
    double cells = 1;
    for (int i = p->count - 1; kind != NO_DIVISOR && i >= 0; i--) {
        const tu_window_axis *axis = &p->axes[i];
        const bool is_padded = kind == CELLS_WITH_PADDING;
        const tu_range taps =
            taps_within(axis, output % axis->output, is_padded ? -axis->before : 0,
                        axis->size + (is_padded ? axis->after : 0));
        cells *= (double)(taps.end - taps.begin);
        output /= axis->output;
    }
    return cells;
}

/* Turns each window's sum over one count of cells into its sum over another. */
static tu_term *recounted(const pooling *p, tu_tensor *pooled, counting from, counting to)
{
    tu_shape shape = p->output;
    shape.dim[0] = shape.dim[shape.rank - 1] = 1;
    if (!pooled || from == to || pooled->count == 0)
        return tu_term_of(pooled);
    tu_tensor *factors = tu_tensor_new(TU_F64, &shape);
    for (int64_t i = 0; factors && i < factors->count; i++)
        ((double *)factors->data)[i] = count_cells(p, i, from) / count_cells(p, i, to);
    return TU_APPLY(TU_EW_MULTIPLY, tu_term_of(pooled), tu_term_weak(factors));
}

static tu_tensor *pool_quickly(const pooling *p, tu_tensor *x, bool is_mean)
{
    tu_pool_options options = {is_mean, false, &p->windows.layout, p->count,
                               .spec = p->windows.spec};
    for (int i = 0; i < p->count; i++)
        options.window[i] = p->windows.kernel[i];
    return tu_pool(x, &options);
}

static tu_term *sum_windows(const pooling *p, tu_tensor *x, counting divisor)
{
    if (!p->has_gaps)
        return recounted(p, pool_quickly(p, x, true), CELLS_INSIDE, divisor);
    tu_tensor *cells = tu_take(x, list_cells(p, false), 1, 1 + p->count);
    return recounted(p, tu_reshape(tu_sum(tu_term_of(cells), 1 << 2), &p->output), NO_DIVISOR,
                     divisor);
}

static bool average_pool(tu_node_call *call)
{
    const counting divisor =
        tu_int_attribute(call, "count_include_pad", 0) ? CELLS_WITH_PADDING : CELLS_INSIDE;
    pooling p;
    return tu_need_floats(call, 0) && plan(call, &p) &&
           tu_give_wire(call, 0,
                        tu_wire_from_channels_last(tu_term_value(
                            sum_windows(&p, tu_wire_channels_last(call->inputs), divisor))));
}

static bool norm_order(const tu_node_call *call, double *order)
{
    *order = tu_real_attribute(call, "p", 2);
    return *order > 0 || tu_fail("its p must be positive");
}

/* A window of zeros passes no gradient back. */
static bool norm_pool(tu_node_call *call)
{
    pooling p;
    double order = 0;
    if (!tu_need_floats(call, 0) || !norm_order(call, &order) || !plan(call, &p))
        return false;
    const tu_dtype dtype = tu_wire_dtype(call->inputs);
    tu_term *x =
        tu_term_cast(tu_term_of(tu_wire_channels_last(call->inputs)), tu_compute_dtype(dtype));
    tu_term *sums = sum_windows(
        &p, tu_term_value(TU_NOTATION("power(abs(a), b)", x, tu_term_real(order))), NO_DIVISOR);
    tu_term *norms = TU_NOTATION("where(equal(a, 0), 0, power(where(equal(a, 0), 1, a), b))", sums,
                                 tu_term_real(1 / order));
    return tu_give_wire(call, 0, tu_wire_from_channels_last(tu_term_value_as(norms, dtype)));
}

static int64_t column_major(const pooling *p, int64_t cell)
{
    int64_t turned = 0;
    for (int i = p->count - 1; i >= 0; i--) {
        turned = turned * p->axes[i].size + cell % p->axes[i].size;
        cell /= p->axes[i].size;
    }
    return turned;
}

/* The places count all elements of the input in the model's order. */
static tu_tensor *places_of(const tu_node_call *call, const pooling *p, const tu_tensor *cells,
                            const tu_tensor *taps)
{
    const tu_shape x = tu_wire_shape(call->inputs);
    const bool is_turned = tu_int_attribute(call, "storage_order", 0);
    const int64_t channels = x.dim[1];
    const int64_t windows = cells->shape.dim[0];
    const int64_t plane = tu_shape_product(&x, 2, x.rank);
    tu_tensor *places = tu_tensor_new(TU_I64, &p->output);
    for (int64_t i = 0; places && i < places->count; i++) {
        const int64_t window = i / channels % windows;
        const int64_t cell =
            ((const int64_t *)
                 cells->data)[window * cells->shape.dim[1] + ((const int64_t *)taps->data)[i]];
        ((int64_t *)places->data)[i] = (i / channels / windows * channels + i % channels) * plane +
                                       (is_turned ? column_major(p, cell) : cell);
    }
    return places;
}

static bool max_pool(tu_node_call *call)
{
    pooling p;
    tu_tensor *x = plan(call, &p) ? tu_wire_channels_last(call->inputs) : NULL;
    if (x && !p.has_gaps && !tu_wants(call, 1))
        return tu_give_wire(call, 0, tu_wire_from_channels_last(pool_quickly(&p, x, false)));
    tu_tensor *cells = x ? list_cells(&p, true) : NULL;
    tu_tensor *values = tu_take(x, cells, 1, 1 + p.count);
    tu_tensor *taps = tu_find_extreme(tu_tape_detach(values), 2, true);
    return cells && taps &&
           tu_give_wire(call, 0,
                        tu_wire_from_channels_last(
                            tu_reshape(tu_take_along_axis(values, taps, 2), &p.output))) &&
           (!tu_wants(call, 1) ||
            tu_give_wire(call, 1, tu_wire_from_channels_last(places_of(call, &p, cells, taps))));
}

/* The variant is the kind. */
static bool pool_globally(tu_node_call *call)
{
    const tu_wire *x = call->inputs;
    double order = 0;
    if (!tu_need_floats(call, 0) || !tu_need_rank(call, 0, 2, TU_MAX_RANK) ||
        !norm_order(call, &order))
        return false;
    const unsigned axes = tu_wire_stored_axes(x, ~3U);
    tu_term *stored = tu_term_of(tu_wire_stored(x));
    tu_tensor *y = call->variant == NORM
                       ? tu_vector_norm(stored, axes, order)
                       : (call->variant == MEAN ? tu_mean : tu_greatest)(stored, axes);
    return tu_give_wire(call, 0, tu_wire_like(x, y));
}

static bool unpooled_shape(const tu_node_call *call, tu_shape *shape)
{
    tu_node_windows windows;
    tu_int_list lengths;
    *shape = call->in[0]->shape;
    if (!tu_node_windows_of(call, shape, NULL, &windows) ||
        !tu_int_list_of(call, 2, NULL, &lengths))
        return false;
    if (lengths.is_given)
        return tu_shape_from_list(&lengths, shape);
    for (int i = 0; i + 2 < shape->rank; i++) {
        const tu_window_axis *axis = &windows.spec.axes[i];
        shape->dim[2 + i] = (tu_min(shape->dim[2 + i], INT32_MAX) - 1) * axis->stride +
                            windows.kernel[i] - axis->before - axis->after;
    }
    return true;
}

/* Windows that overlap may name one place twice, and it must get the value once. */
static bool max_unpool(tu_node_call *call)
{
    tu_shape shape;
    if (!tu_shape_equal(&call->in[0]->shape, &call->in[1]->shape))
        return tu_fail("its values and indices differ in shape");
    tu_tensor *sources = unpooled_shape(call, &shape) ? tu_tensor_new(TU_I64, &shape) : NULL;
    const tu_tensor *places =
        sources ? tu_positions(call->in[1], sources->count, TU_NEGATIVE_FAILS, NULL) : NULL;
    if (!places)
        return false;
    for (int64_t i = 0; i < sources->count; i++)
        ((int64_t *)sources->data)[i] = TU_NOWHERE;
    for (int64_t i = 0; i < places->count; i++)
        ((int64_t *)sources->data)[((const int64_t *)places->data)[i]] = i;
    return tu_give(call, 0, tu_take(call->in[0], sources, 0, call->in[0]->shape.rank));
}

#define POOL_ATTRIBUTES TU_WINDOW_ATTRIBUTES "|ceil_mode"

const tu_operator tu_pooling_operators[] = {
    {"AveragePool", average_pool, 1, 1, POOL_ATTRIBUTES "|count_include_pad", TU_TAKES_WIRES},
    {"GlobalAveragePool", pool_globally, 1, 1, NULL, TU_TAKES_WIRES, MEAN},
    {"GlobalLpPool", pool_globally, 1, 1, "p", TU_TAKES_WIRES, NORM},
    {"GlobalMaxPool", pool_globally, 1, 1, NULL, TU_TAKES_WIRES, MAXIMUM},
    {"LpPool", norm_pool, 1, 1, POOL_ATTRIBUTES "|p", TU_TAKES_WIRES},
    {"MaxPool", max_pool, 1, 1, POOL_ATTRIBUTES "|storage_order", TU_TAKES_WIRES},
    {"MaxUnpool", max_unpool, 2, 3, "kernel_shape|pads|strides"},
    {0},
};
