#include "dataset/folder/layout.h"

#include <string.h>

#include "core/log.h"
#include "dataset/folder/names.h"
#include "dataset/read/parts.h"
#include "io/atomic_file.h"

/* A folder that has samples at some depth. They lie side by side, since they are sorted. */
typedef struct {
    const char *name;
    tu_range rows;
    size_t start; /* Of what follows the folder in their keys. */
} folder;

typedef struct {
    folder at;
    TU_ARRAY(folder) folders;
    const tu_sample *loose; /* The first that is in none of them. */
    bool has_parts;         /* False unless they were sought. */
} contents;

static bool is_guessed(const tu_dataset *dataset)
{
    return dataset->options->kind < 0 && dataset->mark == TU_UNMARKED;
}

static contents *look_into(const tu_dataset *dataset, const folder *at)
{
    contents *self = tu_alloc(1, sizeof *self);
    if (!self || !tu_array_scoped(&self->folders))
        return NULL;
    self->at = *at;
    const tu_sample *samples = dataset->samples->items;
    for (int64_t i = at->rows.begin; i < at->rows.end;) {
        const char *name = samples[i].key + at->start;
        const size_t length = strcspn(name, "/");
        if (!name[length]) {
            self->loose = self->loose ? self->loose : &samples[i];
            i++;
            continue;
        }
        folder inner = {tu_copy_string(name, length), {i, i}, at->start + length + 1};
        while (i < at->rows.end && strncmp(samples[i].key + at->start, name, length + 1) == 0)
            inner.rows.end = ++i;
        if (!inner.name || !tu_array_push(&self->folders, inner))
            return NULL;
    }
    return self;
}

static const contents *unwrap(const tu_dataset *dataset, const folder *at, bool seeks_parts);

/* A class named train has samples of its own. A part so named that has none vouches for the rest.
 */
static const contents *look_for_parts(const tu_dataset *dataset, const folder *at)
{
    contents *self = look_into(dataset, at);
    if (!self)
        return NULL;
    const tu_classes *fixed = dataset->options->classes;
    bool are_fixed_classes = fixed;
    tu_part_tally tally = {0};
    for (size_t i = 0; i < self->folders.count; i++) {
        const folder *one = &self->folders.items[i];
        are_fixed_classes = are_fixed_classes && tu_classes_find(fixed, one->name) >= 0;
        tu_tally_folder(&tally, one->name);
        if (!tu_is_surely_part(one->name))
            continue;
        const contents *inside = unwrap(dataset, one, false);
        if (!inside)
            return NULL;
        self->has_parts |= !inside->loose;
    }
    self->has_parts = !are_fixed_classes && (self->has_parts || tu_folders_are_parts(&tally));
    return self;
}

/* Passes through lone folders that only wrap what matters, as archives have them. */
static const contents *unwrap(const tu_dataset *dataset, const folder *at, bool seeks_parts)
{
    if (dataset->mark != TU_UNMARKED) {
        contents *marked = look_into(dataset, at);
        if (marked)
            marked->has_parts = seeks_parts && dataset->mark == TU_MARKED_PARTS;
        return marked;
    }
    const contents *outer = seeks_parts ? look_for_parts(dataset, at) : look_into(dataset, at);
    while (outer && outer->folders.count == 1 && !outer->has_parts) {
        const folder *only = outer->folders.items;
        const contents *inner =
            seeks_parts ? look_for_parts(dataset, only) : look_into(dataset, only);
        if (inner && !tu_is_any_of(only->name, TU_MEANINGLESS_FOLDERS) &&
            strcmp(only->name, outer->at.name) != 0 && !inner->has_parts)
            break;
        outer = inner;
    }
    return outer;
}

static const char *path_of(const tu_dataset *dataset, const folder *at)
{
    if (at->start == 0)
        return dataset->source;
    const char *key = dataset->samples->items[at->rows.begin].key;
    return tu_join_path(dataset->source, tu_copy_string(key, at->start - 1));
}

/* A class may have an empty folder. */
static bool add_classes(const tu_dataset *dataset, const char *path, tu_classes *classes)
{
    TU_SCOPE;
    const char *masks = dataset->options->mask_folder;
    const tu_entries *entries = tu_list_folder(path);
    for (size_t i = 0; entries && i < entries->count; i++) {
        const tu_entry *entry = &entries->items[i];
        if (entry->is_folder &&
            !(masks && tu_is_same_file(tu_join_path(path, entry->name), masks)) &&
            tu_classes_intern(classes, entry->name) < 0)
            return false;
    }
    return entries;
}

static bool label_samples(const tu_dataset *dataset, const contents *inside, tu_classes *classes)
{
    if (inside->folders.count < (inside->loose ? 2U : 1U))
        return true;
    tu_sample *samples = dataset->samples->items;
    const char *path = path_of(dataset, &inside->at);
    if (!path || !add_classes(dataset, path, classes))
        return false;
    for (size_t i = 0; i < inside->folders.count; i++) {
        const folder *one = &inside->folders.items[i];
        if (is_guessed(dataset) && tu_is_any_of(one->name, TU_PICTURE_FOLDERS))
            return tu_fail("%s has %s beside other folders, which are then hardly classes; make it "
                           "the SOURCE, with --mask-dir for masks, or say --from files",
                           path, one->name);
        const int64_t label = tu_classes_find(classes, one->name);
        for (int64_t row = one->rows.begin; row < one->rows.end; row++)
            samples[row].number = label;
    }
    if (inside->loose)
        tu_warn("%s is in no class's folder, so it has no label", inside->loose->path);
    return true;
}

static bool read_part(const tu_dataset *dataset, const folder *part, tu_classes *classes)
{
    const contents *inside = unwrap(dataset, part, false);
    if (!inside || !label_samples(dataset, inside, classes))
        return false;
    const char *split = dataset->options->split;
    const bool is_exact = dataset->mark != TU_UNMARKED || (split && strcmp(split, part->name) == 0);
    const char *name = is_exact ? part->name : tu_part_of_folder(part->name);
    for (int64_t row = part->rows.begin; row < part->rows.end; row++)
        dataset->samples->items[row].split = name;
    return true;
}

static void take_part_from_keys(const tu_dataset *dataset, const folder *part)
{
    for (int64_t row = part->rows.begin; row < part->rows.end; row++)
        dataset->samples->items[row].key += part->start;
}

static bool has_one_class(const tu_samples *samples)
{
    int64_t only = TU_NO_LABEL;
    for (size_t i = 0; i < samples->count; i++) {
        const int64_t label = samples->items[i].number;
        if (label != TU_NO_LABEL && only != TU_NO_LABEL && label != only)
            return false;
        only = label == TU_NO_LABEL ? only : label;
    }
    return only != TU_NO_LABEL;
}

/* The only class may as well be a wrapper around the real ones. `at` is the source, or a part. */
static bool refuse_wrapper(const tu_dataset *dataset, const folder *at)
{
    const tu_classes *fixed = dataset->options->classes;
    const contents *inside = unwrap(dataset, at, false);
    if (!inside || inside->loose || inside->folders.count != 1)
        return inside;
    const char *class = inside->folders.items->name;
    while (inside && inside->folders.count == 1)
        inside = look_into(dataset, inside->folders.items);
    if (!inside || inside->folders.count == 0 || (fixed && tu_classes_find(fixed, class) >= 0))
        return inside;
    const char *path = path_of(dataset, &inside->at);
    return path &&
           tu_fail("all samples would be of the class '%s', but %s has several folders; make it "
                   "the SOURCE if they are the classes, or say --from files",
                   class, path);
}

/* A folder of masks mirrors that of the pictures, unless it has the same wrapper. */
static void name_masks(const tu_dataset *dataset, const folder *inside)
{
    TU_SCOPE;
    const char *masks = dataset->options->mask_folder;
    tu_sample *samples = dataset->samples->items;
    if (!masks || inside->start == 0 ||
        tu_is_folder(
            tu_join_path(masks, tu_copy_string(samples[inside->rows.begin].key, inside->start))))
        return;
    for (int64_t row = inside->rows.begin; row < inside->rows.end; row++)
        samples[row].mask_key = samples[row].key + inside->start;
}

/* The order stays that of the folders, which is what other programs number. */
static bool undo_escapes(tu_dataset *dataset)
{
    const tu_classes *folders = dataset->classes;
    dataset->classes = tu_classes_new();
    for (size_t i = 0; dataset->classes && i < folders->list.count; i++) {
        const char *name = tu_class_of_folder(folders->list.items[i].name);
        if (!name || !tu_classes_add(dataset->classes, name, TU_NO_CLASS_ID))
            return false;
    }
    return dataset->classes;
}

static bool sort_classes(tu_dataset *dataset, const tu_classes *classes)
{
    dataset->classes = tu_classes_by_name(classes);
    for (size_t i = 0; dataset->classes && i < dataset->samples->count; i++) {
        int64_t *label = &dataset->samples->items[i].number;
        if (*label != TU_NO_LABEL)
            *label = tu_classes_find(dataset->classes, classes->list.items[*label].name);
    }
    return dataset->classes && (dataset->mark == TU_UNMARKED || undo_escapes(dataset));
}

bool tu_read_folder_layout(tu_dataset *dataset)
{
    for (size_t i = 0; i < dataset->samples->count; i++)
        dataset->samples->items[i].number = TU_NO_LABEL;
    const folder all = {"", {0, (int64_t)dataset->samples->count}, 0};
    tu_classes *classes = tu_classes_new();
    const contents *top = classes ? unwrap(dataset, &all, true) : NULL;
    if (!top)
        return false;
    name_masks(dataset, &top->at);
    if (!top->has_parts && !label_samples(dataset, top, classes))
        return false;
    const size_t parts = top->has_parts ? top->folders.count : 0;
    for (size_t i = 0; i < parts; i++) {
        if (!read_part(dataset, &top->folders.items[i], classes))
            return false;
    }
    const bool is_in_doubt = is_guessed(dataset) && has_one_class(dataset->samples);
    for (size_t i = 0; i < parts; i++) {
        if (is_in_doubt && !refuse_wrapper(dataset, &top->folders.items[i]))
            return false;
        if (dataset->options->split)
            take_part_from_keys(dataset, &top->folders.items[i]);
    }
    return (!is_in_doubt || top->has_parts || refuse_wrapper(dataset, &top->at)) &&
           (classes->list.count == 0 || sort_classes(dataset, classes));
}
