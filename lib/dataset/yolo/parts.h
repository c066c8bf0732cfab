/* The parts of a YOLO dataset that is being written: those that its YAML file named before, and
 * those that it is to name. */
#ifndef TU_DATASET_YOLO_PARTS_H
#define TU_DATASET_YOLO_PARTS_H

#include "dataset/write/old_samples.h"
#include "dataset/yolo/yaml.h"

/* Fails if the part of --split cannot be written without losing pictures that lie elsewhere.
 * Without that option, it looks for the writer's foreign samples. */
bool tu_yolo_check_parts(tu_writer *writer, const tu_yolo_description *old);

/* The samples in images/ and labels/ that are in the dataset or will be, with their parts. */
tu_old_samples *tu_yolo_old_samples(const tu_writer *writer, const tu_yolo_description *old);

/* Whether the YAML file will name a part that has files elsewhere. */
bool tu_yolo_has_other_parts(const tu_writer *writer, const tu_yolo_description *old);

/* Writes the YAML file, for the run's parts and for the old samples that stay. */
bool tu_yolo_write_yaml(const tu_writer *writer, const tu_yolo_description *description,
                        const tu_old_samples *old);

#endif
