/* Unpacks gzip and zlib data, as a filter of io/input.h. */
#ifndef TU_IO_INFLATER_H
#define TU_IO_INFLATER_H

#define ZLIB_CONST
#include <zlib.h>

#include "io/input.h"

enum { TU_GZIP_HEADER_SIZE = 10 };

/* A counted object. */
typedef struct {
    tu_object object;
    z_stream stream;
    bool between_members;
    const char *damage; /* What zlib found wrong, if anything. */
    uint64_t unpacked;  /* Counts of bytes from the start: all, */
    uint64_t verified;  /* and those whose checksum has been met. */
} tu_inflater;

tu_inflater *tu_inflater_new(bool is_gzip);
tu_input_filter tu_inflate;

/* For a file that starts with gzip's magic number. */
bool tu_is_gzip_header(tu_bytes head);

#endif
