/* ONNX's Conv, for the operators that are made of it. */
#ifndef TU_ONNX_CONVOLUTION_H
#define TU_ONNX_CONVOLUTION_H

#include "onnx/windows.h"

#define TU_CONV_ATTRIBUTES TU_WINDOW_ATTRIBUTES "|group"

/* A `prepare` that lets the node keep its prepared filter. */
bool tu_prepare_convolution(tu_node_call *call);

/* Convolves floats as the node's attributes say. The bias may be NULL. */
tu_wire tu_node_convolve(const tu_node_call *call, const tu_wire *x, tu_tensor *filter,
                         tu_tensor *bias);

#endif
