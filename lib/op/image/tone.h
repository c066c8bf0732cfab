/* Changes to pixels where they are. Any number run in one pass over the rows, in the working type,
 * so nothing is rounded in between. */
#ifndef TU_OP_IMAGE_TONE_H
#define TU_OP_IMAGE_TONE_H

#include "core/random.h"
#include "op/image/pixels.h"

typedef enum {
    TU_TONE_LINEAR,     /* Times `amount`, plus `row`. */
    TU_TONE_CLIP,       /* From `amount` to `limit`. */
    TU_TONE_GAMMA,      /* To the power `amount`, where `limit` stands for 1. */
    TU_TONE_SATURATION, /* These three need three channels or more. */
    TU_TONE_HUE,
    TU_TONE_GRAY,
    TU_TONE_NOISE, /* Normal, of deviation `amount`, from `random`. */
    TU_TONE_PAINT, /* `region` takes its values from `row`. */
    TU_TONE_PASTE, /* `region` becomes `other`, which is that large. */
    TU_TONE_BLEND, /* With a share `amount` of `other`, which is as large as the image. */
} tu_tone_kind;

typedef struct {
    tu_tone_kind kind;
    double amount;
    double limit;
    const void *row;        /* A whole row in the working type. */
    const tu_tensor *other; /* With the image's channels and working type. */
    tu_region region;
    tu_random random;
} tu_tone;

/* `to` must have the image's working type as its own. */
tu_tensor *tu_apply_tones(tu_tensor *image, const tu_tone *tones, size_t count, tu_dtype to);

/* The mean that each channel of an image that is not empty would then have. The scope owns them. */
double *tu_toned_means(const tu_tensor *image, const tu_tone *tones, size_t count);

#endif
