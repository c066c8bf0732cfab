/* Where a YOLO dataset's files go, and the numbers of its classes. */
#include <string.h>

#include "dataset/text_file.h"
#include "dataset/yolo_lines.h"
#include "dataset/yolo_parts.h"

typedef struct {
    tu_yolo_description old;
    TU_ARRAY(int64_t) numbers; /* Of each of the writer's classes, in the label files. */
    tu_table *written;         /* The label files, by their keys. */
    tu_yolo_lines *lines;
} yolo_writer;

static bool open_yolo(tu_writer *writer)
{
    const char *split = writer->options->split;
    yolo_writer *self = tu_alloc(1, sizeof *self);
    if (!self)
        return false;
    writer->state = self;
    self->written = tu_table_new();
    if (split && tu_is_any_of(split, TU_YOLO_NO_PARTS))
        return tu_fail_usage("a part of a YOLO dataset cannot be named %s", split);
    if (!self->written || !tu_array_scoped(&self->numbers) ||
        !tu_yolo_describe(writer->options, &self->old) ||
        !tu_yolo_check_parts(writer->options, &self->old))
        return false;
    self->lines = tu_yolo_lines_new(writer->options, &self->old);
    if (!self->lines)
        return false;
    /* In a new part, labels without names are those of the other parts. */
    return !split || !self->old.classes ||
           tu_classes_merge(writer->classes, self->old.classes, NULL);
}

/* The old classes, if any, and then the new ones; `numbers` gets the places of the writer's. */
static tu_classes *after_old_classes(const tu_writer *writer, const tu_classes *old,
                                     int64_t *numbers)
{
    tu_classes *classes = tu_classes_new();
    return classes && (!old || tu_classes_merge(classes, old, NULL)) &&
                   tu_classes_merge(classes, writer->classes, numbers)
               ? classes
               : NULL;
}

/* Label files get the numbers of the YAML that is there, which so stays true if the run fails. */
static bool number_classes(const tu_writer *writer)
{
    yolo_writer *self = writer->state;
    const size_t count = writer->classes->list.count;
    if (self->numbers.count == count)
        return true;
    TU_SCOPE;
    if (!tu_array_reserve(&self->numbers, count) ||
        (self->old.classes && !after_old_classes(writer, self->old.classes, self->numbers.items)))
        return false;
    for (size_t i = self->numbers.count; !self->old.classes && i < count; i++)
        self->numbers.items[i] = (int64_t)i;
    self->numbers.count = count;
    return true;
}

/* Readers find a label file by the last folder named images, so a key must not add one. */
static const char *without_images(const char *key)
{
    char *copy = tu_copy_string(key, strlen(key));
    for (char *at = copy; at;) {
        while (strncmp(at, "images/", 7) == 0)
            memmove(at, at + 7, strlen(at + 7) + 1);
        at = strchr(at, '/');
        at = at ? at + 1 : NULL;
    }
    return copy;
}

static bool put(tu_writer *writer, const tu_item *given)
{
    yolo_writer *self = writer->state;
    tu_item item = *given;
    item.key = without_images(given->key);
    if (!item.key || !number_classes(writer) ||
        !tu_check_old_pictures(writer, &item, "images", true))
        return false;
    if (tu_table_find(self->written, item.key, strlen(item.key)))
        return tu_fail("an earlier record is also written as %s, without the folder images",
                       item.key);
    const tu_text *lines = tu_yolo_lines_of(self->lines, &item, self->numbers.items);
    return lines && tu_write_pictures(writer, &item, "images", "masks", true) &&
           tu_write_text(tu_item_path(writer, "labels", true, item.key, "txt"), lines) &&
           tu_table_put(self->written, item.key, strlen(item.key), 0);
}

static const tu_samples *label_files(const tu_writer *writer)
{
    const char *split = writer->options->split;
    const char *folder = tu_join_path(writer->options->path, "labels");
    folder = split ? tu_join_path(folder, split) : folder;
    return folder ? tu_samples_below(folder, "txt", NULL) : NULL;
}

static bool is_written(const yolo_writer *self, const tu_sample *file)
{
    return tu_table_find(self->written, file->key, strlen(file->key));
}

/* Whether every label file of the dataset is from this run, so that the old YAML binds none. */
static bool replaces_all(const tu_writer *writer)
{
    TU_SCOPE;
    const tu_samples *files = writer->options->split ? NULL : label_files(writer);
    for (size_t i = 0; files && i < files->count; i++) {
        if (!is_written(writer->state, &files->items[i]))
            return false;
    }
    return files;
}

static bool renumber_file(const yolo_writer *self, const char *path, const int64_t *changes,
                          size_t count)
{
    TU_SCOPE;
    char *text = tu_read_text(path);
    const tu_text *lines = text ? tu_yolo_lines_revise(self->lines, text, changes, count) : NULL;
    return lines ? tu_write_text(path, lines) : tu_fail_in("%s", path);
}

/* Gives the writer's classes these numbers in the label files of this run. */
static bool renumber(const tu_writer *writer, const int64_t *numbers)
{
    const yolo_writer *self = writer->state;
    const size_t used = self->numbers.count;
    if (used == 0 || (!tu_yolo_lines_are_stale(self->lines) &&
                      memcmp(numbers, self->numbers.items, used * sizeof *numbers) == 0))
        return true;
    const size_t count = used + (self->old.classes ? self->old.classes->list.count : 0);
    int64_t *changes = tu_alloc(count, sizeof *changes);
    const tu_samples *files = changes ? label_files(writer) : NULL;
    for (size_t i = 0; files && i < used; i++)
        changes[self->numbers.items[i]] = numbers[i];
    for (size_t i = 0; files && i < files->count; i++) {
        if (is_written(self, &files->items[i]) &&
            !renumber_file(self, files->items[i].path, changes, count))
            return false;
    }
    return files;
}

/* The classes that are there by now, perhaps from another job, keep their numbers for as long as
 * any label file but this run's does. */
static bool settle(const tu_writer *writer, tu_yolo_description *now)
{
    const yolo_writer *self = writer->state;
    const bool is_whole = replaces_all(writer);
    const size_t count = writer->classes->list.count;
    int64_t *numbers = tu_alloc(count, sizeof *numbers);
    now->classes = numbers ? after_old_classes(writer, now->classes, numbers) : NULL;
    bool is_moved = false;
    for (size_t i = 0; now->classes && i < count; i++)
        is_moved |= numbers[i] != (int64_t)i;
    if (is_moved && is_whole)
        now->classes = after_old_classes(writer, NULL, numbers);
    return now->classes && tu_yolo_lines_settle(self->lines, is_whole, now) &&
           renumber(writer, numbers);
}

static bool finish(tu_writer *writer)
{
    const yolo_writer *self = writer->state;
    tu_yolo_description now = {0};
    if (!tu_make_item_folder(writer, "images", true) ||
        !tu_make_item_folder(writer, "labels", true) || !tu_lock_dataset(writer->options->path) ||
        !tu_yolo_describe(writer->options, &now) || !settle(writer, &now))
        return false;
    tu_yolo_lines_report(self->lines);
    return tu_yolo_write_yaml(writer->options, &now);
}

const tu_writer_kind tu_yolo_writer = {
    .name = "yolo", .fields = "crowd|keypoints", .open = open_yolo, .put = put, .finish = finish};
