/* The records that taugment makes of each: one for every box, its copies, and their partners. */
#include <inttypes.h>

#include "core/element.h"
#include "core/log.h"
#include "op/image/box_crop.h"
#include "op/image/bundle.h"
#include "op/image/image_layout.h"
#include "op/image/trace.h"
#include "run/pipeline.h"
#include "tool/taugment.h"

static bool number_keys(tu_record *record, int64_t copy)
{
    const tu_tensor *key = tu_record_get(record, "key");
    if (!key)
        return true;
    const char **keys = tu_alloc((size_t)key->count, sizeof *keys);
    for (int64_t i = 0; keys && i < key->count; i++) {
        const char *old = tu_string_at(key, i);
        keys[i] = old ? tu_sprintf("%s-%" PRId64, old, copy) : NULL;
        if (!keys[i])
            return false;
    }
    return keys &&
           tu_record_set(record, "key",
                         tu_tensor_view(tu_tensor_strings(keys, key->count), 0, &key->shape));
}

/* Emits each copy of one candidate, with partners from among the others of its part. */
static bool send(const tu_call *call, tu_record *const *candidates, int64_t count, int64_t own)
{
    TU_SCOPE;
    taugment *self = call->state;
    const tu_candidates *by_part = tu_candidates_by_part(candidates, count);
    if (!by_part)
        return false;
    for (int64_t copy = 0; copy < tu_max(self->copies, 1) && !tu_output_is_stopped(call); copy++) {
        TU_SCOPE;
        tu_record *sources[TU_MOST_SOURCES];
        const tu_random random = tu_call_random(call, candidates[own]);
        tu_choose_sources(&self->plan, by_part[own],
                          tu_random_fork(&random, ~(uint64_t)(own + POOL_SIZE * copy)), sources);
        sources[0] = tu_record_copy(sources[0]);
        if (!sources[0] || (self->copies && !number_keys(sources[0], copy)) ||
            !tu_bundle(sources, tu_plan_sources(&self->plan)) || !tu_emit(call, sources[0]))
            return false;
    }
    return true;
}

static bool send_pooled(const tu_call *call)
{
    taugment *self = call->state;
    while (self->sent < self->pooled) {
        if (!send(call, self->pool, tu_min(self->pooled, POOL_SIZE), self->sent++ % POOL_SIZE))
            return false;
    }
    return true;
}

/* Nothing leaves until the pool is full, so that the first records have partners too. */
static bool offer(const tu_call *call, tu_record *record, bool is_batch)
{
    taugment *self = call->state;
    if (tu_plan_sources(&self->plan) == 1 || is_batch)
        return send_pooled(call) && send(call, &record, 1, 0);
    call->stage->goes_by_position = true;
    tu_record **slot = &self->pool[self->pooled++ % POOL_SIZE];
    tu_release(*slot);
    *slot = tu_retain(record);
    return self->pooled < POOL_SIZE || send_pooled(call);
}

static const char *key_or_position(const tu_call *call, const tu_record *record)
{
    if (tu_record_key(record))
        return tu_record_key(record);
    call->stage->goes_by_position = true;
    return tu_sprintf("%" PRId64, call->position);
}

static bool offer_boxes(const tu_call *call, tu_record *record, const char *name)
{
    taugment *self = call->state;
    const tu_record *usual =
        tu_from_image_layout(record, name, tu_taugment_layout(call, record, name));
    const tu_tensor *boxes = usual ? tu_need_sound_boxes(record) : NULL;
    const char *key = boxes ? key_or_position(call, record) : NULL;
    if (!key)
        return false;
    const tu_size frame = tu_image_size(tu_record_get(usual, name));
    for (int64_t row = 0; row < boxes->shape.dim[0] && !tu_output_is_stopped(call); row++) {
        TU_SCOPE;
        if (!tu_is_croppable(record, boxes, row, frame, self->plan.following.min_visible)) {
            self->boxes_left_out++;
            continue;
        }
        tu_record *sample = tu_sample_of_box(record, row, key);
        if (!sample || !offer(call, sample, false))
            return false;
    }
    return true;
}

bool tu_taugment_push(const tu_call *call, tu_record *record)
{
    const taugment *self = call->state;
    tu_words names;
    const tu_tensor *image =
        tu_taugment_images(call, record, &names) ? tu_need_images(record, names.items[0]) : NULL;
    if (!image)
        return false;
    const char *layout = tu_taugment_layout(call, record, names.items[0]);
    const bool is_batch = tu_is_image_batch(image, layout);
    if (!self->crops_boxes)
        return offer(call, record, is_batch);
    if (is_batch)
        return tu_fail(
            "--crop-boxes takes single images; put it before tbatch, or after tbatch --split");
    for (size_t i = 0; i < names.count; i++) {
        if (tu_role_of_picture(record, names.items[i], layout) != TU_ANNOTATED_PICTURE)
            return tu_fail("--crop-boxes: the boxes are those of the original picture, not of %s",
                           names.items[i]);
    }
    return offer_boxes(call, record, names.items[0]);
}

bool tu_taugment_finish(const tu_call *call)
{
    const taugment *self = call->state;
    if (self->boxes_left_out > 0)
        tu_warn("--crop-boxes left out %" PRId64 " boxes that are crowds, empty or out of sight",
                self->boxes_left_out);
    return send_pooled(call);
}
