#include "onnx/cell.h"

#include <math.h>
#include <strings.h>

#include "op/array/matmul.h"
#include "op/array/notation.h"
#include "op/array/view.h"

static const tu_activation activations[] = {
    {"Sigmoid", "sigmoid(a)"},
    {"Tanh", "tanh(a)"},
    {"Relu", "relu(a)"},
    {"Affine", "b * a + c", 1, 0},
    {"LeakyRelu", "leaky_relu(a, b)", 0.01},
    {"ThresholdedRelu", "where(less_equal(a, b), 0, a)", 1},
    {"ScaledTanh", "b * tanh(c * a)", 1, 1},
    {"HardSigmoid", "clip(b * a + c, 0, 1)", 0.2, 0.5},
    {"Elu", "where(less(a, 0), b * expm1(minimum(a, 0)), a)", 1},
    {"Softsign", "a / (1 + abs(a))"},
    {"Softplus", "softplus(a)"},
};

static tu_term *apply(const tu_activation *f, tu_term *a)
{
    return TU_NOTATION(f->formula, .a = a,
                       .b = tu_notation_has(f->formula, 'b') ? tu_term_real(f->alpha) : NULL,
                       .c = tu_notation_has(f->formula, 'c') ? tu_term_real(f->beta) : NULL);
}

static tu_term *gate(const tu_cell *c, int function, tu_term *a)
{
    const double clip = c->settings->clip;
    if (clip < INFINITY)
        a = TU_APPLY(TU_EW_CLIP, a, tu_term_real(-clip), tu_term_real(clip));
    return apply(&c->functions[function], a);
}

tu_tensor *tu_gate_columns(tu_tensor *x, int64_t width, int first, int count)
{
    if (!x)
        return NULL;
    tu_view view = tu_view_of(x);
    tu_view_narrow(&view, x->shape.rank - 1, first * width, count * width, 1);
    return tu_view_tensor(&view);
}

static tu_term *part(const tu_cell *c, tu_tensor *x, int index)
{
    return tu_term_of(tu_gate_columns(x, c->hidden, index, 1));
}

static tu_term *sum(tu_term *a, tu_term *b)
{
    return TU_APPLY(TU_EW_ADD, a, b);
}

static tu_term *product(tu_term *a, tu_term *b)
{
    return TU_APPLY(TU_EW_MULTIPLY, a, b);
}

static tu_term *recurrence(const tu_cell *c)
{
    return tu_term_of(tu_matmul(c->state[0], c->weights));
}

static void step_rnn(const tu_cell *c, tu_tensor *x, tu_term **next)
{
    next[0] = gate(c, 0, sum(tu_term_of(x), recurrence(c)));
}

static void step_gru(const tu_cell *c, tu_tensor *x, tu_term **next)
{
    tu_term *h = tu_term_of(c->state[0]);
    tu_tensor *own =
        tu_term_value(c->bias ? sum(recurrence(c), tu_term_of(c->bias)) : recurrence(c));
    tu_term *update = gate(c, 0, sum(part(c, x, 0), part(c, own, 0)));
    tu_term *reset = gate(c, 0, sum(part(c, x, 1), part(c, own, 1)));
    tu_term *kept = c->settings->is_variant
                        ? product(reset, part(c, own, 2))
                        : tu_term_of(tu_matmul(tu_term_value(product(reset, h)), c->late_weights));
    next[0] = TU_NOTATION("(1 - a) * b + a * c", tu_term_of(tu_term_value(update)),
                          gate(c, 1, sum(part(c, x, 2), kept)), h);
}

static tu_term *lstm_gate(const tu_cell *c, tu_tensor *sums, int index, tu_term *memory)
{
    tu_term *a = part(c, sums, index);
    return gate(c, 0,
                c->peepholes[index] ? sum(a, product(tu_term_of(c->peepholes[index]), memory)) : a);
}

static void step_lstm(const tu_cell *c, tu_tensor *x, tu_term **next)
{
    enum { INPUT, OUTPUT, FORGET, CANDIDATE };
    tu_tensor *sums = tu_term_value(sum(tu_term_of(x), recurrence(c)));
    tu_term *memory = tu_term_of(c->state[1]);
    tu_term *input = lstm_gate(c, sums, INPUT, memory);
    tu_term *forget =
        c->settings->is_variant ? TU_NOTATION("1 - a", input) : lstm_gate(c, sums, FORGET, memory);
    next[1] = tu_term_of(tu_term_value(
        sum(product(forget, memory), product(input, gate(c, 1, part(c, sums, CANDIDATE))))));
    next[0] = product(lstm_gate(c, sums, OUTPUT, next[1]), apply(&c->functions[2], next[1]));
}

const tu_cell_kind tu_cell_kinds[] = {
    [TU_RNN] = {step_rnn, 1, 1, 1, {"Tanh"}},
    [TU_GRU] = {step_gru, 3, 1, 2, {"Sigmoid", "Tanh"}},
    [TU_LSTM] = {step_lstm, 4, 2, 3, {"Sigmoid", "Tanh", "Tanh"}},
};

static bool find_activation(const char *name, tu_activation *found)
{
    for (size_t i = 0; i < TU_COUNT(activations); i++) {
        *found = activations[i];
        if (strcasecmp(name, found->name) == 0)
            return true;
    }
    return tu_fail("the activation %.80s is not supported", name);
}

/* Each function that has such a number takes the next of the list. */
static void take_number(const tu_onnx_attribute *list, size_t *next, bool is_needed, double *value)
{
    if (is_needed && list && *next < list->floats.count)
        *value = list->floats.items[(*next)++];
}

static bool read_activations(const tu_node_call *call, tu_cell_settings *s)
{
    const tu_onnx_attribute *names = tu_attribute(call, "activations");
    const size_t each = tu_cell_kinds[call->variant].function_count;
    const size_t needed = each * (size_t)s->directions;
    if (names && names->strings.count != needed && names->strings.count != 2 * each)
        return tu_fail("it names %zu activations, not %zu", names->strings.count, needed);
    for (size_t i = 0, alphas = 0, betas = 0; i < needed; i++) {
        tu_activation *f = &s->functions[i / each][i % each];
        if (!find_activation(names ? names->strings.items[i]
                                   : tu_cell_kinds[call->variant].functions[i % each],
                             f))
            return false;
        take_number(tu_attribute(call, "activation_alpha"), &alphas,
                    tu_notation_has(f->formula, 'b'), &f->alpha);
        take_number(tu_attribute(call, "activation_beta"), &betas, tu_notation_has(f->formula, 'c'),
                    &f->beta);
    }
    return true;
}

bool tu_prepare_cell(tu_node_call *call)
{
    tu_cell_settings *s = call->state = tu_alloc(1, sizeof *s);
    if (!s ||
        !tu_choice_attribute(call, "direction", "forward|reverse|bidirectional", &s->direction))
        return false;
    s->directions = s->direction == TU_BOTH ? 2 : 1;
    s->is_batch_first = tu_int_attribute(call, "layout", 0);
    s->is_variant =
        tu_int_attribute(call, call->variant == TU_GRU ? "linear_before_reset" : "input_forget", 0);
    s->clip = tu_real_attribute(call, "clip", INFINITY);
    return (s->clip > 0 || tu_fail("its clip must be above 0")) && read_activations(call, s);
}
