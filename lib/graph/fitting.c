#include "graph/fitting.h"

#include <inttypes.h>
#include <string.h>

#include "format/onnx/tensor.h"
#include "op/layout.h"

/* Beyond this, a last axis is more likely a width than colours. */
enum { MOST_GUESSED_CHANNELS = 4 };

static int64_t channels_taken(const tu_graph *graph, const tu_graph_node *convolution)
{
    const tu_node_call call = tu_call_of_node(convolution);
    const int64_t groups = tu_clamp(tu_int_attribute(&call, "group", 1), 0, INT32_MAX);
    for (size_t i = 0; i < graph->sources.count; i++) {
        const tu_onnx_tensor *filter = graph->sources.items[i].weight;
        if (filter && graph->sources.items[i].slot == convolution->inputs.items[1] &&
            filter->shape.rank > 2)
            return tu_min(filter->shape.dim[1], INT32_MAX) * groups;
    }
    return 0;
}

/* Some exporters leave even the channels open, but the first layer knows them. */
tu_demand tu_demand_of(const tu_graph *graph, const tu_graph_source *input)
{
    int32_t slot = input->slot;
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const tu_graph_node *node = graph->nodes.items[i];
        if (node->own_input_count == 0 || node->inputs.items[0] != slot || slot == TU_NO_SLOT)
            continue;
        if (strcmp(node->op->name, "Conv") == 0)
            return (tu_demand){input->port, channels_taken(graph, node)};
        if (tu_node_has(node, TU_FUSES))
            slot = node->outputs[0];
    }
    return (tu_demand){input->port, 0};
}

const char *tu_port_text(const tu_onnx_port *port)
{
    const tu_onnx_type *type = port->type ? tu_onnx_type_numbered(port->type) : NULL;
    tu_text *text = tu_text_new();
    if (!text)
        return "";
    tu_text_printf(text, "%s%s",
                   port->is_sequence ? "sequence"
                   : type            ? type->name
                                     : "?",
                   port->has_shape ? " (" : "");
    for (int axis = 0; axis < port->shape.rank; axis++) {
        const char *comma = axis > 0 ? ", " : "";
        if (port->shape.dim[axis] >= 0)
            tu_text_printf(text, "%s%" PRId64, comma, port->shape.dim[axis]);
        else
            tu_text_printf(text, "%s%.40s", comma,
                           *port->symbols[axis] ? port->symbols[axis] : "?");
    }
    tu_text_printf(text, "%s", !port->has_shape ? "" : port->shape.rank == 1 ? ",)" : ")");
    return text->failed ? "" : text->data;
}

static tu_shape fitted_shape(const tu_fitting *fitting, const tu_shape *shape)
{
    tu_shape result = {fitting->rank, {0}};
    for (int axis = 0; axis < result.rank; axis++)
        result.dim[axis] = fitting->from[axis] == TU_NEW_AXIS ? 1 : shape->dim[fitting->from[axis]];
    return result;
}

/* -1 if it is open. */
static int64_t wanted_length(const tu_demand *demand, int axis)
{
    const int64_t declared = demand->port->has_shape ? demand->port->shape.dim[axis] : -1;
    return declared < 0 && axis == 1 && demand->channels > 0 ? demand->channels : declared;
}

static bool fits(const tu_demand *demand, const tu_fitting *fitting, const tu_shape *given)
{
    const tu_shape shape = fitted_shape(fitting, given);
    if (demand->port->has_shape && shape.rank != demand->port->shape.rank)
        return false;
    for (int axis = 0; axis < shape.rank; axis++) {
        const int64_t wanted = wanted_length(demand, axis);
        const bool goes_by_rows = axis == 0 && wanted == 1 && shape.dim[0] > 0;
        if (wanted >= 0 && wanted != shape.dim[axis] && !goes_by_rows)
            return false;
    }
    return true;
}

static tu_fitting in_order(int rank, bool adds_batch)
{
    tu_fitting fitting = {0};
    if (adds_batch)
        fitting.from[fitting.rank++] = TU_NEW_AXIS;
    for (int axis = 0; axis < rank; axis++)
        fitting.from[fitting.rank++] = axis;
    return fitting;
}

/* An axis that tu_axes lacks is -1, as a new one is. */
static tu_fitting by_layout(const tu_axes *axes, bool channels_first)
{
    tu_fitting fitting = {axes->spatial_count + 2, {axes->batch}};
    fitting.from[channels_first ? 1 : fitting.rank - 1] = axes->channel;
    for (int i = 0; i < axes->spatial_count; i++)
        fitting.from[1 + channels_first + axes->letter[i]] = axes->spatial[i];
    return fitting;
}

static tu_axes usual_axes(int spatial_count, bool has_batch, bool has_channels)
{
    tu_axes axes = {spatial_count + has_batch + has_channels, has_batch ? 0 : -1,
                    has_channels ? spatial_count + has_batch : -1, spatial_count};
    for (int i = 0; i < spatial_count; i++) {
        axes.spatial[i] = i + has_batch;
        axes.letter[i] = i;
    }
    return axes;
}

/* Whether both give the model the same tensor. */
static bool are_alike(const tu_fitting *a, const tu_fitting *b, const tu_shape *shape)
{
    for (int axis = 0; axis < a->rank; axis++) {
        const int first = a->from[axis];
        const int second = b->from[axis];
        if (first != second &&
            ((first >= 0 && shape->dim[first] != 1) || (second >= 0 && shape->dim[second] != 1)))
            return false;
    }
    return true;
}

typedef struct {
    const tu_demand *demand;
    const tu_shape *shape;
    tu_fitting *first;
    bool is_found;
    bool is_in_doubt;
} search;

static void consider(search *s, tu_fitting fitting)
{
    if (!fits(s->demand, &fitting, s->shape))
        return;
    if (s->is_found)
        s->is_in_doubt |= !are_alike(s->first, &fitting, s->shape);
    else
        *s->first = fitting;
    s->is_found = true;
}

static void consider_pictures(search *s)
{
    const int rank = s->demand->port->shape.rank;
    const int spatial_count = rank - 2;
    const int others = s->shape->rank - spatial_count;
    if (spatial_count < (s->demand->channels > 0 ? 1 : 2) || spatial_count > TU_MAX_SPATIAL ||
        others < 0 || others > 2)
        return;
    const int64_t channels = wanted_length(s->demand, 1);
    const int64_t last = s->shape->dim[s->shape->rank - 1];
    const bool takes_them_last = channels < 0 && wanted_length(s->demand, rank - 1) >= 0;
    const tu_axes coloured = usual_axes(spatial_count, others == 2, true);
    const tu_axes grey = usual_axes(spatial_count, others == 1, false);
    if (others > 0 && (channels >= 0 || (last <= MOST_GUESSED_CHANNELS && !takes_them_last)))
        consider(s, by_layout(&coloured, true));
    /* A short last axis is colours that the model does not take, unless it says otherwise. */
    if (others == 2 || (last <= MOST_GUESSED_CHANNELS &&
                        wanted_length(s->demand, rank - 1 - takes_them_last) != last))
        return;
    if (channels == 1)
        consider(s, by_layout(&grey, true));
    if (wanted_length(s->demand, rank - 1) == 1)
        consider(s, by_layout(&grey, false));
}

/* Channels last come first: where two readings give the same input, outputs follow that one. */
static void consider_all(search *s)
{
    const tu_onnx_port *port = s->demand->port;
    if (!port->has_shape || tu_shape_equal(&port->shape, s->shape)) {
        *s->first = in_order(s->shape->rank, false);
        s->is_found = true;
        return;
    }
    if (s->shape->rank == port->shape.rank)
        consider(s, in_order(s->shape->rank, false));
    consider_pictures(s);
    if (s->shape->rank + 1 == port->shape.rank)
        consider(s, in_order(s->shape->rank, true));
}

bool tu_layout_applies(const tu_axes *layout, const tu_demand *demand)
{
    return !demand->port->has_shape || demand->port->shape.rank == layout->spatial_count + 2;
}

bool tu_find_fitting(const tu_demand *demand, const tu_shape *shape, const tu_axes *layout,
                     tu_fitting *fitting)
{
    search s = {demand, shape, fitting};
    tu_axes axes;
    if (layout && tu_layout_applies(layout, demand)) {
        if (!tu_axes_of(shape, layout, layout->spatial_count, &axes))
            return false;
        consider(&s, by_layout(&axes, true));
        if (!s.is_found)
            consider(&s, by_layout(&axes, false));
    } else {
        consider_all(&s);
    }
    if (s.is_in_doubt)
        return tu_fail("%s fits the model's %s in two ways; say which axis is which with --layout, "
                       "such as hwc or nchw",
                       TU_SHAPE_TEXT(shape), tu_port_text(demand->port));
    const bool is_picture = demand->channels > 0 && demand->port->shape.rank == 4;
    return s.is_found ||
           tu_fail("%s does not fit the model's %s%s", TU_SHAPE_TEXT(shape),
                   tu_port_text(demand->port),
                   is_picture ? "; taugment sets a picture's size, and tread --channels its colours"
                              : "");
}

bool tu_moves_channels(const tu_fitting *fitting)
{
    const int added = tu_adds_batch(fitting);
    for (int axis = added; axis < fitting->rank; axis++) {
        if (fitting->from[axis] != axis - added)
            return true;
    }
    return false;
}

tu_wire tu_fitted(const tu_fitting *fitting, tu_tensor *tensor)
{
    if (!tensor)
        return (tu_wire){0};
    const tu_shape shape = fitted_shape(fitting, &tensor->shape);
    int order[TU_MAX_RANK] = {0};
    for (int axis = 0, count = 0; axis < fitting->rank; axis++) {
        if (fitting->from[axis] != TU_NEW_AXIS)
            order[count++] = fitting->from[axis];
    }
    const tu_wire given = tu_wire_of(tensor);
    const tu_wire transposed = tu_wire_transposed(&given, order);
    return tu_wire_reshaped(&transposed, &shape);
}

/* A new batch axis goes first, and a new axis of channels last. */
static tu_tensor *with_channels_back(const tu_fitting *fitting, const tu_wire *output)
{
    const int added = tu_adds_batch(fitting);
    int order[TU_MAX_RANK] = {0};
    bool has_new_channels = false;
    for (int axis = added; axis < fitting->rank; axis++) {
        const bool is_new = fitting->from[axis] == TU_NEW_AXIS;
        order[is_new ? fitting->rank - 1 : fitting->from[axis] + added] = axis;
        has_new_channels |= is_new;
    }
    tu_tensor *tensor = tu_wire_in_order(output, order);
    if (!tensor || !has_new_channels || tensor->shape.dim[fitting->rank - 1] != 1)
        return tensor;
    tu_shape shape = tensor->shape;
    shape.rank--;
    return tu_reshape(tensor, &shape);
}

tu_tensor *tu_unfitted(const tu_fitting *fitting, const tu_wire *output, bool starts_with_batch)
{
    const bool is_picture =
        tu_wire_shape(output).rank == fitting->rank && tu_moves_channels(fitting);
    tu_tensor *tensor = is_picture ? with_channels_back(fitting, output) : tu_wire_plain(output);
    if (!tensor || !tu_adds_batch(fitting) || !starts_with_batch || tensor->shape.rank == 0 ||
        tensor->shape.dim[0] != 1)
        return tensor;
    tu_shape shape = tensor->shape;
    tu_shape_remove(&shape, 0);
    return tu_reshape(tensor, &shape);
}
