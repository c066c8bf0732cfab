/* An object's keypoints, and the lines that join them. */
#ifndef TU_OP_DRAW_SKELETON_H
#define TU_OP_DRAW_SKELETON_H

#include "core/record.h"
#include "op/draw/canvas.h"
#include "syntax/tree.h"

typedef struct {
    const int64_t (*bones)[2]; /* Pairs of keypoints, from 0, each below their number. */
    size_t count;
} tu_skeleton;

/* What the sample's dataset says of each class, which the scope owns; NULL, and no error, if it
 * says nothing. */
const tu_tree *tu_class_attributes(const tu_record *sample);

/* That of the class in those attributes; else COCO's for 17 keypoints, else one without bones. The
 * name may be NULL if the object has no class. */
bool tu_skeleton_of(const tu_tree *classes, const char *name, int64_t keypoints,
                    tu_skeleton *skeleton);

/* Where the image's pixels lie on the canvas, and how thick its lines are. */
typedef struct {
    tu_canvas_point origin;
    tu_canvas_point zoom;
    double thickness;
} tu_pose_place;

/* The visible ones of K,2 or K,3 keypoints, and the bones between those. */
void tu_draw_pose(const tu_canvas *canvas, const tu_pose_place *place, const tu_tensor *pose,
                  const tu_skeleton *skeleton);

#endif
