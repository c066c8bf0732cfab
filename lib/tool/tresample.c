#include "tool/tresample.h"

#include <inttypes.h>

#include "call/axis_fields.h"
#include "op/array/term.h"
#include "op/cast.h"
#include "op/resample/regrid.h"
#include "tool/padded.h"
#include "tool/registry.h"
#include "tool/window_options.h"

/* Files hold a spacing in single precision, so two that are this close are meant to be equal. */
#define SAME_SPACING 2e-7

#define AT(member) offsetof(tresample, member)

static const tu_option options[] = {
    {"size", TU_OPTION_INTS, AT(size), "N[,N...]",
     "The new number of pixels along each spatial axis; -1 keeps the input's."},
    {"zoom", TU_OPTION_REALS, AT(zoom), "Z[,Z...]",
     "Multiply those numbers by this, and round them."},
    {"spacing", TU_OPTION_TEXT, AT(spacing), "S[,S...]",
     "The new distance between pixels, as in 1mm; 0 keeps the input's. A bare number is in the "
     "record's unit."},
    {"method", TU_OPTION_CHOICE, AT(method), "bilinear|nearest|bicubic|lanczos|area",
     "How to interpolate, in any number of dimensions. Default: nearest for bool and i32, which "
     "are masks and labels, else bilinear."},
    {"no-antialias", TU_OPTION_FLAG, AT(no_antialias), NULL,
     "Do not widen the filter where the input shrinks."},
    TU_LAYOUT_OPTION(AT(layout)),
    {"rate", TU_OPTION_REAL, AT(rate), "R", "Give a sound this many samples per second."},
    {"axis", TU_OPTION_INT, AT(axis), "A",
     "With --rate, the axis of time; -1 is the last. Default: the layout's t, else the first of "
     "T,C, else the longest."},
    {0},
};

static const tu_example examples[] = {
    {"Halve a photograph", "tresample --zoom .5 photos/cat.png -o small.png"},
    {"Give a volume of thick slices cubic voxels",
     "tmath 'x = stack([x, x, x]); layout = \"dhw\"\n"
     "    spacing = [3., .5, .5]; unit = \"mm\"' photos/camera.png |\n"
     "    tresample --spacing 1mm -o cubic.nii.gz"},
    {"Enlarge a picture of classes, and make no new ones",
     "tresample --size 600,800 --method nearest photos/camera.png -o large.png"},
    {"Bring a tone from 44.1 kHz to 16 kHz",
     "echo 440 | tmath 'x = sin(2 * pi * x * arange(44100) / 44100)\n"
     "    rate = 44100' | tresample --rate 16000 -o tone.wav"},
    {0},
};

static bool check_amounts(tresample *self)
{
    for (size_t i = 0; i < self->size.count; i++) {
        if (self->size.items[i] < 1 && self->size.items[i] != -1)
            return tu_fail_usage("--size must be at least 1, or -1, not %" PRId64,
                                 self->size.items[i]);
    }
    for (size_t i = 0; i < self->zoom.count; i++) {
        if (!(self->zoom.items[i] > 0) || isinf(self->zoom.items[i]))
            return tu_fail_usage("--zoom must be finite and above 0, not %g", self->zoom.items[i]);
    }
    return tu_parse_lengths("--spacing", self->spacing, &self->lengths);
}

static bool setup(tu_stage *stage)
{
    tresample *self = stage->state;
    const bool is_sound = tu_stage_has(stage, "rate");
    self->has_method = tu_stage_has(stage, "method");
    self->has_axis = tu_stage_has(stage, "axis");
    if ((self->size.count > 0) + (self->zoom.count > 0) + !!self->spacing + is_sound != 1)
        return tu_fail_usage("give one of --size, --zoom, --spacing and --rate");
    if (!is_sound && self->has_axis)
        return tu_fail_usage("--axis goes with --rate; name spatial axes with --layout");
    if (!is_sound)
        return tu_check_layout_option(self->layout) && check_amounts(self);
    if (self->has_method || self->no_antialias || self->layout)
        return tu_fail_usage("--rate takes no --method, --no-antialias or --layout");
    stage->hooks = tu_tresample_sound;
    return (self->rate >= 1 && isfinite(self->rate)) ||
           tu_fail_usage("--rate must be finite and at least 1, not %g", self->rate);
}

/* The new grid */

/* What --spacing asks for along each spatial axis, in old pixels. */
static bool find_steps(const tresample *self, const tu_space *space, double *steps)
{
    const tu_spatial_axes axes = tu_spatial_axes_of(space->layout);
    for (int i = 0; i < axes.count; i++) {
        const double wanted = self->lengths.value[self->lengths.count == 1 ? 0 : i];
        if (wanted > 0 && !(space->spacing[axes.axis[i]] > 0))
            return tu_fail("--spacing needs the input's spacing, and axis %c has none; set it with "
                           "tmath, or use --zoom",
                           space->layout[axes.axis[i]]);
    }
    if (!tu_lengths_in_pixels(&self->lengths, space, steps))
        return false;
    for (int i = 0; i < axes.count; i++) {
        if (steps[i] > 0 && !*self->lengths.unit[self->lengths.count == 1 ? 0 : i])
            steps[i] /= space->spacing[axes.axis[i]];
        if (steps[i] == 0 || fabs(steps[i] - 1) < SAME_SPACING)
            steps[i] = 1;
    }
    return true;
}

/* Before it is rounded, for spatial axis number i. */
static double wanted_length(const tresample *self, int i, double old, const double *steps)
{
    if (self->spacing)
        return old / steps[i];
    if (self->zoom.count > 0)
        return old * self->zoom.items[self->zoom.count == 1 ? 0 : i];
    const int64_t size = self->size.items[self->size.count == 1 ? 0 : i];
    return size < 0 ? old : (double)size;
}

static bool lay_grid(const tresample *self, const tu_space *space, tu_regridding *how)
{
    const tu_spatial_axes axes = tu_spatial_axes_of(space->layout);
    const size_t given = self->size.count + self->zoom.count + (size_t)self->lengths.count;
    double steps[TU_MAX_SPATIAL] = {0};
    if (given != 1 && given != (size_t)axes.count)
        return tu_fail("--%s has %zu values, but the layout %s has %d spatial axes",
                       self->spacing          ? "spacing"
                       : self->zoom.count > 0 ? "zoom"
                                              : "size",
                       given, space->layout, axes.count);
    if (self->spacing && !find_steps(self, space, steps))
        return false;
    tu_unit_steps(how->steps);
    for (int i = 0; i < axes.count; i++) {
        const int axis = axes.axis[i];
        const double old = (double)how->from.dim[axis];
        const double wanted = wanted_length(self, i, old, steps);
        if (!(wanted < 0x1p52) || (old == 0 && wanted > 0) || !isfinite(steps[i]))
            return tu_fail("axis %c cannot go from %g pixels to %g", space->layout[axis], old,
                           wanted);
        if (old == 0)
            continue;
        const double length = fmax(nearbyint(wanted), 1);
        how->to.dim[axis] = (int64_t)length;
        how->steps[axis] = self->spacing ? steps[i] : old / length;
    }
    int64_t bytes = 0;
    return tu_shape_bytes(&how->to, 1, &bytes);
}

static bool is_mask(const char *name)
{
    return tu_choice_index("mask|masks", name) >= 0;
}

/* Blending would make labels that no object has. */
static tu_filter filter_for(const tresample *self, const tu_field *field)
{
    const tu_dtype dtype = field->tensor->dtype;
    const bool holds_labels =
        is_mask(field->name) || (!self->has_method && (dtype == TU_BOOL || dtype == TU_I32));
    return holds_labels ? TU_FILTER_NEAREST : self->method;
}

/* Fails for fields that tell of places in this one, and would be left behind. */
static bool check_companions(const tu_call *call, const tu_record *record, const tu_field *field)
{
    if (tu_record_get(record, "boxes") || tu_record_get(record, "keypoints"))
        return tu_fail("the record's boxes or keypoints would no longer fit; taugment --resize "
                       "moves them too");
    if (call->stage->common.fields.count == 0 && !is_mask(field->name) &&
        (tu_record_get(record, "mask") || tu_record_get(record, "masks")))
        return tu_fail("the record's mask would no longer fit; name all that is to be resampled, "
                       "as in -f %s,mask",
                       field->name);
    if (tu_padded_shapes(record, field->name))
        return tu_fail("the padding would be resized too; put tresample before tbatch --pad");
    return true;
}

static bool resolve(const tu_call *call, const tu_record *record, const tu_field *field,
                    tu_regridding *how)
{
    const tresample *self = call->state;
    const tu_tensor whole = tu_whole_input(call, field);
    if (whole.dtype == TU_TEXT)
        return tu_fail("text cannot be resampled");
    if (!check_companions(call, record, field))
        return false;
    if (!self->layout && !tu_record_get(record, "layout") && whole.shape.rank > 1 &&
        tu_is_wave(record, field))
        return tu_fail("this is a sound; use --rate, or say which axes to resize with --layout");
    *how = (tu_regridding){filter_for(self, field), !self->no_antialias, whole.shape, whole.shape};
    tu_space space;
    return tu_call_space(call, record, field, self->layout, &space) && lay_grid(self, &space, how);
}

/* The stage */

tu_tensor *tu_tresample_restore(tu_tensor *y, tu_dtype dtype)
{
    if (!y || y->dtype == dtype)
        return y;
    if (dtype == TU_BOOL)
        return tu_term_value(TU_APPLY(TU_EW_GREATER, tu_term_of(y), tu_term_real(0.5)));
    return tu_cast(y, &(tu_cast_options){dtype, TU_ROUND_NEAREST, TU_MISFIT_SATURATES});
}

/* A spacing that was asked for should not come out one bit beside it. */
static double without_noise(double spacing)
{
    const char *digits = tu_sprintf("%.14g", spacing);
    double plain = 0;
    return digits && tu_parse_real(digits, &plain) && fabs(plain - spacing) < 1e-15 * spacing
               ? plain
               : spacing;
}

static tu_tensor *tell_grid(const tu_call *call, const tu_field *field, tu_tensor *y,
                            const tu_regridding *how)
{
    double origins[TU_MAX_RANK];
    for (int axis = 0; axis < how->from.rank; axis++)
        origins[axis] = tu_regrid_centre(how, axis, 0) - 0.5;
    y = tu_tell_resampled(call, field, y, how->steps, origins);
    if (!((const tresample *)call->state)->spacing)
        return y;
    const tu_space old = tu_field_space(call, field);
    tu_space space = tu_space_resampled(&old, how->steps, origins);
    for (int axis = 0; axis < space.rank; axis++) {
        if (how->steps[axis] != 1)
            space.spacing[axis] = without_noise(space.spacing[axis]);
    }
    return tu_tell_space(call, field, y, &space);
}

static tu_tensor *resample(const tu_call *call, const tu_record *record, const tu_field *field)
{
    tu_regridding how;
    if (!resolve(call, record, field, &how))
        return NULL;
    /* What is left as it is should not pass through floats. */
    bool changes = false;
    for (int axis = 0; axis < how.from.rank; axis++)
        changes |= how.steps[axis] != 1;
    tu_tensor *y = changes ? tu_regrid(field->tensor, &how, call->slab) : field->tensor;
    return tell_grid(call, field, tu_tresample_restore(y, field->tensor->dtype), &how);
}

static bool map(const tu_call *call, tu_record *record)
{
    return tu_map_fields(call, record, resample);
}

static bool plan_slabs(const tu_call *call, const tu_record *record, const tu_field *field,
                       tu_cuts *cuts)
{
    tu_regridding how;
    if (!resolve(call, record, field, &how))
        return false;
    /* Which axis of a sound is time cannot be told from a slab. */
    if (!tu_rate_field(record))
        *cuts = tu_regrid_cuts(&how, field->tensor->dtype);
    return true;
}

static bool input_needed(const tu_call *call, const tu_record *record, tu_slab *slab)
{
    const tu_field *field = tu_cut_field(call, record);
    tu_regridding how;
    if (!field || !resolve(call, record, field, &how))
        return false;
    slab->input = tu_regrid_reads(&how, &slab->output);
    return true;
}

const tu_tool tu_tresample_tool = {
    .name = "tresample",
    .summary = "resize images and volumes, and change a sound's rate",
    .options = options,
    .examples = examples,
    .state_size = sizeof(tresample),
    .setup = setup,
    .hooks = {.map = map,
              .plan_slabs = plan_slabs,
              .input_needed = input_needed,
              .has_gradient = true},
};
