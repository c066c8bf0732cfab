/* Conversions between ONNX's types. */
#ifndef TU_ONNX_CAST_H
#define TU_ONNX_CAST_H

#include "graph/wire.h"

/* ONNX's number for the type of a tensor, which may be narrow. */
int tu_onnx_type_on(const tu_wire *wire);

/* As the operator Cast, to a type that is not narrow. Gives NULL for NULL. */
tu_term *tu_onnx_cast(tu_term *x, tu_dtype to);

/* The nearest values of a narrow float type, by ONNX's number for it, as f32. */
tu_tensor *tu_onnx_small_floats(tu_term *x, int type, bool saturates);

#endif
