/* COCO's annotation and results files, held compactly. */
#ifndef TU_DATASET_COCO_COCO_H
#define TU_DATASET_COCO_COCO_H

#include "core/array.h"
#include "io/input.h"
#include "op/mask/outlines.h"

/* The attributes in these are the members of a JSON object without its braces, as
 * dataset/coco/members.h has them; NULL if there are none, or the file was read for scoring. */

typedef struct {
    int64_t id;
    const char *id_text;   /* NULL unless the id is no integer; then `id` is a hash of this. */
    const char *file_name; /* "" if it has none. */
    int64_t height;        /* Both 0 if not given. */
    int64_t width;
    tu_range annotations;
    const char *attributes;
    const char *error; /* Why it cannot be loaded, or NULL. */
} tu_coco_image;

typedef struct {
    int64_t id;
    const char *name;
    const char *attributes;
} tu_coco_category;

typedef struct {
    double box[4]; /* x, y, width, height. If not given, around the mask or the keypoints. */
    double area;   /* If not given, as for results: the given box's, else the mask's. */
    double score;  /* 0 if not given. */
    int64_t id;    /* In results, and if not given, the position in the file from 1. */
    int64_t image; /* These two are indices, not ids. */
    int64_t category;
    size_t mask;      /* Where these two lie in `words`; 0 if there is none, or the mask */
    size_t keypoints; /* was not asked for. */
    uint32_t text;    /* Where in `strings` its attributes are, or what is bad about it. */
    bool is_bad : 1;  /* Only while the file is being read. */
    bool is_crowd : 1;
    bool has_loose_coordinates : 1;
    bool has_box : 1; /* Whether the file gave these. */
    bool has_area : 1;
    bool states_keypoints : 1; /* It has num_keypoints, */
    bool states_none : 1;      /* and that is 0. */
} tu_coco_annotation;

/* Whether any annotation or image has such. */
typedef struct {
    bool polygons;
    bool runs;
    bool box_attributes;
    bool image_attributes;
} tu_coco_contents;

typedef struct {
    TU_ARRAY(tu_coco_image) images;           /* In the file's order. */
    TU_ARRAY(tu_coco_category) categories;    /* By id. */
    TU_ARRAY(tu_coco_annotation) annotations; /* By image, and then in the file's order. */
    TU_ARRAY(uint32_t) words;
    TU_ARRAY(char *) strings; /* Those that it owns. The first is NULL. */
    const char *attributes;
    tu_coco_contents has;
    bool has_scores;
    bool has_own_names;     /* These are results that list their pictures and categories. */
    int64_t keypoint_count; /* The most that any annotation has. */
} tu_coco;

/* Reads what scoring needs of an annotation file; or, given `truth`, of results: a list of
 * detections, or an annotation file with scores. Results get the truth's images and categories, at
 * the same indices, by name if they list them under other ids. One in another image is an error.
 * Other annotations of an image or a category that is not listed are left out, as by pycocotools,
 * with a warning, unless results seem to count the categories in place of giving their ids. The
 * scope owns it, errors name the path, and the input may be NULL after a failure. */
const tu_coco *tu_coco_read(tu_input *input, const char *path, const tu_coco *truth,
                            bool with_masks);

/* The same, but it keeps all that the file says. An annotation that is bad, or of a category that
 * is not listed, gives its image an error. For those in images that are not listed it adds one more
 * image, which has no file_name but an error. */
const tu_coco *tu_coco_read_all(tu_input *input, const char *path, const tu_coco *truth);

/* From its file's name, else its id. It lasts until the scope ends. */
const char *tu_coco_key(const tu_coco_image *image);

/* An annotation's outline in an image of this size. With a size of 0 by 0, run lengths have their
 * own. Any thread may call it. */
bool tu_coco_outline(const tu_coco *coco, const tu_coco_annotation *annotation, int64_t height,
                     int64_t width, tu_outline *outline);

/* Likewise its pixels; one that has no outline gets its box, filled. */
bool tu_coco_mask(const tu_coco *coco, const tu_coco_annotation *annotation, int64_t height,
                  int64_t width, tu_rle *mask);

/* How many keypoints an annotation has; and a copy of them, as x, y and visibility each. */
int64_t tu_coco_keypoint_count(const tu_coco *coco, const tu_coco_annotation *annotation);
void tu_coco_keypoints(const tu_coco *coco, const tu_coco_annotation *annotation, float *points);

#endif
