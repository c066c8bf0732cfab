/* Plans that are kept from record to record. */
#ifndef TU_OP_FFT_PLANS_H
#define TU_OP_FFT_PLANS_H

#include "op/fftw.h"

/* The plan from one contiguous, aligned line to another. It lasts at least as long as the scope. */
tu_fft_plan *tu_fft_line_plan(tu_fft_kind kind, tu_dtype precision, int64_t points);

#endif
