#include "onnx/roles.h"

#include <string.h>

#define IN(input) (1U << (input))

/* Operators with inputs that are made to be trained, as sets of their positions. */
static const struct {
    const char *types;
    unsigned layer;
    unsigned likely;
} operators[] = {
    {"Conv|ConvTranspose|FusedConv", IN(1) | IN(2)},
    {"DeformConv", IN(1) | IN(3)},
    {"MatMul|FusedMatMul|MatMulInteger|Einsum", IN(0) | IN(1)},
    {"Gemm|FusedGemm", IN(0) | IN(1) | IN(2)},
    {"ConvInteger|MatMulNBits|PRelu", IN(1)},
    {"QLinearConv|QLinearMatMul", IN(3) | IN(8)},
    {"RNN|GRU|LSTM", IN(1) | IN(2) | IN(3) | IN(7), IN(5) | IN(6)},
    {"Attention", 0, IN(0) | IN(1) | IN(2) | IN(3)},
    {"Gather", 0, IN(0)},
    /* Without a scale and a bias of its own, a module is exported with ones and zeros. */
    {"BatchNormalization|InstanceNormalization|LayerNormalization|GroupNormalization|"
     "RMSNormalization|SimplifiedLayerNormalization",
     0, IN(1) | IN(2)},
};

static const char views[] = "Identity|Cast|Reshape|Transpose|Flatten|Squeeze|Unsqueeze";
static const char arithmetic[] = "Add|Sum|Mul|Sub|Div|Concat|Where";

typedef struct {
    const tu_graph *graph;
    unsigned *roles;
    bool *follows_layer; /* However far back that is. */
    bool *feeds_layer;   /* Or a residual sum. */
} survey;

static bool is_one_of(const tu_graph_node *node, const char *types)
{
    return node && tu_choice_index(types, node->written->type) >= 0;
}

static bool has_position(unsigned set, size_t input)
{
    return input < 32 && (set & IN(input));
}

static tu_role declared_role(const tu_graph_node *node, size_t input)
{
    for (size_t i = 0; i < TU_COUNT(operators); i++) {
        if (has_position(operators[i].layer, input) && is_one_of(node, operators[i].types))
            return TU_ROLE_LAYER;
        if (has_position(operators[i].likely, input) && is_one_of(node, operators[i].types))
            return TU_ROLE_LIKELY;
    }
    return 0;
}

/* The first input that is steady, or that is not; else TU_NO_SLOT. */
static int32_t first_input(const tu_graph *graph, const tu_graph_node *node, bool is_steady)
{
    for (size_t i = 0; i < node->inputs.count; i++) {
        const int32_t slot = node->inputs.items[i];
        if (slot != TU_NO_SLOT && graph->slots.items[slot].is_steady == is_steady)
            return slot;
    }
    return TU_NO_SLOT;
}

static bool is_layer(const tu_graph *graph, const tu_graph_node *node)
{
    for (size_t i = 0; node && i < node->own_input_count; i++) {
        const int32_t slot = node->inputs.items[i];
        if (slot != TU_NO_SLOT && graph->slots.items[slot].is_steady && declared_role(node, i))
            return true;
    }
    return false;
}

/* The node whose result this one works on, but for a few views; NULL for an input of the graph. */
static const tu_graph_node *node_before(const tu_graph *graph, const tu_graph_node *node)
{
    enum { MOST_VIEWS = 8 };
    for (int i = 0; node && i < MOST_VIEWS && (i == 0 || is_one_of(node, views)); i++) {
        const int32_t slot = first_input(graph, node, false);
        const int32_t maker = slot == TU_NO_SLOT ? -1 : graph->slots.items[slot].maker;
        node = maker < 0 ? NULL : graph->nodes.items[maker];
    }
    return node;
}

/* A batch normalisation whose statistics have been folded is a Conv, a Mul and an Add. */
static int32_t folded_scale(const tu_graph *graph, const tu_graph_node *node)
{
    const tu_graph_node *before = node_before(graph, node);
    return is_one_of(node, "Add") && is_one_of(before, "Mul") &&
                   is_one_of(node_before(graph, before), "Conv")
               ? first_input(graph, before, true)
               : TU_NO_SLOT;
}

static bool any_slot(const bool *flags, const int32_t *slots, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (slots[i] != TU_NO_SLOT && flags[slots[i]])
            return true;
    }
    return false;
}

static void set_slots(bool *flags, const int32_t *slots, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (slots[i] != TU_NO_SLOT)
            flags[slots[i]] = true;
    }
}

static tu_role role_in_arithmetic(const survey *s, const tu_graph_node *node)
{
    const int32_t scale = folded_scale(s->graph, node);
    if (scale != TU_NO_SLOT)
        s->roles[scale] |= TU_ROLE_UNLIKELY;
    if (scale != TU_NO_SLOT || is_one_of(node, "Sub|Div|Where"))
        return TU_ROLE_UNLIKELY;
    if (is_one_of(node, "Add") && is_layer(s->graph, node_before(s->graph, node)))
        return TU_ROLE_BIAS;
    return any_slot(s->follows_layer, node->inputs.items, node->inputs.count) &&
                   any_slot(s->feeds_layer, node->outputs, node->output_count)
               ? TU_ROLE_LIKELY
               : TU_ROLE_UNLIKELY;
}

/* For a node that works on what comes from the graph's input. */
static unsigned role_beside_data(const survey *s, const tu_graph_node *node, size_t input)
{
    const tu_role declared = declared_role(node, input);
    if (declared == TU_ROLE_LAYER && input == 1 &&
        is_one_of(node_before(s->graph, node), "Softmax"))
        return TU_ROLE_AVERAGED;
    if (declared)
        return declared;
    if (is_one_of(node, arithmetic))
        return role_in_arithmetic(s, node);
    return input == 0 || is_one_of(node, "Loop|Scan") ? TU_ROLE_UNLIKELY : TU_ROLE_SETTING;
}

/* A steady node hands on the roles of its result. Of several operands, not all need be weights. */
static unsigned role_by_result(const survey *s, const tu_graph_node *node, size_t input)
{
    unsigned roles = 0;
    for (size_t i = 0; i < node->output_count; i++)
        roles |= node->outputs[i] == TU_NO_SLOT ? 0 : s->roles[node->outputs[i]];
    if (tu_node_has(node, TU_READS_SHAPE) || (input == 1 && is_one_of(node, "CastLike")))
        return 0;
    if (declared_role(node, input) && !is_one_of(node, "Gather"))
        return TU_ROLE_LIKELY;
    if (is_one_of(node, arithmetic)) {
        const unsigned doubts = roles & (TU_ROLE_SETTING | TU_ROLE_UNLIKELY);
        return doubts | (roles != doubts ? TU_ROLE_LIKELY : 0);
    }
    return input == 0 && !is_one_of(node, "QuantizeLinear") ? roles : TU_ROLE_SETTING;
}

static bool has_bodies(const tu_graph_node *node)
{
    for (size_t i = 0; i < node->attributes.count; i++) {
        if (node->bodies[i])
            return true;
    }
    return false;
}

static const unsigned *find_roles(const tu_graph *graph, bool is_body);

static bool add_roles_in_body(const survey *s, const tu_graph_node *node, const tu_graph *body)
{
    TU_SCOPE;
    const unsigned *roles = find_roles(body, true);
    for (size_t i = 0; roles && i < body->sources.count; i++) {
        const tu_graph_source *source = &body->sources.items[i];
        if (!source->port && !source->weight)
            s->roles[node->inputs.items[source->captured]] |= roles[source->slot];
    }
    return roles;
}

static bool add_roles(const survey *s, const tu_graph_node *node)
{
    const bool is_steady = tu_node_is_steady(s->graph, node);
    const bool is_sum = is_one_of(node, "Add") && first_input(s->graph, node, true) == TU_NO_SLOT;
    if (is_sum || has_bodies(node) || is_layer(s->graph, node) ||
        any_slot(s->feeds_layer, node->outputs, node->output_count))
        set_slots(s->feeds_layer, node->inputs.items, node->inputs.count);
    unsigned shared = 0; /* Operands of arithmetic have the same roles, and may be very many. */
    for (size_t i = 0; i < node->own_input_count; i++) {
        const int32_t slot = node->inputs.items[i];
        if (slot == TU_NO_SLOT || !s->graph->slots.items[slot].is_steady)
            continue;
        if (!shared || !is_one_of(node, arithmetic))
            shared = is_steady ? role_by_result(s, node, i) : role_beside_data(s, node, i);
        s->roles[slot] |= shared;
    }
    for (size_t i = 0; i < node->attributes.count; i++) {
        if (node->bodies[i] && !add_roles_in_body(s, node, node->bodies[i]))
            return false;
    }
    return true;
}

/* A body is taken to lie between layers. */
static const unsigned *find_roles(const tu_graph *graph, bool is_body)
{
    const size_t count = graph->slots.count;
    const survey s = {graph, tu_alloc(count, sizeof(unsigned)), tu_alloc(count, sizeof(bool)),
                      tu_alloc(count, sizeof(bool))};
    if (!s.roles || !s.follows_layer || !s.feeds_layer)
        return NULL;
    memset(s.feeds_layer, is_body, count);
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const tu_graph_node *node = graph->nodes.items[i];
        if (!tu_node_is_steady(graph, node) &&
            (is_body || has_bodies(node) || is_layer(graph, node) ||
             any_slot(s.follows_layer, node->inputs.items, node->inputs.count)))
            set_slots(s.follows_layer, node->outputs, node->output_count);
    }
    for (size_t i = graph->nodes.count; i-- > 0;) {
        if (!add_roles(&s, graph->nodes.items[i]))
            return NULL;
    }
    return s.roles;
}

const unsigned *tu_find_roles(const tu_graph *graph)
{
    return find_roles(graph, false);
}
