/* Fourier transforms by FFTW, which is loaded on first use and runs on the calling thread. */
#ifndef TU_OP_FFTW_H
#define TU_OP_FFTW_H

#include "core/tensor.h"

typedef enum {
    TU_FFT_FORWARD,
    TU_FFT_INVERSE,      /* Unscaled, as is the other inverse. */
    TU_FFT_REAL_FORWARD, /* The last axis of the output has size / 2 + 1 values. */
    TU_FFT_REAL_INVERSE, /* Overwrites its input. */
} tu_fft_kind;

/* Strides count the elements of that side: reals or complex numbers. */
typedef struct {
    int64_t size;
    int64_t in_stride;
    int64_t out_stride;
} tu_fft_axis;

typedef struct {
    tu_fft_kind kind;
    tu_dtype precision; /* f32 or f64. */
    int rank;
    tu_fft_axis axes[TU_MAX_RANK];
    int batch_rank;
    tu_fft_axis batch[TU_MAX_RANK];
    bool in_place;
    bool unaligned; /* Else every array must be aligned to 64 bytes, which is faster. */
} tu_fft_layout;

/* A counted object. Any thread may make one, and several may run one at once. Plans are
 * estimated, never timed, so the same call always gives the same bytes. */
typedef struct tu_fft_plan tu_fft_plan;

tu_fft_plan *tu_fft_plan_new(const tu_fft_layout *layout);

/* FFTW takes working space of its own while it runs, and aborts if there is none. This fails as out
 * of memory where that is likely: ask it after the arrays have been made. */
bool tu_fft_plan_has_room(const tu_fft_plan *plan);

void tu_fft_plan_run(const tu_fft_plan *plan, void *in, void *out);

#endif
