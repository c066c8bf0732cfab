/* The members of COCO's objects that reading and writing must agree on.
 *
 * Any that no field holds is carried among the attributes. Those that a field holds appear there
 * only to say what the field cannot: "id" if it was no plain integer, "keypoints" with their number
 * if the field has more, "num_keypoints" if it is not the number of those labelled, and
 * "segmentation" as "list" or "string" if run lengths were not spelled as in COCO's own files. */
#ifndef TU_DATASET_COCO_MEMBERS_H
#define TU_DATASET_COCO_MEMBERS_H

#include "syntax/tree.h"

#define TU_COCO_LISTS "images|categories|annotations"
#define TU_COCO_IMAGE_MEMBERS "id|file_name|height|width"
#define TU_COCO_CATEGORY_MEMBERS "id|name"
#define TU_COCO_ANNOTATION_MEMBERS                                                                 \
    "id|image_id|category_id|bbox|area|iscrowd|segmentation|score|keypoints|num_keypoints"

/* The number that an id stands for: a hash, if it is text or too long for 64 bits. */
int64_t tu_coco_id(const tu_tree *node, bool *is_hash);

/* An id as JSON, in the spelling of the attributes' "id" if that stands for it. The attributes may
 * be NULL. The scope owns it. */
const char *tu_coco_spell_id(const tu_tree *attributes, int64_t id);

/* The name under which dataset_attributes has the members of a category whose own name an earlier
 * one has too. The scope owns it. */
const char *tu_coco_twin_name(const char *name, int64_t id);

/* Appends an annotation's members that no field holds, but no loose coordinates if it has moved.
 * Unless `rotation` is NULL, it is the JSON to put for CVAT's attributes.rotation. */
void tu_coco_print_carried(tu_text *json, const tu_tree *annotation, const char *rotation,
                           bool has_moved);

/* For each keypoint, the one that takes its place in a mirror. There are none if it is not known.
 */
typedef struct {
    const int64_t *partners;
    int64_t count;
} tu_coco_sides;

/* From a category's flip_idx, else the names of its keypoints. It may be NULL. The scope owns it.
 */
bool tu_coco_sides_of(const tu_tree *category, tu_coco_sides *sides);

/* Fills a row of box_flip_idx. */
void tu_coco_fill_sides(const tu_coco_sides *sides, int64_t *row, int64_t count);

#endif
