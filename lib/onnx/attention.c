/* Attention. Heads of queries that share a key have an axis of their own, along which keys and
 * values broadcast: scores are (batch, key heads, sharers, queries, keys). */
#include "op/layer/attention.h"

#include <inttypes.h>
#include <math.h>

#include "format/onnx/tensor.h"
#include "onnx/heads.h"
#include "onnx/registry.h"
#include "op/array/along.h"
#include "op/array/join.h"
#include "op/array/matmul.h"
#include "op/array/notation.h"
#include "op/array/reduce.h"
#include "op/array/take.h"
#include "op/cast.h"
#include "op/layout.h"
#include "op/loss/operands.h"

enum { QUERY, KEY, VALUE, MASK, PAST_KEY, PAST_VALUE, KEY_COUNTS };
enum { RESULT, PRESENT_KEY, PRESENT_VALUE, SCORES };
enum { BATCH, HEADS, LENGTH, WIDTH, RANK };

static const int heads_swapped[TU_MAX_RANK] = {BATCH, LENGTH, HEADS, WIDTH};

typedef struct {
    tu_tensor *in[VALUE + 1]; /* With four axes, and the past joined on. */
    tu_shape scores;          /* As the model sees them. */
    int64_t past;
    tu_dtype work;
    double scale;
} attending;

static tu_tensor *by_heads(const tu_node_call *call, int input)
{
    tu_tensor *x = call->in[input];
    if (!tu_need_floats(call, input) || !tu_need_rank(call, input, RANK - 1, RANK))
        return NULL;
    if (x->shape.rank == RANK)
        return x;
    const int64_t heads =
        tu_int_attribute(call, input == QUERY ? "q_num_heads" : "kv_num_heads", 0);
    return tu_permute(tu_split_heads(x, heads), heads_swapped);
}

static bool join_past(tu_node_call *call, attending *a)
{
    tu_tensor *const *in = call->in;
    if (!in[PAST_KEY] != !in[PAST_VALUE] || (in[PAST_KEY] && in[KEY_COUNTS]))
        return tu_fail("past_key and past_value go together, and not with nonpad_kv_seqlen");
    for (int input = KEY; in[PAST_KEY] && input <= VALUE; input++) {
        const int past = input - KEY + PAST_KEY;
        if (!tu_need_floats(call, past) || !tu_need_rank(call, past, RANK, RANK))
            return false;
        tu_tensor *const parts[] = {tu_convert(in[past], a->in[input]->dtype), a->in[input]};
        if (!parts[0] || !(a->in[input] = tu_concatenate(parts, TU_COUNT(parts), LENGTH)))
            return false;
        a->past = in[past]->shape.dim[LENGTH];
    }
    return tu_give(call, PRESENT_KEY, a->in[KEY]) && tu_give(call, PRESENT_VALUE, a->in[VALUE]);
}

static bool check_shapes(attending *a)
{
    const int64_t *q = a->in[QUERY]->shape.dim;
    const int64_t *k = a->in[KEY]->shape.dim;
    const int64_t *v = a->in[VALUE]->shape.dim;
    if (q[BATCH] != k[BATCH] || k[BATCH] != v[BATCH] || k[HEADS] != v[HEADS] || k[HEADS] == 0 ||
        q[HEADS] % k[HEADS] != 0 || k[LENGTH] != v[LENGTH] || q[WIDTH] != k[WIDTH] || q[WIDTH] == 0)
        return tu_fail("by heads, its query %s, key %s and value %s do not fit together",
                       TU_SHAPE_TEXT(&a->in[QUERY]->shape), TU_SHAPE_TEXT(&a->in[KEY]->shape),
                       TU_SHAPE_TEXT(&a->in[VALUE]->shape));
    a->scores = *TU_SHAPE(q[BATCH], q[HEADS], q[LENGTH], k[LENGTH]);
    int64_t bytes = 0;
    return tu_shape_bytes(&a->scores, sizeof(double), &bytes);
}

/* From up to four axes to the five of the scores, in the working type. */
static tu_tensor *grouped(const attending *a, tu_tensor *x)
{
    if (!x)
        return NULL;
    tu_shape shape = x->shape;
    while (shape.rank < RANK)
        tu_shape_insert(&shape, 0, 1);
    const int64_t groups = shape.dim[HEADS] == 1 ? 1 : a->in[KEY]->shape.dim[HEADS];
    shape.dim[HEADS] /= groups;
    tu_shape_insert(&shape, HEADS, groups);
    return tu_reshape(tu_convert(x, a->work), &shape);
}

static tu_term *hiding(tu_term *is_seen, tu_term *bias)
{
    return TU_APPLY(TU_EW_WHERE, is_seen, bias, tu_term_real(-INFINITY));
}

/* What the mask adds to the scores. It hides the keys beyond its end, though before opset 24 one of
 * length 1 is broadcast. */
static tu_term *given_bias(const tu_node_call *call, const attending *a)
{
    tu_term *mask = tu_term_of(call->in[MASK]);
    tu_tensor *bias = tu_term_value_as(
        call->in[MASK]->dtype == TU_BOOL ? hiding(mask, tu_term_real(0)) : mask, a->work);
    tu_tensor *hidden = tu_term_value_as(tu_term_real(-INFINITY), a->work);
    if (!bias || !hidden)
        return NULL;
    const int last = bias->shape.rank - 1;
    if (last >= 0 && (bias->shape.dim[last] != 1 || call->opset >= 24)) {
        tu_padding paddings[TU_MAX_RANK] = {0};
        const int64_t missing = tu_max(a->scores.dim[RANK - 1] - bias->shape.dim[last], 0);
        paddings[last] = (tu_padding){TU_BORDER_ZERO, {0, missing}, {hidden, hidden}};
        bias = tu_pad(bias, paddings);
    }
    if (bias && !tu_shape_spreads(&bias->shape, &a->scores))
        return tu_fail_null("its mask %s does not broadcast to its scores %s",
                            TU_SHAPE_TEXT(&call->in[MASK]->shape), TU_SHAPE_TEXT(&a->scores));
    return tu_term_of(bias);
}

static tu_term *key_counts(const tu_node_call *call, const attending *a)
{
    tu_tensor *counts = call->in[KEY_COUNTS];
    if (counts->dtype != TU_I64 || !tu_shape_equal(&counts->shape, TU_SHAPE(a->scores.dim[BATCH])))
        return tu_fail_null("its nonpad_kv_seqlen must be an i64 for each sample, not %s %s",
                            tu_dtype_name(counts->dtype), TU_SHAPE_TEXT(&counts->shape));
    return tu_term_of(tu_reshape(counts, TU_SHAPE(counts->count, 1, 1, 1)));
}

/* How far before and after its own position a query sees; negative for no end. */
typedef struct {
    int64_t before;
    int64_t after;
} reach;

static tu_term *hide_by_position(const tu_node_call *call, const attending *a, reach seen,
                                 tu_term *bias)
{
    const int64_t queries = a->scores.dim[LENGTH];
    tu_term *keys = tu_term_of(tu_positions_along(1, 0, a->scores.dim[RANK - 1]));
    tu_term *first = tu_term_integer(a->past);
    if (call->in[KEY_COUNTS]) {
        tu_term *counts = key_counts(call, a);
        bias = hiding(TU_APPLY(TU_EW_LESS, keys, counts), bias);
        first = TU_APPLY(TU_EW_SUBTRACT, counts, tu_term_integer(queries));
    }
    tu_term *ahead =
        TU_NOTATION("a - (b + c)", keys, first, tu_term_of(tu_positions_along(2, 0, queries)));
    if (seen.before >= 0)
        bias = hiding(TU_APPLY(TU_EW_GREATER_EQUAL, ahead, tu_term_integer(-seen.before)), bias);
    if (seen.after >= 0)
        bias = hiding(TU_APPLY(TU_EW_LESS_EQUAL, ahead, tu_term_integer(seen.after)), bias);
    return bias;
}

/* The plain causal mask is left to tu_attention, if that will run. */
static bool choose_mask(const tu_node_call *call, const attending *a, bool is_fused,
                        tu_attention_options *options)
{
    const bool is_causal = tu_int_attribute(call, "is_causal", 0) != 0;
    const reach seen = {tu_int_attribute(call, "left_window_size", -1),
                        is_causal ? 0 : tu_int_attribute(call, "right_window_size", -1)};
    const bool is_plain = seen.before < 0 && !call->in[KEY_COUNTS];
    options->is_causal = is_fused && is_plain && seen.after == 0 && a->past == 0;
    const bool hides = !options->is_causal && !(is_plain && seen.after < 0);
    if (is_fused && !hides && !call->in[MASK])
        return true;
    tu_term *bias = call->in[MASK] ? given_bias(call, a) : tu_term_real(0);
    options->mask = grouped(
        a, tu_term_value_as(bias && hides ? hide_by_position(call, a, seen, bias) : bias, a->work));
    return options->mask;
}

/* A row of nothing but -Inf gives zeros. */
static tu_term *weights_of(tu_term *scores)
{
    tu_term *sees =
        tu_term_of(tu_any(TU_APPLY(TU_EW_NOT_EQUAL, scores, tu_term_real(-INFINITY)), 1U << RANK));
    tu_tensor *weights =
        tu_softmax(tu_term_value(TU_NOTATION("where(a, b, 0)", sees, scores)), RANK, false);
    return TU_NOTATION("where(a, b, 0)", sees, tu_term_of(weights));
}

/* For scores that are capped, or that the model reads. */
static tu_tensor *step_by_step(tu_node_call *call, const attending *a, tu_tensor *mask, double cap)
{
    static const int last_swapped[TU_MAX_RANK] = {0, 1, 2, 4, 3};
    const int64_t shown = tu_int_attribute(call, "qk_matmul_output_mode", 0);
    tu_term *steps[4];
    if (shown < 0 || shown >= (int64_t)TU_COUNT(steps))
        return tu_fail_null("its qk_matmul_output_mode is %" PRId64 ", not from 0 to 3", shown);
    tu_tensor *products =
        tu_matmul(grouped(a, a->in[QUERY]), tu_permute(grouped(a, a->in[KEY]), last_swapped));
    steps[0] = TU_APPLY(TU_EW_MULTIPLY, tu_term_of(products), tu_term_real(a->scale));
    steps[1] = cap == 0 ? steps[0] : TU_NOTATION("b * tanh(a / b)", steps[0], tu_term_real(cap));
    steps[2] = TU_APPLY(TU_EW_ADD, steps[1], tu_term_of(mask));
    steps[3] = weights_of(tu_term_of(tu_term_value(steps[2])));
    if (tu_wants(call, SCORES) &&
        !tu_give(call, SCORES,
                 tu_reshape(tu_term_value_as(steps[shown], a->in[QUERY]->dtype), &a->scores)))
        return NULL;
    return tu_matmul(tu_term_value(steps[3]), grouped(a, a->in[VALUE]));
}

static bool give_result(tu_node_call *call, const attending *a, tu_tensor *y)
{
    tu_shape shape = a->scores;
    shape.dim[WIDTH] = a->in[VALUE]->shape.dim[WIDTH];
    y = tu_reshape(tu_wrapped(y, a->in[QUERY]->dtype), &shape);
    if (!y || call->in[QUERY]->shape.rank == RANK)
        return tu_give(call, RESULT, y);
    const int64_t features = shape.dim[HEADS] * shape.dim[WIDTH];
    return tu_give(call, RESULT,
                   tu_reshape(tu_permute(y, heads_swapped),
                              TU_SHAPE(shape.dim[BATCH], shape.dim[LENGTH], features)));
}

static bool attention(tu_node_call *call)
{
    attending a = {0};
    for (int input = QUERY; input <= VALUE; input++) {
        if (!(a.in[input] = by_heads(call, input)))
            return false;
    }
    if (!join_past(call, &a) || !check_shapes(&a))
        return false;
    const bool is_wide =
        tu_int_attribute(call, "softmax_precision", 0) == tu_onnx_number_of(TU_F64);
    a.work = is_wide ? TU_F64 : tu_compute_dtype(a.in[QUERY]->dtype);
    a.scale = tu_real_attribute(call, "scale", 1 / sqrt((double)a.in[QUERY]->shape.dim[WIDTH]));
    const double cap = tu_real_attribute(call, "softcap", 0);
    const bool is_fused = cap == 0 && !tu_wants(call, SCORES);
    tu_attention_options options = {.scale = &a.scale};
    return choose_mask(call, &a, is_fused, &options) &&
           give_result(call, &a,
                       is_fused ? tu_attention(grouped(&a, a.in[QUERY]), grouped(&a, a.in[KEY]),
                                               grouped(&a, a.in[VALUE]), &options)
                                : step_by_step(call, &a, options.mask, cap));
}

const tu_operator tu_attention_operators[] = {
    {"Attention", attention, 3, 7,
     "is_causal|kv_num_heads|left_window_size|q_num_heads|qk_matmul_output_mode|right_window_size|"
     "scale|softcap|softmax_precision"},
    {0},
};
