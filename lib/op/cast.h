/* Conversion of whole tensors. */
#ifndef TU_OP_CAST_H
#define TU_OP_CAST_H

#include "core/random.h"
#include "core/section.h"
#include "core/tensor.h"
#include "kernel/cast.h"

/* What becomes of a value that the new type cannot hold. */
typedef enum {
    TU_MISFIT_FAILS,
    TU_MISFIT_SATURATES, /* The nearest value that it holds; NaN is 0 in an integer. */
    TU_MISFIT_WRAPS,     /* Integers wrap around, and floats become infinite. */
} tu_misfit;

typedef struct {
    tu_dtype to;
    tu_rounding rounding;
    tu_misfit misfit;
    bool exact;          /* Any change of value fails. */
    bool rescale;        /* An integer type's 0...max stands for 0...1. */
    bool is_sound;       /* Then all of its range stands for -1...1. */
    tu_tensor *mean;     /* Subtracted, and then */
    tu_tensor *std;      /* divided by: NULL, one value, or one for each index of the last axis. */
    tu_random random;    /* For stochastic rounding. */
    const tu_slab *slab; /* Where x lies in a larger tensor, for messages and draws; or NULL. */
} tu_cast_options;

/* Each value is rounded once. An error names the first value that fails, and its index. The
 * result is recorded on the tape; as an integer, as a step without a gradient. */
tu_tensor *tu_cast(tu_tensor *x, const tu_cast_options *options);

/* The conversion that arithmetic needs, as NumPy's astype but for one thing: a value that an
 * integer type cannot hold, or an imaginary part that would be lost, fails. Gives x itself if it
 * has the type already. */
tu_tensor *tu_convert(tu_tensor *x, tu_dtype to);

/* The same, failing for any change of value: for indices and class numbers. */
tu_tensor *tu_convert_exactly(tu_tensor *x, tu_dtype to);

#endif
