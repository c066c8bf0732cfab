#include "dataset/old_samples.h"

#include <string.h>
#include <sys/stat.h>

#include "core/log.h"
#include "dataset/placing.h"
#include "format/input.h"

typedef enum { STAYS, REWRITTEN, MOVED, DROPPED } fate;

typedef struct {
    const tu_writer *writer;
    tu_table *old_parts;
    tu_table *arrivals; /* The new samples that enter an old part, by their names in it. */
    tu_table *foreign;  /* The identities of those pictures. */
    tu_table *dropped;  /* Likewise. */
    size_t counts[DROPPED + 1];
} settling;

static int64_t *find(const tu_table *table, const char *text)
{
    return tu_table_find(table, text, strlen(text));
}

static bool put(tu_table *table, const char *text, int64_t value)
{
    return text && tu_table_put(table, text, strlen(text), value);
}

/* One file can have many paths. Gives "" for one that is not there. */
static const char *identity_of(const char *path)
{
    struct stat status;
    return path && lstat(path, &status) == 0
               ? tu_sprintf("%jx:%jx", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino)
               : "";
}

static bool has_file(const tu_table *identities, const char *path)
{
    TU_SCOPE;
    const char *identity = identity_of(path);
    return identity && *identity && find(identities, identity);
}

tu_old_samples *tu_old_samples_new(void)
{
    tu_old_samples *samples = tu_alloc(1, sizeof *samples);
    return samples && tu_array_scoped(samples) ? samples : NULL;
}

static const tu_samples *files_in(const tu_writer *writer, const char *name, const char *extensions)
{
    const char *folder = tu_join_path(writer->options->path, name);
    if (!folder)
        return NULL;
    return tu_is_folder(folder) ? tu_samples_below(folder, extensions, NULL) : tu_samples_new();
}

tu_old_samples *tu_list_old_samples(const tu_writer *writer)
{
    const tu_writer_kind *kind = writer->kind;
    const tu_samples *pictures = files_in(writer, kind->picture_folder, TU_PICTURE_EXTENSIONS);
    const tu_samples *annotations =
        pictures ? files_in(writer, kind->annotation_folder, kind->annotation_extension) : NULL;
    tu_old_samples *all = annotations ? tu_old_samples_new() : NULL;
    for (size_t i = 0; all && i < pictures->count; i++) {
        const tu_sample *picture = &pictures->items[i];
        const tu_sample *annotation = tu_samples_find(annotations, picture->key);
        if (!tu_array_push(all, (tu_old_sample){"", picture->key, picture->path,
                                                annotation ? annotation->path : NULL, true}))
            return NULL;
    }
    for (size_t i = 0; all && i < annotations->count; i++) {
        const tu_sample *file = &annotations->items[i];
        if (!tu_samples_find(pictures, file->key) &&
            strcmp(tu_base_name(file->path), "classes.txt") != 0 &&
            !tu_array_push(all, (tu_old_sample){"", file->key, NULL, file->path}))
            return NULL;
    }
    return all;
}

static tu_read_options *reading_options(const tu_writer *writer)
{
    tu_read_options *options = tu_alloc(1, sizeof *options);
    if (options)
        *options = (tu_read_options){.kind = tu_choice_index(TU_DATASET_KINDS, writer->kind->name),
                                     .no_images = true};
    return options;
}

tu_collection *tu_open_old_dataset(const tu_writer *writer)
{
    const tu_read_options *options = reading_options(writer);
    const char *path = writer->options->path;
    return options ? tu_collection_open(&(tu_words){&path, 1}, options, false) : NULL;
}

bool tu_find_foreign_samples(tu_writer *writer, const tu_dataset_kind *kind)
{
    const char *path = writer->options->path;
    if (writer->is_new)
        return true;
    const tu_dataset probe = {kind, reading_options(writer), path, tu_list_folder(path)};
    if (!probe.options || !probe.entries)
        return false;
    if (!kind->matches(&probe, (tu_bytes){(const unsigned char *)"", 0}))
        return true;
    const tu_dataset *old = tu_dataset_open(path, probe.options);
    if (old && old->samples->count > 0)
        writer->foreign = old->samples;
    return old || tu_last_error()->kind == TU_ERROR_DATA;
}

bool tu_adds_to_parts(const tu_writer *writer)
{
    const tu_write_options *options = writer->options;
    const bool is_loose = writer->kind->annotation_folder && tu_writes_part(writer, "");
    return !options->replaces && (options->adds || writer->portion != TU_WHOLE_DATASET || is_loose);
}

static bool is_written(const tu_writer *writer, const tu_sample *sample)
{
    TU_SCOPE;
    const char *longer = tu_join_path(sample->split ? sample->split : "", sample->key);
    return find(writer->stems, sample->key) || (longer && find(writer->stems, longer));
}

/* The new files will hide those of another layout, so the run must give all of them again. */
static bool note_foreign(const settling *self)
{
    const tu_writer *writer = self->writer;
    for (size_t i = 0; writer->foreign && i < writer->foreign->count; i++) {
        TU_SCOPE;
        const tu_sample *sample = &writer->foreign->items[i];
        if (!writer->options->replaces && !is_written(writer, sample))
            return tu_fail("%s is not laid out as twrite does it, and would lose the sample %s; "
                           "write to another folder, or say --replace",
                           writer->options->path, sample->key);
        if (!put(self->foreign, identity_of(sample->path), 0))
            return false;
    }
    return true;
}

static bool note_arrivals(const settling *self, const tu_old_samples *olds)
{
    TU_SCOPE;
    const tu_writer *writer = self->writer;
    bool *was_there = tu_alloc(writer->samples.count, sizeof *was_there);
    for (size_t i = 0; was_there && i < olds->count; i++) {
        const tu_old_sample *old = &olds->items[i];
        const int64_t *index = find(writer->stems, old->stem);
        if (index &&
            strcmp(tu_part_name(writer, writer->samples.items[*index].part), old->part) == 0)
            was_there[*index] = true;
        if (!put(self->old_parts, old->part, 0))
            return false;
    }
    for (size_t i = 0; was_there && i < writer->samples.count; i++) {
        const tu_new_sample *sample = &writer->samples.items[i];
        const char *part = tu_part_name(writer, sample->part);
        if (!was_there[i] && *part && find(self->old_parts, part) &&
            !put(self->arrivals, tu_name_in_part(sample->stem, part), (int64_t)i))
            return false;
    }
    return was_there;
}

static bool has_same_picture(const tu_writer *writer, const tu_new_sample *sample,
                             const tu_old_sample *old)
{
    TU_SCOPE;
    if (!sample->picture || !old->picture)
        return strcmp(sample->stem, old->stem) == 0;
    const char *pending = tu_transaction_pending(writer->transaction, sample->picture);
    const tu_tensor *bytes = pending ? tu_read_file(pending) : NULL;
    return bytes && tu_file_holds(old->picture, tu_tensor_bytes(bytes));
}

/* A picture that comes into a part leaves the one that it was in, or training would see it. */
static bool follow_picture(const settling *self, const tu_old_sample *old, fate *result)
{
    const tu_writer *writer = self->writer;
    const int64_t *index = find(self->arrivals, tu_name_in_part(old->stem, old->part));
    index = index ? index : find(self->arrivals, old->stem);
    const tu_new_sample *arrival = index ? &writer->samples.items[*index] : NULL;
    const bool is_elsewhere =
        arrival && strcmp(tu_part_name(writer, arrival->part), old->part) != 0;
    *result = is_elsewhere && has_same_picture(writer, arrival, old) ? MOVED : STAYS;
    if (*result == STAYS && find(writer->stems, old->stem))
        return tu_fail("the part %s has a sample %s too, and VOC's parts share their files",
                       *old->part ? old->part : "train", old->stem);
    if (*result == STAYS && is_elsewhere && writer->options->split && !writer->options->adds &&
        writer->portion == TU_SHARD_OF_DATASET)
        return tu_fail("%s has a sample %s, which may be the one that now comes into %s; remove "
                       "the dataset to divide it anew, or say --add if they differ",
                       writer->options->path, old->stem, writer->options->split);
    return true;
}

static bool choose_fate(const settling *self, const tu_old_sample *old, fate *result)
{
    const tu_writer *writer = self->writer;
    const tu_write_options *options = writer->options;
    const int64_t *index = find(writer->stems, old->stem);
    const char *new_part = index ? tu_part_name(writer, writer->samples.items[*index].part) : NULL;
    const bool is_replaced =
        options->replaces || (tu_writes_part(writer, old->part) && !tu_adds_to_parts(writer) &&
                              !tu_transaction_is_newer(writer->transaction, old->listing));
    /* Without its annotation, a picture that has to stay would say that it shows nothing. */
    const bool is_bound = options->no_images && old->picture && writer->kind->annotation_folder;
    *result = REWRITTEN;
    if (new_part && (is_replaced || strcmp(old->part, TU_UNLISTED) == 0 ||
                     strcmp(new_part, old->part) == 0 || !writer->kind->shares_folders))
        return true;
    if (has_file(self->foreign, old->picture) && !options->replaces)
        return true;
    if (writer->foreign && !options->replaces)
        return tu_fail("%s is in none of the dataset's parts, but would come into one; write to "
                       "another folder, or say --replace",
                       old->picture ? old->picture : old->listing);
    *result = DROPPED;
    return (is_replaced && !is_bound) || follow_picture(self, old, result);
}

static bool remove_files(const tu_writer *writer, const tu_old_sample *old)
{
    TU_SCOPE;
    const tu_writer_kind *kind = writer->kind;
    tu_transaction *transaction = writer->transaction;
    const int64_t *index = find(writer->stems, old->stem);
    const bool has_pictures =
        index ? writer->samples.items[*index].picture != NULL : !writer->options->no_images;
    if (has_pictures && old->owns_picture && !tu_transaction_remove(transaction, old->picture))
        return false;
    if (index || (!kind->annotation_folder && !old->owns_picture))
        return true;
    return (!kind->annotation_folder || tu_transaction_remove(transaction, old->listing)) &&
           tu_transaction_remove(transaction,
                                 tu_sample_path(writer, kind->mask_folder, old->stem, "png"));
}

/* A sample may be missing from the run only because tread --skip-bad could not read it. */
static bool check_dropped(const settling *self)
{
    TU_SCOPE;
    tu_collection *old = tu_open_old_dataset(self->writer);
    if (!old)
        return tu_last_error()->kind == TU_ERROR_DATA;
    for (;;) {
        TU_SCOPE;
        tu_ticket ticket;
        if (!tu_collection_next(old, NULL, &ticket))
            return false;
        if (!ticket.dataset)
            return true;
        if (!has_file(self->dropped, ticket.sample->path))
            continue;
        tu_record *record = tu_ticket_stub(&ticket);
        if (!record || !tu_collection_load(old, record, NULL))
            return tu_fail_in("the old sample %s cannot be read, so only --replace removes it",
                              ticket.sample->key);
    }
}

static bool settle_all(settling *self, tu_old_samples *samples)
{
    tu_table *staying = tu_table_new();
    for (size_t i = 0; staying && i < samples->count; i++) {
        TU_SCOPE;
        tu_old_sample *old = &samples->items[i];
        fate result = STAYS;
        if (!choose_fate(self, old, &result) || (result == STAYS && !put(staying, old->stem, 0)) ||
            (result == DROPPED && !put(self->dropped, identity_of(old->picture), 0)))
            return false;
        old->stays = result == STAYS;
        self->counts[result] += result != DROPPED || !find(self->writer->stems, old->stem);
    }
    for (size_t i = 0; staying && i < samples->count; i++) {
        if (!find(staying, samples->items[i].stem) &&
            !remove_files(self->writer, &samples->items[i]))
            return false;
    }
    return staying;
}

bool tu_settle_old_samples(const tu_writer *writer, tu_old_samples *samples)
{
    TU_SCOPE;
    settling self = {writer, tu_table_new(), tu_table_new(), tu_table_new(), tu_table_new()};
    if (!samples || !self.old_parts || !self.arrivals || !self.foreign || !self.dropped ||
        !note_foreign(&self) || !note_arrivals(&self, samples) || !settle_all(&self, samples) ||
        (self.counts[DROPPED] > 0 && !writer->options->replaces && !check_dropped(&self)))
        return false;
    tu_explain("of the old samples, %zu stay, %zu are written again, %zu change their part, and "
               "%zu are removed",
               self.counts[STAYS], self.counts[REWRITTEN], self.counts[MOVED],
               self.counts[DROPPED]);
    return true;
}
