/* What the operators of quantised models share. */
#ifndef TU_ONNX_QUANTIZE_H
#define TU_ONNX_QUANTIZE_H

#include "graph/operator.h"

/* Rounds so many steps, adds the zero point, and saturates to a type, by ONNX's number for it. */
tu_tensor *tu_quantized(tu_term *steps, tu_term *zero_point, int type, bool saturates);

/* Sets an output, and has a gradient that arrives there refused in the node's name. */
bool tu_give_quantized(tu_node_call *call, size_t output, tu_wire wire);

#endif
