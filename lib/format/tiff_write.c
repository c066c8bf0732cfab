/* Writes TIFF without compression. The description holds the shape, in the form that tifffile uses,
 * since pages alone cannot tell 1,H,W from H,W. */
#include "format/json_text.h"
#include "format/tiff_file.h"

enum { MOST_CHANNELS = 4, STRIP_SIZE = 1 << 20, ROOM_PER_PAGE = 1024 };

typedef struct {
    int64_t pages;
    int64_t height;
    int64_t width;
    int64_t channels;
    int64_t row_size; /* In the file. */
} layout;

static layout layout_of(const tu_tensor *tensor)
{
    const tu_shape *shape = &tensor->shape;
    layout page = {1, 1, 1, 1, 0};
    int axes = shape->rank;
    if (axes > 2 && shape->dim[axes - 1] <= MOST_CHANNELS && tensor->dtype != TU_BOOL)
        page.channels = shape->dim[--axes];
    if (axes > 0)
        page.width = shape->dim[--axes];
    if (axes > 0)
        page.height = shape->dim[--axes];
    page.pages = tu_shape_product(shape, 0, axes);
    page.row_size = tensor->dtype == TU_BOOL
                        ? tu_ceil_div(page.width, 8)
                        : page.width * page.channels * (int64_t)tensor->item_size;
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

static int64_t rows_per_strip(const layout *page)
{
    return tu_clamp(STRIP_SIZE / page->row_size, 1, page->height);
}

static void set_tags(const tu_tiff *file, const layout *page, tu_dtype dtype)
{
    const uint32_t tags[][2] = {
        {TIFFTAG_IMAGEWIDTH, (uint32_t)page->width},
        {TIFFTAG_IMAGELENGTH, (uint32_t)page->height},
        {TIFFTAG_SAMPLESPERPIXEL, (uint32_t)page->channels},
        {TIFFTAG_BITSPERSAMPLE, dtype == TU_BOOL ? 1 : 8 * (uint32_t)tu_dtype_size(dtype)},
        {TIFFTAG_SAMPLEFORMAT, tu_tiff_sample_format(dtype)},
        {TIFFTAG_PHOTOMETRIC, page->channels >= 3 ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK},
        {TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG},
        {TIFFTAG_COMPRESSION, COMPRESSION_NONE},
        {TIFFTAG_ROWSPERSTRIP, (uint32_t)rows_per_strip(page)},
    };
    for (size_t i = 0; i < TU_COUNT(tags); i++)
        file->lib.TIFFSetField(file->tiff, tags[i][0], tags[i][1]);
    if (page->channels % 2 == 0)
        file->lib.TIFFSetField(file->tiff, TIFFTAG_EXTRASAMPLES, 1,
                               (uint16_t[]){EXTRASAMPLE_UNASSALPHA});
}

static bool write_page(const tu_tiff *file, const layout *page, const tu_tensor *data,
                       int64_t number)
{
    const int64_t rows = rows_per_strip(page);
    for (int64_t row = 0; row < page->height; row += rows) {
        char *strip = (char *)data->data + (number * page->height + row) * page->row_size;
        const tmsize_t size = tu_min(rows, page->height - row) * page->row_size;
        if (file->lib.TIFFWriteRawStrip(file->tiff, (uint32_t)(row / rows), strip, size) != size)
            return false;
        tu_buffer_evict(data->buffer, strip, (size_t)size);
    }
    return file->lib.TIFFWriteDirectory(file->tiff);
}

bool tu_tiff_write(tu_output *output, const tu_record *record)
{
    TU_SCOPE;
    const tu_tensor *tensor = tu_record_result(record);
    if (!tensor)
        return false;
    if (!tu_tiff_sample_format(tensor->dtype))
        return tu_fail("TIFF cannot hold %s; use %s", tu_dtype_name(tensor->dtype),
                       tensor->dtype == TU_TEXT ? ".json or .npy" : "tcast f32");
    const layout page = layout_of(tensor);
    if (tensor->count == 0 || tu_max(page.height, page.width) > INT32_MAX)
        return tu_fail("TIFF cannot hold the shape %s", TU_SHAPE_TEXT(&tensor->shape));
    const tu_tensor *data = tensor->dtype == TU_BOOL ? packed_bits(tensor, &page) : tensor;
    tu_text *description = tu_text_new();
    if (!data || !description)
        return false;
    tu_text_printf(description, "{\"shape\": ");
    tu_json_add_shape(description, &tensor->shape);
    tu_text_printf(description, "}");
    const int64_t size = (int64_t)tu_tensor_size(data);
    const bool is_large = size + size / 1024 + page.pages * ROOM_PER_PAGE > UINT32_MAX;
    const tu_tiff *file = tu_tiff_create(tu_output_descriptor(output), is_large);
    if (!file || !tu_text_string(description))
        return false;
    file->lib.TIFFSetField(file->tiff, TIFFTAG_IMAGEDESCRIPTION, description->data);
    for (int64_t number = 0; number < page.pages; number++) {
        set_tags(file, &page, tensor->dtype);
        if (!tu_tiff_check(file, write_page(file, &page, data, number)))
            return false;
    }
    return true;
}
