#include <math.h>

#include "call/axis_fields.h"
#include "call/stage.h"
#include "op/loss/loss.h"
#include "tool/registry.h"

typedef struct {
    tu_loss_options loss;
    tu_operand target;
    tu_operand weights;
    tu_operand normalizer;
    tu_operand classes;
    tu_ints axes;
} tloss;

#define AT(member) offsetof(tloss, member)

static const tu_option arguments[] = {
    {"KIND", TU_OPTION_CHOICE, AT(loss.kind),
     "mse|mae|huber|bce|sigmoid-ce|softmax-ce|focal|dice|box|mask", "Which loss."},
    {0},
};

static const tu_option options[] = {
    {"target", TU_OPTION_OPERAND, AT(target), "T", "What the prediction should have been.",
     .is_required = true},
    {"weights", TU_OPTION_OPERAND, AT(weights), "W",
     "Multiply the terms by these, which broadcast to them."},
    {"reduce", TU_OPTION_CHOICE, AT(loss.reduction), "mean|sum|none|nonzero",
     "How to combine the terms. Default: mean; for box, nonzero; for mask, sum."},
    {"normalizer", TU_OPTION_OPERAND, AT(normalizer), "N", "Divide the result by this number."},
    {"delta", TU_OPTION_REAL, AT(loss.term.delta), "D",
     "The size of error beyond which the loss grows linearly.", "1", .only = "huber|box"},
    {"eps", TU_OPTION_REAL, AT(loss.term.eps), "E", "The margin that keeps the formula finite.",
     "1e-7", .only = "bce|dice"},
    {"smoothing", TU_OPTION_REAL, AT(loss.smoothing), "S",
     "The share of the target spread over all classes, or S in dice's formula.", "0",
     .only = "softmax-ce|dice"},
    {"ignore", TU_OPTION_INT, AT(loss.ignored.number), "CLASS",
     "Leave out the rows of this class; the mean does not count them.", .only = "softmax-ce"},
    {"alpha", TU_OPTION_REAL, AT(loss.term.alpha), "A",
     "The weight of positives; negatives get 1 - A. If it is below 0, both get 1.", ".25",
     .only = "focal"},
    {"gamma", TU_OPTION_REAL, AT(loss.term.gamma), "G", "The exponent that mutes easy cases.", "2",
     .only = "focal"},
    {"axes", TU_OPTION_INTS, AT(axes), "A,...",
     "Sum over these axes only, leaving a term for each index of the others.", .only = "dice"},
    {"classes", TU_OPTION_OPERAND, AT(classes), "C",
     "The class of each row or instance, from 1; 0 is the background. box needs it.",
     .only = "box|mask"},
    {"mse", TU_OPTION_FLAG, AT(loss.is_squared), NULL,
     "The prediction is probabilities, and the terms are half its squared errors.", .only = "mask"},
    {0},
};

static const tu_example examples[] = {
    {"Measure how far one kernel is from another",
     "tloss mse --target kernels/laplacian.csv kernels/sharpen.csv"},
    {"Take each row as logits, and get its loss against a class",
     "tloss softmax-ce --target 2,1,0 --smoothing .1 --reduce none \\\n"
     "    kernels/sobel-x.csv"},
    {"Count only the middle column", "tloss mae --target 0 --weights 0,1,0 --reduce nonzero \\\n"
                                     "    kernels/sharpen.csv"},
    {0},
};

static bool check_range(const char *option, double value, double most)
{
    if (value >= 0 && value <= most)
        return true;
    if (isinf(most))
        return tu_fail_usage("%s must be at least 0, not %g", option, value);
    return tu_fail_usage("%s must be from 0 to %g, not %g", option, most, value);
}

static bool setup(tu_stage *stage)
{
    tloss *self = stage->state;
    tu_loss_options *loss = &self->loss;
    const bool is_dice = loss->kind == TU_LOSS_DICE;
    if (loss->kind == TU_LOSS_BOX && !self->classes.text)
        return tu_fail_usage("box needs --classes C, the class of each row");
    if (loss->kind == TU_LOSS_BOX && !tu_stage_has(stage, "reduce"))
        loss->reduction = TU_LOSS_NONZERO;
    if (loss->kind == TU_LOSS_MASK && !tu_stage_has(stage, "reduce"))
        loss->reduction = TU_LOSS_SUM;
    if (tu_stage_has(stage, "delta") && loss->term.delta <= 0)
        return tu_fail_usage("--delta must be above 0, not %g", loss->term.delta);
    if (loss->term.alpha > 1)
        return tu_fail_usage("--alpha must be at most 1, not %g", loss->term.alpha);
    loss->ignored.is_set = tu_stage_has(stage, "ignore");
    loss->axes = self->axes.items;
    loss->axis_count = self->axes.count;
    return check_range("--eps", loss->term.eps, is_dice ? INFINITY : .5) &&
           check_range("--smoothing", loss->smoothing, is_dice ? INFINITY : 1) &&
           check_range("--gamma", loss->term.gamma, INFINITY);
}

static tu_tensor *loss_of(const tu_call *call, const tu_record *record, tu_tensor *x,
                          tu_tensor **iou)
{
    const tloss *self = call->state;
    tu_loss_options loss = self->loss;
    if (!tu_operand_get(call, record, &self->target, &loss.target) ||
        !tu_operand_get(call, record, &self->weights, &loss.weights) ||
        !tu_operand_get(call, record, &self->normalizer, &loss.normalizer) ||
        !tu_operand_get(call, record, &self->classes, &loss.classes))
        return NULL;
    loss.are_weights_constant =
        !tu_operand_is_reference(&self->weights) || !tu_record_get(record, self->weights.text + 1);
    return tu_loss(x, &loss, iou);
}

static tu_tensor *loss_of_field(const tu_call *call, const tu_record *record, const tu_field *field)
{
    return tu_tell_space_kept(call, field, loss_of(call, record, field->tensor, NULL));
}

static bool map(const tu_call *call, tu_record *record)
{
    const tloss *self = call->state;
    if (self->loss.kind != TU_LOSS_MASK)
        return tu_map_fields(call, record, loss_of_field);
    tu_words names;
    if (!tu_call_fields(call, record, &names))
        return false;
    if (names.count != 1)
        return tu_fail_usage("mask adds one iou, so -f must name one field, not %zu", names.count);
    tu_tensor *iou = NULL;
    tu_tensor *loss = loss_of(call, record, tu_record_get(record, names.items[0]), &iou);
    return tu_record_set_result(record, names.items[0], loss) && tu_record_set(record, "iou", iou);
}

const tu_tool tu_tloss_tool = {
    .name = "tloss",
    .summary = "measure how far predictions are from their targets",
    .arguments = arguments,
    .options = options,
    .examples = examples,
    .state_size = sizeof(tloss),
    .setup = setup,
    .hooks = {.map = map, .has_gradient = true},
};
