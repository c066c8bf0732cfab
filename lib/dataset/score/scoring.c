#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/carried.h"
#include "core/log.h"
#include "dataset/score/state.h"
#include "op/box/fields.h"

static void destroy(void *object)
{
    tu_scoring *scoring = object;
    for (size_t i = 0; i < scoring->blocks.count; i++)
        free(scoring->blocks.items[i]);
    free(scoring->blocks.items);
    free(scoring->truth.items);
    free(scoring->found.items);
    free(scoring->images.items);
    tu_release(scoring->thumbnails);
    tu_release(scoring->keys);
    tu_release(scoring->aliases);
    tu_release(scoring->spared);
    tu_release(scoring->ids);
    tu_release(scoring->parts);
    tu_release(scoring->class_names);
    tu_release(scoring->classes);
    tu_release(scoring->class_ids);
    tu_release(scoring->strangers);
    tu_release(scoring->known);
    tu_release(scoring->last_classes);
}

tu_scoring *tu_scoring_new(const tu_scoring_options *options)
{
    tu_scoring *scoring = tu_object_new(sizeof *scoring, destroy);
    if (!scoring)
        return NULL;
    scoring->options = *options;
    scoring->comparison = options->evaluation.comparison;
    scoring->keys = tu_retain(tu_dict_new());
    scoring->aliases = tu_retain(tu_dict_new());
    scoring->spared = tu_retain(tu_dict_new());
    scoring->ids = tu_retain(tu_dict_new());
    scoring->class_names = tu_retain(tu_dict_new());
    scoring->parts = tu_retain(tu_classes_new());
    scoring->strangers = tu_retain(tu_classes_new());
    scoring->known = tu_retain(tu_classes_new());
    return scoring->keys && scoring->aliases && scoring->spared && scoring->ids &&
                   scoring->class_names && scoring->parts && scoring->strangers && scoring->known
               ? scoring
               : NULL;
}

void *tu_scoring_keep(tu_scoring *scoring, size_t size)
{
    if (!tu_array_reserve(&scoring->blocks, scoring->blocks.count + 1))
        return NULL;
    void *block = calloc(1, size ? size : 1);
    return block ? scoring->blocks.items[scoring->blocks.count++] = block : tu_out_of_memory(size);
}

bool tu_scoring_keep_string(tu_scoring *scoring, const char **string)
{
    if (!*string)
        return true;
    const size_t size = strlen(*string) + 1;
    char *copy = tu_scoring_keep(scoring, size);
    *string = copy ? memcpy(copy, *string, size) : NULL;
    return copy;
}

bool tu_scoring_note_keypoints(tu_scoring *scoring, int64_t count, bool is_truth)
{
    if (count == 0)
        return tu_fail("there are no keypoints%s",
                       is_truth ? "; of COCO's files, name person_keypoints_PART.json" : "");
    if (scoring->keypoint_count == 0)
        scoring->keypoint_count = count;
    return count == scoring->keypoint_count ||
           tu_fail("objects have %" PRId64 " keypoints here, but %" PRId64 " in the truth%s", count,
                   scoring->keypoint_count, is_truth ? " before" : "");
}

bool tu_scoring_add_truth(tu_scoring *scoring, const tu_record *record)
{
    tu_tensor *names = tu_class_names_in(record);
    tu_tensor *ids = tu_record_get(record, "class_ids");
    if (ids && !(names && ids->count == names->count && tu_is_integer(ids->dtype)))
        ids = NULL;
    if (names && scoring->images.count == 0 && !scoring->classes &&
        !tu_scoring_name_classes(scoring, names, ids))
        return false;
    const char *part = tu_part_of_record(record);
    if (!tu_scoring_takes_part(scoring, part))
        return tu_classes_intern(scoring->parts, part) >= 0 &&
               tu_scoring_spare(scoring, tu_record_key(record), part);
    tu_scored_image image = {.key = tu_record_key(record)};
    if (image.key && tu_dict_find(scoring->keys, image.key, strlen(image.key)))
        return tu_fail("the truth has this key twice");
    return tu_id_of_record(record, &image.id) &&
           tu_scoring_add_objects(scoring, record, true, (int64_t)scoring->images.count, &image) &&
           tu_scoring_note_picture(scoring, record, &image) &&
           tu_scoring_add_image(scoring, image, part);
}

/* The record with the chosen field in the place of what is compared. */
static const tu_record *with_chosen(const tu_scoring *scoring, const tu_record *record)
{
    tu_words names;
    if (!tu_record_select(record, &scoring->options.fields, &names))
        return NULL;
    if (names.count > 1)
        return tu_fail_usage_null("-f names %zu fields, but only one can be scored", names.count);
    if (strcmp(names.items[0], "boxes") == 0)
        return record;
    if (scoring->comparison == TU_COMPARE_MASKS &&
        tu_choice_index(TU_POLYGONS "|" TU_RUNS, names.items[0]) >= 0) {
        tu_record *outlined = tu_record_copy(record);
        return outlined && tu_record_remove(outlined, "masks") ? outlined : NULL;
    }
    tu_tensor *chosen = tu_record_get(record, names.items[0]);
    const bool needs_siblings = scoring->comparison != TU_COMPARE_BOXES ||
                                !tu_record_get(record, "boxes") ||
                                (chosen->shape.rank == 2 && chosen->shape.dim[1] == 4);
    tu_record *copy = tu_record_copy(record);
    for (size_t i = 0; copy && !needs_siblings && i < record->fields.count; i++) {
        const char *name = record->fields.items[i].name;
        if (tu_is_box_field(name) && !tu_record_remove(copy, name))
            return NULL;
    }
    return copy && tu_record_set(copy, tu_compared_field(scoring->comparison), chosen) ? copy
                                                                                       : NULL;
}

bool tu_scoring_add_detections_to(tu_scoring *scoring, const tu_record *record, int64_t index)
{
    if (scoring->options.fields.count > 0)
        record = with_chosen(scoring, record);
    tu_scored_image *image = &scoring->images.items[index];
    if (!record || !tu_scoring_add_objects(scoring, record, false, index, image))
        return false;
    image->is_covered = true;
    return (!tu_class_names_in(record) || tu_scoring_note_known(scoring, record)) &&
           tu_scoring_note_picture(scoring, record, image);
}

bool tu_scoring_add_detections(tu_scoring *scoring, const tu_record *record)
{
    int64_t index = 0;
    return tu_scoring_find_image(scoring, record, &index) &&
           (index < 0 || tu_scoring_add_detections_to(scoring, record, index));
}

static bool mask_of(const tu_instance *instance, tu_rle *mask)
{
    const tu_mask_source *source = instance->source;
    *mask = source->mask;
    if (!source->annotation)
        return true;
    const tu_coco_image *image = &source->coco->images.items[source->annotation->image];
    return tu_coco_mask(source->coco, source->annotation, image->height, image->width, mask);
}

tu_instances tu_scoring_instances(const tu_scoring *scoring, const tu_instance_list *list)
{
    return (tu_instances){list->items, (int64_t)list->count,
                          scoring->comparison == TU_COMPARE_MASKS ? mask_of : NULL};
}

static bool choose_sigmas(tu_scoring *scoring)
{
    /* Nose, eyes, ears, shoulders, elbows, wrists, hips, knees and ankles, in tenths. */
    static const double person[] = {.26, .25, .25,  .35,  .35, .79, .79, .72, .72,
                                    .62, .62, 1.07, 1.07, .87, .87, .89, .89};
    const tu_evaluation_options *given = &scoring->options.evaluation;
    const int64_t count = scoring->keypoint_count;
    if (count > 0 && given->keypoint_count == 0 && count != (int64_t)TU_COUNT(person))
        return tu_fail_usage("objects have %" PRId64 " keypoints, not COCO's 17, so --sigmas must "
                             "say how far each may be off; Ultralytics takes %.4g for all",
                             count, 1 / (double)count);
    if (count > 0 && given->keypoint_count > 1 && given->keypoint_count != count)
        return tu_fail_usage("--sigmas has %" PRId64 " numbers, but objects have %" PRId64
                             " keypoints",
                             given->keypoint_count, count);
    double *sigmas = tu_alloc((size_t)count, sizeof *sigmas);
    for (int64_t k = 0; sigmas && k < count; k++)
        sigmas[k] =
            given->keypoint_count ? given->sigmas[k % given->keypoint_count] : person[k] / 10;
    scoring->rules.sigmas = sigmas;
    scoring->rules.keypoint_count = count;
    return sigmas;
}

static void warn_if_boxes(const tu_scoring *scoring, const tu_instance_list *list, const char *side)
{
    const bool are_masks = scoring->comparison == TU_COMPARE_MASKS;
    if ((are_masks || scoring->comparison == TU_COMPARE_ORIENTED) && list->count > 0 &&
        !list->has_outlines)
        tu_warn("there are no outlines in the %s, so all of those boxes count as %s", side,
                are_masks ? "filled" : "upright");
}

tu_record *tu_scoring_finish(tu_scoring *scoring)
{
    scoring->rules = scoring->options.evaluation;
    if (!tu_scoring_settle_images(scoring) || !tu_scoring_check_strangers(scoring) ||
        (scoring->comparison == TU_COMPARE_KEYPOINTS && !choose_sigmas(scoring)))
        return NULL;
    warn_if_boxes(scoring, &scoring->truth, "truth");
    warn_if_boxes(scoring, &scoring->found, "detections");
    const tu_instances truth = tu_scoring_instances(scoring, &scoring->truth);
    const tu_instances found = tu_scoring_instances(scoring, &scoring->found);
    if (!tu_evaluate_detections(&truth, &found, scoring->class_count, &scoring->rules,
                                &scoring->evaluation))
        return NULL;
    tu_record *record = scoring->evaluation.measures;
    if ((scoring->classes && !tu_record_add(record, "classes", scoring->classes)) ||
        (scoring->class_ids && !tu_record_add(record, "class_ids", scoring->class_ids)))
        return NULL;
    return record;
}
