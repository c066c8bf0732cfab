/* The one loop over shapes and strides. Broadcasting, transposing and slicing all go through it:
 * it merges the axes that can be merged, and hands its body the longest possible runs. */
#ifndef TU_CORE_LOOP_H
#define TU_CORE_LOOP_H

#include "core/tensor.h"

enum { TU_LOOP_OPERANDS = 8 };

/* Start from {.shape = ...}, then add operands. */
typedef struct {
    tu_shape shape;
    int operands;
    char *base[TU_LOOP_OPERANDS];
    int64_t stride[TU_LOOP_OPERANDS][TU_MAX_RANK]; /* In bytes. */
} tu_loop;

/* `count` elements of each operand, the first at at[i] and the others step[i] bytes apart. */
typedef struct {
    char *at[TU_LOOP_OPERANDS];
    int64_t step[TU_LOOP_OPERANDS];
    int64_t count;
    int64_t index; /* The first element's flat position in the loop's shape. */
} tu_run;

typedef bool tu_loop_body(void *context, const tu_run *run);

/* A tensor's own strides, in bytes. */
void tu_tensor_strides(const tu_tensor *tensor, int64_t strides[TU_MAX_RANK]);

/* Adds a tensor, broadcast to the loop's shape; fails if it does not broadcast to that. */
bool tu_loop_add(tu_loop *loop, const tu_tensor *tensor);

/* Adds memory with a stride for each of the loop's axes. */
void tu_loop_add_strided(tu_loop *loop, void *base, const int64_t *strides);

/* Visits all elements in C order, or those with flat positions in a range. */
bool tu_loop_run(const tu_loop *loop, tu_loop_body *body, void *context);
bool tu_loop_run_range(const tu_loop *loop, tu_range range, tu_loop_body *body, void *context);

/* The same on all threads, for a body whose runs write to different places. */
bool tu_loop_run_parallel(const tu_loop *loop, tu_loop_body *body, void *context);

/* Copies the second operand's elements to the first's. */
void tu_loop_copy(const tu_loop *loop, size_t item_size);

/* A new tensor of the source's type, whose element at each position is the one that these
 * strides reach from `first`, a pointer into the source. */
tu_tensor *tu_tensor_gather(const tu_tensor *source, void *first, const tu_shape *shape,
                            const int64_t *strides);

/* Axis i of the result is the tensor's axis order[i]. A view, if no element has to move. */
tu_tensor *tu_tensor_permute(const tu_tensor *tensor, const int *order);

#endif
