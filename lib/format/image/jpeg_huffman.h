/* Huffman decoding for libjpeg, whose own is over half of the time that a picture takes. This one
 * handles only sound files of one sequential scan, and gives the very same coefficients. */
#ifndef TU_FORMAT_IMAGE_JPEG_HUFFMAN_H
#define TU_FORMAT_IMAGE_JPEG_HUFFMAN_H

#include <stdbool.h>
#include <stdio.h>

#include <jpeglib.h>

#include "core/util.h"

typedef struct tu_huffman tu_huffman;

/* For a decompressor that has started on such a scan, all of which is in memory. The scope owns it.
 * Only the blocks under these columns of pixels are given their coefficients. */
tu_huffman *tu_huffman_new(j_decompress_ptr in, tu_range columns);

/* Decodes the next unit into zeroed blocks, or passes over it if they are NULL. After the last, the
 * source is at the marker that follows. False, with no error, at anything irregular. */
bool tu_huffman_decode(tu_huffman *self, JBLOCKROW *blocks);

/* In place of decoding: whether the scan ends with the picture, so that any bytes before the next
 * marker are spare. */
bool tu_huffman_is_whole(tu_huffman *self);

#endif
