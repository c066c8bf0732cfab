/* The target for an .onnx file. */
#include <unistd.h>

#include "format/onnx/save.h"
#include "format/onnx/tensor.h"
#include "graph/changes.h"
#include "graph/report.h"
#include "onnx/constants.h"
#include "onnx/registry.h"

/* The first weight gets other values, and if it can, one more row. */
static bool change_weight(const tu_graph *graph, tu_onnx_changes *changes)
{
    tu_tensor **params = tu_alloc(graph->sources.count, sizeof(tu_tensor *));
    for (size_t i = 0; params && i < graph->sources.count; i++) {
        const tu_onnx_tensor *weight = graph->sources.items[i].weight;
        if (!weight || weight->loaded->dtype == TU_TEXT)
            continue;
        tu_shape shape = weight->shape;
        shape.dim[0] +=
            shape.rank > 0 && weight->loaded->count > 0 && weight->loaded->dtype != TU_I64;
        params[i] = tu_tensor_zeros(weight->loaded->dtype, &shape);
        break;
    }
    return params && tu_find_changes(graph, params, changes);
}

/* With a low limit, a model whose weights take a page gets a second file. */
static bool save_and_reread(const tu_network *network)
{
    enum { MOST_BYTES = 4096 };
    tu_onnx_changes changes;
    unlink("saved.onnx");
    unlink("saved.onnx.data");
    if (!change_weight(network->graph, &changes) ||
        !tu_onnx_save(network->file, &changes, "saved.onnx", MOST_BYTES))
        return false;
    const tu_onnx_file *again = tu_onnx_parse(tu_read_file("saved.onnx"), "saved.onnx");
    require(again && again->graph.weights.count == network->file->graph.weights.count,
            "a saved model has as many weights");
    tu_record *wanted = changes.weights;
    for (size_t i = 0; i < again->graph.weights.count; i++) {
        const tu_onnx_tensor *old = &network->file->graph.weights.items[i];
        if (!tu_record_get(wanted, old->name) && !tu_record_set(wanted, old->name, old->loaded))
            return false;
    }
    for (size_t i = 0; i < again->graph.weights.count; i++) {
        const tu_tensor *got = tu_onnx_load(&again->graph.weights.items[i]);
        const tu_tensor *own = tu_record_get(wanted, again->graph.weights.items[i].name);
        require(got && own && tu_shape_equal(&got->shape, &own->shape) &&
                    tu_tensor_size(got) == tu_tensor_size(own) &&
                    memcmp(got->data, own->data, tu_tensor_size(got)) == 0,
                "a saved model has the weights that it was given");
    }
    return true;
}

/* It is not run, as a loop may rightly never end. */
static bool parse_onnx(const fuzz_target *target, const tu_tensor *input)
{
    enum { MOST_SAVED = 1 << 16 };
    (void)target;
    tu_network network = {tu_onnx_parse(input, NULL)};
    size_t bytes = 0;
    for (size_t i = 0; network.file && i < network.file->graph.weights.count; i++) {
        const tu_tensor *weight = tu_onnx_load(&network.file->graph.weights.items[i]);
        if (!use_tensor(weight))
            return false;
        bytes += tu_tensor_size(weight);
    }
    network.graph =
        network.file ? tu_graph_build(network.file, &network.outputs, tu_operator_named) : NULL;
    const bool *are_constant = network.graph && tu_graph_schedule(network.graph)
                                   ? tu_onnx_find_constants(network.file)
                                   : NULL;
    return are_constant && tu_network_summary(&network, are_constant, true) &&
           (bytes > MOST_SAVED || save_and_reread(&network)) && tu_network_prepare(&network);
}
