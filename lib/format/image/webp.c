/* WebP, through libwebp. The container is RIFF (RFC 9649). */
#include <webp/decode.h>
#include <webp/encode.h>

#include "core/library.h"
#include "format/image/codec.h"
#include "format/image/exif.h"
#include "format/registry.h"
#include "io/bounds.h"
#include "io/bytes.h"

/* clang-format off */
#define WEBP_FUNCTIONS(X) \
    X(WebPConfigInitInternal) X(WebPConfigLosslessPreset) X(WebPDecode) X(WebPEncode) \
    X(WebPGetFeaturesInternal) X(WebPInitDecoderConfigInternal) X(WebPPictureFree) \
    X(WebPPictureInitInternal)
/* clang-format on */
TU_LIBRARY(lib, TU_SONAME_WEBP, WEBP_FUNCTIONS);

enum { TAG_SIZE = 4, CHUNK_HEADER = 8, RIFF_HEADER = 12, EFFORT = 1 /* Of 0 to 9. */ };

static bool matches(tu_bytes head)
{
    return head.size >= RIFF_HEADER && tu_starts_with(head, "RIFF", TAG_SIZE) &&
           memcmp(head.data + CHUNK_HEADER, "WEBP", TAG_SIZE) == 0;
}

static size_t declared_size(const unsigned char *chunk)
{
    return tu_load_number(chunk + TAG_SIZE, 4, false);
}

/* The data of the first chunk with this tag, which is NULL if there is none. */
static tu_bytes find_chunk(tu_bytes file, const char *tag)
{
    for (size_t at = RIFF_HEADER; at + CHUNK_HEADER <= file.size;) {
        const size_t size = declared_size(file.data + at);
        if (size <= file.size - at - CHUNK_HEADER && memcmp(file.data + at, tag, TAG_SIZE) == 0)
            return (tu_bytes){file.data + at + CHUNK_HEADER, size};
        at += CHUNK_HEADER + size + size % 2;
    }
    return (tu_bytes){0};
}

static bool is_lossy(tu_bytes file)
{
    return find_chunk(file, "VP8 ").data;
}

static bool check_status(VP8StatusCode status)
{
    if (status == VP8_STATUS_OUT_OF_MEMORY)
        return tu_fail_fatal("out of memory");
    return status == VP8_STATUS_OK || tu_fail("unreadable WebP: it is damaged");
}

static bool probe(tu_bytes file, tu_image_info *info)
{
    const size_t size = CHUNK_HEADER + declared_size(file.data);
    if (size > file.size)
        return tu_fail("unreadable WebP: the file is cut short");
    WebPBitstreamFeatures features;
    if (!tu_library_load(&lib_library) ||
        !check_status(
            lib.WebPGetFeaturesInternal(file.data, size, &features, WEBP_DECODER_ABI_VERSION)))
        return false;
    if (features.has_animation)
        return tu_fail("an animated WebP is not supported; save its frames as pictures");
    *info = tu_image_describe(features.height, features.width, features.has_alpha ? 4 : 3,
                              tu_exif_orientation(find_chunk((tu_bytes){file.data, size}, "EXIF")));
    return tu_image_refuse_another(tu_bytes_from(file, size), TU_IMAGE_WEBP, "WebP");
}

static tu_tensor *decode(tu_bytes file, const tu_image_options *options, tu_image_info *info)
{
    if (!probe(file, info) ||
        !tu_check_unpacked(info->height * info->width * info->channels, (int64_t)file.size))
        return NULL;
    const bool swaps = tu_exif_swaps_axes(info->orientation);
    const int channels = options->channels >= 3 ? options->channels : info->channels;
    tu_tensor *image = tu_tensor_new(TU_U8, TU_SHAPE(swaps ? info->width : info->height,
                                                     swaps ? info->height : info->width, channels));
    if (!image)
        return NULL;
    WebPDecoderConfig config;
    if (!lib.WebPInitDecoderConfigInternal(&config, WEBP_DECODER_ABI_VERSION))
        return tu_fail_null("%s has another version than at the build", TU_SONAME_WEBP);
    config.output.colorspace = channels == 4 ? MODE_RGBA : MODE_RGB;
    config.output.is_external_memory = true;
    config.output.u.RGBA =
        (WebPRGBABuffer){image->data, (int)tu_tensor_row_size(image), tu_tensor_size(image)};
    return check_status(lib.WebPDecode(file.data, file.size, &config)) ? image : NULL;
}

static int write_bytes(const uint8_t *data, size_t size, const WebPPicture *picture)
{
    tu_text_add(picture->custom_ptr, data, size);
    return true;
}

static uint32_t *argb_of(const tu_tensor *image, int channels)
{
    const int64_t count = image->count / channels;
    const int step = channels > 1;
    uint32_t *argb = tu_scratch((size_t)count * sizeof *argb);
    const uint8_t *in = image->data;
    for (int64_t i = 0; argb && i < count; i++, in += channels) {
        const uint32_t alpha = channels == 4 ? in[3] : UINT8_MAX;
        argb[i] = alpha << 24 | (uint32_t)in[0] << 16 | (uint32_t)in[step] << 8 | in[2 * step];
    }
    return argb;
}

static bool encode(const tu_tensor *image, int quality, tu_text *file)
{
    (void)quality;
    if (image->dtype != TU_U8)
        return tu_image_refuse_type(image, "WebP", "u8");
    const int channels = tu_image_channels(image, "WebP", 0x1A, "1, 3 or 4");
    if (!channels || !tu_library_load(&lib_library))
        return false;
    const int64_t *dim = image->shape.dim;
    if (tu_max(dim[0], dim[1]) > WEBP_MAX_DIMENSION)
        return tu_fail("WebP holds sides up to %d, not %s; use .png", WEBP_MAX_DIMENSION,
                       TU_SHAPE_TEXT(&image->shape));
    WebPConfig config;
    WebPPicture picture;
    if (!lib.WebPConfigInitInternal(&config, WEBP_PRESET_DEFAULT, 0, WEBP_ENCODER_ABI_VERSION) ||
        !lib.WebPConfigLosslessPreset(&config, EFFORT) ||
        !lib.WebPPictureInitInternal(&picture, WEBP_ENCODER_ABI_VERSION))
        return tu_fail("%s has another version than at the build", TU_SONAME_WEBP);
    config.exact = true; /* Else the colours of transparent pixels are lost. */
    picture.use_argb = true;
    picture.height = (int)dim[0];
    picture.width = picture.argb_stride = (int)dim[1];
    picture.argb = argb_of(image, channels);
    picture.writer = write_bytes;
    picture.custom_ptr = file;
    const bool ok = picture.argb && lib.WebPEncode(&config, &picture);
    lib.WebPPictureFree(&picture);
    /* Nothing else can stop a valid picture. */
    return ok || tu_fail_fatal("out of memory");
}

static bool write_record(tu_output *output, const tu_record *record)
{
    return tu_image_write_record(output, record, TU_IMAGE_WEBP);
}

const tu_format tu_webp_format = {
    .names = "webp",
    .matches = matches,
    .decode = tu_image_decode_record,
    .write = write_record,
};

const tu_image_codec tu_webp_codec = {&tu_webp_format, "webp", probe, decode, encode, is_lossy};
