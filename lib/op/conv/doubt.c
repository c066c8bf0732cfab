#include "op/conv/doubt.h"

#include <math.h>
#include <stdlib.h>

#include "core/deferred.h"

enum { FIRST_CHANNELS = 8, CORNER = 4, SAMPLED_TAPS = 512, FAINT_TAP_RATIO = 4096 };

/* No transform of two operands within this overflows. NaN is not within it. */
static bool is_moderate(const tu_conv_problem *p, double peak)
{
    return peak <= (p->dtype == TU_F32 ? 0x1p44 : 0x1p480);
}

static double value_at(const tu_conv_problem *p, const void *values, int64_t index)
{
    return p->dtype == TU_F32 ? (double)((const float *)values)[index]
                              : ((const double *)values)[index];
}

static double peak_of(const tu_conv_run *run, const tu_tensor *values)
{
    return run->loops->peak(&(tu_pixels){values->data, 1, 1}, values->count, 1);
}

/* A few taps far above the rest spoil the outputs at which they meet zeros. */
static tu_tensor *examine_filter(const void *context)
{
    const tu_conv_run *run = context;
    const tu_tensor *filter = tu_settled(run->job->filter);
    if (!filter)
        return NULL;
    const double peak = peak_of(run, filter);
    tu_filter_facts facts = {.is_whole = true};
    int64_t loud = 0;
    int64_t faint = 0;
    int64_t zeros = 0;
    for (int64_t i = 0; i < filter->count; i += filter->count / SAMPLED_TAPS | 1) {
        const double tap = value_at(run->problem, filter->data, i);
        zeros += tap == 0;
        loud += fabs(tap) > peak / FAINT_TAP_RATIO;
        faint += fabs(tap) <= peak / FAINT_TAP_RATIO && tap != 0;
        facts.has_negatives |= tap < 0;
        facts.is_whole = facts.is_whole && tap == floor(tap);
    }
    if (!is_moderate(run->problem, peak) || faint > 3 * loud)
        facts.verdict = TU_TILE_UNEVEN;
    facts.is_whole = facts.is_whole && run->loops->survey(filter->data, filter->count).is_whole;
    facts.has_holes = 16 * zeros > loud + faint;
    return tu_tensor_from(TU_U8, TU_SHAPE(sizeof facts), &facts);
}

static tu_evidence evidence_of(const tu_conv_problem *p, const tu_conv_view *view,
                               const int64_t apart[TU_CONV_AXES])
{
    tu_evidence made = {*p, *view};
    for (int axis = 0; axis < TU_CONV_AXES; axis++) {
        tu_conv_axis along = p->axes[axis];
        along.stride *= apart[axis];
        const int64_t period = tu_conv_tap_period(&along);
        const int64_t later = (along.window - 1) / 2 / period;
        made.cells[axis] = (tu_cell_size){later + 1, later ? tu_conv_tap_gap(&along) : 1,
                                          along.window - later * period};
    }
    return made;
}

/* The output's gradient as the input of windows of the same size. */
static tu_conv_problem over_outputs(const tu_conv_problem *p)
{
    tu_conv_problem made = *p;
    made.border = TU_BORDER_ZERO;
    for (tu_conv_axis *axis = made.axes; axis < made.axes + TU_CONV_AXES; axis++) {
        const tu_range all = {0, axis->output};
        *axis = (tu_conv_axis){axis->window,
                               1,
                               axis->dilation,
                               -(axis->window / 2) * axis->dilation,
                               all.end,
                               all.end,
                               all,
                               all};
    }
    return made;
}

static void end_doubts(void *data)
{
    tu_doubts *doubts = data;
    free(doubts->list.items);
    pthread_mutex_destroy(&doubts->lock);
}

bool tu_doubts_start(tu_conv_run *run)
{
    const tu_conv_job *job = run->job;
    const tu_conv_problem *p = run->problem;
    tu_doubts *doubts = run->doubts = tu_alloc(1, sizeof *doubts);
    if (!doubts)
        return false;
    pthread_mutex_init(&doubts->lock, NULL);
    for (int axis = 0; axis < TU_CONV_AXES; axis++)
        doubts->apart[axis] =
            run->method == &tu_winograd_layer && axis >= 2 ? p->axes[axis].dilation : 1;
    doubts->x = evidence_of(p, &job->x, doubts->apart);
    if (!tu_defer(end_doubts, doubts))
        return false;
    if (run->is_gradient) {
        const tu_conv_problem outputs = over_outputs(p);
        doubts->dy = evidence_of(&outputs, &job->y, doubts->apart);
        return true;
    }
    const tu_tensor *found =
        tu_memo_get(job->memo, job->filter, &(tu_memo_key){"facts"}, examine_filter, run);
    if (!found)
        return false;
    doubts->filter = *(const tu_filter_facts *)found->data;
    if (job->bias && !is_moderate(p, peak_of(run, job->bias)))
        doubts->filter.verdict = TU_TILE_UNEVEN;
    return true;
}

/* The search of some channels of a tile for a cell without a loud value. */
typedef struct {
    const tu_conv_run *run;
    const tu_evidence *of;
    tu_doubt *doubt;
    int64_t channels;
    double loud;
    tu_conv_view cell;
    int64_t count[TU_CONV_AXES];
} search;

/* Of a pixel; or of its first channels, if they do not lie together. */
static inline double first_peak(const search *s, char *pixel)
{
    if (s->cell.channel == 1 && s->channels >= FIRST_CHANNELS)
        return s->run->loops->peak(&(tu_pixels){pixel, 1, 1}, s->channels, 1);
    double peak = 0;
    for (int64_t c = 0; c < tu_min(s->channels, FIRST_CHANNELS); c++) {
        const double size = fabs(value_at(&s->of->problem, pixel, c * s->cell.channel));
        peak = size > peak ? size : peak;
    }
    return peak;
}

/* In most data the first pixel tells. */
static inline void judge_cell(search *s, char *data)
{
    const tu_conv_problem *p = &s->of->problem;
    const bool is_padding = tu_box_volume(s->count) == 0;
    double peak = is_padding ? 0 : first_peak(s, data);
    if (peak < s->loud && !is_padding) {
        tu_conv_view cell = s->cell;
        cell.data = data;
        peak = tu_box_peak(p, &cell, s->count, s->channels, s->loud);
    }
    if (s->doubt->may_be_whole && peak != floor(peak))
        s->doubt->may_be_whole = false;
    if (peak < s->loud) {
        const bool is_zero = peak == 0 && (!is_padding || p->border == TU_BORDER_ZERO);
        s->doubt->verdict = is_zero ? TU_TILE_HOLLOW : TU_TILE_UNEVEN;
    }
}

/* Sets the count to that of the taps of an output's cell which the array holds, and returns the
 * offset in bytes of the first. */
static inline int64_t place_cell(search *s, int axis, int64_t output)
{
    const tu_conv_axis *along = &s->of->problem.axes[axis];
    const int64_t size = along->present.end - along->present.begin;
    int64_t taps = s->of->cells[axis].taps;
    int64_t first = along->start - along->present.begin + output * along->stride +
                    (along->window - taps) * along->dilation;
    if (first < 0) {
        const int64_t outside = tu_ceil_div(-first, along->dilation);
        first += outside * along->dilation;
        taps -= outside;
    }
    if (first + (taps - 1) * along->dilation >= size)
        taps = tu_ceil_div(size - first, along->dilation);
    s->count[axis] = tu_max(taps, 0);
    return taps > 0 ? tu_conv_bytes(&s->of->problem, first * s->of->view.stride[axis]) : 0;
}

/* A few loud channels make every cell pass, though some outputs may not depend on them. One pixel
 * is asked. */
static bool has_loud_channels(search *s)
{
    const tu_box *box = &s->doubt->box;
    char *pixel = s->cell.data;
    for (int axis = 0; axis < TU_CONV_AXES; axis++)
        pixel += place_cell(s, axis, box->first[axis]);
    if (tu_box_volume(s->count) == 0)
        return false;
    const double floor =
        s->run->loops->peak(&(tu_pixels){pixel, 0, s->cell.channel}, 1, s->channels) /
        TU_QUIET_RATIO;
    int64_t nonzero = 0;
    int64_t loud = 0;
    for (int64_t c = 0; c < s->channels; c++) {
        const double size = fabs(value_at(&s->of->problem, pixel, c * s->cell.channel));
        nonzero += size > 0;
        loud += size > floor;
    }
    return nonzero > 2 * loud;
}

static void search_axis(search *s, int axis, char *data)
{
    const tu_cell_size size = s->of->cells[axis];
    const int64_t first = s->doubt->box.first[axis];
    const int64_t count = s->doubt->box.count[axis];
    const int64_t apart = s->run->doubts->apart[axis];
    const int64_t reach = (size.outputs - 1) * size.gap;
    for (int64_t phase = 0; phase < tu_min(size.gap, count); phase++) {
        for (int64_t i = phase; i < count && s->doubt->verdict != TU_TILE_UNEVEN;
             i += reach + size.gap) {
            /* The last cell overlaps the one before, or it might lie in the padding. */
            const int64_t back =
                i + reach < count ? 0 : tu_round_up(i + reach + 1 - count, size.gap);
            char *cell = data + place_cell(s, axis, first + (i - back) * apart);
            if (axis == TU_CONV_WIDTH)
                judge_cell(s, cell);
            else
                search_axis(s, axis + 1, cell);
        }
    }
}

/* An array may be so small that every window holds all of it, and yet the gradient of a tap sums
 * over only a corner. */
static void judge_corner(const search *s, bool is_last)
{
    char *corner = s->cell.data;
    search own = *s;
    for (int axis = 0; axis < TU_CONV_AXES; axis++) {
        const tu_conv_axis *along = &s->of->problem.axes[axis];
        const int64_t size = along->present.end - along->present.begin;
        if (along->window == 1) {
            corner += place_cell(&own, axis, s->doubt->box.first[axis]);
            continue;
        }
        if (size > 2 * tu_conv_extent(along))
            return;
        own.count[axis] = tu_min(tu_ceil_div(size, 3), CORNER);
        own.cell.stride[axis] = s->of->view.stride[axis];
        if (is_last)
            corner +=
                tu_conv_bytes(&s->of->problem, (size - own.count[axis]) * own.cell.stride[axis]);
    }
    if (s->doubt->verdict != TU_TILE_UNEVEN)
        judge_cell(&own, corner);
}

static void judge(const tu_conv_run *run, const tu_evidence *of, tu_range channels, double peak,
                  tu_doubt *doubt)
{
    const tu_conv_problem *p = &of->problem;
    if (!is_moderate(p, peak))
        doubt->verdict = TU_TILE_UNEVEN;
    doubt->peak = tu_higher_peak(doubt->peak, peak);
    if (peak == 0)
        return;
    search s = {run,
                of,
                doubt,
                channels.end - channels.begin,
                peak / TU_QUIET_RATIO,
                tu_view_at(p, &of->view, NULL, channels.begin)};
    for (int axis = 0; axis < TU_CONV_AXES; axis++)
        s.cell.stride[axis] *= p->axes[axis].window > 1 ? p->axes[axis].dilation : 1;
    if (s.channels > 1 && has_loud_channels(&s))
        doubt->verdict = TU_TILE_UNEVEN;
    if (run->is_gradient) {
        judge_corner(&s, false);
        judge_corner(&s, true);
    }
    search_axis(&s, 0, s.cell.data);
}

static void keep_worst(tu_doubts *doubts, const tu_doubt *doubt)
{
    tu_verdict worst = doubts->worst;
    while (doubt->verdict > worst &&
           !atomic_compare_exchange_weak(&doubts->worst, &worst, doubt->verdict))
        continue;
    if (!doubt->may_be_whole && !doubts->has_fractions)
        doubts->has_fractions = true;
}

bool tu_doubt_input(const tu_conv_run *run, const tu_box *box, int64_t group, const double *peaks,
                    int64_t count)
{
    tu_doubts *doubts = run->doubts;
    if (!doubts)
        return true;
    const int64_t each = count == 1 ? run->problem->in : 1;
    tu_doubt doubt = {*box, group, 0, doubts->filter.verdict,
                      run->is_gradient || doubts->filter.is_whole};
    for (int64_t i = 0, first = group * run->problem->in; i < count; i++, first += each)
        judge(run, &doubts->x, (tu_range){first, first + each}, peaks[i], &doubt);
    if (run->is_gradient)
        keep_worst(doubts, &doubt);
    if (run->is_gradient || (doubt.verdict == TU_TILE_EVEN && !doubt.may_be_whole))
        return true;
    pthread_mutex_lock(&doubts->lock);
    const bool ok = tu_array_push(&doubts->list, doubt);
    pthread_mutex_unlock(&doubts->lock);
    return ok;
}

void tu_doubt_gradient(const tu_conv_run *run, const tu_box *box, tu_range channels, double peak)
{
    if (!run->doubts)
        return;
    tu_doubt doubt = {*box, .may_be_whole = true};
    judge(run, &run->doubts->dy, channels, peak, &doubt);
    keep_worst(run->doubts, &doubt);
}
