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

/* Adds the fields of the sample's label file, once its picture is loaded. */
bool tu_yolo_load_labels(const tu_loading *loading, const tu_yolo_keypoints *keypoints);

/* Whether a text starts with a class and at least four fractions. It is cut up in looking. */
bool tu_yolo_is_label_text(char *text);

/* One more than a file's largest class number, as far as it can be read. */
int64_t tu_yolo_count_classes(const char *path);

#endif
