#include "op/conv/batches.h"

#include "core/deferred.h"
#include "op/layout.h"

/* The further ones follow the first at once. Gives how many those are. */
static int order_axes(const tu_axes *axes, int *order)
{
    int count = 0;
    for (int axis = 0; axis < axes->rank; axis++) {
        if (!tu_is_further_batch(axes, axis))
            order[count++] = axis;
        for (int later = axis; axis == axes->batch && later < axes->rank; later++) {
            if (tu_is_further_batch(axes, later))
                order[count++] = later;
        }
    }
    return __builtin_popcount(axes->further_batches);
}

static int place_without_further(const tu_axes *axes, int axis)
{
    return axis < 0 ? axis : axis - __builtin_popcount(axes->further_batches & ((1U << axis) - 1));
}

static tu_axes merged_axes(const tu_axes *axes)
{
    tu_axes merged = *axes;
    merged.further_batches = 0;
    merged.rank = place_without_further(axes, axes->rank);
    merged.channel = place_without_further(axes, axes->channel);
    for (int i = 0; i < axes->spatial_count; i++)
        merged.spatial[i] = place_without_further(axes, axes->spatial[i]);
    return merged;
}

static tu_shape merged_shape(const tu_axes *axes, tu_shape shape)
{
    for (int axis = axes->rank - 1; axis > axes->batch; axis--) {
        if (tu_is_further_batch(axes, axis)) {
            shape.dim[axes->batch] *= shape.dim[axis];
            tu_shape_remove(&shape, axis);
        }
    }
    return shape;
}

/* Samples do not touch each other, so those of a slab may as well be the first. */
static tu_section merged_section(const tu_axes *axes, const tu_section *section, int64_t samples)
{
    tu_section merged = {0};
    for (int axis = 0; axis < section->rank; axis++) {
        if (!tu_is_further_batch(axes, axis))
            merged.along[merged.rank++] = section->along[axis];
    }
    merged.along[axes->batch] = (tu_range){0, samples};
    return merged;
}

tu_tensor *tu_conv_batches(tu_tensor *x, tu_tensor *filter, tu_tensor *bias,
                           const tu_conv_options *options, const tu_slab *slab)
{
    tu_axes axes;
    if (!(x = tu_settled(x)) || !tu_axes_of(&x->shape, options->layout, 0, &axes))
        return NULL;
    const tu_axes layout = merged_axes(&axes);
    const tu_shape shape = merged_shape(&axes, x->shape);
    tu_conv_options merged = *options;
    merged.layout = &layout;
    tu_slab part = {0};
    if (slab) {
        part = (tu_slab){merged_shape(&axes, slab->whole),
                         merged_section(&axes, &slab->input, shape.dim[axes.batch]),
                         merged_section(&axes, &slab->output, shape.dim[axes.batch])};
    }
    int order[TU_MAX_RANK] = {0};
    const int further = order_axes(&axes, order);
    tu_tensor *y = tu_settled(tu_conv(tu_reshape(tu_permute(x, order), &shape), filter, bias,
                                      &merged, slab ? &part : NULL));
    if (!y)
        return NULL;
    int back[TU_MAX_RANK] = {0};
    tu_shape parted = {.rank = axes.rank};
    for (int i = 0; i < axes.rank; i++) {
        const bool is_batch = i >= axes.batch && i <= axes.batch + further;
        parted.dim[i] = is_batch ? x->shape.dim[order[i]]
                                 : y->shape.dim[place_without_further(&axes, order[i])];
        back[order[i]] = i;
    }
    return tu_permute(tu_reshape(y, &parted), back);
}
