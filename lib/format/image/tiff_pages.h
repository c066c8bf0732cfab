/* A TIFF file's pages. Their samples are gathered as they are stored, in the shape
 * pages, planes, H, W, samples; one of planes and samples is 1. */
#ifndef TU_FORMAT_IMAGE_TIFF_PAGES_H
#define TU_FORMAT_IMAGE_TIFF_PAGES_H

#include "format/image/tiff_file.h"

enum { PAGES, PLANES, HEIGHT, WIDTH, SAMPLES, AXES };

typedef struct {
    tu_shape shape;
    tu_dtype dtype;
    int bits;
    bool needs_colours; /* Only libtiff's RGBA reader makes RGB of it. */
    bool is_xyz;
} tu_tiff_layout;

/* What the directories and the description tell. */
typedef struct {
    tu_tiff *file;       /* At its first page. */
    tu_tiff_layout page; /* The first. */
    int64_t count;
    int64_t odd_page; /* From 1, the first that differs in size or type; else 0. */
    bool are_listed;  /* Else there is one directory, and all pages lie end to end. */
    bool has_shape;   /* tifffile's, which fits the pages. */
    tu_shape shape;
    const char *axes; /* tifffile's letters for that shape, or "". */
} tu_tiff_pages;

bool tu_tiff_find_pages(tu_bytes bytes, tu_tiff_pages *pages);

/* How many values a tag of the first directory has, even one that libtiff does not know. */
int64_t tu_tiff_count_values(tu_bytes file, uint32_t tag);

/* The bytes after the file's own; from the next picture on, if one is joined to it. */
tu_bytes tu_tiff_what_follows(const tu_tiff_pages *pages);

/* Reads the first `count`. The file is then at the last of them. `home` is the buffer that holds
 * the file, for the result to share, or NULL. */
tu_tensor *tu_tiff_read_pages(const tu_tiff_pages *pages, int64_t count, tu_buffer *home);

/* Makes pages, H, W, C of those. Gives NULL for NULL. */
tu_tensor *tu_tiff_interleave(const tu_tensor *stored);

/* One page, whose layout is that of the file's present directory. */
bool tu_tiff_read_layout(const tu_tiff *file, tu_tiff_layout *page);
bool tu_tiff_read_page(tu_tiff *file, const tu_tiff_layout *page, const tu_tensor *out);

/* Fails if the file is too small to hold so much. */
bool tu_tiff_is_plausible(const tu_tiff *file, const tu_shape *shape, tu_dtype dtype);

#endif
