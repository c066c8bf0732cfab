/* Operators that list every tap of every window: Col2Im and DeformConv. */
#include <inttypes.h>

#include "onnx/registry.h"
#include "op/array/matmul.h"
#include "op/array/take.h"
#include "op/cast.h"
#include "op/layout.h"
#include "op/resample/grid_sample.h"

typedef struct {
    tu_shape image; /* These three have only the spatial axes. */
    tu_shape kernel;
    tu_shape windows;
    tu_int_list strides;
    tu_int_list dilations;
    tu_int_list pads;
} patches;

static int64_t count_of(const tu_shape *shape)
{
    return tu_shape_product(shape, 0, shape->rank);
}

/* The least value is also the default. */
static bool read_steps(const tu_node_call *call, const char *name, int count, int64_t least,
                       tu_int_list *list)
{
    if (!tu_int_list_of(call, TU_NO_INPUT, name, list))
        return false;
    if (list->count > 0 && list->count != count)
        return tu_fail("it has %d %s, but needs %d", list->count, name, count);
    for (int i = 0; i < count; i++) {
        list->items[i] = list->count > 0 ? list->items[i] : least;
        if (list->items[i] < least || list->items[i] > INT32_MAX)
            return tu_fail("its %s cannot be %" PRId64, name, list->items[i]);
    }
    return true;
}

/* Once the image and the kernel are set. */
static bool count_windows(const tu_node_call *call, patches *self)
{
    const int axes = self->image.rank;
    if (axes < 1 || self->kernel.rank != axes || count_of(&self->kernel) < 1 ||
        count_of(&self->kernel) > INT32_MAX)
        return tu_fail("a window of %s does not suit an image of %s", TU_SHAPE_TEXT(&self->kernel),
                       TU_SHAPE_TEXT(&self->image));
    if (!read_steps(call, "strides", axes, 1, &self->strides) ||
        !read_steps(call, "dilations", axes, 1, &self->dilations) ||
        !read_steps(call, "pads", 2 * axes, 0, &self->pads))
        return false;
    self->windows = self->image;
    for (int axis = 0; axis < axes; axis++) {
        const int64_t room = self->image.dim[axis] + self->pads.items[axis] +
                             self->pads.items[axes + axis] - 1 -
                             (self->kernel.dim[axis] - 1) * self->dilations.items[axis];
        if (room < 0)
            return tu_fail("a window of %s does not fit into an image of %s",
                           TU_SHAPE_TEXT(&self->kernel), TU_SHAPE_TEXT(&self->image));
        self->windows.dim[axis] = room / self->strides.items[axis] + 1;
    }
    int64_t count = 0;
    return tu_shape_bytes(&self->windows, 1, &count);
}

/* Taps, windows, and the coordinates in the image, which may lie in its padding. */
static tu_tensor *places_of(const patches *self)
{
    const int axes = self->image.rank;
    const int64_t windows = count_of(&self->windows);
    tu_tensor *places = tu_tensor_new(TU_I64, TU_SHAPE(count_of(&self->kernel), windows, axes));
    for (int64_t i = 0; places && i < places->shape.dim[0] * windows; i++) {
        int64_t tap = i / windows;
        int64_t window = i % windows;
        for (int axis = axes - 1; axis >= 0; axis--) {
            ((int64_t *)places->data)[i * axes + axis] =
                window % self->windows.dim[axis] * self->strides.items[axis] +
                tap % self->kernel.dim[axis] * self->dilations.items[axis] - self->pads.items[axis];
            tap /= self->kernel.dim[axis];
            window /= self->windows.dim[axis];
        }
    }
    return places;
}

static tu_tensor *flat_positions(const tu_tensor *places, const tu_shape *image)
{
    tu_tensor *positions =
        places ? tu_tensor_new(TU_I64, TU_SHAPE(places->shape.dim[0], places->shape.dim[1])) : NULL;
    for (int64_t i = 0; positions && i < positions->count; i++) {
        const int64_t *place = (const int64_t *)places->data + i * image->rank;
        int64_t position = 0;
        for (int axis = 0; position != TU_NOWHERE && axis < image->rank; axis++)
            position = place[axis] >= 0 && place[axis] < image->dim[axis]
                           ? position * image->dim[axis] + place[axis]
                           : TU_NOWHERE;
        ((int64_t *)positions->data)[i] = position;
    }
    return positions;
}

static bool read_shape(const tu_node_call *call, int input, tu_shape *shape)
{
    tu_int_list list;
    return tu_int_list_of(call, input, NULL, &list) && tu_shape_from_list(&list, shape);
}

/* Puts two lengths before a shape. */
static bool in_batch(int64_t items, int64_t channels, tu_shape *shape)
{
    int64_t count = 0;
    return tu_shape_insert(shape, 0, channels) && tu_shape_insert(shape, 0, items) &&
           tu_shape_bytes(shape, 1, &count);
}

static bool col2im(tu_node_call *call)
{
    tu_tensor *x = call->in[0];
    patches all;
    if (!tu_need_rank(call, 0, 3, 3) || !read_shape(call, 1, &all.image) ||
        !read_shape(call, 2, &all.kernel) || !count_windows(call, &all))
        return false;
    const int64_t taps = count_of(&all.kernel);
    const int64_t windows = count_of(&all.windows);
    if (x->shape.dim[1] % taps != 0 || x->shape.dim[2] != windows)
        return tu_fail("its input %s does not hold %" PRId64 " windows of %" PRId64 " taps",
                       TU_SHAPE_TEXT(&x->shape), windows, taps);
    tu_shape shape = all.image;
    if (!in_batch(x->shape.dim[0], x->shape.dim[1] / taps, &shape))
        return false;
    tu_tensor *columns = tu_reshape(x, TU_SHAPE(shape.dim[0], shape.dim[1], taps, windows));
    tu_tensor *positions = flat_positions(places_of(&all), &all.image);
    return tu_give(call, 0,
                   tu_wrapped(tu_scatter_add(columns, positions, &shape, 2, shape.rank), x->dtype));
}

enum { WEIGHTS = 1, OFFSETS, BIAS, MASK };

typedef struct {
    patches patches;
    tu_tensor *in[MASK + 1]; /* In the type of the arithmetic. */
    int64_t items;
    int64_t channels;
    int64_t filters;
    int64_t groups;
    int64_t offset_groups;
    int64_t taps;
    int64_t windows;
} deforming;

static tu_shape spatial_axes(const tu_tensor *tensor)
{
    tu_shape shape = tensor->shape;
    tu_shape_remove(&shape, 0);
    tu_shape_remove(&shape, 0);
    return shape;
}

/* Whether an input, if it is there, has so many channels for each tap at each window. */
static bool covers_taps(const deforming *job, int input, int64_t each)
{
    tu_shape shape = job->patches.windows;
    if (!in_batch(job->items, job->offset_groups * job->taps * each, &shape))
        return false;
    return !job->in[input] || tu_shape_equal(&job->in[input]->shape, &shape) ||
           tu_fail("its input %d is %s, not %s", input, TU_SHAPE_TEXT(&job->in[input]->shape),
                   TU_SHAPE_TEXT(&shape));
}

static bool check_channels(const deforming *job)
{
    const tu_shape *weights = &job->in[WEIGHTS]->shape;
    if (job->offset_groups < 1 || job->offset_groups > tu_min(job->channels, 1 << 20) ||
        job->channels % job->offset_groups != 0)
        return tu_fail("%" PRId64 " channels cannot be in %" PRId64 " groups of offsets",
                       job->channels, job->offset_groups);
    if (job->groups < 1 || job->channels % job->groups != 0 || job->filters % job->groups != 0 ||
        weights->dim[1] != job->channels / job->groups)
        return tu_fail("its weights %s do not suit %" PRId64 " channels in %" PRId64 " groups",
                       TU_SHAPE_TEXT(weights), job->channels, job->groups);
    return !job->in[BIAS] || job->in[BIAS]->count == job->filters ||
           tu_fail("its bias %s does not suit %" PRId64 " filters",
                   TU_SHAPE_TEXT(&job->in[BIAS]->shape), job->filters);
}

static bool check_kernel_shape(const tu_node_call *call, const tu_shape *kernel)
{
    tu_int_list list;
    tu_shape given;
    if (!tu_int_list_of(call, TU_NO_INPUT, "kernel_shape", &list) ||
        !tu_shape_from_list(&list, &given))
        return false;
    return !list.is_given || tu_shape_equal(&given, kernel) ||
           tu_fail("its kernel_shape is %s, but its weights have %s", TU_SHAPE_TEXT(&given),
                   TU_SHAPE_TEXT(kernel));
}

static bool plan_deforming(const tu_node_call *call, deforming *job)
{
    if (!tu_need_rank(call, 0, 3, TU_MAX_RANK) || !tu_need_rank(call, WEIGHTS, 3, TU_MAX_RANK))
        return false;
    *job = (deforming){.patches = {spatial_axes(call->in[0]), spatial_axes(call->in[WEIGHTS])},
                       .items = call->in[0]->shape.dim[0],
                       .channels = call->in[0]->shape.dim[1],
                       .filters = call->in[WEIGHTS]->shape.dim[0],
                       .groups = tu_int_attribute(call, "group", 1),
                       .offset_groups = tu_int_attribute(call, "offset_group", 1)};
    for (int input = 0; input <= MASK; input++) {
        if (!tu_need_floats(call, input))
            return false;
        job->in[input] = tu_convert(call->in[input], tu_compute_dtype(call->in[0]->dtype));
        if (!job->in[input] && (input <= OFFSETS || call->in[input]))
            return false;
    }
    if (!check_channels(job) || !check_kernel_shape(call, &job->patches.kernel) ||
        !count_windows(call, &job->patches))
        return false;
    job->taps = count_of(&job->patches.kernel);
    job->windows = count_of(&job->patches.windows);
    return covers_taps(job, OFFSETS, job->patches.image.rank) && covers_taps(job, MASK, 1);
}

/* The samples, with each group of offsets as an item of its own: items, taps, windows, channels. */
static tu_tensor *sample_taps(const deforming *job)
{
    const int axes = job->patches.image.rank;
    const int64_t items = job->items * job->offset_groups;
    tu_shape shape = job->patches.image;
    if (!in_batch(items, job->channels / job->offset_groups, &shape))
        return NULL;
    const tu_wire x = tu_wire_of(tu_reshape(job->in[0], &shape));
    tu_tensor *offsets =
        tu_permute(tu_reshape(job->in[OFFSETS], TU_SHAPE(items, job->taps, axes, job->windows)),
                   (int[]){0, 1, 3, 2});
    tu_tensor *places = tu_convert(places_of(&job->patches), job->in[0]->dtype);
    tu_tensor *points = tu_term_value(TU_APPLY(TU_EW_ADD, tu_term_of(offsets), tu_term_of(places)));
    tu_tensor *samples =
        tu_grid_sample(tu_wire_channels_last(&x), tu_flip(points, 1U << 3),
                       &(tu_grid_options){TU_LINEAR, TU_OUTSIDE_ZEROS, TU_GRID_CELLS});
    if (!job->in[MASK])
        return samples;
    tu_tensor *mask = tu_reshape(job->in[MASK], TU_SHAPE(items, job->taps, job->windows, 1));
    return tu_term_value(TU_APPLY(TU_EW_MULTIPLY, tu_term_of(samples), tu_term_of(mask)));
}

static bool deform_conv(tu_node_call *call)
{
    deforming job;
    if (!plan_deforming(call, &job))
        return false;
    const int64_t depth = job.channels / job.groups * job.taps;
    tu_tensor *columns = tu_reshape(tu_permute(sample_taps(&job), (int[]){0, 3, 1, 2}),
                                    TU_SHAPE(job.items, job.groups, depth, job.windows));
    tu_tensor *weights =
        tu_reshape(job.in[WEIGHTS], TU_SHAPE(job.groups, job.filters / job.groups, depth));
    tu_tensor *y =
        tu_reshape(tu_matmul(weights, columns), TU_SHAPE(job.items, job.filters, job.windows));
    if (job.in[BIAS])
        y = tu_term_value(TU_APPLY(TU_EW_ADD, tu_term_of(y),
                                   tu_term_of(tu_reshape(job.in[BIAS], TU_SHAPE(job.filters, 1)))));
    tu_shape shape = job.patches.windows;
    return y && in_batch(job.items, job.filters, &shape) &&
           tu_give(call, 0, tu_convert(tu_reshape(y, &shape), call->in[0]->dtype));
}

const tu_operator tu_patches_operators[] = {
    {"Col2Im", col2im, 3, 3, "dilations|pads|strides"},
    {"DeformConv", deform_conv, 3, 5, "dilations|group|kernel_shape|offset_group|pads|strides"},
    {0},
};
