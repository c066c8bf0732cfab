/* JSON lines: an object for each sample, whose members are its fields. */
#include <inttypes.h>
#include <string.h>

#include "core/element.h"
#include "dataset/loading.h"
#include "dataset/text_file.h"
#include "format/json_text.h"
#include "format/unicode.h"

#define PICTURE_MEMBERS "image|file_name|filename|file|image_path|path"
#define METADATA "metadata.jsonl"

typedef struct {
    tu_object object;
    const char *path;
    tu_input *input; /* NULL after it has failed. */
    int64_t line;
    int64_t number;
} cursor;

static bool matches(const tu_dataset *dataset, tu_bytes head)
{
    if (dataset->entries)
        return tu_entry_named(dataset->entries, METADATA);
    const char *text = tu_plain_text(head);
    return tu_has_extension(dataset->source, "jsonl|ndjson") ||
           (text && text[strspn(text, " \t\n")] == '{');
}

static void destroy(void *object)
{
    tu_release(((cursor *)object)->input);
}

static void *enter(const tu_dataset *dataset, const tu_sample *file, tu_input *input)
{
    (void)dataset;
    cursor *self = tu_object_new(sizeof *self, destroy);
    if (!self)
        return NULL;
    self->path = file->path;
    self->input = tu_retain(tu_utf8_input(input));
    return self->input ? self : NULL;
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

static const char *key_of(const cursor *self, const tu_record *object)
{
    const tu_tensor *key = tu_record_get(object, "key");
    if (key)
        return key->shape.rank == 0 ? tu_string_at(key, 0) : tu_fail_null("its key is a list");
    const tu_field *picture = picture_member(object);
    if (!picture)
        return tu_numbered_key(self->path, self->number - 1);
    const char *name = tu_string_at(picture->tensor, 0);
    return name ? tu_key_of_picture(name) : NULL;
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
        char *copy = tu_copy_string((const char *)line.data, line.size);
        if (!copy)
            return false;
        copy = tu_trim(copy);
        *text = *copy ? copy : NULL;
    }
    return true;
}

static bool unpack(void *state, tu_record **packed)
{
    cursor *self = state;
    const char *text = NULL;
    if (!next_line(self, &text))
        return false;
    if (!text)
        return true;
    self->number++;
    tu_record *object = tu_json_parse(tu_string_bytes(text));
    if (!object && (*text == '[' || strcmp(text, "{") == 0))
        tu_error_prefix("JSON lines have a whole object on each line, and no list around them");
    else if (!object && strstr(text, "}\r"))
        tu_error_prefix("JSON lines end in LF or CR LF, not in CR alone");
    const char *key = object ? key_of(self, object) : NULL;
    if (!key || !tu_record_set(object, "key", tu_tensor_string(key))) {
        tu_input_blame_writer(self->input);
        return tu_fail_in("line %" PRId64, self->line);
    }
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

/* Collects the labels that are names, and the first picture's name. It stops as soon as it is
 * clear that the labels are none. Lines that are bad fail later, in their turn. */
static bool survey(cursor *self, tu_classes *classes, tu_text *first_picture)
{
    while (self->input) {
        TU_SCOPE;
        tu_record *object = NULL;
        if (!unpack(self, &object) && tu_last_error()->kind != TU_ERROR_DATA)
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
        if (!note_names(classes, label) || !note_names(classes, labels))
            return false;
        if (classes->list.count == 0 && (label || (labels && labels->count > 0)))
            break;
    }
    return true;
}

static bool open_lines(tu_dataset *dataset)
{
    static const char *const guesses[] = {".", "images", NULL};
    const char *name = tu_entry_named(dataset->entries, METADATA);
    if (dataset->entries && !name)
        return tu_fail("%s has no " METADATA "; name the file", dataset->source);
    const char *path = name ? tu_join_path(dataset->source, name) : dataset->source;
    tu_classes *classes = tu_classes_new();
    tu_text *picture = tu_text_new();
    if (!path || !classes || !picture)
        return false;
    if (!dataset->pipe) {
        TU_SCOPE;
        tu_input *input = tu_dataset_input(dataset, path, NULL);
        cursor *self = input ? enter(dataset, &(tu_sample){.path = path}, input) : NULL;
        if (!self || !survey(self, classes, picture))
            return false;
    }
    dataset->choice = TU_BY_FIELD;
    dataset->classes = classes->list.count ? tu_classes_by_name(classes) : NULL;
    dataset->picture_folder = tu_picture_folder(dataset, path, guesses, picture->data);
    return (dataset->classes || classes->list.count == 0) && dataset->picture_folder &&
           tu_array_push(dataset->samples, (tu_sample){tu_base_name(path), path});
}

static bool load_picture(tu_loading *loading, const tu_field *member)
{
    const tu_tensor *size = tu_record_get(loading->packed, "size");
    if (size && size->count == 2 && size->dtype == TU_I64) {
        loading->height = ((const int64_t *)size->data)[0];
        loading->width = ((const int64_t *)size->data)[1];
    }
    const char *name = tu_string_at(member->tensor, 0);
    const char *path = name ? tu_locate_picture(loading->dataset->picture_folder, name) : NULL;
    if (!path)
        return false;
    /* The paths of tread --no-images start from where it ran. */
    const bool is_from_here = strcmp(member->name, "path") == 0 && !tu_is_file(path);
    return tu_load_file(loading, is_from_here && tu_is_file(name) ? name : path);
}

static bool load(tu_loading *loading)
{
    const tu_record *object = loading->packed;
    const tu_field *picture = picture_member(object);
    if (picture && !load_picture(loading, picture))
        return false;
    for (size_t i = 0; i < object->fields.count; i++) {
        const tu_field *field = &object->fields.items[i];
        const bool is_replaced = field == picture || (picture && strcmp(field->name, "size") == 0);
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
                                       .takes_image_folder = true};
