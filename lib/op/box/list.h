/* The boxes of one image as a working list, which the verbs that drop boxes narrow down. */
#ifndef TU_OP_BOX_LIST_H
#define TU_OP_BOX_LIST_H

#include "core/record.h"

/* The scope owns all of it. */
typedef struct {
    const char *field;
    bool has_siblings;  /* Whether the record's per-box fields are filtered with this field. */
    bool shares_scores; /* Whether the record's scores and labels are this field's. */
    tu_dtype box_type;
    tu_dtype score_type;

    /* Copies, by row; scores and labels are NULL if there are none, or they were not asked for. */
    double (*boxes)[4];
    double *scores;
    int64_t *labels;
    bool boxes_changed;
    bool scores_changed;

    int64_t *rows; /* Those that are kept, in their order. */
    int64_t count;
} tu_box_list;

/* What must be one number for each box. Otherwise it may be anything, such as a score per class. */
typedef struct {
    bool scores;
    bool labels;
    bool is_alone; /* The record is known to have no per-box field. */
} tu_box_uses;

/* Starts with every row of a field. Scores and labels are the record's, else its last columns. */
bool tu_box_list_read(const tu_record *record, const char *field, tu_box_uses uses,
                      tu_box_list *list);

/* Makes the kept rows the record's, in every per-box field. Integers that have changed keep their
 * type if it still holds them. */
bool tu_box_list_write(const tu_box_list *list, tu_record *record);

/* A number as a tensor of this type would hold it, if that is a float type. Comparing with this
 * is what NumPy does: a score of 0.3 is not above 0.3. */
double tu_in_precision(double value, tu_dtype dtype);

/* A window is x0, y0, x1, y1. Clipping drops what becomes empty; pruning, what sticks out. */
void tu_box_list_clip(tu_box_list *list, const double window[4]);
void tu_box_list_prune(tu_box_list *list, const double window[4]);

void tu_box_list_keep_nonempty(tu_box_list *list);
void tu_box_list_keep_sized(tu_box_list *list, double least_side);

/* These fail if the list lacks scores or labels. */
bool tu_box_list_keep_above(tu_box_list *list, double score);
bool tu_box_list_keep_labels(tu_box_list *list, const int64_t *labels, size_t count);

/* Keeps at most so many, best first, and on a tie in the order that they had. */
bool tu_box_list_keep_best(tu_box_list *list, int64_t most);

#endif
