/* Bare numbers, whose type and shape the user must tell. */
#ifndef TU_FORMAT_RAW_H
#define TU_FORMAT_RAW_H

#include "format/reader.h"

extern const tu_format tu_raw_format;

typedef struct {
    tu_dtype dtype;
    bool is_big_endian;
    tu_shape shape; /* Of a block. A first axis of -1 takes all that there is. */
    int64_t offset; /* Bytes to pass over at the start. */
} tu_raw_layout;

/* Takes TYPE:SHAPE, as in u16:512,512 or f32be:-1,3, and leaves the offset. */
bool tu_parse_raw_layout(const char *text, tu_raw_layout *layout);

/* Gives a bare record for each block. Only a file named .gz is unpacked. */
tu_reader *tu_raw_open(const char *path, const tu_raw_layout *layout,
                       const tu_before_wait *before_wait);

/* The same for an input that is open already. Accepts NULL. */
tu_reader *tu_raw_over(tu_input *input, const char *path, const tu_raw_layout *layout);

#endif
