/* All of the ONNX operators that there are here. */
#ifndef TU_ONNX_REGISTRY_H
#define TU_ONNX_REGISTRY_H

#include "graph/operator.h"

/* A table ends with a row that has no name. */
#define TU_OPERATORS(family) extern const tu_operator tu_##family##_operators[];
#include "onnx/families.def"
#undef TU_OPERATORS

/* NULL, and no error, if there is none. */
const tu_operator *tu_operator_named(const char *name);

#endif
