/* A model that is ready to be given users' tensors. The scope that opened it owns it. */
#ifndef TU_GRAPH_NETWORK_H
#define TU_GRAPH_NETWORK_H

#include "graph/fitting.h"

typedef struct {
    tu_onnx_file *file;
    tu_graph *graph;
    tu_words outputs;      /* The tensors' names. */
    tu_demand *demands;    /* For each source; set for inputs. */
    const tu_axes *layout; /* For the caller to set; or NULL. */
} tu_network;

/* Reads and schedules a model, whose own outputs count if none are named. Errors name the path. */
tu_network *tu_network_open(const char *path, const tu_words *outputs, tu_operator_finder *find);

/* Makes it ready to run. */
bool tu_network_prepare(tu_network *network);

/* A tensor in the type that a source has in the model. Numbers keep their values, and so integers
 * never become floats: how to scale them would be a guess. Gives NULL for NULL. */
tu_tensor *tu_as_source(const tu_graph_source *source, tu_tensor *tensor);

/* Takes a tensor for each source that is read, or NULL for a weight of the file that has been
 * loaded. Inputs are fitted, and a batch goes row by row if the model takes only one. */
bool tu_network_run(const tu_network *network, tu_tensor *const *sources,
                    const tu_graph_options *options, tu_tensor **outputs);

#endif
