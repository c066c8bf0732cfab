/* The tensor's rows and the updates are joined into one list of offers, each with the row that it
 * goes to. So there is one input to differentiate, and every row has an offer. */
#include "op/array/scatter.h"

#include <math.h>

#include "core/tape.h"
#include "op/array/join.h"
#include "op/array/notation.h"
#include "op/array/take.h"
#include "op/cast.h"
#include "op/layout.h"

typedef struct {
    tu_tensor *targets;
    tu_shape shape; /* Rows and their width. */
} routing;

static tu_tensor *last_offers(tu_tensor *offers, const routing *route)
{
    tu_tensor *winners = tu_tensor_new(TU_I64, TU_SHAPE(route->shape.dim[0]));
    for (int64_t i = 0; winners && i < route->targets->count; i++)
        ((int64_t *)winners->data)[((const int64_t *)route->targets->data)[i]] = i;
    return tu_take(offers, winners, 0, 1);
}

static tu_term *summed(tu_tensor *offers, const routing *route)
{
    return tu_term_of(tu_scatter_add(offers, route->targets, &route->shape, 0, 1));
}

/* For each offer, the row that it goes to. */
static tu_term *spread(tu_term *rows, const routing *route)
{
    return tu_term_of(tu_take(tu_term_value(rows), route->targets, 0, 1));
}

static tu_tensor *mean_offers(tu_tensor *offers, const routing *route)
{
    const routing narrow = {route->targets, *TU_SHAPE(route->shape.dim[0], 1)};
    tu_tensor *ones =
        tu_broadcast_to(tu_term_value(tu_term_integer(1)), TU_SHAPE(route->targets->count, 1));
    return tu_term_value(TU_APPLY(offers->dtype == TU_I64 ? TU_EW_FLOOR_DIVIDE : TU_EW_DIVIDE,
                                  summed(offers, route), summed(ones, &narrow)));
}

static void fold_integers(tu_scattering how, int64_t *totals, const int64_t *values, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        if (how == TU_SCATTER_PRODUCT)
            totals[i] = (int64_t)((uint64_t)totals[i] * (uint64_t)values[i]);
        else if (how == TU_SCATTER_LEAST ? values[i] < totals[i] : values[i] > totals[i])
            totals[i] = values[i];
    }
}

static void fold_reals(tu_scattering how, double *totals, const double *values, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        if (how == TU_SCATTER_PRODUCT)
            totals[i] *= values[i];
        else if (isnan(values[i]) ||
                 (how == TU_SCATTER_LEAST ? values[i] < totals[i] : values[i] > totals[i]))
            totals[i] = values[i];
    }
}

/* A product or an extreme of i64 or f64. */
static tu_tensor *folded(tu_scattering how, const tu_tensor *offers, const routing *route)
{
    tu_tensor *totals = offers ? tu_tensor_from(offers->dtype, &route->shape, offers->data) : NULL;
    const int64_t width = route->shape.dim[1];
    for (int64_t i = route->shape.dim[0]; totals && i < route->targets->count; i++) {
        const int64_t to = ((const int64_t *)route->targets->data)[i] * width;
        if (offers->dtype == TU_I64)
            fold_integers(how, (int64_t *)totals->data + to,
                          (const int64_t *)offers->data + i * width, width);
        else
            fold_reals(how, (double *)totals->data + to, (const double *)offers->data + i * width,
                       width);
    }
    return totals;
}

/* Each factor gets the product of the others, which dividing cannot give where there are zeros. */
static bool product_backward(const tu_backward *step, tu_tensor **dx)
{
    const routing route = {step->inputs[1], step->dy->shape};
    tu_term *x = tu_term_of(step->inputs[0]);
    tu_term *factors = TU_NOTATION("where(equal(a, 0), 1, a)", x);
    tu_term *zeros = summed(tu_term_value(TU_NOTATION("equal(a, 0)", x)), &route);
    tu_term *rest = tu_term_of(folded(TU_SCATTER_PRODUCT, tu_term_value(factors), &route));
    dx[0] = tu_term_value(TU_NOTATION("where(equal(b, equal(a, 0)), g * (y / c), 0)", x,
                                      spread(zeros, &route), factors, spread(rest, &route),
                                      spread(tu_term_of(step->dy), &route)));
    return dx[0];
}

static bool extreme_backward(const tu_backward *step, tu_tensor **dx)
{
    const routing route = {step->inputs[1], step->dy->shape};
    tu_term *ties = TU_NOTATION("bitwise_or(equal(a, y), isnan(a))", tu_term_of(step->inputs[0]),
                                .y = spread(tu_term_of(step->output), &route));
    tu_term *shares =
        TU_APPLY(TU_EW_DIVIDE, tu_term_of(step->dy), summed(tu_term_value(ties), &route));
    dx[0] = tu_term_value(TU_NOTATION("where(a, g, 0)", ties, .g = spread(shares, &route)));
    return dx[0];
}

static tu_tensor *combined(tu_scattering how, tu_tensor *offers, const routing *route)
{
    if (!offers)
        return NULL;
    if (how == TU_SCATTER_SUM)
        return tu_term_value(summed(offers, route));
    if (how == TU_SCATTER_MEAN)
        return mean_offers(offers, route);
    tu_backward_function *backward =
        how == TU_SCATTER_PRODUCT ? product_backward : extreme_backward;
    return tu_tape_record(folded(how, offers, route),
                          &(tu_operation){"scatter", backward, TU_INPUTS(offers, route->targets)});
}

static bool check_updates(const tu_tensor *x, const tu_tensor *positions, int depth,
                          const tu_tensor *updates)
{
    tu_shape expected = positions->shape;
    for (int axis = depth; axis < x->shape.rank; axis++) {
        if (!tu_shape_insert(&expected, expected.rank, x->shape.dim[axis]))
            return false;
    }
    return tu_shape_equal(&updates->shape, &expected) ||
           tu_fail("the indices call for values of shape %s, not %s", TU_SHAPE_TEXT(&expected),
                   TU_SHAPE_TEXT(&updates->shape));
}

tu_tensor *tu_scatter(tu_tensor *x, tu_tensor *positions, int depth, tu_tensor *updates,
                      tu_scattering how)
{
    if (!x || !positions || !updates || !check_updates(x, positions, depth, updates))
        return NULL;
    if (how != TU_SCATTER_LAST && (x->dtype == TU_TEXT || tu_is_complex(x->dtype)))
        return tu_fail_null("it combines real numbers, not %s", tu_dtype_name(x->dtype));
    const bool is_float = tu_is_float(x->dtype);
    if (updates->count == 0)
        return how == TU_SCATTER_LAST || is_float ? x : tu_convert(x, TU_I64);
    const int64_t rows = tu_shape_product(&x->shape, 0, depth);
    const int64_t width = x->count / rows;
    tu_tensor *const values[] = {tu_reshape(x, TU_SHAPE(rows, width)),
                                 tu_reshape(updates, TU_SHAPE(positions->count, width))};
    tu_tensor *const targets[] = {tu_positions_along(1, 0, rows),
                                  tu_reshape(positions, TU_SHAPE(positions->count))};
    tu_tensor *offers = tu_concatenate(values, 2, 0);
    const routing route = {tu_concatenate(targets, 2, 0), *TU_SHAPE(rows, width)};
    if (!route.targets)
        return NULL;
    if (how == TU_SCATTER_LAST)
        return tu_reshape(last_offers(offers, &route), &x->shape);
    tu_tensor *wide = combined(how, tu_convert(offers, is_float ? TU_F64 : TU_I64), &route);
    return tu_reshape(is_float ? tu_convert(wide, x->dtype) : wide, &x->shape);
}
