/* Large transforms of one channel. Lanes hold neighbouring columns while the columns are
 * transformed; then squares are transposed, and lanes hold neighbouring rows. A spectrum is so a
 * list of strips, each a vector of rows deep, which are finished one at a time in the cache.
 *
 * A tile of one dimension is folded into rows, and twiddle factors between the two steps make that
 * the transform of the whole (the four-step method). */
#ifndef TU_OP_CONV_FFT_SHEET_H
#define TU_OP_CONV_FFT_SHEET_H

#include "op/conv/fft.h"

typedef struct {
    tu_conv_run *run;
    int64_t depth;
    int64_t rows;
    int64_t columns;
    int64_t strips;
    int64_t strip_size; /* In elements, as is the next. */
    int64_t spectrum_size;
    tu_fft_line down;
    tu_fft_line across;
    tu_fft_line through;
    const char *twiddles; /* NULL unless it is folded. */
} tu_sheet;

bool tu_sheet_plan(tu_sheet *sheet, tu_conv_run *run);

/* One thread's working space. */
typedef struct {
    const tu_sheet *sheet;
    tu_conv_view planes[2]; /* The real and the imaginary part of one plane of the tile. */
    char *line;
    char *scratch;
} tu_sheet_worker;

bool tu_sheet_worker_start(tu_sheet_worker *worker, const tu_sheet *sheet);

/* The first half of the transform, of one or two tiles of the input or of lattices. Both give
 * the peak of what they read. */
bool tu_sheet_read_input(const tu_sheet_worker *worker, const tu_box *boxes, int count,
                         int64_t channel, char *spectrum, double *peak);
double tu_sheet_read_lattices(const tu_sheet_worker *worker, const tu_lattice *lattices, int count,
                              char *spectrum);

/* The second half, or the first of the inverse, of one strip in place. */
void tu_sheet_turn_strip(const tu_sheet_worker *worker, char *strip, bool is_inverse);

/* The second half of the inverse. */
void tu_sheet_write_lattices(const tu_sheet_worker *worker, char *spectrum,
                             const tu_lattice *lattices, int count);

static inline char *tu_sheet_strip(const tu_sheet *sheet, char *spectra, int64_t spectrum,
                                   int64_t strip)
{
    const int64_t offset = spectrum * sheet->spectrum_size + strip * sheet->strip_size;
    return spectra + tu_conv_bytes(sheet->run->problem, offset);
}

/* out = a * conj(b), or += that, over a strip. */
void tu_sheet_correlate(const tu_sheet *sheet, char *out, const char *a, const char *b,
                        bool accumulates);

#endif
