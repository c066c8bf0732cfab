/* The parts that the YAML file of a YOLO dataset names once a run has written to it. */
#ifndef TU_DATASET_YOLO_PARTS_H
#define TU_DATASET_YOLO_PARTS_H

#include "dataset/yolo_yaml.h"

/* Fails if writing this part would leave pictures that are there out of the YAML file. A run
 * without --split is meant to give the whole dataset, and only warns. */
bool tu_yolo_check_parts(const tu_write_options *options, const tu_yolo_description *old);

/* Writes data.yaml with these classes and keypoints, and the other members of the old YAML. */
bool tu_yolo_write_yaml(const tu_write_options *options, const tu_yolo_description *description);

#endif
