/* Where a YOLO dataset's files go, and the numbers of its classes. */
#include <string.h>

#include "dataset/write/placing.h"
#include "dataset/yolo/lines.h"
#include "dataset/yolo/parts.h"
#include "io/text_file.h"

typedef struct {
    tu_yolo_description old;
    TU_ARRAY(int64_t) numbers; /* Of each of the writer's classes, in the label files. */
    tu_yolo_lines *lines;
} yolo_writer;

static bool open_yolo(tu_writer *writer)
{
    const char *split = writer->options->split;
    yolo_writer *self = tu_alloc(1, sizeof *self);
    if (!self)
        return false;
    writer->state = self;
    if (split && tu_is_any_of(split, TU_YOLO_NO_PARTS))
        return tu_fail_usage("a part of a YOLO dataset cannot be named %s", split);
    if (!tu_array_scoped(&self->numbers) || !tu_yolo_describe(writer->options, &self->old) ||
        !tu_yolo_check_parts(writer, &self->old))
        return false;
    self->lines = tu_yolo_lines_new(writer, &self->old);
    if (!self->lines)
        return false;
    /* In a new part, labels without names are those of the other parts. */
    return !split || writer->options->replaces || !self->old.classes ||
           tu_classes_merge(writer->classes, self->old.classes, NULL);
}

static bool survey(const tu_writer *writer, tu_old_layout *old)
{
    tu_yolo_description now;
    return tu_yolo_describe(writer->options, &now) &&
           tu_note_old_parts(tu_yolo_old_samples(writer, &now), old);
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

/* Label files get the numbers of the YAML that is there, which are most likely the final ones. */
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

static bool put(tu_writer *writer, const tu_item *item)
{
    yolo_writer *self = writer->state;
    const char *part = tu_part_name(writer, item->part);
    if (*part && tu_is_any_of(part, TU_YOLO_NO_PARTS))
        return tu_fail_fatal("a part of a YOLO dataset cannot be named %s", part);
    const tu_text *lines = number_classes(writer) && tu_check_old_masks(writer, item)
                               ? tu_yolo_lines_of(self->lines, item, self->numbers.items)
                               : NULL;
    writer->fields = tu_yolo_lines_fields(self->lines);
    return lines && tu_write_sample(writer, item, lines);
}

/* Whether every label file of the dataset will be from this run, so that the old YAML binds none.
 */
static bool replaces_all(const tu_writer *writer, const tu_yolo_description *now,
                         const tu_old_samples *old)
{
    for (size_t i = 0; i < old->count; i++) {
        if (old->items[i].stays && old->items[i].listing)
            return false;
    }
    return !tu_yolo_has_other_parts(writer, now);
}

static bool revise_file(const tu_writer *writer, const char *stem, const int64_t *changes,
                        size_t count)
{
    TU_SCOPE;
    const yolo_writer *self = writer->state;
    const char *path = tu_sample_path(writer, "labels", stem, "txt");
    const char *pending = tu_transaction_pending(writer->transaction, path);
    char *text = pending ? tu_read_text(pending) : NULL;
    const tu_text *lines = text ? tu_yolo_lines_revise(self->lines, text, changes, count) : NULL;
    return lines ? tu_write_text(writer, path, lines) : tu_fail_in("%s", stem);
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
    for (size_t i = 0; changes && i < used; i++)
        changes[self->numbers.items[i]] = numbers[i];
    for (size_t i = 0; changes && i < writer->samples.count; i++) {
        if (!revise_file(writer, writer->samples.items[i].stem, changes, count))
            return false;
    }
    return changes;
}

/* A file of names must not go on telling the old numbers. */
static bool rewrite_names(const tu_writer *writer, const char *path, const tu_classes *classes)
{
    tu_text *text = tu_text_new();
    for (size_t i = 0; text && i < classes->list.count; i++) {
        const char *name = classes->list.items[i].name;
        if (strpbrk(name, "\r\n"))
            return tu_fail("%s cannot hold the class '%s'", path, name);
        tu_text_printf(text, "%s\n", name);
    }
    return tu_write_text(writer, path, text);
}

/* The classes that are there by now, perhaps from another job, keep their numbers for as long as
 * any label file but this run's does, or another layout's file of names tells them. */
static bool settle(const tu_writer *writer, tu_yolo_description *now, bool is_whole)
{
    const yolo_writer *self = writer->state;
    const size_t count = writer->classes->list.count;
    int64_t *numbers = tu_alloc(count, sizeof *numbers);
    now->classes = numbers ? after_old_classes(writer, now->classes, numbers) : NULL;
    bool is_moved = writer->options->replaces || (writer->reads_itself && writer->last_classes);
    for (size_t i = 0; now->classes && i < count; i++)
        is_moved |= numbers[i] != (int64_t)i;
    const char *names = tu_yolo_find_names(writer->options->path);
    if (now->classes && is_moved && is_whole && !(names && writer->foreign)) {
        now->classes = after_old_classes(writer, NULL, numbers);
        if (now->classes && names && !rewrite_names(writer, names, now->classes))
            return false;
    }
    return now->classes && tu_yolo_lines_settle(self->lines, is_whole, now) &&
           renumber(writer, numbers);
}

/* Ultralytics keeps the labels in a cache, which it trusts while the files' total size stays. */
static bool remove_caches(const tu_writer *writer)
{
    const char *folder = tu_join_path(writer->options->path, "labels");
    const tu_entries *entries = tu_list_folder(folder);
    for (size_t i = 0; entries && i < entries->count; i++) {
        const char *name = entries->items[i].name;
        if (!entries->items[i].is_folder && tu_has_extension(name, "cache") &&
            !tu_transaction_remove(writer->transaction, tu_join_path(folder, name)))
            return false;
    }
    return entries && tu_transaction_remove(writer->transaction, tu_sprintf("%s.cache", folder));
}

static bool finish(tu_writer *writer)
{
    tu_yolo_description now = {0};
    tu_old_samples *old =
        tu_yolo_describe(writer->options, &now) ? tu_yolo_old_samples(writer, &now) : NULL;
    if (!old || !tu_settle_old_samples(writer, old) || !tu_make_part_folders(writer, "images") ||
        !tu_make_part_folders(writer, "labels") ||
        !settle(writer, &now, replaces_all(writer, &now, old)))
        return false;
    return remove_caches(writer) && tu_yolo_write_yaml(writer, &now, old);
}

const tu_writer_kind tu_yolo_writer = {.name = "yolo",
                                       .fields = "",
                                       .picture_folder = "images",
                                       .mask_folder = "masks",
                                       .annotation_folder = "labels",
                                       .annotation_extension = "txt",
                                       .open = open_yolo,
                                       .survey = survey,
                                       .put = put,
                                       .finish = finish};
