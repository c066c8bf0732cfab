/* What the files of taugment share. */
#ifndef TU_TOOL_TAUGMENT_H
#define TU_TOOL_TAUGMENT_H

#include "call/stage.h"
#include "core/space.h"
#include "op/image/augment.h"

enum { POOL_SIZE = 16 };

typedef struct {
    tu_plan plan;    /* From --crop-boxes on, if it is there. */
    tu_plan earlier; /* The steps before that, which each picture takes once. */
    bool crops_boxes;
    bool no_antialias;
    tu_reals fill;
    const char *area;
    const char *aspect;
    const char *flip_pairs;
    const char *layout;
    const char *into;
    int64_t copies;

    /* The latest records, retained, from which partners are drawn. */
    tu_record *pool[POOL_SIZE];
    int64_t pooled;
    int64_t sent;
    int64_t boxes_left_out;
} taugment;

/* The fields to work on. */
bool tu_taugment_images(const tu_call *call, const tu_record *record, tu_words *images);

/* That of --layout, else the record's as far as it suits a picture, else NULL. */
const char *tu_taugment_layout(const tu_call *call, const tu_record *record, const char *field);

/* What is left of the space after the matrices of TU_MOVES_MADE: one, or one for each image. */
tu_space tu_taugment_space(const tu_space *space, const char *layout, const tu_tensor *moves);

/* Takes them through a plan. The record may be a bundle. */
bool tu_taugment_apply(const tu_call *call, const tu_plan *plan, tu_record *record);

/* The hooks of a call that mixes, copies or crops boxes. They emit bundles for the plan. */
bool tu_taugment_push(const tu_call *call, tu_record *record);
bool tu_taugment_finish(const tu_call *call);

#endif
