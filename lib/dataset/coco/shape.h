/* How masks and keypoints are packed into a tu_coco's words. */
#ifndef TU_DATASET_COCO_SHAPE_H
#define TU_DATASET_COCO_SHAPE_H

#include "dataset/coco/coco.h"
#include "syntax/tree.h"

/* Each takes an annotation's member, and sets where it was put. One that is NULL or empty is not
 * put anywhere. */
bool tu_coco_pack_mask(tu_coco *coco, const tu_tree *segmentation, size_t *place);
bool tu_coco_pack_keypoints(tu_coco *coco, const tu_tree *keypoints, size_t *place);

/* A mask of one polygon. */
bool tu_coco_pack_polygon(tu_coco *coco, const tu_polygon *polygon, size_t *place);

/* Works out the box and the area of an annotation whose file gave none. A box around keypoints
 * takes those that are labelled, or as pycocotools has it for results, all. */
bool tu_coco_complete(const tu_coco *coco, tu_coco_annotation *annotation, bool takes_all_points);

#endif
