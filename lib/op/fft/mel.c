#include "op/fft/mel.h"

#include <math.h>

#include "op/array/notation.h"
#include "op/resample/blend.h"

/* The scale is linear up to the knee. Above it, 27 mels make a factor of 6.4. */
#define KNEE_HERTZ 1000.0
#define KNEE_MELS 15.0
#define LOG_PER_MEL (log(6.4) / 27)

static double to_mels(double hertz)
{
    return hertz < KNEE_HERTZ ? hertz * KNEE_MELS / KNEE_HERTZ
                              : KNEE_MELS + log(hertz / KNEE_HERTZ) / LOG_PER_MEL;
}

/* Band i rises from corner i to the next, and falls to the one after that. */
static double corner(const tu_mel_bands *bands, int64_t index)
{
    const double low = to_mels(bands->low);
    const double mels =
        low + (to_mels(bands->high) - low) * (double)index / (double)(bands->count + 1);
    return mels < KNEE_MELS ? mels * KNEE_HERTZ / KNEE_MELS
                            : KNEE_HERTZ * exp((mels - KNEE_MELS) * LOG_PER_MEL);
}

static bool fill_table(tu_blend_table *table, const tu_mel_bands *bands, int64_t points)
{
    const double bin_hertz = bands->rate / (double)points;
    double peak = corner(bands, 0);
    double high = corner(bands, 1);
    for (int64_t band = 0; band < bands->count; band++) {
        const double low = peak;
        peak = high;
        high = corner(bands, band + 2);
        const tu_range bins = {(int64_t)(low / bin_hertz) + 1,
                               tu_min((int64_t)(high / bin_hertz), points / 2) + 1};
        if (!tu_blend_reserve(table, tu_range_length(bins)))
            return false;
        for (int64_t bin = bins.begin; bin < bins.end; bin++) {
            const double hertz = (double)bin * bin_hertz;
            const double height =
                fmin((hertz - low) / (peak - low), (high - hertz) / (high - peak));
            tu_blend_add(table, bin, fmax(height, 0) * 2 / (high - low));
        }
        tu_blend_end_sum(table);
    }
    return true;
}

tu_tensor *tu_mel_power(tu_tensor *spectra, const tu_mel_bands *bands, int64_t points)
{
    tu_blend_table table;
    if (!spectra || !tu_blend_start(&table, spectra->dtype, bands->count) ||
        !fill_table(&table, bands, points))
        return NULL;
    const tu_blend_table *tables[TU_MAX_RANK] = {0};
    tables[spectra->shape.rank - 1] = &table;
    tu_term *real = TU_APPLY(TU_EW_REAL, tu_term_of(spectra));
    tu_term *imaginary = TU_APPLY(TU_EW_IMAG, tu_term_of(spectra));
    return tu_blend(tu_term_value(TU_NOTATION("a * a + b * b", real, imaginary)), tables);
}
