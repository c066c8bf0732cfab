#include "dataset/write/old_samples.h"

#include <string.h>

#include "core/log.h"
#include "dataset/write/neighbours.h"
#include "dataset/write/old_review.h"
#include "dataset/write/placing.h"
#include "io/input.h"

typedef enum { STAYS, REWRITTEN, MOVED, DROPPED } fate;

typedef struct {
    const tu_writer *writer;
    tu_dict *old_parts;
    tu_dict *arrivals;  /* The new samples that enter a part, by their stems and their names. */
    tu_dict *originals; /* The names of which those may be copies. */
    tu_file_set *foreign;
    tu_file_set *dropped;
    tu_dict *dropped_stems;
    tu_file_set *changed; /* The pictures that are overwritten or removed. */
    bool adds;            /* The old samples of the parts that are written stay. */
    bool is_in_place;     /* Records were read from these samples. */
    bool is_subset;       /* Every new sample was in its part already. */
    size_t counts[DROPPED + 1];
} settling;

static int64_t *find(const tu_dict *dict, const char *text)
{
    return tu_dict_find(dict, text, strlen(text));
}

static bool put(tu_dict *dict, const char *text, int64_t value)
{
    return text && tu_dict_put(dict, text, strlen(text), value);
}

tu_old_samples *tu_old_samples_new(void)
{
    tu_old_samples *samples = tu_alloc(1, sizeof *samples);
    return samples && tu_array_scoped(samples) ? samples : NULL;
}

static const tu_samples *files_in(const tu_writer *writer, const char *name, const char *extensions)
{
    return tu_samples_if_any(tu_join_path(writer->options->path, name), extensions);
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

bool tu_find_foreign_samples(tu_writer *writer, const tu_dataset_kind *kind)
{
    const tu_dataset *old = NULL;
    if (!writer->is_new && !tu_probe_old_dataset(writer, writer->kind->name, kind, &old))
        return false;
    if (old && old->samples->count > 0)
        writer->foreign = old->samples;
    return true;
}

bool tu_adds_to_parts(const tu_writer *writer)
{
    const tu_write_options *options = writer->options;
    const bool is_loose = writer->kind->annotation_folder && tu_writes_part(writer, "");
    return !options->replaces &&
           (options->adds || writer->portion >= TU_SHARD_OF_DATASET || is_loose);
}

/* The new files will hide those of another layout, so the run must give all of them again. */
static bool note_foreign(const settling *self)
{
    const tu_writer *writer = self->writer;
    for (size_t i = 0; writer->foreign && i < writer->foreign->count; i++) {
        TU_SCOPE;
        const tu_sample *sample = &writer->foreign->items[i];
        if (!writer->options->replaces && !tu_new_sample_for(writer, sample))
            return tu_fail("%s is not laid out as twrite does it, and would lose the sample %s; "
                           "write to another folder, or say --replace",
                           writer->options->path, sample->key);
        if (!tu_file_set_add(self->foreign, sample->path))
            return false;
    }
    return true;
}

/* The length without a number such as taugment --copies adds; 0 if there is none. */
static size_t original_length(const char *name)
{
    const char *dash = strrchr(name, '-');
    return dash && dash[1] && !dash[1 + strspn(dash + 1, "0123456789")] ? (size_t)(dash - name) : 0;
}

static bool note_arrival(const settling *self, size_t index)
{
    const tu_new_sample *sample = &self->writer->samples.items[index];
    const char *name = tu_name_in_part(sample->stem, tu_part_name(self->writer, sample->part));
    return put(self->arrivals, sample->stem, (int64_t)index) &&
           put(self->arrivals, name, (int64_t)index) &&
           tu_dict_put(self->originals, name, original_length(name), 0);
}

static bool note_arrivals(settling *self, const tu_old_samples *olds)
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
    self->is_subset = true;
    for (size_t i = 0; was_there && i < writer->samples.count; i++) {
        self->is_subset &= was_there[i];
        if (!was_there[i] && *tu_part_name(writer, writer->samples.items[i].part) &&
            !note_arrival(self, i))
            return false;
    }
    return was_there;
}

/* The new sample of the same name, but for a part's folder; else NULL. */
static const tu_new_sample *find_arrival(const settling *self, const tu_old_sample *old)
{
    const int64_t *index = find(self->arrivals, tu_name_in_part(old->stem, old->part));
    index = index ? index : find(self->arrivals, old->stem);
    return index ? &self->writer->samples.items[*index] : NULL;
}

/* Whether an old sample is a copy of one that comes into the old part of --split, or the other way
 * round. */
static bool is_related_to_arrival(const settling *self, const tu_old_sample *old)
{
    const char *split = self->writer->options->split;
    const char *name = tu_name_in_part(old->stem, old->part);
    return split && find(self->old_parts, split) && strcmp(split, old->part) != 0 &&
           (find(self->originals, name) ||
            tu_dict_find(self->arrivals, name, original_length(name)));
}

static bool has_same_picture(const tu_writer *writer, const tu_new_sample *sample,
                             const tu_old_sample *old)
{
    return sample->picture && old->picture ? tu_has_picture(writer, sample, old->picture)
                                           : strcmp(sample->stem, old->stem) == 0;
}

/* A picture that comes into a part leaves the one that it was in, or training would see it. A new
 * part may be meant as a copy, unless --shard divides the dataset into train, val and test. */
static bool follow_picture(const settling *self, const tu_old_sample *old, fate *result)
{
    const tu_writer *writer = self->writer;
    const tu_new_sample *arrival = find_arrival(self, old);
    const char *part = arrival ? tu_part_name(writer, arrival->part) : NULL;
    const bool enters_old_part = part && find(self->old_parts, part);
    const bool divides = writer->options->split && writer->portion == TU_SHARD_OF_DATASET;
    const bool takes_away =
        enters_old_part || (part && divides && tu_role_of_part(part) != TU_NO_PART &&
                            tu_role_of_part(old->part) != TU_NO_PART &&
                            tu_role_of_part(part) != tu_role_of_part(old->part));
    *result = takes_away && has_same_picture(writer, arrival, old) ? MOVED : STAYS;
    if (*result == STAYS && find(writer->stems, old->stem))
        return tu_fail("the part %s has a sample %s too, and VOC's parts share their files; give "
                       "it another key, or write to another folder",
                       *old->part ? old->part : "train", old->stem);
    if (*result == STAYS && divides && !writer->options->adds &&
        (enters_old_part || is_related_to_arrival(self, old)))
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
        options->replaces || (tu_writes_part(writer, old->part) && !self->adds &&
                              !tu_transaction_is_newer(writer->transaction, old->listing));
    /* Without its annotation, a picture that has to stay would say that it shows nothing. */
    const bool is_bound = options->no_images && old->picture && writer->kind->annotation_folder;
    *result = REWRITTEN;
    if (new_part && (is_replaced || strcmp(old->part, TU_UNLISTED) == 0 ||
                     strcmp(new_part, old->part) == 0 || !writer->kind->shares_folders))
        return true;
    if (tu_file_set_has(self->foreign, old->picture) && !options->replaces)
        return true;
    if (writer->foreign && !options->replaces)
        return tu_fail("%s is in none of the dataset's parts, but would come into one; write to "
                       "another folder, or say --replace",
                       old->picture ? old->picture : old->listing);
    *result = DROPPED;
    return (is_replaced && !is_bound) || follow_picture(self, old, result);
}

/* tread gives masks only when asked to, so a sample may change its part without its own. */
static bool remove_mask(const settling *self, const tu_old_sample *old)
{
    const tu_writer *writer = self->writer;
    const char *folder = writer->kind->mask_folder;
    const char *mask = tu_sample_path(writer, folder, old->stem, "png");
    const tu_new_sample *arrival = tu_is_file(mask) ? find_arrival(self, old) : NULL;
    const char *place = arrival ? tu_sample_path(writer, folder, arrival->stem, "png") : NULL;
    if (place && !tu_is_file(tu_transaction_pending(writer->transaction, place))) {
        const bool fits = has_same_picture(writer, arrival, old);
        const tu_tensor *bytes = fits ? tu_read_file(mask) : NULL;
        if (fits &&
            !(bytes && tu_transaction_write(writer->transaction, place, tu_tensor_bytes(bytes))))
            return false;
        if (!fits && !writer->options->replaces)
            return tu_fail("%s would be lost; tread --mask-dir brings it along, and --replace "
                           "removes it",
                           mask);
    }
    return mask && tu_transaction_remove(writer->transaction, mask);
}

static bool remove_files(const settling *self, tu_old_sample *old)
{
    TU_SCOPE;
    const tu_writer *writer = self->writer;
    const tu_writer_kind *kind = writer->kind;
    tu_transaction *transaction = writer->transaction;
    const int64_t *index = find(writer->stems, old->stem);
    const tu_new_sample *again = index ? &writer->samples.items[*index] : NULL;
    const bool has_pictures = again ? again->picture != NULL : !writer->options->no_images;
    if (has_pictures && old->owns_picture && !tu_transaction_remove(transaction, old->picture))
        return false;
    if (has_pictures && old->picture)
        old->changes_picture =
            again ? !tu_has_picture(writer, again, old->picture) : old->owns_picture;
    if (old->changes_picture && old->owns_picture && !tu_file_set_add(self->changed, old->picture))
        return false;
    if (again || (!kind->annotation_folder && !old->owns_picture))
        return true;
    return (!kind->annotation_folder || tu_transaction_remove(transaction, old->listing)) &&
           remove_mask(self, old);
}

/* The file or folder that a record which was read from it has as its home; NULL if there is none.
 */
static const char *home_of(const tu_writer *writer, const tu_old_sample *old)
{
    return writer->kind->annotation_folder && old->listing ? tu_folder_of(old->listing)
                                                           : old->listing;
}

/* A record without a home of its own has its picture's folder. */
static void note_replaced(settling *self, const tu_old_sample *old)
{
    TU_SCOPE;
    const tu_writer *writer = self->writer;
    const char *homes[] = {
        home_of(writer, old),
        old->picture && (old->listing || old->changes_picture) ? tu_folder_of(old->picture) : NULL};
    for (size_t i = 0; i < TU_COUNT(homes); i++) {
        tu_note_replaced(writer->losses, homes[i]);
        self->is_in_place = self->is_in_place || (writer->homes->paths.count > 0 &&
                                                  tu_file_set_has(writer->homes, homes[i]));
    }
}

/* One whose picture is missing may well be from a run with --no-images, and counts only in place.
 */
static bool judge(const void *context, const tu_ticket *ticket, tu_verdict *verdict)
{
    const settling *self = context;
    const bool is_dropped = tu_file_set_has(self->dropped, ticket->sample->path) ||
                            (self->is_in_place && find(self->dropped_stems, ticket->sample->key));
    *verdict = is_dropped ? TU_IS_DROPPED : TU_IS_KEPT;
    return true;
}

static bool meets_old_sample(const settling *self, const tu_old_samples *samples)
{
    for (size_t i = 0; i < samples->count; i++) {
        if (find(self->writer->stems, samples->items[i].stem) ||
            find_arrival(self, &samples->items[i]))
            return true;
    }
    return false;
}

/* Jobs may share a folder, and their records may have passed through a program that does not tell
 * of --shard. Such a job meets no old sample at first, and only old ones when it is run again or in
 * place. COCO is more often written anew, so there only records that name their pictures count. */
static bool may_be_shard(const settling *self, const tu_old_samples *samples)
{
    const tu_writer *writer = self->writer;
    return writer->portion == TU_UNKNOWN_PORTION &&
           (writer->kind->annotation_folder || writer->homes->paths.count > 0) &&
           (self->is_subset || !meets_old_sample(self, samples));
}

/* Only what the records' stages have left out on purpose may go without --replace. */
static bool check_dropped(const settling *self, const tu_old_samples *samples)
{
    const tu_writer *writer = self->writer;
    const char *path = writer->options->path;
    if (may_be_shard(self, samples))
        return tu_fail(
            "%s has other samples already, and these records do not tell whether they are "
            "a --shard; --add keeps those, and --replace replaces the whole dataset",
            path);
    for (size_t i = 0; writer->kind == &tu_yolo_writer && i < samples->count; i++) {
        const tu_old_sample *old = &samples->items[i];
        if (self->is_in_place && !old->picture && find(self->dropped_stems, old->stem))
            return tu_fail("%s has no picture, so it was not read, and would be lost; move it "
                           "away, or say --replace",
                           old->listing);
    }
    return tu_review_old_samples(writer, path, judge, self, &(int64_t){0});
}

static bool settle_all(settling *self, tu_old_samples *samples)
{
    self->adds =
        tu_adds_to_parts(self->writer) ||
        (self->writer->kind->annotation_folder && !self->is_subset && may_be_shard(self, samples));
    tu_dict *staying = tu_dict_new();
    for (size_t i = 0; staying && i < samples->count; i++) {
        TU_SCOPE;
        tu_old_sample *old = &samples->items[i];
        fate result = STAYS;
        if (!choose_fate(self, old, &result) || (result == STAYS && !put(staying, old->stem, 0)) ||
            (result == DROPPED && !tu_file_set_add(self->dropped, old->picture)))
            return false;
        old->stays = result == STAYS;
        const bool is_gone = result == DROPPED && !find(self->writer->stems, old->stem);
        self->counts[result] += result != DROPPED || is_gone;
        if (is_gone && !put(self->dropped_stems, old->stem, 0))
            return false;
    }
    for (size_t i = 0; staying && i < samples->count; i++) {
        tu_old_sample *old = &samples->items[i];
        if (!find(staying, old->stem) && !remove_files(self, old))
            return false;
        if (!old->stays)
            note_replaced(self, old);
    }
    return staying;
}

bool tu_settle_old_samples(const tu_writer *writer, tu_old_samples *samples)
{
    TU_SCOPE;
    settling self = {.writer = writer,
                     .old_parts = tu_dict_new(),
                     .arrivals = tu_dict_new(),
                     .originals = tu_dict_new(),
                     .foreign = tu_file_set_new(),
                     .dropped = tu_file_set_new(),
                     .dropped_stems = tu_dict_new(),
                     .changed = tu_file_set_new()};
    if (!samples || !self.old_parts || !self.arrivals || !self.originals || !self.foreign ||
        !self.dropped || !self.dropped_stems || !self.changed || !note_foreign(&self) ||
        !note_arrivals(&self, samples) || !settle_all(&self, samples) ||
        !tu_check_neighbours(writer, self.changed))
        return false;
    if (self.counts[DROPPED] > 0 && !writer->options->replaces && !check_dropped(&self, samples))
        return false;
    tu_explain("of the old samples, %zu stay, %zu are written again, %zu change their part, and "
               "%zu are removed",
               self.counts[STAYS], self.counts[REWRITTEN], self.counts[MOVED],
               self.counts[DROPPED]);
    return true;
}
