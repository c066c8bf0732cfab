/* The tape keeps only a term's inputs and result. Its gradients are terms too, which compute
 * again whatever they need of what lay between. */
#include "op/array/term_tape.h"

#include "core/tape.h"
#include "op/array/blocks.h"
#include "op/array/fold.h"
#include "op/array/notation.h"
#include "op/array/rules.h"

typedef struct {
    int input; /* Which of the step's inputs it is, or -1 for an operation. */
    tu_elementwise op;
    tu_dtype work;
    int operands[TU_MOST_OPERANDS]; /* Earlier nodes. */
} node;

/* The result is last. */
typedef struct {
    int count;
    node nodes[TU_MOST_TERMS];
} graph;

typedef struct {
    graph graph;
    const void *sources[TU_MOST_TERMS];
    tu_tensor *inputs[TU_MOST_TERMS];
    size_t input_count;
} recording;

static int add_node(recording *r, const tu_term *term)
{
    const void *source = term->tensor ? (const void *)term->tensor : term;
    for (int i = 0; i < r->graph.count; i++) {
        if (r->sources[i] == source)
            return i;
    }
    node fresh = {-1, term->op, term->work};
    if (term->tensor) {
        fresh.input = (int)r->input_count;
        r->inputs[r->input_count++] = term->tensor;
    }
    for (int i = 0; !term->tensor && i < tu_rules[term->op].arity; i++)
        fresh.operands[i] = add_node(r, term->operands[i]);
    r->sources[r->graph.count] = source;
    r->graph.nodes[r->graph.count] = fresh;
    return r->graph.count++;
}

/* A node during the backward step. */
typedef struct {
    tu_term *operands[TU_MOST_OPERANDS];
    tu_term *value;
    tu_term *gradient; /* NULL for zero. */
    bool is_wanted;
} state;

static bool rebuild(const tu_backward *step, const node *from, const state *earlier, state *to)
{
    if (from->input >= 0) {
        to->value = tu_term_of(step->inputs[from->input]);
        to->is_wanted = step->wanted[from->input];
        return to->value;
    }
    for (int i = 0; i < tu_rules[from->op].arity; i++) {
        const state *operand = &earlier[from->operands[i]];
        to->operands[i] = tu_term_cast(operand->value, tu_operand_dtype(from->op, from->work, i));
        to->is_wanted |= operand->is_wanted;
    }
    to->value = from->op == TU_EW_CAST ? to->operands[0] : tu_term_apply(from->op, to->operands);
    to->is_wanted &= to->value && tu_is_inexact(to->value->dtype);
    return to->value;
}

static bool pass_back(const node *from, const state *at, state *earlier)
{
    const tu_rule *rule = &tu_rules[from->op];
    const tu_symbols symbols = {at->operands[0], at->operands[1], at->operands[2], at->value,
                                at->gradient};
    for (int i = 0; i < rule->arity; i++) {
        state *operand = &earlier[from->operands[i]];
        if (!operand->is_wanted || !rule->gradients[i])
            continue;
        tu_term *share = tu_notation(rule->gradients[i], &symbols);
        if (!tu_is_complex(operand->value->dtype))
            share = TU_APPLY(TU_EW_REAL, share);
        operand->gradient =
            operand->gradient ? TU_APPLY(TU_EW_ADD, operand->gradient, share) : share;
        if (!operand->gradient)
            return false;
    }
    return true;
}

/* The gradient of a lone input can take the place of dy, which is then likely in the cache. */
static bool may_replace_dy(const tu_backward *step, const tu_term *gradient)
{
    const tu_tensor *x = step->inputs[0];
    return step->input_count == 1 && !gradient->tensor && tu_tensor_is_reusable(step->dy) &&
           gradient->dtype == step->dy->dtype && tu_compute_dtype(x->dtype) == step->dy->dtype &&
           tu_shape_equal(&gradient->shape, &x->shape) &&
           tu_shape_equal(&x->shape, &step->dy->shape);
}

static bool collect(const tu_backward *step, const state *states, bool broadcast, tu_tensor **dx)
{
    const graph *saved = step->saved;
    for (int i = 0; i < saved->count; i++) {
        const int input = saved->nodes[i].input;
        if (input < 0 || !states[i].gradient)
            continue;
        const tu_tensor *x = step->inputs[input];
        if ((x->count != step->dy->count) != broadcast)
            continue;
        tu_term *gradient = states[i].gradient;
        if (may_replace_dy(step, gradient))
            dx[input] = tu_term_store(gradient, step->dy) ? step->dy : NULL;
        else
            dx[input] = tu_term_sum_to(gradient, &x->shape, tu_compute_dtype(x->dtype));
        if (!dx[input])
            return false;
    }
    return true;
}

static bool backward(const tu_backward *step, tu_tensor **dx)
{
    const graph *saved = step->saved;
    state states[TU_MOST_TERMS] = {0};
    for (int i = 0; i < saved->count; i++) {
        if (!rebuild(step, &saved->nodes[i], states, &states[i]))
            return false;
    }
    state *result = &states[saved->count - 1];
    if (step->output->dtype == step->dy->dtype)
        result->value = tu_term_of(step->output);
    result->gradient = tu_term_of(step->dy);
    if (!result->value || !result->gradient)
        return false;
    for (int i = saved->count - 1; i >= 0; i--) {
        const node *current = &saved->nodes[i];
        if (current->input < 0 && states[i].gradient && !pass_back(current, &states[i], states))
            return false;
    }
    /* The gradients of full size come first, as the sums often start from one of them. */
    return collect(step, states, false, dx) && collect(step, states, true, dx);
}

/* Whether the term is one function of one tensor, with a gradient that needs only its result. */
static bool is_input_unread(const tu_term *term)
{
    const tu_rule *rule = &tu_rules[term->op];
    const tu_term *operand = term->operands[0];
    return rule->arity == 1 && operand->tensor && !operand->is_weak &&
           operand->dtype == term->work && term->dtype == term->work &&
           !tu_notation_has(rule->gradients[0], 'a');
}

tu_tensor *tu_term_record(const tu_term *term, tu_tensor *value)
{
    recording r = {0};
    add_node(&r, term);
    return tu_tape_record(value, &(tu_operation){tu_rules[term->op].name, backward, r.inputs,
                                                 r.input_count, TU_SAVED(r.graph),
                                                 .unread_inputs = is_input_unread(term)});
}
