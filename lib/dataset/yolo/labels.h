/* YOLO's label files: a line for each object, with its class and then fractions of the size. */
#ifndef TU_DATASET_YOLO_LABELS_H
#define TU_DATASET_YOLO_LABELS_H

#include "dataset/dataset.h"

/* In the order of TU_YOLO_TASKS. */
typedef enum { TU_YOLO_DETECT, TU_YOLO_SEGMENT, TU_YOLO_OBB, TU_YOLO_POSE } tu_yolo_task;

/* i64, N: the number of each object's track, or -1. */
#define TU_TRACKS "box_track"

/* The dataset's kpt_shape: how many keypoints an object has, and how many numbers each. */
typedef struct {
    int64_t count;
    int64_t numbers;
} tu_yolo_keypoints;

/* What the lines of a dataset hold. */
typedef struct {
    tu_yolo_task task;
    tu_yolo_keypoints keypoints; /* Zeros unless the task is pose. */

    /* These end a line, in this order. The last may be missing. */
    bool has_scores;
    bool has_tracks;

    /* Whether there is a YAML file, and it has `task` or `kpt_shape`, and `extra_columns`. */
    bool is_described;
    bool declares_task;
    bool declares_columns;

    /* From the survey. */
    bool has_lines;
    int64_t classes;   /* One more than the largest number. */
    const char *doubt; /* NULL, or why the lines that are more than a box have two readings. */
} tu_yolo_form;

static inline bool tu_yolo_has_outlines(tu_yolo_task task)
{
    return task == TU_YOLO_SEGMENT || task == TU_YOLO_OBB;
}

const char *tu_yolo_task_name(tu_yolo_task task);

/* What the members task, kpt_shape and extra_columns of a map, which may be NULL, declare. */
bool tu_yolo_read_form(const tu_tree *map, tu_yolo_form *form);

/* Completes that by the samples' annotation files. Lines that cannot be read are passed over. */
bool tu_yolo_survey(const tu_samples *samples, tu_yolo_form *form);

/* Cuts a line into its words, which replace those in the array. */
typedef TU_ARRAY(const char *) tu_yolo_words;
bool tu_yolo_split_line(char *line, tu_yolo_words *words);

/* Adds the fields of the sample's label file, once its picture is loaded. */
bool tu_yolo_load_labels(const tu_loading *loading, const tu_yolo_form *form);

/* Whether a text starts with a class and at least four fractions. It is cut up in looking. */
bool tu_yolo_is_label_text(char *text);

#endif
