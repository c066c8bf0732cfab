/* RNN, GRU and LSTM: a cell run over a sequence, in one direction or both. */
#include <inttypes.h>

#include "onnx/cell.h"
#include "onnx/registry.h"
#include "op/array/join.h"
#include "op/array/matmul.h"
#include "op/array/rows.h"
#include "op/array/take.h"
#include "op/cast.h"
#include "op/layout.h"

enum { X, W, R, B, LENGTHS, FIRST_H, FIRST_C, PEEPHOLES, INPUTS };

typedef struct {
    const tu_cell_settings *settings;
    int kind;
    int64_t steps;
    int64_t batch;
    int64_t hidden;
    tu_tensor *in[INPUTS]; /* In the type of the arithmetic, and with the batch as axis 1. */
    tu_tensor *is_live;    /* With lengths: for each step and item, whether it has not ended. */
} layer;

static tu_tensor *slice(tu_tensor *x, int64_t row)
{
    tu_row_reader *reader = tu_row_reader_new(x);
    return reader ? tu_read_row(reader, row) : NULL;
}

static tu_tensor *transposed(tu_tensor *matrix)
{
    return tu_permute(matrix, (const int[]){1, 0});
}

static tu_tensor *choose(tu_tensor *condition, tu_term *chosen, tu_term *other)
{
    return tu_term_value(TU_APPLY(TU_EW_WHERE, tu_term_of(condition), chosen, other));
}

static void release_cell(void *data)
{
    const tu_cell *c = data;
    tu_release(c->state[0]);
    tu_release(c->state[1]);
}

static tu_cell *new_cell(const layer *l, int side)
{
    tu_cell *c = tu_alloc(1, sizeof *c);
    if (!c || !tu_defer(release_cell, c))
        return NULL;
    *c = (tu_cell){l->settings, l->settings->functions[side], l->hidden,
                   transposed(slice(l->in[R], side))};
    bool ok = true;
    if (l->kind == TU_GRU && !l->settings->is_variant) {
        c->late_weights = tu_gate_columns(c->weights, l->hidden, 2, 1);
        c->weights = tu_gate_columns(c->weights, l->hidden, 0, 2);
        ok = c->late_weights;
    } else if (l->kind == TU_GRU && l->in[B]) {
        c->bias = tu_gate_columns(slice(l->in[B], side), l->hidden, 3, 3);
        ok = c->bias;
    }
    for (int i = 0; l->in[PEEPHOLES] && i < 3; i++) {
        c->peepholes[i] = tu_gate_columns(slice(l->in[PEEPHOLES], side), l->hidden, i, 1);
        ok = ok && c->peepholes[i];
    }
    for (int i = 0; i < tu_cell_kinds[l->kind].states; i++) {
        c->state[i] = tu_retain(
            l->in[FIRST_H + i] ? slice(l->in[FIRST_H + i], side)
                               : tu_tensor_zeros(l->in[X]->dtype, TU_SHAPE(l->batch, l->hidden)));
        ok = ok && c->state[i];
    }
    return ok && c->weights ? c : NULL;
}

/* For all steps at once, and with the state's bias too unless the cell adds that. */
static tu_tensor *input_shares(const layer *l, const tu_cell *c, int side)
{
    tu_tensor *shares = tu_matmul(l->in[X], transposed(slice(l->in[W], side)));
    if (!l->in[B])
        return shares;
    tu_tensor *biases = slice(l->in[B], side);
    const int gates = tu_cell_kinds[l->kind].gates;
    tu_term *bias = tu_term_of(tu_gate_columns(biases, l->hidden, 0, gates));
    if (!c->bias)
        bias =
            TU_APPLY(TU_EW_ADD, bias, tu_term_of(tu_gate_columns(biases, l->hidden, gates, gates)));
    return tu_term_value(TU_APPLY(TU_EW_ADD, tu_term_of(shares), bias));
}

/* An item that has ended keeps its state. */
static bool advance(const layer *l, tu_cell *c, tu_row_reader *shares, int64_t step,
                    tu_row_pile *pile)
{
    TU_SCOPE;
    tu_term *next[2] = {0};
    tu_cell_kinds[l->kind].step(c, tu_read_row(shares, step), next);
    for (int i = 0; i < tu_cell_kinds[l->kind].states; i++) {
        tu_tensor *old = c->state[i];
        c->state[i] =
            tu_retain(l->is_live ? choose(slice(l->is_live, step), next[i], tu_term_of(old))
                                 : tu_term_value(next[i]));
        if (!tu_adopt(old) || !c->state[i])
            return false;
    }
    return !pile || tu_pile_row(pile, c->state[0]);
}

/* Sets the states of all steps, if they are wanted, and the last ones. */
static bool run_side(const layer *l, int side, bool wants_all, tu_tensor *results[3][2])
{
    const bool is_reverse = side == 1 || l->settings->direction == TU_REVERSE;
    const bool is_empty = l->steps == 0 || l->batch == 0;
    tu_cell *c = new_cell(l, side);
    tu_row_reader *shares = c ? tu_row_reader_new(input_shares(l, c, side)) : NULL;
    tu_row_pile *pile = wants_all ? tu_row_pile_new() : NULL;
    if (!shares || (wants_all && !pile))
        return false;
    for (int64_t i = 0; !is_empty && i < l->steps; i++) {
        if (!advance(l, c, shares, is_reverse ? l->steps - 1 - i : i, pile))
            return false;
    }
    if (wants_all) {
        tu_tensor *all =
            is_empty ? tu_tensor_new(l->in[X]->dtype, TU_SHAPE(l->steps, l->batch, l->hidden))
                     : tu_piled_rows(pile);
        all = is_reverse ? tu_flip(all, 1) : all;
        results[0][side] = l->is_live ? choose(l->is_live, tu_term_of(all), tu_term_real(0)) : all;
    }
    /* As in ONNX Runtime, an item without steps ends in zeros. */
    for (int i = 0; i < tu_cell_kinds[l->kind].states; i++)
        results[1 + i][side] =
            l->is_live ? choose(l->in[LENGTHS], tu_term_of(c->state[i]), tu_term_real(0))
                       : c->state[i];
    return true;
}

static bool read_input(const tu_node_call *call, layer *l, int input, const tu_shape *shape)
{
    const tu_wire *wire = &call->inputs[input];
    if (!wire->tensor)
        return true;
    const bool is_swapped =
        l->settings->is_batch_first && (input == X || input == FIRST_H || input == FIRST_C);
    const tu_shape given = tu_wire_shape(wire);
    const tu_dtype dtype = input == LENGTHS ? TU_I32 : tu_wire_dtype(call->inputs);
    shape = is_swapped ? TU_SHAPE(shape->dim[1], shape->dim[0], shape->dim[2]) : shape;
    if (wire->tensor->dtype != dtype || !tu_shape_equal(&given, shape))
        return tu_fail("its input %d is %s %s, not %s %s", input,
                       tu_dtype_name(wire->tensor->dtype), TU_SHAPE_TEXT(&given),
                       tu_dtype_name(dtype), TU_SHAPE_TEXT(shape));
    l->in[input] = tu_convert(is_swapped ? tu_wire_in_order(wire, (const int[]){1, 0, 2})
                                         : tu_wire_plain(wire),
                              input == LENGTHS ? TU_I64 : tu_compute_dtype(dtype));
    return l->in[input];
}

/* What lies beyond an item's end may be NaN, and must not reach the gradient. */
static bool read_lengths(layer *l)
{
    const int64_t *lengths = l->in[LENGTHS]->data;
    for (int64_t i = 0; i < l->batch; i++) {
        if (lengths[i] < 0 || lengths[i] > l->steps)
            return tu_fail("a length is %" PRId64 ", but there are %" PRId64 " steps", lengths[i],
                           l->steps);
    }
    if (l->batch == 0)
        return true;
    l->in[LENGTHS] = tu_reshape(l->in[LENGTHS], TU_SHAPE(l->batch, 1));
    l->is_live = tu_term_value(TU_APPLY(TU_EW_LESS, tu_term_of(tu_positions_along(3, 0, l->steps)),
                                        tu_term_of(l->in[LENGTHS])));
    l->in[X] = choose(l->is_live, tu_term_of(l->in[X]), tu_term_real(0));
    return l->in[X];
}

static bool read_layer(const tu_node_call *call, layer *l)
{
    if (!tu_need_floats(call, X) || !tu_need_rank(call, X, 3, 3) || !tu_need_rank(call, R, 3, 3))
        return false;
    const tu_shape x = tu_wire_shape(&call->inputs[X]);
    const int64_t sides = l->settings->directions;
    l->steps = x.dim[l->settings->is_batch_first];
    l->batch = x.dim[!l->settings->is_batch_first];
    l->hidden = tu_int_attribute(call, "hidden_size", tu_wire_shape(&call->inputs[R]).dim[2]);
    if (l->hidden < 1 || l->hidden > INT32_MAX)
        return tu_fail("its hidden_size cannot be %" PRId64, l->hidden);
    const int64_t width = tu_cell_kinds[l->kind].gates * l->hidden;
    return read_input(call, l, X, TU_SHAPE(l->steps, l->batch, x.dim[2])) &&
           read_input(call, l, W, TU_SHAPE(sides, width, x.dim[2])) &&
           read_input(call, l, R, TU_SHAPE(sides, width, l->hidden)) &&
           read_input(call, l, B, TU_SHAPE(sides, 2 * width)) &&
           read_input(call, l, LENGTHS, TU_SHAPE(l->batch)) &&
           read_input(call, l, FIRST_H, TU_SHAPE(sides, l->batch, l->hidden)) &&
           read_input(call, l, FIRST_C, TU_SHAPE(sides, l->batch, l->hidden)) &&
           read_input(call, l, PEEPHOLES, TU_SHAPE(sides, 3 * l->hidden)) &&
           (!l->in[LENGTHS] || read_lengths(l));
}

static bool recur(tu_node_call *call)
{
    static const int batch_first[2][4] = {{2, 0, 1, 3}, {1, 0, 2}};
    const tu_cell_settings *s = call->state;
    layer l = {s, call->variant};
    tu_tensor *results[3][2] = {0};
    if (!read_layer(call, &l))
        return false;
    for (int side = 0; side < s->directions; side++) {
        if (!run_side(&l, side, tu_wants(call, 0), results))
            return false;
    }
    for (size_t i = 0; i <= (size_t)tu_cell_kinds[l.kind].states; i++) {
        if (!tu_wants(call, i))
            continue;
        const tu_wire wire = tu_wire_of(tu_wrapped(
            tu_stack(results[i], (size_t)s->directions, i == 0), tu_wire_dtype(call->inputs)));
        if (!tu_give_wire(call, i,
                          s->is_batch_first ? tu_wire_transposed(&wire, batch_first[i > 0]) : wire))
            return false;
    }
    return true;
}

#define SHARED "activations|activation_alpha|activation_beta|clip|direction|hidden_size|layout"

const tu_operator tu_recurrent_operators[] = {
    {"GRU", recur, 3, 6, SHARED "|linear_before_reset", TU_TAKES_WIRES, TU_GRU, tu_prepare_cell},
    {"LSTM", recur, 3, 8, SHARED "|input_forget", TU_TAKES_WIRES, TU_LSTM, tu_prepare_cell},
    {"RNN", recur, 3, 6, SHARED, TU_TAKES_WIRES, TU_RNN, tu_prepare_cell},
    {0},
};
