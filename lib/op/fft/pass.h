/* The transform along one axis, of which all others are made. */
#ifndef TU_OP_FFT_PASS_H
#define TU_OP_FFT_PASS_H

#include "op/fftw.h"

/* Each line is cut or padded with zeros to what the transform takes, and what that gives is cut or
 * padded to `out_size`. The adjoint of such a pass is another. */
typedef struct {
    tu_fft_kind kind;
    int axis;
    int64_t points;
    int64_t out_size;
    double scale;
    double paired_scale; /* In a real transform, also for the bins that stand for two. */
} tu_fft_pass;

/* x is f32 or f64, or unless the pass is a real forward one, c64 or c128. If `is_spare`, it may be
 * overwritten and returned. Nothing is recorded on the tape. */
tu_tensor *tu_fft_pass_run(tu_tensor *x, const tu_fft_pass *pass, bool is_spare);

#endif
