/* Candidates become the objects of a sample, in the pixels of its picture. */
#ifndef TU_OP_BOX_DETECTIONS_H
#define TU_OP_BOX_DETECTIONS_H

#include "op/box/heads.h"
#include "op/box/list.h"
#include "op/image/path.h"

/* f32, N,4: the boxes before they were clipped to the picture. It is by these that YOLO's
 * candidates suppress each other. */
#define TU_UNCLIPPED "box_unclipped"

/* Sizes that are not known are zeros. */
typedef struct {
    tu_size input; /* What the model was given. */
    tu_size picture;
    tu_homography back; /* From the one to the other. */
} tu_frames;

/* Sets boxes, scores and labels, and any outlines or keypoints. An empty mask is no object. */
bool tu_set_detections(tu_record *record, const tu_raw_outputs *raw, const tu_candidates *found,
                       const tu_frames *frames);

/* Gives a list of the record's `boxes` their unclipped sides, unless they have moved since. */
bool tu_unclip(const tu_record *record, tu_box_list *list);

#endif
