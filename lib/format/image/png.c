/* PNG, through libpng. */
#include <errno.h>
#include <png.h>
#include <zlib.h>

#include "core/library.h"
#include "format/image/codec.h"
#include "format/image/exif.h"
#include "format/image/frames.h"
#include "format/registry.h"
#include "io/bounds.h"
#include "io/bytes.h"

/* clang-format off */
#define PNG_FUNCTIONS(X) \
    X(png_create_info_struct) X(png_create_read_struct) X(png_create_write_struct) \
    X(png_destroy_read_struct) X(png_destroy_write_struct) X(png_error) X(png_get_bit_depth) \
    X(png_get_channels) X(png_get_color_type) X(png_get_error_ptr) X(png_get_image_height) \
    X(png_get_image_width) X(png_get_io_ptr) X(png_get_rowbytes) X(png_get_valid) X(png_read_end) \
    X(png_read_info) X(png_read_row) X(png_read_update_info) X(png_set_IHDR) \
    X(png_set_compression_level) X(png_set_compression_strategy) X(png_set_crc_action) \
    X(png_set_expand_gray_1_2_4_to_8) X(png_set_filter) X(png_set_interlace_handling) \
    X(png_set_keep_unknown_chunks) X(png_set_packing) X(png_set_palette_to_rgb) \
    X(png_set_read_fn) X(png_set_swap) X(png_set_tRNS_to_alpha) X(png_set_user_limits) \
    X(png_set_write_fn) X(png_write_end) X(png_write_info) X(png_write_row)
/* clang-format on */
TU_LIBRARY(lib, TU_SONAME_PNG, PNG_FUNCTIONS);

/* A counted object. libpng reports failure by jumping to `failure`. */
typedef struct {
    tu_object object;
    png_structp png;
    png_infop info;
    bool writes;
    tu_bytes unread;
    jmp_buf failure;
} codec;

static void destroy(void *object)
{
    codec *self = object;
    if (self->writes)
        lib.png_destroy_write_struct(&self->png, &self->info);
    else
        lib.png_destroy_read_struct(&self->png, &self->info, NULL);
}

static void on_error(png_structp png, const char *message)
{
    codec *self = lib.png_get_error_ptr(png);
    tu_error_set(TU_ERROR_DATA, "%s PNG: %s", self->writes ? "writing" : "damaged", message);
    tu_library_blame_memory();
    longjmp(self->failure, 1);
}

/* Warnings are about chunks that do not change the pixels. */
static void on_warning(png_structp png, const char *message)
{
    (void)png;
    (void)message;
}

static codec *new_codec(bool writes)
{
    codec *self = tu_library_load(&lib_library) ? tu_object_new(sizeof *self, destroy) : NULL;
    if (!self)
        return NULL;
    self->writes = writes;
    errno = 0;
    self->png = (writes ? lib.png_create_write_struct : lib.png_create_read_struct)(
        PNG_LIBPNG_VER_STRING, self, on_error, on_warning);
    self->info = lib.png_create_info_struct(self->png);
    if (!self->info)
        return tu_out_of_memory(sizeof *self);
    lib.png_set_user_limits(self->png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    return self;
}

static void read_bytes(png_structp png, unsigned char *to, size_t size)
{
    tu_bytes *unread = lib.png_get_io_ptr(png);
    if (size > unread->size)
        lib.png_error(png, "the file is cut short");
    memcpy(to, unread->data, size);
    *unread = (tu_bytes){unread->data + size, unread->size - size};
}

/* libpng would find one after the pixels only by decoding them. Empty if there is none. */
static tu_bytes find_chunk(tu_bytes file, const char *name)
{
    enum { SIGNATURE = 8, BEFORE_DATA = 8, AROUND_DATA = 12 };
    for (size_t at = SIGNATURE; at + AROUND_DATA <= file.size;) {
        const unsigned char *chunk = file.data + at;
        const size_t size = tu_load_number(chunk, 4, true);
        at += AROUND_DATA + size;
        if (at > file.size || memcmp(chunk + 4, "IEND", 4) == 0)
            break;
        if (memcmp(chunk + 4, name, 4) == 0)
            return (tu_bytes){chunk + BEFORE_DATA, size};
    }
    return (tu_bytes){file.data, 0};
}

static bool is_animated(tu_bytes file)
{
    const tu_bytes control = find_chunk(file, "acTL");
    return control.size >= 4 && tu_load_number(control.data, 4, true) > 1;
}

static void read_header(codec *self, tu_bytes file, tu_image_info *info)
{
    png_structp png = self->png;
    self->unread = file;
    lib.png_set_read_fn(png, &self->unread, read_bytes);
    lib.png_set_crc_action(png, PNG_CRC_ERROR_QUIT, PNG_CRC_ERROR_QUIT);
    lib.png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
    lib.png_read_info(png, self->info);
    *info = tu_image_describe(
        lib.png_get_image_height(png, self->info), lib.png_get_image_width(png, self->info),
        lib.png_get_channels(png, self->info), tu_exif_orientation(find_chunk(file, "eXIf")));
    if (lib.png_get_color_type(png, self->info) == PNG_COLOR_TYPE_PALETTE)
        info->channels = lib.png_get_valid(png, self->info, PNG_INFO_tRNS) ? 4 : 3;
}

static void choose_transforms(const codec *self, const tu_image_options *options)
{
    const int depth = lib.png_get_bit_depth(self->png, self->info);
    if (options->indices)
        lib.png_set_packing(self->png);
    else if (lib.png_get_color_type(self->png, self->info) == PNG_COLOR_TYPE_PALETTE)
        lib.png_set_palette_to_rgb(self->png);
    else if (options->channels == 4)
        lib.png_set_tRNS_to_alpha(self->png);
    else if (depth < 8)
        lib.png_set_expand_gray_1_2_4_to_8(self->png);
    if (depth == 16)
        lib.png_set_swap(self->png);
}

static tu_tensor *read_pixels(codec *self, tu_bytes file, const tu_image_options *options,
                              tu_image_info *info)
{
    png_structp png = self->png;
    read_header(self, file, info);
    const int64_t height = lib.png_get_image_height(png, self->info);
    const int64_t width = lib.png_get_image_width(png, self->info);
    if (lib.png_get_rowbytes(png, self->info) > file.size * TU_MOST_DEFLATE_RATIO / (size_t)height)
        lib.png_error(png, "the file is too short for the size that it claims");
    if (options->may_be_piped && is_animated(file))
        return tu_fail_null("an animated PNG is not supported; save its frames as pictures");
    if (!tu_check_pixels(height, width))
        return NULL;
    choose_transforms(self, options);
    const int passes = lib.png_set_interlace_handling(png);
    lib.png_read_update_info(png, self->info);
    tu_tensor *image =
        tu_tensor_new(lib.png_get_bit_depth(png, self->info) == 16 ? TU_U16 : TU_U8,
                      TU_SHAPE(height, width, lib.png_get_channels(png, self->info)));
    if (!image)
        return NULL;
    const size_t row_size = tu_tensor_row_size(image);
    for (int pass = 0; pass < passes; pass++) {
        for (size_t at = 0; at < tu_tensor_size(image); at += row_size)
            lib.png_read_row(png, (unsigned char *)image->data + at, NULL);
    }
    lib.png_read_end(png, NULL);
    return tu_image_refuse_another(self->unread, TU_IMAGE_PNG, "PNG") ? image : NULL;
}

static tu_tensor *decode(tu_bytes file, const tu_image_options *options, tu_image_info *info)
{
    codec *volatile self = new_codec(false);
    if (!self)
        return NULL;
    if (setjmp(self->failure))
        return NULL;
    return read_pixels(self, file, options, info);
}

static bool probe(tu_bytes file, tu_image_info *info)
{
    codec *volatile self = new_codec(false);
    if (!self)
        return false;
    if (setjmp(self->failure))
        return false;
    read_header(self, file, info);
    return true;
}

static void write_bytes(png_structp png, unsigned char *data, size_t size)
{
    tu_text_add(lib.png_get_io_ptr(png), data, size);
}

static void flush_nothing(png_structp png)
{
    (void)png;
}

static bool write_pixels(const codec *self, const tu_tensor *image, tu_text *file)
{
    static const int colour_types[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA,
                                       PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGB_ALPHA};
    const int channels = tu_image_channels(image, "PNG", 0x1E, "1 to 4");
    if (!channels)
        return false;
    png_structp png = self->png;
    const int64_t *dim = image->shape.dim;
    lib.png_set_write_fn(png, file, write_bytes, flush_nothing);
    lib.png_set_IHDR(png, self->info, (png_uint_32)tu_min(dim[1], UINT32_MAX),
                     (png_uint_32)tu_min(dim[0], UINT32_MAX), 8 * (int)image->item_size,
                     colour_types[channels - 1], PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
                     PNG_FILTER_TYPE_DEFAULT);
    /* Searching for filters and matches takes most of the time, and gains little on photographs. */
    lib.png_set_filter(png, PNG_FILTER_TYPE_BASE, PNG_FILTER_UP);
    lib.png_set_compression_level(png, Z_BEST_SPEED);
    lib.png_set_compression_strategy(png, Z_RLE);
    lib.png_write_info(png, self->info);
    lib.png_set_swap(png);
    const size_t row_size = tu_tensor_row_size(image);
    for (size_t at = 0; at < tu_tensor_size(image); at += row_size)
        lib.png_write_row(png, (const unsigned char *)image->data + at);
    lib.png_write_end(png, NULL);
    return true;
}

static bool encode(const tu_tensor *image, int quality, tu_text *file)
{
    (void)quality;
    if (image->dtype != TU_U8 && image->dtype != TU_U16)
        return tu_image_refuse_type(image, "PNG", "u8 or u16");
    codec *volatile self = new_codec(true);
    if (!self)
        return false;
    if (setjmp(self->failure))
        return false;
    return write_pixels(self, image, file);
}

static bool matches(tu_bytes head)
{
    return tu_starts_with(head, "\x89PNG", 4);
}

static bool write_record(tu_output *output, const tu_record *record)
{
    return tu_image_write_record(output, record, TU_IMAGE_PNG);
}

const tu_format tu_png_format = {
    .names = "png",
    .matches = matches,
    .read = tu_frames_read,
    .write = write_record,
};

const tu_image_codec tu_png_codec = {&tu_png_format, "png", probe, decode, encode, NULL};
