/* Arithmetic on boxes, recorded on the tape for every operand.
 *
 * Boxes are tensors that passed tu_as_boxes. Their leading axes broadcast, columns after the fourth
 * are carried over, and the result has the first operand's tu_result_dtype. */
#ifndef TU_OP_BOX_GEOMETRY_H
#define TU_OP_BOX_GEOMETRY_H

#include "core/tensor.h"

typedef enum { TU_BOX_XYXY, TU_BOX_YXYX, TU_BOX_XYWH, TU_BOX_CXCYWH } tu_box_format;

typedef enum {
    TU_OVERLAP_IOU,
    TU_OVERLAP_GIOU,
    TU_OVERLAP_DIOU,
    TU_OVERLAP_CIOU,
    TU_OVERLAP_IOA, /* Over the area of the second box. */
    TU_OVERLAP_PROBIOU,
} tu_overlap;

/* Checks for real numbers with a last axis of 4, 5 or 6. An empty list becomes 0 by 4. */
tu_tensor *tu_as_boxes(tu_tensor *tensor);

tu_tensor *tu_box_convert(tu_tensor *boxes, tu_box_format from, tu_box_format to);

/* `size` is height, width: once, or for each sample of a batch. */
tu_tensor *tu_box_normalize(tu_tensor *boxes, tu_tensor *size);
tu_tensor *tu_box_denormalize(tu_tensor *boxes, tu_tensor *size);

/* The smallest boxes around the corners' images under a 3 by 3 matrix, or one for each sample. */
tu_tensor *tu_box_transform(tu_tensor *boxes, tu_tensor *matrix, bool inverts);

tu_tensor *tu_box_area(tu_tensor *boxes);

/* Between boxes and their offsets dx, dy, dw, dh from anchors. */
tu_tensor *tu_box_encode(tu_tensor *boxes, tu_tensor *anchors, const double weights[4]);
tu_tensor *tu_box_decode(tu_tensor *offsets, tu_tensor *anchors, const double weights[4]);

/* Of every box of `a` with every box of `b`, or row by row. It is 0 where the union is empty. */
tu_tensor *tu_box_overlap(tu_tensor *a, tu_tensor *b, tu_overlap kind, bool is_paired);

/* The same for corners, 8 along the last axis, without a gradient. Only this has PROBIOU, and it
 * lacks GIOU, DIOU and CIOU. */
tu_tensor *tu_oriented_overlap(tu_tensor *a, tu_tensor *b, tu_overlap kind, bool is_paired);

/* The IoU of two boxes. */
double tu_iou(const double a[4], const double b[4]);

#endif
