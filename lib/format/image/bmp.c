/* BMP, as Windows and OS/2 write it. Rows are padded to 4 bytes, and usually go upwards. */
#include "format/image/codec.h"
#include "format/registry.h"
#include "io/binary.h"
#include "io/bounds.h"

#define CUT_SHORT "unreadable BMP: the file is cut short"

enum { FILE_HEADER = 14, CORE_HEADER = 12, INFO_HEADER = 40, V3_HEADER = 56, V4_HEADER = 108 };
enum { PLAIN, RLE8, RLE4, BIT_FIELDS, ALPHA_BIT_FIELDS = 6 };
enum { MOST_COLOURS = 256, ALPHA = 3 };

typedef struct {
    int64_t height;
    int64_t width;
    bool is_top_down;
    int bits;
    uint32_t compression;
    uint32_t masks[4]; /* Red, green, blue and alpha. */
    uint8_t palette[MOST_COLOURS][3];
    int channels;
    tu_bytes pixels; /* And all that follows. */
} bitmap;

/* The size of the second header has zero bytes, so text that starts with "BM" is not taken. */
static bool matches(tu_bytes head)
{
    static const uint64_t sizes[] = {CORE_HEADER, 16, INFO_HEADER, 52,
                                     V3_HEADER,   64, V4_HEADER,   124};
    if (head.size < FILE_HEADER + 4 || !tu_starts_with(head, "BM", 2))
        return false;
    for (size_t i = 0; i < TU_COUNT(sizes); i++) {
        if (tu_load_number(head.data + FILE_HEADER, 4, false) == sizes[i])
            return true;
    }
    return false;
}

/* 0 where the bytes end before it. */
static uint32_t number_at(tu_bytes bytes, size_t at, size_t size)
{
    return at + size <= bytes.size ? (uint32_t)tu_load_number(bytes.data + at, size, false) : 0;
}

static int64_t row_size(int64_t width, int bits)
{
    return tu_ceil_div(width * bits, 32) * 4;
}

static bool is_supported(const bitmap *self, bool is_os2)
{
    switch (self->compression) {
    case PLAIN:
        return self->bits == 24 || (self->bits > 0 && 32 % self->bits == 0);
    case RLE8:
        return self->bits == 8;
    case RLE4:
        return self->bits == 4;
    case BIT_FIELDS:
    case ALPHA_BIT_FIELDS:
        return !is_os2 && (self->bits == 16 || self->bits == 24 || self->bits == 32);
    default:
        return false;
    }
}

/* The masks lie in the longer headers, and follow the plain one. Without them, a fourth byte is
 * not alpha. */
static void read_masks(bitmap *self, tu_bytes file, size_t header_size)
{
    const size_t depth = self->bits == 16 ? 5 : 8;
    const bool has_masks = self->compression != PLAIN;
    for (size_t c = 0; c < ALPHA; c++)
        self->masks[c] = has_masks ? number_at(file, FILE_HEADER + INFO_HEADER + 4 * c, 4)
                                   : ((1U << depth) - 1) << depth * (2 - c);
    if (has_masks && (header_size >= V3_HEADER || self->compression == ALPHA_BIT_FIELDS))
        self->masks[ALPHA] = number_at(file, FILE_HEADER + INFO_HEADER + 4 * ALPHA, 4);
    self->channels = self->masks[ALPHA] ? 4 : 3;
}

/* Colours that it lacks are black. */
static void read_palette(bitmap *self, tu_bytes entries, size_t entry_size)
{
    self->channels = 1;
    for (size_t i = 0; i < entries.size / entry_size && i < MOST_COLOURS; i++) {
        const unsigned char *bgr = entries.data + i * entry_size;
        memcpy(self->palette[i], (uint8_t[]){bgr[2], bgr[1], bgr[0]}, 3);
        if (bgr[0] != bgr[1] || bgr[1] != bgr[2])
            self->channels = 3;
    }
}

static bool read_header(tu_bytes file, bitmap *self)
{
    const tu_bytes header = {file.data + FILE_HEADER, number_at(file, FILE_HEADER, 4)};
    const size_t header_end = FILE_HEADER + header.size;
    if (header_end > file.size)
        return tu_fail(CUT_SHORT);
    const bool is_core = header.size == CORE_HEADER;
    const size_t side = is_core ? 2 : 4;
    const int64_t height = (int32_t)number_at(header, 4 + side, side);
    *self = (bitmap){.height = height < 0 ? -height : height,
                     .width = (int32_t)number_at(header, 4, side),
                     .is_top_down = height < 0,
                     .bits = (int)number_at(header, 6 + 2 * side, 2),
                     .compression = number_at(header, 16, 4)};
    if (!is_supported(self, header.size == 64))
        return tu_fail("a BMP of %d bits with compression %u is not supported", self->bits,
                       self->compression);
    const size_t entry_size = is_core ? 3 : 4;
    const int64_t used = number_at(header, 32, 4);
    const int64_t most = self->bits <= 8 ? 1 << self->bits : 0;
    const size_t palette_size = entry_size * (size_t)(used ? tu_min(used, most) : most);
    size_t start = number_at(file, 10, 4);
    if (start == 0 || start == header_end) /* Some programs do not count the palette. */
        start = header_end + palette_size;
    if (self->height == 0 || self->width <= 0 || start < header_end)
        return tu_fail("unreadable BMP: its header is damaged");
    if (start > file.size)
        return tu_fail(CUT_SHORT);
    self->pixels = (tu_bytes){file.data + start, file.size - start};
    const size_t room = (size_t)tu_min((int64_t)palette_size, (int64_t)(start - header_end));
    if (self->bits <= 8)
        read_palette(self, (tu_bytes){file.data + header_end, room}, entry_size);
    else
        read_masks(self, file, header.size);
    return tu_check_pixels(self->height, self->width);
}

static uint8_t *row_of(const bitmap *self, const tu_tensor *image, int64_t stored)
{
    const int64_t row = self->is_top_down ? stored : self->height - 1 - stored;
    return (uint8_t *)image->data + (size_t)row * tu_tensor_row_size(image);
}

/* In a byte, the first index is the highest. */
static uint8_t index_at(const unsigned char *indices, int bits, int64_t position)
{
    const int64_t bit = position * bits;
    return (uint8_t)(indices[bit / 8] >> (8 - bits - bit % 8) & ((1 << bits) - 1));
}

static void read_fields(const bitmap *self, const unsigned char *in, uint8_t *out)
{
    const size_t size = (size_t)self->bits / 8;
    for (int c = 0; c < self->channels; c++) {
        const uint32_t mask = self->masks[c];
        const int shift = mask ? __builtin_ctz(mask) : 0;
        const uint64_t most = mask ? mask >> shift : 1;
        const bool is_byte = most == UINT8_MAX && shift % 8 == 0 && shift < self->bits;
        for (size_t x = 0; x < (size_t)self->width; x++) {
            const unsigned char *pixel = in + x * size;
            const uint64_t value =
                is_byte ? pixel[shift / 8]
                        : ((tu_load_number(pixel, size, false) & mask) >> shift) * UINT8_MAX / most;
            out[x * (size_t)self->channels + (size_t)c] = (uint8_t)value;
        }
    }
}

/* Gives a palette's indices, or colours. */
static tu_tensor *read_rows(const bitmap *self, size_t *used)
{
    const int64_t stride = row_size(self->width, self->bits);
    *used = (size_t)(stride * self->height);
    if (*used > self->pixels.size)
        return tu_fail_null(CUT_SHORT);
    tu_tensor *image = tu_tensor_new(
        TU_U8, TU_SHAPE(self->height, self->width, self->bits <= 8 ? 1 : self->channels));
    for (int64_t y = 0; image && y < self->height; y++) {
        const unsigned char *in = self->pixels.data + y * stride;
        uint8_t *out = row_of(self, image, y);
        if (self->bits > 8)
            read_fields(self, in, out);
        else if (self->bits == 8)
            memcpy(out, in, (size_t)self->width);
        for (int64_t x = 0; self->bits < 8 && x < self->width; x++)
            out[x] = index_at(in, self->bits, x);
    }
    return image;
}

/* A pair of bytes is a count and the indices to repeat, or 0 and a command. Pixels that are passed
 * over have index 0, and those beyond a row's end are its padding. */
static tu_tensor *read_runs(const bitmap *self, size_t *used)
{
    enum { END_OF_ROW, END_OF_PICTURE, MOVE };
    const tu_bytes in = self->pixels;
    tu_tensor *image = tu_check_unpacked(self->height * self->width, (int64_t)in.size)
                           ? tu_tensor_zeros(TU_U8, TU_SHAPE(self->height, self->width, 1))
                           : NULL;
    int64_t x = 0;
    for (int64_t y = 0; image && y < self->height - (x >= self->width);) {
        const int64_t repeats = number_at(in, *used, 1);
        const int64_t command = number_at(in, *used + 1, 1);
        const size_t data_at = *used + (repeats ? 1 : 2);
        *used += 2;
        if (!repeats && command >= MOVE)
            *used += command == MOVE ? 2 : 2 * (size_t)tu_ceil_div(command * self->bits, 16);
        if (*used > in.size)
            return tu_fail_null(CUT_SHORT);
        const unsigned char *data = in.data + data_at;
        if (repeats || command > MOVE) {
            uint8_t *row = row_of(self, image, y);
            for (int64_t i = 0; i < (repeats ? repeats : command) && x < self->width; i++)
                row[x++] = index_at(data, self->bits, repeats ? i % (8 / self->bits) : i);
        } else if (command == END_OF_PICTURE) {
            break;
        } else {
            x = command == MOVE ? x + data[0] : 0;
            y += command == MOVE ? data[1] : 1;
        }
    }
    return image;
}

static tu_tensor *look_up(const bitmap *self, const tu_tensor *indices)
{
    tu_tensor *image = tu_tensor_new(TU_U8, TU_SHAPE(self->height, self->width, self->channels));
    const uint8_t *in = indices->data;
    uint8_t *out = image ? image->data : NULL;
    for (int64_t i = 0; out && i < indices->count; i++) {
        if (self->channels == 1)
            out[i] = self->palette[in[i]][0];
        else
            memcpy(out + 3 * i, self->palette[in[i]], 3);
    }
    return image;
}

static bool probe(tu_bytes file, tu_image_info *info)
{
    bitmap self;
    if (!read_header(file, &self))
        return false;
    *info = tu_image_describe(self.height, self.width, self.channels, 1);
    return true;
}

static tu_tensor *decode(tu_bytes file, const tu_image_options *options, tu_image_info *info)
{
    bitmap self;
    if (!probe(file, info) || !read_header(file, &self))
        return NULL;
    size_t used = 0;
    const bool has_runs = self.compression == RLE8 || self.compression == RLE4;
    tu_tensor *image = (has_runs ? read_runs : read_rows)(&self, &used);
    if (!image || !tu_image_refuse_another(tu_bytes_from(self.pixels, used), TU_IMAGE_BMP, "BMP"))
        return NULL;
    return self.bits > 8 || options->indices ? image : look_up(&self, image);
}

/* Grey needs a palette, and alpha the longer header. */
static void write_header(const tu_shape *shape, int channels, int64_t pixels_size, tu_text *file)
{
    enum { PIXELS_PER_METRE = 3780, SRGB = 0x73524742 };
    const uint32_t header_size = channels == 4 ? V4_HEADER : INFO_HEADER;
    const uint32_t colours = channels == 1 ? MOST_COLOURS : 0;
    const uint32_t start = FILE_HEADER + header_size + 4 * colours;
    /* clang-format off */
    const uint32_t words[3 + V4_HEADER / 4] = {
        start + (uint32_t)pixels_size, 0, start,
        header_size, (uint32_t)shape->dim[1], (uint32_t)shape->dim[0],
        1 /* Plane. */ | 8 * (uint32_t)channels << 16, channels == 4 ? BIT_FIELDS : PLAIN,
        (uint32_t)pixels_size, PIXELS_PER_METRE, PIXELS_PER_METRE, colours, 0,
        0xFF0000, 0xFF00, 0xFF, 0xFF000000, SRGB,
    };
    /* clang-format on */
    tu_text_add(file, "BM", 2);
    tu_text_add(file, words, FILE_HEADER - 2 + header_size);
    for (uint64_t grey = 0; grey < colours; grey++)
        tu_add_number(file, grey * 0x010101, 4);
}

static bool encode(const tu_tensor *image, int quality, tu_text *file)
{
    (void)quality;
    if (image->dtype != TU_U8)
        return tu_image_refuse_type(image, "BMP", "u8");
    const int channels = tu_image_channels(image, "BMP", 0x1A, "1, 3 or 4");
    if (!channels)
        return false;
    const int64_t height = image->shape.dim[0];
    const int64_t stride = row_size(image->shape.dim[1], 8 * channels);
    if (stride * height > INT32_MAX)
        return tu_fail("BMP holds up to 2 GiB, not %s; use .png", TU_SHAPE_TEXT(&image->shape));
    write_header(&image->shape, channels, stride * height, file);
    const size_t size = tu_tensor_row_size(image);
    uint8_t *out = tu_alloc((size_t)stride, 1);
    for (int64_t y = height - 1; out && y >= 0; y--) {
        const uint8_t *in = (const uint8_t *)image->data + (size_t)y * size;
        memcpy(out, in, size);
        for (size_t at = 0; channels > 1 && at < size; at += (size_t)channels) {
            out[at] = in[at + 2];
            out[at + 2] = in[at];
        }
        tu_text_add(file, out, (size_t)stride);
    }
    return out;
}

static bool write_record(tu_output *output, const tu_record *record)
{
    return tu_image_write_record(output, record, TU_IMAGE_BMP);
}

const tu_format tu_bmp_format = {
    .names = "bmp",
    .matches = matches,
    .decode = tu_image_decode_record,
    .write = write_record,
};

const tu_image_codec tu_bmp_codec = {&tu_bmp_format, "bmp", probe, decode, encode, NULL};
