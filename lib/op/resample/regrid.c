#include "op/resample/regrid.h"

#include "op/array/take.h"
#include "op/image/resample.h"
#include "op/resample/blend.h"

enum {
    SLAB_BYTES = 4 << 20,
    DEEP_SLAB_BYTES = 64 << 20, /* What a slab may grow to, so that less of it is overlap. */
    SLAB_TO_OVERLAP = 4,
};

double tu_regrid_centre(const tu_regridding *how, int axis, int64_t pixel)
{
    const double from_middle = (double)pixel + 0.5 - (double)how->to.dim[axis] / 2;
    return (double)how->from.dim[axis] / 2 + how->steps[axis] * from_middle;
}

static double width_along(const tu_regridding *how, int axis)
{
    return how->filter == TU_FILTER_NEAREST
               ? 1
               : tu_filter_width(how->filter, how->antialias, how->steps[axis]);
}

static tu_range span_of(const tu_regridding *how, int axis, int64_t pixel)
{
    return tu_filter_span(how->filter, tu_regrid_centre(how, axis, pixel), width_along(how, axis),
                          (tu_range){0, how->from.dim[axis]});
}

/* Computing */

/* Some pixels of a new axis, and the first old one that the input holds. */
typedef struct {
    tu_range made;
    int64_t first;
} part;

static part part_of(const tu_regridding *how, int axis, const tu_slab *slab)
{
    if (slab && axis < slab->output.rank)
        return (part){slab->output.along[axis], slab->input.along[axis].begin};
    return (part){{0, how->to.dim[axis]}, 0};
}

static tu_tensor *nearest_pixels(const tu_regridding *how, int axis, part own)
{
    const int64_t from = how->from.dim[axis];
    const int64_t to = how->to.dim[axis];
    const bool *goes_back = NULL;
    if (how->antialias && how->steps[axis] == (double)from / (double)to &&
        !tu_foresee_ties(from, to, &goes_back))
        return NULL;
    tu_tensor *pixels = tu_tensor_new(TU_I64, TU_SHAPE(tu_range_length(own.made)));
    for (int64_t i = own.made.begin; pixels && i < own.made.end; i++) {
        const double nudge = goes_back && goes_back[i] ? -TU_PIXEL_EPSILON : TU_PIXEL_EPSILON;
        const double place = tu_regrid_centre(how, axis, i) + nudge;
        ((int64_t *)pixels->data)[i - own.made.begin] =
            (int64_t)tu_confine(place, 0, (double)(from - 1)) - own.first;
    }
    return pixels;
}

/* Single elements are the slowest to copy, so inner axes go while the tensor is at its smallest. */
static tu_tensor *copy_nearest(tu_tensor *x, const tu_regridding *how, const tu_slab *slab)
{
    const int rank = how->from.rank;
    for (int turn = 0; x && turn < 2 * rank; turn++) {
        const int axis = turn < rank ? turn : 2 * rank - 1 - turn;
        if (turn < rank ? how->steps[axis] > 1 : how->steps[axis] < 1)
            x = tu_take(x, nearest_pixels(how, axis, part_of(how, axis, slab)), axis, axis + 1);
    }
    return x;
}

static bool fill_table(tu_blend_table *table, const tu_regridding *how, int axis, part own)
{
    const double width = width_along(how, axis);
    const double most = fmin(2 * tu_filter_reach(how->filter, width), (double)how->from.dim[axis]);
    double *weights = tu_alloc((size_t)most + 2, sizeof *weights);
    for (int64_t i = own.made.begin; weights && i < own.made.end; i++) {
        const tu_range span = span_of(how, axis, i);
        const double scale =
            tu_filter_weights(how->filter, tu_regrid_centre(how, axis, i), width, span, weights);
        if (!tu_blend_reserve(table, tu_range_length(span)))
            return false;
        for (int64_t tap = span.begin; tap < span.end; tap++)
            tu_blend_add(table, tap - own.first, weights[tap - span.begin] * scale);
        tu_blend_end_sum(table);
    }
    return weights;
}

static tu_tensor *interpolate(tu_tensor *x, const tu_regridding *how, const tu_slab *slab)
{
    tu_blend_table tables[TU_MAX_RANK];
    const tu_blend_table *chosen[TU_MAX_RANK] = {0};
    for (int axis = 0; axis < how->from.rank; axis++) {
        const part own = part_of(how, axis, slab);
        if (how->steps[axis] == 1)
            continue;
        if (!tu_blend_start(&tables[axis], x->dtype, tu_range_length(own.made)) ||
            !fill_table(&tables[axis], how, axis, own))
            return NULL;
        chosen[axis] = &tables[axis];
    }
    return tu_blend(x, chosen);
}

/* A size that is far too large should fail at once, and not after its tables are made. */
static bool has_room(const tu_tensor *x, const tu_shape *shape)
{
    TU_SCOPE;
    return tu_tensor_like(x, shape);
}

tu_tensor *tu_regrid(tu_tensor *x, const tu_regridding *how, const tu_slab *slab)
{
    const bool copies = how->filter == TU_FILTER_NEAREST;
    if (x->count == 0)
        return tu_tensor_new(copies ? x->dtype : tu_result_dtype(x->dtype), &how->to);
    if (!slab && !has_room(x, &how->to))
        return NULL;
    return copies ? copy_nearest(x, how, slab) : interpolate(x, how, slab);
}

/* Slabs */

tu_section tu_regrid_reads(const tu_regridding *how, const tu_section *outputs)
{
    tu_section input = tu_section_within(outputs, &how->from);
    for (int axis = 0; axis < outputs->rank; axis++) {
        const tu_range made = outputs->along[axis];
        if (how->steps[axis] != 1)
            input.along[axis] = (tu_range){span_of(how, axis, made.begin).begin,
                                           span_of(how, axis, made.end - 1).end};
    }
    return input;
}

/* Of a slab's input or its output, whichever has more. */
static double slab_elements(const tu_regridding *how, int cut, int64_t rows)
{
    double inputs = 1;
    double outputs = 1;
    for (int axis = 0; axis < how->from.rank; axis++) {
        const double made = (double)(axis < cut ? 1 : axis == cut ? rows : how->to.dim[axis]);
        const double step = how->steps[axis];
        const double taps =
            step == 1 ? 1 : 2 * tu_filter_reach(how->filter, width_along(how, axis));
        const double all = (double)how->from.dim[axis];
        inputs *= axis > cut ? all : fmin((made - 1) * step + taps, all);
        outputs *= made;
    }
    return fmax(inputs, outputs);
}

/* A cut behind an axis that changes reads the input several times, and is the last resort. */
tu_cuts tu_regrid_cuts(const tu_regridding *how, tu_dtype dtype)
{
    const double item = (double)tu_dtype_size(tu_compute_dtype(dtype));
    int axis = 0;
    while (axis < how->to.rank - 1 && slab_elements(how, axis, 1) * item >
                                          (how->steps[axis] == 1 ? SLAB_BYTES : DEEP_SLAB_BYTES))
        axis++;
    const double least = slab_elements(how, axis, 1);
    const double most = tu_confine(how->steps[axis] == 1 ? 0 : SLAB_TO_OVERLAP * least,
                                   SLAB_BYTES / item, DEEP_SLAB_BYTES / item);
    tu_cuts cuts = {how->to, 1};
    cuts.leading.rank = axis + 1;
    while (cuts.rows < how->to.dim[axis] &&
           slab_elements(how, axis, cuts.rows + cuts.rows / 8 + 1) <= most)
        cuts.rows += cuts.rows / 8 + 1;
    cuts.rows = tu_min(cuts.rows, how->to.dim[axis]);
    return cuts;
}
