/* Tensors made from a few numbers. */
#ifndef TU_OP_ARRAY_CREATE_H
#define TU_OP_ARRAY_CREATE_H

#include "core/random.h"
#include "core/tensor.h"

/* f32 draws: from [0, 1), or from the standard normal distribution. */
tu_tensor *tu_draw_tensor(const tu_random *random, const tu_shape *shape, bool normal);

/* Symmetric windows, in f64. Hamming's is a level, and a cosine of some height. */
tu_tensor *tu_hann_window(int64_t length);
tu_tensor *tu_hamming_window(int64_t length, double level, double height);
tu_tensor *tu_blackman_window(int64_t length);
tu_tensor *tu_bartlett_window(int64_t length);
tu_tensor *tu_kaiser_window(int64_t length, double beta);

#endif
