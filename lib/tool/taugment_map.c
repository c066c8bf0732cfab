/* One record through taugment's steps: which fields take them, and what follows each. */
#include <string.h>

#include "call/axis_fields.h"
#include "core/carried.h"
#include "format/image/deferred.h"
#include "op/image/bundle.h"
#include "op/image/image_layout.h"
#include "op/image/trace.h"
#include "tool/taugment.h"

typedef struct {
    const tu_call *call;
    bool has_keys;
} batch_draws;

/* An image with a key of its own draws as it would outside the batch. */
static tu_random row_random(const void *context, const tu_record *row, int64_t index)
{
    const batch_draws *draws = context;
    const tu_random random = tu_call_random(draws->call, row);
    return draws->has_keys ? random : tu_random_fork(&random, (uint64_t)index);
}

/* Masks follow an image, so beside one they are no fields to work on. */
bool tu_taugment_images(const tu_call *call, const tu_record *record, tu_words *images)
{
    static const char *original[] = {"image"};
    const taugment *self = call->state;
    tu_words names = {original, 1};
    const bool takes_original = (self->into || self->crops_boxes) &&
                                call->stage->common.fields.count == 0 &&
                                tu_record_get(record, "image");
    if (!takes_original && !tu_call_fields(call, record, &names))
        return false;
    *images = (tu_words){tu_alloc(names.count, sizeof(char *)), 0};
    for (size_t i = 0; images->items && i < names.count; i++) {
        if (tu_choice_index("mask|masks", names.items[i]) < 0)
            images->items[images->count++] = names.items[i];
    }
    if (images->items && images->count == 0)
        *images = names;
    return images->items;
}

/* One call of the plan on one field. */
typedef struct {
    const tu_call *call;
    tu_plan plan;
    const char *layout;
    const char *name;
    const char *result_name;
    tu_space space;
} job;

static job job_for(const tu_call *call, const tu_plan *plan, const tu_record *record,
                   const char *name)
{
    const taugment *self = call->state;
    job work = {call, *plan, tu_taugment_layout(call, record, name),
                name, name,  tu_record_space(record, tu_record_get(record, name))};
    if (strcmp(name, "mask") == 0)
        work.plan.sampling =
            (tu_sampling){TU_FILTER_NEAREST, !self->no_antialias, {&plan->following.mask_fill, 1}};
    return work;
}

static tu_record *augment_images(const job *work, tu_record *const *sources)
{
    const tu_tensor *image = tu_record_get(sources[0], work->name);
    if (image->shape.rank < 4)
        return tu_augment(&work->plan, sources, work->name, tu_call_random(work->call, sources[0]));
    const tu_tensor *key = tu_record_get(sources[0], "key");
    const batch_draws draws = {work->call,
                               key && tu_shape_equal(&key->shape, TU_SHAPE(image->shape.dim[0]))};
    return tu_augment_batch(&work->plan, sources[0], work->name, row_random, &draws);
}

/* The space's fields are kept out of the way, as a batch would take them apart. */
static tu_record *augment_in_space(const job *work, tu_record **sources)
{
    if (!tu_space_is_known(&work->space))
        return augment_images(work, sources);
    for (int64_t i = 0; i < tu_plan_sources(&work->plan) && sources[i]; i++) {
        if (!(sources[i] = tu_record_without_space(sources[i])))
            return NULL;
    }
    tu_record *result = tu_record_set(sources[0], TU_MOVES_MADE, tu_tensor_zeros(TU_F64, TU_SCALAR))
                            ? augment_images(work, sources)
                            : NULL;
    if (!result)
        return NULL;
    const tu_space space =
        tu_taugment_space(&work->space, work->layout, tu_record_get(result, TU_MOVES_MADE));
    return tu_record_remove(result, TU_MOVES_MADE) &&
                   tu_tell_named_space(work->call, work->result_name, &space)
               ? result
               : NULL;
}

static tu_record *augment_field(const job *work, tu_record *const *sources)
{
    const char *name = work->name;
    tu_record *usual[TU_MOST_SOURCES] = {tu_from_image_layout(sources[0], name, work->layout)};
    if (!usual[0])
        return NULL;
    /* The images of a batch have their partners within it. */
    const bool is_batch = tu_is_image_batch(tu_record_get(usual[0], name), work->layout);
    for (int64_t i = 1; !is_batch && i < tu_plan_sources(&work->plan); i++) {
        if (!(usual[i] = tu_from_image_layout(sources[i], name, work->layout)))
            return NULL;
    }
    tu_record *result = augment_in_space(work, usual);
    return result && tu_to_image_layout(result, name, work->layout) ? result : NULL;
}

/* Copies a field, if it is there. A NULL record or name fails with the earlier error. */
static bool pass_on(const tu_record *from, const char *name, tu_record *to, const char *new_name)
{
    tu_tensor *tensor = from && name ? tu_record_get(from, name) : NULL;
    return from && name && to && new_name && (!tensor || tu_record_set(to, new_name, tensor));
}

/* The same for a picture, with what tells of its padding. */
static bool pass_picture(const tu_record *from, const char *name, tu_record *to,
                         const char *new_name)
{
    return pass_on(from, name, to, new_name) &&
           pass_on(from, tu_sprintf("%s/shape", name), to, tu_sprintf("%s/shape", new_name));
}

static bool remove_picture(tu_record *record, const char *name)
{
    const char *shapes = tu_sprintf("%s/shape", name);
    return shapes && tu_record_remove(record, name) && tu_record_remove(record, shapes);
}

/* A copy with what a further image needs: no annotations, which follow the first. */
static tu_record *isolate(const job *work, const tu_record *record)
{
    static const char *const kept[] = {"key", "subkey", "epoch", TU_SPLIT};
    tu_record *copy = tu_record_new();
    for (size_t i = 0; i < TU_COUNT(kept); i++) {
        if (!pass_on(record, kept[i], copy, kept[i]))
            return NULL;
    }
    const bool needs_box =
        work->plan.steps.count > 0 && work->plan.steps.items[0].kind == TU_STEP_CROP_BOXES;
    return (!needs_box || pass_on(record, "boxes", copy, "boxes")) &&
                   pass_picture(record, work->name, copy, work->name)
               ? copy
               : NULL;
}

static bool take_picture(tu_record *record, const char *name, const tu_record *from,
                         const char *old_name)
{
    return pass_picture(from, old_name, record, name) &&
           tu_record_set_result(record, name, tu_record_get(from, old_name));
}

static bool take_fields(tu_record *record, const tu_record *from)
{
    for (size_t i = 0; from && i < from->fields.count; i++) {
        const tu_field *field = &from->fields.items[i];
        if (!(field->is_result ? tu_record_set_result : tu_record_set)(record, field->name,
                                                                       field->tensor))
            return false;
    }
    return from;
}

/* A trace to a result beside it goes, if it cannot stay true or is to be replaced. */
static tu_record *augment_annotated(const job *work, tu_record *const *sources)
{
    const bool ends_trace = work->plan.traces || tu_plan_untraceable_step(&work->plan);
    if (ends_trace && tu_has_result_beside(sources[0]) && !tu_remove_trace(sources[0]))
        return NULL;
    return augment_field(work, sources);
}

static bool augment_further(const job *work, tu_record *const *sources, tu_record *result)
{
    tu_record *alone[TU_MOST_SOURCES] = {NULL};
    for (int64_t i = 0; i < tu_plan_sources(&work->plan); i++) {
        if (!(alone[i] = isolate(work, sources[i])))
            return false;
    }
    return take_picture(result, work->name, augment_field(work, alone), work->name);
}

/* Leaves the annotations alone, and begins the trace or carries it on. */
static bool augment_beside(job work, tu_record *record, const char *into, bool begins)
{
    const char *untraceable = tu_plan_untraceable_step(&work.plan);
    if (untraceable)
        return tu_fail("no matrix describes --%s, but the trace of --into leads to %s; -f image "
                       "works on the original",
                       untraceable, work.name);
    work.result_name = into;
    work.plan.traces = begins;
    work.plan.tells_target_size = true;
    tu_record *alone = isolate(&work, record);
    if (!alone || (!begins && !(pass_on(record, TU_TRANSFORM, alone, TU_TRANSFORM) &&
                                pass_on(record, TU_SOURCE_SIZE, alone, TU_SOURCE_SIZE))))
        return false;
    const tu_record *done = augment_field(&work, &alone);
    const bool is_new = begins || strcmp(into, work.name) != 0;
    if (!done || (is_new && !(remove_picture(record, into) && tu_remove_trace(record))))
        return false;
    return take_picture(record, into, done, work.name) &&
           pass_on(done, TU_TRANSFORM, record, TU_TRANSFORM) &&
           pass_on(done, TU_SOURCE_SIZE, record, TU_SOURCE_SIZE) &&
           pass_on(done, TU_TARGET_SIZE, record, TU_TARGET_SIZE);
}

static bool augment_into(const tu_call *call, const tu_plan *plan, tu_record *record,
                         const tu_words *names)
{
    const taugment *self = call->state;
    if (names->count > 1)
        return tu_fail("--into has room for one result, but -f names %zu fields", names->count);
    const char *name = names->items[0];
    job work = job_for(call, plan, record, name);
    const bool begins = tu_role_of_picture(record, name, work.layout) != TU_RESULT_PICTURE;
    /* An original in x takes the name by which later stages know it. */
    if (begins && strcmp(name, "x") == 0 && !tu_record_get(record, "image")) {
        if (!tu_from_image_layout(record, "x", work.layout) ||
            !pass_picture(record, "x", record, "image") || !remove_picture(record, "x"))
            return false;
        work.name = "image";
    }
    return augment_beside(work, record, self->into, begins);
}

static bool augment_in_place(const tu_call *call, const tu_plan *plan, tu_record *const *sources,
                             const tu_words *names)
{
    tu_record *record = sources[0];
    tu_picture_role *roles = tu_alloc(names->count, sizeof *roles);
    job *jobs = tu_alloc(names->count, sizeof *jobs);
    if (!roles || !jobs)
        return false;
    size_t first = names->count;
    for (size_t i = names->count; i-- > 0;) {
        jobs[i] = job_for(call, plan, record, names->items[i]);
        roles[i] = tu_role_of_picture(record, names->items[i], jobs[i].layout);
        first = roles[i] == TU_ANNOTATED_PICTURE ? i : first;
    }
    tu_record *result = first < names->count ? augment_annotated(&jobs[first], sources) : record;
    for (size_t i = 0; result && i < names->count; i++) {
        const job work = jobs[i];
        const bool is_traced = roles[i] == TU_RESULT_PICTURE && tu_has_result_beside(result);
        if (i != first && !(is_traced ? augment_beside(work, result, work.name, false)
                                      : augment_further(&work, sources, result)))
            return false;
    }
    return result == record || take_fields(record, result);
}

static bool decode_what_is_read(const tu_call *call, const tu_plan *plan, tu_record *record,
                                const tu_words *images)
{
    const taugment *self = call->state;
    for (size_t i = 0; !self->layout && !tu_described_field(record) && i < images->count; i++) {
        const tu_tensor *picture = tu_record_get(record, images->items[i]);
        tu_region region;
        if (!tu_is_deferred(picture))
            continue;
        if (!tu_deferred_extent(picture, &region))
            return false;
        region = tu_augment_reads(plan, tu_region_size(region), tu_call_random(call, record));
        if (!tu_record_set(record, images->items[i], tu_settled_region(picture, &region)))
            return false;
    }
    return true;
}

bool tu_taugment_apply(const tu_call *call, const tu_plan *plan, tu_record *record)
{
    const taugment *self = call->state;
    tu_record *sources[TU_MOST_SOURCES] = {record};
    tu_words names;
    if (!tu_unbundle(sources, tu_plan_sources(plan)) || !tu_taugment_images(call, record, &names) ||
        (!self->into && !decode_what_is_read(call, plan, record, &names)) ||
        !tu_record_settle(record, NULL))
        return false;
    return self->into ? augment_into(call, plan, record, &names)
                      : augment_in_place(call, plan, sources, &names);
}
