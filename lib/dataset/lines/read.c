/* JSON lines: an object for each sample, whose members are its fields. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "core/carried.h"
#include "core/element.h"
#include "dataset/lines/imagefolder.h"
#include "dataset/read/loading.h"
#include "dataset/read/parts.h"
#include "dataset/read/twins.h"
#include "io/text_file.h"
#include "io/unicode.h"
#include "syntax/json_scan.h"

#define PICTURE_MEMBERS "image|file_name|filename|file|image_path|path"
#define USUAL_NAMES TU_METADATA_LINES "|" TU_METADATA_TABLE "|" TU_CLASS_TABLE

/* What a first pass has shown. The dataset's state has one of these for each of its files. */
typedef struct {
    const char *picture_folder;
    tu_classes *names;    /* Of the pictures of the lines that have no key. */
    tu_samples *pictures; /* Their keys. NULL during the pass. */
    int64_t part_start;   /* Where they have the folders of parts; else -1. */
    bool is_of_classes;   /* It is a table with a column for each. */
} listing;

typedef struct {
    tu_object object;
    const char *path;
    const listing *listing;
    bool is_of_one_part;
    tu_input *input; /* NULL after it has failed. */
    int64_t line;
    int64_t number;
} cursor;

static bool matches(const tu_dataset *dataset, tu_bytes head)
{
    if (dataset->entries) {
        const tu_samples *files = tu_find_part_files(dataset, USUAL_NAMES);
        return files && files->count > 0 &&
               (!tu_has_extension(files->items->path, "csv") ||
                tu_is_metadata_table(files->items->path, dataset->options->csv));
    }
    const char *text = tu_plain_text(head);
    return tu_has_extension(dataset->source, "jsonl|ndjson") ||
           tu_is_metadata_table(dataset->source, dataset->options->csv) ||
           (text && tu_json_opening(tu_string_bytes(text)) == TU_JSON_OBJECT);
}

static listing *listing_of(const tu_dataset *dataset, const tu_sample *file)
{
    return (listing *)dataset->state + (file - dataset->samples->items);
}

static void destroy(void *object)
{
    tu_release(((cursor *)object)->input);
}

static cursor *start(const tu_dataset *dataset, const tu_sample *file, tu_input *input,
                     tu_classes *classes)
{
    cursor *self = tu_object_new(sizeof *self, destroy);
    if (!self)
        return NULL;
    self->path = file->path;
    self->listing = listing_of(dataset, file);
    self->is_of_one_part = dataset->options->split;
    const bool is_table =
        tu_is_any_of(tu_base_name(file->path), TU_METADATA_TABLE "|" TU_CLASS_TABLE);
    self->input =
        tu_retain(is_table ? tu_metadata_table_as_lines(file->path, dataset->options->csv, classes)
                           : tu_utf8_input(input));
    return self->input ? self : NULL;
}

static void *enter(const tu_dataset *dataset, const tu_sample *file, tu_input *input)
{
    return start(dataset, file, input, NULL);
}

static bool is_one_text(const tu_tensor *tensor)
{
    return tensor && tensor->dtype == TU_TEXT && tensor->shape.rank == 0;
}

/* The member that names the sample's picture, else NULL. */
static const tu_field *picture_member(const tu_record *object)
{
    const tu_field *best = NULL;
    const tu_tensor *image = tu_record_get(object, "image");
    for (size_t i = 0; (!image || is_one_text(image)) && i < object->fields.count; i++) {
        const tu_field *field = &object->fields.items[i];
        const int rank = tu_choice_index(PICTURE_MEMBERS, field->name);
        if (rank >= 0 && is_one_text(field->tensor) &&
            (!best || rank < tu_choice_index(PICTURE_MEMBERS, best->name)))
            best = field;
    }
    return best;
}

/* A key that has a part's folder gives the part, and loses it if that is chosen. */
static const char *take_part(const cursor *self, const char *key, tu_record *object)
{
    if (self->listing->part_start < 0 || tu_record_get(object, TU_SPLIT))
        return key;
    const char *name = key + self->listing->part_start;
    const char *slash = strchr(name, '/');
    if (!slash)
        return key;
    const char *folder = tu_copy_string(name, (size_t)(slash - name));
    if (!folder || !tu_record_set(object, TU_SPLIT, tu_tensor_string(tu_part_of_folder(folder))))
        return NULL;
    return self->is_of_one_part ? slash + 1 : key;
}

static const char *key_of(const cursor *self, tu_record *object)
{
    const tu_tensor *key = tu_record_get(object, "key");
    if (key)
        return key->shape.rank == 0 ? tu_string_at(key, 0) : tu_fail_null("its key is a list");
    const tu_field *picture = picture_member(object);
    if (!picture)
        return tu_numbered_key(self->path, self->number - 1);
    const char *name = tu_string_at(picture->tensor, 0);
    const tu_samples *known = self->listing->pictures;
    const int64_t index = name && known ? tu_classes_find(self->listing->names, name) : -1;
    if (index >= 0)
        return take_part(self, known->items[index].key, object);
    return name ? tu_key_of_picture(name) : NULL;
}

static bool blame_line(const cursor *self)
{
    tu_input_blame_writer(self->input);
    return tu_fail_in("line %" PRId64, self->line);
}

/* Gives NULL at the end. */
static bool next_line(cursor *self, const char **text)
{
    for (*text = NULL; self->input && !*text;) {
        tu_bytes line = {0};
        const bool ok = tu_input_line(self->input, &line);
        if (!ok || line.size == 0) {
            tu_release(self->input);
            self->input = NULL;
            return ok;
        }
        self->line++;
        if (memchr(line.data, 0, line.size))
            return tu_fail("it has a zero byte, as UTF-16 has, which needs --encoding") ||
                   blame_line(self);
        char *copy = tu_copy_string((const char *)line.data, line.size);
        if (!copy)
            return false;
        copy = tu_trim(copy);
        *text = *copy ? copy : NULL;
    }
    return true;
}

/* Null or an empty text, as unlabelled samples have among those whose labels are names. */
static bool is_blank(const tu_tensor *label)
{
    if (!label || label->shape.rank > 0)
        return false;
    return label->dtype == TU_TEXT ? tu_text_at(label, 0).size == 0 : isnan(tu_real_at(label, 0));
}

/* Gives NULL at the end. */
static bool next_object(cursor *self, tu_record **object)
{
    const char *text = NULL;
    if (!next_line(self, &text))
        return false;
    if (!text)
        return true;
    self->number++;
    *object = tu_parse_sample_line(text);
    if (!*object && (*text == '[' || strcmp(text, "{") == 0))
        tu_error_prefix("JSON lines have a whole object on each line, and no list around them");
    else if (!*object && strstr(text, "}\r"))
        tu_error_prefix("JSON lines end in LF or CR LF, not in CR alone");
    if (!*object)
        return blame_line(self);
    return !tu_record_get(*object, "file_name") || !is_blank(tu_record_get(*object, "label")) ||
           tu_record_remove(*object, "label");
}

static bool unpack(void *state, tu_record **packed)
{
    cursor *self = state;
    tu_record *object = NULL;
    if (!next_object(self, &object))
        return false;
    const char *key = object ? key_of(self, object) : NULL;
    if (object && (!key || !tu_record_set(object, "key", tu_tensor_string(key))))
        return blame_line(self);
    *packed = object;
    return true;
}

static bool note_names(tu_classes *classes, const tu_tensor *labels)
{
    for (int64_t i = 0; labels && labels->dtype == TU_TEXT && i < labels->count; i++) {
        const char *name = tu_string_at(labels, i);
        if (!name || tu_classes_intern(classes, name) < 0)
            return false;
    }
    return true;
}

/* Collects the labels that are names, and the names of pictures. It stops as soon as it is clear
 * that neither will be needed. Lines that are bad fail later, in their turn. */
static bool survey(tu_dataset *dataset, cursor *self, tu_classes *classes, tu_text *first_picture)
{
    tu_classes *pictures = self->listing->names;
    while (self->input) {
        TU_SCOPE;
        tu_record *object = NULL;
        if (!next_object(self, &object) && tu_last_error()->kind != TU_ERROR_DATA)
            return false;
        if (!object)
            continue;
        const tu_field *picture = picture_member(object);
        if (picture && first_picture->length == 0) {
            const tu_bytes name = tu_text_at(picture->tensor, 0);
            tu_text_add(first_picture, name.data, name.size);
        }
        const tu_tensor *label = tu_record_get(object, "label");
        const tu_tensor *labels = tu_record_get(object, "labels");
        dataset->is_multi_label |= self->listing->is_of_classes && label && label->count > 1;
        if (!note_names(classes, label) || !note_names(classes, labels) ||
            (picture && !tu_record_get(object, "key") && !note_names(pictures, picture->tensor)))
            return false;
        if (classes->list.count == 0 && pictures->list.count == 0 &&
            (label || (labels && labels->count > 0)))
            break;
    }
    return true;
}

static tu_samples *keys_for(const tu_classes *names)
{
    tu_samples *pictures = tu_samples_new();
    for (size_t i = 0; pictures && i < names->list.count; i++) {
        const char *name = names->list.items[i].name;
        const tu_sample picture = {tu_key_of_picture(name), name};
        if (!picture.key || !tu_array_push(pictures, picture))
            return NULL;
    }
    return pictures && tu_tell_twins_apart(pictures) ? pictures : NULL;
}

static bool list_file(tu_dataset *dataset, const tu_sample *file, tu_classes *classes)
{
    static const char *const guesses[] = {".", "images", NULL};
    listing *self = listing_of(dataset, file);
    tu_text *picture = tu_text_new();
    self->names = tu_classes_new();
    self->is_of_classes = tu_is_any_of(tu_base_name(file->path), TU_CLASS_TABLE);
    if (!picture || !self->names)
        return false;
    if (!dataset->pipe) {
        TU_SCOPE;
        tu_input *input = tu_dataset_input(dataset, file->path, NULL);
        cursor *lines = input ? start(dataset, file, input, classes) : NULL;
        if (!lines || !survey(dataset, lines, classes, picture))
            return false;
    }
    self->pictures = keys_for(self->names);
    self->part_start = self->pictures && dataset->entries && !file->split
                           ? tu_find_parts_in_keys(self->pictures)
                           : -1;
    self->picture_folder = tu_picture_folder(dataset, file->path, guesses, picture->data);
    return self->pictures && self->picture_folder;
}

static bool open_lines(tu_dataset *dataset)
{
    dataset->samples = tu_find_part_files(dataset, USUAL_NAMES);
    const tu_samples *files = dataset->samples;
    if (files && files->count == 0)
        return tu_fail("%s has no " TU_METADATA_LINES "; name the file", dataset->source);
    tu_classes *classes = files && tu_check_part_files(dataset, files) ? tu_classes_new() : NULL;
    dataset->state = classes ? tu_alloc(files->count, sizeof(listing)) : NULL;
    if (!dataset->state)
        return false;
    for (size_t i = 0; i < files->count; i++) {
        if (!list_file(dataset, &files->items[i], classes))
            return false;
    }
    dataset->choice = TU_BY_FIELD;
    dataset->classes = classes->list.count ? tu_classes_by_name(classes) : NULL;
    return dataset->classes || classes->list.count == 0;
}

/* 0 unless the member is a number that a picture's side can be. */
static int64_t declared_side(const tu_record *object, const char *name)
{
    const tu_tensor *side = tu_record_get(object, name);
    const double length =
        side && side->shape.rank == 0 && side->dtype != TU_TEXT ? tu_real_at(side, 0) : 0;
    return length >= 1 && length <= INT32_MAX ? (int64_t)length : 0;
}

static bool load_picture(tu_loading *loading, const tu_field *member)
{
    const tu_tensor *size = tu_record_get(loading->packed, "size");
    if (size && size->count == 2 && size->dtype == TU_I64) {
        loading->height = ((const int64_t *)size->data)[0];
        loading->width = ((const int64_t *)size->data)[1];
    } else if (strcmp(member->name, "file_name") == 0) {
        loading->height = declared_side(loading->packed, "height");
        loading->width = declared_side(loading->packed, "width");
    }
    const char *name = tu_string_at(member->tensor, 0);
    const char *folder = listing_of(loading->dataset, loading->sample)->picture_folder;
    const char *path = name ? tu_locate_picture(folder, name) : NULL;
    if (!path)
        return false;
    /* The paths of tread --no-images start from where it ran. */
    const bool is_from_here = strcmp(member->name, "path") == 0 && !tu_is_file(path);
    return tu_load_file(loading, is_from_here && tu_is_file(name) ? name : path);
}

static bool load_listed_classes(const tu_loading *loading, const tu_tensor *list)
{
    const char **names = tu_alloc((size_t)list->count, sizeof *names);
    for (int64_t i = 0; names && i < list->count; i++) {
        names[i] = tu_string_at(list, i);
        if (!names[i])
            return false;
    }
    return names && tu_set_label(loading, names, list->count);
}

static bool load(tu_loading *loading)
{
    const tu_record *object = loading->packed;
    const tu_field *picture = picture_member(object);
    if (picture && !load_picture(loading, picture))
        return false;
    const tu_tensor *label = tu_record_get(object, "label");
    const bool lists_classes =
        label && listing_of(loading->dataset, loading->sample)->is_of_classes;
    if (lists_classes && !load_listed_classes(loading, label))
        return false;
    for (size_t i = 0; i < object->fields.count; i++) {
        const tu_field *field = &object->fields.items[i];
        const bool is_replaced = field == picture || (lists_classes && field->tensor == label) ||
                                 (picture && strcmp(field->name, "size") == 0);
        if (!is_replaced && !tu_record_get(loading->record, field->name) &&
            !tu_record_set(loading->record, field->name, field->tensor))
            return false;
    }
    return tu_settle_box_types(loading->record);
}

const tu_dataset_kind tu_lines_kind = {.matches = matches,
                                       .open = open_lines,
                                       .enter = enter,
                                       .unpack = unpack,
                                       .load = load,
                                       .has_splits = true,
                                       .has_masks = true,
                                       .takes_image_folder = true};
