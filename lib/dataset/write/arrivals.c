#include "dataset/write/arrivals.h"

#include <string.h>

#include "dataset/write/placing.h"
#include "io/atomic_file.h"

/* The length without a number such as taugment --copies adds; 0 if there is none. */
static size_t original_length(const char *name)
{
    const char *dash = strrchr(name, '-');
    return dash && dash[1] && !dash[1 + strspn(dash + 1, "0123456789")] ? (size_t)(dash - name) : 0;
}

static bool note_arrival(const tu_arrivals *self, int64_t index)
{
    const tu_new_sample *sample = &self->writer->samples.items[index];
    const char *part = tu_part_name(self->writer, sample->part);
    const char *name = tu_name_in_part(sample->key ? sample->key : sample->stem, part);
    return (!*part && !sample->key) ||
           (tu_dict_put(self->names, sample->stem, strlen(sample->stem), index) &&
            tu_dict_put(self->names, name, strlen(name), index) &&
            tu_dict_put(self->originals, name, original_length(name), index));
}

bool tu_find_arrivals(const tu_writer *writer, const tu_old_samples *olds, tu_arrivals *arrivals)
{
    *arrivals = (tu_arrivals){writer, tu_dict_new(), tu_dict_new(), true};
    bool *was_there = tu_alloc(writer->samples.count, sizeof *was_there);
    if (!arrivals->names || !arrivals->originals || !was_there)
        return false;
    for (size_t i = 0; i < olds->count; i++) {
        const tu_old_sample *old = &olds->items[i];
        const int64_t *index = tu_dict_find(writer->stems, old->stem, strlen(old->stem));
        if (index &&
            strcmp(tu_part_name(writer, writer->samples.items[*index].part), old->part) == 0)
            was_there[*index] = true;
    }
    for (size_t i = 0; i < writer->samples.count; i++) {
        arrivals->has_none &= was_there[i];
        if (!was_there[i] && !note_arrival(arrivals, (int64_t)i))
            return false;
    }
    return true;
}

static const tu_new_sample *find(const tu_arrivals *self, const tu_dict *dict, const char *name)
{
    const int64_t *index = name ? tu_dict_find(dict, name, strlen(name)) : NULL;
    return index ? &self->writer->samples.items[*index] : NULL;
}

static const tu_new_sample *find_named(const tu_arrivals *self, const tu_dict *dict,
                                       const tu_old_sample *old)
{
    TU_SCOPE;
    const char *name = tu_name_in_part(old->stem, old->part);
    const tu_new_sample *renamed = find(self, dict, tu_name_with_part(name, old->part));
    return renamed ? renamed : find(self, dict, name);
}

const tu_new_sample *tu_arrival_for(const tu_arrivals *self, const tu_old_sample *old)
{
    const tu_new_sample *arrival = find_named(self, self->names, old);
    return arrival ? arrival : find(self, self->names, old->stem);
}

bool tu_is_related_to_arrival(const tu_arrivals *self, const tu_old_sample *old)
{
    const char *name = tu_name_in_part(old->stem, old->part);
    return find(self, self->originals, name) ||
           tu_dict_find(self->names, name, original_length(name));
}

const char *tu_listing_home(const tu_writer *writer, const tu_old_sample *old)
{
    return writer->kind->annotation_folder && old->listing ? tu_folder_of(old->listing)
                                                           : old->listing;
}

const char *tu_picture_home(const tu_old_sample *old)
{
    return old->picture ? tu_folder_of(old->picture) : NULL;
}

static bool shares_home(const tu_writer *writer, const tu_new_sample *sample,
                        const tu_old_sample *old)
{
    TU_SCOPE;
    const char *homes[] = {tu_listing_home(writer, old), tu_picture_home(old)};
    return sample && sample->home &&
           ((homes[0] && tu_is_same_file(homes[0], sample->home)) ||
            (homes[1] && tu_is_same_file(homes[1], sample->home)));
}

const tu_new_sample *tu_successor_of(const tu_arrivals *self, const tu_old_sample *old)
{
    const tu_writer *writer = self->writer;
    const tu_new_sample *arrival = tu_arrival_for(self, old);
    const tu_new_sample *sample = arrival ? arrival : find_named(self, self->originals, old);
    if (!sample || writer->options->split || !shares_home(writer, sample, old))
        return NULL;
    if (strcmp(tu_part_name(writer, sample->part), old->part) == 0)
        return arrival;
    return !*old->part || tu_divides(writer) ? sample : NULL;
}

bool tu_has_same_picture(const tu_writer *writer, const tu_new_sample *sample,
                         const tu_old_sample *old)
{
    if (!sample->picture || !old->picture)
        return strcmp(sample->stem, old->stem) == 0;
    return (!sample->is_changed && !writer->options->split && shares_home(writer, sample, old)) ||
           tu_has_picture(writer, sample, old->picture);
}
