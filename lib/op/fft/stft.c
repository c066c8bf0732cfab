#include "op/fft/stft.h"

#include "op/array/create.h"
#include "op/array/join.h"
#include "op/array/term.h"
#include "op/array/view.h"
#include "op/cast.h"
#include "op/layout.h"
#include "op/resample/blend.h"

tu_tensor *tu_windowed_frames(tu_tensor *x, int axis, int64_t points, int64_t hop,
                              tu_tensor *window)
{
    if (!x)
        return NULL;
    tu_view view = tu_view_of(x);
    if (!tu_view_slide(&view, axis, points))
        return NULL;
    tu_view_narrow(&view, axis, 0, tu_ceil_div(view.shape.dim[axis], hop), hop);
    tu_term *frames = tu_term_of(tu_view_tensor(&view));
    return tu_term_value(window ? TU_APPLY(TU_EW_MULTIPLY, frames, tu_term_of(window)) : frames);
}

int64_t tu_stft_frames(const tu_stft_plan *plan, int64_t samples)
{
    return tu_floor_div(samples - plan->points % 2, plan->hop) + 1;
}

int64_t tu_stft_samples(const tu_stft_plan *plan, int64_t frames)
{
    return frames > 0 ? (frames - 1) * plan->hop + plan->points % 2 : 0;
}

/* These two go beyond the ends. */
static tu_range samples_under(const tu_stft_plan *plan, tu_range frames)
{
    return (tu_range){frames.begin * plan->hop - plan->points / 2,
                      (frames.end - 1) * plan->hop - plan->points / 2 + plan->points};
}

static tu_range frames_over(const tu_stft_plan *plan, tu_range samples)
{
    return (tu_range){tu_floor_div(samples.begin + plan->points / 2 - plan->points, plan->hop) + 1,
                      tu_floor_div(samples.end - 1 + plan->points / 2, plan->hop) + 1};
}

tu_range tu_stft_reads(const tu_stft_plan *plan, tu_range outputs)
{
    const tu_range wanted = (plan->is_inverse ? frames_over : samples_under)(plan, outputs);
    const int64_t length = plan->is_inverse ? plan->frames : plan->samples;
    return (tu_range){tu_clamp(wanted.begin, 0, length - 1), tu_clamp(wanted.end, 1, length)};
}

/* It is the symmetric one without its last point. */
static tu_tensor *periodic_hann(int64_t points)
{
    return tu_tensor_rows(tu_hann_window(points + 1), (tu_range){0, points});
}

/* The samples `wanted` of a signal of which x holds some. It is cut, or padded with zeros. */
static tu_tensor *take_samples(tu_tensor *x, int axis, tu_range held, tu_range wanted)
{
    tu_tensor *zero = tu_tensor_zeros(x->dtype, TU_SCALAR);
    tu_padding paddings[TU_MAX_RANK];
    for (int i = 0; i < x->shape.rank; i++)
        paddings[i] = (tu_padding){TU_BORDER_ZERO, {0, 0}, {zero, zero}};
    paddings[axis].widths[0] = held.begin - wanted.begin;
    paddings[axis].widths[1] = tu_max(wanted.end - held.end, 0);
    if (!zero || !(x = tu_pad(x, paddings)))
        return NULL;
    tu_view view = tu_view_of(x);
    tu_view_narrow(&view, axis, 0, tu_range_length(wanted), 1);
    return tu_view_tensor(&view);
}

static tu_tensor *last_axis_after(tu_tensor *x, int axis)
{
    int order[TU_MAX_RANK] = {0};
    for (int i = 0; x && i < x->shape.rank; i++)
        order[i] = i <= axis ? i : i == axis + 1 ? x->shape.rank - 1 : i - 1;
    return tu_permute(x, order);
}

static tu_tensor *analyse(tu_tensor *x, const tu_stft_plan *plan, tu_range held, tu_range frames)
{
    x = tu_convert(x, tu_compute_dtype(x->dtype));
    tu_tensor *window = x ? tu_convert(periodic_hann(plan->points), x->dtype) : NULL;
    if (!window)
        return NULL;
    x = take_samples(x, plan->axis, held, samples_under(plan, frames));
    x = tu_fft(
        tu_windowed_frames(x, plan->axis, plan->points, plan->hop, window),
        &(tu_fft_options){.is_real = true, .norm = plan->norm, .axis_count = 1, .axes = {-1}});
    return last_axis_after(plan->mel.count ? tu_mel_power(x, &plan->mel, plan->points) : x,
                           plan->axis);
}

/* Each sample is the least-squares fit to the frames that have it, which lie end to end. */
static bool overlap_frames(tu_blend_table *table, const tu_stft_plan *plan, tu_range held,
                           tu_range samples)
{
    const tu_tensor *hann = periodic_hann(plan->points);
    const int64_t most = tu_min(tu_ceil_div(plan->points, plan->hop), tu_range_length(held));
    if (!hann || !tu_blend_reserve(table, most * tu_range_length(samples)))
        return false;
    const double *window = hann->data;
    tu_range frames = {held.begin, held.begin};
    for (int64_t i = samples.begin; i < samples.end; i++) {
        const int64_t place = i + plan->points / 2;
        while (frames.end < held.end && frames.end * plan->hop <= place)
            frames.end++;
        while (frames.begin < frames.end && frames.begin * plan->hop + plan->points <= place)
            frames.begin++;
        double squares = 0;
        for (int64_t frame = frames.begin; frame < frames.end; frame++)
            squares += window[place - frame * plan->hop] * window[place - frame * plan->hop];
        const double scale = squares > 0 ? 1 / squares : 0;
        for (int64_t frame = frames.begin; frame < frames.end; frame++) {
            const int64_t point = place - frame * plan->hop;
            tu_blend_add(table, (frame - held.begin) * plan->points + point, window[point] * scale);
        }
        tu_blend_end_sum(table);
    }
    return true;
}

static tu_tensor *synthesise(tu_tensor *x, const tu_stft_plan *plan, tu_range held,
                             tu_range samples)
{
    x = tu_fft(x, &(tu_fft_options){true, true, plan->norm, 1, {plan->axis + 1}, {plan->points}});
    tu_blend_table table;
    if (!x || !tu_blend_start(&table, x->dtype, tu_range_length(samples)) ||
        !overlap_frames(&table, plan, held, samples))
        return NULL;
    tu_shape shape = x->shape;
    tu_shape_remove(&shape, plan->axis + 1);
    shape.dim[plan->axis] *= plan->points;
    const tu_blend_table *tables[TU_MAX_RANK] = {0};
    tables[plan->axis] = &table;
    return tu_blend(tu_reshape(x, &shape), tables);
}

tu_tensor *tu_stft(tu_tensor *x, const tu_stft_plan *plan, const tu_slab *slab)
{
    tu_range held = {0, x->shape.dim[plan->axis]};
    tu_range made = {0, plan->is_inverse ? plan->samples : plan->frames};
    if (slab && plan->axis < slab->output.rank) {
        held = slab->input.along[plan->axis];
        made = slab->output.along[plan->axis];
    }
    return (plan->is_inverse ? synthesise : analyse)(x, plan, held, made);
}
