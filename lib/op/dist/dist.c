#include "op/dist/dist.h"

#include <float.h>
#include <math.h>

#include "core/element.h"
#include "core/tape.h"
#include "op/cast.h"
#include "op/dist/family.h"

static tu_dist_function *const *const families[] = {
    [TU_DIST_NORMAL] = tu_student_verbs,          [TU_DIST_UNIFORM] = tu_uniform_verbs,
    [TU_DIST_STUDENT_T] = tu_student_verbs,       [TU_DIST_BERNOULLI] = tu_bernoulli_verbs,
    [TU_DIST_CATEGORICAL] = tu_categorical_verbs, [TU_DIST_MULTINOMIAL] = tu_multinomial_verbs,
    [TU_DIST_DIRICHLET] = tu_dirichlet_verbs};

bool tu_dist_has_verb(tu_dist_family family, tu_dist_verb verb)
{
    return families[family][verb];
}

typedef struct {
    const char *option;
    const char *words;
    double least;
    double most;
} domain;

#define FINITE "finite", -DBL_MAX, DBL_MAX
#define POSITIVE "finite and above 0", DBL_TRUE_MIN, DBL_MAX

static domain domain_of(tu_dist_family family, tu_dist_parameter parameter)
{
    static const domain domains[] = {
        [TU_DIST_LOC] = {"--loc", FINITE},
        [TU_DIST_SCALE] = {"--scale", POSITIVE},
        [TU_DIST_LOW] = {"--low", FINITE},
        [TU_DIST_HIGH] = {"--high", FINITE},
        [TU_DIST_DF] = {"--df", "above 0", DBL_TRUE_MIN, INFINITY},
        [TU_DIST_PROBS] = {"--probs", "finite and at least 0", 0, DBL_MAX},
        [TU_DIST_LOGITS] = {"--logits", "finite or -inf", -INFINITY, DBL_MAX},
        [TU_DIST_COUNT] = {"--count", "a whole number from 0 to 2^53", 0, 0x1p53},
        [TU_DIST_CONCENTRATION] = {"--concentration", POSITIVE}};
    if (family == TU_DIST_BERNOULLI && parameter == TU_DIST_PROBS)
        return (domain){"--probs", "from 0 to 1", 0, 1};
    if (family == TU_DIST_BERNOULLI)
        return (domain){"--logits", "a number", -INFINITY, INFINITY};
    return domains[parameter];
}

/* Rounds a parameter as the values are, so that a value on the edge of the support stays there. */
static bool prepare(tu_dist_call *call, tu_dist_parameter which)
{
    const domain allowed = domain_of(call->family, which);
    const bool is_count = which == TU_DIST_COUNT;
    const tu_dtype shown = call->parameters[which]->dtype == TU_F32 ? TU_F32 : call->dtype;
    tu_tensor *parameter =
        tu_convert(tu_convert(call->parameters[which], is_count ? TU_F64 : call->dtype), TU_F64);
    if (!parameter)
        return tu_fail_in("%s", allowed.option);
    for (int64_t i = 0; i < parameter->count; i++) {
        const double value = ((const double *)parameter->data)[i];
        if (!(value >= allowed.least && value <= allowed.most) ||
            (is_count && value != floor(value)))
            return tu_fail("%s must be %s, not %s%s%s", allowed.option, allowed.words,
                           tu_number_format(value, shown).text, parameter->shape.rank ? " at " : "",
                           parameter->shape.rank ? tu_index_format(&parameter->shape, i).text : "");
    }
    const bool has_categories =
        which == TU_DIST_CONCENTRATION ||
        (call->family != TU_DIST_BERNOULLI && (which == TU_DIST_PROBS || which == TU_DIST_LOGITS));
    if (has_categories && (parameter->shape.rank == 0 || tu_last_size(parameter) == 0))
        return tu_fail("%s needs categories on its last axis, but has the shape %s", allowed.option,
                       TU_SHAPE_TEXT(&parameter->shape));
    call->parameters[which] = parameter;
    return true;
}

static bool gives_integers(const tu_dist_call *call)
{
    return (call->verb == TU_DIST_SAMPLE || call->verb == TU_DIST_MODE) &&
           !call->parameters[TU_DIST_LOC];
}

/* What values and parameters are rounded to. Only draws and categories follow a narrow result. */
static tu_dtype precision_of(const tu_dist_call *call, const tu_tensor *x)
{
    const bool is_wide = x ? tu_real_dtype(tu_compute_dtype(x->dtype)) == TU_F64
                           : call->verb != TU_DIST_SAMPLE && !gives_integers(call);
    return is_wide ? TU_F64 : tu_compute_dtype(call->dtype);
}

bool tu_dist_check_parameter(const tu_dist_call *call, tu_dist_parameter which)
{
    tu_dist_call trial = *call;
    trial.dtype = precision_of(call, NULL);
    return prepare(&trial, which);
}

static bool check_defined(const tu_tensor *statistic, tu_dist_verb verb)
{
    static const char *const names[TU_DIST_VERBS] = {[TU_DIST_MEAN] = "mean",
                                                     [TU_DIST_VARIANCE] = "variance",
                                                     [TU_DIST_MODE] = "mode",
                                                     [TU_DIST_ENTROPY] = "entropy"};
    for (int64_t i = 0; names[verb] && i < statistic->count; i++) {
        if (isnan(tu_real_at(statistic, i)))
            return tu_fail("the %s is undefined%s%s; without --strict it is NaN", names[verb],
                           statistic->shape.rank ? " at " : "",
                           statistic->shape.rank ? tu_index_format(&statistic->shape, i).text : "");
    }
    return true;
}

tu_tensor *tu_dist(const tu_dist_call *call, tu_tensor *x)
{
    const bool is_whole = gives_integers(call);
    tu_dist_call prepared = *call;
    prepared.result_dtype = is_whole ? TU_I64 : call->dtype;
    prepared.dtype = precision_of(call, x);
    for (tu_dist_parameter which = 0; which < TU_DIST_PARAMETERS; which++) {
        if (call->parameters[which] && !prepare(&prepared, which))
            return NULL;
    }
    if (x && !(x = tu_convert(x, prepared.dtype)))
        return NULL;
    tu_tensor *result = families[call->family][call->verb](&prepared, x);
    if (!result || (call->is_strict && !check_defined(result, call->verb)))
        return NULL;
    if (!is_whole && call->verb != TU_DIST_SAMPLE)
        return tu_convert(result, call->dtype);
    return tu_tape_record(
        tu_convert(tu_tape_detach(result), prepared.result_dtype),
        &(tu_operation){call->verb == TU_DIST_MODE ? "tdist mode" : "tdist sample", NULL,
                        call->parameters, TU_DIST_PARAMETERS});
}
