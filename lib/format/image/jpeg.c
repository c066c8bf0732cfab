/* JPEG, through libjpeg. */
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>

#include <jpeglib.h>

#include <jerror.h>

/* libjpeg-turbo can leave pixels out, and where it has installed this header, take a module. */
#ifdef LIBJPEG_TURBO_VERSION_NUMBER
#define CROPPING_FUNCTIONS(X) X(jpeg_crop_scanline) X(jpeg_skip_scanlines)
#if __has_include(<jpegint.h>)
#include <jpegint.h>
#define TAKES_MODULES
#endif
#else
#define CROPPING_FUNCTIONS(X)
#endif

#include "core/library.h"
#include "format/image/codec.h"
#include "format/image/exif.h"
#include "format/image/frames.h"
#include "format/image/jpeg_tail.h"
#include "format/registry.h"
#include "io/bytes.h"

/* clang-format off */
#define JPEG_FUNCTIONS(X) \
    X(jpeg_CreateCompress) X(jpeg_CreateDecompress) X(jpeg_destroy) X(jpeg_finish_compress) \
    X(jpeg_mem_src) X(jpeg_read_header) X(jpeg_read_scanlines) \
    X(jpeg_save_markers) X(jpeg_set_defaults) X(jpeg_set_quality) X(jpeg_start_compress) \
    X(jpeg_start_decompress) X(jpeg_std_error) X(jpeg_write_scanlines) \
    X(jpeg_has_multiple_scans) CROPPING_FUNCTIONS(X)
/* clang-format on */
TU_LIBRARY(lib, TU_SONAME_JPEG, JPEG_FUNCTIONS);

enum {
    ROWS_AT_ONCE = 16,
    EXIF_MARKER = JPEG_APP0 + 1, /* Also XMP's. */
    /* Huffman coding spends at least a bit on a block, which covers at most 16 by 16 pixels. */
    MOST_PIXELS_PER_BYTE = 8 * 16 * 16,
    ARITHMETIC_ALLOWANCE = 1 << 26, /* Of pixels, as that coding has no such bound. */
    MOST_SCANS = 500,               /* Each may walk the whole picture. */
    LEAST_SCAN = 1200, /* In bytes: a shorter one does not repay making larger tables. */
    CROP_MARGIN = 8,   /* Colour is upsampled at a crop's sides as if the picture ended there. */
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
    struct jpeg_progress_mgr progress;
    jmp_buf failure;
    tu_image_info info;
    tu_bytes source;
    bool is_exhausted;   /* libjpeg has reached its end, and made up an end marker. */
    tu_bytes tail;       /* What follows the last scan, once that has been read. */
    tu_huffman *huffman; /* If it stands in for libjpeg's decoder. */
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
    char message[JMSG_LENGTH_MAX] = TU_JPEG_CUT_SHORT;
    if (!self->is_exhausted)
        self->errors.format_message(common, message);
    tu_error_set(TU_ERROR_DATA, "%s JPEG: %s", self->file ? "writing" : "unreadable", message);
    if (self->errors.msg_code == JERR_OUT_OF_MEMORY)
        tu_error_set(TU_ERROR_FATAL, "out of memory");
    longjmp(self->failure, 1);
}

/* Takes the tail away, and shows libjpeg a regular end in its place. */
static void end_scans(codec *self)
{
    static const unsigned char end[] = {0xFF, JPEG_EOI};
    struct jpeg_source_mgr *source = self->in.src;
    const size_t left = source->bytes_in_buffer + (self->in.unread_marker ? sizeof end : 0);
    self->tail = tu_bytes_from(self->source, self->source.size - (self->is_exhausted ? 0 : left));
    self->in.unread_marker = 0;
    source->next_input_byte = end;
    source->bytes_in_buffer = sizeof end;
}

static void on_progress(j_common_ptr common)
{
    codec *self = common->client_data;
    if (!self->tail.data && lib.jpeg_has_multiple_scans(&self->in) &&
        tu_jpeg_has_all_scans(&self->in))
        end_scans(self);
    if (self->in.input_scan_number <= MOST_SCANS)
        return;
    tu_error_set(TU_ERROR_DATA, "unreadable JPEG: it is past the limit of %d scans", MOST_SCANS);
    longjmp(self->failure, 1);
}

/* Bytes left over before more data mean that decoding went astray, unless they are padding. */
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
    codec *self = common->client_data;
    const int code = common->err->msg_code;
    if (level >= 0 || code == JWRN_JFIF_MAJOR || code == JWRN_ADOBE_XFORM ||
        code == JWRN_NOT_SEQUENTIAL ||
        (code == JWRN_EXTRANEOUS_DATA &&
         (self->tail.data || (!self->is_exhausted && is_padding(self)))))
        return;
    self->is_exhausted |= code == JWRN_JPEG_EOF;
    /* Huffman decoding reads ahead, and complains again if it lacks a bit. Arithmetic does not. */
    if (code == JWRN_JPEG_EOF && self->in.input_scan_number > 0 && !self->in.arith_code)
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

static void read_header(codec *self, tu_bytes file)
{
    struct jpeg_decompress_struct *in = &self->in;
    lib.jpeg_CreateDecompress(in, JPEG_LIB_VERSION, sizeof *in);
    self->progress.progress_monitor = on_progress;
    in->progress = &self->progress;
    self->source = file;
    lib.jpeg_mem_src(in, file.data, file.size);
    lib.jpeg_save_markers(in, EXIF_MARKER, UINT16_MAX);
    lib.jpeg_read_header(in, TRUE);
    int orientation = 0;
    for (jpeg_saved_marker_ptr at = in->marker_list; at && !orientation; at = at->next)
        orientation = tu_exif_orientation((tu_bytes){at->data, at->data_length});
    self->info = tu_image_describe(in->image_height, in->image_width,
                                   in->num_components == 1 ? 1 : 3, orientation);
}

/* libjpeg-turbo 3 reads these, with modules that know neither blocks nor crops. In the header of
 * the scan, a predictor stands for the range of coefficients. */
static bool is_lossless(const struct jpeg_decompress_struct *in)
{
    return !in->progressive_mode && in->Ss > 0 && in->Se == 0;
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

/* Points at some of the image's rows, each from a column on, and returns how many. */
static JDIMENSION point_at(const tu_tensor *image, tu_range range, int64_t column, JSAMPROW *rows)
{
    const size_t row_size = tu_tensor_row_size(image);
    unsigned char *first = (unsigned char *)image->data + (size_t)range.begin * row_size +
                           (size_t)column * (row_size / (size_t)image->shape.dim[1]);
    const size_t count = (size_t)tu_min(ROWS_AT_ONCE, range.end - range.begin);
    for (size_t i = 0; i < count; i++)
        rows[i] = first + i * row_size;
    return (JDIMENSION)count;
}

#ifdef TAKES_MODULES
static boolean decode_unit(j_decompress_ptr in, JBLOCKROW *blocks)
{
    codec *self = in->client_data;
    if (!tu_huffman_decode(self->huffman, blocks))
        longjmp(self->failure, 1);
    return TRUE;
}

/* A module's layout is not public, so a release after 3.2 keeps its own. The year of its copyright
 * is all that a loaded library tells of its version. */
static bool has_known_modules(const codec *self)
{
    const char *years = strchr(self->errors.jpeg_message_table[JMSG_COPYRIGHT], '-');
    return years && strtol(years + 1, NULL, 10) <= 2026;
}

static bool replace_huffman(codec *self, tu_range columns)
{
    struct jpeg_decompress_struct *in = &self->in;
    if (in->arith_code || lib.jpeg_has_multiple_scans(in) ||
        in->src->bytes_in_buffer < LEAST_SCAN || !has_known_modules(self))
        return true;
    self->huffman = tu_huffman_new(in, columns);
    in->entropy->decode_mcu = decode_unit;
    return self->huffman;
}
#else
#define replace_huffman(self, columns) true
#endif

#ifdef LIBJPEG_TURBO_VERSION_NUMBER
/* Sets what rows will hold, and returns the region that must be read. */
static tu_region crop(struct jpeg_decompress_struct *in, tu_region whole, tu_region wanted)
{
    /* Where scans are missing, libjpeg makes up for them from the blocks around. */
    if (tu_jpeg_lacks_bits(in))
        return whole;
    const int64_t width = whole.columns.end;
    JDIMENSION left = (JDIMENSION)tu_clamp(wanted.columns.begin - CROP_MARGIN, 0, width - 1);
    JDIMENSION count =
        (JDIMENSION)tu_clamp(wanted.columns.end + CROP_MARGIN, left + 1, width) - left;
    lib.jpeg_crop_scanline(in, &left, &count);
    return (tu_region){wanted.rows, {left, left + count}};
}

static void skip_to(struct jpeg_decompress_struct *in, int64_t row)
{
    if (row > in->output_scanline)
        lib.jpeg_skip_scanlines(in, (JDIMENSION)row - in->output_scanline);
}
#else
#define crop(in, whole, wanted) (whole)
#define skip_to(in, row)
#endif

static void read_rows(codec *self, const tu_tensor *image, tu_range range, int64_t column)
{
    struct jpeg_decompress_struct *in = &self->in;
    skip_to(in, range.begin);
    while (in->output_scanline < range.end) {
        JSAMPROW rows[ROWS_AT_ONCE];
        const tu_range rest = {in->output_scanline, range.end};
        lib.jpeg_read_scanlines(in, rows, point_at(image, rest, column, rows));
    }
}

/* `scan` is all that follows the header. */
static bool finish_reading(codec *self, tu_bytes scan, bool may_be_piped)
{
    struct jpeg_decompress_struct *in = &self->in;
    const bool has_several = lib.jpeg_has_multiple_scans(in);
    if (!self->tail.data) {
        if (has_several && self->is_exhausted)
            return tu_fail("unreadable JPEG: " TU_JPEG_CUT_SHORT);
        if (has_several) /* Its scans are too few, and libjpeg has passed the end marker. */
            in->unread_marker = JPEG_EOI;
        end_scans(self);
    }
    return tu_jpeg_check_tail(in, has_several || is_lossless(in) ? (tu_bytes){0} : scan,
                              self->tail) &&
           (!may_be_piped || tu_jpeg_check_piped(self->tail));
}

static tu_tensor *read_pixels(codec *self, tu_bytes file, const tu_image_options *options,
                              bool is_quick)
{
    struct jpeg_decompress_struct *in = &self->in;
    read_header(self, file);
    if (in->out_color_space == JCS_UNKNOWN)
        return tu_fail_null("a JPEG of %d components has no known colours", in->num_components);
    if (self->info.height * self->info.width >
        (in->arith_code ? ARITHMETIC_ALLOWANCE : 0) + (int64_t)file.size * MOST_PIXELS_PER_BYTE)
        return tu_fail_null("unreadable JPEG: the file is too short for the size that it claims");
    if (in->out_color_space == JCS_GRAYSCALE && options->channels == 3 && !is_lossless(in))
        in->out_color_space = JCS_RGB;
    is_quick &= !is_lossless(in);
    const tu_bytes scan = {in->src->next_input_byte, in->src->bytes_in_buffer};
    lib.jpeg_start_decompress(in);
    tu_tensor *image =
        tu_tensor_new(TU_U8, TU_SHAPE(in->output_height, in->output_width, in->output_components));
    const int64_t height = in->output_height;
    tu_region region = {{0, height}, {0, in->output_width}};
    if (is_quick && options->only)
        region = crop(in, region, tu_exif_stored_region(*options->only, &self->info));
    if (!image || (is_quick && !replace_huffman(self, region.columns)))
        return NULL;
    if (region.rows.begin < region.rows.end)
        read_rows(self, image, region.rows, region.columns.begin);
    /* Skipping the last row too would leave the rest of the file unchecked. */
    read_rows(self, image, (tu_range){height - 1, height}, region.columns.begin);
    if (!finish_reading(self, scan, options->may_be_piped))
        return NULL;
    return in->out_color_space == JCS_CMYK ? rgb_from_cmyk(image) : image;
}

static tu_tensor *try_reading(codec *self, tu_bytes file, const tu_image_options *options,
                              bool is_quick)
{
    if (!self)
        return NULL;
    if (setjmp(self->failure))
        return NULL;
    return read_pixels(self, file, options, is_quick);
}

/* Whether a file is damaged, and how, is for libjpeg alone to say. */
static tu_tensor *decode(tu_bytes file, const tu_image_options *options, tu_image_info *info)
{
    codec *first = new_codec();
    if (!first)
        return NULL;
    tu_tensor *image = try_reading(first, file, options, true);
    *info = first->info;
    return !image && first->huffman ? try_reading(new_codec(), file, options, false) : image;
}

static bool probe(tu_bytes file, tu_image_info *info)
{
    codec *volatile self = new_codec();
    if (!self)
        return false;
    if (setjmp(self->failure))
        return false;
    read_header(self, file);
    *info = self->info;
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
        lib.jpeg_write_scanlines(
            out, rows, point_at(image, (tu_range){out->next_scanline, out->image_height}, 0, rows));
    }
    lib.jpeg_finish_compress(out);
    return true;
}

static bool encode(const tu_tensor *image, int quality, tu_text *file)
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
    return tu_starts_with(head, "\xFF\xD8\xFF", 3);
}

static bool write_record(tu_output *output, const tu_record *record)
{
    return tu_image_write_record(output, record, TU_IMAGE_JPEG);
}

const tu_format tu_jpeg_format = {
    .names = "jpg|jpeg",
    .matches = matches,
    .read = tu_frames_read,
    .write = write_record,
};

const tu_format tu_mjpeg_format = {.names = "mjpeg|mjpg", .write = write_record};

const tu_image_codec tu_jpeg_codec = {&tu_jpeg_format, "jpg", probe, decode, encode, matches};
