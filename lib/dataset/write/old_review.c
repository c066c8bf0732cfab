#include "dataset/write/old_review.h"

#include "core/threads.h"

enum {
    BATCH = 64,
    /* Decoded besides one for each new sample, so that replacing a huge dataset stays quick. */
    SPARE_LOADS = 1024,
};

typedef struct {
    tu_collection *old;
    tu_judge *judge;
    const void *context;
    bool has_ended;
    int64_t loads_left;
    int count;
    tu_record *stubs[BATCH];
    tu_verdict verdicts[BATCH];
} review;

static tu_read_options *reading_options(const char *kind, bool no_images)
{
    tu_read_options *options = tu_alloc(1, sizeof *options);
    if (options)
        *options = (tu_read_options){.kind = tu_choice_index(TU_DATASET_KINDS, kind),
                                     .no_images = no_images};
    return options;
}

tu_collection *tu_open_old_dataset(const tu_writer *writer, const char *source, bool no_images)
{
    const tu_read_options *options = reading_options(writer->kind->name, no_images);
    return options ? tu_collection_open(&(tu_words){&source, 1}, options, false) : NULL;
}

static bool is_only_broken(void)
{
    return tu_last_error()->kind == TU_ERROR_DATA;
}

bool tu_probe_old_dataset(const tu_writer *writer, const char *name, const tu_dataset_kind *kind,
                          const tu_dataset **dataset)
{
    const char *path = writer->options->path;
    const tu_dataset probe = {kind, reading_options(name, true), path, tu_list_folder(path)};
    *dataset = NULL;
    if (!probe.options || !probe.entries)
        return false;
    if (!kind->matches(&probe, (tu_bytes){(const unsigned char *)"", 0}))
        return true;
    *dataset = tu_dataset_open(path, probe.options);
    return *dataset || is_only_broken();
}

static bool load_one(void *context, int64_t index)
{
    const review *self = context;
    tu_record *record = tu_record_copy(self->stubs[index]);
    const char *key = record ? tu_record_key(self->stubs[index]) : NULL;
    if (!key)
        return false;
    if (!tu_collection_load(self->old, record, false))
        return tu_fail_in("the old sample %s cannot be read, so only --replace removes it", key);
    return self->verdicts[index] == TU_IS_DROPPED || !tu_record_get(record, "image") ||
           tu_fail("the old sample %s would lose its picture; write to another folder, or say "
                   "--replace",
                   key);
}

static bool judge_next(review *self)
{
    tu_ticket ticket;
    if (!tu_collection_next(self->old, NULL, &ticket))
        return is_only_broken();
    tu_verdict verdict = TU_IS_KEPT;
    self->has_ended = !ticket.dataset;
    if (!self->has_ended && !self->judge(self->context, &ticket, &verdict))
        return false;
    if (verdict == TU_IS_KEPT || self->loads_left-- <= 0)
        return true;
    self->verdicts[self->count] = verdict;
    self->stubs[self->count] = tu_ticket_stub(&ticket);
    return self->stubs[self->count++];
}

static bool review_batch(review *self)
{
    TU_SCOPE;
    self->count = 0;
    for (int i = 0; i < BATCH && !self->has_ended; i++) {
        if (!judge_next(self))
            return false;
    }
    return tu_parallel_for(self->count, load_one, self);
}

bool tu_review_old_samples(const tu_writer *writer, const char *source, tu_judge *judge,
                           const void *context, int64_t *loads)
{
    TU_SCOPE;
    /* Pictures that are files of their own then stay. */
    const bool no_images = writer->options->no_images && !tu_is_packed(writer->kind);
    review self = {tu_open_old_dataset(writer, source, no_images), judge, context,
                   .loads_left = writer->count + SPARE_LOADS - *loads};
    if (!self.old)
        return is_only_broken();
    while (!self.has_ended) {
        if (!review_batch(&self))
            return false;
        *loads += self.count;
    }
    return true;
}
