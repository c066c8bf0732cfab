/* The formats besides those in format/format.h. tensorutils-formats(7) describes them. */
#ifndef TU_FORMAT_FORMATS_H
#define TU_FORMAT_FORMATS_H

#include "format/format.h"

extern const tu_format tu_npz_format;
extern const tu_format tu_safetensors_format;
extern const tu_format tu_oversized_safetensors_format; /* A guess, to be refused as such. */
extern const tu_format tu_png_format;
extern const tu_format tu_jpeg_format;
extern const tu_format tu_tiff_format;
extern const tu_format tu_webp_format;
extern const tu_format tu_bmp_format;
extern const tu_format tu_wav_format;
extern const tu_format tu_idx_format;
extern const tu_format tu_json_format;
extern const tu_format tu_csv_format;
extern const tu_format tu_tsv_format;

/* Deflate packs no more bytes than this into one, which bounds what a header may claim. */
enum { TU_MOST_DEFLATE_RATIO = 1032 };

#endif
