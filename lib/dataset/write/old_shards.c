#include "dataset/write/old_shards.h"

#include <string.h>

#include "dataset/write/old_review.h"
#include "dataset/write/placing.h"
#include "dataset/write/shards.h"

typedef struct {
    const tu_writer *writer;
    const tu_samples *files;
    tu_dict *dropped; /* The keys of replaced files that the run does not give again. */
    bool *found;      /* What the file that is being read has, as search_files says. */
    const char *part; /* That file's. */
} search;

/* In any of the run's parts. */
static bool is_written(const tu_writer *writer, const char *key)
{
    TU_SCOPE;
    for (size_t i = 0; i < writer->parts->list.count; i++) {
        const char *part = tu_part_name(writer, (int64_t)i);
        const char *stem =
            tu_join_path(part, writer->options->split ? key : tu_name_in_part(key, part));
        if (stem && tu_dict_find(writer->stems, stem, strlen(stem)))
            return true;
    }
    return false;
}

/* In another of the run's parts, where it has its name without the old part's folder. */
static bool has_moved(const tu_writer *writer, const char *key, const char *old_part)
{
    TU_SCOPE;
    const char *name = tu_name_in_part(key, old_part);
    const char *renamed = tu_name_with_part(name, old_part);
    return !writer->options->split && renamed &&
           (is_written(writer, name) || is_written(writer, renamed));
}

static bool judge_dissolved(const void *context, const tu_ticket *ticket, tu_verdict *verdict)
{
    const search *self = context;
    const char *key = tu_record_key(ticket->packed);
    *verdict = TU_IS_KEPT;
    return key && (has_moved(self->writer, key, self->part) ||
                   tu_fail("%s would be in none of the new parts; --replace removes it", key));
}

static bool judge_replaced(const void *context, const tu_ticket *ticket, tu_verdict *verdict)
{
    const search *self = context;
    const char *key = tu_record_key(ticket->packed);
    if (!key || is_written(self->writer, key) || has_moved(self->writer, key, self->part)) {
        *verdict = self->writer->options->no_images ? TU_LOSES_PICTURE : TU_IS_KEPT;
        return key;
    }
    *verdict = TU_IS_DROPPED;
    *self->found = true;
    return tu_dict_put(self->dropped, key, strlen(key), 0);
}

static bool judge_staying(const void *context, const tu_ticket *ticket, tu_verdict *verdict)
{
    const search *self = context;
    const char *key = tu_record_key(ticket->packed);
    *verdict = TU_IS_KEPT;
    *self->found |=
        key && (is_written(self->writer, key) || tu_dict_find(self->dropped, key, strlen(key)));
    return key;
}

typedef enum { REPLACED, DISSOLVED, ADDED_TO, OTHER_PART, OTHER_JOB, TOO_NEW } file_role;

/* A part that is not train, val or test may be only one job's share of the samples. */
static file_role role_of(const tu_writer *writer, const tu_sample *file)
{
    const char *part = file->split ? file->split : "";
    if (tu_is_dissolved_shard(writer, file))
        return DISSOLVED;
    if (!tu_writes_part(writer, part))
        return tu_role_of_part(part) != TU_NO_PART ? OTHER_PART : OTHER_JOB;
    if (tu_adds_shards(writer))
        return ADDED_TO;
    return tu_transaction_is_newer(writer->transaction, file->path) ? TOO_NEW : REPLACED;
}

/* `result` becomes the first file of that role to have a sample that the run drops, or, of those
 * that stay, drops or writes. NULL if there is none. */
static bool search_files(search self, file_role role, const char **result)
{
    tu_judge *const judge = role == REPLACED    ? judge_replaced
                            : role == DISSOLVED ? judge_dissolved
                                                : judge_staying;
    int64_t loads = 0;
    bool found = false;
    self.found = &found;
    *result = NULL;
    for (size_t i = 0; i < self.files->count && (role == REPLACED || !found); i++) {
        const tu_sample *file = &self.files->items[i];
        self.part = file->split ? file->split : "";
        if (role_of(self.writer, file) == role &&
            !tu_review_old_samples(self.writer, file->path, judge, &self, &loads))
            return false;
        *result = found && !*result ? file->path : *result;
    }
    return true;
}

/* A --shard that exchanges samples with another part divides the dataset anew. */
static bool check_replaced(const search *self)
{
    const char *loser = NULL;
    const char *partner = NULL;
    if (!search_files(*self, REPLACED, &loser))
        return false;
    if (!loser || self->writer->portion < TU_SHARD_OF_DATASET)
        return true;
    if (self->writer->options->split && !search_files(*self, OTHER_PART, &partner))
        return false;
    return partner ||
           tu_fail("%s has samples that this piece of a dataset lacks; --add keeps them, "
                   "and --replace replaces the whole dataset",
                   loser);
}

static bool check_twins(const search *self, file_role role)
{
    const char *holder = NULL;
    return search_files(*self, role, &holder) &&
           (!holder || tu_fail("%s has some of these samples already, and they would be there "
                               "twice; write to another folder, or say --replace",
                               holder));
}

static bool check_dissolving(const tu_writer *writer, const tu_sample *file)
{
    if (!tu_may_dissolve_parts(writer))
        return tu_fail("%s would stay, though its samples go to other parts; divide all of the "
                       "dataset at once, or write to another folder",
                       file->path);
    return !file->split || !writer->changes_pictures ||
           tu_fail("%s would stay beside changed copies in other parts; --replace removes it",
                   file->path);
}

bool tu_check_old_shards(const tu_writer *writer)
{
    TU_SCOPE;
    const tu_write_options *options = writer->options;
    if (!writer->is_folder || writer->is_new || options->replaces)
        return true;
    const search self = {writer, tu_old_shards(writer), tu_dict_new()};
    if (!self.files || !self.dropped)
        return false;
    for (size_t i = 0; i < self.files->count; i++) {
        const tu_sample *file = &self.files->items[i];
        if (role_of(writer, file) != REPLACED && !tu_check_division(writer, file->path))
            return false;
        if (role_of(writer, file) == DISSOLVED && !check_dissolving(writer, file))
            return false;
    }
    const char *unused = NULL;
    if (!search_files(self, DISSOLVED, &unused))
        return false;
    const bool wants_twins = options->adds && writer->kind->takes_twins;
    return (wants_twins || check_twins(&self, ADDED_TO)) &&
           (wants_twins || options->split || check_twins(&self, OTHER_JOB)) &&
           check_replaced(&self);
}
