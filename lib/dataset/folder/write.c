/* A folder for each class, inside one for each part, as torchvision's ImageFolder reads them. */
#include <string.h>

#include "core/element.h"
#include "core/log.h"
#include "dataset/folder/layout.h"
#include "dataset/folder/names.h"
#include "dataset/read/parts.h"
#include "dataset/write/old_samples.h"
#include "dataset/write/placing.h"
#include "io/unicode.h"
#include "op/cast.h"

static const tu_loss lost_annotations = {"folders hold only a label, so these were left out: ", "",
                                         "remove them first by tfield --drop"};

static const char *class_of(const tu_record *record)
{
    tu_tensor *label = tu_record_get(record, "label");
    const tu_tensor *classes = tu_record_get(record, "classes");
    if (!label)
        return tu_fail_null("it has no label%s",
                            tu_record_get(record, "boxes")
                                ? "; taugment --crop-boxes gives a record for each box"
                                : ", which would name its folder");
    if (label->count != 1 || (label->shape.rank > 0 && tu_is_float(label->dtype)))
        return tu_fail_null("its label is %s, but a folder stands for one class",
                            TU_SHAPE_TEXT(&label->shape));
    if (label->dtype == TU_TEXT)
        return tu_string_at(label, 0);
    const tu_tensor *number = tu_convert_exactly(label, TU_I64);
    if (!number)
        return tu_fail_in_null("label");
    const int64_t index = *(const int64_t *)number->data;
    if (index < 0 || (classes && index >= classes->count))
        return tu_fail_null("the label %s is no index into its classes",
                            tu_number_at(number, 0).text);
    return classes ? tu_string_at(classes, index) : tu_string_at(number, 0);
}

static const char *folder_of(const tu_record *record)
{
    const char *name = class_of(record);
    if (name && !*name)
        return tu_fail_null("its class has an empty name");
    return name && tu_is_utf8(tu_string_bytes(name)) ? tu_folder_of_class(name)
           : name ? tu_fail_null("the name of its class is not UTF-8")
                  : NULL;
}

/* Some programs take the innermost folder for the class, so those of the key become part of the
 * file's name, unless they are inside the class's own already. */
static const char *place_in_part(const tu_record *record, const char *name)
{
    const char *folder = folder_of(record);
    char *outer = folder ? tu_sprintf("%s", name) : NULL;
    for (char *at = outer, *slash; at && (slash = strchr(at, '/')); at = slash + 1) {
        const char *inner = tu_path_below(folder, at);
        if (inner)
            return tu_sprintf("%s/%.*s%s", folder, (int)(at - outer), outer, inner);
        *slash = '-';
    }
    return outer ? tu_sprintf("%s/%s", folder, outer) : NULL;
}

static bool is_in_place(const tu_dataset *old, const tu_sample *sample)
{
    TU_SCOPE;
    const char *name = sample->split ? tu_path_below(sample->split, sample->key) : sample->key;
    if (!name || sample->number == TU_NO_LABEL)
        return false;
    const char *folder = tu_copy_string(name, strcspn(name, "/"));
    const char *unescaped = tu_class_of_folder(folder);
    const char *class = old->classes->list.items[sample->number].name;
    return folder && (strcmp(folder, class) == 0 || (unescaped && strcmp(unescaped, class) == 0));
}

static tu_old_samples *list_old(const tu_writer *writer)
{
    const char *path = writer->options->path;
    const tu_read_options options = {.kind = tu_choice_index(TU_DATASET_KINDS, "files")};
    tu_dataset old = {&tu_files_kind, &options, path, .mark = tu_mark_of_folder(path),
                      .samples = tu_samples_if_any(path, TU_TENSOR_EXTENSIONS)};
    tu_old_samples *samples =
        old.samples && tu_read_folder_layout(&old) ? tu_old_samples_new() : NULL;
    for (size_t i = 0; samples && i < old.samples->count; i++) {
        const tu_sample *file = &old.samples->items[i];
        if (!is_in_place(&old, file))
            return tu_fail_null("%s is in no folder of a class, as twrite lays them out; write to "
                                "another folder",
                                file->path);
        if (!tu_array_push(samples, (tu_old_sample){file->split ? file->split : "", file->key,
                                                    file->path, file->path, true}))
            return NULL;
    }
    return samples;
}

/* Else its images/ and masks/ would be taken for classes. */
static bool open_folders(tu_writer *writer)
{
    const char *path = writer->options->path;
    if (writer->options->no_images)
        return tu_fail_usage("--no-images would leave folders nothing to hold");
    const bool is_doubtful = tu_is_folder(path) && tu_mark_of_folder(path) == TU_UNMARKED;
    const char *other = tu_entry_named(is_doubtful ? tu_list_folder(path) : NULL, TU_PICTURE_FOLDERS
                                       "|data.yaml|annotations.json|annotations");
    return !other ||
           tu_fail("%s has %s, as other kinds of dataset do; write to another folder", path, other);
}

static bool survey(const tu_writer *writer, tu_old_layout *old)
{
    TU_SCOPE;
    return tu_note_old_parts(list_old(writer), old);
}

/* As after taugment --crop-boxes, where the picture itself says all that the box does. */
static bool is_crop(const tu_item *item)
{
    const tu_tensor *label = tu_record_get(item->record, "label");
    const tu_tensor *labels = tu_record_get(item->record, "labels");
    return labels && labels->count == 1 && labels->dtype != TU_TEXT && label->dtype != TU_TEXT &&
           tu_real_at(labels, 0) == tu_real_at(label, 0);
}

static bool put(tu_writer *writer, const tu_item *item)
{
    static const char *const annotations[] = {"mask", "boxes", "labels"};
    for (size_t i = 0; i < (is_crop(item) ? 1 : TU_COUNT(annotations)); i++) {
        const tu_tensor *field = tu_record_get(item->record, annotations[i]);
        if (field && field->count > 0)
            tu_item_loses(item, &lost_annotations, annotations[i]);
    }
    return tu_write_sample(writer, item, NULL);
}

/* The folders that will have samples. */
typedef struct {
    tu_classes *parts;
    tu_classes *classes;
    tu_classes *pairs; /* As PART/CLASS. */
} tree;

static bool note_folders(const tree *used, const char *part, const char *stem)
{
    TU_SCOPE;
    const char *name = tu_name_in_part(stem, part);
    const char *class = tu_copy_string(name, strcspn(name, "/"));
    const char *pair = tu_join_path(part, class);
    return pair && tu_classes_intern(used->parts, part) >= 0 &&
           tu_classes_intern(used->classes, class) >= 0 &&
           tu_classes_intern(used->pairs, pair) >= 0;
}

static bool find_used(const tu_writer *writer, const tu_old_samples *old, tree *used)
{
    *used = (tree){tu_classes_new(), tu_classes_new(), tu_classes_new()};
    bool ok = used->parts && used->classes && used->pairs;
    for (size_t i = 0; ok && i < writer->samples.count; i++) {
        const tu_new_sample *sample = &writer->samples.items[i];
        ok = note_folders(used, tu_part_name(writer, sample->part), sample->stem);
    }
    for (size_t i = 0; ok && i < old->count; i++)
        ok = !old->items[i].stays || note_folders(used, old->items[i].part, old->items[i].stem);
    return ok;
}

/* Programs number a part's classes by its folders, so every part gets all of them, and no more. */
static bool settle_folders(const tu_writer *writer, const tree *used, const char *part)
{
    TU_SCOPE;
    const char *path = tu_join_path(writer->options->path, part);
    const tu_entries *entries = tu_is_folder(path) ? tu_list_folder(path) : &(tu_entries){0};
    const bool is_used = tu_classes_find(used->parts, part) >= 0;
    for (size_t i = 0; entries && i < entries->count; i++) {
        const char *name = entries->items[i].name;
        if (entries->items[i].is_folder &&
            !(is_used && tu_classes_find(used->classes, name) >= 0) &&
            !tu_vacate(writer, tu_join_path(path, name)))
            return false;
    }
    for (size_t i = 0; is_used && i < used->classes->list.count; i++) {
        const char *folder = tu_join_path(path, used->classes->list.items[i].name);
        if (!tu_transaction_make_parents(writer->transaction, tu_join_path(folder, "any")))
            return false;
    }
    return entries && (is_used || !*part || tu_vacate(writer, path));
}

static bool write_marker(const tu_writer *writer, const tree *used)
{
    const char *path = tu_join_path(writer->options->path, TU_FOLDER_MARKER);
    const bool has_parts = !tu_writes_part(writer, "");
    bool is_needed = tu_is_file(path);
    for (size_t i = 0; i < used->classes->list.count; i++)
        is_needed |= !tu_is_plain_class_folder(used->classes->list.items[i].name);
    for (size_t i = 0; has_parts && i < used->parts->list.count; i++)
        is_needed |= !tu_is_surely_part(used->parts->list.items[i].name);
    const char *mark = has_parts ? TU_MARK_OF_PARTS "\n" : TU_MARK_OF_CLASSES "\n";
    return !is_needed || tu_transaction_write(writer->transaction, path, tu_string_bytes(mark));
}

static bool finish(tu_writer *writer)
{
    tu_old_samples *old = list_old(writer);
    tree used;
    tu_classes *parts = tu_classes_new();
    if (!parts || !tu_settle_old_samples(writer, old) || !find_used(writer, old, &used) ||
        !tu_note_old_parts(old, &(tu_old_layout){.parts = parts}) ||
        !tu_classes_merge(parts, used.parts, NULL) ||
        (writer->old.is_flat && tu_classes_intern(parts, "") < 0))
        return false;
    for (size_t i = 0; i < parts->list.count; i++) {
        if (!settle_folders(writer, &used, parts->list.items[i].name))
            return false;
    }
    const size_t empty = used.parts->list.count * used.classes->list.count - used.pairs->list.count;
    if (empty > 0)
        tu_warn("%zu folders are empty, so that all parts number the classes alike; torchvision "
                "then needs allow_empty=True",
                empty);
    return write_marker(writer, &used);
}

const tu_writer_kind tu_folders_writer = {.name = "folders",
                                          .fields = "label",
                                          .keeps_labels = true,
                                          .picture_folder = "",
                                          .open = open_folders,
                                          .survey = survey,
                                          .place_in_part = place_in_part,
                                          .put = put,
                                          .finish = finish};
