/* The measures of a finished scoring as people read them. The scope owns the strings. */
#ifndef TU_DATASET_SCORE_TABLE_H
#define TU_DATASET_SCORE_TABLE_H

#include "core/element.h"
#include "dataset/score/state.h"

enum { TU_ALL_CLASSES = -1 };

/* After the name and the count. */
enum { TU_AP, TU_AP50, TU_PRECISION, TU_RECALL, TU_SCORE, TU_SCORE_COLUMNS };

extern const char *const tu_score_headings[TU_SCORE_COLUMNS];

typedef struct {
    int64_t count;
    double values[TU_SCORE_COLUMNS]; /* NaN where there is none. */
} tu_score_row;

/* Rounded down to three decimals, so that it keeps the detection whose score it is. */
double tu_shown_score(double score);

tu_score_row tu_score_row_of(const tu_scoring *scoring, int64_t label);

/* Its name, else its number. */
const char *tu_scored_class_name(const tu_scoring *scoring, int64_t label);

/* With three decimals; `dash` for NaN. */
tu_number_text tu_measure_text(double value, const char *dash);

/* Whether a field of the measures is one of COCO's summary, and what people call it then. */
bool tu_is_summary_field(const tu_field *field);
tu_number_text tu_measure_name(const tu_field *field);

/* NaN in place of -1. */
double tu_measure_at(const tu_tensor *measures, int64_t index);

/* IoU, or OKS for keypoints. */
const char *tu_overlap_name(const tu_scoring *scoring);

/* Someone's text with ? for whatever would act on a terminal or turn the text around it, cut to at
 * most so many columns. `columns`, unless NULL, gets how many it takes. Gives NULL for NULL. */
const char *tu_tame_text(const char *text, int most_columns, int *columns);

#endif
