/* Reads one page of a TIFF file, through libtiff. */
#include <inttypes.h>

#include "format/image/tiff_pages.h"
#include "io/bounds.h"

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
    page->compression = (int)compression;
    page->is_tiled = file->lib.TIFFIsTiled(file->tiff);
    page->block_height =
        page->is_tiled ? tu_tiff_tag(file, TIFFTAG_TILELENGTH)
                       : tu_min(tu_tiff_tag(file, TIFFTAG_ROWSPERSTRIP), page->shape.dim[HEIGHT]);
    page->block_width =
        page->is_tiled ? tu_tiff_tag(file, TIFFTAG_TILEWIDTH) : page->shape.dim[WIDTH];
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

bool tu_tiff_is_plausible(const tu_tiff_layout *page, const tu_shape *shape, size_t file_size)
{
    const int64_t for_shared_strips = 16 * TU_MIB;
    const int64_t stored = (int64_t)file_size;
    const int64_t ratio = most_ratio(page->compression);
    int64_t size = 0;
    if (!tu_shape_bytes(shape, (int64_t)tu_dtype_size(page->dtype), &size))
        return false;
    if (size == 0 || (ratio > 0 && (size - for_shared_strips) / ratio > stored))
        return tu_fail("unreadable TIFF: the size that it claims does not fit the file");
    return tu_check_unpacked(size, stored) || tu_fail_in("unreadable TIFF");
}

static int64_t pixel_size(const tu_tiff_layout *page)
{
    return page->shape.dim[SAMPLES] * (int64_t)tu_dtype_size(page->dtype);
}

static int64_t packed_row_size(const tu_tiff_layout *page)
{
    return tu_ceil_div(page->block_width * page->shape.dim[SAMPLES] * page->bits, 8);
}

/* Some pixels of a block's row. */
static void unpack_row(const tu_tiff_layout *page, const unsigned char *in, tu_range pixels,
                       unsigned char *out)
{
    if (page->bits % 8 == 0) {
        memcpy(out, in + pixels.begin * pixel_size(page),
               (size_t)(tu_range_length(pixels) * pixel_size(page)));
        return;
    }
    const size_t item_size = tu_dtype_size(page->dtype);
    const int64_t samples = page->shape.dim[SAMPLES];
    uint32_t window = 0;
    int held = 0;
    for (int64_t i = -pixels.begin * samples; i < tu_range_length(pixels) * samples; i++) {
        for (; held < page->bits; held += 8)
            window = window << 8 | *in++;
        held -= page->bits;
        const uint32_t value = window >> held & ((1U << page->bits) - 1);
        if (i >= 0)
            memcpy(out + (size_t)i * item_size, &value, item_size);
    }
}

/* The number of the strip or tile that has this pixel. */
static bool find_block(const tu_tiff *file, const tu_tiff_layout *page, int64_t plane, int64_t y,
                       int64_t x, uint32_t *number)
{
    const int64_t down = tu_ceil_div(page->shape.dim[HEIGHT], page->block_height);
    const int64_t across = tu_ceil_div(page->shape.dim[WIDTH], page->block_width);
    *number = (uint32_t)((plane * down + y / page->block_height) * across + x / page->block_width);
    return file->lib.TIFFGetStrileOffset(file->tiff, *number) != 0 ||
           tu_fail("the TIFF file is sparse or damaged: block %" PRIu32 " has no data", *number);
}

/* Reads the region's part of the block whose corner is at y, x. `spare` has room for a block, or
 * is NULL until that is needed. */
static bool read_block(const tu_tiff *file, const tu_tiff_layout *page, const tu_tiff_region *part,
                       int64_t y, int64_t x, unsigned char **spare)
{
    const int64_t row_size = packed_row_size(page);
    const int64_t rows = page->is_tiled ? page->block_height
                                        : tu_min(page->block_height, page->shape.dim[HEIGHT] - y);
    const bool goes_straight = page->bits % 8 == 0 && row_size == part->row_size &&
                               x == part->columns.begin && y >= part->rows.begin &&
                               y + rows <= part->rows.end;
    if (!goes_straight && !*spare &&
        !(*spare = tu_scratch((size_t)(page->block_height * row_size))))
        return false;
    uint32_t number = 0;
    if (!find_block(file, page, part->plane, y, x, &number))
        return false;
    const tmsize_t got =
        (page->is_tiled ? file->lib.TIFFReadEncodedTile : file->lib.TIFFReadEncodedStrip)(
            file->tiff, number,
            goes_straight ? part->to + (y - part->rows.begin) * row_size : *spare, rows * row_size);
    if (!tu_tiff_check(file, got == rows * row_size))
        return false;
    const tu_range pixels = {tu_max(part->columns.begin - x, 0),
                             tu_min(part->columns.end - x, page->block_width)};
    unsigned char *left = part->to + tu_max(x - part->columns.begin, 0) * pixel_size(page);
    for (int64_t row = tu_max(y, part->rows.begin);
         !goes_straight && row < tu_min(y + rows, part->rows.end); row++)
        unpack_row(page, *spare + (row - y) * row_size, pixels,
                   left + (row - part->rows.begin) * part->row_size);
    return true;
}

static bool read_blocks(const tu_tiff *file, const tu_tiff_layout *page, const tu_tiff_region *part)
{
    const int64_t height = page->block_height;
    const int64_t width = page->block_width;
    if (!tu_tiff_is_plausible(page, TU_SHAPE(height, width, page->shape.dim[SAMPLES]),
                              file->source->bytes.size))
        return false;
    unsigned char *spare = NULL;
    for (int64_t y = part->rows.begin / height * height; y < part->rows.end; y += height) {
        for (int64_t x = part->columns.begin / width * width; x < part->columns.end; x += width) {
            if (!read_block(file, page, part, y, x, &spare))
                return false;
        }
    }
    return true;
}

static bool read_colours(const tu_tiff *file, const tu_tiff_layout *page, const tu_tiff_region *all)
{
    const int64_t *dim = page->shape.dim;
    const size_t pixels = (size_t)(dim[HEIGHT] * dim[WIDTH]);
    uint32_t *rgba = tu_scratch(pixels * sizeof *rgba);
    if (!rgba || !tu_tiff_check(file, file->lib.TIFFReadRGBAImageOriented(
                                          file->tiff, (uint32_t)dim[WIDTH], (uint32_t)dim[HEIGHT],
                                          rgba, (int)tu_tiff_tag(file, TIFFTAG_ORIENTATION), true)))
        return false;
    for (size_t i = 0; i < pixels; i++)
        memcpy(all->to + 3 * i, &rgba[i], 3);
    return true;
}

/* Into the linear values of sRGB's primaries, from which OpenCV makes such files. */
static void xyz_to_rgb(void *row, int64_t width)
{
    static const float matrix[3][3] = {{3.240479F, -1.537150F, -0.498535F},
                                       {-0.969256F, 1.875991F, 0.041556F},
                                       {0.055648F, -0.204043F, 1.057311F}};
    float *pixel = row;
    for (int64_t i = 0; i < width; i++, pixel += 3) {
        const float xyz[3] = {pixel[0], pixel[1], pixel[2]};
        for (int c = 0; c < 3; c++)
            pixel[c] = matrix[c][0] * xyz[0] + matrix[c][1] * xyz[1] + matrix[c][2] * xyz[2];
    }
}

bool tu_tiff_read_region(tu_tiff *file, const tu_tiff_layout *page, const tu_tiff_region *part)
{
    TU_SCOPE;
    file->is_decoding = true;
    if (!(page->needs_colours ? read_colours : read_blocks)(file, page, part))
        return false;
    file->is_decoding = false;
    for (int64_t row = 0; page->is_xyz && row < tu_range_length(part->rows); row++)
        xyz_to_rgb(part->to + row * part->row_size, tu_range_length(part->columns));
    return true;
}

bool tu_tiff_read_page(tu_tiff *file, const tu_tiff_layout *page, void *to)
{
    const int64_t *dim = page->shape.dim;
    tu_tiff_region all = {0, {0, dim[HEIGHT]}, {0, dim[WIDTH]}, to, dim[WIDTH] * pixel_size(page)};
    for (; all.plane < dim[PLANES]; all.plane++, all.to += dim[HEIGHT] * all.row_size) {
        if (!tu_tiff_read_region(file, page, &all))
            return false;
    }
    return true;
}

bool tu_tiff_read_row(tu_tiff *file, const tu_tiff_layout *page, int64_t plane, int64_t y, void *to)
{
    TU_SCOPE;
    const int64_t size = packed_row_size(page);
    unsigned char *packed = page->bits % 8 == 0 ? to : tu_scratch((size_t)size);
    uint32_t strip = 0;
    if (!packed || !find_block(file, page, plane, y, 0, &strip))
        return false;
    file->is_decoding = true;
    if (!tu_tiff_check(file, file->lib.TIFFScanlineSize64(file->tiff) == (uint64_t)size &&
                                 file->lib.TIFFReadScanline(file->tiff, packed, (uint32_t)y,
                                                            (uint16_t)plane) > 0))
        return false;
    file->is_decoding = false;
    if (packed != to)
        unpack_row(page, packed, (tu_range){0, page->block_width}, to);
    if (page->is_xyz)
        xyz_to_rgb(to, page->block_width);
    return true;
}
