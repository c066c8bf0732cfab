/* The fields that a COCO file gives to the records of its images. */
#ifndef TU_DATASET_COCO_FIELDS_H
#define TU_DATASET_COCO_FIELDS_H

#include "dataset/coco/coco.h"
#include "dataset/dataset.h"

/* What they all share. The scope owns it. The classes are the file's categories. */
typedef struct tu_coco_fields tu_coco_fields;
const tu_coco_fields *tu_coco_fields_new(const tu_coco *coco, const tu_classes *classes);

/* Adds all but the picture and its id. `has` says which carried fields the dataset has. */
bool tu_coco_load_fields(const tu_coco_fields *self, const tu_coco_image *image,
                         const tu_coco_contents *has, const tu_loading *loading);

#endif
