/* The truth's images: which one some detections are of, and which are scored. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/carried.h"
#include "core/element.h"
#include "core/log.h"
#include "dataset/coco/members.h"
#include "dataset/read/parts.h"
#include "dataset/score/state.h"

static const int64_t *look_up(const tu_dict *dict, const char *name)
{
    return name ? tu_dict_find(dict, name, strlen(name)) : NULL;
}

static bool enter(tu_dict *dict, const char *name, int64_t index)
{
    const int64_t *old = look_up(dict, name);
    return !name || tu_dict_put(dict, name, strlen(name), old && *old != index ? -1 : index);
}

const char *tu_part_of_record(const tu_record *record)
{
    const tu_tensor *field = tu_record_get(record, TU_SPLIT);
    const bool is_name = field && field->dtype == TU_TEXT && field->shape.rank == 0;
    const char *name = is_name ? tu_string_at(field, 0) : NULL;
    return name && *name ? name : NULL;
}

bool tu_id_of_record(const tu_record *record, const char **id)
{
    const tu_tensor *tensor = tu_record_get(record, "id");
    *id = NULL;
    if (!tensor || tensor->shape.rank > 0)
        return true;
    *id = tu_string_at(tensor, 0);
    return *id;
}

/* A plain val also stands for valid and val2017. */
static bool is_same_part(const char *a, const char *b)
{
    static const char plain[] = "train|val|valid|validation|test";
    return strcmp(a, b) == 0 || (tu_role_of_part(a) == tu_role_of_part(b) &&
                                 (tu_is_any_of(a, plain) || tu_is_any_of(b, plain)));
}

bool tu_scoring_takes_part(tu_scoring *scoring, const char *part)
{
    const char *split = scoring->options.split;
    if (!split || !part)
        return true;
    scoring->has_met_split |= is_same_part(split, part);
    return is_same_part(split, part);
}

/* A key's first folder, if that is a part's: this one, which may be NULL, or any by its name. */
static const char *part_in_key(const char *key, const char *part)
{
    const char *slash = key ? strchr(key, '/') : NULL;
    const char *folder = slash ? tu_copy_string(key, (size_t)(slash - key)) : NULL;
    return folder && ((part && strcmp(folder, part) == 0) || tu_is_surely_part(folder)) ? folder
                                                                                        : NULL;
}

/* Ultralytics saves predictions by the pictures' names alone. */
static bool enter_aliases(tu_dict *aliases, const char *key, const char *part, int64_t index)
{
    if (!key || !strchr(key, '/'))
        return true;
    const char *folder = part_in_key(key, part);
    return enter(aliases, tu_base_name(key), index) &&
           (!folder || enter(aliases, key + strlen(folder) + 1, index));
}

bool tu_scoring_add_image(tu_scoring *scoring, tu_scored_image image, const char *part)
{
    const int64_t index = (int64_t)scoring->images.count;
    if (index == INT32_MAX)
        return tu_fail("the truth has more than %" PRId32 " images", INT32_MAX);
    scoring->has_keys |= image.key != NULL;
    scoring->has_ids |= image.id != NULL;
    scoring->lacks_ids |= !image.id || look_up(scoring->ids, image.id);
    if (image.id)
        image.number =
            tu_coco_id(&(tu_tree){.kind = TU_TREE_STRING, .text = image.id}, &image.has_text_id);
    image.part = part ? tu_classes_intern(scoring->parts, part) : -1;
    return (!part || image.part >= 0) && tu_scoring_keep_string(scoring, &image.key) &&
           tu_scoring_keep_string(scoring, &image.id) && enter(scoring->keys, image.key, index) &&
           enter_aliases(scoring->aliases, image.key, part, index) &&
           enter(scoring->ids, image.id, index) && tu_array_push(&scoring->images, image);
}

bool tu_scoring_spare(tu_scoring *scoring, const char *key, const char *part)
{
    return enter(scoring->spared, key, 0) && enter_aliases(scoring->spared, key, part, 0);
}

/* For a key that the chosen part lacks, as when a model has been run on all pictures. */
static bool find_spared(tu_scoring *scoring, const char *key, bool *is_spared)
{
    const bool must_list = key && scoring->must_list_spared;
    scoring->must_list_spared &= !must_list;
    /* Damage in other parts is no matter here. */
    if (must_list && !tu_scoring_list_spared(scoring) && tu_last_error()->kind != TU_ERROR_DATA)
        return false;
    *is_spared = look_up(scoring->spared, key);
    scoring->has_spared_some |= *is_spared;
    return true;
}

/* Where the truth does not say which part it is, two parts' detections cannot both be for it. */
static bool check_loose_part(tu_scoring *scoring, const char *part)
{
    if (scoring->loose_part)
        return strcmp(scoring->loose_part, part) == 0 ||
               tu_fail("the detections have the parts %s and %s, but the truth's keys name none; "
                       "--split says which is meant",
                       scoring->loose_part, part);
    scoring->loose_part = part;
    return tu_scoring_keep_string(scoring, &scoring->loose_part);
}

/* For a key that the truth does not have as it is: either side may lack the part's folder. */
static bool find_by_alias(tu_scoring *scoring, const char *key, const char *part,
                          const int64_t **place)
{
    const char *folder = part_in_key(key, part);
    const char *rest = folder ? key + strlen(folder) + 1 : key;
    part = part ? part : folder;
    *place = NULL;
    for (size_t i = 0; part && !*place && i < scoring->parts->list.count; i++) {
        const char *own = scoring->parts->list.items[i].name;
        if (is_same_part(own, part))
            *place = look_up(scoring->keys, tu_sprintf("%s/%s", own, rest));
    }
    *place = *place ? *place : look_up(scoring->keys, rest);
    *place = *place ? *place : look_up(scoring->aliases, rest);
    if (!*place || **place < 0 || !part)
        return true;
    const tu_scored_image *image = &scoring->images.items[**place];
    const char *own = image->part >= 0 ? scoring->parts->list.items[image->part].name
                                       : part_in_key(image->key, NULL);
    if (own && !is_same_part(own, part))
        *place = NULL;
    return own || check_loose_part(scoring, part);
}

static bool join_by_position(tu_scoring *scoring, const char *key, const char *id, int64_t position)
{
    if (scoring->has_keys || (id && scoring->has_ids))
        return tu_fail("%s", key || id ? "the truth has no image with this key or id"
                                       : "there is no key by which to find its truth");
    scoring->joins_by_position = true;
    return position < (int64_t)scoring->images.count ||
           tu_fail("the truth has no keys, and only %zu records", scoring->images.count);
}

bool tu_scoring_find_image(tu_scoring *scoring, const tu_record *record, int64_t *image)
{
    const char *key = tu_record_key(record);
    const char *part = tu_part_of_record(record);
    const int64_t *place = look_up(scoring->keys, key);
    const char *id = NULL;
    *image = -1;
    if (!tu_scoring_takes_part(scoring,
                               part || place ? part : part_in_key(key, scoring->options.split))) {
        scoring->has_spared_some = true;
        return true;
    }
    if (!tu_id_of_record(record, &id) ||
        (key && !place && !find_by_alias(scoring, key, part, &place)))
        return false;
    /* Before the id, which starts again in each part. */
    bool is_spared = false;
    if (!place && (!find_spared(scoring, key, &is_spared) || is_spared))
        return is_spared;
    if (!id && !scoring->has_keys)
        id = key;
    if ((!place || *place < 0) && look_up(scoring->ids, id))
        place = look_up(scoring->ids, id);
    *image = place ? *place : scoring->detection_records;
    scoring->detection_records++;
    if (!place)
        return join_by_position(scoring, key, id, *image);
    return *place >= 0 || tu_fail("several of the truth's images have this key or id%s",
                                  scoring->parts->list.count > 1 ? "; --split chooses a part" : "");
}

/* One missing record would give all later ones the wrong truth. */
static bool check_positions(const tu_scoring *scoring)
{
    return !scoring->joins_by_position ||
           scoring->detection_records >= (int64_t)scoring->images.count ||
           tu_fail("the truth has %zu records and the detections %" PRId64 "; without a key or an "
                   "id on both sides, the counts must agree",
                   scoring->images.count, scoring->detection_records);
}

/* The names of the parts whose flag is as wanted; "" for none. */
static const char *list_parts(const tu_scoring *scoring, const bool *flags, bool wanted)
{
    tu_text *names = tu_text_new();
    for (size_t i = 0; names && i < scoring->parts->list.count; i++) {
        if (flags[i] == wanted)
            tu_text_printf(names, "%s%s", names->length ? ", " : "",
                           scoring->parts->list.items[i].name);
    }
    return names ? tu_text_string(names) : NULL;
}

/* Gives a flag for each part that is scored, and before those one for images of no part. */
static const bool *choose_parts(tu_scoring *scoring)
{
    bool *is_scored = tu_alloc(scoring->parts->list.count + 1, sizeof *is_scored);
    if (!is_scored)
        return NULL;
    is_scored++;
    for (size_t i = 0; i < scoring->images.count; i++)
        is_scored[scoring->images.items[i].part] |= scoring->images.items[i].is_covered;
    is_scored[-1] = true;
    const char *scored = list_parts(scoring, is_scored, true);
    const char *others = list_parts(scoring, is_scored, false);
    if (!scored || !others)
        return NULL;
    scoring->scored_parts = *scored ? scored : scoring->options.split;
    if (!*scored || scoring->options.split)
        memset(is_scored, true, scoring->parts->list.count);
    else if (*others)
        tu_warn("scored only %s, as the detections have no picture of %s; --split names the part",
                scored, others);
    return is_scored;
}

static int compare_ids(const void *a, const void *b)
{
    const tu_scored_image *first = a;
    const tu_scored_image *second = b;
    if (first->has_text_id && second->has_text_id)
        return strcmp(first->id, second->id);
    if (first->has_text_id != second->has_text_id)
        return first->has_text_id ? 1 : -1;
    if (first->number == second->number)
        return (first->position > second->position) - (first->position < second->position);
    return first->number > second->number ? 1 : -1;
}

static void renumber(tu_instance_list *list, const int32_t *numbers)
{
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        list->items[i].image = numbers[list->items[i].image];
        if (kept != i)
            list->items[kept] = list->items[i];
        kept += list->items[i].image >= 0;
    }
    list->count = kept;
}

static bool check_split(const tu_scoring *scoring)
{
    const char *split = scoring->options.split;
    if (split && scoring->images.count == 0 && scoring->parts->list.count > 0)
        return tu_fail_no_part("the truth", split, scoring->parts);
    if (scoring->has_met_split && scoring->has_spared_some && scoring->detection_records == 0)
        return tu_fail("all the detections are of other parts than %s", split);
    return !split || scoring->has_met_split ||
           tu_fail("neither the truth nor the detections have a part named '%s'", split);
}

bool tu_scoring_settle_images(tu_scoring *scoring)
{
    tu_scored_image *images = scoring->images.items;
    int32_t *numbers = tu_alloc(scoring->images.count, sizeof *numbers);
    const bool *is_scored =
        numbers && check_split(scoring) && check_positions(scoring) ? choose_parts(scoring) : NULL;
    if (!is_scored)
        return false;
    size_t kept = 0;
    for (size_t i = 0; i < scoring->images.count; i++) {
        numbers[i] = -1;
        if (!is_scored[images[i].part])
            continue;
        images[kept] = images[i];
        images[kept++].position = (int64_t)i;
    }
    scoring->images.count = kept;
    bool has_ids = kept > 1;
    for (size_t i = 0; i < kept; i++)
        has_ids &= images[i].id != NULL;
    /* pycocotools breaks ties between scores by the images' ids. */
    if (has_ids)
        qsort(images, kept, sizeof *images, compare_ids);
    for (size_t i = 0; i < kept; i++)
        numbers[images[i].position] = (int32_t)i;
    renumber(&scoring->truth, numbers);
    renumber(&scoring->found, numbers);
    return true;
}
