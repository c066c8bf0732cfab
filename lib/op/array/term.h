/* Terms: elementwise expressions that are computed only when their value is asked for, and then
 * in one pass over memory, as one step on the tape.
 *
 * Terms belong to the scope, and so does a value that one has computed and keeps: ask for it in
 * the scope that made the term. A function that returns a term gives NULL for NULL. */
#ifndef TU_OP_ARRAY_TERM_H
#define TU_OP_ARRAY_TERM_H

#include "core/tensor.h"
#include "core/threads.h"
#include "kernel/elementwise.h"
#include "kernel/epilogue.h"

enum { TU_MOST_OPERANDS = 3, TU_MOST_TERMS = 64 };

/* What is to be done to each range of a result's elements, once and on any thread, as soon as that
 * has been computed. */
typedef struct {
    tu_range_task *finish;
    void *context;
    const tu_epilogue *epilogue; /* NULL, or the same work for a kernel to do instead. */
} tu_finisher;

/* An operation that has not run yet, such as a convolution. A term that is made of its result is
 * computed in the same memory, piece by piece, while that is in the cache. */
typedef struct tu_producer {
    /* The finisher may be NULL. */
    bool (*fill)(const struct tu_producer *self, tu_tensor *target, const tu_finisher *finisher);
} tu_producer;

typedef struct tu_term {
    tu_dtype dtype;
    tu_shape shape;
    int64_t count;
    bool is_weak;    /* Made of numbers in a program's text: it adapts to other operands' types. */
    bool is_tracked; /* Its value will be. */
    tu_tensor *tensor;           /* Its value, once known. It then counts as one term. */
    const tu_producer *producer; /* If it has one, it has no operation. */
    tu_elementwise op;
    tu_dtype work;                              /* The type that its kernel takes. */
    struct tu_term *operands[TU_MOST_OPERANDS]; /* Each is known, or has as many elements. */
    int size;                                   /* No fewer than the terms in it, with itself. */
} tu_term;

tu_term *tu_term_of(tu_tensor *tensor);

/* The result of a producer, in f32 or f64. None of its operands may be tracked. */
tu_term *tu_term_produced(const tu_producer *producer, tu_dtype dtype, const tu_shape *shape);

/* Weak terms. */
tu_term *tu_term_weak(tu_tensor *tensor);
tu_term *tu_term_real(double value);
tu_term *tu_term_integer(int64_t value);

/* An operation on as many operands as it takes. Fails for their shapes or types. */
tu_term *tu_term_apply(tu_elementwise op, tu_term *const *operands);
#define TU_APPLY(op, ...) tu_term_apply(op, (tu_term *[TU_MOST_OPERANDS]){__VA_ARGS__})

/* As tu_convert. The result is not weak. */
tu_term *tu_term_cast(tu_term *term, tu_dtype dtype);

/* Whether each element is other than zero. */
tu_term *tu_term_truth(tu_term *term);

tu_tensor *tu_term_value(tu_term *term);

/* Its value, converted. */
tu_tensor *tu_term_value_as(tu_term *term, tu_dtype dtype);

/* The type that kernels hold values of this type in: bool, i64, f32, f64, c64 or c128. */
tu_dtype tu_work_dtype(tu_dtype dtype);

typedef enum {
    TU_AS_ARITHMETIC, /* Integers and bool give i64. */
    TU_AS_FLOATING,   /* They give a float type. */
    TU_AS_CHOICE,     /* They keep their type, if it holds all of the operands. */
    TU_AS_COMPARISON, /* As arithmetic, but wide integers meet floats in f64. */
} tu_promotion;

/* The type in which numeric terms meet. */
tu_dtype tu_promote(tu_promotion rule, tu_term *const *terms, size_t count);

#endif
