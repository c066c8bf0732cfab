/* Writes TIFF without compression. tifffile and ImageJ expect all pages end to end, and libtiff
 * puts directories between them; so the directories are made here, after the pixels. */
#include "format/image/tiff_write.h"

#include "core/arrangement.h"
#include "core/loop.h"
#include "format/image/tiff_file.h"
#include "format/text/json_text.h"

enum { PIXELS_AT = 16, ROOM_PER_PAGE = 1024, DIRECTORY_ALIGNMENT = 2 };

typedef struct {
    int64_t pages;
    int64_t height;
    int64_t width;
    int64_t channels;
    int64_t row_size; /* In the file. */
    tu_dtype dtype;
    size_t word;    /* The size of an offset: 8 in BigTIFF, else 4. */
    int64_t listed; /* How many pages have a directory. */
    int64_t pixels_at;
    const tu_tiff_plan *plan;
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
    const char *bytes; /* If it is not NULL, all the values, in place of those copies. */
} entry;

static int64_t length_of(const tu_text *text)
{
    return text ? (int64_t)text->length : 0;
}

static layout layout_of(const tu_tensor *tensor, const tu_tiff_plan *plan)
{
    const tu_shape *shape = &tensor->shape;
    layout page = {1, 1, 1, 1, .dtype = tensor->dtype, .pixels_at = PIXELS_AT, .plan = plan};
    int axes = shape->rank;
    if (plan->has_samples)
        page.channels = shape->dim[--axes];
    if (axes > 0)
        page.width = shape->dim[--axes];
    if (axes > 0)
        page.height = shape->dim[--axes];
    page.pages = tu_shape_product(shape, 0, axes);
    page.row_size = tensor->dtype == TU_BOOL
                        ? tu_ceil_div(page.width, 8)
                        : page.width * page.channels * (int64_t)tensor->item_size;
    const int64_t size = page.pages * (page.height * page.row_size + ROOM_PER_PAGE);
    const bool is_big = size + (int64_t)strlen(plan->description) + length_of(plan->notes.sizes) +
                            length_of(plan->notes.data) >
                        UINT32_MAX;
    /* ImageJ has no BigTIFF, and needs only the first directory. */
    page.word = is_big && !plan->is_for_imagej ? 8 : 4;
    page.listed = is_big && plan->is_for_imagej ? 1 : page.pages;
    return page;
}

/* Bits go eight to a byte, the first highest, and each row in bytes of its own. */
typedef struct {
    tu_output *output;
    int64_t width;
    int64_t x;
    uint8_t byte;
} bit_packer;

static bool write_bits(void *context, tu_tensor *truths, const tu_section *section)
{
    (void)section;
    bit_packer *self = context;
    const uint8_t *in = truths->data;
    uint8_t *out = tu_scratch((size_t)truths->count);
    size_t size = 0;
    for (int64_t i = 0; out && i < truths->count; i++) {
        self->byte |= (uint8_t)(in[i] ? 0x80 >> self->x % 8 : 0);
        if (++self->x == self->width)
            self->x = 0;
        if (self->x % 8 == 0) {
            out[size++] = self->byte;
            self->byte = 0;
        }
    }
    return out && tu_output_write(self->output, out, size);
}

static void add_entry(const directory *self, const entry *field)
{
    static const char zeros[sizeof(uint64_t)];
    const size_t unit = field->type == TIFF_ASCII || field->type == TIFF_BYTE ? 1
                        : field->type == TIFF_SHORT                           ? 2
                        : field->type == TIFF_LONG                            ? 4
                                                                              : 8;
    const size_t size = unit * (size_t)field->count;
    const bool fits = size <= self->word;
    tu_add_number(self->entries, field->tag, 2);
    tu_add_number(self->entries, field->type, 2);
    tu_add_number(self->entries, (uint64_t)field->count, self->word);
    if (!fits)
        tu_add_number(self->entries, self->values_at + self->values->length, self->word);
    tu_text *home = fits ? self->entries : self->values;
    if (field->bytes)
        tu_text_add(home, field->bytes, size);
    for (int64_t i = 0; !field->bytes && i < field->count; i++)
        tu_add_number(home, (uint64_t)field->value, unit);
    tu_text_add(home, zeros, fits ? self->word - size : size % DIRECTORY_ALIGNMENT);
}

/* Appends a page's directory, which is to lie at `at`. The next one lies `gap` bytes after it. */
static bool add_directory(tu_text *to, const layout *page, int64_t number, int64_t at, int64_t gap)
{
    TU_SCOPE;
    const char *description = number == 0 ? page->plan->description : NULL;
    const tu_tiff_notes notes = number == 0 ? page->plan->notes : (tu_tiff_notes){0};
    const int64_t *resolution = page->plan->resolution;
    const size_t word = page->word;
    const TIFFDataType offset_type = word == 8 ? TIFF_LONG8 : TIFF_LONG;
    const int64_t size = page->height * page->row_size;
    const int64_t bits = page->dtype == TU_BOOL ? 1 : 8 * (int64_t)tu_dtype_size(page->dtype);
    const entry fields[] = {
        {TIFFTAG_IMAGEWIDTH, TIFF_LONG, 1, page->width},
        {TIFFTAG_IMAGELENGTH, TIFF_LONG, 1, page->height},
        {TIFFTAG_BITSPERSAMPLE, TIFF_SHORT, page->channels, bits},
        {TIFFTAG_COMPRESSION, TIFF_SHORT, 1, COMPRESSION_NONE},
        {TIFFTAG_PHOTOMETRIC, TIFF_SHORT, 1,
         page->channels >= 3 ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK},
        {TIFFTAG_IMAGEDESCRIPTION, TIFF_ASCII, description ? (int64_t)strlen(description) + 1 : 0,
         0, description},
        {TIFFTAG_STRIPOFFSETS, offset_type, 1, page->pixels_at + number * size},
        {TIFFTAG_SAMPLESPERPIXEL, TIFF_SHORT, 1, page->channels},
        {TIFFTAG_ROWSPERSTRIP, TIFF_LONG, 1, page->height},
        {TIFFTAG_STRIPBYTECOUNTS, offset_type, 1, size},
        {TIFFTAG_XRESOLUTION, TIFF_RATIONAL, resolution[0] != 0, resolution[0]},
        {TIFFTAG_YRESOLUTION, TIFF_RATIONAL, resolution[1] != 0, resolution[1]},
        {TIFFTAG_RESOLUTIONUNIT, TIFF_SHORT, 1, RESUNIT_NONE},
        {TIFFTAG_EXTRASAMPLES, TIFF_SHORT, page->channels % 2 == 0, EXTRASAMPLE_UNASSALPHA},
        {TIFFTAG_SAMPLEFORMAT, TIFF_SHORT, page->channels, tu_tiff_sample_format(page->dtype)},
        {TU_TIFF_NOTE_SIZES_TAG, TIFF_LONG, length_of(notes.sizes) / 4, 0,
         notes.sizes ? notes.sizes->data : NULL},
        {TU_TIFF_NOTES_TAG, TIFF_BYTE, length_of(notes.data), 0,
         notes.data ? notes.data->data : NULL},
    };
    size_t count = 0;
    for (size_t i = 0; i < TU_COUNT(fields); i++)
        count += fields[i].count > 0;
    const size_t count_size = word == 8 ? 8 : 2;
    const directory self = {word, (uint64_t)at + count_size + count * (4 + 2 * word) + word,
                            tu_text_new(), tu_text_new()};
    if (!self.entries || !self.values)
        return false;
    tu_add_number(self.entries, count, count_size);
    for (size_t i = 0; i < TU_COUNT(fields); i++) {
        if (fields[i].count > 0)
            add_entry(&self, &fields[i]);
    }
    const uint64_t next = self.values_at + self.values->length + (uint64_t)gap;
    tu_add_number(self.entries, number + 1 < page->listed ? next : 0, word);
    if (!tu_text_string(self.entries) || !tu_text_string(self.values))
        return false;
    tu_text_add(to, self.entries->data, self.entries->length);
    tu_text_add(to, self.values->data, self.values->length);
    return true;
}

/* All before the pixels, which have `size` bytes. For ImageJ, that has the first directory. */
static bool write_head(tu_output *output, layout *page, int64_t size)
{
    static const char zeros[PIXELS_AT];
    const bool has_directory = page->plan->is_for_imagej;
    const int64_t first = PIXELS_AT + (has_directory ? 0 : size);
    unsigned char header[PIXELS_AT] = {'I', 'I', TIFF_VERSION_CLASSIC};
    if (page->word == 8) {
        header[2] = TIFF_VERSION_BIG;
        header[4] = 8;
    }
    memcpy(header + page->word, &first, page->word);
    if (!has_directory)
        return tu_output_write(output, header, sizeof header);
    tu_text *trial = tu_text_new();
    tu_text *head = tu_text_new();
    if (!trial || !head || !add_directory(trial, page, 0, first, 0))
        return false;
    const int64_t end = first + (int64_t)trial->length;
    page->pixels_at = tu_round_up(end, PIXELS_AT);
    tu_text_add(head, header, sizeof header);
    if (!add_directory(head, page, 0, first, page->pixels_at - end + size))
        return false;
    tu_text_add(head, zeros, (size_t)(page->pixels_at - end));
    return tu_output_text(output, head);
}

static bool write_file(tu_output *output, layout *page, const tu_tensor *pixels)
{
    const int64_t size = page->pages * page->height * page->row_size;
    const int64_t padded = tu_round_up(size, DIRECTORY_ALIGNMENT);
    tu_text *next = tu_text_new();
    if (!next || !write_head(output, page, padded) ||
        !(page->dtype == TU_BOOL
              ? tu_each_slab(pixels, NULL, write_bits, &(bit_packer){output, page->width})
              : tu_output_tensor(output, pixels)) ||
        !tu_output_write(output, "", (size_t)(padded - size)))
        return false;
    int64_t at = page->pixels_at + padded;
    for (int64_t number = page->plan->is_for_imagej; number < page->listed; number++) {
        next->length = 0;
        if (!add_directory(next, page, number, at, 0) || !tu_output_text(output, next))
            return false;
        at += (int64_t)next->length;
    }
    return true;
}

tu_tiff_plan tu_tiff_plan_new(void)
{
    tu_tiff_plan plan = {.resolution = {tu_tiff_rational(1, 1), tu_tiff_rational(1, 1)}};
    for (int axis = 0; axis < TU_MAX_RANK; axis++)
        plan.order[axis] = axis;
    return plan;
}

static tu_tensor *in_order(tu_tensor *tensor, const int *order)
{
    for (int axis = 0; axis < tensor->shape.rank; axis++) {
        if (order[axis] != axis)
            return tu_stored_permuted(tensor, order);
    }
    return tensor;
}

bool tu_tiff_write_planned(tu_output *output, tu_tensor *tensor, const tu_tiff_plan *plan)
{
    if (!tu_tiff_sample_format(tensor->dtype))
        return tu_fail("TIFF cannot hold %s; use %s", tu_dtype_name(tensor->dtype),
                       tensor->dtype == TU_TEXT ? ".json or .npy" : "tcast f32");
    const tu_tensor *pixels = plan->description ? in_order(tensor, plan->order) : NULL;
    if (!pixels)
        return false;
    layout page = layout_of(pixels, plan);
    if (tensor->count == 0 || tu_max(page.height, page.width) > INT32_MAX)
        return tu_fail("TIFF cannot hold the shape %s", TU_SHAPE_TEXT(&tensor->shape));
    return write_file(output, &page, pixels);
}

tu_tiff_plan tu_tiff_shaped_plan(const tu_shape *shape, bool has_samples, const char *more)
{
    tu_tiff_plan plan = tu_tiff_plan_new();
    tu_text *description = more ? tu_text_new() : NULL;
    if (!description)
        return plan;
    tu_text_printf(description, "{\"shape\": ");
    tu_json_add_shape(description, shape);
    tu_text_printf(description, "%s", more);
    /* With its final zero it has an even length, as do all other values. */
    tu_text_printf(description, description->length % DIRECTORY_ALIGNMENT ? " }" : "}");
    plan.has_samples = has_samples;
    plan.description = tu_text_string(description);
    return plan;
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
    tu_tensor *stored = has_pages ? tu_tensor_permute(image, (int[]){2, 0, 1}) : (tu_tensor *)image;
    const char *axes = has_pages ? "CYX" : rank == 3 ? "YXS" : "YX";
    tu_output *spool = stored ? tu_output_spool(NULL) : NULL;
    if (!spool)
        return false;
    const tu_tiff_plan plan = tu_tiff_shaped_plan(&stored->shape, rank == 3 && !has_pages,
                                                  tu_sprintf(", \"axes\": \"%s\"", axes));
    if (!tu_tiff_write_planned(spool, stored, &plan))
        return false;
    const tu_tensor *bytes = tu_output_contents(spool);
    if (bytes)
        tu_text_add(file, bytes->data, tu_tensor_size(bytes));
    return bytes;
}
