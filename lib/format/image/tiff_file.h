/* A TIFF file opened by libtiff, and what else the parts of tu_tiff_format share. */
#ifndef TU_FORMAT_IMAGE_TIFF_FILE_H
#define TU_FORMAT_IMAGE_TIFF_FILE_H

#include <tiffio.h>

#include "core/library.h"
#include "format/format.h"
#include "io/binary.h"

/* clang-format off */
#define TU_TIFF_FUNCTIONS(X) \
    X(TIFFCleanup) X(TIFFClientOpenExt) X(TIFFCurrentDirOffset) X(TIFFGetField) \
    X(TIFFGetFieldDefaulted) X(TIFFGetStrileOffset) X(TIFFIsByteSwapped) X(TIFFIsTiled) \
    X(TIFFNumberOfDirectories) X(TIFFOpenOptionsAlloc) X(TIFFOpenOptionsFree) \
    X(TIFFOpenOptionsSetErrorHandlerExtR) X(TIFFOpenOptionsSetMaxSingleMemAlloc) \
    X(TIFFOpenOptionsSetWarningHandlerExtR) X(TIFFReadDirectory) X(TIFFReadEncodedStrip) \
    X(TIFFReadEncodedTile) X(TIFFReadRGBAImageOriented) X(TIFFSetField)
/* clang-format on */

typedef struct {
    TU_TIFF_FUNCTIONS(TU_LIBRARY_POINTER)
} tu_tiff_functions;

/* A counted object. */
typedef struct {
    tu_object object;
    tu_tiff_functions lib;
    TIFF *tiff;
    tu_bytes bytes;
    size_t position;
    bool is_cut_short; /* Where that costs only a tag, libtiff merely warns. */
    bool is_decoding;  /* Warnings are then about pixels, not tags. */
    char problem[256]; /* The first that libtiff reported. */
} tu_tiff;

tu_tiff *tu_tiff_open(tu_bytes bytes);

/* Fails with libtiff's message if it has reported a problem, or if not `ok`. */
bool tu_tiff_check(const tu_tiff *file, bool ok);

/* A tag of 16 or of 32 bits; 0 if it is absent and has no default. */
int64_t tu_tiff_tag(const tu_tiff *file, uint32_t tag);

/* TIFF's SampleFormat for a type; 0 if it has none. */
uint16_t tu_tiff_sample_format(tu_dtype dtype);

bool tu_tiff_write(tu_output *output, const tu_record *record);
bool tu_tiff_encode(const tu_tensor *image, int quality, tu_text *file);

#endif
