/* What a graph does with the tensors that do not depend on its input. */
#ifndef TU_ONNX_ROLES_H
#define TU_ONNX_ROLES_H

#include "graph/graph.h"

typedef enum {
    TU_ROLE_SETTING = 1, /* Never trained: a statistic, a bound, a shape, a quantisation's scale. */
    TU_ROLE_LAYER = 2,   /* A filter or a matrix, or the bias of an operator. */
    TU_ROLE_AVERAGED = 4, /* The same under a softmax, which may just average the bins' numbers. */
    TU_ROLE_BIAS = 8,     /* Added to what a layer gives. */
    TU_ROLE_LIKELY = 16,  /* Where embeddings, tokens and scales are, but also masks. */
    TU_ROLE_UNLIKELY = 32 /* In other arithmetic, as before the first layer or after the last. */
} tu_role;

/* The set of roles of each steady slot of a scheduled graph. The scope owns the list. */
const unsigned *tu_find_roles(const tu_graph *graph);

#endif
