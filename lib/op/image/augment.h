/* Runs a plan of augmentation on one image. Nothing here is recorded on the tape. */
#ifndef TU_OP_IMAGE_AUGMENT_H
#define TU_OP_IMAGE_AUGMENT_H

#include "op/image/plan.h"

enum { TU_MOST_SOURCES = 64 };

/* How many records go into one result: 1 unless the plan mixes. Past TU_MOST_SOURCES it is only
 * some larger number. */
int64_t tu_plan_sources(const tu_plan *plan);

/* The records from which number `own` of them may take partners. */
typedef struct {
    tu_record *const *records;
    int64_t count;
    int64_t own;
} tu_candidates;

/* For each record, those that have its `split`, in their order. The scope owns the result. */
const tu_candidates *tu_candidates_by_part(tu_record *const *records, int64_t count);

/* Fills `chosen` with as many as the plan takes: the own record, and then others. */
void tu_choose_sources(const tu_plan *plan, tu_candidates from, tu_random random,
                       tu_record **chosen);

/* The field, if it is an image or a batch of them. */
const tu_tensor *tu_need_images(const tu_record *record, const char *field);

/* If the first source has this field, the result has the matrix of the image's moves in it, which
 * is NaN if none describes them. */
#define TU_MOVES_MADE "\002moves"

/* A new record with the first source's field, H,W or H,W,C, augmented and marked as the result,
 * and its other fields following. */
tu_record *tu_augment(const tu_plan *plan, tu_record *const *sources, const char *field,
                      tu_random random);

/* The pixels that tu_augment will read of an image of this size, with these draws. The plan must
 * not mix. */
tu_region tu_augment_reads(const tu_plan *plan, tu_size size, tu_random random);

/* The generator of one image of a batch, given as a record of its own. */
typedef tu_random tu_row_random(const void *context, const tu_record *row, int64_t index);

/* The same for each image of N,H,W,C, with partners from the batch. Fields are taken apart and put
 * together again as op/batch.h does. */
tu_record *tu_augment_batch(const tu_plan *plan, const tu_record *batch, const char *field,
                            tu_row_random *random, const void *context);

#endif
