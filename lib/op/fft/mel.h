/* Bands that are evenly spaced on Slaney's mel scale: triangles of equal area, as in librosa. */
#ifndef TU_OP_FFT_MEL_H
#define TU_OP_FFT_MEL_H

#include "core/tensor.h"

/* All but the count are in hertz. */
typedef struct {
    int64_t count;
    double low;
    double high;
    double rate;
} tu_mel_bands;

/* The power in each band, of spectra along the last axis that were made of so many real points.
 * It is recorded on the tape, and gives NULL for NULL. */
tu_tensor *tu_mel_power(tu_tensor *spectra, const tu_mel_bands *bands, int64_t points);

#endif
