#include "op/filter/linear.h"

#include <math.h>
#include <string.h>

#include "kernel/cast.h"
#include "op/cast.h"
#include "op/filter/separable.h"

/* SciPy leaves out an axis with no greater sigma, whatever its order. */
#define NO_SIGMA 1e-15

/* The Gaussian's derivative of this order at -x, over the Gaussian there: a Hermite polynomial. */
static double derivative_factor(double x, double sigma, int64_t order)
{
    double lower = 0;
    double factor = 1;
    for (int64_t n = 0; n < order; n++) {
        const double higher = (x * factor - (double)n * lower) / (sigma * sigma);
        lower = factor;
        factor = higher;
    }
    return factor;
}

static void *gaussian_weights(double sigma, int64_t order, int64_t reach, bool is_mirrored,
                              tu_dtype dtype)
{
    const int64_t count = 2 * reach + 1;
    double *exact = tu_alloc((size_t)count, sizeof *exact);
    void *weights = tu_alloc((size_t)count, tu_dtype_size(dtype));
    if (!exact || !weights)
        return NULL;
    double sum = 0;
    for (int64_t i = 0; i < count; i++) {
        const double x = (double)(is_mirrored ? reach - i : i - reach);
        const double height = exp(-0.5 * x * x / (sigma * sigma));
        sum += height;
        exact[i] = height * derivative_factor(x, sigma, order);
    }
    for (int64_t i = 0; i < count; i++)
        exact[i] /= sum;
    tu_cast_kernel()->narrow(dtype, exact, weights, count);
    return weights;
}

/* Along the spatial axes in `which` alone. */
static tu_tensor *apply(const tu_excerpt *excerpt, const tu_local_filter *filter,
                        const tu_footprint *footprint, tu_range which, bool is_mirrored)
{
    tu_sweep sweep;
    tu_footprint part = {0};
    if (!tu_sweep_begin(&sweep, excerpt, &part, TU_AS_REALS))
        return NULL;
    const tu_footprint all = is_mirrored ? tu_footprint_mirrored(footprint) : *footprint;
    tu_separable passes = {.divisor = 1};
    for (int64_t i = which.begin; i < which.end; i++) {
        const int axis = (int)i + 3 - filter->axes.count;
        part.before[axis] = all.before[axis];
        part.after[axis] = all.after[axis];
        if (filter->kind == TU_LOCAL_MEAN) {
            passes.fold = tu_local_reals_of((size_t)sweep.item_size)->sum;
            passes.divisor *= (double)tu_footprint_side(&part, axis);
        } else if (filter->extent[i] > NO_SIGMA && (part.after[axis] > 0 || filter->order[i] > 0)) {
            passes.weights[axis] =
                gaussian_weights(filter->extent[i], filter->order[i], part.after[axis], is_mirrored,
                                 tu_real_dtype(sweep.y->dtype));
            if (!passes.weights[axis])
                return NULL;
        }
    }
    return tu_filter_separably(&sweep, &passes);
}

tu_tensor *tu_filter_linearly(const tu_excerpt *excerpt, const tu_local_filter *filter,
                              const tu_footprint *footprint)
{
    tu_excerpt own = *excerpt;
    const tu_dtype stored = own.x->dtype;
    if (stored != TU_F32 && tu_compute_dtype(stored) == TU_F32 &&
        !tu_cast_kernel()->direct(stored, TU_F32))
        own.x = tu_convert(own.x, TU_F32);
    return own.x ? apply(&own, filter, footprint, (tu_range){0, filter->axes.count}, false) : NULL;
}

/* Adds each cell of the border along one axis to the cell that it repeated. */
static tu_tensor *fold_border(const tu_tensor *padded, const tu_excerpt *excerpt, int axis)
{
    const tu_shape *shape = &excerpt->whole;
    tu_tensor *folded = padded ? tu_tensor_like(padded, shape) : NULL;
    if (!folded)
        return NULL;
    const size_t real_size = tu_dtype_size(tu_real_dtype(folded->dtype));
    const int64_t cell =
        tu_shape_product(shape, axis + 1, shape->rank) * (int64_t)folded->item_size;
    const tu_range all = excerpt->output.along[axis];
    const int64_t size = shape->dim[axis];
    for (int64_t line = 0; line < tu_shape_product(shape, 0, axis); line++) {
        const char *from = (char *)padded->data + (line * tu_range_length(all) - all.begin) * cell;
        char *to = (char *)folded->data + line * size * cell;
        memcpy(to, from, (size_t)(size * cell));
        for (int64_t i = all.begin; i < all.end - size; i++) {
            const int64_t outside = i < 0 ? i : size + i;
            char *inside = to + tu_border_fold(excerpt->border, outside, size) * cell;
            tu_local_reals_of(real_size)->sum((const void *[]){inside, from + outside * cell}, 2,
                                              inside, cell / (int64_t)real_size);
        }
    }
    return folded;
}

static tu_tensor *adjoint_along(tu_tensor *dy, const tu_local_filter *filter,
                                const tu_footprint *footprint, int i)
{
    TU_SCOPE;
    const tu_section all = tu_section_all(&dy->shape);
    tu_excerpt excerpt = {dy, dy->shape, all, all, filter->axes, TU_BORDER_ZERO};
    const int axis = filter->axes.axis[i];
    if (filter->border != TU_BORDER_ZERO) {
        excerpt.output.along[axis].begin -= footprint->before[i + 3 - filter->axes.count];
        excerpt.output.along[axis].end += footprint->after[i + 3 - filter->axes.count];
    }
    tu_tensor *spread = apply(&excerpt, filter, footprint, (tu_range){i, i + 1}, true);
    excerpt.border = filter->border;
    return tu_escape(filter->border == TU_BORDER_ZERO ? spread
                                                      : fold_border(spread, &excerpt, axis));
}

tu_tensor *tu_linear_adjoint(tu_tensor *dy, const tu_local_filter *filter,
                             const tu_footprint *footprint)
{
    for (int i = 0; dy && dy->count > 0 && i < filter->axes.count; i++)
        dy = adjoint_along(dy, filter, footprint, i);
    return dy;
}
