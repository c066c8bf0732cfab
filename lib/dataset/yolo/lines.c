/* All lines of a dataset must have one form. A run writes plain boxes until something tells it
 * otherwise, and those lines are widened at the end. */
#include "dataset/yolo/lines.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/carried.h"
#include "dataset/yolo/members.h"
#include "dataset/yolo/object.h"
#include "io/text_file.h"

static const tu_loss lost_polygons = {"", " polygons became rectangles"};

struct tu_yolo_lines {
    const tu_write_options *options;
    const tu_yolo_description *old;
    tu_yolo_form old_form; /* With what its label files show. */
    tu_yolo_form form;     /* It has lines once an item has had objects. */
    bool has_bare_boxes;
    tu_yolo_members *members;
};

static bool add_label_files(tu_samples *files, const char *folder)
{
    const tu_samples *texts = tu_samples_if_any(folder, "txt");
    for (size_t i = 0; texts && i < texts->count; i++) {
        if (!tu_array_push(files, (tu_sample){.annotation = texts->items[i].path}))
            return false;
    }
    return texts;
}

/* The form of the label files that are in the folder, where the run's own are not yet. */
static bool survey_folder(const char *folder, const tu_yolo_description *description,
                          tu_yolo_form *form)
{
    TU_SCOPE;
    const tu_entries *entries = tu_is_folder(folder) ? tu_list_folder(folder) : NULL;
    tu_samples *files = tu_samples_new();
    if (!files || !add_label_files(files, tu_join_path(folder, "labels")))
        return false;
    for (size_t i = 0; entries && i < entries->count; i++) {
        const char *name = entries->items[i].name;
        if (tu_role_of_part(name) != TU_NO_PART &&
            !add_label_files(files, tu_join_path(tu_join_path(folder, name), "labels")))
            return false;
    }
    *form = description->form;
    const bool ok = tu_yolo_survey(files, form);
    form->doubt = NULL;
    return ok;
}

tu_yolo_lines *tu_yolo_lines_new(const tu_writer *writer, const tu_yolo_description *old)
{
    const tu_write_options *options = writer->options;
    tu_yolo_lines *self = tu_alloc(1, sizeof *self);
    if (!self)
        return NULL;
    *self = (tu_yolo_lines){options, old, .members = tu_yolo_members_new(writer->losses)};
    if (options->task >= 0 && options->task != TU_YOLO_POSE)
        self->form.task = (tu_yolo_task)options->task;
    return self->members &&
                   (options->replaces || survey_folder(options->path, old, &self->old_form))
               ? self
               : NULL;
}

static int64_t keypoint_count(const tu_item *item)
{
    const tu_tensor *points = tu_record_get(item->record, "keypoints");
    return points ? points->shape.dim[1] : 0;
}

static tu_yolo_task wanted_task(const tu_yolo_lines *self, const tu_item *item,
                                const tu_yolo_form *source)
{
    const tu_record *record = item->record;
    const bool has_outlines = tu_record_get(record, TU_POLYGONS) ||
                              tu_record_get(record, TU_RUNS) || tu_record_get(record, "masks");
    if (self->options->task >= 0 && self->options->task != TU_YOLO_POSE)
        return self->form.task;
    if (self->options->task < 0 && tu_yolo_has_outlines(source->task))
        return source->task;
    if (self->options->task < 0 && has_outlines && tu_yolo_has_outlines(self->old_form.task))
        return self->old_form.task;
    return keypoint_count(item) > 0 ? TU_YOLO_POSE : TU_YOLO_DETECT;
}

static bool settle_keypoints(tu_yolo_lines *self, int64_t count, const tu_yolo_form *source)
{
    const tu_yolo_keypoints *old = &self->old_form.keypoints;
    tu_yolo_keypoints *own = &self->form.keypoints;
    if (old->count > 0 && count != old->count)
        return tu_fail_fatal(
            "the objects have %" PRId64 " keypoints, but kpt_shape in %s has %" PRId64
            "; write to another folder",
            count, self->old->path ? self->old->path : self->options->path, old->count);
    if (own->count > 0 && count != own->count)
        return tu_fail("its objects have %" PRId64 " keypoints, but earlier ones %" PRId64, count,
                       own->count);
    if (own->count == 0)
        *own = (tu_yolo_keypoints){count,
                                   (old->count ? old : &source->keypoints)->numbers == 2 ? 2 : 3};
    return true;
}

static bool settle_task(tu_yolo_lines *self, const tu_item *item, const tu_yolo_form *source)
{
    const tu_yolo_task wanted = wanted_task(self, item, source);
    const tu_yolo_task task = self->form.task;
    if (wanted == TU_YOLO_DETECT || (item->count == 0 && task != TU_YOLO_DETECT))
        return true;
    if (task != TU_YOLO_DETECT && (wanted == TU_YOLO_POSE) != (task == TU_YOLO_POSE))
        return tu_fail_fatal("it is for %s, but earlier records for %s; --task chooses one",
                             tu_yolo_task_name(wanted), tu_yolo_task_name(task));
    if (wanted == TU_YOLO_POSE && !settle_keypoints(self, keypoint_count(item), source))
        return false;
    self->form.task = task == TU_YOLO_SEGMENT ? task : wanted;
    return true;
}

/* Unless they are asked for, only a copy keeps them: Ultralytics trains on no such lines. */
static bool settle_columns(tu_yolo_lines *self, const tu_item *item, const tu_yolo_form *source)
{
    const bool is_copy = self->options->task < 0;
    const bool has_scores = self->options->scores || (is_copy && source->has_scores &&
                                                      tu_record_get(item->record, "scores"));
    const bool has_tracks = is_copy && source->has_tracks && tu_record_get(item->record, TU_TRACKS);
    tu_yolo_form *form = &self->form;
    if (self->options->scores && item->count > 0 && !tu_record_get(item->record, "scores"))
        return tu_fail("it has no scores, which --scores needs");
    if (form->has_lines)
        return item->count == 0 ||
               (has_scores == form->has_scores && has_tracks == form->has_tracks) ||
               tu_fail_fatal("it and earlier records differ in having scores or tracks; --task "
                             "leaves those out");
    form->has_scores = has_scores;
    form->has_tracks = has_tracks;
    return true;
}

const tu_text *tu_yolo_lines_of(tu_yolo_lines *self, const tu_item *item, const int64_t *numbers)
{
    tu_yolo_form source;
    tu_text *lines = tu_text_new();
    if (!lines || !tu_yolo_members_note(self->members, item, &source) ||
        !settle_task(self, item, &source) || !settle_columns(self, item, &source))
        return NULL;
    self->form.has_lines |= item->count > 0;
    self->has_bare_boxes |= item->count > 0 && self->form.task == TU_YOLO_DETECT;
    for (int64_t i = 0; i < item->count; i++) {
        if (!tu_yolo_add_object(lines, &self->form, item, i, numbers[item->labels[i]]))
            return NULL;
        if (source.task == TU_YOLO_SEGMENT && self->form.task == TU_YOLO_OBB)
            tu_item_loses(item, &lost_polygons, NULL);
    }
    return lines;
}

const char *tu_yolo_lines_fields(const tu_yolo_lines *self)
{
#define WITH_COLUMNS(fields)                                                                       \
    {                                                                                              \
        fields, fields "|scores", fields "|" TU_TRACKS, fields "|scores|" TU_TRACKS                \
    }
#define ALWAYS "crowd|" TU_DATASET_ATTRIBUTES
    static const char *const fields[][4] = {
        WITH_COLUMNS(ALWAYS),
        WITH_COLUMNS(ALWAYS "|masks|" TU_POLYGONS "|" TU_RUNS),
        WITH_COLUMNS(ALWAYS "|masks|" TU_POLYGONS "|" TU_RUNS),
        WITH_COLUMNS(ALWAYS "|keypoints|" TU_FLIP_INDEX),
    };
    return fields[self->form.task][self->form.has_scores + 2 * self->form.has_tracks];
}

/* Plain boxes can become anything, and an oriented box is a polygon like any other. */
static bool can_become(const tu_yolo_lines *self, const tu_yolo_form *there)
{
    const tu_yolo_form *own = &self->form;
    if (own->task == there->task)
        return own->keypoints.count == there->keypoints.count &&
               own->keypoints.numbers == there->keypoints.numbers;
    if (self->options->task >= 0)
        return (int)there->task == self->options->task;
    return own->task == TU_YOLO_DETECT ||
           (own->task == TU_YOLO_OBB && there->task == TU_YOLO_SEGMENT);
}

static bool join_form(tu_yolo_lines *self, const tu_yolo_description *now)
{
    const char *path = self->options->path;
    tu_yolo_form *own = &self->form;
    tu_yolo_form there;
    if (!survey_folder(path, now, &there))
        return false;
    if (!there.has_lines && (own->has_lines || !there.declares_task))
        return true;
    /* Polygons that merely look like oriented boxes. */
    if (own->task == TU_YOLO_SEGMENT && there.task == TU_YOLO_OBB && !there.declares_task)
        there.task = TU_YOLO_SEGMENT;
    const char *task = tu_yolo_task_name(there.task);
    if (own->has_lines && !can_become(self, &there))
        return own->task == there.task ? tu_fail("%s has label files of another kpt_shape that "
                                                 "would stay; write to another folder",
                                                 path)
                                       : tu_fail("%s has label files for %s that would stay; write "
                                                 "to another folder, or with --task %s",
                                                 path, task, task);
    if (own->has_lines &&
        (own->has_scores != there.has_scores || own->has_tracks != there.has_tracks))
        return tu_fail(
            "the new label files and those in %s differ in having scores or tracks; write to "
            "another folder%s",
            path,
            there.has_scores || there.has_tracks ? ""
            : self->options->scores              ? ", or without --scores"
                                                 : ", or with --task, which leaves them out");
    *own = there;
    return true;
}

bool tu_yolo_lines_settle(tu_yolo_lines *self, bool replaces_all, tu_yolo_description *now)
{
    tu_yolo_form *form = &self->form;
    if (!replaces_all && !join_form(self, now))
        return false;
    if (self->options->task == TU_YOLO_POSE && form->task != TU_YOLO_POSE && self->has_bare_boxes)
        return tu_fail("--task pose needs keypoints, but no record has any");
    if (tu_yolo_lines_are_stale(self) && (form->has_scores || form->has_tracks))
        return tu_fail("the predictions are of different tasks; --task chooses one");
    return tu_yolo_members_settle(self->members, form, replaces_all, now);
}

bool tu_yolo_lines_are_stale(const tu_yolo_lines *self)
{
    return self->has_bare_boxes && self->form.task != TU_YOLO_DETECT;
}

static bool read_bare_box(const char *text, double box[4])
{
    char *end = NULL;
    for (int i = 0; i < 4; i++, text = end)
        box[i] = strtod(text, &end);
    return !*end;
}

const tu_text *tu_yolo_lines_revise(const tu_yolo_lines *self, char *text, const int64_t *changes,
                                    size_t count)
{
    tu_text *lines = tu_text_new();
    for (const char *line = NULL; lines && (line = tu_next_line(&text));) {
        char *rest = NULL;
        double box[4];
        const size_t number = strtoull(line, &rest, 10);
        if (number >= count)
            return tu_fail_null("it was changed by another program");
        tu_text_printf(lines, "%" PRId64, changes[number]);
        if (tu_yolo_lines_are_stale(self) && read_bare_box(rest, box))
            tu_yolo_add_bare_box(lines, &self->form, box);
        else
            tu_text_add(lines, rest, strlen(rest));
        tu_text_add(lines, "\n", 1);
    }
    return lines;
}
