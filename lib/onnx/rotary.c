/* RotaryEmbedding. The features that turn get an axis for the two of a pair, so that flipping it
 * brings each its partner. */
#include <inttypes.h>

#include "onnx/heads.h"
#include "onnx/registry.h"
#include "op/array/join.h"
#include "op/array/notation.h"
#include "op/array/take.h"
#include "op/array/view.h"
#include "op/layout.h"

enum { X, COSINES, SINES, POSITIONS };
enum { FEATURES = 3 };

typedef struct {
    tu_shape shape; /* Of what turns, with two axes for its features. */
    int heads_axis;
    int pair_axis;
} pairing;

static tu_tensor *features(tu_tensor *x, int64_t first, int64_t count)
{
    tu_view view = tu_view_of(x);
    tu_view_narrow(&view, FEATURES, first, count, 1);
    return tu_view_tensor(&view);
}

/* The cosine or sine for each pair of each token, to broadcast over heads and within pairs. */
static tu_term *for_tokens(const tu_node_call *call, int input, const pairing *pairs)
{
    tu_tensor *table = call->in[input];
    const int rank = call->in[POSITIONS] ? 2 : 3;
    if (!tu_need_floats(call, input) || !tu_need_rank(call, input, rank, rank))
        return NULL;
    if (call->in[POSITIONS])
        table = tu_take(
            table, tu_positions(call->in[POSITIONS], table->shape.dim[0], TU_NEGATIVE_FAILS, NULL),
            0, 1);
    if (!table)
        return NULL;
    tu_shape needed = pairs->shape;
    tu_shape_remove(&needed, pairs->pair_axis);
    tu_shape_remove(&needed, pairs->heads_axis);
    if (table->shape.dim[0] == 1)
        needed.dim[0] = 1;
    if (!tu_shape_equal(&table->shape, &needed))
        return tu_fail_null("it needs angles of shape %s, not %s", TU_SHAPE_TEXT(&needed),
                            TU_SHAPE_TEXT(&table->shape));
    tu_shape_insert(&needed, pairs->heads_axis, 1);
    tu_shape_insert(&needed, pairs->pair_axis, 1);
    return tu_term_of(tu_reshape(table, &needed));
}

static tu_tensor *turned(const tu_node_call *call, tu_tensor *x)
{
    const bool is_interleaved = tu_int_attribute(call, "interleaved", 0) != 0;
    pairing pairs = {x->shape, call->in[X]->shape.rank == 3 ? 2 : 1, FEATURES + is_interleaved};
    pairs.shape.dim[FEATURES] /= 2;
    tu_shape_insert(&pairs.shape, pairs.pair_axis, 2);
    tu_term *cosines = for_tokens(call, COSINES, &pairs);
    tu_term *sines = cosines ? for_tokens(call, SINES, &pairs) : NULL;
    if (!sines)
        return NULL;
    tu_tensor *paired = tu_reshape(x, &pairs.shape);
    tu_term *y = TU_NOTATION("a * c + b * where(g, y, -y)", tu_term_of(paired),
                             tu_term_of(tu_flip(paired, 1U << pairs.pair_axis)), cosines, sines,
                             tu_term_of(tu_positions_along(pairs.shape.rank, pairs.pair_axis, 2)));
    return tu_reshape(tu_term_value_as(y, x->dtype), &x->shape);
}

static bool rotary_embedding(tu_node_call *call)
{
    tu_tensor *x = call->in[X];
    if (!tu_need_floats(call, X) || !tu_need_rank(call, X, 3, 4) ||
        !tu_need_rank(call, POSITIONS, 2, 2) ||
        (x->shape.rank == 3 && !(x = tu_split_heads(x, tu_int_attribute(call, "num_heads", 0)))))
        return false;
    const int64_t width = x->shape.dim[FEATURES];
    const int64_t asked = tu_int_attribute(call, "rotary_embedding_dim", 0);
    const int64_t turning = asked == 0 ? width : asked;
    if (turning < 0 || turning > width || turning % 2 != 0)
        return tu_fail("it cannot turn %" PRId64 " of a head's %" PRId64 " features in pairs",
                       turning, width);
    tu_tensor *parts[] = {features(x, 0, turning), features(x, turning, width - turning)};
    if (!parts[0] || !parts[1] || !(parts[0] = turned(call, parts[0])))
        return false;
    tu_tensor *y = turning < width ? tu_concatenate(parts, TU_COUNT(parts), FEATURES) : parts[0];
    return tu_give(call, 0, tu_reshape(y, &call->in[X]->shape));
}

const tu_operator tu_rotary_operators[] = {
    {"RotaryEmbedding", rotary_embedding, 3, 4, "interleaved|num_heads|rotary_embedding_dim"},
    {0},
};
