#include "graph/network.h"

#include <inttypes.h>
#include <string.h>

#include "format/onnx/tensor.h"
#include "io/input.h"
#include "op/array/join.h"
#include "op/array/view.h"
#include "op/cast.h"

static bool name_outputs(tu_network *network, const tu_words *chosen)
{
    const tu_onnx_ports *own = &network->file->graph.outputs;
    network->outputs =
        chosen->count ? *chosen : (tu_words){tu_alloc(own->count, sizeof(char *)), own->count};
    for (size_t i = 0; network->outputs.items && !chosen->count && i < own->count; i++)
        network->outputs.items[i] = own->items[i].name;
    return network->outputs.items &&
           (network->outputs.count > 0 || tu_fail("the model has no outputs"));
}

tu_network *tu_network_open(const char *path, const tu_words *outputs, tu_operator_finder *find)
{
    const tu_tensor *bytes = tu_read_file(path);
    tu_network *network = bytes ? tu_alloc(1, sizeof *network) : NULL;
    if (!network)
        return NULL;
    network->file = tu_onnx_parse(bytes, strcmp(path, "-") == 0 ? NULL : path);
    network->graph = network->file ? tu_graph_build(network->file, outputs, find) : NULL;
    return network->graph && name_outputs(network, outputs) && tu_graph_schedule(network->graph)
               ? network
               : tu_fail_in_null("%s", path);
}

static bool is_input(const tu_graph_source *source)
{
    return source->port && !source->weight;
}

bool tu_network_prepare(tu_network *network)
{
    enum { MOST_INPUTS = 1024 };
    const tu_graph *graph = network->graph;
    network->demands = tu_alloc(graph->sources.count, sizeof(tu_demand));
    if (!network->demands || !tu_graph_prepare(network->graph))
        return false;
    for (size_t i = 0, inputs = 0; i < graph->sources.count; i++) {
        const tu_graph_source *source = &graph->sources.items[i];
        if (!is_input(source) || !tu_source_is_read(graph, source))
            continue;
        if (++inputs > MOST_INPUTS)
            return tu_fail("the model has more than %d inputs", MOST_INPUTS);
        if (source->port->is_sequence)
            return tu_fail("the input %.200s is a sequence, which no record can hold",
                           source->name);
        network->demands[i] = tu_demand_of(graph, source);
    }
    return true;
}

static int type_of(const tu_graph_source *source)
{
    return source->weight ? source->weight->type : source->port->type;
}

tu_tensor *tu_as_source(const tu_graph_source *source, tu_tensor *tensor)
{
    const tu_onnx_type *type =
        tensor && type_of(source) ? tu_onnx_type_numbered(type_of(source)) : NULL;
    if (!type || tensor->dtype == type->dtype)
        return type_of(source) && !type ? NULL : tensor;
    const char *given = tu_dtype_name(tensor->dtype);
    if (tensor->dtype == TU_TEXT || type->dtype == TU_TEXT)
        return tu_fail_null("it is %s, but the model takes %s", given, type->name);
    if (tu_is_integer(tensor->dtype) && tu_is_inexact(type->dtype))
        return tu_fail_null("it is %s, but the model takes %s; put it through tcast %s, with the "
                            "--rescale, --mean and --std that the model was trained with",
                            given, type->name, tu_dtype_name(type->dtype));
    return tu_is_inexact(type->dtype) ? tu_convert(tensor, type->dtype)
                                      : tu_convert_exactly(tensor, type->dtype);
}

typedef struct {
    const tu_network *network;
    tu_wire *sources;
    tu_fitting fitting; /* Of the input that outputs follow, */
    const tu_onnx_port *port;
    int64_t rows; /* If not 0, a batch of so many goes one by one. */
} feeding;

static bool has_rows(const feeding *f, size_t source)
{
    const tu_onnx_port *port = f->network->demands[source].port;
    return port && port->shape.rank > 0 && port->shape.dim[0] == 1 &&
           tu_wire_shape(&f->sources[source]).dim[0] != 1;
}

static int importance(const tu_fitting *fitting)
{
    return 2 * tu_moves_channels(fitting) + tu_adds_batch(fitting);
}

static bool feed_input(feeding *f, size_t index, tu_tensor *tensor)
{
    const tu_demand *demand = &f->network->demands[index];
    tu_fitting fitting;
    if (!tensor || !tu_find_fitting(demand, &tensor->shape, f->network->layout, &fitting))
        return false;
    f->sources[index] = tu_fitted(&fitting, tensor);
    if (!f->sources[index].tensor)
        return false;
    if (!f->port || importance(&fitting) > importance(&f->fitting)) {
        f->fitting = fitting;
        f->port = demand->port;
    }
    if (!has_rows(f, index))
        return true;
    const int64_t rows = tu_wire_shape(&f->sources[index]).dim[0];
    if (f->rows && rows != f->rows)
        return tu_fail("it has %" PRId64 " rows, but an earlier input has %" PRId64, rows, f->rows);
    f->rows = rows;
    return true;
}

static bool feed(feeding *f, size_t index, tu_tensor *given)
{
    const tu_graph_source *source = &f->network->graph->sources.items[index];
    tu_wire *wire = &f->sources[index];
    if (is_input(source) && !feed_input(f, index, tu_as_source(source, given)))
        return tu_fail_in("the input %.200s", source->name);
    if (!is_input(source))
        *wire = tu_wire_of(given ? tu_as_source(source, given) : source->weight->loaded);
    if (!wire->tensor)
        return tu_fail_in("the weight %.200s", source->name);
    wire->narrow_type = type_of(source) && tu_onnx_type_numbered(type_of(source))->narrow_bits
                            ? type_of(source)
                            : 0;
    return true;
}

static bool run_once(const tu_network *network, const tu_wire *sources,
                     const tu_graph_options *options, tu_wire *outputs)
{
    if (!tu_graph_run(network->graph, sources, options, outputs))
        return false;
    for (size_t i = 0; i < network->outputs.count; i++) {
        if (!outputs[i].tensor)
            return tu_fail(
                "the output %.200s is %s, which no record can hold; choose others with --output",
                network->outputs.items[i],
                outputs[i].sequence ? "a sequence" : "an empty optional");
    }
    return true;
}

static tu_wire one_row(const tu_wire *wire, int64_t row)
{
    tu_view view = tu_view_of(wire->tensor);
    tu_view_narrow(&view, tu_wire_stored_axis(wire, 0), row, 1, 1);
    tu_wire result = *wire;
    result.tensor = tu_view_tensor(&view);
    return result;
}

static const tu_onnx_port *output_port(const tu_network *network, size_t output)
{
    const tu_onnx_ports *ports = &network->file->graph.outputs;
    if (output < ports->count && ports->items[output].name == network->outputs.items[output])
        return &ports->items[output];
    for (size_t i = 0; i < ports->count; i++) {
        if (strcmp(ports->items[i].name, network->outputs.items[output]) == 0)
            return &ports->items[i];
    }
    return NULL;
}

/* A list of detections that happens to hold one must not lose its first axis. */
static bool starts_with_batch(const feeding *f, size_t output)
{
    const tu_graph *graph = f->network->graph;
    if (!graph->slots.items[graph->outputs.items[output]].is_ragged)
        return true;
    const tu_onnx_port *port = output_port(f->network, output);
    if (!port || port->shape.rank == 0)
        return false;
    return port->shape.dim[0] == 1 || (f->port && f->port->shape.rank > 0 && *port->symbols[0] &&
                                       strcmp(port->symbols[0], f->port->symbols[0]) == 0);
}

static tu_wire join_rows(const feeding *f, const tu_wire *all, size_t output)
{
    const size_t stride = f->network->outputs.count;
    const tu_wire *first = &all[output];
    const tu_shape shape = tu_wire_shape(first);
    const bool has_batch = shape.rank > 0 && shape.dim[0] == 1 && starts_with_batch(f, output);
    tu_tensor **parts = tu_alloc((size_t)f->rows, sizeof(tu_tensor *));
    for (size_t row = 0; parts && row < (size_t)f->rows; row++) {
        const tu_wire *wire = &all[row * stride + output];
        const tu_shape own = tu_wire_shape(wire);
        if (!tu_shape_equal(&own, &shape) || wire->tensor->dtype != first->tensor->dtype)
            return tu_wire_of(tu_fail_null("the output %.200s differs in shape from row to row; "
                                           "give the rows as records, with tbatch --split",
                                           f->network->outputs.items[output]));
        parts[row] = has_batch ? tu_wire_stored_like(wire, first) : tu_wire_plain(wire);
    }
    if (!parts)
        return (tu_wire){0};
    return has_batch ? tu_wire_like(first, tu_concatenate(parts, (size_t)f->rows,
                                                          tu_wire_stored_axis(first, 0)))
                     : tu_wire_of(tu_stack(parts, (size_t)f->rows, 0));
}

static bool run_rows(const feeding *f, const tu_graph_options *options, tu_wire *outputs)
{
    const tu_network *network = f->network;
    const size_t count = network->graph->sources.count;
    tu_wire *sources = tu_alloc(count, sizeof *sources);
    tu_wire *all = tu_alloc((size_t)f->rows, network->outputs.count * sizeof *all);
    for (int64_t row = 0; sources && all && row < f->rows; row++) {
        for (size_t i = 0; i < count; i++)
            sources[i] = has_rows(f, i) ? one_row(&f->sources[i], row) : f->sources[i];
        tu_graph_options own = *options;
        own.random = tu_random_fork(&options->random, (uint64_t)row);
        if (!run_once(network, sources, &own, all + (size_t)row * network->outputs.count))
            return tu_fail_in("row %" PRId64, row);
    }
    for (size_t i = 0; sources && all && i < network->outputs.count; i++) {
        outputs[i] = join_rows(f, all, i);
        if (!outputs[i].tensor)
            return false;
    }
    return sources && all;
}

bool tu_network_run(const tu_network *network, tu_tensor *const *sources,
                    const tu_graph_options *options, tu_tensor **outputs)
{
    const tu_graph *graph = network->graph;
    feeding f = {network, tu_alloc(graph->sources.count, sizeof(tu_wire))};
    tu_wire *wires = tu_alloc(network->outputs.count, sizeof *wires);
    if (!f.sources || !wires)
        return false;
    for (size_t i = 0; i < graph->sources.count; i++) {
        if (tu_source_is_read(graph, &graph->sources.items[i]) && !feed(&f, i, sources[i]))
            return false;
    }
    if (!(f.rows ? run_rows(&f, options, wires) : run_once(network, f.sources, options, wires)))
        return false;
    for (size_t i = 0; i < network->outputs.count; i++) {
        outputs[i] = tu_unfitted(&f.fitting, &wires[i], starts_with_batch(&f, i));
        if (!outputs[i])
            return false;
    }
    return true;
}
