/* YOLO's label files: a line for each object, with its class and then fractions of the size. */
#ifndef TU_DATASET_YOLO_H
#define TU_DATASET_YOLO_H

#include "dataset/dataset.h"

/* The members of the YAML file that name a part's pictures. */
#define TU_YOLO_SPLITS "train|val|test|valid|minival"

/* The dataset's kpt_shape: how many keypoints an object has, and how many numbers each. */
typedef struct {
    int64_t count;
    int64_t numbers;
} tu_yolo_keypoints;

/* A folder's YAML file that names classes or parts, and its file of names; else NULL. */
const char *tu_yolo_find_yaml(const char *folder, const tu_entries *entries);
const char *tu_yolo_find_names(const char *folder);

/* The folder or list that the YAML file in a folder means by a name, and the root that it lies in;
 * NULL if it is not there. */
const char *tu_yolo_find_part(const char *folder, const tu_tree *yaml, const char *name,
                              const char **root);

/* Whether a member of the YAML file names a part. */
bool tu_yolo_is_part(const tu_tree *member);

/* Leaves the shape as it is if the YAML, which may be NULL, has none. */
bool tu_yolo_read_keypoints(const tu_tree *yaml, const char *path, tu_yolo_keypoints *shape);

/* Whether a folder has label files of its own, or has CVAT's folders of them. */
bool tu_yolo_has_loose_labels(const char *folder, const tu_entries *entries);
bool tu_yolo_is_cvat_export(const tu_entries *entries);

/* Adds the fields of the sample's label file, once its picture is loaded. */
bool tu_yolo_load_labels(const tu_loading *loading, const tu_yolo_keypoints *keypoints);

/* Whether a text starts with a class and at least four fractions. It is cut up in looking. */
bool tu_yolo_is_label_text(char *text);

/* One more than a file's largest class number, as far as it can be read. */
int64_t tu_yolo_count_classes(const char *path);

#endif
