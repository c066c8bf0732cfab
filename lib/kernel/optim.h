/* The update rules of toptim, each one loop over parameter, gradient and state. */
#ifndef TU_KERNEL_OPTIM_H
#define TU_KERNEL_OPTIM_H

#include <stdint.h>

#include "kernel/family.h"

enum { TU_OPTIM_SLOTS = 3 };

typedef enum {
    TU_RULE_DESCENT,
    TU_RULE_MOMENTUM,
    TU_RULE_ADAM,
    TU_RULE_AMSGRAD,
    TU_RULE_OPTIMISTIC,
    TU_RULE_ADAMAX,
    TU_RULE_RMS,
    TU_RULE_FTRL,
    TU_RULE_FTRL_POWER,
    TU_RULE_SIGN,
    TU_RULE_SIGN_MAX,
    TU_RULES,
} tu_optim_rule;

/* Variants of a rule differ only in these numbers, so that its loop has no branches. */
typedef struct {
    double clip; /* The rules see g = clip gradient + decay w, */
    double decay;
    double shrink; /* and Adam then multiplies w by this. */
    double rate;
    double m_keep; /* m = m_keep m + m_take g */
    double m_take;
    double v_keep; /* v = v_keep v + v_take g^2 */
    double v_take;
    double m_share; /* The direction is m_share m + g_share g. */
    double g_share;
    double eps;
    double inner_eps; /* Inside Adamax's maximum. */
    double l1;
    double l2;
    double power;
    double agreeing; /* The sign rules' factors where g and m have the same sign, and opposite. */
    double opposing;
} tu_optim_terms;

/* `count` numbers of each; no two overlap. */
typedef struct {
    void *w;
    const void *gradient;
    void *slots[TU_OPTIM_SLOTS];
    int64_t count;
} tu_optim_span;

typedef struct {
    void (*update[TU_RULES])(const tu_optim_terms *terms, const tu_optim_span *span);

    /* The sum of the squares of m_share slots[0] + g_share g. Nothing is changed. */
    double (*direction_squares)(const tu_optim_terms *terms, const tu_optim_span *span);

    double (*squares)(const void *values, int64_t count);
    bool (*are_finite)(const void *values, int64_t count);
} tu_optim_loops;

typedef struct {
    tu_optim_loops f32;
    tu_optim_loops f64;
} tu_optim_kernels;

TU_KERNEL_FAMILY(optim)

#endif
