/* Fits a tensor to what a model declares: users' pictures have their channels last and no batch
 * axis, while most models want a batch, and the channels first. */
#ifndef TU_GRAPH_FITTING_H
#define TU_GRAPH_FITTING_H

#include "graph/graph.h"
#include "op/window.h"

/* What a model wants at one of its inputs. */
typedef struct {
    const tu_onnx_port *port;
    int64_t channels; /* If a convolution reads it: how many that takes. Else 0. */
} tu_demand;

tu_demand tu_demand_of(const tu_graph *graph, const tu_graph_source *input);

/* Axis i for the model is the tensor's axis from[i], or a new one of length 1. */
typedef struct {
    int rank;
    int from[TU_MAX_RANK];
} tu_fitting;

static inline bool tu_adds_batch(const tu_fitting *fitting)
{
    return fitting->rank > 0 && fitting->from[0] == TU_NEW_AXIS;
}

/* Whether it does more than add a batch axis. */
bool tu_moves_channels(const tu_fitting *fitting);

/* Whether a layout can describe this input. */
bool tu_layout_applies(const tu_axes *layout, const tu_demand *demand);

/* Finds the one way in which the shape fits, but for the length of a batch where the model takes
 * one row. The layout may be NULL. */
bool tu_find_fitting(const tu_demand *demand, const tu_shape *shape, const tu_axes *layout,
                     tu_fitting *fitting);

tu_wire tu_fitted(const tu_fitting *fitting, tu_tensor *tensor);

/* An output as the input was: with the channels where that had them, if it has as many axes; and
 * without the new axes, if they are still 1 long. The first stays if it is no batch. */
tu_tensor *tu_unfitted(const tu_fitting *fitting, const tu_wire *output, bool starts_with_batch);

/* A port's type and shape, as "f32 (batch, 3, ?, ?)". The scope owns it. */
const char *tu_port_text(const tu_onnx_port *port);

#endif
