/* JPEG, through libjpeg. */
#include <setjmp.h>
#include <stdio.h>

#include <jpeglib.h>

#include <jerror.h>

#include "core/library.h"
#include "format/exif.h"
#include "format/formats.h"
#include "format/image_codec.h"

/* clang-format off */
#define JPEG_FUNCTIONS(X) \
    X(jpeg_CreateCompress) X(jpeg_CreateDecompress) X(jpeg_destroy) X(jpeg_finish_compress) \
    X(jpeg_finish_decompress) X(jpeg_mem_src) X(jpeg_read_header) X(jpeg_read_scanlines) \
    X(jpeg_save_markers) X(jpeg_set_defaults) X(jpeg_set_quality) X(jpeg_start_compress) \
    X(jpeg_start_decompress) X(jpeg_std_error) X(jpeg_write_scanlines)
/* clang-format on */
TU_LIBRARY(lib, TU_SONAME_JPEG, JPEG_FUNCTIONS);

enum {
    ROWS_AT_ONCE = 16,
    EXIF_MARKER = JPEG_APP0 + 1,
    /* Huffman coding spends at least a bit on a block, which covers at most 16 by 16 pixels. */
    MOST_PIXELS_PER_BYTE = 8 * 16 * 16,
    ALWAYS_ALLOWED_PIXELS = 1 << 26,
};

/* A counted object. libjpeg reports failure by jumping to `failure`. */
typedef struct {
    tu_object object;
    union {
        struct jpeg_common_struct common;
        struct jpeg_decompress_struct in;
        struct jpeg_compress_struct out;
    };
    struct jpeg_error_mgr errors;
    jmp_buf failure;
    struct jpeg_destination_mgr destination;
    tu_text *file;
    unsigned char buffer[4096];
} codec;

static void destroy(void *object)
{
    lib.jpeg_destroy(&((codec *)object)->common);
}

static void on_error(j_common_ptr common)
{
    codec *self = common->client_data;
    char message[JMSG_LENGTH_MAX] = "the file is cut short";
    if (self->errors.msg_code != JWRN_JPEG_EOF)
        self->errors.format_message(common, message);
    tu_error_set(TU_ERROR_DATA, "%s JPEG: %s", self->file ? "writing" : "unreadable", message);
    longjmp(self->failure, 1);
}

/* Bytes left over after a scan mean that its decoding went astray, unless they are padding. */
static bool is_padding(const codec *self)
{
    const unsigned char *marker = self->in.src->next_input_byte;
    for (int back = 1; back <= self->errors.msg_parm.i[0]; back++) {
        if (marker[-back] != 0)
            return self->in.input_scan_number == 0;
    }
    return true;
}

/* libjpeg only warns of damage, and makes pixels up. Oddities that leave them right may pass. */
static void on_message(j_common_ptr common, int level)
{
    const int code = common->err->msg_code;
    if (level >= 0 || code == JWRN_JFIF_MAJOR || code == JWRN_ADOBE_XFORM ||
        code == JWRN_NOT_SEQUENTIAL ||
        (code == JWRN_EXTRANEOUS_DATA && is_padding(common->client_data)))
        return;
    on_error(common);
}

static codec *new_codec(void)
{
    codec *self = tu_library_load(&lib_library) ? tu_object_new(sizeof *self, destroy) : NULL;
    if (!self)
        return NULL;
    self->common.err = lib.jpeg_std_error(&self->errors);
    self->common.client_data = self;
    self->errors.error_exit = on_error;
    self->errors.emit_message = on_message;
    return self;
}

static void read_header(codec *self, tu_bytes file, tu_image_info *info)
{
    struct jpeg_decompress_struct *in = &self->in;
    lib.jpeg_CreateDecompress(in, JPEG_LIB_VERSION, sizeof *in);
    lib.jpeg_mem_src(in, file.data, file.size);
    lib.jpeg_save_markers(in, EXIF_MARKER, UINT16_MAX);
    lib.jpeg_read_header(in, TRUE);
    int orientation = 0;
    for (jpeg_saved_marker_ptr at = in->marker_list; at && !orientation; at = at->next)
        orientation = tu_exif_orientation((tu_bytes){at->data, at->data_length});
    const bool swaps = tu_exif_swaps_axes(orientation);
    info->height = swaps ? in->image_width : in->image_height;
    info->width = swaps ? in->image_height : in->image_width;
    info->channels = in->num_components == 1 ? 1 : 3;
    info->orientation = orientation ? orientation : 1;
}

/* The inks are stored inverted, as Adobe's programs write them. */
static tu_tensor *rgb_from_cmyk(const tu_tensor *cmyk)
{
    tu_tensor *rgb = tu_tensor_new(TU_U8, TU_SHAPE(cmyk->shape.dim[0], cmyk->shape.dim[1], 3));
    const uint8_t *in = cmyk->data;
    for (int64_t i = 0; rgb && i < rgb->count; i += 3, in += 4) {
        for (int c = 0; c < 3; c++)
            ((uint8_t *)rgb->data)[i + c] = (uint8_t)((in[c] * in[3] + 127) / 255);
    }
    return rgb;
}

/* Points at the image's rows from `first` on, and returns how many. */
static JDIMENSION next_rows(const tu_tensor *image, JDIMENSION first, JSAMPROW *rows)
{
    const size_t row_size = tu_tensor_row_size(image);
    const size_t count = (size_t)tu_min(ROWS_AT_ONCE, image->shape.dim[0] - first);
    for (size_t i = 0; i < count; i++)
        rows[i] = (unsigned char *)image->data + (first + i) * row_size;
    return (JDIMENSION)count;
}

static tu_tensor *read_pixels(codec *self, tu_bytes file, const tu_image_options *options)
{
    struct jpeg_decompress_struct *in = &self->in;
    tu_image_info info;
    read_header(self, file, &info);
    if (in->out_color_space == JCS_UNKNOWN)
        return tu_fail_null("a JPEG of %d components has no known colours", in->num_components);
    if (info.height * info.width >
        ALWAYS_ALLOWED_PIXELS + (int64_t)file.size * MOST_PIXELS_PER_BYTE)
        return tu_fail_null("unreadable JPEG: the file is too short for the size that it claims");
    if (in->out_color_space == JCS_GRAYSCALE && options->channels == 3)
        in->out_color_space = JCS_RGB;
    lib.jpeg_start_decompress(in);
    tu_tensor *image =
        tu_tensor_new(TU_U8, TU_SHAPE(in->output_height, in->output_width, in->output_components));
    if (!image)
        return NULL;
    while (in->output_scanline < in->output_height) {
        JSAMPROW rows[ROWS_AT_ONCE];
        lib.jpeg_read_scanlines(in, rows, next_rows(image, in->output_scanline, rows));
    }
    const bool is_cmyk = in->out_color_space == JCS_CMYK;
    lib.jpeg_finish_decompress(in);
    return tu_exif_turn(is_cmyk ? rgb_from_cmyk(image) : image, info.orientation);
}

tu_tensor *tu_jpeg_decode(tu_bytes file, const tu_image_options *options)
{
    codec *volatile self = new_codec();
    if (!self)
        return NULL;
    if (setjmp(self->failure))
        return NULL;
    return read_pixels(self, file, options);
}

bool tu_jpeg_probe(tu_bytes file, tu_image_info *info)
{
    codec *volatile self = new_codec();
    if (!self)
        return false;
    if (setjmp(self->failure))
        return false;
    read_header(self, file, info);
    return true;
}

static void start_buffer(j_compress_ptr out)
{
    codec *self = out->client_data;
    self->destination.next_output_byte = self->buffer;
    self->destination.free_in_buffer = sizeof self->buffer;
}

static boolean send_full_buffer(j_compress_ptr out)
{
    codec *self = out->client_data;
    tu_text_add(self->file, self->buffer, sizeof self->buffer);
    start_buffer(out);
    return TRUE;
}

static void send_last_buffer(j_compress_ptr out)
{
    codec *self = out->client_data;
    tu_text_add(self->file, self->buffer, sizeof self->buffer - self->destination.free_in_buffer);
}

static bool write_pixels(codec *self, const tu_tensor *image, int quality)
{
    const int channels = tu_image_channels(image, "JPEG", 0xA, "1 or 3");
    if (!channels)
        return false;
    struct jpeg_compress_struct *out = &self->out;
    lib.jpeg_CreateCompress(out, JPEG_LIB_VERSION, sizeof *out);
    self->destination.init_destination = start_buffer;
    self->destination.empty_output_buffer = send_full_buffer;
    self->destination.term_destination = send_last_buffer;
    out->dest = &self->destination;
    out->image_height = (JDIMENSION)tu_min(image->shape.dim[0], INT32_MAX);
    out->image_width = (JDIMENSION)tu_min(image->shape.dim[1], INT32_MAX);
    out->input_components = channels;
    out->in_color_space = channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    lib.jpeg_set_defaults(out);
    lib.jpeg_set_quality(out, quality, TRUE);
    lib.jpeg_start_compress(out, TRUE);
    while (out->next_scanline < out->image_height) {
        JSAMPROW rows[ROWS_AT_ONCE];
        lib.jpeg_write_scanlines(out, rows, next_rows(image, out->next_scanline, rows));
    }
    lib.jpeg_finish_compress(out);
    return true;
}

bool tu_jpeg_encode(const tu_tensor *image, int quality, tu_text *file)
{
    if (image->dtype != TU_U8)
        return tu_image_refuse_type(image, "JPEG", "u8");
    codec *volatile self = new_codec();
    if (!self)
        return false;
    self->file = file;
    if (setjmp(self->failure))
        return false;
    return write_pixels(self, image, quality);
}

static bool matches(tu_bytes head)
{
    return tu_image_kind_of(head) == TU_IMAGE_JPEG;
}

static bool write_record(tu_output *output, const tu_record *record)
{
    return tu_image_write_record(output, record, TU_IMAGE_JPEG);
}

const tu_format tu_jpeg_format = {
    .names = "jpg|jpeg",
    .matches = matches,
    .decode = tu_image_decode_record,
    .write = write_record,
};
