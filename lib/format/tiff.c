/* Reads TIFF, through libtiff. Samples are first gathered as they are stored, in the shape
 * pages, planes, H, W, samples; one of planes and samples is 1. */
#include <inttypes.h>
#include <stdlib.h>

#include "core/loop.h"
#include "format/bounds.h"
#include "format/formats.h"
#include "format/json_text.h"
#include "format/tiff_file.h"
#include "format/unicode.h"

enum { PAGES, PLANES, HEIGHT, WIDTH, SAMPLES, AXES };

typedef struct {
    tu_shape shape;
    tu_dtype dtype;
    int bits;
    bool needs_colours; /* YCbCr that only libtiff's RGBA reader undoes. */
    bool is_xyz;
} layout;

/* A strip or a tile. */
typedef struct {
    int64_t height;
    int64_t width;
    int64_t row_size;
    unsigned char *data;
} block;

/* A tag of 16 or of 32 bits; 0 if it is absent and has no default. */
static int64_t get_tag(const tu_tiff *file, uint32_t tag)
{
    uint32_t value = 0; /* The host is little-endian, so 16 bits land in its low half. */
    file->lib.TIFFGetFieldDefaulted(file->tiff, tag, &value);
    return value;
}

static bool find_type(layout *page, int64_t format)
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
    return (get_tag(file, TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE) &&
           file->lib.TIFFGetField(file->tiff, TIFFTAG_SUBIFD, &count, &offsets) && count > 0;
}

static bool read_layout(const tu_tiff *file, layout *page)
{
    if (stands_for_subdirectory(file))
        return tu_fail("the TIFF page is only a thumbnail; pictures in SubIFDs, as in a camera's "
                       "raw file, are not supported");
    const int64_t samples = get_tag(file, TIFFTAG_SAMPLESPERPIXEL);
    const bool is_planar = get_tag(file, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
    const int64_t compression = get_tag(file, TIFFTAG_COMPRESSION);
    const bool is_logarithmic =
        compression == COMPRESSION_SGILOG || compression == COMPRESSION_SGILOG24;
    /* This changes the tags of the samples' type, which else tell of the codec's inner integers. */
    if (is_logarithmic)
        file->lib.TIFFSetField(file->tiff, TIFFTAG_SGILOGDATAFMT, SGILOGDATAFMT_FLOAT);
    *page = (layout){.bits = (int)get_tag(file, TIFFTAG_BITSPERSAMPLE)};
    page->is_xyz = is_logarithmic && page->bits == 32 && samples == 3 && !is_planar;
    page->shape = *TU_SHAPE(1, is_planar ? samples : 1, get_tag(file, TIFFTAG_IMAGELENGTH),
                            get_tag(file, TIFFTAG_IMAGEWIDTH), is_planar ? 1 : samples);
    if (get_tag(file, TIFFTAG_IMAGEDEPTH) > 1)
        return tu_fail("TIFF pages with a depth of their own are not supported");
    if (get_tag(file, TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_YCBCR) {
        page->needs_colours = is_planar || compression != COMPRESSION_JPEG;
        if (!page->needs_colours)
            file->lib.TIFFSetField(file->tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
    }
    if (page->needs_colours) {
        page->shape.dim[PLANES] = 1;
        page->shape.dim[SAMPLES] = 3;
    }
    return find_type(page, get_tag(file, TIFFTAG_SAMPLEFORMAT));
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

static bool is_plausible(const tu_tiff *file, const tu_shape *shape, tu_dtype dtype)
{
    const int64_t for_shared_strips = 16 * TU_MIB;
    const int64_t stored = (int64_t)file->bytes.size;
    const int64_t ratio = most_ratio(get_tag(file, TIFFTAG_COMPRESSION));
    int64_t size = 0;
    if (!tu_shape_bytes(shape, (int64_t)tu_dtype_size(dtype), &size))
        return false;
    if (size == 0 || (ratio > 0 && (size - for_shared_strips) / ratio > stored))
        return tu_fail("unreadable TIFF: the size that it claims does not fit the file");
    return tu_check_unpacked(size, stored) || tu_fail_in("unreadable TIFF");
}

static void unpack_row(const layout *page, const unsigned char *in, int64_t count,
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
static bool read_block(const tu_tiff *file, const layout *page, const block *part, uint32_t number,
                       int64_t y, int64_t x, unsigned char *plane)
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

static bool read_blocks(const tu_tiff *file, const layout *page, const tu_tensor *out)
{
    const int64_t *dim = page->shape.dim;
    const bool is_tiled = file->lib.TIFFIsTiled(file->tiff);
    block part = {tu_min(get_tag(file, TIFFTAG_ROWSPERSTRIP), dim[HEIGHT]), dim[WIDTH]};
    if (is_tiled)
        part = (block){get_tag(file, TIFFTAG_TILELENGTH), get_tag(file, TIFFTAG_TILEWIDTH)};
    if (!is_plausible(file, TU_SHAPE(part.height, part.width, dim[SAMPLES]), page->dtype))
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

static bool read_colours(const tu_tiff *file, const layout *page, const tu_tensor *out)
{
    const int64_t *dim = page->shape.dim;
    const size_t pixels = (size_t)(dim[HEIGHT] * dim[WIDTH]);
    uint32_t *rgba = tu_scratch(pixels * sizeof *rgba);
    if (!rgba || !tu_tiff_check(file, file->lib.TIFFReadRGBAImageOriented(
                                          file->tiff, (uint32_t)dim[WIDTH], (uint32_t)dim[HEIGHT],
                                          rgba, (int)get_tag(file, TIFFTAG_ORIENTATION), true)))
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

/* Moves on to the first directory from `number` that is a page, not a thumbnail or a mask. */
static bool find_page(tu_tiff *file, uint32_t *number, uint32_t directories)
{
    for (; *number < directories; ++*number) {
        if (*number > 0 && !file->lib.TIFFReadDirectory(file->tiff))
            return tu_tiff_check(file, false);
        file->problem[0] = '\0';
        const int64_t kind = get_tag(file, TIFFTAG_SUBFILETYPE);
        if (directories == 1 || !(kind & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)))
            break;
    }
    return true;
}

/* The file is opened again for this, so that the other stays at its first directory. */
static bool count_pages(tu_bytes bytes, uint32_t directories, int64_t *pages)
{
    TU_SCOPE;
    tu_tiff *file = tu_tiff_open(bytes);
    *pages = 0;
    for (uint32_t number = 0; file && number < directories; number++) {
        if (!find_page(file, &number, directories))
            return false;
        *pages += number < directories;
    }
    return file && (*pages > 0 || tu_fail("the TIFF file has nothing but thumbnails"));
}

static tu_tensor *read_pages(tu_tiff *file, uint32_t directories)
{
    int64_t pages = 1;
    if (directories > 1 && !count_pages(file->bytes, directories, &pages))
        return NULL;
    tu_tensor *all = NULL;
    for (uint32_t done = 0, number = 0; done < pages; done++, number++) {
        TU_SCOPE;
        layout page;
        if (!find_page(file, &number, directories) || !read_layout(file, &page))
            return NULL;
        page.shape.dim[PAGES] = pages;
        if (!all && is_plausible(file, &page.shape, page.dtype))
            all = tu_escape(tu_tensor_new(page.dtype, &page.shape));
        const tu_tensor *out = all ? tu_tensor_row(all, done) : NULL;
        if (!out)
            return NULL;
        if (page.dtype != all->dtype || !tu_shape_equal(&page.shape, &all->shape))
            return tu_fail_null("TIFF page %" PRIu32 " differs from the first in size or type, so "
                                "the pages make no tensor",
                                done + 1);
        file->is_decoding = true;
        if (!(page.needs_colours ? read_colours : read_blocks)(file, &page, out))
            return NULL;
        file->is_decoding = false;
        if (page.is_xyz)
            xyz_to_rgb(out);
    }
    return all;
}

/* ImageJ and tifffile may give a large stack one directory, with all pages end to end. */
static tu_tensor *read_unlisted_pages(const tu_tiff *file, const tu_tensor *bytes,
                                      const tu_tensor *first, int64_t pages)
{
    const uint64_t start = file->lib.TIFFGetStrileOffset(file->tiff, 0);
    const size_t size = tu_tensor_size(bytes);
    if (start > size || get_tag(file, TIFFTAG_BITSPERSAMPLE) % 8 != 0 ||
        (uint64_t)pages > (size - start) / tu_tensor_size(first))
        return tu_fail_null("the TIFF file is cut short: it describes %" PRId64 " pages", pages);
    tu_shape shape = first->shape;
    shape.dim[PAGES] = pages;
    tu_tensor *all = tu_tensor_over(bytes->buffer, (const char *)bytes->data + start, first->dtype,
                                    first->item_size, &shape);
    return file->lib.TIFFIsByteSwapped(file->tiff)
               ? tu_swap_bytes(all, tu_dtype_size(tu_real_dtype(first->dtype)))
               : all;
}

/* Where the directory lies among the pages that a description claims, the description is stale. */
static bool has_room(const tu_tiff *file, const tu_tensor *first, int64_t pages)
{
    const uint64_t start = file->lib.TIFFGetStrileOffset(file->tiff, 0);
    const uint64_t directory = file->lib.TIFFCurrentDirOffset(file->tiff);
    return directory < start || (directory - start) / tu_tensor_size(first) >= (uint64_t)pages;
}

/* What a description tells. It may be stale, as programs copy it when they change the picture. */
typedef struct {
    bool has_shape;
    tu_shape shape;
    bool is_truncated;
    int64_t imagej_pages;
} hints;

static hints read_hints(const tu_tiff *file)
{
    hints found = {0};
    const char *text = NULL;
    if (!file->lib.TIFFGetField(file->tiff, TIFFTAG_IMAGEDESCRIPTION, &text) || !text)
        return found;
    const char *images = strncmp(text, "ImageJ=", 7) == 0 ? strstr(text, "\nimages=") : NULL;
    found.imagej_pages = images ? strtoll(images + 8, NULL, 10) : 0;
    const tu_record *json = text[0] == '{' ? tu_json_parse(tu_string_bytes(text)) : NULL;
    int64_t size = 0;
    found.has_shape = json && tu_json_shape(tu_record_get(json, "shape"), &found.shape) &&
                      tu_shape_bytes(&found.shape, 1, &size);
    found.is_truncated = found.has_shape && tu_record_get(json, "truncated");
    return found;
}

/* Whether it has the same elements, and ends with a page's axes, leaving aside those of size 1. */
static bool shape_fits(const tu_shape *shape, const tu_tensor *stored)
{
    int axis = shape->rank - 1;
    for (int own = SAMPLES; own > PAGES; own--) {
        while (axis >= 0 && shape->dim[axis] == 1)
            axis--;
        if (stored->shape.dim[own] != 1 &&
            (axis < 0 || shape->dim[axis--] != stored->shape.dim[own]))
            return false;
    }
    return tu_shape_product(shape, 0, shape->rank) == stored->count;
}

static tu_tensor *with_channels_last(const tu_tensor *stored)
{
    const int64_t *dim = stored->shape.dim;
    tu_shape shape = *TU_SHAPE(dim[PAGES], dim[HEIGHT], dim[WIDTH], dim[PLANES] * dim[SAMPLES]);
    if (shape.dim[3] == 1)
        tu_shape_remove(&shape, 3);
    if (shape.dim[0] == 1)
        tu_shape_remove(&shape, 0);
    const int order[AXES] = {PAGES, HEIGHT, WIDTH, SAMPLES, PLANES};
    return tu_tensor_view(tu_tensor_permute(stored, order), 0, &shape);
}

static tu_record *decode(const tu_tensor *bytes)
{
    TU_SCOPE;
    tu_tiff *file = tu_tiff_open(tu_tensor_bytes(bytes));
    const uint32_t directories = file ? file->lib.TIFFNumberOfDirectories(file->tiff) : 0;
    if (!file || !tu_tiff_check(file, directories > 0))
        return NULL;
    const hints told = read_hints(file);
    const tu_tensor *stored = read_pages(file, directories);
    if (stored && directories == 1 && get_tag(file, TIFFTAG_COMPRESSION) == COMPRESSION_NONE) {
        const int64_t pages =
            told.is_truncated ? tu_shape_product(&told.shape, 0, told.shape.rank) / stored->count
                              : told.imagej_pages;
        /* ImageJ counts the planes of a colour picture among its images. */
        if (pages > stored->shape.dim[PLANES] && has_room(file, stored, pages))
            stored = read_unlisted_pages(file, bytes, stored, pages);
    }
    if (!stored)
        return NULL;
    const bool is_shaped = told.has_shape && shape_fits(&told.shape, stored);
    return tu_escape(tu_record_bare(is_shaped ? tu_tensor_view(stored, 0, &told.shape)
                                              : with_channels_last(stored)));
}

static bool matches(tu_bytes head)
{
    return tu_starts_with(head, "II*\0", 4) || tu_starts_with(head, "MM\0*", 4) ||
           tu_starts_with(head, "II+\0", 4) || tu_starts_with(head, "MM\0+", 4);
}

const tu_format tu_tiff_format = {
    .names = "tif|tiff",
    .matches = matches,
    .decode = decode,
    .write = tu_tiff_write,
};
