/* The losses that a model can hold. Classes are on axis 1, and a mean is over their weights. */
#include "onnx/registry.h"
#include "op/array/along.h"
#include "op/array/index.h"
#include "op/array/notation.h"
#include "op/array/reduce.h"
#include "op/array/take.h"
#include "op/cast.h"
#include "op/layout.h"
#include "op/loss/operands.h"

enum { SCORES, TARGET, WEIGHTS };
enum { MEAN, SUM, UNREDUCED };

static bool check_inputs(const tu_node_call *call)
{
    tu_tensor *const *in = call->in;
    if (!tu_need_floats(call, SCORES) || !tu_need_floats(call, WEIGHTS) ||
        !tu_need_rank(call, SCORES, 2, TU_MAX_RANK))
        return false;
    tu_shape shape = in[SCORES]->shape;
    tu_shape_remove(&shape, 1);
    if (!tu_is_integer(in[TARGET]->dtype) || !tu_shape_equal(&in[TARGET]->shape, &shape))
        return tu_fail("its target must be integers of shape %s, not %s %s", TU_SHAPE_TEXT(&shape),
                       tu_dtype_name(in[TARGET]->dtype), TU_SHAPE_TEXT(&in[TARGET]->shape));
    const tu_shape *classes = TU_SHAPE(in[SCORES]->shape.dim[1]);
    return !in[WEIGHTS] || tu_shape_equal(&in[WEIGHTS]->shape, classes) ||
           tu_fail("its weights must be %s, not %s", TU_SHAPE_TEXT(classes),
                   TU_SHAPE_TEXT(&in[WEIGHTS]->shape));
}

/* The logarithm at each class number, or any for an ignored one. */
static tu_term *chosen(tu_tensor *logarithms, tu_tensor *classes)
{
    tu_shape shape = logarithms->shape;
    shape.dim[1] = 1;
    tu_tensor *positions = tu_term_value(TU_NOTATION("maximum(a, 0)", tu_term_of(classes)));
    return tu_term_of(tu_reshape(tu_take_along_axis(logarithms, tu_reshape(positions, &shape), 1),
                                 &classes->shape));
}

static tu_tensor *loss_of(const tu_node_call *call, tu_tensor *logarithms, int reduction)
{
    const tu_ignored ignored = {tu_attribute(call, "ignore_index") != NULL,
                                tu_int_attribute(call, "ignore_index", 0)};
    tu_tensor *classes =
        tu_class_numbers(call->in[TARGET], logarithms->shape.dim[1], ignored, "its target");
    if (!classes)
        return NULL;
    tu_term *counts = TU_NOTATION("greater_equal(a, 0)", tu_term_of(classes));
    tu_term *weights = tu_term_cast(
        call->in[WEIGHTS] ? tu_term_of(tu_take(call->in[WEIGHTS], classes, 0, 1)) : counts,
        logarithms->dtype);
    tu_term *terms =
        TU_NOTATION("where(a, -b, 0) * c", counts, chosen(logarithms, classes), weights);
    if (reduction == UNREDUCED)
        return tu_term_value(terms);
    tu_term *total = tu_term_of(tu_sum(terms, ~0U));
    if (reduction == MEAN)
        total = TU_APPLY(TU_EW_DIVIDE, total, tu_term_of(tu_sum(weights, ~0U)));
    return tu_reshape(tu_term_value(total), TU_SCALAR);
}

/* The variant tells whether the scores are logits. */
static bool likelihood_loss(tu_node_call *call)
{
    const tu_dtype dtype = call->in[SCORES]->dtype;
    int reduction = MEAN;
    if (!check_inputs(call) || !tu_choice_attribute(call, "reduction", "mean|sum|none", &reduction))
        return false;
    tu_tensor *logarithms = tu_convert(call->in[SCORES], tu_compute_dtype(dtype));
    if (call->variant)
        logarithms = tu_softmax(logarithms, 1, true);
    return logarithms &&
           tu_give(call, 0, tu_wrapped(loss_of(call, logarithms, reduction), dtype)) &&
           (!call->variant || !tu_wants(call, 1) ||
            tu_give(call, 1, tu_wrapped(logarithms, dtype)));
}

const tu_operator tu_loss_operators[] = {
    {"NegativeLogLikelihoodLoss", likelihood_loss, 2, 3, "ignore_index|reduction"},
    {"SoftmaxCrossEntropyLoss", likelihood_loss, 2, 3, "ignore_index|reduction", 0, true},
    {0},
};
