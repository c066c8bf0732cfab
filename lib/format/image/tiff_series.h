/* A series: pages that make one tensor, and what its axes mean. A TIFF file has one or more. */
#ifndef TU_FORMAT_IMAGE_TIFF_SERIES_H
#define TU_FORMAT_IMAGE_TIFF_SERIES_H

#include "core/space.h"
#include "format/image/tiff_pages.h"

/* The NAME of FILE:NAME that gives the pages as they lie, whatever is said of them. */
#define TU_TIFF_ALL_PAGES "pages"

typedef struct {
    tu_tiff_source *source;
    uint64_t directory;
    uint64_t pixels; /* As in tu_tiff_directory. */
} tu_tiff_place;

/* A counted object. */
typedef struct {
    tu_object object;
    tu_tiff_layout page; /* With the largest blocks that any has. */
    bool has_tiles;
    int64_t count;
    int64_t in_last_file;           /* How many of the last pages are. */
    TU_ARRAY(tu_tiff_place) places; /* One for each page, unless they have one directory. */
    tu_shape shape;                 /* Axes that count the pages, then a page's own. */
    tu_space space;
    bool has_planes_last; /* The tensor has them after H and W, which `shape` has not. */
} tu_tiff_series;

tu_tiff_series *tu_tiff_series_new(void);

/* Fails unless the directory's page is like the others. */
bool tu_tiff_series_add(tu_tiff_series *series, const tu_tiff_index *index, size_t number);

/* One of all the pages, which must be alike. It has no shape yet. */
tu_tiff_series *tu_tiff_series_of_all(const tu_tiff_pages *pages);

typedef struct {
    char letter; /* Ours. */
    int64_t size;
    double step;      /* Between positions, if it is positive. */
    const char *unit; /* Of that, as the file spells it; NULL for none. */
} tu_tiff_axis;

/* Gives a series its shape and space: these axes, which end with h and w, and a page's samples.
 * Those of size 1 are left out, except h and w. */
void tu_tiff_series_describe(tu_tiff_series *series, const tu_tiff_axis *axes, int count);

/* The series that are wanted of a file. A counted object. */
typedef struct {
    tu_object object;
    TU_ARRAY(tu_tiff_series *) series;
    bool is_ome;
    bool has_other_files;
} tu_tiff_contents;

bool tu_tiff_contents_add(tu_tiff_contents *contents, tu_tiff_series *series);

/* Which of these names, any of which may be NULL, the member is, by name or else by number. */
bool tu_tiff_choose(const char *member, const char *const *names, size_t count, size_t *chosen);

/* All series, or only the member. Both it and the file's path may be NULL. */
tu_tiff_contents *tu_tiff_find_series(const tu_tiff_pages *pages, const char *path,
                                      const char *member);

/* Its tensor, which is a stored one if it is large. `file` is NULL, or is open and free to use. */
tu_tensor *tu_tiff_series_tensor(tu_tiff_series *series, tu_tiff *file);

#endif
