#include "dataset/write/old_samples.h"

#include <string.h>

#include "core/log.h"
#include "dataset/write/arrivals.h"
#include "dataset/write/foreign.h"
#include "dataset/write/neighbours.h"
#include "dataset/write/old_review.h"
#include "dataset/write/placing.h"
#include "io/input.h"

typedef enum { STAYS, REWRITTEN, MOVED, DROPPED } fate;

typedef struct {
    const tu_writer *writer;
    tu_dict *old_parts;
    tu_arrivals arrivals;
    tu_file_set *foreign;
    tu_file_set *dropped;
    tu_dict *dropped_stems;
    tu_file_set *changed; /* The pictures that are overwritten or removed. */
    bool adds;            /* The old samples of the parts that are written stay. */
    bool is_in_place;     /* Records were read from these samples. */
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

bool tu_adds_to_parts(const tu_writer *writer)
{
    const tu_write_options *options = writer->options;
    const bool is_loose = tu_has_loose_samples(writer->kind) && tu_writes_part(writer, "");
    return !options->replaces &&
           (options->adds || writer->portion >= TU_SHARD_OF_DATASET || is_loose);
}

static bool note_old_parts(const settling *self, const tu_old_samples *olds)
{
    for (size_t i = 0; i < olds->count; i++) {
        if (!put(self->old_parts, olds->items[i].part, 0))
            return false;
    }
    return true;
}

/* A picture that comes into a part leaves the one that it was in, or training would see it. A new
 * part may be meant as a copy, unless --shard divides the dataset into train, val and test. */
static bool follow_picture(const settling *self, const tu_old_sample *old, fate *result)
{
    const tu_writer *writer = self->writer;
    const tu_new_sample *arrival = tu_arrival_for(&self->arrivals, old);
    const char *part = arrival ? tu_part_name(writer, arrival->part) : NULL;
    const bool enters_old_part = part && find(self->old_parts, part);
    const bool divides = writer->options->split && writer->portion == TU_SHARD_OF_DATASET;
    const bool takes_away =
        enters_old_part || (part && divides && tu_role_of_part(part) != TU_NO_PART &&
                            tu_role_of_part(old->part) != TU_NO_PART &&
                            tu_role_of_part(part) != tu_role_of_part(old->part));
    *result = takes_away && tu_has_same_picture(writer, arrival, old) ? MOVED : STAYS;
    if (*result == STAYS && find(writer->stems, old->stem))
        return tu_fail("the part %s has a sample %s too, and VOC's parts share their files; give "
                       "it another key, or write to another folder",
                       *old->part ? old->part : "train", old->stem);
    if (*result == STAYS && divides && !writer->options->adds &&
        (enters_old_part || (find(self->old_parts, writer->options->split) &&
                             strcmp(writer->options->split, old->part) != 0 &&
                             tu_is_related_to_arrival(&self->arrivals, old))))
        return tu_fail("%s has a sample %s, which may be the one that now comes into %s; remove "
                       "the dataset to divide it anew, or say --add if they differ",
                       writer->options->path, old->stem, writer->options->split);
    return true;
}

/* For a sample that the run has read and put elsewhere. A changed picture in a part of the same
 * role, such as train_blurred, is a further sample. */
static bool follow_successor(const settling *self, const tu_old_sample *old,
                             const tu_new_sample *successor, fate *result)
{
    const tu_writer *writer = self->writer;
    const char *part = tu_part_name(writer, successor->part);
    *result = MOVED;
    if (!*old->part || strcmp(part, old->part) == 0 || tu_has_same_picture(writer, successor, old))
        return true;
    if (tu_role_of_part(part) == tu_role_of_part(old->part) || tu_role_of_part(part) == TU_NO_PART)
        return follow_picture(self, old, result);
    return tu_fail("%s would stay in %s beside a changed copy in %s; --replace removes it",
                   old->stem, old->part, part);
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
    const tu_new_sample *successor = tu_successor_of(&self->arrivals, old);
    if (successor && options->no_images && tu_is_file(old->picture) && !options->replaces)
        return tu_fail("%s would change its part, but --no-images leaves it where it is",
                       old->picture);
    *result = DROPPED;
    if (is_replaced && !is_bound)
        return true;
    if (successor)
        return follow_successor(self, old, successor, result);
    if (!*old->part && !tu_writes_part(writer, "") && !options->split)
        return tu_fail("%s would be in none of the new parts; --replace removes it",
                       old->picture ? old->picture : old->listing);
    return follow_picture(self, old, result);
}

/* tread gives masks only when asked to, so a sample may change its part without its own. */
static bool remove_mask(const settling *self, const tu_old_sample *old, const char *folder)
{
    const tu_writer *writer = self->writer;
    const char *mask = tu_sample_path(writer, folder, old->stem, "png");
    const tu_new_sample *arrival = tu_is_file(mask) ? tu_arrival_for(&self->arrivals, old) : NULL;
    const char *place = arrival ? tu_sample_path(writer, folder, arrival->stem, "png") : NULL;
    if (place && !tu_is_file(tu_transaction_pending(writer->transaction, place))) {
        const bool fits = tu_has_same_picture(writer, arrival, old);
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
           (!kind->mask_folder || remove_mask(self, old, kind->mask_folder)) &&
           (!kind->shares_folders || remove_mask(self, old, "SegmentationObject")) &&
           tu_vacate_folders_of(writer, old);
}

/* A record without a home of its own has its picture's folder. */
static void note_replaced(settling *self, const tu_old_sample *old)
{
    TU_SCOPE;
    const tu_writer *writer = self->writer;
    const char *homes[] = {tu_listing_home(writer, old),
                           old->listing || old->changes_picture ? tu_picture_home(old) : NULL};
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
            tu_arrival_for(&self->arrivals, &samples->items[i]))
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
           (tu_has_loose_samples(writer->kind) || writer->homes->paths.count > 0) &&
           (self->arrivals.has_none || !meets_old_sample(self, samples));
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
        tu_adds_to_parts(self->writer) || (tu_has_loose_samples(self->writer->kind) &&
                                           !self->arrivals.has_none && may_be_shard(self, samples));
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
                     .foreign = tu_file_set_new(),
                     .dropped = tu_file_set_new(),
                     .dropped_stems = tu_dict_new(),
                     .changed = tu_file_set_new()};
    if (!samples || !self.old_parts || !self.foreign || !self.dropped || !self.dropped_stems ||
        !self.changed || !note_old_parts(&self, samples) ||
        !tu_find_arrivals(writer, samples, &self.arrivals) ||
        !tu_check_foreign_samples(&self.arrivals, self.foreign) || !settle_all(&self, samples) ||
        !tu_check_neighbours(writer, self.changed))
        return false;
    if (self.counts[DROPPED] > 0 && !writer->options->replaces && !check_dropped(&self, samples))
        return false;
    tu_explain("of the old samples, %zu stay, %zu are written again, %zu change their part, and "
               "%zu are removed",
               self.counts[STAYS], self.counts[REWRITTEN], self.counts[MOVED],
               self.counts[DROPPED]);
    return tu_warn_of_unused_pictures(writer, samples);
}
