/* Bytes from a file, a pipe or memory, through gzip if need be. Plain files are mapped. */
#ifndef TU_IO_INPUT_H
#define TU_IO_INPUT_H

#include "core/tensor.h"

/* A counted object. */
typedef struct tu_input tu_input;

/* Called before a read that would block, so that finished work goes out first. */
typedef struct {
    bool (*run)(void *context);
    void *context;
} tu_before_wait;

/* "-" is standard input. `before_wait` may be NULL. Errors here do not name the path. */
tu_input *tu_input_open(const char *path, const tu_before_wait *before_wait);

/* Reads a tensor's bytes. */
tu_input *tu_input_from_bytes(const tu_tensor *bytes);

/* Reads bytes as they are, which must outlive it. */
tu_input *tu_input_over(tu_bytes bytes);

/* What a filter makes of the rest of an input. Each call gives at least one byte, or none at the
 * end. Its state is a counted object; NULL fails with the earlier error. */
typedef bool tu_input_filter(void *state, tu_input *from, void *to, size_t room, size_t *got);
tu_input *tu_input_through(tu_input *from, tu_input_filter *filter, void *state);

/* What the rest of an input unpacks to, if it is in zlib's format. That is never assumed, as its
 * first bytes could be text. */
tu_input *tu_input_through_zlib(tu_input *packed);

/* All of a file, unzipped, as a u8 vector. An error names the path. */
tu_tensor *tu_read_file(const char *path);

/* Whether a plain file is there, with just these bytes. */
bool tu_file_holds(const char *path, tu_bytes bytes);

/* At least the next `wanted` bytes, or all that are left; valid until the input's next use. */
bool tu_input_peek(tu_input *input, size_t wanted, tu_bytes *bytes);

/* Passes over bytes that were peeked at. */
void tu_input_advance(tu_input *input, size_t size);

/* The next `size` bytes as a u8 vector, which is not a copy if the input is mapped. Fails, as
 * tu_input_cut_short does, if there are fewer. */
tu_tensor *tu_input_take(tu_input *input, size_t size);
tu_tensor *tu_input_take_rest(tu_input *input);

/* The next numbers. Many that are not mapped give a stored tensor to be read once (core/stored.h).
 * The input's next use must then be tu_input_catch_up, which passes over what was left of them. */
tu_tensor *tu_input_take_numbers(tu_input *input, tu_dtype dtype, const tu_shape *shape);
bool tu_input_catch_up(tu_input *input);

/* Whether reading such a tensor has failed, so that nothing after it can be found. */
bool tu_input_has_broken_off(const tu_input *input);

/* The next line with its line break, if it has one; empty at the end. It is passed over, and
 * stays valid until the input's next use. */
bool tu_input_line(tu_input *input, tu_bytes *line);

/* Fails because the input ends too early. In a pipe that means its writer failed, so --skip-bad
 * does not apply. */
bool tu_input_cut_short(const tu_input *input);

/* After a failure to parse: if this is a pipe that has ended with a failed writer's mark, makes
 * that the error. Takes NULL. */
void tu_input_blame_writer(const tu_input *input);

/* Notes that what has been read so far has gone out, and cannot be taken back. */
void tu_input_mark_used(tu_input *input);

/* After a failure that ends the reading: fails fatally if any of that came from a damaged gzip
 * member, and else keeps the last error. */
bool tu_input_verify_used(tu_input *input);

bool tu_input_is_mapped(const tu_input *input);

/* How much has been read, from 0 to 1; negative if that is unknown. */
double tu_input_fraction(const tu_input *input);

#endif
