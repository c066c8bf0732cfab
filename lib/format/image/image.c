#include "format/image/image.h"

#include <string.h>

#include "format/image/codec.h"
#include "format/image/deferred.h"
#include "format/image/exif.h"
#include "format/npy/header.h"
#include "io/bytes.h"

static const tu_image_codec *const codecs[] = {
    [TU_IMAGE_PNG] = &tu_png_codec,   [TU_IMAGE_JPEG] = &tu_jpeg_codec,
    [TU_IMAGE_TIFF] = &tu_tiff_codec, [TU_IMAGE_WEBP] = &tu_webp_codec,
    [TU_IMAGE_BMP] = &tu_bmp_codec,   [TU_IMAGE_PPM] = &tu_ppm_codec,
};

tu_image_kind tu_image_kind_of(tu_bytes file)
{
    for (tu_image_kind kind = TU_IMAGE_PNG; kind < TU_COUNT(codecs); kind++) {
        if (codecs[kind]->format->matches(file))
            return kind;
    }
    return TU_IMAGE_OTHER;
}

const char *tu_image_extension(tu_image_kind kind)
{
    return codecs[kind] ? codecs[kind]->extension : NULL;
}

bool tu_image_is_lossy(tu_bytes file)
{
    const tu_image_codec *codec = codecs[tu_image_kind_of(file)];
    return codec && codec->is_lossy && codec->is_lossy(file);
}

tu_image_info tu_image_describe(int64_t height, int64_t width, int channels, int orientation)
{
    if (orientation < 1 || orientation > 8)
        orientation = 1;
    const bool swaps = tu_exif_swaps_axes(orientation);
    return (tu_image_info){swaps ? width : height, swaps ? height : width, channels, orientation};
}

/* ITU-R BT.601 in 16-bit fixed point. */
static uint32_t luma(uint32_t red, uint32_t green, uint32_t blue)
{
    return (19595 * red + 38470 * green + 7471 * blue + 0x8000) >> 16;
}

#define DEFINE_RECHANNEL(name, type)                                                               \
    static void name(const type *in, int64_t from, type *out, int64_t to, int64_t pixels)          \
    {                                                                                              \
        const int64_t step = from >= 3;                                                            \
        for (int64_t i = 0; i < pixels; i++, in += from, out += to) {                              \
            if (to == 1) {                                                                         \
                out[0] = (type)luma(in[0], in[step], in[2 * step]);                                \
                continue;                                                                          \
            }                                                                                      \
            out[0] = in[0];                                                                        \
            out[1] = in[step];                                                                     \
            out[2] = in[2 * step];                                                                 \
            if (to == 4)                                                                           \
                out[3] = from % 2 == 0 ? in[from - 1] : (type)UINT16_MAX;                          \
        }                                                                                          \
    }

DEFINE_RECHANNEL(rechannel_u8, uint8_t)
DEFINE_RECHANNEL(rechannel_u16, uint16_t)

static tu_tensor *with_channels(tu_tensor *image, int channels)
{
    const int64_t *dim = image->shape.dim;
    if (image->dtype != TU_U8 && image->dtype != TU_U16)
        channels = 0;
    if (channels == 0 && dim[2] == 1)
        return tu_tensor_view(image, 0, TU_SHAPE(dim[0], dim[1]));
    if (channels == 0 || channels == dim[2])
        return image;
    tu_tensor *result = tu_tensor_like(image, TU_SHAPE(dim[0], dim[1], channels));
    if (result && image->dtype == TU_U8)
        rechannel_u8(image->data, dim[2], result->data, channels, dim[0] * dim[1]);
    else if (result)
        rechannel_u16(image->data, dim[2], result->data, channels, dim[0] * dim[1]);
    return result;
}

static const tu_image_codec *codec_of(tu_image_kind kind)
{
    return codecs[kind] ? codecs[kind]
                        : tu_fail_null("not a PNG, JPEG, TIFF, WebP, BMP or PPM picture");
}

static tu_tensor *decode(tu_bytes file, tu_image_options options, bool turns)
{
    TU_SCOPE;
    const tu_image_kind kind = tu_image_kind_of(file);
    const tu_image_codec *codec = codec_of(kind);
    if (options.channels == TU_USUAL_CHANNELS)
        options.channels = kind == TU_IMAGE_TIFF ? 0 : 3;
    tu_image_info info;
    tu_tensor *image = codec ? codec->decode(file, &options, &info) : NULL;
    if (image && turns)
        image = tu_exif_turn(image, info.orientation);
    return image ? tu_escape(info.has_bands ? image : with_channels(image, options.channels))
                 : NULL;
}

tu_tensor *tu_picture_decode(tu_bytes file, const tu_image_options *options)
{
    return decode(file, options ? *options : (tu_image_options){0}, true);
}

tu_tensor *tu_image_decode(tu_bytes file, const tu_image_options *options)
{
    tu_image_options chosen = options ? *options : (tu_image_options){0};
    chosen.may_be_piped = true;
    return decode(file, chosen, tu_image_kind_of(file) != TU_IMAGE_PNG);
}

bool tu_image_probe(tu_bytes file, tu_image_info *info)
{
    TU_SCOPE;
    const tu_image_codec *codec = codec_of(tu_image_kind_of(file));
    return codec && codec->probe(file, info);
}

bool tu_image_encode(const tu_tensor *image, tu_image_kind kind, int quality, tu_bytes *file)
{
    const tu_image_codec *codec = image ? codec_of(kind) : NULL;
    tu_text *text = codec ? tu_text_new() : NULL;
    if (!text)
        return false;
    TU_SCOPE;
    const bool ok = codec->encode(image, quality, text);
    *file = (tu_bytes){(const unsigned char *)text->data, text->length};
    return ok && tu_text_string(text);
}

int tu_image_channels(const tu_tensor *image, const char *format, unsigned allowed,
                      const char *words)
{
    const tu_shape *shape = &image->shape;
    const int64_t channels = shape->rank == 2 ? 1 : shape->rank == 3 ? shape->dim[2] : 0;
    if (image->count == 0)
        return tu_fail("%s cannot hold the empty shape %s", format, TU_SHAPE_TEXT(shape));
    if (channels <= 4 && allowed >> channels & 1)
        return (int)channels;
    const char *cure = shape->rank > 3 ? "tbatch --split takes a batch apart"
                       : channels == 2 || channels == 4
                           ? "use .png, .tif or .npy, or drop the opacity by tmath 'x[..., :-1]'"
                           : "use .tif or .npy";
    return tu_fail("%s holds H,W or H,W,C with C of %s, not %s; %s", format, words,
                   TU_SHAPE_TEXT(shape), cure);
}

bool tu_image_refuse_type(const tu_tensor *image, const char *format, const char *types)
{
    const char *cure = "use tcast u8 --saturate, or tcast u8 --rescale for its whole range";
    if (image->dtype == TU_TEXT)
        cure = "use .json or .npy";
    else if (image->dtype == TU_BOOL)
        cure = "use tcast u8 --rescale for black and white, or tcast u8 for 0 and 1";
    else if (image->dtype == TU_I32 && strstr(types, "u16"))
        cure = "use tcast u16 for labels, else tcast u8 --saturate or --rescale";
    else if (tu_is_inexact(image->dtype))
        cure = "use tcast u8 --rescale for values from 0 to 1, or tcast u8 --saturate for 0 to 255";
    return tu_fail("%s holds %s, not %s; %s", format, types, tu_dtype_name(image->dtype), cure);
}

bool tu_image_refuse_another(tu_bytes rest, tu_image_kind kind, const char *format)
{
    const tu_image_kind next = tu_image_kind_of(rest);
    if (next == TU_IMAGE_OTHER && !tu_starts_with(rest, TU_NPY_MAGIC, TU_NPY_MAGIC_SIZE))
        return true;
    const bool is_alike = next == kind && kind != TU_IMAGE_OTHER;
    return tu_fail("another %s follows the %s; give each as a file of its own",
                   is_alike ? format : "file", is_alike ? "first" : format);
}

tu_record *tu_image_decode_record(const tu_tensor *bytes)
{
    return tu_record_bare(tu_image_decode(tu_tensor_bytes(bytes), NULL));
}

bool tu_image_write_record(tu_output *output, const tu_record *record, tu_image_kind kind)
{
    const tu_tensor *image = tu_record_result(record);
    tu_bytes file = tu_deferred_file(image);
    return (file.size > 0 || tu_image_encode(image, kind, TU_JPEG_QUALITY, &file)) &&
           tu_output_write(output, file.data, file.size);
}

/* A TIFF is written by other rules than a dataset's picture is. */
tu_image_kind tu_image_kind_written(const tu_format *format)
{
    for (tu_image_kind kind = TU_IMAGE_PNG; kind < TU_COUNT(codecs); kind++) {
        if (kind != TU_IMAGE_TIFF && codecs[kind]->format->write == format->write)
            return kind;
    }
    return TU_IMAGE_OTHER;
}

bool tu_image_encode_result(tu_record *record, tu_image_kind kind)
{
    tu_tensor *image = tu_record_result(record);
    tu_bytes file;
    if (!tu_image_encode(tu_settled(image), kind, TU_JPEG_QUALITY, &file))
        return false;
    tu_tensor *encoded = tu_defer_picture(tu_copy_bytes(file), tu_image_decode, 0, NULL);
    for (size_t i = 0; encoded && i < record->fields.count; i++) {
        tu_tensor **held = &record->fields.items[i].tensor;
        if (*held == image) {
            tu_release(*held);
            *held = tu_retain(encoded);
        }
    }
    return encoded;
}
