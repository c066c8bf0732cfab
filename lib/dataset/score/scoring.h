/* Gathers the truth and the detections of an evaluation, each from records or from COCO's JSON. */
#ifndef TU_DATASET_SCORE_SCORING_H
#define TU_DATASET_SCORE_SCORING_H

#include "io/input.h"
#include "op/box/evaluate.h"

/* A counted object. All of the truth must be added before any detection. */
typedef struct tu_scoring tu_scoring;

tu_scoring *tu_scoring_new(bool compares_masks);

/* Tells COCO's JSON from records, which may be JSON too, without using up any input. */
bool tu_is_coco_json(tu_input *input, bool *is_coco);

/* What these two read belongs to the scope, which must last until the scoring is finished. */
bool tu_scoring_read_truth(tu_scoring *scoring, tu_input *input, const char *path);
bool tu_scoring_read_detections(tu_scoring *scoring, tu_input *input, const char *path);

/* One image each. They are joined by key, else by id, else by position. A record that fails adds
 * nothing. `fields`, unless empty, chooses the one that holds the detections' boxes or masks. */
bool tu_scoring_add_truth(tu_scoring *scoring, const tu_record *record);
bool tu_scoring_add_detections(tu_scoring *scoring, const tu_record *record,
                               const tu_words *fields);

/* tu_evaluate_detections's record, with the truth's classes and class_ids if it has them. */
tu_record *tu_scoring_finish(tu_scoring *scoring, const tu_evaluation_options *options);

#endif
