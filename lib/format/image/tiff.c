/* Finds a TIFF file's pages, and gives their samples as a tensor. */
#include <inttypes.h>
#include <stdlib.h>

#include "core/element.h"
#include "core/loop.h"
#include "format/image/codec.h"
#include "format/image/tiff_pages.h"
#include "format/reader.h"
#include "format/registry.h"
#include "format/text/json_text.h"
#include "io/unicode.h"

/* Not a thumbnail or a mask. */
static bool is_page(const tu_tiff *file)
{
    return !(tu_tiff_tag(file, TIFFTAG_SUBFILETYPE) & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK));
}

static bool next_directory(tu_tiff *file)
{
    if (!file->lib.TIFFReadDirectory(file->tiff))
        return tu_tiff_check(file, false);
    file->problem[0] = '\0';
    return true;
}

static bool next_page(tu_tiff *file)
{
    do {
        if (!next_directory(file))
            return false;
    } while (!is_page(file));
    return true;
}

/* The file is opened again for this, so that the other stays at its first directory. */
static bool count_pages(tu_tiff_pages *pages, uint32_t directories)
{
    TU_SCOPE;
    tu_tiff *file = tu_tiff_open(pages->file->bytes);
    for (uint32_t number = 0; file && number < directories; number++) {
        if (number > 0 && !next_directory(file))
            return false;
        if (!is_page(file))
            continue;
        tu_tiff_layout page;
        if (!tu_tiff_read_layout(file, &page))
            return false;
        if (pages->count++ == 0)
            pages->page = page;
        if (!pages->odd_page &&
            (page.dtype != pages->page.dtype || !tu_shape_equal(&page.shape, &pages->page.shape)))
            pages->odd_page = pages->count;
    }
    return file && (pages->count > 0 || tu_fail("the TIFF file has nothing but thumbnails"));
}

/* What a description tells. It may be stale, as programs copy it when they change the picture. */
typedef struct {
    bool has_shape;
    tu_shape shape;
    const char *axes;
    bool is_truncated;
    int64_t imagej_pages;
    int64_t metamorph_pages;
} hints;

static hints read_hints(const tu_tiff *file)
{
    enum { METAMORPH_PLANES_TAG = 33629 }; /* It has a value for each. */
    hints found = {.axes = "",
                   .metamorph_pages = tu_tiff_count_values(file->bytes, METAMORPH_PLANES_TAG)};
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
    const tu_tensor *axes = found.has_shape ? tu_record_get(json, "axes") : NULL;
    if (axes && axes->dtype == TU_TEXT && axes->count == 1)
        found.axes = tu_string_at(axes, 0);
    return found;
}

/* Whether it has the same elements, and ends with a page's axes, leaving aside those of size 1. */
static bool shape_fits(const tu_shape *shape, const tu_shape *stored)
{
    int axis = shape->rank - 1;
    for (int own = SAMPLES; own > PAGES; own--) {
        while (axis >= 0 && shape->dim[axis] == 1)
            axis--;
        if (stored->dim[own] != 1 && (axis < 0 || shape->dim[axis--] != stored->dim[own]))
            return false;
    }
    return tu_shape_product(shape, 0, shape->rank) == tu_shape_product(stored, 0, AXES);
}

/* ImageJ, MetaMorph and tifffile may give a large stack one directory, with all pages end to end.
 */
static bool count_unlisted_pages(tu_tiff_pages *pages, const hints *told)
{
    const tu_tiff *file = pages->file;
    const tu_tiff_layout *page = &pages->page;
    const int64_t samples = tu_shape_product(&page->shape, 0, AXES);
    const int64_t count = told->is_truncated
                              ? tu_shape_product(&told->shape, 0, told->shape.rank) / samples
                              : tu_max(told->imagej_pages, told->metamorph_pages);
    /* ImageJ counts the planes of a colour picture among its images. */
    if (count <= page->shape.dim[PLANES])
        return true;
    const uint64_t size = (uint64_t)samples * tu_dtype_size(page->dtype);
    const uint64_t start = file->lib.TIFFGetStrileOffset(file->tiff, 0);
    const uint64_t directory = file->lib.TIFFCurrentDirOffset(file->tiff);
    /* Where the directory lies among those pages, the description is stale. */
    if (directory >= start && (directory - start) / size < (uint64_t)count)
        return true;
    pages->count = count;
    pages->are_listed = false;
    return (start <= file->bytes.size && page->bits % 8 == 0 &&
            (uint64_t)count <= (file->bytes.size - start) / size) ||
           tu_fail("the TIFF file is cut short: it describes %" PRId64 " pages", count);
}

bool tu_tiff_find_pages(tu_bytes bytes, tu_tiff_pages *pages)
{
    tu_tiff *file = tu_tiff_open(bytes);
    const uint32_t directories = file ? file->lib.TIFFNumberOfDirectories(file->tiff) : 0;
    if (!file || !tu_tiff_check(file, directories > 0))
        return false;
    const hints told = read_hints(file);
    *pages = (tu_tiff_pages){file, .count = directories == 1, .are_listed = true};
    if (directories > 1 && !(count_pages(pages, directories) && (is_page(file) || next_page(file))))
        return false;
    if (!told.axes || !tu_tiff_read_layout(file, &pages->page))
        return false;
    tu_shape all = pages->page.shape;
    all.dim[PAGES] = pages->odd_page ? 1 : pages->count;
    if (!tu_tiff_is_plausible(file, &all, pages->page.dtype) ||
        (directories == 1 && tu_tiff_tag(file, TIFFTAG_COMPRESSION) == COMPRESSION_NONE &&
         !count_unlisted_pages(pages, &told)))
        return false;
    all.dim[PAGES] = pages->count;
    pages->has_shape = told.has_shape && !pages->odd_page && shape_fits(&told.shape, &all);
    pages->shape = told.shape;
    pages->axes = pages->has_shape ? told.axes : "";
    return true;
}

static tu_tensor *read_unlisted_pages(const tu_tiff *file, tu_dtype dtype, const tu_shape *shape,
                                      tu_buffer *home)
{
    const unsigned char *start = file->bytes.data + file->lib.TIFFGetStrileOffset(file->tiff, 0);
    tu_tensor *all = home ? tu_tensor_over(home, start, dtype, tu_dtype_size(dtype), shape)
                          : tu_tensor_from(dtype, shape, start);
    return file->lib.TIFFIsByteSwapped(file->tiff)
               ? tu_swap_bytes(all, tu_dtype_size(tu_real_dtype(dtype)))
               : all;
}

tu_tensor *tu_tiff_read_pages(const tu_tiff_pages *pages, int64_t count, tu_buffer *home)
{
    tu_tiff_layout page = pages->page;
    page.shape.dim[PAGES] = count;
    if (!pages->are_listed && count > 1)
        return read_unlisted_pages(pages->file, page.dtype, &page.shape, home);
    tu_tensor *all = tu_tensor_new(page.dtype, &page.shape);
    for (int64_t number = 0; all && number < count; number++) {
        TU_SCOPE;
        if (number > 0 && !(next_page(pages->file) && tu_tiff_read_layout(pages->file, &page)))
            return NULL;
        const tu_tensor *out = tu_tensor_row(all, number);
        if (!out || !tu_tiff_read_page(pages->file, &page, out))
            return NULL;
    }
    return all;
}

tu_tensor *tu_tiff_interleave(const tu_tensor *stored)
{
    if (!stored)
        return NULL;
    const int64_t *dim = stored->shape.dim;
    const int order[AXES] = {PAGES, HEIGHT, WIDTH, SAMPLES, PLANES};
    return tu_tensor_view(
        tu_tensor_permute(stored, order), 0,
        TU_SHAPE(dim[PAGES], dim[HEIGHT], dim[WIDTH], dim[PLANES] * dim[SAMPLES]));
}

/* Without an axis of pages or of channels where there is only one. */
static tu_tensor *squeezed(const tu_tensor *pages)
{
    if (!pages)
        return NULL;
    tu_shape shape = pages->shape;
    if (shape.dim[3] == 1)
        tu_shape_remove(&shape, 3);
    if (shape.dim[0] == 1)
        tu_shape_remove(&shape, 0);
    return tu_tensor_view(pages, 0, &shape);
}

static tu_record *record_of(const tu_tiff_pages *pages, tu_buffer *home)
{
    if (pages->odd_page)
        return tu_fail_null("TIFF page %" PRId64 " differs from the first in size or type, so "
                            "the pages make no tensor",
                            pages->odd_page);
    const tu_tensor *stored = tu_tiff_read_pages(pages, pages->count, home);
    return tu_record_bare(pages->has_shape ? tu_tensor_view(stored, 0, &pages->shape)
                                           : squeezed(tu_tiff_interleave(stored)));
}

static bool matches(tu_bytes head)
{
    return tu_starts_with(head, "II*\0", 4) || tu_starts_with(head, "MM\0*", 4) ||
           tu_starts_with(head, "II+\0", 4) || tu_starts_with(head, "MM\0+", 4);
}

/* Files that are joined give a record each. The reader's state is the bytes that are left. */
static bool read_record(tu_reader *reader, tu_record **record)
{
    TU_SCOPE;
    if (!reader->state && !(reader->state = tu_retain(tu_input_take_rest(reader->input))))
        return false;
    const tu_tensor *bytes = tu_adopt(reader->state);
    reader->state = NULL;
    if (!bytes || bytes->count == 0)
        return bytes;
    tu_tiff_pages pages;
    if (!tu_tiff_find_pages(tu_tensor_bytes(bytes), &pages))
        return false;
    const tu_bytes rest = tu_tiff_what_follows(&pages);
    if (!matches(rest) && !tu_image_refuse_another(rest, TU_IMAGE_TIFF, "TIFF"))
        return false;
    const int64_t left = matches(rest) ? (int64_t)rest.size : 0;
    reader->state = tu_retain(tu_tensor_rows(bytes, (tu_range){bytes->count - left, bytes->count}));
    reader->can_resume = reader->state;
    *record = reader->state ? tu_escape(record_of(&pages, bytes->buffer)) : NULL;
    return *record;
}

const tu_format tu_tiff_format = {
    .names = "tif|tiff",
    .matches = matches,
    .read = read_record,
    .write = tu_tiff_write,
};
