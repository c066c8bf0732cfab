#include <math.h>

#include "call/axis_fields.h"
#include "call/options.h"
#include "op/filter/filter.h"
#include "op/label/distance.h"
#include "op/label/holes.h"
#include "tool/registry.h"
#include "tool/space_options.h"
#include "tool/window_options.h"

/* The local verbs come first, in the order of tu_local_kind. */
#define ORDER_VERBS "median|percentile|min|max|open|close|tophat"
#define LOCAL_VERBS "gaussian|box|" ORDER_VERBS

enum { DISTANCE = TU_LOCAL_TOPHAT + 1, FILL_HOLES };

typedef struct {
    int verb;
    const char *layout;
    const char *sigma;
    const char *size;
    const char *radius;
    tu_ints order;
    double percent;
    tu_border border;
    tu_lengths extent; /* Whichever of the three was given. */
} tfilter;

#define AT(member) offsetof(tfilter, member)

static const tu_option arguments[] = {
    {"VERB", TU_OPTION_CHOICE, AT(verb), LOCAL_VERBS "|distance|fill-holes", "The filter."},
    {0},
};

static const tu_option options[] = {
    {"sigma", TU_OPTION_TEXT, AT(sigma), "S[,S...]",
     "The standard deviation, in pixels or in a unit, as in .3um. An axis with 0 is left alone.",
     .is_required = true, .only = "gaussian"},
    {"order", TU_OPTION_INTS, AT(order), "N[,N...]",
     "Which derivative to take along each axis, per pixel.", "0", .only = "gaussian"},
    {"size", TU_OPTION_TEXT, AT(size), "S[,S...]",
     "The window is a box with these sides. A length in a unit is rounded to whole pixels.",
     .only = "box|" ORDER_VERBS},
    {"radius", TU_OPTION_TEXT, AT(radius), "R[,R...]",
     "The window is a disk or a ball: all pixels within this distance, in pixels or in a unit.",
     .only = ORDER_VERBS},
    {"percent", TU_OPTION_REAL, AT(percent), "P", "From 0, for the least value, to 100.",
     .is_required = true, .only = "percentile"},
    {"border", TU_OPTION_CHOICE, AT(border), "zero|edge|reflect|symmetric|wrap",
     "What lies beyond the ends, as in np.pad.", "symmetric", .only = LOCAL_VERBS},
    TU_LAYOUT_OPTION(AT(layout)),
    {0},
};

static const tu_example examples[] = {
    {"Blur a photograph", "tfilter gaussian --sigma 2 photos/cat.png |\n"
                          "    tcast u8 --round nearest -o blurred.png"},
    {"Remove specks, and keep the edges", "tfilter median --size 5 photos/camera.png -o clean.png"},
    {"Take away an uneven background, leaving what is smaller than a disk",
     "tfilter tophat --radius 15 photos/camera.png -o details.png"},
    {"Find the slope from left to right",
     "tfilter gaussian --sigma 1.5 --order 0,1 photos/camera.png -o slope.npy"},
    {"Take a running median", "echo 1 2 90 4 5 | tfilter median --size 3 --format csv"},
    {"Close the holes in a mask, and find how deep inside each pixel lies",
     "tmath 'x < 60' photos/camera.png | tfilter fill-holes |\n"
     "    tfilter distance -o depth.tif"},
    {0},
};

static bool check_sizes(const tfilter *self)
{
    for (int i = 0; self->size && i < self->extent.count; i++) {
        const double size = self->extent.value[i];
        if (size == 0 || (!*self->extent.unit[i] && size != floor(size)))
            return tu_fail_usage("--size takes whole numbers of pixels from 1, or lengths such as "
                                 "2um, not '%s'",
                                 self->size);
    }
    return true;
}

static bool setup_local(tfilter *self)
{
    if (self->size && self->radius)
        return tu_fail_usage("--size and --radius exclude each other");
    if (!self->sigma && !self->size && !self->radius)
        return tu_fail_usage("--size S%s is needed; see tfilter --help",
                             self->verb == TU_LOCAL_MEAN ? "" : " or --radius R");
    if (self->percent < 0 || self->percent > 100)
        return tu_fail_usage("--percent must be from 0 to 100, not %g", self->percent);
    for (size_t i = 0; i < self->order.count; i++) {
        if (self->order.items[i] < 0 || self->order.items[i] > TU_HIGHEST_DERIVATIVE)
            return tu_fail_usage("--order must be from 0 to %d", TU_HIGHEST_DERIVATIVE);
    }
    return self->sigma  ? tu_parse_lengths("--sigma", self->sigma, &self->extent)
           : self->size ? tu_parse_lengths("--size", self->size, &self->extent) && check_sizes(self)
                        : tu_parse_lengths("--radius", self->radius, &self->extent);
}

static tu_tensor *filter_mask(const tu_call *call, const tu_record *record, const tu_field *field)
{
    const tfilter *self = call->state;
    const tu_shape *shape = &field->tensor->shape;
    tu_space space;
    tu_pixel pixel;
    if (!tu_call_space(call, record, field, self->layout, &space) ||
        (self->verb == DISTANCE && !tu_pixel_of(&space, shape, &pixel)))
        return NULL;
    const tu_spatial_axes axes = tu_spatial_axes_of(space.layout);
    const tu_tensor *volumes = tu_gather_volumes(field->tensor, &axes);
    tu_tensor *y =
        self->verb == DISTANCE ? tu_distances(volumes, &pixel) : tu_fill_holes(volumes, axes.count);
    double steps[TU_MAX_RANK];
    tu_unit_steps(steps);
    return tu_tell_steps(call, field, tu_scatter_volumes(y, &axes, shape), steps);
}

static bool map_masks(const tu_call *call, tu_record *record)
{
    return tu_map_fields(call, record, filter_mask);
}

static bool plan_frames(const tu_call *call, const tu_record *record, const tu_field *field,
                        tu_cuts *cuts)
{
    return tu_plan_frames(call, record, field, ((const tfilter *)call->state)->layout, cuts);
}

static bool setup(tu_stage *stage)
{
    tfilter *self = stage->state;
    if (self->verb >= DISTANCE) {
        stage->hooks = (tu_hooks){.map = map_masks, .plan_slabs = plan_frames};
        return tu_check_layout_option(self->layout);
    }
    stage->hooks.has_gradient = tu_local_is_linear((tu_local_kind)self->verb);
    return tu_check_layout_option(self->layout) && setup_local(self);
}

/* The filter in the pixels of one field. */
static bool resolve(const tu_call *call, const tu_record *record, const tu_field *field,
                    tu_local_filter *filter)
{
    const tfilter *self = call->state;
    tu_space space;
    if (!field || !tu_call_space(call, record, field, self->layout, &space))
        return false;
    *filter = (tu_local_filter){(tu_local_kind)self->verb, tu_spatial_axes_of(space.layout),
                                self->border, self->radius != NULL, .percent = self->percent};
    if (!tu_lengths_in_pixels(&self->extent, &space, filter->extent))
        return false;
    for (int i = 0; self->size && i < filter->axes.count; i++)
        filter->extent[i] = fmax(round(filter->extent[i]), 1);
    return !self->sigma ||
           tu_ints_per_axis(&self->order, "--order", filter->axes.count, 0, filter->order);
}

static tu_tensor *filter_field(const tu_call *call, const tu_record *record, const tu_field *field)
{
    tu_local_filter filter;
    if (!resolve(call, record, field, &filter))
        return NULL;
    double steps[TU_MAX_RANK];
    tu_unit_steps(steps);
    tu_tensor *y = tu_may_go_in_tiles(call, field)
                       ? tu_filter_large(field->tensor, &filter)
                       : tu_filter_locally(tu_settled(field->tensor), &filter, call->slab);
    return tu_tell_steps(call, field, y, steps);
}

static bool map(const tu_call *call, tu_record *record)
{
    return tu_map_fields(call, record, filter_field);
}

static bool plan_slabs(const tu_call *call, const tu_record *record, const tu_field *field,
                       tu_cuts *cuts)
{
    tu_local_filter filter;
    return resolve(call, record, field, &filter) && tu_local_cuts(field->tensor, &filter, cuts);
}

static bool input_needed(const tu_call *call, const tu_record *record, tu_slab *slab)
{
    const tu_field *field = tu_cut_field(call, record);
    tu_local_filter filter;
    tu_halo halo;
    if (!resolve(call, record, field, &filter) || !tu_local_halo(field->tensor, &filter, &halo))
        return false;
    slab->input = tu_halo_input(&halo, &slab->output);
    return true;
}

const tu_tool tu_tfilter_tool = {
    .name = "tfilter",
    .summary = "blur, median and morphology for images and volumes",
    .arguments = arguments,
    .options = options,
    .examples = examples,
    .state_size = sizeof(tfilter),
    .setup = setup,
    .hooks = {.map = map,
              .plan_slabs = plan_slabs,
              .input_needed = input_needed,
              .takes_stored = true},
};
