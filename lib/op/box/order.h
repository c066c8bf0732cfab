/* The order of boxes: the best score first, and ties by the lower row. */
#ifndef TU_OP_BOX_ORDER_H
#define TU_OP_BOX_ORDER_H

#include <string.h>

#include "op/ranked.h"

/* A key that is lower for a higher score, which must not be NaN. */
static inline uint64_t tu_best_first(double score)
{
    const double without_minus_zero = score + 0.0;
    uint64_t bits = 0;
    memcpy(&bits, &without_minus_zero, sizeof bits);
    return bits >> 63 ? bits : bits ^ (UINT64_MAX >> 1);
}

static inline double tu_score_of_key(uint64_t key)
{
    const uint64_t bits = key >> 63 ? key : key ^ (UINT64_MAX >> 1);
    double score = 0;
    memcpy(&score, &bits, sizeof score);
    return score;
}

/* Puts row numbers in the order of falling scores; a NaN among those is an error. */
bool tu_sort_by_score(int64_t *rows, int64_t count, const double *scores);

#endif
