/* What the audit keeps of a picture, and how alike two pictures are by that. */
#ifndef TU_DATASET_AUDIT_FINGERPRINT_H
#define TU_DATASET_AUDIT_FINGERPRINT_H

#include "core/tensor.h"

enum { TU_THUMB_SIDE = 32, TU_THUMB_AREA = TU_THUMB_SIDE * TU_THUMB_SIDE, TU_TINT_SIDE = 4 };

/* The picture squeezed into a square. */
typedef struct {
    uint8_t grey[TU_THUMB_AREA];                 /* From its darkest to its lightest. */
    int8_t tint[TU_TINT_SIDE * TU_TINT_SIDE][2]; /* Red less green, and blue less both. */
    float texture; /* About the share of it that is neither flat nor a straight edge. */
} tu_thumbnail;

typedef enum { TU_NO_VALUES, TU_NO_PICTURE, TU_BLANK_PICTURE, TU_DETAILED_PICTURE } tu_content;

typedef struct {
    uint64_t hash; /* Of type, shape and values. */
    tu_content content;
    tu_thumbnail thumbnail; /* Only a detailed picture has one. */
} tu_fingerprint;

/* Of any tensor. A picture is H,W or H,W,C or C,H,W, with up to 4 channels; if `is_surely_picture`,
 * there may be more at the end. */
bool tu_take_fingerprint(tu_tensor *tensor, bool is_surely_picture, tu_fingerprint *print);

/* The ways to mirror and turn a square are all sums of these. */
enum { TU_MIRRORS_X = 1, TU_MIRRORS_Y = 2, TU_SWAPS_AXES = 4, TU_POSES = 8 };

/* Whether the second, in this pose, is a copy of the first. The usual tolerance is 1. */
bool tu_look_alike(const tu_thumbnail *first, const tu_thumbnail *second, int pose,
                   double tolerance);

#endif
