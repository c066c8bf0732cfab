/* The optimisation algorithms: what state each keeps, and which rule and numbers it comes to. */
#ifndef TU_OP_OPTIM_ALGORITHM_H
#define TU_OP_OPTIM_ALGORITHM_H

#include "core/text.h"
#include "kernel/optim.h"

/* In the order of tu_algorithm. */
#define TU_ALGORITHM_NAMES                                                                         \
    "sgd|adam|adamw|amsgrad|adamax|nadam|optimistic-adam|rmsprop|adagrad|ftrl|addsign|powersign|"  \
    "lars"

typedef enum {
    TU_SGD,
    TU_ADAM,
    TU_ADAMW,
    TU_AMSGRAD,
    TU_ADAMAX,
    TU_NADAM,
    TU_OPTIMISTIC_ADAM,
    TU_RMSPROP,
    TU_ADAGRAD,
    TU_FTRL,
    TU_ADDSIGN,
    TU_POWERSIGN,
    TU_LARS,
} tu_algorithm;

typedef enum { TU_MOMENT_MEAN, TU_MOMENT_MAX } tu_moment;

/* As toptim(1) describes them. Those that the algorithm does not use are 0. */
typedef struct {
    tu_algorithm algorithm;
    double weight_decay;
    tu_words no_decay;
    double clip_norm; /* 0 for none. */
    double momentum;
    bool nesterov;
    double beta1;
    double beta2;
    double beta;
    double eps;
    bool eps_hat;
    bool no_bias_correction;
    double l1;
    double l2;
    double lr_power;
    double initial_accumulator;
    double alpha;
    tu_moment moment;
    double eta;
    bool momentum_first;
    tu_words no_adapt;
} tu_optim_settings;

typedef struct {
    const char *name;
    const char *slots[TU_OPTIM_SLOTS]; /* The names of a parameter's state; then NULL. */
    tu_optim_rule rule;
    bool counts_steps; /* Each parameter also counts its own updates. */
} tu_optim_scheme;

/* What one parameter's update depends on, beside the settings. */
typedef struct {
    double lr;
    double clip;
    bool decays;
    int64_t updates; /* Including this one. */
    double trust;    /* The r of lars. */
} tu_optim_occasion;

/* A setting that is out of range is a usage error. */
bool tu_optim_check(const tu_optim_settings *settings);

tu_optim_scheme tu_optim_scheme_of(const tu_optim_settings *settings);
tu_optim_terms tu_optim_terms_of(const tu_optim_settings *settings, const tu_optim_occasion *now);

/* The terms with which direction_squares gives what lars takes r from. */
tu_optim_terms tu_lars_probe(const tu_optim_settings *settings, const tu_optim_occasion *now);

#endif
