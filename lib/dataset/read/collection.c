#include "dataset/read/collection.h"

#include <string.h>

#include "core/carried.h"
#include "core/element.h"
#include "dataset/mended.h"
#include "dataset/read/joint_classes.h"
#include "dataset/read/loading.h"
#include "dataset/read/parts.h"

/* The field of a stub that has the numbers of its source and its sample. */
#define PLACE "(place)"

typedef struct {
    const tu_dataset *dataset; /* NULL if it failed, with this error. */
    const tu_error *error;
    const tu_tensor *class_names; /* NULL if it has none, or each sample has its own. */
    bool tells_parts;             /* Its samples get `split`. */
    bool is_taken_whole;          /* None of its samples has been seen to have a part. */
    bool has_given;               /* A sample or an error. */
} source;

struct tu_collection {
    const tu_read_options *options;
    source *sources;
    size_t count;
    tu_joint_classes *classes;
    const tu_mask_folder *masks;
    bool has_given;

    size_t next_source;
    size_t next_sample;
    void *cursor; /* Inside the packed file before that sample. */
};

static bool open_source(source *self, const char *path, const tu_read_options *options,
                        bool is_lenient)
{
    self->dataset = tu_dataset_open(path, options);
    if (self->dataset) {
        if (!self->dataset->classes || self->dataset->kind == &tu_tar_kind)
            return true;
        const tu_record *fields = tu_classes_record(self->dataset->classes);
        self->class_names = fields ? tu_record_get(fields, "classes") : NULL;
        return fields;
    }
    tu_error *error =
        is_lenient && tu_last_error()->kind == TU_ERROR_DATA ? tu_alloc(1, sizeof *error) : NULL;
    if (error)
        *error = *tu_last_error();
    self->error = error;
    return error;
}

static bool join_classes(tu_collection *self)
{
    const tu_classes **lists = tu_alloc(self->count, sizeof(const tu_classes *));
    for (size_t i = 0; lists && i < self->count; i++)
        lists[i] = self->sources[i].dataset ? self->sources[i].dataset->classes : NULL;
    const tu_read_options *options = self->options;
    const tu_classes *fixed = options->joint_classes ? options->joint_classes : options->classes;
    self->classes = lists ? tu_joint_classes_new(lists, self->count, fixed) : NULL;
    return self->classes;
}

static bool is_shard(const tu_dataset *dataset)
{
    return dataset->kind->unpack && !dataset->entries;
}

static bool has_role(const tu_dataset *dataset)
{
    for (size_t i = 0; i < dataset->parts->list.count; i++) {
        if (tu_role_of_part(dataset->parts->list.items[i].name) != TU_NO_PART)
            return true;
    }
    return false;
}

/* To name only the files of one part is to choose it, and test.tar alone may be no part at all. */
static bool names_tell_parts(const tu_collection *self)
{
    const char *first = NULL;
    bool differ = false;
    bool any_has_role = false;
    for (size_t i = 0; i < self->count; i++) {
        const tu_dataset *dataset = self->sources[i].dataset;
        if (!dataset)
            continue;
        const char *part = is_shard(dataset) ? dataset->samples->items[0].split : NULL;
        part = part ? part : "";
        first = first ? first : part;
        differ |= strcmp(first, part) != 0;
        any_has_role |= tu_role_of_part(part) != TU_NO_PART;
    }
    return differ && any_has_role;
}

/* What is bad fails later, in its turn. */
static bool any_sample_has_part(const tu_dataset *dataset)
{
    TU_SCOPE;
    const tu_sample *file = dataset->samples->items;
    tu_input *input = tu_dataset_input(dataset, file->path, NULL);
    void *cursor = input ? dataset->kind->enter(dataset, file, input) : NULL;
    while (cursor) {
        TU_SCOPE;
        tu_record *packed = NULL;
        if (!dataset->kind->unpack(cursor, &packed) || !packed)
            break;
        if (tu_own_part(packed))
            return true;
    }
    return false;
}

static void settle_parts(const tu_collection *self)
{
    const bool by_names = names_tell_parts(self);
    for (size_t i = 0; i < self->count; i++) {
        source *one = &self->sources[i];
        const tu_dataset *dataset = one->dataset;
        if (dataset && !self->options->split)
            one->tells_parts = has_role(dataset) && (by_names || !is_shard(dataset));
        else if (dataset && dataset->choice == TU_BY_FIELD_IF_ANY && !by_names)
            one->is_taken_whole = dataset->pipe || !any_sample_has_part(dataset);
    }
}

static void leave_file(void *collection)
{
    tu_collection *self = collection;
    tu_release(self->cursor);
    self->cursor = NULL;
}

tu_collection *tu_collection_open(const tu_words *sources, const tu_read_options *options,
                                  bool is_lenient)
{
    tu_collection *self = tu_alloc(1, sizeof *self);
    source *opened = tu_alloc(sources->count, sizeof *opened);
    if (!self || !opened)
        return NULL;
    *self = (tu_collection){.options = options, .sources = opened, .count = sources->count};
    for (size_t i = 0; i < sources->count; i++) {
        if (!open_source(&opened[i], sources->items[i], options, is_lenient))
            return NULL;
    }
    if (options->mask_folder) {
        self->masks = tu_mask_folder_open(options->mask_folder);
        if (!self->masks)
            return NULL;
    }
    settle_parts(self);
    return join_classes(self) && tu_defer(leave_file, self) ? self : NULL;
}

static bool enter_file(tu_collection *self, const tu_dataset *dataset, const tu_sample *file,
                       const tu_before_wait *before_wait)
{
    TU_SCOPE;
    tu_input *input = tu_dataset_input(dataset, file->path, before_wait);
    if (!input)
        return false;
    self->cursor = tu_retain(dataset->kind->enter(dataset, file, input));
    return self->cursor || tu_fail_in("%s", file->path);
}

/* Drops a packed sample unless it is in the part of --split. */
static bool sift(source *from, const tu_sample *file, const char *split, tu_record **packed)
{
    const char *own = tu_own_part(*packed);
    if (own && from->is_taken_whole && from->has_given)
        return tu_fail_fatal(
            "the samples before %s had no split, and were taken for the part '%s'; "
            "read this from a file",
            tu_record_key(*packed), split);
    from->is_taken_whole &= !own;
    const char *part = own ? own : file->split;
    if (own && tu_classes_intern(from->dataset->parts, own) < 0)
        return false;
    if (!from->is_taken_whole && (!part || strcmp(part, split) != 0))
        *packed = NULL;
    return !*packed || !own || tu_record_remove(*packed, TU_SPLIT);
}

static bool put_folder_in_key(const tu_sample *file, tu_record *packed)
{
    if (!strchr(file->key, '/'))
        return true;
    const char *folder = tu_folder_of(file->key);
    const char *key = folder ? tu_record_key(packed) : NULL;
    if (key && !tu_path_below(folder, key))
        key = tu_sprintf("%s/%s", folder, key);
    return key && tu_record_set(packed, "key", tu_tensor_string(key));
}

static bool unpack_next(tu_collection *self, source *from, tu_ticket *ticket)
{
    const tu_dataset *dataset = from->dataset;
    const tu_sample *file = &dataset->samples->items[self->next_sample - 1];
    const char *split = self->options->split;
    tu_record *packed = NULL;
    if (!dataset->kind->unpack(self->cursor, &packed))
        return tu_fail_in("%s", file->path);
    if (!packed) {
        leave_file(self);
        return true;
    }
    if ((dataset->kind == &tu_tar_kind && !tu_joint_classes_widen(self->classes, packed)) ||
        (!split && !put_folder_in_key(file, packed)) ||
        (split && dataset->choice != TU_CHOSEN && !sift(from, file, split, &packed)))
        return tu_fail_in("%s", file->path);
    if (packed)
        *ticket = (tu_ticket){dataset, file, packed};
    return true;
}

/* Only now does it show that a packed dataset is empty. A shard may be, among others. */
static bool leave_source(tu_collection *self, const source *from)
{
    self->next_source++;
    self->next_sample = 0;
    const tu_dataset *dataset = from->dataset;
    if (!dataset) {
        *tu_last_error() = *from->error;
        return false;
    }
    if (from->has_given ||
        (is_shard(dataset) && (self->has_given || self->next_source < self->count)))
        return true;
    if (self->options->split && dataset->choice != TU_CHOSEN && !from->is_taken_whole)
        return tu_fail_no_part(dataset->source, self->options->split, dataset->parts);
    const bool has_empty_shards = dataset->entries && dataset->kind != &tu_lines_kind;
    return dataset->pipe || has_empty_shards || tu_fail("%s has no samples", dataset->source);
}

/* Gives no ticket if it only moves on. */
static bool step(tu_collection *self, source *from, const tu_before_wait *before_wait,
                 tu_ticket *ticket)
{
    const tu_dataset *dataset = from->dataset;
    if (self->cursor)
        return unpack_next(self, from, ticket);
    if (!dataset || self->next_sample == dataset->samples->count)
        return leave_source(self, from);
    const tu_sample *sample = &dataset->samples->items[self->next_sample++];
    if (dataset->kind->unpack)
        return enter_file(self, dataset, sample, before_wait);
    *ticket = (tu_ticket){dataset, sample, NULL};
    return true;
}

bool tu_collection_next(tu_collection *collection, const tu_before_wait *before_wait,
                        tu_ticket *ticket)
{
    *ticket = (tu_ticket){0};
    while (!ticket->dataset && collection->next_source < collection->count) {
        TU_SCOPE;
        source *from = &collection->sources[collection->next_source];
        const bool ok = step(collection, from, before_wait, ticket);
        from->has_given |= !ok || ticket->dataset;
        collection->has_given |= from->has_given;
        if (!ok || (ticket->packed && !tu_escape(ticket->packed)))
            return false;
    }
    ticket->source = (int64_t)collection->next_source;
    return true;
}

void tu_collection_rewind(tu_collection *collection)
{
    leave_file(collection);
    collection->next_source = 0;
    collection->next_sample = 0;
}

void tu_collection_restart(tu_collection *collection)
{
    tu_collection_rewind(collection);
    collection->has_given = false;
    for (size_t i = 0; i < collection->count; i++)
        collection->sources[i].has_given = false;
}

const tu_dataset *tu_collection_dataset(const tu_collection *collection, size_t index)
{
    return collection->sources[index].dataset;
}

const tu_colour_map *tu_collection_colours(const tu_collection *collection)
{
    return tu_mask_colours(collection->masks);
}

bool tu_collection_is_packed(const tu_collection *collection)
{
    for (size_t i = 0; i < collection->count; i++) {
        if (collection->sources[i].dataset && collection->sources[i].dataset->kind->unpack)
            return true;
    }
    return false;
}

bool tu_collection_has_lines(const tu_collection *collection)
{
    for (size_t i = 0; i < collection->count; i++) {
        const tu_dataset *dataset = collection->sources[i].dataset;
        if (dataset && dataset->kind == &tu_lines_kind && !dataset->entries)
            return true;
    }
    return false;
}

bool tu_collection_has_pipe(const tu_collection *collection)
{
    for (size_t i = 0; i < collection->count; i++) {
        if (collection->sources[i].dataset && collection->sources[i].dataset->pipe)
            return true;
    }
    return false;
}

tu_record *tu_ticket_stub(const tu_ticket *ticket)
{
    const int64_t place[] = {ticket->source, ticket->sample - ticket->dataset->samples->items};
    tu_record *stub = ticket->packed ? tu_record_copy(ticket->packed) : tu_record_new();
    if (!stub || !tu_record_set(stub, PLACE, tu_tensor_from(TU_I64, TU_SHAPE(2), place)))
        return NULL;
    stub->from = (tu_provenance){ticket->packed ? ticket->sample->path : NULL, 0};
    if (!tu_find_ticket_home(ticket, &stub->from.home))
        return NULL;
    return ticket->packed || tu_record_set(stub, "key", tu_tensor_string(ticket->sample->key))
               ? stub
               : NULL;
}

static bool set_part(const source *from, const tu_sample *sample, tu_record *record)
{
    const tu_tensor *own = tu_record_get(record, TU_SPLIT);
    return !from->tells_parts || !sample->split ||
           (own && (own->shape.rank > 0 || tu_own_part(record))) ||
           tu_record_set(record, TU_SPLIT, tu_tensor_string(sample->split));
}

bool tu_collection_load(const tu_collection *collection, tu_record *record, bool defers)
{
    tu_record *stub = tu_record_move(record);
    const char *key = stub ? tu_record_key(stub) : NULL;
    if (!key || !tu_record_set(record, "key", tu_record_get(stub, "key")))
        return false;
    const int64_t *place = tu_record_get(stub, PLACE)->data;
    const source *from = &collection->sources[place[0]];
    tu_loading loading = {from->dataset, &from->dataset->samples->items[place[1]], stub, record,
                          .defers = defers};
    const char *mask_key = loading.sample->mask_key ? loading.sample->mask_key : key;
    return tu_record_remove(stub, PLACE) && from->dataset->kind->load(&loading) &&
           (!collection->masks || tu_load_mask(collection->masks, &loading, mask_key)) &&
           tu_fit_annotation(&loading) && tu_paint_masks(&loading) &&
           tu_joint_classes_apply(collection->classes, from->class_names, record) &&
           tu_name_mask_classes(collection->masks, record) &&
           set_part(from, loading.sample, record) &&
           tu_note_other_part(record, loading.sample->also_in);
}

const tu_record *tu_collection_peek(const tu_collection *collection, const tu_ticket *ticket)
{
    tu_dataset dataset = *ticket->dataset;
    tu_read_options options = *dataset.options;
    options.no_images = true;
    options.masks = false;
    dataset.options = &options;
    tu_loading loading = {&dataset, ticket->sample, ticket->packed, tu_record_new(),
                          .seeks_labels = true};
    const tu_tensor *names = collection->sources[ticket->source].class_names;
    return loading.record &&
                   tu_record_set(loading.record, "key", tu_tensor_string(tu_ticket_key(ticket))) &&
                   dataset.kind->load(&loading) &&
                   tu_joint_classes_apply(collection->classes, names, loading.record)
               ? loading.record
               : NULL;
}
