/* Probability distributions. All but samples and whole-number modes have gradients. */
#ifndef TU_OP_DIST_DIST_H
#define TU_OP_DIST_DIST_H

#include "core/random.h"
#include "core/tensor.h"

/* Each list has the names of the enumeration below it. */
#define TU_DIST_FAMILY_NAMES "normal|uniform|student-t|bernoulli|categorical|multinomial|dirichlet"
typedef enum {
    TU_DIST_NORMAL,
    TU_DIST_UNIFORM,
    TU_DIST_STUDENT_T,
    TU_DIST_BERNOULLI,
    TU_DIST_CATEGORICAL,
    TU_DIST_MULTINOMIAL,
    TU_DIST_DIRICHLET,
} tu_dist_family;

#define TU_DIST_VERB_NAMES "sample|log-prob|cdf|mean|variance|mode|entropy"
typedef enum {
    TU_DIST_SAMPLE,
    TU_DIST_LOG_PROB,
    TU_DIST_CDF,
    TU_DIST_MEAN,
    TU_DIST_VARIANCE,
    TU_DIST_MODE,
    TU_DIST_ENTROPY,
    TU_DIST_VERBS,
} tu_dist_verb;

typedef enum {
    TU_DIST_LOC,
    TU_DIST_SCALE,
    TU_DIST_LOW,
    TU_DIST_HIGH,
    TU_DIST_DF,
    TU_DIST_PROBS,
    TU_DIST_LOGITS,
    TU_DIST_COUNT,
    TU_DIST_CONCENTRATION,
    TU_DIST_PARAMETERS,
} tu_dist_parameter;

typedef struct {
    tu_dist_family family;
    tu_dist_verb verb;
    tu_tensor *parameters[TU_DIST_PARAMETERS]; /* All of the family's, and NULL for the others. */
    tu_dtype dtype;                            /* The float type of the result. */
    bool is_strict;                            /* An undefined statistic fails. */
    tu_shape sample_shape;
    tu_random random;
    tu_dtype result_dtype; /* tu_dist sets this for the families. */
} tu_dist_call;

static inline bool tu_dist_takes_values(tu_dist_verb verb)
{
    return verb == TU_DIST_LOG_PROB || verb == TU_DIST_CDF;
}

/* Whether its variates and its parameters are single numbers. */
static inline bool tu_dist_is_elementwise(tu_dist_family family)
{
    return family < TU_DIST_CATEGORICAL;
}

bool tu_dist_has_verb(tu_dist_family family, tu_dist_verb verb);

/* Fails if the call's parameter is outside its domain, in the call's type. */
bool tu_dist_check_parameter(const tu_dist_call *call, tu_dist_parameter which);

/* x is NULL unless the verb takes values. Samples and modes of a discrete family are i64. */
tu_tensor *tu_dist(const tu_dist_call *call, tu_tensor *x);

#endif
