/* What the text of an einsum says of its operands' axes. */
#ifndef TU_OP_ARRAY_EINSUM_SUBSCRIPTS_H
#define TU_OP_ARRAY_EINSUM_SUBSCRIPTS_H

#include "core/tensor.h"

/* A label is a letter, or for an axis within "...", how many of those follow it. */
enum { TU_LABELS = 'z' + 1, TU_MOST_FACTORS = 64 };

typedef struct {
    int count;
    unsigned char of[TU_MAX_RANK];
} tu_labels;

typedef struct {
    tu_labels inputs[TU_MOST_FACTORS];
    tu_labels output;
    int64_t lengths[TU_LABELS]; /* After broadcasting. */
} tu_einsum_axes;

bool tu_read_subscripts(const char *text, tu_tensor *const *operands, size_t count,
                        tu_einsum_axes *axes);

/* The first axis with this label, or -1. */
static inline int tu_axis_labelled(const tu_labels *labels, int label)
{
    for (int axis = 0; axis < labels->count; axis++) {
        if (labels->of[axis] == label)
            return axis;
    }
    return -1;
}

/* Fails past TU_MAX_RANK. */
bool tu_add_label(tu_labels *labels, int label);

#endif
