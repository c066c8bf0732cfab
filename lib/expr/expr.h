/* tmath's language. Text is compiled once; the program is then constant, and may run on any number
 * of threads at once. All that it computes is recorded on the tape. */
#ifndef TU_EXPR_EXPR_H
#define TU_EXPR_EXPR_H

#include "core/random.h"
#include "core/section.h"
#include "core/sound.h"
#include "core/space.h"
#include "op/sparse/sparse.h"

typedef struct tu_expr tu_expr;

/* What a program runs in. */
typedef struct {
    /* The tensor of this name. For an unknown one: NULL, with an error that says so. If it is
     * stored (core/stored.h), so may the results be. */
    tu_tensor *(*lookup)(void *context, const char *name);

    /* Takes each assignment, and a lone expression as one to x. Later lookups must see it. If
     * NULL, assignments are only seen by the program itself. */
    bool (*assign)(void *context, const char *name, tu_tensor *value);

    void *context;
    tu_random random;    /* Forked for each call of uniform or normal. */
    const tu_slab *slab; /* Where x lies in a larger tensor, for messages; or NULL. */
    bool counts_draws;   /* Forks go by a draw's number, not by its offset in the text. */
    bool is_validating;  /* Then dropout drops nothing. */

    /* If not NULL, gives the place of a name's timing, or NULL; an assignment changes it. */
    tu_timing *(*timing)(void *context, const char *name, bool is_assigned);

    /* If not NULL, they give a name's space, and take that of an assignment, which may be NULL. */
    bool (*get_space)(void *context, const char *name, tu_space *space);
    bool (*set_space)(void *context, const char *name, const tu_space *space);

    /* If not NULL, they give the sparse tensor of a name, or NULL if it has none; and take an
     * assignment of one, in place of `assign`. */
    bool (*get_sparse)(void *context, const char *name, const tu_sparse **value);
    bool (*set_sparse)(void *context, const char *name, const tu_sparse *value);
} tu_expr_env;

/* A program that the scope owns. A mistake is a usage error that points at its place. */
const tu_expr *tu_expr_compile(const char *text);

/* Runs all statements. */
bool tu_expr_run(const tu_expr *expr, const tu_expr_env *env);

/* The same, and gives the value of the last statement, which the scope owns. Numbers in the text
 * keep their full precision: alone, they give i64 or f64. */
tu_tensor *tu_expr_evaluate(const tu_expr *expr, const tu_expr_env *env);

/* Whether it looks this name up, and whether it assigns to it. NULL stands for any name. */
bool tu_expr_reads(const tu_expr *expr, const char *name);
bool tu_expr_assigns(const tu_expr *expr, const char *name);

/* How often it needs the elements that a name has at the start, which counts once if they stay. */
int tu_expr_uses(const tu_expr *expr, const char *name);

/* Whether it needs the environment's generator. */
bool tu_expr_draws(const tu_expr *expr);

/* Whether it only replaces x, and gives the same when run on slabs of an x of this shape, with so
 * many leading axes. Other names are looked up. */
bool tu_expr_is_rowwise(const tu_expr *expr, const tu_expr_env *env, const tu_shape *shape,
                        int leading_axes);

#endif
