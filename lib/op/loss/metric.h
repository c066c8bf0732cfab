/* How often predictions are right, counted over any number of batches. */
#ifndef TU_OP_LOSS_METRIC_H
#define TU_OP_LOSS_METRIC_H

#include "core/record.h"
#include "op/loss/operands.h"

enum { TU_MOST_CONFUSED_CLASSES = 1 << 15 };

typedef enum { TU_METRIC_ACCURACY, TU_METRIC_BINARY, TU_METRIC_CONFUSION } tu_metric_kind;

/* tmetric(1) defines each member. */
typedef struct {
    tu_metric_kind kind;
    int64_t top;
    double threshold;
    bool takes_logits;
    bool takes_probabilities; /* Neither logits nor a threshold were given. */
    int64_t classes;          /* 0 if the data tells. */
    tu_ignored ignored;
} tu_metric_options;

/* A counted object. */
typedef struct tu_metric tu_metric;

tu_metric *tu_metric_new(const tu_metric_options *options);

/* Counts a batch or one sample, or on failure none of it. The weights may be NULL. */
bool tu_metric_add(tu_metric *metric, tu_tensor *x, tu_tensor *target, tu_tensor *weights);

/* The figures so far, as a new record. */
tu_record *tu_metric_figures(const tu_metric *metric);

#endif
