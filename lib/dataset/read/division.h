/* Sharing samples out among parts, in exact proportions. */
#ifndef TU_DATASET_READ_DIVISION_H
#define TU_DATASET_READ_DIVISION_H

#include <stdbool.h>
#include <stdint.h>

#include "core/util.h"

/* The result depends on the samples' lots and classes, and not on their order. */
typedef struct {
    uint64_t lot;     /* A random number. */
    tu_range classes; /* Its own among the division's `labels`, each once. */
    int part;         /* The result. */
} tu_entrant;

typedef struct {
    const double *shares; /* They add up to 1. */
    int parts;
    tu_entrant *entrants;
    int64_t count;
    const int64_t *labels;
    int64_t classes; /* 0 unless each class is to be shared out in the same proportions. */
} tu_division;

bool tu_divide(const tu_division *division);

#endif
