/* Gathers the truth and the detections of an evaluation, each from records, a dataset or COCO's
 * JSON, and shows the result to people. */
#ifndef TU_DATASET_SCORE_SCORING_H
#define TU_DATASET_SCORE_SCORING_H

#include "io/input.h"
#include "op/box/evaluate.h"

/* What it points to must outlive the scoring. */
typedef struct {
    /* Its sigmas are as given: `keypoint_count` of them, where one serves all and none is COCO's.
     */
    tu_evaluation_options evaluation;
    tu_words fields; /* Unless empty, chooses the one that holds the detections' shapes. */

    /* These may be NULL. */
    const char *split;
    const char *images;
    const char *report; /* The folder. */
} tu_scoring_options;

/* Says whether to go on after the last error. */
typedef struct {
    bool (*allows)(const void *context);
    const void *context;
} tu_skipper;

/* A counted object. All of the truth must be added before any detection. */
typedef struct tu_scoring tu_scoring;

tu_scoring *tu_scoring_new(const tu_scoring_options *options);

/* The path is a stream, COCO's JSON, a dataset, or "-". What these read belongs to the scope, which
 * must last as long as the scoring is used. Only detections may be skipped. */
bool tu_scoring_load_truth(tu_scoring *scoring, const char *path);
bool tu_scoring_load_detections(tu_scoring *scoring, const char *path, const tu_skipper *skipper);

/* Tells COCO's JSON from records, which may be JSON too, without using up any input. */
bool tu_is_coco_json(tu_input *input, bool *is_coco);

/* The steps of loading for COCO's JSON. */
bool tu_scoring_read_truth(tu_scoring *scoring, tu_input *input, const char *path);
bool tu_scoring_read_detections(tu_scoring *scoring, tu_input *input, const char *path);

/* One image each. They are joined by key, else by id, else by position. A record that fails adds
 * nothing. */
bool tu_scoring_add_truth(tu_scoring *scoring, const tu_record *record);
bool tu_scoring_add_detections(tu_scoring *scoring, const tu_record *record);

/* The measures, with the truth's classes and class_ids if it has them. */
tu_record *tu_scoring_finish(tu_scoring *scoring);

/* After that, in its scope: the measures as lines for a terminal, and the page for --report. */
const tu_text *tu_scoring_table(const tu_scoring *scoring);
bool tu_scoring_write_report(const tu_scoring *scoring);

/* Likewise, the measures without the curves, in fields that give a row for each class. */
tu_record *tu_scoring_class_rows(const tu_scoring *scoring);

#endif
