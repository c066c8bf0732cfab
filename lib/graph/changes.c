#include "graph/changes.h"

#include <string.h>

#include "format/onnx/tensor.h"
#include "graph/network.h"

/* The operators whose outputs have lengths that the values of inputs give: of the first, and of
 * the later ones. Some may not be supported. */
static const char shaped_by_first[] = "ConstantOfShape|Range|If|Loop|HannWindow|HammingWindow|"
                                      "BlackmanWindow|MelWeightMatrix";
static const char shaped_by_later[] =
    "Range|Reshape|Expand|Tile|Pad|Slice|Split|Squeeze|Unsqueeze|Resize|Upsample|TopK|OneHot|DFT|"
    "STFT|Col2Im|CenterCropPad|AffineGrid|MaxUnpool|SplitToSequence|MelWeightMatrix";

static bool shapes_outputs(const tu_graph_node *node, size_t input)
{
    const char *type = node->written->type;
    if (input == 0)
        return node->own_input_count > 0 && tu_choice_index(shaped_by_first, type) >= 0;
    return tu_choice_index(shaped_by_later, type) >= 0 ||
           strncmp(type, "Reduce", strlen("Reduce")) == 0;
}

static bool trace(const tu_graph *graph, bool *is_changed, bool *moves_shapes);

static bool trace_body(const tu_graph *body, const tu_graph_node *node, const bool *outer,
                       bool *moves_shapes)
{
    TU_SCOPE;
    bool *is_changed = tu_alloc(body->slots.count, sizeof *is_changed);
    for (size_t i = 0; is_changed && i < body->sources.count; i++) {
        const tu_graph_source *source = &body->sources.items[i];
        if (!source->port && !source->weight)
            is_changed[source->slot] = outer[node->inputs.items[source->captured]];
    }
    return is_changed && trace(body, is_changed, moves_shapes);
}

/* Follows changed values, slot by slot, to any shape that they give. Those that also depend on an
 * input give none that could have been declared. */
static bool trace(const tu_graph *graph, bool *is_changed, bool *moves_shapes)
{
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const tu_graph_node *node = graph->nodes.items[i];
        bool reads_change = false;
        for (size_t k = 0; k < node->inputs.count; k++) {
            if (node->inputs.items[k] != TU_NO_SLOT && is_changed[node->inputs.items[k]]) {
                reads_change = true;
                *moves_shapes |= shapes_outputs(node, k);
            }
        }
        for (size_t k = 0; k < node->attributes.count; k++) {
            if (node->bodies[k] && !trace_body(node->bodies[k], node, is_changed, moves_shapes))
                return false;
        }
        reads_change &= tu_node_is_steady(graph, node) && !tu_node_has(node, TU_READS_SHAPE);
        for (size_t k = 0; k < node->output_count; k++) {
            if (node->outputs[k] != TU_NO_SLOT)
                is_changed[node->outputs[k]] = reads_change;
        }
    }
    return true;
}

/* A weight that cannot be read can still be replaced. */
static bool equals_weight(const tu_tensor *values, tu_onnx_tensor *weight)
{
    const tu_tensor *old =
        tu_shape_equal(&values->shape, &weight->shape) ? tu_onnx_load(weight) : NULL;
    return old && old->item_size == values->item_size &&
           memcmp(old->data, values->data, tu_tensor_size(old)) == 0;
}

/* ONNX demands the rank of each output, and we could not tell it any more. A short vector of i64
 * is how a model lists axes or their lengths. */
static bool check_keeps_ranks(const tu_tensor *values, const tu_shape *old)
{
    const bool lists_axes = values->dtype == TU_I64 && old->rank == 1 && old->dim[0] <= TU_MAX_RANK;
    return (values->shape.rank == old->rank && !(lists_axes && values->count != old->dim[0])) ||
           tu_fail("it is %s in place of %s, which could change how many axes the outputs have",
                   TU_SHAPE_TEXT(&values->shape), TU_SHAPE_TEXT(old));
}

static bool add_change(const tu_graph_source *source, tu_tensor *param, tu_onnx_changes *changes)
{
    tu_onnx_tensor *weight = source->weight;
    if (!weight)
        return tu_fail("it is an input of the model, and only weights are saved");
    tu_tensor *values = tu_as_source(source, param);
    if (!values || !check_keeps_ranks(values, &weight->shape))
        return false;
    if (equals_weight(values, weight))
        return true;
    changes->moves_shapes |= !tu_shape_equal(&values->shape, &weight->shape) || weight->is_sparse;
    return tu_record_set(changes->weights, source->name, values);
}

bool tu_has_new_head(const tu_graph *graph, tu_tensor *const *params)
{
    for (size_t i = 0; i < graph->sources.count; i++) {
        const tu_onnx_tensor *weight = graph->sources.items[i].weight;
        if (!weight || !params[i] || tu_shape_equal(&params[i]->shape, &weight->shape))
            continue;
        /* A filter's other axes go with its input and its window. */
        if (weight->shape.rank < 4 || params[i]->shape.dim[0] != weight->shape.dim[0])
            return true;
    }
    return false;
}

bool tu_find_changes(const tu_graph *graph, tu_tensor *const *params, tu_onnx_changes *changes)
{
    *changes = (tu_onnx_changes){tu_record_new(), .has_new_head = tu_has_new_head(graph, params)};
    bool *is_changed = changes->weights ? tu_alloc(graph->slots.count, sizeof *is_changed) : NULL;
    for (size_t i = 0; is_changed && i < graph->sources.count; i++) {
        const tu_graph_source *source = &graph->sources.items[i];
        if (params[i] && !add_change(source, params[i], changes))
            return tu_fail_in("the parameter %.200s", source->name);
        is_changed[source->slot] = tu_record_get(changes->weights, source->name);
    }
    return is_changed && trace(graph, is_changed, &changes->moves_shapes);
}
