/* Discrete Fourier transforms as np.fft defines them, recorded on the tape. */
#ifndef TU_OP_FFT_FFT_H
#define TU_OP_FFT_FFT_H

#include "core/tensor.h"

/* Which direction divides by the number of points; orthonormal ones each divide by its root. */
typedef enum { TU_FFT_NORM_BACKWARD, TU_FFT_NORM_ORTHO, TU_FFT_NORM_FORWARD } tu_fft_norm;

typedef struct {
    bool is_inverse;
    bool is_real;
    tu_fft_norm norm;
    int axis_count;               /* At least 1. */
    int64_t axes[TU_MAX_RANK];    /* They may count from the end, and repeat. */
    int64_t lengths[TU_MAX_RANK]; /* Points for each; 0 for the default, -1 for the axis's size. */
} tu_fft_options;

/* fftn, ifftn, rfftn or irfftn, in the precision of x's tu_compute_dtype. */
tu_tensor *tu_fft(tu_tensor *x, const tu_fft_options *options);

#endif
