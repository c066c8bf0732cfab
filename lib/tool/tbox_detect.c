/* tbox detect: a record with a detector's outputs becomes a sample with its objects. */
#include <inttypes.h>
#include <string.h>

#include "core/carried.h"
#include "core/detected.h"
#include "core/intern.h"
#include "dataset/yolo/carried.h"
#include "op/batch.h"
#include "op/box/fields.h"
#include "op/box/size.h"
#include "op/image/trace.h"
#include "op/mask/outlines.h"
#include "run/pipeline.h"
#include "tool/model_note.h"
#include "tool/tbox_outputs.h"

/* In the order of the heads, and of tu_extras. */
#define TASKS_OF_HEADS "detect|segment|pose|obb"
static const tu_yolo_task tasks_of_extras[] = {TU_YOLO_DETECT, TU_YOLO_SEGMENT, TU_YOLO_OBB,
                                               TU_YOLO_POSE};
static const char *const head_names[] = {"yolo", "yolo-seg", "yolo-pose", "yolo-obb", "end2end"};

/* Some outputs would pass for another head's, but the metadata know. */
static bool check_head(tu_head head, const tu_tree *note)
{
    const char *layer = tu_tree_text(note, "head");
    const char *task = tu_tree_text(note, "task");
    const char *is_finished = tu_tree_text(note, "end2end");
    if (layer && strcmp(layer, "RTDETRDecoder") == 0)
        return tu_fail("the model is Ultralytics' RT-DETR, for which there is no --head");
    const int said = is_finished && tu_choice_index("True|true", is_finished) >= 0 ? TU_HEAD_END2END
                     : task ? tu_choice_index(TASKS_OF_HEADS, task)
                            : -1;
    /* An export with suppression inside gives finished rows too, but does not say so. */
    return said < 0 || said == (int)head || head >= TU_HEAD_END2END ||
           tu_fail("the model's metadata ask for --head %s", head_names[said]);
}

static bool find_keypoint_shape(const tu_tree *note, int64_t shape[2])
{
    enum { MOST_KEYPOINTS = 1 << 16 };
    const tu_tree *list = NULL;
    if (!tu_model_note_literal(note, "kpt_shape", &list))
        return false;
    return !list ||
           (list->count == 2 && list->span == 3 && tu_parse_int(list[1].text, &shape[0]) &&
            tu_parse_int(list[2].text, &shape[1]) && shape[0] > 0 && shape[0] <= MOST_KEYPOINTS &&
            (shape[1] == 2 || shape[1] == 3)) ||
           tu_fail("kpt_shape in the model's metadata is not [K, 2] or [K, 3]");
}

/* It is NULL if nothing names them. */
static bool find_classes(const tu_tbox *self, const tu_tree *note, const tu_classes **classes)
{
    const tu_tree *names = NULL;
    *classes = self->classes;
    if (self->classes)
        return true;
    if (!tu_model_note_literal(note, "names", &names))
        return tu_fail_in("give --classes");
    if (names && !(*classes = tu_classes_from_yaml(names)))
        return tu_fail_in("give --classes: the names in the model's metadata");
    if (*classes && (*classes)->list.count == 0)
        *classes = NULL;
    return true;
}

static bool check_classes(const tu_tbox *self, const tu_classes *classes,
                          const tu_candidates *found)
{
    const char *source = self->classes ? self->classes_path : "the model's metadata";
    const char *advice = self->classes ? "" : "; --classes gives the right ones";
    const int64_t count = (int64_t)classes->list.count;
    if (found->classes > 0 && found->classes != count)
        return tu_fail("the outputs are for %" PRId64 " classes%s, but there are %" PRId64
                       " names in %s%s",
                       found->classes, self->head == TU_HEAD_DETR ? " and for no object" : "",
                       count, source, advice);
    for (int64_t i = 0; i < found->count; i++) {
        if (found->items[i].label >= count)
            return tu_fail("an object is of class %" PRId64 ", but there are %" PRId64
                           " names in %s%s",
                           found->items[i].label, count, source, advice);
    }
    return true;
}

/* Classes that the sample's dataset has too keep its ids, which COCO's results are scored by. */
static const tu_classes *with_ids_of(const tu_record *sample, const tu_classes *classes)
{
    if (classes->has_ids || !tu_record_get(sample, "class_ids") ||
        !tu_record_get(sample, "classes"))
        return classes;
    const tu_classes *known = tu_classes_as_listed(sample);
    tu_classes *numbered = known ? tu_classes_new() : NULL;
    if (!numbered)
        return NULL;
    int64_t spare = tu_min(known->largest_id, INT64_MAX / 2);
    for (size_t i = 0; i < classes->list.count; i++) {
        const char *name = classes->list.items[i].name;
        const int64_t place =
            tu_classes_find(numbered, name) < 0 ? tu_classes_find(known, name) : -1;
        if (!tu_classes_add(numbered, name, place < 0 ? ++spare : known->list.items[place].id))
            return NULL;
    }
    numbered->has_ids = true;
    return numbered;
}

static bool is_stale(const tu_record *record, const tu_words *outputs, const char *name)
{
    return tu_is_box_field(name) || tu_words_have(outputs, name) ||
           tu_is_beside_sample(record, name) ||
           tu_choice_index("x|label|mask|classes|class_ids|" TU_DATASET_ATTRIBUTES
                           "|" TU_TRACE_FIELDS,
                           name) >= 0;
}

/* Whether `image` is still the picture in whose pixels the objects will be. */
static bool has_original(const tu_record *record, const tu_frames *frames)
{
    tu_size size;
    if (!tu_record_get(record, TU_TRANSFORM) || !tu_record_get(record, TU_SOURCE_SIZE))
        return true;
    bool has_moved = false;
    for (size_t i = 0; i < TU_COUNT(frames->back.at); i++)
        has_moved |= frames->back.at[i] != TU_IDENTITY.at[i];
    return (!has_moved || tu_has_result_beside(record)) &&
           tu_picture_size(record, &size.height, &size.width) &&
           size.height == frames->picture.height && size.width == frames->picture.width;
}

/* Leaves the picture, or its size, and what is neither about objects nor about the model. */
static bool clear_sample(tu_record *record, const tu_words *outputs, const tu_frames *frames)
{
    const tu_record *old = tu_record_move(record);
    record->from.model = tu_intern(TU_DETECTED_NOTE);
    if (!old || !record->from.model)
        return false;
    const bool keeps_picture = has_original(old, frames);
    for (size_t i = 0; i < old->fields.count; i++) {
        const tu_field *field = &old->fields.items[i];
        const bool is_picture = tu_choice_index("image|size", field->name) >= 0;
        if ((is_picture ? keeps_picture : !is_stale(old, outputs, field->name)) &&
            !tu_record_add(record, field->name, field->tensor))
            return false;
    }
    return frames->picture.height == 0 || tu_tells_size(record) ||
           tu_record_set(record, "size", tu_tensor_from(TU_I64, TU_SHAPE(2), &frames->picture));
}

/* As in a YOLO dataset, so that twrite and the other tools know the task. */
static bool describe_task(tu_record *record, const tu_tree *note, const tu_classes *classes,
                          const tu_candidates *found)
{
    tu_yolo_form form = {tasks_of_extras[found->extras]};
    const tu_tree *names = NULL;
    const tu_tree *yaml = NULL;
    if (form.task == TU_YOLO_POSE) {
        form.keypoints = (tu_yolo_keypoints){found->extra_count / found->keypoint_numbers,
                                             found->keypoint_numbers};
        if (classes && !tu_model_note_literal(note, "kpt_names", &names))
            return false;
    }
    if (names &&
        !(yaml = tu_tree_from_yaml_text(tu_sprintf("kpt_names: %s", tu_tree_json_of(names)))))
        return false;
    tu_classes *unnamed = tu_classes_new();
    tu_yolo_carried carried;
    return unnamed && tu_yolo_carry(yaml, &form, classes ? classes : unnamed, &carried) &&
           tu_yolo_add_carried(record, &carried);
}

static bool name_classes(tu_record *record, const tu_classes *classes)
{
    const tu_record *fields = tu_classes_record(classes);
    for (size_t i = 0; fields && i < fields->fields.count; i++) {
        if (!tu_record_set(record, fields->fields.items[i].name, fields->fields.items[i].tensor))
            return false;
    }
    const char *namesakes = fields ? tu_classes_namesakes(classes) : NULL;
    return namesakes && tu_note_namesakes(record, namesakes);
}

static bool detect(const tu_call *call, tu_record *record)
{
    const tu_tbox *self = call->state;
    tu_raw_outputs raw = {self->head};
    const tu_tree *note = NULL;
    const tu_classes *classes = NULL;
    if (!tu_read_model_note(record, &note) || !check_head(self->head, note) ||
        !find_classes(self, note, &classes) || !find_keypoint_shape(note, raw.keypoint_shape))
        return false;
    raw.classes = classes ? (int64_t)classes->list.count : 0;
    tu_words outputs;
    tu_frames frames;
    tu_candidates found;
    if (!tu_find_output_fields(call, record, note, &outputs) ||
        !tu_find_frames(call, record, &outputs, &frames) ||
        !tu_sort_outputs(call, record, &outputs, &frames, &raw) ||
        !tu_read_head_outputs(&raw, self->score_above, &found))
        return false;
    if (classes &&
        (!check_classes(self, classes, &found) || !(classes = with_ids_of(record, classes))))
        return false;
    return clear_sample(record, &outputs, &frames) &&
           tu_set_detections(record, &raw, &found, &frames) &&
           describe_task(record, note, classes, &found) &&
           (!classes || name_classes(record, classes));
}

/* One picture's outputs have a table of two axes. */
static bool is_batch(const tu_record *record, const tu_words *outputs)
{
    int least = TU_MAX_RANK;
    for (size_t i = 0; i < outputs->count; i++) {
        const int rank = tu_record_get(record, outputs->items[i])->shape.rank;
        least = rank >= 2 && rank < least ? rank : least;
    }
    return least == 3;
}

/* Pictures differ in their numbers of objects, and later verbs take one at a time. */
static bool split_batch(const tu_call *call, tu_record *record)
{
    const tu_tree *note = NULL;
    tu_words outputs;
    if (!tu_read_model_note(record, &note) || !tu_find_output_fields(call, record, note, &outputs))
        return false;
    if (!is_batch(record, &outputs))
        return tu_emit(call, record);
    tu_batch_split batch;
    if (!tu_batch_plan_split(record, &outputs, &batch))
        return false;
    if (batch.rows > 1 && tu_record_key(record))
        return tu_fail("%.60s is %s, which would be the outputs for %" PRId64
                       " pictures of one key; "
                       "is tnet missing, or tbatch --split?",
                       outputs.items[0],
                       TU_SHAPE_TEXT(&tu_record_get(record, outputs.items[0])->shape), batch.rows);
    for (int64_t row = 0; row < batch.rows; row++) {
        TU_SCOPE;
        if (!tu_emit(call, tu_batch_row(&batch, row)))
            return false;
    }
    return true;
}

bool tu_tbox_setup_detect(tu_stage *stage)
{
    tu_tbox *self = stage->state;
    stage->hooks = (tu_hooks){.push = split_batch, .map_emitted = detect};
    if (self->classes_path && !(self->classes = tu_classes_load(self->classes_path)))
        return false;
    return !self->classes || self->classes->list.count > 0 ||
           tu_fail("%s names no class", self->classes_path);
}
