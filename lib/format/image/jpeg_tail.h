/* What follows a JPEG's last scan. It may be anything, but must not be a part of that scan. */
#ifndef TU_FORMAT_IMAGE_JPEG_TAIL_H
#define TU_FORMAT_IMAGE_JPEG_TAIL_H

#include "format/image/jpeg_huffman.h"

#define TU_JPEG_CUT_SHORT "the file is cut short"

/* Whether the scans of a progressive file so far leave some coefficient incomplete. */
bool tu_jpeg_lacks_bits(const struct jpeg_decompress_struct *in);

/* Whether a file of several scans has just given the last that its picture needs. */
bool tu_jpeg_has_all_scans(const struct jpeg_decompress_struct *in);

/* Fails if the bytes that the decompressor has left show damage. `scan` is all that follows the
 * header, if there is only one scan of blocks, and else empty. The decompressor cannot go on
 * afterwards. */
bool tu_jpeg_check_tail(j_decompress_ptr in, tu_bytes scan, tu_bytes tail);

/* Fails if the tail ends inside a marker. */
bool tu_jpeg_check_piped(tu_bytes tail);

#endif
