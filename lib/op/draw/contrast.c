#include "op/draw/contrast.h"

#include <stdlib.h>

#include "core/hash.h"

enum { MOST_SAMPLES = 1 << 16, LEAST_LABEL_SIDE = 16 };

/* Clipping that would leave more of the whole range than this gains too little. */
static const double least_gain = 0.8;

/* Panels that share their scales. */
typedef struct {
    tu_panel **members;
    int64_t count;
} family;

static bool are_kin(const tu_panel *a, const tu_panel *b)
{
    return a->subject == b->subject && a->kind == b->kind && a->paint == b->paint &&
           a->values->dtype == b->values->dtype &&
           tu_shape_equal(&a->values->shape, &b->values->shape);
}

static int64_t scale_count(const tu_panel *panel)
{
    return panel->paint == TU_PAINT_CHANNELS ? tu_channel_count(panel->values) : 1;
}

static tu_scale extent_of(const family *self, int64_t channel, bool is_logarithmic)
{
    tu_scale extent = {INFINITY, -INFINITY, is_logarithmic};
    for (int64_t i = 0; i < self->count; i++) {
        const tu_panel *panel = self->members[i];
        tu_extend(&extent, panel->values, channel, scale_count(panel));
    }
    return extent;
}

static int compare_values(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Of many values, one from each stretch stands for it; a fixed step could follow a column. */
static int64_t sample(const family *self, int64_t channel, const tu_scale *extent, double *values)
{
    const int64_t channels = scale_count(self->members[0]);
    const int64_t each = self->members[0]->values->count / channels;
    const int64_t stretch = tu_ceil_div(each * self->count, MOST_SAMPLES);
    int64_t count = 0;
    for (int64_t first = 0; first + stretch <= each * self->count; first += stretch) {
        const int64_t at =
            first + (int64_t)(tu_hash_number(0, (uint64_t)first) % (uint64_t)stretch);
        values[count] =
            tu_shown_at(self->members[at / each]->values, at % each * channels + channel);
        count += tu_scale_shows(extent, false, values[count]);
    }
    return count;
}

static bool clip(const family *self, int64_t channel, double percent, tu_scale *scale)
{
    TU_SCOPE;
    double *values = tu_alloc(MOST_SAMPLES, sizeof *values);
    if (!values)
        return false;
    const int64_t count = sample(self, channel, scale, values);
    const int64_t left_out = (int64_t)((double)count * percent / 100);
    if (left_out == 0)
        return true;
    qsort(values, (size_t)count, sizeof *values, compare_values);
    const tu_scale kept = {values[left_out], values[count - 1 - left_out], scale->is_logarithmic};
    if (kept.low < kept.high &&
        tu_scale_level(scale, kept.high) - tu_scale_level(scale, kept.low) < least_gain)
        *scale = tu_scale_over(kept);
    return true;
}

/* Resampling may overshoot a little. */
bool tu_usual_scale(tu_scale extent, tu_scale *scale)
{
    const bool is_unit =
        extent.low > -0.2 && extent.high < 1.2 && (extent.high > 0.1 || extent.low == extent.high);
    const bool is_bytes = extent.low > -50 && extent.high < 305 && extent.high > 25;
    if (is_unit || is_bytes)
        *scale = (tu_scale){0, is_unit ? 1 : UINT8_MAX, false};
    return is_unit || is_bytes;
}

/* Counts and opacities are never clipped. */
static bool may_clip(const tu_panel *panel)
{
    if (panel->kind == TU_PANEL_HEAT)
        return tu_is_inexact(panel->values->dtype) || panel->values->item_size == 2;
    return panel->paint == TU_PAINT_CHANNELS || tu_channel_count(panel->values) % 2 == 1;
}

/* All but the loudest of a spectrogram would be black on a linear scale. */
static tu_scale in_decibels(const family *self)
{
    const double floor = tu_is_complex(self->members[0]->values->dtype) ? 1e-4 : 1e-6;
    tu_scale scale = tu_scale_over(extent_of(self, 0, true));
    scale.low = fmax(scale.low, scale.high * floor);
    return scale;
}

static bool choose_scale(const family *self, int64_t channel, const tu_look *look, tu_scale *scale)
{
    const tu_panel *panel = self->members[0];
    const bool is_plain = panel->kind == TU_PANEL_IMAGE && !look->range.is_logarithmic;
    if (look->has_range || (is_plain && panel->values->dtype == TU_U8)) {
        *scale = look->has_range ? look->range : (tu_scale){0, UINT8_MAX, false};
        return true;
    }
    const tu_scale extent = extent_of(self, channel, look->range.is_logarithmic);
    const bool is_colour = panel->paint == TU_PAINT_PICTURE && tu_channel_count(panel->values) > 1;
    const bool keeps_brightness =
        is_colour || extent.low == extent.high || (look->clip == 0 && !panel->is_measured);
    if (is_plain && keeps_brightness && tu_usual_scale(extent, scale))
        return true;
    if (panel->runs_up && extent.low >= 0) {
        *scale = in_decibels(self);
        return true;
    }
    *scale = tu_scale_over(extent);
    return look->clip == 0 || !may_clip(panel) || clip(self, channel, look->clip, scale);
}

/* Objects stand on a background of 0, and most of their pixels have a like one beside them. A frame
 * may have none. */
static bool are_labels(const family *self)
{
    const tu_tensor *first = self->members[0]->values;
    if (!self->members[0]->may_be_labels || !tu_may_number_objects(first) ||
        tu_channel_count(first) > 1 ||
        tu_min(first->shape.dim[0], first->shape.dim[1]) < LEAST_LABEL_SIDE)
        return false;
    int64_t objects = 0;
    int64_t joined = 0;
    for (int64_t i = 0; i < self->count; i++) {
        const int32_t *labels = self->members[i]->values->data;
        for (int64_t at = 0; at < first->count; at++) {
            if (labels[at] < 0)
                return false;
            objects += labels[at] > 0;
            joined += labels[at] > 0 && ((at > 0 && labels[at - 1] == labels[at]) ||
                                         (at + 1 < first->count && labels[at + 1] == labels[at]));
        }
    }
    return objects < first->count * self->count && 4 * joined >= 3 * objects;
}

static bool settle_family(const family *self, const tu_look *look, bool is_all)
{
    tu_panel *first = self->members[0];
    const bool is_rescaled = look->has_range || look->range.is_logarithmic;
    const bool has_labels = first->paint == TU_PAINT_LABELS || (!is_rescaled && are_labels(self));
    for (int64_t channel = 0; !has_labels && channel < scale_count(first); channel++) {
        if (!choose_scale(self, channel, look, &first->scales[channel]))
            return false;
    }
    for (int64_t i = 0; i < self->count; i++) {
        tu_panel *panel = self->members[i];
        for (int64_t channel = 0; channel < scale_count(first); channel++)
            panel->scales[channel] = first->scales[channel];
        panel->kind = has_labels ? TU_PANEL_IMAGE : panel->kind;
        panel->paint = has_labels ? TU_PAINT_LABELS : panel->paint;
    }
    const bool is_grey = first->paint == TU_PAINT_PICTURE && tu_channel_count(first->values) == 1;
    const bool is_stretched = first->values->dtype != TU_BOOL &&
                              (first->values->dtype != TU_U8 || is_rescaled) &&
                              (first->is_measured || self->count > 1);
    first->has_key = is_all && first->kind == TU_PANEL_IMAGE && !look->hides_labels &&
                     (first->paint == TU_PAINT_CHANNELS || (is_grey && is_stretched));
    return true;
}

bool tu_choose_scales(tu_panel *panels, int64_t count, const tu_look *look)
{
    TU_SCOPE;
    bool *is_done = tu_alloc((size_t)count, sizeof *is_done);
    family kin = {tu_alloc((size_t)count, sizeof(tu_panel *))};
    for (int64_t i = 0; is_done && kin.members && i < count; i++) {
        if (is_done[i] || panels[i].kind > TU_PANEL_HEAT)
            continue;
        kin.count = 0;
        for (int64_t k = i; k < (look->has_own_scales ? i + 1 : count); k++) {
            if (is_done[k] || !are_kin(&panels[i], &panels[k]))
                continue;
            is_done[k] = true;
            kin.members[kin.count++] = &panels[k];
        }
        if (!settle_family(&kin, look, kin.count == count))
            return false;
    }
    return is_done && kin.members;
}
