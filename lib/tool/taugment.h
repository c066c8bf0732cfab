/* What the files of taugment share. */
#ifndef TU_TOOL_TAUGMENT_H
#define TU_TOOL_TAUGMENT_H

#include "call/stage.h"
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

/* Takes them through a plan. The record may be a bundle. */
bool tu_taugment_apply(const tu_call *call, const tu_plan *plan, tu_record *record);

/* The hooks of a call that mixes, copies or crops boxes. They emit bundles for the plan. */
bool tu_taugment_push(const tu_call *call, tu_record *record);
bool tu_taugment_finish(const tu_call *call);

#endif
