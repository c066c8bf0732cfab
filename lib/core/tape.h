/* Reverse-mode differentiation.
 *
 * A tensor that depends on a variable is tracked: its `origin` is the step that made it. Each
 * operation ends by calling tu_tape_record, which costs nothing when no input is tracked. So the
 * same code serves with and without gradients, and there is no table of operations here. */
#ifndef TU_CORE_TAPE_H
#define TU_CORE_TAPE_H

#include "core/tensor.h"

/* What an operation's backward function is given. None of the tensors is tracked. */
typedef struct {
    tu_tensor *const *inputs; /* As recorded; an optional one may be NULL. */
    const bool *wanted;       /* Which of them need a gradient. */
    size_t input_count;
    tu_tensor *output;
    tu_tensor *dy; /* The output's gradient, in its shape and its tu_compute_dtype. */
    const void *saved;
} tu_backward;

/* Sets dx[i] for each wanted input, in that input's shape and tu_compute_dtype; leaving it NULL
 * means zero. A complex gradient is d/d(real) + i d/d(imaginary). It may change dy only if that is
 * reusable (core/tensor.h). */
typedef bool tu_backward_function(const tu_backward *step, tu_tensor **dx);

typedef struct {
    const char *name;               /* Outlives the tape. */
    tu_backward_function *backward; /* NULL: a gradient that arrives here is refused by name. */
    tu_tensor *const *inputs;       /* Also any other tensor that backward needs. */
    size_t input_count;
    const void *saved; /* Plain data, copied. */
    size_t saved_size;
    bool takes_deferred; /* Backward can be given tensors on a GPU (core/deferred.h). */

    /* What backward needs only the type and shape of, so that the tape lets go of its memory. */
    uint64_t unread_inputs; /* A bit for each. */
    bool is_output_unread;
} tu_operation;

/* Initialisers for a tu_operation. */
#define TU_INPUTS(...)                                                                             \
    .inputs = (tu_tensor *const[]){__VA_ARGS__},                                                   \
    .input_count = sizeof((tu_tensor *const[]){__VA_ARGS__}) / sizeof(tu_tensor *)
#define TU_SAVED(value) .saved = &(value), .saved_size = sizeof(value)

static inline bool tu_is_tracked(const tu_tensor *tensor)
{
    return tensor && tensor->origin;
}

/* A tracked view of a tensor, whose gradient can be asked for. */
tu_tensor *tu_tape_variable(const tu_tensor *tensor);

/* The tensor, or a view of it, that is not tracked. */
tu_tensor *tu_tape_detach(tu_tensor *tensor);

/* Returns the output, or a tracked view of it if any input is tracked. Accepts NULL. An output
 * that is not inexact is tracked only by an operation without a backward function, and by those
 * that take it further, so that the refusal is not lost on the way. */
tu_tensor *tu_tape_record(tu_tensor *output, const tu_operation *operation);

/* Fails with the error for a stage or function without a gradient. */
bool tu_tape_refuse(const char *name);

/* Looks over the steps that lead to a result, before the tape is used. It fails if one of them has
 * no gradient, and else gives the least precise real type that they compute. */
bool tu_tape_survey(const tu_tensor *result, tu_dtype *narrowest);

/* Carries dy, which is in the result's shape and tu_compute_dtype, back to the variables. Each
 * gradient is in its variable's tu_compute_dtype, and zero if the result does not depend on it.
 * This uses the tape up: steps let go of their tensors as it passes. */
bool tu_tape_gradients(const tu_tensor *result, tu_tensor *dy, tu_tensor *const *variables,
                       size_t count, tu_tensor **gradients);

/* Afterwards: whether any gradient has come to a variable. */
bool tu_tape_has_reached(const tu_tensor *variable);

#endif
