/* Goes through a TIFF file's directories once, so that any page can then be reached at once. */
#include <stdlib.h>

#include "core/interrupt.h"
#include "format/image/tiff_pages.h"

static void destroy(void *object)
{
    tu_tiff_index *index = object;
    tu_release(index->source);
    tu_release(index->descriptions);
    free(index->directories.items);
    free(index->layouts.items);
}

/* Where the strips start, if they are just the samples, end to end; else 0. */
static uint64_t find_plain_pixels(const tu_tiff *file, const tu_tiff_layout *page)
{
    const int64_t *dim = page->shape.dim;
    int64_t size = 0;
    if (page->compression != COMPRESSION_NONE || page->is_tiled || page->needs_colours ||
        page->bits % 8 != 0 || page->block_height == 0 ||
        tu_tiff_tag(file, TIFFTAG_FILLORDER) == FILLORDER_LSB2MSB ||
        !tu_shape_bytes(&page->shape, page->bits / 8, &size) ||
        (size_t)size > file->source->bytes.size)
        return 0;
    const uint64_t start = file->lib.TIFFGetStrileOffset(file->tiff, 0);
    uint64_t end = start;
    uint32_t strip = 0;
    for (int64_t plane = 0; plane < dim[PLANES]; plane++) {
        for (int64_t y = 0; y < dim[HEIGHT]; y += page->block_height, strip++) {
            const int64_t rows = tu_min(page->block_height, dim[HEIGHT] - y);
            const uint64_t own = (uint64_t)(rows * dim[WIDTH] * dim[SAMPLES] * (page->bits / 8));
            if (file->lib.TIFFGetStrileOffset(file->tiff, strip) != end ||
                file->lib.TIFFGetStrileByteCount(file->tiff, strip) < own)
                return 0;
            end += own;
        }
    }
    return start < end && end <= file->source->bytes.size ? start : 0;
}

/* Of blocks that are not compressed, libtiff reads only what it needs. */
static bool reaches_past_end(const tu_tiff *file, const tu_tiff_layout *page)
{
    const size_t size = file->source->bytes.size;
    const uint32_t count =
        (page->is_tiled ? file->lib.TIFFNumberOfTiles : file->lib.TIFFNumberOfStrips)(file->tiff);
    for (uint32_t block = 0; block < count; block++) {
        const uint64_t at = file->lib.TIFFGetStrileOffset(file->tiff, block);
        if (at == 0)
            return false; /* It is sparse, and may claim any number of blocks. */
        if (at >= size || (page->compression != COMPRESSION_NONE &&
                           file->lib.TIFFGetStrileByteCount(file->tiff, block) > size - at))
            return true;
    }
    return false;
}

static bool is_last_layout(const tu_tiff_index *index, const tu_tiff_layout *page)
{
    const size_t count = index->layouts.count;
    const tu_tiff_layout *last = count ? &index->layouts.items[count - 1] : NULL;
    return last && tu_tiff_are_alike(last, page) && last->compression == page->compression &&
           last->needs_colours == page->needs_colours && last->is_tiled == page->is_tiled &&
           last->block_height == page->block_height && last->block_width == page->block_width;
}

static bool add_directory(tu_tiff_index *index, const tu_tiff *file, bool is_alone)
{
    const int64_t kind = tu_tiff_tag(file, TIFFTAG_SUBFILETYPE);
    tu_tiff_directory found = {file->lib.TIFFCurrentDirOffset(file->tiff), .layout = -1, .json = -1,
                               .is_page =
                                   is_alone || !(kind & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK))};
    tu_tiff_layout page;
    if (tu_tiff_read_layout(file, &page)) {
        if (!is_last_layout(index, &page) && !tu_array_push(&index->layouts, page))
            return false;
        found.layout = (int64_t)index->layouts.count - 1;
        found.pixels = find_plain_pixels(file, &page);
        found.is_cut_short = !found.pixels && reaches_past_end(file, &page);
    } else if (found.is_page) {
        return false;
    }
    /* Directories could all point at one long text. */
    const char *description = tu_tiff_description(file);
    if (*description == '{' && strstr(description, "\"shape\"") &&
        index->descriptions->length < index->source->bytes.size) {
        found.json = (int64_t)index->descriptions->length;
        tu_text_add(index->descriptions, description, strlen(description) + 1);
    }
    return tu_text_string(index->descriptions) && tu_array_push(&index->directories, found);
}

static bool add_later_directories(tu_tiff_index *index, uint32_t count)
{
    TU_SCOPE;
    tu_tiff *file = tu_tiff_open(index->source, TU_TIFF_AT_FIRST);
    for (uint32_t number = 1; file && number < count; number++) {
        if (!file->lib.TIFFReadDirectory(file->tiff))
            return tu_tiff_check(file, false);
        file->problem[0] = '\0';
        if (!add_directory(index, file, false) || !tu_interrupt_check())
            return false;
    }
    return file;
}

tu_tiff_index *tu_tiff_index_of(tu_tiff *file)
{
    const uint32_t count = file ? file->lib.TIFFNumberOfDirectories(file->tiff) : 0;
    tu_tiff_index *index =
        file && tu_tiff_check(file, count > 0) ? tu_object_new(sizeof *index, destroy) : NULL;
    if (!index || !(index->descriptions = tu_retain(tu_text_new())))
        return NULL;
    index->source = tu_retain(file->source);
    return add_directory(index, file, count == 1) &&
                   (count == 1 || add_later_directories(index, count))
               ? index
               : NULL;
}

size_t tu_tiff_next_page(const tu_tiff_index *index, size_t number)
{
    while (number < index->directories.count && !index->directories.items[number].is_page)
        number++;
    return number;
}
