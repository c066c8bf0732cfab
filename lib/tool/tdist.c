#include <inttypes.h>
#include <string.h>

#include "call/axis_fields.h"
#include "call/stage.h"
#include "core/hash.h"
#include "op/dist/dist.h"
#include "tool/registry.h"

typedef struct {
    tu_dist_call dist;
    tu_operand parameters[TU_DIST_PARAMETERS];
    bool is_literal[TU_DIST_PARAMETERS];
    tu_ints shape;
    const char *type;
} tdist;

#define AT(member) offsetof(tdist, member)
#define PARAMETER(name) TU_OPTION_OPERAND, AT(parameters[TU_DIST_##name])
#define CONTINUOUS "normal|uniform|student-t|dirichlet"
#define DISCRETE "bernoulli|categorical|multinomial"

static const tu_option arguments[] = {
    {"FAMILY", TU_OPTION_CHOICE, AT(dist.family), TU_DIST_FAMILY_NAMES, "Which distribution."},
    {"VERB", TU_OPTION_CHOICE, AT(dist.verb), TU_DIST_VERB_NAMES, "What to compute."},
    {0},
};

static const tu_option options[] = {
    {"loc", PARAMETER(LOC), "M", "Add this to the variate.", "0", .only = CONTINUOUS},
    {"scale", PARAMETER(SCALE), "S", "Multiply the variate by this first; it must be above 0.", "1",
     .only = CONTINUOUS},
    {"low", PARAMETER(LOW), "A", "The lower end.", "0", .only = "uniform"},
    {"high", PARAMETER(HIGH), "B", "The upper end.", "1", .only = "uniform"},
    {"df", PARAMETER(DF), "NU", "The degrees of freedom.", .is_required = true,
     .only = "student-t"},
    {"probs", PARAMETER(PROBS), "P",
     "The probability of a 1, or of each category; a row of categories is divided by its sum.",
     .only = DISCRETE},
    {"logits", PARAMETER(LOGITS), "L",
     "In place of --probs: the numbers whose sigmoid or softmax they are.", .only = DISCRETE},
    {"count", PARAMETER(COUNT), "N", "The number of trials.", .is_required = true,
     .only = "multinomial"},
    {"concentration", PARAMETER(CONCENTRATION), "A", "A number above 0 for each category.",
     .is_required = true, .only = "dirichlet"},
    {"shape", TU_OPTION_INTS, AT(shape), "N,...",
     "For sample, draw this many times, on new first axes."},
    {"type", TU_OPTION_TEXT, AT(type), "TYPE",
     "The type of a float result: f16, bf16, f32 or f64."},
    {"strict", TU_OPTION_FLAG, AT(dist.is_strict), NULL, "Make an undefined statistic an error."},
    {0},
};

static const tu_example examples[] = {
    {"Draw the first weights of a layer",
     "tdist normal sample --scale .1 --shape 3,3,1,16 --seed 1 -o w.npy"},
    {"See how likely each weight is under heavier tails",
     "tdist student-t log-prob --df 3 --scale .1 w.npy -o log-prob.npy"},
    {"Throw a loaded die 600 times", "tdist multinomial sample --probs 1,1,1,1,1,5 --count 600"},
    {"Find the entropy of each row of logits",
     "tdist categorical entropy --logits kernels/sobel-x.csv"},
    {0},
};

static bool set_sample_shape(tdist *self)
{
    if (self->shape.count > 0 && self->dist.verb != TU_DIST_SAMPLE)
        return tu_fail_usage("--shape goes with sample only");
    if (self->shape.count > TU_MAX_RANK)
        return tu_fail_usage("--shape has at most %d axes", TU_MAX_RANK);
    for (size_t i = 0; i < self->shape.count; i++) {
        if (self->shape.items[i] < 0)
            return tu_fail_usage("--shape cannot have the size %" PRId64, self->shape.items[i]);
        self->dist.sample_shape.dim[self->dist.sample_shape.rank++] = self->shape.items[i];
    }
    return true;
}

/* Numbers in the text never widen a tensor, and whole numbers say nothing of precision. */
static tu_dtype type_of_parameters(const tdist *self, const tu_dist_call *dist)
{
    tu_dtype widest = TU_BOOL;
    for (int i = 0; i < TU_DIST_PARAMETERS; i++) {
        if (!dist->parameters[i] || self->is_literal[i] || !tu_is_float(dist->parameters[i]->dtype))
            continue;
        const tu_dtype own = dist->parameters[i]->dtype;
        if (widest == TU_BOOL || widest == own)
            widest = own;
        else
            widest = widest == TU_F64 || own == TU_F64 ? TU_F64 : TU_F32;
    }
    if (widest != TU_BOOL)
        return widest;
    return dist->verb == TU_DIST_SAMPLE && dist->parameters[TU_DIST_LOC] ? TU_F32 : TU_F64;
}

/* What is wrong with literals alone is wrong with the call. They are also tried together,
 * in the verb's own precision; a mean stands in for a verb that needs values. */
static bool check_literals(const tdist *self, tu_dist_call trial)
{
    TU_SCOPE;
    bool are_all_literal = true;
    for (int i = 0; i < TU_DIST_PARAMETERS; i++)
        are_all_literal &= self->is_literal[i] || !self->parameters[i].text;
    if (!self->type)
        trial.dtype = are_all_literal ? type_of_parameters(self, &trial) : TU_F64;
    for (tu_dist_parameter which = 0; which < TU_DIST_PARAMETERS; which++) {
        if (self->is_literal[which] && !tu_dist_check_parameter(&trial, which))
            return false;
    }
    if (tu_dist_takes_values(trial.verb))
        trial.verb = TU_DIST_MEAN;
    trial.is_strict = false;
    return !are_all_literal || tu_dist(&trial, NULL);
}

static bool setup(tu_stage *stage)
{
    tdist *self = stage->state;
    const bool is_discrete = !self->parameters[TU_DIST_LOC].text;
    if (!tu_dist_has_verb(self->dist.family, self->dist.verb))
        return tu_fail_usage("a distribution of vectors has no cdf");
    if (is_discrete && tu_stage_has(stage, "probs") == tu_stage_has(stage, "logits"))
        return tu_fail_usage("give either --probs or --logits");
    if (self->type && !tu_dtype_parse(self->type, &self->dist.dtype))
        return false;
    if (self->type && !tu_is_float(self->dist.dtype))
        return tu_fail_usage("--type must be a float type, not %s", self->type);
    tu_dist_call literals = self->dist;
    bool reads_input = tu_dist_takes_values(self->dist.verb);
    for (int i = 0; i < TU_DIST_PARAMETERS; i++) {
        tu_operand unloaded = {0};
        if (self->parameters[i].text && !tu_operand_parse(self->parameters[i].text, &unloaded))
            return false;
        literals.parameters[i] = unloaded.tensor;
        self->is_literal[i] = unloaded.tensor;
        reads_input |= tu_operand_is_reference(&unloaded);
    }
    if (!check_literals(self, literals)) {
        tu_last_error()->kind = TU_ERROR_USAGE;
        return false;
    }
    if (!reads_input)
        stage->hooks.next = tu_give_empty_record;
    return set_sample_shape(self);
}

/* x is NULL unless the verb takes values. Each name has draws of its own. */
static tu_tensor *compute(const tu_call *call, const tu_record *record, const char *name,
                          tu_tensor *x)
{
    const tdist *self = call->state;
    tu_dist_call dist = self->dist;
    for (int i = 0; i < TU_DIST_PARAMETERS; i++) {
        if (!tu_operand_get(call, record, &self->parameters[i], &dist.parameters[i]))
            return NULL;
    }
    if (!self->type)
        dist.dtype = x ? tu_real_dtype(tu_result_dtype(x->dtype)) : type_of_parameters(self, &dist);
    if (dist.verb == TU_DIST_SAMPLE) {
        const tu_random random = tu_call_random(call, record);
        dist.random = tu_random_fork(&random, tu_hash_string(0, name));
    }
    return tu_dist(&dist, x);
}

static tu_tensor *compute_field(const tu_call *call, const tu_record *record, const tu_field *field)
{
    const tdist *self = call->state;
    const bool takes_values = tu_dist_takes_values(self->dist.verb);
    bool is_made_of_field = takes_values;
    for (int i = 0; i < TU_DIST_PARAMETERS; i++)
        is_made_of_field |= tu_operand_is_reference(&self->parameters[i]) &&
                            strcmp(self->parameters[i].text + 1, field->name) == 0;
    tu_tensor *result = compute(call, record, field->name, takes_values ? field->tensor : NULL);
    return is_made_of_field ? tu_tell_space_kept(call, field, result) : result;
}

/* The name of the field to make, if there is none to replace; else NULL. */
static const char *new_field(const tu_call *call, const tu_record *record)
{
    const tu_words *fields = &call->stage->common.fields;
    if (fields->count == 0)
        return tu_record_main(record) ? NULL : "x";
    const char *name = fields->items[0];
    return fields->count == 1 && !strpbrk(name, "*?[") && !tu_record_get(record, name) ? name
                                                                                       : NULL;
}

static bool map(const tu_call *call, tu_record *record)
{
    const tdist *self = call->state;
    const char *name = tu_dist_takes_values(self->dist.verb) ? NULL : new_field(call, record);
    if (!name)
        return tu_map_fields(call, record, compute_field);
    tu_tensor *result = compute(call, record, name, NULL);
    if (record->fields.count == 0 && call->stage->common.fields.count == 0)
        return result && tu_record_make_bare(record, result);
    return tu_record_set_result(record, name, result);
}

/* The axes that a parameter has are kept whole. */
static bool plan_slabs(const tu_call *call, const tu_record *record, const tu_field *field,
                       tu_cuts *cuts)
{
    (void)record;
    const tdist *self = call->state;
    if (!tu_dist_takes_values(self->dist.verb) || !tu_dist_is_elementwise(self->dist.family))
        return true;
    int64_t kept_axes = 0;
    for (int i = 0; i < TU_DIST_PARAMETERS; i++) {
        if (tu_operand_is_reference(&self->parameters[i]))
            return true;
        if (self->parameters[i].tensor)
            kept_axes = tu_max(kept_axes, self->parameters[i].tensor->shape.rank);
    }
    *cuts = tu_plan_elementwise(field->tensor, (int)kept_axes);
    return true;
}

const tu_tool tu_tdist_tool = {
    .name = "tdist",
    .summary = "sample from probability distributions, and evaluate them",
    .arguments = arguments,
    .options = options,
    .examples = examples,
    .state_size = sizeof(tdist),
    .setup = setup,
    .hooks = {.map = map, .plan_slabs = plan_slabs, .has_gradient = true},
};
