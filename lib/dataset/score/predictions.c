/* YOLO's label files as detections. Saved predictions come without their pictures and often without
 * names, so the truth gives both the sizes and the classes. */
#include <string.h>

#include "core/log.h"
#include "dataset/score/state.h"
#include "dataset/yolo/yolo.h"
#include "io/text_file.h"

typedef struct {
    tu_scoring *scoring;
    tu_yolo_form form;
    tu_dataset dataset; /* It has only classes. */
    tu_tensor *names;   /* NULL unless the folder has its own. */
} predictions;

const char *tu_folder_of_predictions(const char *folder)
{
    const tu_entries *entries = tu_list_folder(folder);
    const char *labels = tu_join_path(folder, "labels");
    if (!entries || tu_entry_named(entries, "annotations.json|annotations|train"))
        return NULL;
    if (tu_is_folder(labels))
        return labels;
    /* A model that found nothing leaves an empty folder. */
    const bool is_empty = entries->count == 0 && strstr(folder, "labels");
    return is_empty || tu_yolo_has_loose_labels(folder, entries) ? folder : NULL;
}

static tu_samples *find_label_files(const char *labels)
{
    tu_samples *files = tu_samples_below(labels, "txt", NULL);
    size_t kept = 0;
    for (size_t i = 0; files && i < files->count; i++) {
        tu_sample file = files->items[i];
        const char *name = tu_base_name(file.key);
        file.annotation = file.path;
        if (strncmp(name, "README", 6) != 0 &&
            !tu_is_any_of(name, "classes|LICENSE|" TU_YOLO_SPLITS))
            files->items[kept++] = file;
    }
    if (files)
        files->count = kept;
    return files;
}

/* How many words the first line that has any has; else 0. */
static int64_t length_of_first_line(const tu_samples *files)
{
    for (size_t i = 0; i < files->count; i++) {
        TU_SCOPE;
        char *text = tu_read_head(files->items[i].path);
        char *line = tu_next_line(&text);
        tu_yolo_words *words = line && *line ? tu_alloc(1, sizeof *words) : NULL;
        if (words && tu_array_scoped(words) && tu_yolo_split_line(line, words))
            return (int64_t)words->count;
    }
    return 0;
}

/* The truth and --kind settle what the lines alone leave in doubt. */
static void expect_task(predictions *self, const tu_samples *files)
{
    enum { BOX_AND_SCORE = 6 };
    const tu_comparison comparison = self->scoring->comparison;
    const int64_t count = self->scoring->keypoint_count;
    tu_yolo_form *form = &self->form;
    if (comparison == TU_COMPARE_MASKS || comparison == TU_COMPARE_ORIENTED) {
        form->task = comparison == TU_COMPARE_MASKS ? TU_YOLO_SEGMENT : TU_YOLO_OBB;
        form->declares_task = true;
        return;
    }
    const int64_t length = count > 0 ? length_of_first_line(files) : 0;
    for (int64_t numbers = 3; length > 0 && numbers >= 2 && !form->declares_task; numbers--) {
        const int64_t more = length - BOX_AND_SCORE - numbers * count;
        if (more >= -1 && more <= 1) {
            *form =
                (tu_yolo_form){TU_YOLO_POSE,          {count, numbers},
                               form->has_scores,      form->has_tracks,
                               .declares_task = true, .declares_columns = form->declares_columns};
        }
    }
}

static bool find_form(predictions *self, const tu_tree *yaml, const tu_samples *files)
{
    tu_yolo_form *form = &self->form;
    if (!tu_yolo_read_form(yaml, form))
        return false;
    if (!form->declares_task)
        expect_task(self, files);
    tu_yolo_form expected = *form;
    if (!tu_yolo_survey(files, form))
        return false;
    /* A last number that is always 1 may be a track elsewhere, but detections need scores. */
    if (form->doubt && !form->has_scores && !form->declares_columns) {
        expected.has_scores = expected.declares_columns = true;
        *form = expected;
        if (!tu_yolo_survey(files, form))
            return false;
    }
    return form->has_scores || !form->has_lines ||
           tu_fail("its lines have no scores; twrite saves them with --scores, and Ultralytics "
                   "with save_conf=True");
}

static bool find_classes(predictions *self, const char *folder, const tu_tree *yaml)
{
    const tu_tree *listed = tu_tree_get(yaml, "names");
    const char *file = listed ? NULL : tu_yolo_find_names(folder);
    const tu_tensor *truths = self->scoring->classes;
    tu_classes *classes = listed ? tu_classes_from_yaml(listed)
                          : file ? tu_classes_load(file)
                                 : tu_classes_new();
    self->dataset.classes = classes;
    if (!classes || (!listed && !file))
        return classes && tu_classes_extend(classes, truths ? truths->count : self->form.classes);
    const tu_record *fields = tu_classes_record(classes);
    self->names = fields ? tu_record_get(fields, "classes") : NULL;
    return fields;
}

static bool add_file(const predictions *self, const tu_sample *file)
{
    TU_SCOPE;
    tu_scoring *scoring = self->scoring;
    tu_record *record = tu_record_new();
    int64_t index = 0;
    if (!record || !tu_record_set(record, "key", tu_tensor_string(file->key)) ||
        !tu_scoring_find_image(scoring, record, &index))
        return tu_fail_in("%s", file->path);
    if (index < 0)
        return true;
    const tu_scored_image *image = &scoring->images.items[index];
    if (image->height <= 0 || image->width <= 0)
        return tu_fail("%s: its numbers are fractions, but the truth does not tell the picture's "
                       "size",
                       file->path);
    const tu_loading loading = {&self->dataset, file, NULL, record, image->height, image->width};
    if (!tu_yolo_load_labels(&loading, &self->form))
        return false;
    return ((!self->names || tu_record_set(record, "classes", self->names)) &&
            tu_scoring_add_detections_to(scoring, record, index)) ||
           tu_fail_in("%s", file->path);
}

bool tu_scoring_read_predictions(tu_scoring *scoring, const char *folder, const char *labels,
                                 const tu_skipper *skipper)
{
    TU_SCOPE;
    predictions self = {scoring};
    const tu_entries *entries = tu_list_folder(folder);
    const tu_samples *files = entries ? find_label_files(labels) : NULL;
    const char *described = files ? tu_yolo_find_yaml(folder, entries) : NULL;
    const tu_tree *yaml = described ? tu_tree_from_yaml(described) : NULL;
    if (!files || (described && !yaml))
        return false;
    if (files->count == 0)
        tu_warn("%s has no label files, so nothing was detected", labels);
    if (!find_form(&self, yaml, files) || !find_classes(&self, folder, yaml))
        return tu_fail_in("%s", folder);
    for (size_t i = 0; i < files->count; i++) {
        if (!add_file(&self, &files->items[i]) && !tu_skips(skipper))
            return false;
    }
    return true;
}
