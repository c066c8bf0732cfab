/* Reads one page of a TIFF file, through libtiff. */
#include <inttypes.h>

#include "format/image/tiff_pages.h"
#include "io/bounds.h"

/* A strip or a tile. */
typedef struct {
    int64_t height;
    int64_t width;
    int64_t row_size;
    unsigned char *data;
} block;

static bool find_type(tu_tiff_layout *page, int64_t format)
{
    if (format == SAMPLEFORMAT_VOID)
        format = SAMPLEFORMAT_UINT;
    if (format == SAMPLEFORMAT_UINT && page->bits >= 1 && page->bits <= 16) {
        page->dtype = page->bits == 1 ? TU_BOOL : page->bits <= 8 ? TU_U8 : TU_U16;
        return true;
    }
    for (page->dtype = TU_U32; page->dtype < TU_TEXT; page->dtype++) {
        if (format > 0 && tu_tiff_sample_format(page->dtype) == format &&
            8 * (int)tu_dtype_size(page->dtype) == page->bits)
            return true;
    }
    return tu_fail("TIFF samples of %d bits in format %" PRId64 " are not supported", page->bits,
                   format);
}

static bool stands_for_subdirectory(const tu_tiff *file)
{
    uint16_t count = 0;
    const uint64_t *offsets = NULL;
    return (tu_tiff_tag(file, TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE) &&
           file->lib.TIFFGetField(file->tiff, TIFFTAG_SUBIFD, &count, &offsets) && count > 0;
}

bool tu_tiff_read_layout(const tu_tiff *file, tu_tiff_layout *page)
{
    if (stands_for_subdirectory(file))
        return tu_fail("the TIFF page is only a thumbnail; pictures in SubIFDs, as in a camera's "
                       "raw file, are not supported");
    const int64_t samples = tu_tiff_tag(file, TIFFTAG_SAMPLESPERPIXEL);
    const bool is_planar = tu_tiff_tag(file, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
    const int64_t compression = tu_tiff_tag(file, TIFFTAG_COMPRESSION);
    const bool is_logarithmic =
        compression == COMPRESSION_SGILOG || compression == COMPRESSION_SGILOG24;
    /* This changes the tags of the samples' type, which else tell of the codec's inner integers. */
    if (is_logarithmic)
        file->lib.TIFFSetField(file->tiff, TIFFTAG_SGILOGDATAFMT, SGILOGDATAFMT_FLOAT);
    *page = (tu_tiff_layout){.bits = (int)tu_tiff_tag(file, TIFFTAG_BITSPERSAMPLE)};
    page->is_xyz = is_logarithmic && page->bits == 32 && samples == 3 && !is_planar;
    page->shape = *TU_SHAPE(1, is_planar ? samples : 1, tu_tiff_tag(file, TIFFTAG_IMAGELENGTH),
                            tu_tiff_tag(file, TIFFTAG_IMAGEWIDTH), is_planar ? 1 : samples);
    if (tu_tiff_tag(file, TIFFTAG_IMAGEDEPTH) > 1)
        return tu_fail("TIFF pages with a depth of their own are not supported");
    if (tu_tiff_tag(file, TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_YCBCR) {
        page->needs_colours = is_planar || compression != COMPRESSION_JPEG;
        if (!page->needs_colours)
            file->lib.TIFFSetField(file->tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
    }
    if (page->needs_colours) {
        page->shape.dim[PLANES] = 1;
        page->shape.dim[SAMPLES] = 3;
    }
    return find_type(page, tu_tiff_tag(file, TIFFTAG_SAMPLEFORMAT));
}

/* How many bytes of samples a stored byte can give, where a bit may become a byte; 0 if the
 * compression has no such bound. */
static int64_t most_ratio(int64_t compression)
{
    enum { LONGEST_LZW_STRING = 4096 };
    switch (compression) {
    case COMPRESSION_NONE:
        return 8;
    case COMPRESSION_PACKBITS:
    case COMPRESSION_LZW:
    case COMPRESSION_JPEG:
    case COMPRESSION_DEFLATE:
    case COMPRESSION_ADOBE_DEFLATE:
        return 8 * (int64_t)LONGEST_LZW_STRING;
    default:
        return 0;
    }
}

bool tu_tiff_is_plausible(const tu_tiff *file, const tu_shape *shape, tu_dtype dtype)
{
    const int64_t for_shared_strips = 16 * TU_MIB;
    const int64_t stored = (int64_t)file->bytes.size;
    const int64_t ratio = most_ratio(tu_tiff_tag(file, TIFFTAG_COMPRESSION));
    int64_t size = 0;
    if (!tu_shape_bytes(shape, (int64_t)tu_dtype_size(dtype), &size))
        return false;
    if (size == 0 || (ratio > 0 && (size - for_shared_strips) / ratio > stored))
        return tu_fail("unreadable TIFF: the size that it claims does not fit the file");
    return tu_check_unpacked(size, stored) || tu_fail_in("unreadable TIFF");
}

static void unpack_row(const tu_tiff_layout *page, const unsigned char *in, int64_t count,
                       unsigned char *out)
{
    const size_t item_size = tu_dtype_size(page->dtype);
    if (page->bits % 8 == 0) {
        memcpy(out, in, (size_t)count * item_size);
        return;
    }
    uint32_t window = 0;
    int held = 0;
    for (int64_t i = 0; i < count; i++, out += item_size) {
        for (; held < page->bits; held += 8)
            window = window << 8 | *in++;
        held -= page->bits;
        const uint32_t value = window >> held & ((1U << page->bits) - 1);
        memcpy(out, &value, item_size);
    }
}

/* Reads the block with this number, whose corner is at y, x of a plane. */
static bool read_block(const tu_tiff *file, const tu_tiff_layout *page, const block *part,
                       uint32_t number, int64_t y, int64_t x, unsigned char *plane)
{
    const int64_t *dim = page->shape.dim;
    const int64_t pixel_size = dim[SAMPLES] * (int64_t)tu_dtype_size(page->dtype);
    const int64_t rows = tu_min(part->height, dim[HEIGHT] - y);
    unsigned char *corner = plane + (y * dim[WIDTH] + x) * pixel_size;
    if (file->lib.TIFFGetStrileOffset(file->tiff, number) == 0)
        return tu_fail("the TIFF file is sparse or damaged: block %" PRIu32 " has no data", number);
    const bool is_tiled = file->lib.TIFFIsTiled(file->tiff);
    const tmsize_t size = (is_tiled ? part->height : rows) * part->row_size;
    const tmsize_t got =
        (is_tiled ? file->lib.TIFFReadEncodedTile : file->lib.TIFFReadEncodedStrip)(
            file->tiff, number, part->data ? part->data : corner, size);
    if (!tu_tiff_check(file, got == size))
        return false;
    for (int64_t row = 0; part->data && row < rows; row++)
        unpack_row(page, part->data + row * part->row_size,
                   tu_min(part->width, dim[WIDTH] - x) * dim[SAMPLES],
                   corner + row * dim[WIDTH] * pixel_size);
    return true;
}

static bool read_blocks(const tu_tiff *file, const tu_tiff_layout *page, const tu_tensor *out)
{
    const int64_t *dim = page->shape.dim;
    const bool is_tiled = file->lib.TIFFIsTiled(file->tiff);
    block part = {tu_min(tu_tiff_tag(file, TIFFTAG_ROWSPERSTRIP), dim[HEIGHT]), dim[WIDTH]};
    if (is_tiled)
        part = (block){tu_tiff_tag(file, TIFFTAG_TILELENGTH), tu_tiff_tag(file, TIFFTAG_TILEWIDTH)};
    if (!tu_tiff_is_plausible(file, TU_SHAPE(part.height, part.width, dim[SAMPLES]), page->dtype))
        return false;
    part.row_size = tu_ceil_div(part.width * dim[SAMPLES] * page->bits, 8);
    if (is_tiled || page->bits % 8 != 0) { /* Else strips go straight to their place. */
        part.data = tu_scratch((size_t)(part.height * part.row_size));
        if (!part.data)
            return false;
    }
    uint32_t number = 0;
    for (size_t plane = 0; plane < tu_tensor_size(out); plane += tu_tensor_row_size(out)) {
        for (int64_t y = 0; y < dim[HEIGHT]; y += part.height) {
            for (int64_t x = 0; x < dim[WIDTH]; x += part.width) {
                if (!read_block(file, page, &part, number++, y, x,
                                (unsigned char *)out->data + plane))
                    return false;
            }
        }
    }
    return true;
}

static bool read_colours(const tu_tiff *file, const tu_tiff_layout *page, const tu_tensor *out)
{
    const int64_t *dim = page->shape.dim;
    const size_t pixels = (size_t)(dim[HEIGHT] * dim[WIDTH]);
    uint32_t *rgba = tu_scratch(pixels * sizeof *rgba);
    if (!rgba || !tu_tiff_check(file, file->lib.TIFFReadRGBAImageOriented(
                                          file->tiff, (uint32_t)dim[WIDTH], (uint32_t)dim[HEIGHT],
                                          rgba, (int)tu_tiff_tag(file, TIFFTAG_ORIENTATION), true)))
        return false;
    for (size_t i = 0; i < pixels; i++)
        memcpy((unsigned char *)out->data + 3 * i, &rgba[i], 3);
    return true;
}

/* Into the linear values of sRGB's primaries, from which OpenCV makes such files. */
static void xyz_to_rgb(const tu_tensor *page)
{
    static const float matrix[3][3] = {{3.240479F, -1.537150F, -0.498535F},
                                       {-0.969256F, 1.875991F, 0.041556F},
                                       {0.055648F, -0.204043F, 1.057311F}};
    float *pixel = page->data;
    for (int64_t i = 0; i < page->count / 3; i++, pixel += 3) {
        const float xyz[3] = {pixel[0], pixel[1], pixel[2]};
        for (int c = 0; c < 3; c++)
            pixel[c] = matrix[c][0] * xyz[0] + matrix[c][1] * xyz[1] + matrix[c][2] * xyz[2];
    }
}

bool tu_tiff_read_page(tu_tiff *file, const tu_tiff_layout *page, const tu_tensor *out)
{
    TU_SCOPE;
    file->is_decoding = true;
    if (!(page->needs_colours ? read_colours : read_blocks)(file, page, out))
        return false;
    file->is_decoding = false;
    if (page->is_xyz)
        xyz_to_rgb(out);
    return true;
}
