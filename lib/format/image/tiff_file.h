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
    X(TIFFGetFieldDefaulted) X(TIFFGetStrileByteCount) X(TIFFGetStrileOffset) X(TIFFIsTiled) \
    X(TIFFNumberOfDirectories) X(TIFFNumberOfStrips) X(TIFFNumberOfTiles) \
    X(TIFFOpenOptionsAlloc) X(TIFFOpenOptionsFree) X(TIFFOpenOptionsSetErrorHandlerExtR) \
    X(TIFFOpenOptionsSetMaxSingleMemAlloc) X(TIFFOpenOptionsSetWarningHandlerExtR) \
    X(TIFFReadDirectory) X(TIFFReadEncodedStrip) X(TIFFReadEncodedTile) \
    X(TIFFReadRGBAImageOriented) X(TIFFReadScanline) X(TIFFScanlineSize64) X(TIFFSetField) \
    X(TIFFSetSubDirectory)
/* clang-format on */

typedef struct {
    TU_TIFF_FUNCTIONS(TU_LIBRARY_POINTER)
} tu_tiff_functions;

enum { TU_TIFF_RESIDENT_WINDOWS = 12 };

/* A file's bytes, of which only a few windows stay in memory if they are mapped. A counted object,
 * for any thread. */
typedef struct {
    tu_object object;
    tu_bytes bytes;
    tu_buffer *home;                                  /* NULL if they are only borrowed. */
    atomic_size_t resident[TU_TIFF_RESIDENT_WINDOWS]; /* Their numbers, from 1. */
} tu_tiff_source;

tu_tiff_source *tu_tiff_source_new(tu_bytes bytes, tu_buffer *home);

/* The rest of an input. A large one that is not mapped goes to a spool. */
tu_tiff_source *tu_tiff_source_of(tu_input *input);

/* To be called after a byte has been read. */
void tu_tiff_touch(tu_tiff_source *source, size_t at);

void tu_tiff_evict(tu_tiff_source *source);

/* A counted object, for one thread at a time. */
typedef struct {
    tu_object object;
    tu_tiff_functions lib;
    TIFF *tiff;
    tu_tiff_source *source;
    size_t position;
    bool is_cut_short; /* Where that costs only a tag, libtiff merely warns. */
    bool points_past_end;
    bool is_decoding;  /* Warnings are then about pixels, not tags. */
    char problem[256]; /* The first that libtiff reported. */
} tu_tiff;

typedef enum {
    TU_TIFF_AT_FIRST,     /* At its first directory. */
    TU_TIFF_AT_NONE,      /* For tu_tiff_go_to. */
    TU_TIFF_WITHOUT_COPY, /* The same, and strips are decoded where they lie; the caller evicts. */
} tu_tiff_mode;

/* Gives NULL for NULL. */
tu_tiff *tu_tiff_open(tu_tiff_source *source, tu_tiff_mode mode);

/* To the directory at this offset, in constant time. */
bool tu_tiff_go_to(tu_tiff *file, uint64_t directory);

/* The present directory's, until the next is read; "" if it has none. */
const char *tu_tiff_description(const tu_tiff *file);

/* Fails with libtiff's message if it has reported a problem, or if not `ok`. */
bool tu_tiff_check(const tu_tiff *file, bool ok);

/* A tag of 16 or of 32 bits; 0 if it is absent and has no default. */
int64_t tu_tiff_tag(const tu_tiff *file, uint32_t tag);

/* TIFF's SampleFormat for a type; 0 if it has none. */
uint16_t tu_tiff_sample_format(tu_dtype dtype);

#endif
