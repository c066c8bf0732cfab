/* YOLO, by Ultralytics' rules: it refuses a picture if any of its numbers is outside 0 to 1. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/log.h"
#include "dataset/text_file.h"
#include "dataset/yolo_yaml.h"

typedef struct {
    tu_yolo_description old;
    TU_ARRAY(int64_t) numbers; /* Of each of the writer's classes, in the label files. */
    tu_table *written;         /* The label files, by their keys. */
    int64_t keypoints;         /* For each object; -1 until one has been seen. */
    int64_t crowds;
    int64_t outside;
    int64_t clipped;
    int64_t hidden_points;
    int64_t occluded_points;
} yolo_writer;

static bool open_yolo(tu_writer *writer)
{
    const char *split = writer->options->split;
    yolo_writer *self = tu_alloc(1, sizeof *self);
    if (!self)
        return false;
    writer->state = self;
    self->keypoints = -1;
    self->written = tu_table_new();
    if (split && tu_is_any_of(split, TU_YOLO_NO_PARTS))
        return tu_fail_usage("a part of a YOLO dataset cannot be named %s", split);
    if (!self->written || !tu_array_scoped(&self->numbers) ||
        !tu_yolo_describe(writer->options, &self->old) ||
        !tu_yolo_check_parts(writer->options, &self->old))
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

/* Ten decimals bring every pixel coordinate back. */
static void add_fraction(tu_text *line, double value)
{
    tu_text_printf(line, " %.10f", value);
    while (!line->failed && line->data[line->length - 1] == '0')
        line->length--;
    if (!line->failed && line->data[line->length - 1] == '.')
        line->length--;
}

static void add_keypoints(yolo_writer *self, tu_text *line, const tu_item *item, int64_t row)
{
    const tu_tensor *all = tu_record_get(item->record, "keypoints");
    for (int64_t k = 0; all && k < self->keypoints; k++) {
        const float *point = (const float *)all->data + 3 * (row * self->keypoints + k);
        const double x = (double)point[0] / (double)item->width;
        const double y = (double)point[1] / (double)item->height;
        const bool is_inside = x >= 0 && x <= 1 && y >= 0 && y <= 1;
        self->hidden_points += !is_inside && point[2] != 0;
        /* Where there is no place for the visibility, zeros mean that a point is missing. */
        const bool has_visibility = self->old.keypoints.numbers != 2;
        const bool is_given = is_inside && (has_visibility || point[2] != 0);
        self->occluded_points += !has_visibility && is_given && point[2] != 2;
        add_fraction(line, is_given ? x : 0);
        add_fraction(line, is_given ? y : 0);
        if (has_visibility)
            tu_text_printf(line, " %g", is_inside ? point[2] : 0);
    }
}

static void add_object(yolo_writer *self, tu_text *lines, const tu_item *item, int64_t row)
{
    double edges[4];
    bool is_outside = false;
    bool is_clipped = false;
    for (int i = 0; i < 4; i++) {
        const double edge = item->boxes[4 * row + i] / (double)(i % 2 ? item->height : item->width);
        edges[i] = fmin(fmax(edge, 0), 1);
        is_clipped |= edges[i] != edge;
    }
    for (int axis = 0; axis < 2; axis++) {
        const float *box = item->boxes + 4 * row + axis;
        const float extent = (float)(axis ? item->height : item->width);
        /* A box of no size may lie on the picture's edge; another must reach inside. */
        is_outside |=
            box[0] == box[2] ? box[0] < 0 || box[0] > extent : edges[axis + 2] <= edges[axis];
    }
    const bool is_crowd = tu_item_flag(item, "crowd", row);
    self->crowds += is_crowd;
    self->outside += !is_crowd && is_outside;
    if (is_crowd || is_outside)
        return;
    self->clipped += is_clipped;
    tu_text_printf(lines, "%" PRId64, self->numbers.items[item->labels[row]]);
    add_fraction(lines, (edges[0] + edges[2]) / 2);
    add_fraction(lines, (edges[1] + edges[3]) / 2);
    add_fraction(lines, edges[2] - edges[0]);
    add_fraction(lines, edges[3] - edges[1]);
    add_keypoints(self, lines, item, row);
    tu_text_add(lines, "\n", 1);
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

static bool check_keypoints(int64_t each, const tu_yolo_description *old)
{
    return each <= 0 || old->keypoints.count == 0 || each == old->keypoints.count ||
           tu_fail("the objects have %" PRId64 " keypoints, but kpt_shape in %s has %" PRId64
                   "; write to another folder",
                   each, old->path, old->keypoints.count);
}

static bool put(tu_writer *writer, const tu_item *given)
{
    yolo_writer *self = writer->state;
    tu_item item = *given;
    item.key = without_images(given->key);
    const tu_tensor *points = tu_record_get(item.record, "keypoints");
    const int64_t each = points && item.count > 0 ? points->shape.dim[1] : 0;
    if (!item.key || !check_keypoints(each, &self->old) || !number_classes(writer) ||
        !tu_check_old_pictures(writer, &item, "images", true))
        return false;
    if (tu_table_find(self->written, item.key, strlen(item.key)))
        return tu_fail("an earlier record is also written as %s, without the folder images",
                       item.key);
    if (item.count > 0 && self->keypoints >= 0 && each != self->keypoints)
        return tu_fail("its objects have %" PRId64 " keypoints, but earlier ones %" PRId64, each,
                       self->keypoints);
    if (item.count > 0)
        self->keypoints = each;
    tu_text *lines = tu_text_new();
    for (int64_t i = 0; lines && i < item.count; i++)
        add_object(self, lines, &item, i);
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

static bool renumber_file(const char *path, const int64_t *changes, size_t count)
{
    TU_SCOPE;
    char *text = tu_read_text(path);
    tu_text *lines = text ? tu_text_new() : NULL;
    for (const char *line = NULL; lines && (line = tu_next_line(&text));) {
        char *rest = NULL;
        const size_t number = strtoull(line, &rest, 10);
        if (number >= count)
            return tu_fail("%s was changed by another program", path);
        if (*line)
            tu_text_printf(lines, "%" PRId64 "%s\n", changes[number], rest);
    }
    return lines && tu_write_text(path, lines);
}

/* Gives the writer's classes these numbers in the label files of this run. */
static bool renumber(const tu_writer *writer, const int64_t *numbers)
{
    const yolo_writer *self = writer->state;
    const size_t used = self->numbers.count;
    if (used == 0 || memcmp(numbers, self->numbers.items, used * sizeof *numbers) == 0)
        return true;
    const size_t count = used + (self->old.classes ? self->old.classes->list.count : 0);
    int64_t *changes = tu_alloc(count, sizeof *changes);
    const tu_samples *files = changes ? label_files(writer) : NULL;
    for (size_t i = 0; files && i < used; i++)
        changes[self->numbers.items[i]] = numbers[i];
    for (size_t i = 0; files && i < files->count; i++) {
        if (is_written(self, &files->items[i]) &&
            !renumber_file(files->items[i].path, changes, count))
            return false;
    }
    return files;
}

/* The classes that are there by now, perhaps from another job, keep their numbers for as long as
 * any label file but this run's does. */
static bool settle_classes(const tu_writer *writer, tu_yolo_description *now)
{
    const size_t count = writer->classes->list.count;
    int64_t *numbers = tu_alloc(count, sizeof *numbers);
    now->classes = numbers ? after_old_classes(writer, now->classes, numbers) : NULL;
    bool is_moved = false;
    for (size_t i = 0; now->classes && i < count; i++)
        is_moved |= numbers[i] != (int64_t)i;
    if (is_moved && replaces_all(writer))
        now->classes = after_old_classes(writer, NULL, numbers);
    return now->classes && renumber(writer, numbers);
}

static bool settle_keypoints(const tu_writer *writer, tu_yolo_description *now)
{
    const yolo_writer *self = writer->state;
    if (!check_keypoints(self->keypoints, now))
        return false;
    if (self->keypoints > 0)
        now->keypoints =
            (tu_yolo_keypoints){self->keypoints, self->old.keypoints.numbers == 2 ? 2 : 3};
    if (self->keypoints != 0 || now->keypoints.count == 0)
        return true;
    if (replaces_all(writer))
        now->keypoints = (tu_yolo_keypoints){0};
    else
        tu_warn("the new objects lack the keypoints of kpt_shape in %s", now->path);
    return true;
}

static void report(const yolo_writer *self)
{
    if (self->crowds > 0)
        tu_warn("yolo cannot hold crowds: %" PRId64 " boxes were left out", self->crowds);
    if (self->outside > 0)
        tu_warn("%" PRId64 " boxes were left out, being outside their pictures or of negative size",
                self->outside);
    if (self->clipped > 0)
        tu_warn("%" PRId64 " boxes were clipped to their pictures", self->clipped);
    if (self->hidden_points > 0)
        tu_warn("%" PRId64 " keypoints outside their pictures were left out", self->hidden_points);
    if (self->occluded_points > 0)
        tu_warn("%" PRId64 " keypoints became visible, as kpt_shape in %s has no visibility",
                self->occluded_points, self->old.path);
}

static bool finish(tu_writer *writer)
{
    tu_yolo_description now = {0};
    if (!tu_make_item_folder(writer, "images", true) ||
        !tu_make_item_folder(writer, "labels", true) || !tu_lock_dataset(writer->options->path) ||
        !tu_yolo_describe(writer->options, &now) || !settle_keypoints(writer, &now) ||
        !settle_classes(writer, &now))
        return false;
    report(writer->state);
    return tu_yolo_write_yaml(writer->options, &now);
}

const tu_writer_kind tu_yolo_writer = {
    .name = "yolo", .fields = "crowd|keypoints", .open = open_yolo, .put = put, .finish = finish};
