/* What a small file may make us allocate. tensorutils-formats(7) states these under LIMITS. */
#ifndef TU_IO_BOUNDS_H
#define TU_IO_BOUNDS_H

#include <stdbool.h>
#include <stdint.h>

/* The name of a structure, object or member is repeated in that of every field inside it. */
enum { TU_LONGEST_OUTER_NAME = 1024 };

/* Deflate packs no more bytes than this into one, which bounds what a header may claim. */
enum { TU_MOST_DEFLATE_RATIO = 1032 };

/* The most that `packed` bytes may unpack to, where the compression has no bound of its own. */
int64_t tu_most_unpacked(int64_t packed);

/* Each of these fails past its limit, and names it. */
bool tu_check_unpacked(int64_t size, int64_t packed);
bool tu_check_pixels(int64_t height, int64_t width);
bool tu_check_outer_name(const char *name);

/* For `count` strings of `total` bytes that are all to be padded to the longest, of `width`. */
bool tu_check_padding(int64_t count, int64_t width, int64_t total);

#endif
