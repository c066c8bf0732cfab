#include "op/optim/algorithm.h"

#include <math.h>

#include "core/util.h"

/* Checkpoints hold these names, so they must never change. */
static const tu_optim_scheme schemes[] = {
    [TU_SGD] = {"sgd", {"v"}, TU_RULE_MOMENTUM},
    [TU_ADAM] = {"adam", {"m", "v"}, TU_RULE_ADAM, true},
    [TU_ADAMW] = {"adamw", {"m", "v"}, TU_RULE_ADAM, true},
    [TU_AMSGRAD] = {"amsgrad", {"m", "v", "max"}, TU_RULE_AMSGRAD, true},
    [TU_ADAMAX] = {"adamax", {"m", "max"}, TU_RULE_ADAMAX, true},
    [TU_NADAM] = {"nadam", {"m", "v"}, TU_RULE_ADAM, true},
    [TU_OPTIMISTIC_ADAM] = {"optimistic-adam", {"m", "v", "u"}, TU_RULE_OPTIMISTIC, true},
    [TU_RMSPROP] = {"rmsprop", {"v"}, TU_RULE_RMS},
    [TU_ADAGRAD] = {"adagrad", {"sum"}, TU_RULE_RMS},
    [TU_FTRL] = {"ftrl", {"sum", "linear"}, TU_RULE_FTRL},
    [TU_ADDSIGN] = {"addsign", {"m"}, TU_RULE_SIGN},
    [TU_POWERSIGN] = {"powersign", {"m"}, TU_RULE_SIGN},
    [TU_LARS] = {"lars", {"v"}, TU_RULE_MOMENTUM},
};

bool tu_optim_check(const tu_optim_settings *settings)
{
    const struct {
        const char *option;
        double value;
        bool is_fraction;
    } values[] = {
        {"weight-decay", settings->weight_decay},
        {"momentum", settings->momentum},
        {"beta1", settings->beta1, true},
        {"beta2", settings->beta2, true},
        {"beta", settings->beta, true},
        {"eps", settings->eps},
        {"l1", settings->l1},
        {"l2", settings->l2},
        {"initial-accumulator", settings->initial_accumulator},
        {"alpha", settings->alpha},
        {"eta", settings->eta},
    };
    for (size_t i = 0; i < TU_COUNT(values); i++) {
        if (values[i].value < 0 || values[i].value >= (values[i].is_fraction ? 1 : INFINITY))
            return tu_fail_usage("--%s must be at least 0 and %s, not %g", values[i].option,
                                 values[i].is_fraction ? "below 1" : "finite", values[i].value);
    }
    if (settings->lr_power > 0 || isinf(settings->lr_power))
        return tu_fail_usage("--lr-power must be at most 0 and finite, not %g", settings->lr_power);
    if (settings->algorithm == TU_POWERSIGN && settings->alpha == 0)
        return tu_fail_usage("--alpha must be above 0 for powersign");
    return !settings->nesterov || settings->momentum > 0 ||
           tu_fail_usage("--nesterov needs a --momentum above 0");
}

/* Where a variant's state means something else, it has another name. */
tu_optim_scheme tu_optim_scheme_of(const tu_optim_settings *settings)
{
    tu_optim_scheme scheme = schemes[settings->algorithm];
    if (settings->algorithm == TU_SGD && settings->momentum == 0)
        return (tu_optim_scheme){scheme.name, {NULL}, TU_RULE_DESCENT};
    if (settings->moment == TU_MOMENT_MAX)
        return (tu_optim_scheme){scheme.name, {"max"}, TU_RULE_SIGN_MAX};
    if (settings->momentum_first)
        scheme.slots[0] = "m";
    if (settings->algorithm == TU_FTRL && settings->lr_power != -0.5)
        scheme.rule = TU_RULE_FTRL_POWER;
    return scheme;
}

static void set_momentum(const tu_optim_settings *settings, double trust, tu_optim_terms *terms)
{
    terms->m_keep = settings->momentum;
    terms->m_take = 1;
    if (settings->algorithm == TU_LARS && settings->momentum_first) {
        terms->rate *= trust;
    } else if (settings->algorithm == TU_LARS) {
        terms->m_take = terms->rate * trust;
        terms->rate = 1;
    }
    if (settings->nesterov) {
        terms->m_share = settings->momentum;
        terms->g_share = terms->m_take;
    }
}

/* Both corrections move out of the loop: m / c1 / (sqrt(v) / c2 + eps) is
 * (c2 / c1) m / (sqrt(v) + c2 eps), and TensorFlow's eps is simply c2 eps. */
static void set_adam(const tu_optim_settings *settings, int64_t updates, tu_optim_terms *terms)
{
    const bool corrects = !settings->no_bias_correction;
    const bool is_adamax = settings->algorithm == TU_ADAMAX;
    const double c1 = corrects ? 1 - pow(settings->beta1, (double)updates) : 1;
    const double c2 = corrects && !is_adamax ? sqrt(1 - pow(settings->beta2, (double)updates)) : 1;
    const double ahead = settings->algorithm == TU_NADAM ? settings->beta1 : 1;
    terms->m_keep = settings->beta1;
    terms->m_take = 1 - settings->beta1;
    terms->v_keep = settings->beta2;
    terms->v_take = 1 - settings->beta2;
    terms->m_share = ahead * c2 / c1;
    terms->g_share = (1 - ahead) * c2 / c1;
    if (is_adamax && !settings->eps_hat)
        terms->inner_eps = settings->eps;
    else
        terms->eps = settings->eps_hat ? settings->eps : settings->eps * c2;
    if (settings->algorithm == TU_ADAMW) {
        terms->shrink = 1 - terms->rate * terms->decay;
        terms->decay = 0;
    }
}

static tu_optim_terms common_terms(const tu_optim_settings *settings, const tu_optim_occasion *now)
{
    return (tu_optim_terms){.clip = now->clip,
                            .decay = now->decays ? settings->weight_decay : 0,
                            .shrink = 1,
                            .rate = now->lr,
                            .m_share = 1};
}

tu_optim_terms tu_optim_terms_of(const tu_optim_settings *settings, const tu_optim_occasion *now)
{
    tu_optim_terms terms = common_terms(settings, now);
    const tu_algorithm algorithm = settings->algorithm;
    switch (algorithm) {
    case TU_SGD:
    case TU_LARS:
        set_momentum(settings, now->trust, &terms);
        break;
    case TU_RMSPROP:
    case TU_ADAGRAD:
        terms.v_keep = algorithm == TU_RMSPROP ? settings->beta : 1;
        terms.v_take = algorithm == TU_RMSPROP ? 1 - settings->beta : 1;
        terms.eps = settings->eps;
        break;
    case TU_FTRL:
        terms.rate = 1 / now->lr;
        terms.l1 = settings->l1;
        terms.l2 = settings->l2;
        terms.power = -settings->lr_power;
        break;
    case TU_ADDSIGN:
    case TU_POWERSIGN:
        terms.m_keep = settings->beta;
        terms.m_take = 1 - settings->beta;
        terms.agreeing = algorithm == TU_ADDSIGN ? 1 + settings->alpha : settings->alpha;
        terms.opposing = algorithm == TU_ADDSIGN ? 1 - settings->alpha : 1 / settings->alpha;
        break;
    default:
        set_adam(settings, now->updates, &terms);
    }
    return terms;
}

/* With momentum first it is the coming u, written in the v of before the step. */
tu_optim_terms tu_lars_probe(const tu_optim_settings *settings, const tu_optim_occasion *now)
{
    tu_optim_terms terms = common_terms(settings, now);
    const double mu = settings->momentum_first ? settings->momentum : 0;
    terms.m_share = settings->nesterov ? mu * mu : mu;
    terms.g_share = settings->nesterov ? 1 + mu : 1;
    return terms;
}
