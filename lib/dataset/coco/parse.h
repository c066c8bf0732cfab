/* Between the files that make a tu_coco. */
#ifndef TU_DATASET_COCO_PARSE_H
#define TU_DATASET_COCO_PARSE_H

#include "core/hash.h"
#include "dataset/coco/coco.h"
#include "dataset/coco/members.h"

typedef struct {
    int64_t id;
    const char *name;
} tu_coco_name;

typedef TU_ARRAY(tu_coco_name) tu_coco_names;

typedef struct {
    tu_coco *coco;
    const char *path;
    bool is_results;
    bool with_masks;
    bool keeps_all;
    int64_t items;       /* Of any list that means something here. */
    size_t annotations;  /* Seen so far, backgrounds too. */
    tu_text *attributes; /* Of the item at hand, after an opening brace. */
    tu_text *others;     /* Likewise, the members beside the three lists. */

    /* The category of the first annotation that has no shape, and whether another has another. */
    int64_t background;
    size_t backgrounds;
    bool backgrounds_differ;

    /* Of results: what they list themselves, and where `strings` has each image_id that is text. */
    tu_coco_names own_images;
    tu_coco_names own_categories;
    tu_dict *spellings;
} tu_coco_parser;

/* Keeps a copy; gives its place in `strings`, or 0 on failure. */
uint32_t tu_coco_keep(tu_coco *coco, const char *text);

/* Keeps the last error, with the path, unless that error must end the reading; then it gives 0. */
uint32_t tu_coco_keep_error(const tu_coco_parser *self);

/* The first starts an item's attributes, with its id if a number would not spell that. The second
 * keeps them, and sets where; 0 if there are none. */
void tu_coco_start_attributes(const tu_coco_parser *self, const tu_tree *id);
bool tu_coco_keep_attributes(const tu_coco_parser *self, uint32_t *place);

bool tu_coco_read_id(const tu_tree *item, const char *name, int64_t *id, bool *is_hash);

/* Until tu_coco_arrange, its image and category are ids. */
bool tu_coco_add_annotation(tu_coco_parser *self, const tu_tree *item);

/* Gives results the truth's ids, if their own lists have other ids for its names. */
bool tu_coco_renumber(const tu_coco_parser *self);

/* Once all is read: sorts the categories, and gives each image its annotations. */
bool tu_coco_arrange(const tu_coco_parser *self);

#endif
