/* What tfft's two halves share. */
#ifndef TU_TOOL_TFFT_H
#define TU_TOOL_TFFT_H

#include "call/tool.h"
#include "op/fft/fft.h"

typedef struct {
    tu_fft_options fft;
    tu_ints axes;
    tu_ints lengths;
    int64_t points; /* Each of these is 0 unless it is given. */
    int64_t hop;
    int64_t bands;
    tu_reals band_range;
} tfft;

/* Checks the options that go with --stft, and with it changes the hooks. */
bool tu_tfft_setup_frames(tu_stage *stage);

#endif
