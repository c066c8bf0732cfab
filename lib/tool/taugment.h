/* What the files of taugment share. */
#ifndef TU_TOOL_TAUGMENT_H
#define TU_TOOL_TAUGMENT_H

#include "call/stage.h"
#include "op/image/augment.h"

enum { POOL_SIZE = 16 };

typedef struct {
    tu_plan plan;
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
} taugment;

/* The fields to work on. */
bool tu_taugment_images(const tu_call *call, const tu_record *record, tu_words *images);

/* Takes them through the plan. The record may be a bundle. */
bool tu_taugment_map(const tu_call *call, tu_record *record);

#endif
