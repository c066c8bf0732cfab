#include "dataset/read/selection.h"

#include <stdlib.h>
#include <string.h>

#include "core/carried.h"
#include "core/element.h"
#include "core/log.h"
#include "dataset/mended.h"
#include "dataset/read/class_editor.h"
#include "dataset/read/loading.h"
#include "dataset/read/new_parts.h"
#include "dataset/read/parts.h"
#include "dataset/read/sample_list.h"
#include "dataset/voc/sets.h"

/* The fields in which a stub has what the sample gets once it is loaded. */
#define NEW_KEY "(new key)"
#define NEW_PART "(new part)"

enum { ALL_PARTS = -1 };

/* Any of the pointers but the first two may be NULL. */
struct tu_selection {
    const tu_selection_options *options;
    tu_collection *collection;
    tu_read_options read;
    tu_sample_list *list;
    const char **prefixes;
    tu_class_edits *edits;
    tu_class_editor *editor;

    tu_new_parts *parts;
    int64_t only_part;
    bool is_divided;
    size_t position;           /* Among the samples that were divided. */
    TU_ARRAY(tu_ticket) spool; /* Those, if they cannot be read again. */
};

static void release_spool(void *state)
{
    const tu_selection *self = state;
    for (size_t i = 0; i < self->spool.count; i++)
        tu_release(self->spool.items[i].packed);
    free(self->spool.items);
}

static bool parse_parts(tu_selection *self)
{
    const char *split = self->read.split;
    self->only_part = ALL_PARTS;
    if (!self->options->parts)
        return !self->options->stratifies || tu_fail_usage("--stratify needs --parts");
    self->parts = tu_new_parts_parse(self->options->parts);
    self->read.split = NULL;
    if (!self->parts || !split)
        return self->parts;
    self->only_part = tu_classes_find(tu_new_part_names(self->parts), split);
    return self->only_part >= 0 ||
           tu_fail_usage("--split %s is not among --parts; NAME=keep there leaves an old part as "
                         "it is",
                         split);
}

static bool parse_edits(tu_selection *self)
{
    const tu_selection_options *options = self->options;
    if (options->renames.count + options->drops.count == 0)
        return true;
    self->edits = tu_class_edits_parse(&options->renames, &options->drops);
    if (!self->edits || !self->read.classes)
        return self->edits;
    self->read.joint_classes = tu_with_edited_classes(self->edits, self->read.classes);
    return self->read.joint_classes && tu_class_edits_meet(self->edits, self->read.classes);
}

static bool warn_of_unread_masks(const tu_selection *self, const tu_dataset *dataset)
{
    TU_SCOPE;
    const char *masks = self->read.mask_folder || dataset->kind == &tu_files_kind
                            ? NULL
                            : tu_entry_named(dataset->entries, "SegmentationClass|masks");
    const tu_class_plan *plan = masks ? tu_plan_classes(self->edits, dataset->classes) : NULL;
    if (plan && plan->renumbers)
        tu_warn("%s keeps the old numbers of the classes, unless it is read by --mask-dir",
                tu_join_path(dataset->source, masks));
    return plan || !masks;
}

/* Where samples bring their own classes, a wrong name shows only at the end. */
static bool start_editing(tu_selection *self, size_t sources)
{
    const tu_colour_map *colours = tu_collection_colours(self->collection);
    bool are_all_known = true;
    if (colours && !tu_class_edits_meet(self->edits, tu_colour_map_classes(colours)))
        return false;
    for (size_t i = 0; i < sources; i++) {
        const tu_dataset *dataset = tu_collection_dataset(self->collection, i);
        are_all_known &= dataset && dataset->kind != &tu_tar_kind && (dataset->classes || colours);
        if (dataset && dataset->classes &&
            !(tu_class_edits_meet(self->edits, dataset->classes) &&
              warn_of_unread_masks(self, dataset)))
            return false;
    }
    self->editor = tu_class_editor_new(self->edits, colours);
    return self->editor && (!are_all_known || tu_class_edits_check(self->edits));
}

tu_selection *tu_selection_open(const tu_words *sources, const tu_read_options *read,
                                const tu_selection_options *options, bool is_lenient)
{
    tu_selection *self = tu_alloc(1, sizeof *self);
    if (!self)
        return NULL;
    *self = (tu_selection){.options = options, .read = *read};
    if (!parse_parts(self) || !parse_edits(self))
        return NULL;
    self->list = options->list ? tu_sample_list_load(options->list) : NULL;
    if (options->list && !self->list)
        return NULL;
    self->prefixes = options->prefixes_keys ? tu_name_sources(sources) : NULL;
    if (options->prefixes_keys && !self->prefixes)
        return NULL;
    self->collection = tu_collection_open(sources, &self->read, is_lenient);
    return self->collection && tu_defer(release_spool, self) &&
                   (!self->edits || start_editing(self, sources->count))
               ? self
               : NULL;
}

const tu_collection *tu_selection_collection(const tu_selection *self)
{
    return self->collection;
}

/* A sample's annotation, without its picture. A bad one has none, and fails later, in its turn. */
static const tu_record *peek(const tu_selection *self, const tu_ticket *ticket)
{
    const tu_record *record = tu_collection_peek(self->collection, ticket);
    return record || tu_last_error()->kind != TU_ERROR_DATA ? record : tu_record_new();
}

static bool add_classes_in(const tu_selection *self, const tu_record *record, const char *field,
                           tu_classes *classes)
{
    const tu_tensor *labels = tu_record_get(record, field);
    const tu_tensor *names = tu_record_get(record, "classes");
    const bool are_weights = strcmp(field, "label") == 0 && tu_has_class_weights(record);
    for (int64_t i = 0; labels && i < labels->count; i++) {
        const double value = labels->dtype == TU_TEXT ? -1 : tu_real_at(labels, i);
        const double index = are_weights ? (double)i : value;
        const char *name = names && index >= 0 && index < (double)names->count
                               ? tu_string_at(names, (int64_t)index)
                               : tu_string_at(labels, i);
        const char *new = name && self->edits ? tu_edited_name(self->edits, name) : name;
        if (!name || (new && (!are_weights || value > 0) && tu_classes_intern(classes, new) < 0))
            return false;
    }
    return true;
}

/* The names that its classes will have. */
static const tu_classes *classes_of(const tu_selection *self, const tu_record *record)
{
    tu_classes *classes = record ? tu_classes_new() : NULL;
    return classes && add_classes_in(self, record, "label", classes) &&
                   add_classes_in(self, record, "labels", classes)
               ? classes
               : NULL;
}

/* A sample goes with its class if that is all that it has. */
static bool survives(const tu_selection *self, const tu_ticket *ticket, bool *result)
{
    const tu_dataset_kind *kind = ticket->dataset->kind;
    *result = true;
    if (!self->edits || !tu_drops_classes(self->edits) || kind == &tu_coco_kind ||
        kind == &tu_yolo_kind || kind == &tu_voc_kind)
        return true;
    const tu_record *record = peek(self, ticket);
    const tu_classes *classes = classes_of(self, record);
    if (!classes)
        return false;
    const tu_tensor *label = tu_record_get(record, "label");
    *result = !label || label->shape.rank > 0 || classes->list.count > 0;
    return *result || tu_editor_meets(self->editor, record);
}

static bool next_listed(const tu_selection *self, const tu_before_wait *before_wait,
                        tu_ticket *ticket)
{
    for (;;) {
        TU_SCOPE;
        if (!tu_collection_next(self->collection, before_wait, ticket))
            return false;
        if (!ticket->dataset)
            return true;
        const tu_sample packed = {.key = ticket->packed ? tu_record_key(ticket->packed) : ""};
        const tu_sample *sample = ticket->packed ? &packed : ticket->sample;
        bool is_wanted = !self->list || !sample->key || tu_sample_list_has(self->list, sample);
        if (is_wanted && !survives(self, ticket, &is_wanted))
            return false;
        if (is_wanted)
            return !ticket->packed || tu_escape(ticket->packed);
    }
}

static bool find_pieces(const tu_selection *self, const tu_ticket *ticket, tu_key_pieces *pieces)
{
    return tu_ticket_key_pieces(ticket, self->prefixes ? self->prefixes[ticket->source] : NULL,
                                pieces);
}

static bool enrol(const tu_selection *self, const tu_ticket *ticket)
{
    const bool stratifies = self->options->stratifies;
    const tu_classes *classes = stratifies ? classes_of(self, peek(self, ticket)) : NULL;
    tu_key_pieces key;
    return (classes || !stratifies) && find_pieces(self, ticket, &key) &&
           tu_new_parts_add(self->parts, &key, classes);
}

/* What is bad in a source that can be read again fails then, in its turn. */
static bool divide(tu_selection *self, const tu_before_wait *before_wait)
{
    const bool spools = tu_collection_has_pipe(self->collection);
    for (;;) {
        TU_SCOPE;
        tu_ticket ticket;
        if (!next_listed(self, before_wait, &ticket)) {
            if (spools || tu_last_error()->kind != TU_ERROR_DATA)
                return false;
            continue;
        }
        if (!ticket.dataset)
            break;
        if (!enrol(self, &ticket) || (spools && !tu_array_push(&self->spool, ticket)))
            return false;
        if (spools)
            tu_retain(ticket.packed);
    }
    self->is_divided = true;
    tu_collection_restart(self->collection);
    return tu_new_parts_settle(self->parts, self->options->seed);
}

static bool next_divided(tu_selection *self, const tu_before_wait *before_wait, tu_choice *choice)
{
    *choice = (tu_choice){0};
    if (!tu_collection_has_pipe(self->collection)) {
        if (!next_listed(self, before_wait, &choice->ticket))
            return false;
    } else if (self->position < self->spool.count) {
        choice->ticket = self->spool.items[self->position];
    }
    return !choice->ticket.dataset ||
           tu_new_part_at(self->parts, self->position++, &choice->part, &choice->has_twin);
}

bool tu_selection_next(tu_selection *self, const tu_before_wait *before_wait, tu_choice *choice)
{
    *choice = (tu_choice){0};
    if (!self->parts)
        return next_listed(self, before_wait, &choice->ticket);
    if (!self->is_divided && !divide(self, before_wait))
        return false;
    for (;;) {
        TU_SCOPE;
        if (!next_divided(self, before_wait, choice))
            return false;
        if (!choice->ticket.dataset || self->only_part == ALL_PARTS ||
            self->only_part == choice->part)
            return !choice->ticket.packed || tu_escape(choice->ticket.packed);
    }
}

void tu_selection_rewind(tu_selection *self)
{
    self->position = 0;
    tu_collection_rewind(self->collection);
}

static const char *new_part_of(const tu_selection *self, const tu_choice *choice)
{
    return tu_new_part_names(self->parts)->list.items[choice->part].name;
}

const char *tu_selection_key(const tu_selection *self, const tu_choice *choice)
{
    tu_key_pieces key;
    if (!self->parts && !self->prefixes)
        return tu_ticket_key(&choice->ticket);
    if (!find_pieces(self, &choice->ticket, &key))
        return NULL;
    const char *name =
        choice->has_twin ? tu_name_with_part(key.name, tu_old_place(&key)) : key.name;
    if (self->parts)
        key.folder = self->only_part == ALL_PARTS ? new_part_of(self, choice) : "";
    return name && *key.folder ? tu_sprintf("%s/%s", key.folder, name) : name;
}

tu_record *tu_selection_stub(const tu_selection *self, const tu_choice *choice)
{
    tu_record *stub = tu_ticket_stub(&choice->ticket);
    if (!stub || (!self->parts && !self->prefixes))
        return stub;
    const char *key = tu_selection_key(self, choice);
    return key && tu_record_set(stub, NEW_KEY, tu_tensor_string(key)) &&
                   (!self->parts ||
                    tu_record_set(stub, NEW_PART, tu_tensor_string(new_part_of(self, choice))))
               ? stub
               : NULL;
}

static const char *list_in_part(const void *part, const char *list)
{
    return tu_voc_list_after_move(list, part);
}

static bool enter_part(const tu_selection *self, tu_record *record, tu_tensor *part)
{
    const char *name = tu_string_at(part, 0);
    if (!name || !tu_voc_rename_sets(record, list_in_part, name))
        return false;
    if (self->only_part == ALL_PARTS)
        return tu_record_set(record, TU_SPLIT, part);
    return !tu_record_get(record, TU_SPLIT) || tu_record_remove(record, TU_SPLIT);
}

/* A new part ends any leak between the old ones, but a new name alone does not. */
static bool give_key(tu_record *record, tu_tensor *key, bool keeps_part)
{
    const char *other = keeps_part ? tu_mended_part(record) : NULL;
    return tu_record_set(record, "key", key) && tu_note_other_part(record, other);
}

bool tu_selection_load(const tu_selection *self, tu_record *record, bool defers)
{
    tu_tensor *key = tu_record_get(record, NEW_KEY);
    tu_tensor *part = tu_record_get(record, NEW_PART);
    return (!key || tu_record_remove(record, NEW_KEY)) &&
           (!part || tu_record_remove(record, NEW_PART)) &&
           tu_collection_load(self->collection, record, defers) &&
           (!self->editor || tu_edit_classes(self->editor, record)) &&
           (!part || enter_part(self, record, part)) && (!key || give_key(record, key, !part));
}

bool tu_selection_check_list(const tu_selection *self)
{
    return !self->list || tu_sample_list_check(self->list);
}

bool tu_selection_check_classes(const tu_selection *self)
{
    return !self->edits || tu_class_edits_check(self->edits);
}
