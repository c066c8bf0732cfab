/* Writing a model with other weights. */
#ifndef TU_FORMAT_ONNX_SAVE_H
#define TU_FORMAT_ONNX_SAVE_H

#include "format/onnx/rewrite.h"

/* No protocol buffer may be larger. */
enum { TU_ONNX_MOST_BYTES = INT32_MAX };

/* If the file would have more than `most_bytes`, its large tensors go to PATH.data. The path may be
 * the model's own. */
bool tu_onnx_save(const tu_onnx_file *file, const tu_onnx_changes *changes, const char *path,
                  size_t most_bytes);

#endif
