/* What PNG and JPEG each provide to format/image.c, and what they share. */
#ifndef TU_FORMAT_IMAGE_CODEC_H
#define TU_FORMAT_IMAGE_CODEC_H

#include "format/format.h"
#include "format/image.h"

/* The decoders give H,W,C. They need heed `channels` only where the library does that for free. */
tu_tensor *tu_png_decode(tu_bytes file, const tu_image_options *options);
bool tu_png_probe(tu_bytes file, tu_image_info *info);
bool tu_png_encode(const tu_tensor *image, tu_text *file);

tu_tensor *tu_jpeg_decode(tu_bytes file, const tu_image_options *options);
bool tu_jpeg_probe(tu_bytes file, tu_image_info *info);
bool tu_jpeg_encode(const tu_tensor *image, int quality, tu_text *file);

/* The channels of an image that is to be written, or 0 and an error if it is not a non-empty H,W
 * or H,W,C with bit C set in `allowed`. `words` says the same for the message. */
int tu_image_channels(const tu_tensor *image, const char *format, unsigned allowed,
                      const char *words);

/* Fails for a type other than `types`, naming the tcast that makes it u8. */
bool tu_image_refuse_type(const tu_tensor *image, const char *format, const char *types);

/* The `decode` and `write` of both formats. */
tu_record *tu_image_decode_record(const tu_tensor *bytes);
bool tu_image_write_record(tu_output *output, const tu_record *record, tu_image_kind kind);

#endif
