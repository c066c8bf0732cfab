/* Short-time Fourier transforms of real signals as librosa has them, recorded on the tape. Frame i
 * has its middle at sample i * hop, under a periodic Hann window, and zeros lie beyond the ends. */
#ifndef TU_OP_FFT_STFT_H
#define TU_OP_FFT_STFT_H

#include "core/section.h"
#include "op/fft/fft.h"
#include "op/fft/mel.h"

/* The axis comes to count frames, and a new last one runs within each. The window may be NULL. */
tu_tensor *tu_windowed_frames(tu_tensor *x, int axis, int64_t points, int64_t hop,
                              tu_tensor *window);

/* The signal's axis of time stands for two of the transform's: the frames and the frequencies. */
typedef struct {
    int axis;
    int64_t points;
    int64_t hop;
    tu_fft_norm norm;
    bool is_inverse;
    int64_t samples;  /* Of the whole signal, */
    int64_t frames;   /* and of its transform. */
    tu_mel_bands mel; /* If it has any, the result is their power. */
} tu_stft_plan;

/* How many frames so many samples give, and the fewest samples that give so many frames. */
int64_t tu_stft_frames(const tu_stft_plan *plan, int64_t samples);
int64_t tu_stft_samples(const tu_stft_plan *plan, int64_t frames);

/* What part of the input's axis, never none, this part of the result's needs. */
tu_range tu_stft_reads(const tu_stft_plan *plan, tu_range outputs);

/* The slab may be NULL. */
tu_tensor *tu_stft(tu_tensor *x, const tu_stft_plan *plan, const tu_slab *slab);

#endif
