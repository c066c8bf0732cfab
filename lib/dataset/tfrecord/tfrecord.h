/* The names that TensorFlow's object detection and classification datasets give to features. */
#ifndef TU_DATASET_TFRECORD_TFRECORD_H
#define TU_DATASET_TFRECORD_TFRECORD_H

#include "dataset/dataset.h"
#include "dataset/tfrecord/example.h"

#define TU_TFRECORD_EXTENSIONS "tfrecord|tfrecords|record|records|tfrec"
#define TU_LABEL_MAP "label_map.pbtxt"

#define TU_TF_PICTURE "image/encoded"
#define TU_TF_FORMAT "image/format"
#define TU_TF_FILE_NAME "image/filename"
#define TU_TF_SOURCE_ID "image/source_id"
#define TU_TF_HEIGHT "image/height"
#define TU_TF_WIDTH "image/width"
#define TU_TF_MASK "image/segmentation/class/encoded"
#define TU_TF_MASK_FORMAT "image/segmentation/class/format"
#define TU_TF_CLASS_ID "image/class/label"
#define TU_TF_CLASS_NAME "image/class/text"
#define TU_TF_OBJECT_IDS "image/object/class/label"
#define TU_TF_OBJECT_NAMES "image/object/class/text"
#define TU_TF_OBJECT_MASKS "image/object/mask"

/* Our own addition: the shape of a feature that is no vector is in NAME followed by this. */
#define TU_TF_SHAPE_SUFFIX "/dims"

/* Likewise ours: the third column of `keypoints`, if that holds more than visibilities. */
#define TU_TF_KEYPOINT_SCORES "keypoints/scores"

/* The features for the columns of `boxes`, and for the last axis of `keypoints`. */
extern const char *const tu_tf_edges[4];
extern const char *const tu_tf_keypoint_parts[3];

/* The fields with one number per box that have a feature of their own. The last has no name. */
typedef struct {
    const char *field;
    const char *feature;
    tu_dtype dtype;
} tu_tf_column;

extern const tu_tf_column tu_tf_columns[];

/* What the ids in one file mean. A dataset's state has one of these for each of its files. */
typedef struct {
    const char *path; /* NULL if the classes come from elsewhere. */
    const tu_classes *classes;
    int64_t *places; /* Of each among the dataset's classes. */
} tu_label_map;

bool tu_is_tfrecord_name(const char *name);

/* The label map that goes with a file, or with a numbered series: train.pbtxt for
 * train-00001.tfrecord. */
const char *tu_label_map_of(const char *path);

/* Turns the features of an example, other than those that gave the key, into fields. They
 * lie in the frame. */
bool tu_load_features(tu_loading *loading, const tu_tensor *frame,
                      const tu_example_features *features);

#endif
