/* Finds a TIFF file's pages, also those that have no directory. */
#include "format/image/tiff_pages.h"

#include <inttypes.h>

#include "core/element.h"
#include "format/text/json_text.h"
#include "format/volume/imagej.h"
#include "io/unicode.h"

tu_tiff_shaped tu_tiff_shaped_at(const tu_tiff_index *index, size_t number)
{
    tu_tiff_shaped told = {.axes = ""};
    const int64_t at = index->directories.items[number].json;
    const tu_record *json =
        at < 0 ? NULL : tu_json_parse(tu_string_bytes(index->descriptions->data + at));
    int64_t size = 0;
    if (!json || !tu_json_shape(tu_record_get(json, "shape"), &told.shape) ||
        !tu_shape_bytes(&told.shape, 1, &size))
        return told;
    const tu_tensor *axes = tu_record_get(json, "axes");
    const char *letters =
        axes && axes->dtype == TU_TEXT && axes->count == 1 ? tu_string_at(axes, 0) : NULL;
    told.json = json;
    told.axes = letters ? letters : "";
    told.is_truncated = tu_record_get(json, "truncated");
    return told;
}

bool tu_tiff_ends_with_page(const tu_shape *shape, const tu_tiff_layout *page, int axis_of[AXES])
{
    int axis = shape->rank - 1;
    for (int own = SAMPLES; own > PAGES; own--) {
        while (axis >= 0 && shape->dim[axis] == 1)
            axis--;
        axis_of[own] = page->shape.dim[own] == 1 ? -1 : axis;
        if (page->shape.dim[own] != 1 && (axis < 0 || shape->dim[axis--] != page->shape.dim[own]))
            return false;
    }
    axis_of[PAGES] = axis; /* The last of those that count pages. */
    return true;
}

static bool count_pages(tu_tiff_pages *pages)
{
    const tu_tiff_index *index = pages->index;
    const size_t first = tu_tiff_next_page(index, 0);
    if (first == index->directories.count)
        return tu_fail("the TIFF file has nothing but thumbnails");
    for (size_t at = first; at < index->directories.count; at = tu_tiff_next_page(index, at + 1)) {
        pages->count++;
        if (!pages->odd_page &&
            !tu_tiff_are_alike(tu_tiff_layout_at(index, at), tu_tiff_layout_at(index, first)))
            pages->odd_page = pages->count;
    }
    return tu_tiff_go_to(pages->file, index->directories.items[first].offset) &&
           tu_tiff_read_layout(pages->file, &pages->page);
}

/* ImageJ, MetaMorph and tifffile may give a large stack one directory, with all pages end to end.
 */
static bool count_unlisted_pages(tu_tiff_pages *pages, const tu_tiff_shaped *told)
{
    enum { METAMORPH_PLANES_TAG = 33629 }; /* It has a value for each. */
    const tu_tiff *file = pages->file;
    const tu_tiff_layout *page = &pages->page;
    const int64_t samples = tu_shape_product(&page->shape, 0, AXES);
    const int64_t count = told->is_truncated
                              ? tu_shape_product(&told->shape, 0, told->shape.rank) / samples
                              : tu_max(tu_imagej_count(pages->description),
                                       tu_tiff_count_values(file->source, METAMORPH_PLANES_TAG));
    /* ImageJ counts the planes of a colour picture among its images. */
    if (count <= page->shape.dim[PLANES])
        return true;
    const uint64_t size = (uint64_t)tu_tiff_page_size(page);
    const uint64_t start = file->lib.TIFFGetStrileOffset(file->tiff, 0);
    const uint64_t directory = file->lib.TIFFCurrentDirOffset(file->tiff);
    const size_t file_size = file->source->bytes.size;
    /* Where the directory lies among those pages, the description is stale. */
    if (directory >= start && (directory - start) / size < (uint64_t)count)
        return true;
    pages->count = count;
    pages->unlisted_at = start;
    return (start > 0 && start <= file_size && page->bits % 8 == 0 &&
            (uint64_t)count <= (file_size - start) / size) ||
           tu_fail("the TIFF file is cut short: it describes %" PRId64 " pages", count);
}

bool tu_tiff_find_pages(tu_tiff_source *source, tu_tiff_pages *pages)
{
    *pages = (tu_tiff_pages){tu_tiff_open(source, TU_TIFF_AT_FIRST)};
    if (!(pages->index = tu_tiff_index_of(pages->file)) ||
        !(pages->description = tu_sprintf("%s", tu_tiff_description(pages->file))) ||
        !count_pages(pages))
        return false;
    const tu_tiff_shaped told = tu_tiff_shaped_at(pages->index, 0);
    tu_shape all = pages->page.shape;
    all.dim[PAGES] = pages->odd_page ? 1 : pages->count;
    if (!tu_tiff_is_plausible(&pages->page, &all, source->bytes.size) ||
        (pages->index->directories.count == 1 && pages->page.compression == COMPRESSION_NONE &&
         !count_unlisted_pages(pages, &told)))
        return false;
    all.dim[PAGES] = pages->count;
    pages->has_shape =
        told.json && !pages->odd_page &&
        tu_tiff_ends_with_page(&told.shape, &pages->page, (int[AXES]){0}) &&
        tu_shape_product(&told.shape, 0, told.shape.rank) == tu_shape_product(&all, 0, AXES);
    pages->shape = told.shape;
    pages->axes = pages->has_shape ? told.axes : "";
    return true;
}

tu_tensor *tu_tiff_read_pages(const tu_tiff_pages *pages, int64_t count)
{
    const tu_tiff_index *index = pages->index;
    tu_tiff_layout page = pages->page;
    page.shape.dim[PAGES] = count;
    if (pages->unlisted_at && count > 1) {
        const unsigned char *data = index->source->bytes.data;
        tu_tensor *all = tu_tensor_from(page.dtype, &page.shape, data + pages->unlisted_at);
        return *data == 'M' ? tu_swapped_numbers(all) : all;
    }
    tu_tensor *all = tu_tensor_new(page.dtype, &page.shape);
    size_t at = tu_tiff_next_page(index, 0);
    for (int64_t number = 0; all && number < count;
         number++, at = tu_tiff_next_page(index, at + 1)) {
        if (number > 0 && !(tu_tiff_go_to(pages->file, index->directories.items[at].offset) &&
                            tu_tiff_read_layout(pages->file, &page)))
            return NULL;
        if (!tu_tiff_read_page(pages->file, &page,
                               (char *)all->data + number * tu_tiff_page_size(&page)))
            return NULL;
    }
    return all;
}
