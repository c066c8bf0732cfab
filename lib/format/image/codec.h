/* What each picture format provides to format/image/image.c, and what they share. */
#ifndef TU_FORMAT_IMAGE_CODEC_H
#define TU_FORMAT_IMAGE_CODEC_H

#include "format/format.h"
#include "format/image/image.h"

typedef struct {
    const tu_format *format;
    const char *extension;
    bool (*probe)(tu_bytes file, tu_image_info *info);
    /* Gives H,W,C, not yet turned, and what `probe` does. It need heed `channels` only where the
     * library does that for free. */
    tu_tensor *(*decode)(tu_bytes file, const tu_image_options *options, tu_image_info *info);
    bool (*encode)(const tu_tensor *image, int quality, tu_text *file);
    bool (*is_lossy)(tu_bytes file); /* NULL if none is. */
} tu_image_codec;

extern const tu_image_codec tu_png_codec;
extern const tu_image_codec tu_jpeg_codec;
extern const tu_image_codec tu_tiff_codec;
extern const tu_image_codec tu_webp_codec;
extern const tu_image_codec tu_bmp_codec;
extern const tu_image_codec tu_ppm_codec;

/* For a picture that is stored in this size. An orientation that is not from 1 to 8 is upright. */
tu_image_info tu_image_describe(int64_t height, int64_t width, int channels, int orientation);

/* The channels of an image that is to be written, or 0 and an error if it is not a non-empty H,W
 * or H,W,C with bit C set in `allowed`. `words` says the same for the message. */
int tu_image_channels(const tu_tensor *image, const char *format, unsigned allowed,
                      const char *words);

/* Fails for a type other than `types`, naming the tcast that makes it u8. */
bool tu_image_refuse_type(const tu_tensor *image, const char *format, const char *types);

/* Fails if what follows a file of this format is another picture, or a .npy. */
bool tu_image_refuse_another(tu_bytes rest, tu_image_kind kind, const char *format);

/* The `decode` and `write` of the formats that hold one picture and no more. A result that is not
 * decoded has been through tu_image_encode_result, and is written as it is. */
tu_record *tu_image_decode_record(const tu_tensor *bytes);
bool tu_image_write_record(tu_output *output, const tu_record *record, tu_image_kind kind);

/* The kind of picture that such a format writes; TU_IMAGE_OTHER for any other format. */
tu_image_kind tu_image_kind_written(const tu_format *format);

/* Does the work of that `write` ahead, on any thread: the result becomes an undecoded picture. */
bool tu_image_encode_result(tu_record *record, tu_image_kind kind);

#endif
