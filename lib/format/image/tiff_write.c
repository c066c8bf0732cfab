/* Writes TIFF without compression. The description holds the shape, in the form that tifffile uses,
 * since pages alone cannot tell 1,H,W from H,W. tifffile then expects all pages end to end, and
 * libtiff puts directories between them; so the directories are made here, after the pixels. */
#include "core/loop.h"
#include "format/image/tiff_file.h"
#include "format/text/json_text.h"

enum { MOST_CHANNELS = 4, PIXELS_AT = 16, ROOM_PER_PAGE = 1024, DIRECTORY_ALIGNMENT = 2 };

typedef struct {
    int64_t pages;
    int64_t height;
    int64_t width;
    int64_t channels;
    int64_t row_size; /* In the file. */
    tu_dtype dtype;
    size_t word; /* The size of an offset: 8 in BigTIFF, else 4. */
} layout;

/* A directory, and the values too long for its entries, which follow it. */
typedef struct {
    size_t word;
    uint64_t values_at;
    tu_text *entries;
    tu_text *values;
} directory;

typedef struct {
    uint16_t tag;
    TIFFDataType type;
    int64_t count; /* Of copies of the value; a tag with none is left out. */
    int64_t value;
    const char *text;
} entry;

static layout layout_of(const tu_tensor *tensor, bool has_channels)
{
    const tu_shape *shape = &tensor->shape;
    layout page = {1, 1, 1, 1, .dtype = tensor->dtype};
    int axes = shape->rank;
    if (has_channels)
        page.channels = shape->dim[--axes];
    if (axes > 0)
        page.width = shape->dim[--axes];
    if (axes > 0)
        page.height = shape->dim[--axes];
    page.pages = tu_shape_product(shape, 0, axes);
    page.row_size = tensor->dtype == TU_BOOL
                        ? tu_ceil_div(page.width, 8)
                        : page.width * page.channels * (int64_t)tensor->item_size;
    page.word = page.pages * (page.height * page.row_size + ROOM_PER_PAGE) > UINT32_MAX ? 8 : 4;
    return page;
}

/* Eight to a byte, the first highest, and each row in bytes of its own. */
static tu_tensor *packed_bits(const tu_tensor *truths, const layout *page)
{
    const int64_t rows = page->pages * page->height;
    tu_tensor *packed = tu_tensor_zeros(TU_U8, TU_SHAPE(rows, page->row_size));
    const uint8_t *in = truths->data;
    for (int64_t row = 0; packed && row < rows; row++) {
        uint8_t *out = (uint8_t *)packed->data + row * page->row_size;
        for (int64_t x = 0; x < page->width; x++)
            out[x / 8] |= (uint8_t)(*in++ ? 0x80 >> x % 8 : 0);
    }
    return packed;
}

static void add_entry(const directory *self, const entry *field)
{
    static const char zeros[sizeof(uint64_t)];
    const size_t unit = field->text                 ? 1
                        : field->type == TIFF_SHORT ? 2
                        : field->type == TIFF_LONG  ? 4
                                                    : 8;
    const size_t size = unit * (size_t)field->count;
    const bool fits = size <= self->word;
    tu_add_number(self->entries, field->tag, 2);
    tu_add_number(self->entries, field->type, 2);
    tu_add_number(self->entries, (uint64_t)field->count, self->word);
    if (!fits)
        tu_add_number(self->entries, self->values_at + self->values->length, self->word);
    tu_text *home = fits ? self->entries : self->values;
    for (int64_t i = 0; i < field->count; i++)
        tu_add_number(home, (uint64_t)(field->text ? field->text[i] : field->value), unit);
    tu_text_add(home, zeros, fits ? self->word - size : 0);
}

/* Writes a page's directory at `at`, and moves that past it. `description` may be NULL. */
static bool write_directory(tu_output *output, const layout *page, int64_t number,
                            const char *description, uint64_t *at)
{
    TU_SCOPE;
    const size_t word = page->word;
    const TIFFDataType offset_type = word == 8 ? TIFF_LONG8 : TIFF_LONG;
    const int64_t size = page->height * page->row_size;
    const int64_t bits = page->dtype == TU_BOOL ? 1 : 8 * (int64_t)tu_dtype_size(page->dtype);
    const int64_t one_over_one = (int64_t)1 << 32 | 1;
    const entry fields[] = {
        {TIFFTAG_IMAGEWIDTH, TIFF_LONG, 1, page->width},
        {TIFFTAG_IMAGELENGTH, TIFF_LONG, 1, page->height},
        {TIFFTAG_BITSPERSAMPLE, TIFF_SHORT, page->channels, bits},
        {TIFFTAG_COMPRESSION, TIFF_SHORT, 1, COMPRESSION_NONE},
        {TIFFTAG_PHOTOMETRIC, TIFF_SHORT, 1,
         page->channels >= 3 ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK},
        {TIFFTAG_IMAGEDESCRIPTION, TIFF_ASCII, description ? (int64_t)strlen(description) + 1 : 0,
         0, description},
        {TIFFTAG_STRIPOFFSETS, offset_type, 1, PIXELS_AT + number * size},
        {TIFFTAG_SAMPLESPERPIXEL, TIFF_SHORT, 1, page->channels},
        {TIFFTAG_ROWSPERSTRIP, TIFF_LONG, 1, page->height},
        {TIFFTAG_STRIPBYTECOUNTS, offset_type, 1, size},
        {TIFFTAG_XRESOLUTION, TIFF_RATIONAL, 1, one_over_one},
        {TIFFTAG_YRESOLUTION, TIFF_RATIONAL, 1, one_over_one},
        {TIFFTAG_RESOLUTIONUNIT, TIFF_SHORT, 1, RESUNIT_NONE},
        {TIFFTAG_EXTRASAMPLES, TIFF_SHORT, page->channels % 2 == 0, EXTRASAMPLE_UNASSALPHA},
        {TIFFTAG_SAMPLEFORMAT, TIFF_SHORT, page->channels, tu_tiff_sample_format(page->dtype)},
    };
    size_t count = 0;
    for (size_t i = 0; i < TU_COUNT(fields); i++)
        count += fields[i].count > 0;
    const size_t count_size = word == 8 ? 8 : 2;
    const directory self = {word, *at + count_size + count * (4 + 2 * word) + word, tu_text_new(),
                            tu_text_new()};
    if (!self.entries || !self.values)
        return false;
    tu_add_number(self.entries, count, count_size);
    for (size_t i = 0; i < TU_COUNT(fields); i++) {
        if (fields[i].count > 0)
            add_entry(&self, &fields[i]);
    }
    *at = self.values_at + self.values->length;
    tu_add_number(self.entries, number + 1 < page->pages ? *at : 0, word);
    return tu_output_text(output, self.entries) && tu_output_text(output, self.values);
}

static bool write_file(tu_output *output, const layout *page, const tu_tensor *pixels,
                       const char *description)
{
    const size_t padding = tu_tensor_size(pixels) % DIRECTORY_ALIGNMENT;
    uint64_t at = PIXELS_AT + tu_tensor_size(pixels) + padding;
    unsigned char header[PIXELS_AT] = {'I', 'I', TIFF_VERSION_CLASSIC};
    if (page->word == 8) {
        header[2] = TIFF_VERSION_BIG;
        header[4] = 8;
    }
    memcpy(header + page->word, &at, page->word);
    bool ok = tu_output_write(output, header, sizeof header) && tu_output_tensor(output, pixels) &&
              tu_output_write(output, "", padding);
    for (int64_t number = 0; ok && number < page->pages; number++)
        ok = write_directory(output, page, number, number == 0 ? description : NULL, &at);
    return ok;
}

/* `axes` has tifffile's letters, or is NULL. */
static bool write_tensor(tu_output *output, const tu_tensor *tensor, bool has_channels,
                         const char *axes)
{
    if (!tu_tiff_sample_format(tensor->dtype))
        return tu_fail("TIFF cannot hold %s; use %s", tu_dtype_name(tensor->dtype),
                       tensor->dtype == TU_TEXT ? ".json or .npy" : "tcast f32");
    const layout page = layout_of(tensor, has_channels);
    if (tensor->count == 0 || tu_max(page.height, page.width) > INT32_MAX)
        return tu_fail("TIFF cannot hold the shape %s", TU_SHAPE_TEXT(&tensor->shape));
    const tu_tensor *pixels = tensor->dtype == TU_BOOL ? packed_bits(tensor, &page) : tensor;
    tu_text *description = tu_text_new();
    if (!pixels || !description)
        return false;
    tu_text_printf(description, "{\"shape\": ");
    tu_json_add_shape(description, &tensor->shape);
    if (axes)
        tu_text_printf(description, ", \"axes\": \"%s\"", axes);
    /* With its final zero it has an even length, as do all other values. */
    tu_text_printf(description, description->length % DIRECTORY_ALIGNMENT ? " }" : "}");
    return tu_text_string(description) && write_file(output, &page, pixels, description->data);
}

bool tu_tiff_write(tu_output *output, const tu_record *record)
{
    const tu_tensor *tensor = tu_record_result(record);
    if (!tensor)
        return false;
    const int rank = tensor->shape.rank;
    return write_tensor(
        output, tensor,
        rank > 2 && tensor->shape.dim[rank - 1] <= MOST_CHANNELS && tensor->dtype != TU_BOOL, NULL);
}

/* Pillow and OpenCV, and so Ultralytics, read any bands but RGB only as pages. */
bool tu_tiff_encode(const tu_tensor *image, int quality, tu_text *file)
{
    (void)quality;
    const int rank = image->shape.rank;
    if (rank != 2 && rank != 3)
        return tu_fail("a picture is H,W or H,W,C, not %s", TU_SHAPE_TEXT(&image->shape));
    const int64_t bands = rank == 3 ? image->shape.dim[2] : 1;
    const bool is_rgb = bands == 3 && (image->dtype == TU_U8 || image->dtype == TU_U16);
    const bool has_pages = bands != 1 && !is_rgb;
    const tu_tensor *stored = has_pages ? tu_tensor_permute(image, (int[]){2, 0, 1}) : image;
    tu_output *spool = stored ? tu_output_spool(NULL) : NULL;
    if (!spool || !write_tensor(spool, stored, rank == 3 && !has_pages,
                                has_pages   ? "CYX"
                                : rank == 3 ? "YXS"
                                            : "YX"))
        return false;
    const tu_tensor *bytes = tu_output_contents(spool);
    if (bytes)
        tu_text_add(file, bytes->data, tu_tensor_size(bytes));
    return bytes;
}
