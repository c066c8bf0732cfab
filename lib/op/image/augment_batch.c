#include <inttypes.h>
#include <string.h>

#include "core/threads.h"
#include "op/batch.h"
#include "op/image/augment.h"

typedef struct {
    const tu_plan *plan;
    const char *field;
    tu_row_random *random;
    const void *context;
    int64_t count;
    tu_record **rows;
    const tu_candidates *candidates;
    tu_record **results; /* Retained. */
} batch_work;

static bool augment_row(void *context, int64_t index)
{
    const batch_work *work = context;
    const tu_random random = work->random(work->context, work->rows[index], index);
    tu_record *sources[TU_MOST_SOURCES];
    tu_choose_sources(work->plan, work->candidates[index], random, sources);
    work->results[index] = tu_retain(tu_augment(work->plan, sources, work->field, random));
    return work->results[index] || tu_fail_in("image %" PRId64, index);
}

static void release_results(void *context)
{
    const batch_work *work = context;
    for (int64_t i = 0; i < work->count; i++)
        tu_release(work->results[i]);
}

static bool has_changed(const batch_work *work, const char *name)
{
    bool changed = false;
    for (int64_t i = 0; i < work->count; i++)
        changed |= tu_record_get(work->results[i], name) != tu_record_get(work->rows[i], name);
    return changed;
}

/* Blanks come off a carried field by themselves, but not its rows. */
static bool differ(const tu_record *a, const tu_record *b, const char *name)
{
    const tu_tensor *first = tu_record_get(a, name);
    const tu_tensor *second = tu_record_get(b, name);
    return !tu_batch_check(a, b, false) ||
           (first->shape.rank > 0 && first->shape.dim[0] != second->shape.dim[0]);
}

/* NAME/shape is kept up to date, and added where rows have come to differ. */
static bool restack(const batch_work *work, const char *name, tu_record *batch)
{
    TU_SCOPE;
    tu_record **column = tu_alloc((size_t)work->count, sizeof(tu_record *));
    const char *shapes = tu_sprintf("%s/shape", name);
    if (!column || !shapes)
        return false;
    const bool was_padded = tu_record_get(batch, shapes);
    bool is_ragged = false;
    for (int64_t i = 0; i < work->count; i++) {
        column[i] = tu_record_new();
        if (!column[i] || !tu_record_add(column[i], name, tu_record_get(work->results[i], name)))
            return false;
        is_ragged |= differ(column[0], column[i], name);
    }
    if (is_ragged && !was_padded && strcmp(name, work->field) == 0)
        return tu_fail(
            "the images of a batch must come out in one size; end with --resize or a crop");
    tu_dict *ragged = tu_dict_new();
    if (!ragged || !tu_dict_put(ragged, name, strlen(name), 1))
        return false;
    const tu_record *stacked =
        tu_batch_stack(column, work->count, is_ragged || was_padded ? ragged : NULL);
    for (size_t i = 0; stacked && i < stacked->fields.count; i++) {
        if (!tu_record_set(batch, stacked->fields.items[i].name, stacked->fields.items[i].tensor))
            return false;
    }
    return stacked;
}

/* An image without channels tells what size the others would have had. */
static bool resize_empty(const batch_work *work, tu_record *batch)
{
    const tu_tensor *images = tu_record_get(batch, work->field);
    const int64_t *dim = images->shape.dim;
    tu_record *model = tu_record_new();
    if (!model ||
        !tu_record_add(model, work->field, tu_tensor_like(images, TU_SHAPE(dim[1], dim[2], 0))))
        return false;
    tu_record *sources[TU_MOST_SOURCES];
    const tu_random random = work->random(work->context, model, 0);
    tu_choose_sources(work->plan, (tu_candidates){&model, 1, 0}, random, sources);
    const tu_record *result = tu_augment(work->plan, sources, work->field, random);
    if (!result)
        return false;
    const tu_size size = tu_image_size(tu_record_get(result, work->field));
    return tu_record_set_result(
        batch, work->field, tu_tensor_like(images, TU_SHAPE(0, size.height, size.width, dim[3])));
}

static bool split_rows(batch_work *work, const tu_record *batch)
{
    tu_batch_split split;
    batch = tu_without_space(batch, NULL);
    if (!batch || !tu_batch_plan_split(batch, &(tu_words){&work->field, 1}, &split))
        return false;
    /* The height and width of all images are not one number for each of two. */
    const int64_t *dim = tu_record_get(batch, work->field)->shape.dim;
    tu_tensor *size = tu_record_get(batch, "size");
    const bool shares_size = tu_is_size_of(size, (tu_size){dim[1], dim[2]});
    for (int64_t i = 0; i < work->count; i++) {
        work->rows[i] = tu_batch_row(&split, i);
        if (!work->rows[i] || (shares_size && !tu_record_set(work->rows[i], "size", size)))
            return false;
    }
    work->candidates = tu_candidates_by_part(work->rows, work->count);
    return work->candidates;
}

tu_record *tu_augment_batch(const tu_plan *plan, const tu_record *batch, const char *field,
                            tu_row_random *random, const void *context)
{
    const int64_t count = tu_record_get(batch, field)->shape.dim[0];
    batch_work work = {plan, field, random, context, count};
    tu_record *result = tu_record_copy(batch);
    if (!result || count == 0)
        return result && resize_empty(&work, result) ? result : NULL;
    TU_SCOPE;
    work.rows = tu_alloc((size_t)count, sizeof(tu_record *));
    work.results = tu_alloc((size_t)count, sizeof(tu_record *));
    if (!work.rows || !work.results || !tu_defer(release_results, &work) ||
        !split_rows(&work, batch) || !tu_parallel_for(count, augment_row, &work))
        return NULL;
    for (size_t i = 0; i < work.results[0]->fields.count; i++) {
        const char *name = work.results[0]->fields.items[i].name;
        if (has_changed(&work, name) && !restack(&work, name, result))
            return NULL;
    }
    return tu_record_set_result(result, field, tu_record_get(result, field)) ? result : NULL;
}
