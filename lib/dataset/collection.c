#include "dataset/collection.h"

#include <inttypes.h>
#include <string.h>

#include "core/element.h"
#include "core/log.h"
#include "dataset/loading.h"
#include "op/cast.h"

/* The field of a stub that has the numbers of its source and its sample. */
#define PLACE "(place)"

typedef struct {
    const tu_dataset *dataset; /* NULL if it failed, with this error. */
    const tu_error *error;
    const tu_record *classes;
} source;

struct tu_collection {
    const tu_read_options *options;
    source *sources;
    size_t count;
    const tu_classes *classes; /* NULL if no source has any. */
    const tu_record *class_fields;
    atomic_bool *has_warned; /* Of a sample that keeps its own. */
    const tu_mask_folder *masks;

    size_t next_source;
    size_t next_sample;
    void *cursor; /* Inside the packed file before that sample. */
};

static bool open_source(source *self, const char *path, const tu_read_options *options,
                        bool is_lenient)
{
    self->dataset = tu_dataset_open(path, options);
    if (self->dataset) {
        const tu_classes *classes = self->dataset->classes;
        self->classes = classes ? tu_classes_record(classes) : NULL;
        return !classes || self->classes;
    }
    tu_error *error =
        is_lenient && tu_last_error()->kind == TU_ERROR_DATA ? tu_alloc(1, sizeof *error) : NULL;
    if (error)
        *error = *tu_last_error();
    self->error = error;
    return error;
}

/* Fixed classes keep the ids that the datasets have for them. */
static const tu_classes *with_ids(const tu_classes *fixed, const tu_classes *own)
{
    if (!own || !own->has_ids || fixed->has_ids)
        return fixed;
    tu_classes *classes = tu_classes_new();
    if (classes)
        classes->largest_id = own->largest_id;
    for (size_t i = 0; classes && i < fixed->list.count; i++) {
        const char *name = fixed->list.items[i].name;
        const int64_t index = tu_classes_find(own, name);
        if (!tu_classes_add(classes, name, index < 0 ? TU_NO_CLASS_ID : own->list.items[index].id))
            return NULL;
    }
    return classes;
}

static bool join_classes(tu_collection *self)
{
    tu_classes *joint = NULL;
    bool is_sorted = true;
    for (size_t i = 0; i < self->count; i++) {
        const tu_classes *own = self->sources[i].classes ? self->sources[i].dataset->classes : NULL;
        if (!own)
            continue;
        joint = joint ? joint : tu_classes_new();
        if (!joint || !tu_classes_merge(joint, own, NULL))
            return false;
        is_sorted &= own->is_sorted;
    }
    if (self->options->classes)
        self->classes = with_ids(self->options->classes, joint);
    else if (joint)
        self->classes = is_sorted ? tu_classes_by_name(joint) : joint;
    else
        return true;
    self->class_fields = self->classes ? tu_classes_record(self->classes) : NULL;
    return self->class_fields;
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
    atomic_bool *has_warned = tu_alloc(1, sizeof *has_warned);
    if (!self || !opened || !has_warned)
        return NULL;
    *self = (tu_collection){
        .options = options, .sources = opened, .count = sources->count, .has_warned = has_warned};
    for (size_t i = 0; i < sources->count; i++) {
        if (!open_source(&opened[i], sources->items[i], options, is_lenient))
            return NULL;
    }
    if (options->mask_folder) {
        self->masks = tu_mask_folder_open(options->mask_folder);
        if (!self->masks)
            return NULL;
    }
    return join_classes(self) && tu_defer(leave_file, self) ? self : NULL;
}

static bool enter_file(tu_collection *self, const tu_dataset *dataset, const char *path,
                       const tu_before_wait *before_wait)
{
    TU_SCOPE;
    tu_input *input = tu_dataset_input(dataset, path, before_wait);
    if (!input)
        return false;
    self->cursor = tu_retain(dataset->kind->enter(path, input));
    return self->cursor || tu_fail_in("%s", path);
}

/* Gives no ticket if it only moves on. */
static bool step(tu_collection *self, const tu_before_wait *before_wait, tu_ticket *ticket)
{
    source *current = &self->sources[self->next_source];
    const tu_dataset *dataset = current->dataset;
    if (self->cursor) {
        const tu_sample *file = &dataset->samples->items[self->next_sample - 1];
        if (!dataset->kind->unpack(self->cursor, &ticket->packed))
            return tu_fail_in("%s", file->path);
        if (ticket->packed)
            *ticket = (tu_ticket){dataset, file, ticket->packed};
        else
            leave_file(self);
        return true;
    }
    if (!dataset || self->next_sample == dataset->samples->count) {
        self->next_source++;
        self->next_sample = 0;
        if (current->error)
            *tu_last_error() = *current->error;
        return !current->error;
    }
    const tu_sample *sample = &dataset->samples->items[self->next_sample++];
    if (dataset->kind->unpack)
        return enter_file(self, dataset, sample->path, before_wait);
    *ticket = (tu_ticket){dataset, sample, NULL};
    return true;
}

bool tu_collection_next(tu_collection *collection, const tu_before_wait *before_wait,
                        tu_ticket *ticket)
{
    *ticket = (tu_ticket){0};
    while (!ticket->dataset && collection->next_source < collection->count) {
        if (!step(collection, before_wait, ticket))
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

bool tu_collection_is_packed(const tu_collection *collection)
{
    for (size_t i = 0; i < collection->count; i++) {
        if (collection->sources[i].dataset && collection->sources[i].dataset->kind->unpack)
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
    return ticket->packed || tu_record_set(stub, "key", tu_tensor_string(ticket->sample->key))
               ? stub
               : NULL;
}

/* Turns a field's indices into `names`, or its own names, into indices into the classes. */
static bool relabel(const tu_classes *classes, const tu_tensor *names, tu_record *record,
                    const char *field)
{
    tu_tensor *given = tu_record_get(record, field);
    if (!given || (!names && given->dtype != TU_TEXT))
        return true;
    const bool is_text = given->dtype == TU_TEXT;
    const tu_tensor *old = is_text ? given : tu_convert_exactly(given, TU_I64);
    int64_t *labels = old ? tu_add_zeros(record, field, TU_I64, &old->shape) : NULL;
    for (int64_t i = 0; labels && i < old->count; i++) {
        const int64_t index = is_text ? i : ((const int64_t *)old->data)[i];
        if (!is_text && (index < 0 || index >= names->count))
            return tu_fail("it has the label %" PRId64 ", but %" PRId64 " classes", index,
                           names->count);
        const char *name = tu_string_at(is_text ? given : names, index);
        if (!name)
            return false;
        const bool stays = !is_text && index < (int64_t)classes->list.count &&
                           strcmp(classes->list.items[index].name, name) == 0;
        labels[i] = stays ? index : tu_classes_find(classes, name);
        if (labels[i] < 0)
            return tu_fail("its class '%s' is not among those of --classes", name);
    }
    return labels;
}

/* A sample from a tar shard has its own classes, or none, and its labels may be of any kind. It is
 * left as it is if those are the joint classes already, or were not known when they were joined. */
static bool needs_joint_classes(const tu_collection *self, const tu_record *record)
{
    if (!self->classes || !tu_record_get(record, "classes") ||
        tu_has_same_classes(record, self->class_fields))
        return false;
    const tu_classes *own = tu_classes_of_record(record);
    bool differs = own && own->list.count != self->classes->list.count;
    for (size_t i = 0; own && i < own->list.count; i++) {
        const char *name = own->list.items[i].name;
        if (tu_classes_find(self->classes, name) < 0) {
            if (!atomic_exchange(self->has_warned, true))
                tu_warn("%s: no tar file starts with its class '%s', so such samples keep their "
                        "own lists; --classes gives all the same",
                        tu_record_key(record), name);
            return false;
        }
        differs = differs || strcmp(self->classes->list.items[i].name, name) != 0;
    }
    return differs;
}

static bool set_classes(const tu_collection *self, const source *from, tu_record *record)
{
    const bool is_tar = from->dataset->kind == &tu_tar_kind;
    if (!self->options->classes && (is_tar ? !needs_joint_classes(self, record) : !from->classes))
        return true;
    const tu_tensor *names = tu_record_get(record, "classes");
    if (!names && from->classes)
        names = tu_record_get(from->classes, "classes");
    return relabel(self->classes, names, record, "label") &&
           relabel(self->classes, names, record, "labels") &&
           (!tu_record_get(record, "classes") || tu_record_remove(record, "classes")) &&
           (!tu_record_get(record, "class_ids") || tu_record_remove(record, "class_ids")) &&
           tu_add_fields(record, self->class_fields);
}

bool tu_collection_load(const tu_collection *collection, tu_record *record,
                        const tu_picture_user *user)
{
    tu_record *stub = tu_record_move(record);
    const char *key = stub ? tu_record_key(stub) : NULL;
    if (!key || !tu_record_set(record, "key", tu_record_get(stub, "key")))
        return false;
    const int64_t *place = tu_record_get(stub, PLACE)->data;
    const source *from = &collection->sources[place[0]];
    tu_loading loading = {from->dataset, &from->dataset->samples->items[place[1]], stub, record,
                          .user = user};
    return tu_record_remove(stub, PLACE) && from->dataset->kind->load(&loading) &&
           (!collection->masks || tu_load_mask(collection->masks, &loading, key)) &&
           tu_fit_annotation(&loading) && set_classes(collection, from, record) &&
           tu_confirm_picture(&loading);
}
