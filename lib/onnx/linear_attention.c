/* LinearAttention, one token after another. Each head of values has a matrix for its state, and
 * every input is brought to (batch, tokens, those heads, rows, columns) to meet it. */
#include <math.h>

#include "onnx/heads.h"
#include "onnx/registry.h"
#include "op/array/join.h"
#include "op/array/matmul.h"
#include "op/array/notation.h"
#include "op/array/view.h"
#include "op/cast.h"
#include "op/layout.h"

enum { QUERY, KEY, VALUE, PAST_STATE, DECAY, RATE, INPUTS };
enum { RESULT, PRESENT_STATE, STATES };
enum { BATCH, TOKENS, HEADS, WIDTH };

typedef struct {
    tu_tensor *in[INPUTS]; /* With factors for DECAY, not their logarithms. */
    tu_shape state;
    int64_t tokens;
    tu_tensor **results; /* For each token, */
    tu_tensor **states;  /* and these only if they are wanted. */
} recurrence;

static bool check_rule(const tu_node_call *call)
{
    enum { GATED_DELTA, GATED, DELTA, LINEAR };
    int rule = GATED_DELTA;
    if (!tu_choice_attribute(call, "update_rule", "gated_delta|gated|delta|linear", &rule))
        return false;
    return (!call->in[DECAY] == (rule == DELTA || rule == LINEAR) &&
            !call->in[RATE] == (rule == GATED || rule == LINEAR)) ||
           tu_fail(
               "decay must be given for just the gated rules, and beta for just the delta rules");
}

static bool take_inputs(const tu_node_call *call, recurrence *r)
{
    const tu_shape *query = &call->in[QUERY]->shape;
    const tu_dtype work = tu_compute_dtype(call->in[QUERY]->dtype);
    for (int input = 0; input < INPUTS; input++) {
        tu_tensor *x = call->in[input];
        const bool has_tokens = input != PAST_STATE;
        if (input > VALUE && !x)
            continue;
        if (!tu_need_floats(call, input) || (has_tokens && !tu_need_rank(call, input, 3, 3)))
            return false;
        if (has_tokens && (x->shape.dim[BATCH] != query->dim[BATCH] ||
                           x->shape.dim[TOKENS] != query->dim[TOKENS]))
            return tu_fail("its input %d is %s, and has other tokens than the query %s", input,
                           TU_SHAPE_TEXT(&x->shape), TU_SHAPE_TEXT(query));
        if (!(r->in[input] = tu_convert(x, work)))
            return false;
    }
    r->tokens = query->dim[BATCH] > 0 ? query->dim[TOKENS] : 0;
    return true;
}

/* Shares the heads of a tensor out among so many: neighbours become rows, or one is repeated. */
static tu_tensor *among(tu_tensor *x, int64_t heads)
{
    if (x->shape.dim[HEADS] < heads &&
        !(x = tu_repeat(x, HEADS, heads / x->shape.dim[HEADS], true)))
        return NULL;
    const int64_t *sides = x->shape.dim;
    return tu_reshape(
        x, TU_SHAPE(sides[BATCH], sides[TOKENS], heads, sides[HEADS] / heads, sides[WIDTH]));
}

static bool split_heads(const tu_node_call *call, recurrence *r)
{
    const int64_t queries = tu_int_attribute(call, "q_num_heads", 0);
    const int64_t keys = tu_int_attribute(call, "kv_num_heads", 0);
    const int64_t asked = tu_int_attribute(call, "v_num_heads", 0);
    const int64_t heads[] = {queries, keys, asked == 0 ? keys : asked};
    for (int input = QUERY; input <= VALUE; input++) {
        if (!(r->in[input] = tu_split_heads(r->in[input], heads[input])))
            return false;
    }
    const int64_t *key = r->in[KEY]->shape.dim;
    if (queries % keys != 0 || heads[VALUE] % keys != 0 || (asked != 0 && queries != keys) ||
        r->in[QUERY]->shape.dim[WIDTH] != key[WIDTH])
        return tu_fail("by heads, its query %s, key %s and value %s do not fit together",
                       TU_SHAPE_TEXT(&r->in[QUERY]->shape), TU_SHAPE_TEXT(&r->in[KEY]->shape),
                       TU_SHAPE_TEXT(&r->in[VALUE]->shape));
    r->state = *TU_SHAPE(key[BATCH], heads[VALUE], key[WIDTH], r->in[VALUE]->shape.dim[WIDTH]);
    for (int input = QUERY; input <= VALUE; input++) {
        if (!(r->in[input] = among(r->in[input], heads[VALUE])))
            return false;
    }
    return true;
}

/* A decay is for each head or each row of its state; a rate for each head or all. */
static bool shape_gate(recurrence *r, int input)
{
    const int64_t *sides = r->in[input]->shape.dim;
    const int64_t heads = input == RATE && sides[HEADS] == 1 ? 1 : r->state.dim[1];
    const int64_t rows = sides[HEADS] / heads;
    if (sides[HEADS] % heads != 0 || (rows != 1 && (input == RATE || rows != r->state.dim[2])))
        return tu_fail("its input %d is %s, which does not fit a state of %s", input,
                       TU_SHAPE_TEXT(&r->in[input]->shape), TU_SHAPE_TEXT(&r->state));
    tu_tensor *gate =
        tu_reshape(r->in[input], TU_SHAPE(sides[BATCH], sides[TOKENS], heads, rows, 1));
    r->in[input] = input == DECAY ? tu_term_value(TU_APPLY(TU_EW_EXP, tu_term_of(gate))) : gate;
    return r->in[input];
}

static tu_tensor *first_state(const recurrence *r)
{
    tu_tensor *past = r->in[PAST_STATE];
    if (past && !tu_shape_equal(&past->shape, &r->state))
        return tu_fail_null("its past_state must be %s, not %s", TU_SHAPE_TEXT(&r->state),
                            TU_SHAPE_TEXT(&past->shape));
    return past ? past : tu_tensor_zeros(r->in[QUERY]->dtype, &r->state);
}

static tu_tensor *at_token(const recurrence *r, int input, int64_t token)
{
    tu_view view = tu_view_of(r->in[input]);
    tu_view_narrow(&view, TOKENS, token, 1, 1);
    tu_view_remove_axis(&view, TOKENS);
    return tu_view_tensor(&view);
}

static tu_tensor *next_state(const recurrence *r, tu_tensor *state, int64_t token)
{
    tu_tensor *key = at_token(r, KEY, token);
    tu_term *kept = tu_term_of(state);
    tu_term *update = tu_term_of(at_token(r, VALUE, token));
    if (r->in[DECAY])
        kept = TU_APPLY(TU_EW_MULTIPLY, kept, tu_term_of(at_token(r, DECAY, token)));
    if (r->in[RATE])
        update = TU_NOTATION("(a - b) * c", update, tu_term_of(tu_matmul(key, tu_term_value(kept))),
                             tu_term_of(at_token(r, RATE, token)));
    tu_shape column = r->state;
    column.dim[column.rank - 1] = 1;
    return tu_term_value(
        TU_NOTATION("a + b * c", kept, tu_term_of(tu_reshape(key, &column)), update));
}

/* Each token's scope takes over the state before it, so only two are alive. Gives the last. */
static tu_tensor *run_tokens(const recurrence *r, tu_tensor *state)
{
    tu_retain(state);
    for (int64_t token = 0; state && token < r->tokens; token++) {
        TU_SCOPE;
        state = next_state(r, tu_adopt(state), token);
        if (!(r->results[token] = tu_escape(tu_matmul(at_token(r, QUERY, token), state))) ||
            (r->states && !(r->states[token] = tu_escape(state))))
            return NULL;
        tu_retain(state);
    }
    return state ? tu_adopt(state) : NULL;
}

static tu_tensor *joined(const recurrence *r, tu_tensor *const *parts, const tu_shape *shape)
{
    return r->tokens == 0 ? tu_tensor_zeros(r->in[QUERY]->dtype, shape)
                          : tu_reshape(tu_stack(parts, (size_t)r->tokens, TOKENS), shape);
}

static bool give_outputs(tu_node_call *call, const recurrence *r, tu_tensor *last)
{
    const tu_dtype state_dtype = call->in[call->in[PAST_STATE] ? PAST_STATE : QUERY]->dtype;
    const double scale = tu_real_attribute(call, "scale", 0);
    tu_shape shape = r->in[QUERY]->shape;
    tu_term *factor = tu_term_real(scale != 0 ? scale : 1 / sqrt((double)r->state.dim[2]));
    shape.dim[shape.rank - 1] = r->state.dim[3];
    tu_tensor *y = tu_term_value_as(
        TU_APPLY(TU_EW_MULTIPLY, tu_term_of(joined(r, r->results, &shape)), factor),
        call->in[QUERY]->dtype);
    tu_shape states = r->state;
    tu_shape_insert(&states, TOKENS, shape.dim[TOKENS]);
    return y &&
           tu_give(call, RESULT,
                   tu_reshape(y, TU_SHAPE(shape.dim[BATCH], shape.dim[TOKENS],
                                          tu_shape_product(&shape, HEADS, shape.rank)))) &&
           tu_give(call, PRESENT_STATE, tu_wrapped(last, state_dtype)) &&
           (!r->states ||
            tu_give(call, STATES, tu_wrapped(joined(r, r->states, &states), state_dtype)));
}

static bool linear_attention(tu_node_call *call)
{
    recurrence r = {0};
    if (!check_rule(call) || !take_inputs(call, &r) || !split_heads(call, &r) ||
        (r.in[DECAY] && !shape_gate(&r, DECAY)) || (r.in[RATE] && !shape_gate(&r, RATE)) ||
        !(r.results = tu_alloc((size_t)r.tokens, sizeof(tu_tensor *))) ||
        (tu_wants(call, STATES) && !(r.states = tu_alloc((size_t)r.tokens, sizeof(tu_tensor *)))))
        return false;
    tu_tensor *last = run_tokens(&r, first_state(&r));
    return last && give_outputs(call, &r, last);
}

/* chunk_size is a hint that changes no result. */
const tu_operator tu_linear_attention_operators[] = {
    {"LinearAttention", linear_attention, 3, 6,
     "chunk_size|kv_num_heads|q_num_heads|scale|update_rule|v_num_heads"},
    {0},
};
