#include "dataset/writer.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "core/element.h"
#include "core/log.h"
#include "dataset/paths.h"
#include "format/atomic_file.h"
#include "format/output.h"
#include "format/path_pattern.h"
#include "format/unicode.h"

/* What every kind holds, or what follows from the rest. */
#define COMMON_FIELDS "key|size|boxes|labels|classes|class_ids|mask|id|ids|area|epoch"

static const tu_writer_kind *const kinds[] = {&tu_coco_writer, &tu_yolo_writer, &tu_voc_writer,
                                              &tu_tfrecord_writer, &tu_tar_writer};

static void release_last_classes(void *writer)
{
    tu_release(((tu_writer *)writer)->last_classes);
}

static bool check_options(const tu_write_options *options, const tu_writer_kind *kind)
{
    const char *split = options->split;
    if (!*options->path)
        return tu_fail_usage("PATH is empty");
    if (options->per_file > 0 && !kind->is_packed)
        return tu_fail_usage("--per-file is for tfrecord and tar");
    if (options->task >= 0 && kind != &tu_yolo_writer)
        return tu_fail_usage("--task is for yolo");
    if (split && (!*split || *split == '.' || strpbrk(split, "/\\\n") ||
                  !tu_is_utf8(tu_string_bytes(split))))
        return tu_fail_usage("--split needs a plain name, such as train or val");
    if (!kind->is_packed && (tu_is_standard_output(options->path) || tu_is_file(options->path)))
        return tu_fail_usage("%s needs a folder, which %s is not", kind->name, options->path);
    return true;
}

tu_writer *tu_writer_open(const tu_write_options *options)
{
    const tu_writer_kind *kind = kinds[options->kind];
    tu_writer *writer = check_options(options, kind) ? tu_alloc(1, sizeof *writer) : NULL;
    if (!writer)
        return NULL;
    *writer = (tu_writer){.kind = kind,
                          .options = options,
                          .classes = tu_classes_new(),
                          .keys = tu_table_new(),
                          .is_new = !tu_is_folder(options->path),
                          .lost_fields = tu_classes_new()};
    const bool ok = writer->classes && writer->keys && writer->lost_fields &&
                    tu_array_scoped(&writer->places) && tu_defer(release_last_classes, writer);
    return ok && kind->open(writer) ? writer : NULL;
}

static bool adopt_classes(tu_writer *writer, const tu_record *record)
{
    if (tu_has_same_classes(record, writer->last_classes))
        return true;
    const tu_classes *own = tu_classes_of_record(record);
    for (size_t i = 0; own && i < own->list.count; i++) {
        if (!tu_is_utf8(tu_string_bytes(own->list.items[i].name)))
            return tu_fail("the name of class %zu is not UTF-8", i);
    }
    tu_record *kept = own ? tu_classes_in(record) : NULL;
    if (!kept || !tu_array_reserve(&writer->places, own->list.count + 1) ||
        !tu_classes_merge(writer->classes, own, writer->places.items))
        return false;
    writer->places.count = own->list.count;
    tu_release(writer->last_classes);
    writer->last_classes = tu_retain(kept);
    return true;
}

static int64_t *find_labels(tu_writer *writer, const tu_record *record, int64_t count)
{
    const tu_tensor *given = tu_record_get(record, "labels");
    const bool has_classes = tu_record_get(record, "classes");
    int64_t *labels = tu_alloc((size_t)count, sizeof *labels);
    if (!labels || (has_classes && !adopt_classes(writer, record)))
        return NULL;
    for (int64_t i = 0; i < count; i++) {
        if (!given || given->dtype == TU_TEXT) {
            const char *name = given ? tu_string_at(given, i) : "object";
            labels[i] = name ? tu_classes_intern(writer->classes, name) : -1;
        } else {
            labels[i] = tu_writer_class(writer, record, ((const int64_t *)given->data)[i]);
        }
        if (labels[i] < 0)
            return NULL;
    }
    return labels;
}

int64_t tu_writer_class(tu_writer *writer, const tu_record *record, int64_t label)
{
    const bool has_classes = tu_record_get(record, "classes");
    if (label < 0 || (has_classes && label >= (int64_t)writer->places.count)) {
        tu_error_set(TU_ERROR_DATA, "the label %" PRId64 " is no index into its classes", label);
        return -1;
    }
    if (has_classes)
        return writer->places.items[label];
    return tu_classes_extend(writer->classes, tu_min(label, INT64_MAX - 1) + 1) ? label : -1;
}

static bool describe(tu_writer *writer, const tu_record *record, tu_item *item)
{
    const tu_tensor *extension = tu_record_get(record, TU_PREPARED_EXTENSION);
    const tu_tensor *boxes = tu_record_get(record, "boxes");
    const int64_t *shape = tu_record_get(record, TU_PREPARED_SHAPE)->data;
    *item = (tu_item){.record = record,
                      .key = tu_record_key(record),
                      .extension = extension ? tu_string_at(extension, 0) : NULL,
                      .picture = tu_record_get(record, TU_PREPARED_PICTURE),
                      .mask = tu_record_get(record, TU_PREPARED_MASK),
                      .encoded = tu_record_get(record, TU_PREPARED_ENCODED),
                      .height = shape[0],
                      .width = shape[1],
                      .channels = shape[2],
                      .count = boxes ? boxes->shape.dim[0] : 0,
                      .boxes = boxes ? boxes->data : NULL};
    if (!item->key || (extension && !item->extension))
        return false;
    item->labels = writer->kind->keeps_labels ? NULL : find_labels(writer, record, item->count);
    return writer->kind->keeps_labels || item->labels;
}

/* Flags that are all false are no loss. */
static bool says_something(const tu_tensor *tensor)
{
    return tensor->count > 0 &&
           (tensor->dtype != TU_BOOL || memchr(tensor->data, true, (size_t)tensor->count));
}

static bool note_lost_fields(tu_writer *writer, const tu_record *record)
{
    for (size_t i = 0; writer->kind->fields && i < record->fields.count; i++) {
        const tu_field *field = &record->fields.items[i];
        if (tu_choice_index(COMMON_FIELDS, field->name) < 0 &&
            tu_choice_index(writer->kind->fields, field->name) < 0 &&
            !tu_is_prepared_field(field->name) && says_something(field->tensor) &&
            tu_classes_intern(writer->lost_fields, field->name) < 0)
            return false;
    }
    return true;
}

bool tu_writer_put(tu_writer *writer, const tu_record *record)
{
    tu_item item;
    if (!describe(writer, record, &item))
        return false;
    const bool checks_keys = !writer->kind->takes_twins;
    if (checks_keys && tu_table_find(writer->keys, item.key, strlen(item.key)))
        return tu_fail("an earlier record has the same key, and would be overwritten; "
                       "taugment --copies gives each copy its own");
    return writer->kind->put(writer, &item) && note_lost_fields(writer, record) &&
           (!checks_keys || tu_table_put(writer->keys, item.key, strlen(item.key), 0));
}

bool tu_writer_finish(tu_writer *writer)
{
    tu_text *names = tu_text_new();
    if (!names || !writer->kind->finish(writer))
        return false;
    for (size_t i = 0; i < writer->lost_fields->list.count; i++)
        tu_text_printf(names, "%s%s", i ? ", " : "", writer->lost_fields->list.items[i].name);
    if (names->length > 0)
        tu_warn("%s cannot hold these fields, which were left out: %s", writer->kind->name,
                names->data);
    return true;
}

static bool write_bytes(const char *path, tu_bytes bytes)
{
    TU_SCOPE;
    tu_output *output = path && tu_make_parent_folders(path) ? tu_output_open(path, 0) : NULL;
    return output && tu_output_write(output, bytes.data, bytes.size) && tu_output_commit(output);
}

bool tu_write_text(const char *path, const tu_text *text)
{
    const char *string = tu_text_string(text);
    return string && write_bytes(path, (tu_bytes){(const unsigned char *)string, text->length});
}

const char *tu_item_path(const tu_writer *writer, const char *folder, bool by_split,
                         const char *key, const char *extension)
{
    const char *path = tu_join_path(writer->options->path, folder);
    if (by_split && writer->options->split)
        path = tu_join_path(path, writer->options->split);
    const char *name = tu_path_for_key("{key}", key, 0);
    return path && name ? tu_sprintf("%s/%s.%s", path, name, extension) : NULL;
}

bool tu_check_old_pictures(const tu_writer *writer, const tu_item *item, const char *folder,
                           bool by_split)
{
    static const char *const extensions[] = {"jpg",  "jpeg", "jpe",  "jfif", "png",  "tif",
                                             "tiff", "bmp",  "webp", "JPG",  "JPEG", "JPE",
                                             "JFIF", "PNG",  "TIF",  "TIFF", "BMP",  "WEBP"};
    if (writer->is_new || !item->picture)
        return true;
    TU_SCOPE;
    const char *stem = tu_item_path(writer, folder, by_split, item->key, "");
    const char *own = stem ? tu_sprintf("%s%s", stem, item->extension) : NULL;
    for (size_t i = 0; own && i < TU_COUNT(extensions); i++) {
        const char *other = tu_sprintf("%s%s", stem, extensions[i]);
        if (!other)
            return false;
        if (tu_is_file(other) && !tu_is_same_file(other, own))
            return tu_fail(
                "%s would stay beside the new .%s and get its boxes; remove it, or write "
                "to another folder",
                other, item->extension);
    }
    return own;
}

bool tu_write_pictures(const tu_writer *writer, const tu_item *item, const char *picture_folder,
                       const char *mask_folder, bool by_split)
{
    return (!item->picture ||
            write_bytes(tu_item_path(writer, picture_folder, by_split, item->key, item->extension),
                        tu_tensor_bytes(item->picture))) &&
           (!item->mask ||
            write_bytes(tu_item_path(writer, mask_folder, by_split, item->key, "png"),
                        tu_tensor_bytes(item->mask)));
}

bool tu_make_item_folder(const tu_writer *writer, const char *folder, bool by_split)
{
    const char *inside = tu_item_path(writer, folder, by_split, "key", "");
    return inside && tu_make_parent_folders(inside);
}

static void unlock(void *descriptor)
{
    close(*(const int *)descriptor);
}

bool tu_lock_dataset(const char *folder)
{
    const char *inside = folder ? tu_sprintf("%s/", folder) : NULL;
    int *descriptor = tu_alloc(1, sizeof *descriptor);
    if (!inside || !descriptor || !tu_make_parent_folders(inside))
        return false;
    *descriptor = open(inside, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (*descriptor < 0)
        return tu_fail_writing(inside);
    flock(*descriptor, LOCK_EX);
    return tu_defer(unlock, descriptor);
}

bool tu_item_flag(const tu_item *item, const char *field, int64_t row)
{
    const tu_tensor *flags = tu_record_get(item->record, field);
    return flags && flags->dtype != TU_TEXT && flags->count == item->count &&
           tu_real_at(flags, row) != 0;
}
