#include "dataset/write/foreign.h"

#include "core/log.h"
#include "dataset/read/keys.h"
#include "dataset/write/placing.h"

/* Under its key, or in another part. */
static bool check_given_again(const tu_arrivals *arrivals, const tu_sample *sample)
{
    TU_SCOPE;
    const tu_writer *writer = arrivals->writer;
    if (writer->options->replaces || tu_new_sample_for(writer, sample))
        return true;
    tu_key_pieces key;
    if (!tu_ticket_key_pieces(&(tu_ticket){writer->foreign, sample}, NULL, &key))
        return false;
    const char *place = tu_old_place(&key);
    const tu_old_sample old = {place, tu_join_path(place, key.name), sample->path,
                               sample->annotation};
    return old.stem &&
           ((tu_may_dissolve_parts(writer) && tu_successor_of(arrivals, &old)) ||
            tu_fail("%s is not laid out as twrite does it, and would lose the sample %s; "
                    "write to another folder, or say --replace",
                    writer->options->path, sample->key));
}

bool tu_check_foreign_samples(const tu_arrivals *arrivals, tu_file_set *pictures)
{
    const tu_dataset *foreign = arrivals->writer->foreign;
    for (size_t i = 0; foreign && i < foreign->samples->count; i++) {
        const tu_sample *sample = &foreign->samples->items[i];
        if (!check_given_again(arrivals, sample) || !tu_file_set_add(pictures, sample->path))
            return false;
    }
    return true;
}

static bool add_if_kept(const tu_writer *writer, tu_file_set *kept, const char *picture)
{
    return !picture || !tu_path_below(writer->options->path, picture) ||
           tu_transaction_removes(writer->transaction, picture) || tu_file_set_add(kept, picture);
}

/* The pictures that no old sample has any more, and that are not removed either. */
static const tu_file_set *find_kept(const tu_writer *writer, const tu_old_samples *olds)
{
    tu_file_set *kept = tu_file_set_new();
    for (size_t i = 0; kept && writer->foreign && i < writer->foreign->samples->count; i++) {
        if (!add_if_kept(writer, kept, writer->foreign->samples->items[i].path))
            return NULL;
    }
    for (size_t i = 0; kept && i < olds->count; i++) {
        const tu_old_sample *old = &olds->items[i];
        if (!old->stays && !old->owns_picture && !add_if_kept(writer, kept, old->picture))
            return NULL;
    }
    return kept;
}

bool tu_warn_of_unused_pictures(const tu_writer *writer, const tu_old_samples *olds)
{
    if (!tu_may_dissolve_parts(writer) || !tu_divides(writer))
        return true;
    TU_SCOPE;
    const tu_file_set *kept = find_kept(writer, olds);
    tu_file_set *used = kept ? tu_file_set_new() : NULL;
    for (size_t i = 0; used && kept->paths.count > 0 && i < writer->samples.count; i++) {
        if (!tu_file_set_add(used, writer->samples.items[i].picture))
            return false;
    }
    const char *first = NULL;
    size_t count = 0;
    for (size_t i = 0; used && i < kept->paths.count; i++) {
        if (!tu_file_set_has(used, kept->paths.items[i]) && count++ == 0)
            first = kept->paths.items[i];
    }
    if (count > 0)
        tu_warn(
            "the dataset's pictures are in %s now; %zu of the old layout stay unused, such as %s",
            tu_join_path(writer->options->path, writer->picture_folder), count, first);
    return used;
}
