/* A TIFF file's pages. Their samples are gathered as they are stored, in the shape
 * pages, planes, H, W, samples; one of planes and samples is 1. */
#ifndef TU_FORMAT_IMAGE_TIFF_PAGES_H
#define TU_FORMAT_IMAGE_TIFF_PAGES_H

#include "format/image/tiff_file.h"

enum { PAGES, PLANES, HEIGHT, WIDTH, SAMPLES, AXES };

/* One page (tiff_page.c) */

typedef struct {
    tu_shape shape;
    tu_dtype dtype;
    int bits;
    int compression;
    bool needs_colours; /* Only libtiff's RGBA reader makes RGB of it, and only of all. */
    bool is_xyz;
    bool is_tiled;
    int64_t block_height; /* Of a strip or a tile. */
    int64_t block_width;
} tu_tiff_layout;

static inline int64_t tu_tiff_page_size(const tu_tiff_layout *page)
{
    return tu_shape_product(&page->shape, PLANES, AXES) * (int64_t)tu_dtype_size(page->dtype);
}

static inline bool tu_tiff_are_alike(const tu_tiff_layout *a, const tu_tiff_layout *b)
{
    return a->dtype == b->dtype && tu_shape_equal(&a->shape, &b->shape);
}

/* A part of a plane, and where its rows go. */
typedef struct {
    int64_t plane;
    tu_range rows;
    tu_range columns;
    unsigned char *to;
    int64_t row_size;
} tu_tiff_region;

/* These are about the file's present directory. */
bool tu_tiff_read_layout(const tu_tiff *file, tu_tiff_layout *page);
bool tu_tiff_read_page(tu_tiff *file, const tu_tiff_layout *page, void *to);
bool tu_tiff_read_region(tu_tiff *file, const tu_tiff_layout *page, const tu_tiff_region *part);

/* The first row of a strip, or the one after the last that was read. */
bool tu_tiff_read_row(tu_tiff *file, const tu_tiff_layout *page, int64_t plane, int64_t y,
                      void *to);

/* Fails if a file of this size is too small to hold so much, packed as the page is. */
bool tu_tiff_is_plausible(const tu_tiff_layout *page, const tu_shape *shape, size_t file_size);

/* The directories (tiff_index.c) */

typedef struct {
    uint64_t offset;
    uint64_t pixels; /* Where its samples lie, if plain and end to end; else 0. */
    int64_t layout;  /* Among the index's; -1 for a thumbnail that cannot be read. */
    int64_t json;    /* Where its description is among the index's, if in JSON; else -1. */
    bool is_page;    /* Not a thumbnail or a mask. */
    bool is_cut_short;
} tu_tiff_directory;

/* A counted object. */
typedef struct {
    tu_object object;
    tu_tiff_source *source;
    TU_ARRAY(tu_tiff_directory) directories;
    TU_ARRAY(tu_tiff_layout) layouts;
    tu_text *descriptions;
} tu_tiff_index;

/* The file must be at its first directory, and stays there. Gives NULL for NULL. */
tu_tiff_index *tu_tiff_index_of(tu_tiff *file);

static inline const tu_tiff_layout *tu_tiff_layout_at(const tu_tiff_index *index, size_t number)
{
    return &index->layouts.items[index->directories.items[number].layout];
}

/* The first directory from this one on that is a page; their count if there is none. */
size_t tu_tiff_next_page(const tu_tiff_index *index, size_t number);

/* All pages (tiff_pages.c) */

/* The description that Python's tifffile gives the first page of an array. It may be stale, as
 * programs copy it when they change the picture. */
typedef struct {
    const tu_record *json; /* NULL if the directory has no such description. */
    tu_shape shape;
    const char *axes; /* tifffile's letters, or "". */
    bool is_truncated;
} tu_tiff_shaped;

tu_tiff_shaped tu_tiff_shaped_at(const tu_tiff_index *index, size_t number);

/* Whether it ends with a page's axes, leaving aside those of size 1. If so, `axis_of` tells where
 * each of those is, or -1. */
bool tu_tiff_ends_with_page(const tu_shape *shape, const tu_tiff_layout *page, int axis_of[AXES]);

typedef struct {
    tu_tiff *file; /* At its first page. */
    tu_tiff_index *index;
    const char *description; /* Of the first directory. */
    tu_tiff_layout page;     /* The first. */
    int64_t count;
    int64_t odd_page;     /* From 1, the first that differs in size or type; else 0. */
    uint64_t unlisted_at; /* If there is one directory for all pages: where they lie end to end. */
    bool has_shape;       /* tifffile's, which fits the pages. */
    tu_shape shape;
    const char *axes; /* tifffile's letters for that shape, or "". */
} tu_tiff_pages;

/* Fails for NULL. */
bool tu_tiff_find_pages(tu_tiff_source *source, tu_tiff_pages *pages);

/* Reads the first `count`. The file is then at the last of them. */
tu_tensor *tu_tiff_read_pages(const tu_tiff_pages *pages, int64_t count);

/* The file's own bytes (tiff_end.c) */

/* How many values a tag of the first directory has, even one that libtiff does not know. */
int64_t tu_tiff_count_values(tu_tiff_source *source, uint32_t tag);

/* Their bytes, in the file's order. */
tu_bytes tu_tiff_tag_bytes(tu_tiff_source *source, uint32_t tag);

/* One over a fraction of the first directory, which libtiff rounds to a float; NaN if absent. */
double tu_tiff_inverse_rational(tu_tiff_source *source, uint32_t tag);

/* The bytes after the file's own; from the next picture on, if one is joined to it. */
tu_bytes tu_tiff_what_follows(const tu_tiff_pages *pages);

#endif
