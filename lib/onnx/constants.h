/* An ONNX file does not say which of its tensors were trained. Their roles in the graph mostly do
 * (onnx/roles.h); where they do not, their names and first values decide. */
#ifndef TU_ONNX_CONSTANTS_H
#define TU_ONNX_CONSTANTS_H

#include "format/onnx/file.h"

/* For each of the main graph's `weights`, whether it is a constant. The scope owns the list. It
 * goes by the whole graph, whichever outputs a call has chosen. */
const bool *tu_onnx_find_constants(const tu_onnx_file *file);

/* The names of those that are. */
bool tu_onnx_name_constants(const tu_onnx_file *file, tu_words *names);

#endif
