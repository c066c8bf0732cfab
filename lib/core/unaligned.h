/* Deferred tensors that lie in a mapped file at an address that does not suit their type. One who
 * only copies the elements into another form can take them from there, and saves their memory. */
#ifndef TU_CORE_UNALIGNED_H
#define TU_CORE_UNALIGNED_H

#include "core/deferred.h"

/* As tu_tensor_over, for numbers; but misaligned data gives such a tensor. */
tu_tensor *tu_tensor_in_place(tu_buffer *buffer, const void *data, tu_dtype dtype,
                              const tu_shape *shape);

bool tu_is_unaligned(const tu_tensor *tensor);

#endif
