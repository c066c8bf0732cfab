/* Divides a TIFF file's pages into series: as OME, ImageJ or tifffile describe them, if that is
 * true of the pages, and else as they lie. */
#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "core/element.h"
#include "format/image/tiff_series.h"
#include "format/volume/imagej.h"
#include "format/volume/ome_tiff.h"

static void destroy(void *object)
{
    tu_tiff_contents *contents = object;
    for (size_t i = 0; i < contents->series.count; i++)
        tu_release(contents->series.items[i]);
    free(contents->series.items);
}

/* Pages first and channels last, each only where there are several. */
static tu_tiff_series *as_it_lies(tu_tiff_series *series)
{
    if (!series)
        return NULL;
    series->shape = series->page.shape;
    series->shape.dim[PAGES] = series->count;
    for (int axis = SAMPLES; axis >= PAGES; axis--) {
        if (axis != HEIGHT && axis != WIDTH && series->shape.dim[axis] == 1)
            tu_shape_remove(&series->shape, axis);
    }
    series->has_planes_last = series->page.shape.dim[PLANES] > 1;
    return series;
}

/* tifffile's arrays */

static void read_letters(const char *axes, tu_space *space)
{
    static const char theirs[] = "STZCYX";
    static const char ours[] = "ctdchw";
    if (strlen(axes) != (size_t)space->rank)
        return;
    memset(space->layout, 'n', (size_t)space->rank);
    for (int i = 0; theirs[i]; i++) {
        for (int axis = 0; axis < space->rank; axis++) {
            if (toupper((unsigned char)axes[axis]) == theirs[i] && !strchr(space->layout, ours[i]))
                space->layout[axis] = ours[i];
        }
    }
    if (strspn(space->layout, "n") == (size_t)space->rank)
        memset(space->layout, 0, sizeof space->layout);
}

static tu_space space_told(const tu_tiff_shaped *told)
{
    tu_space space = tu_space_unknown(told->shape.rank);
    read_letters(told->axes, &space);
    const tu_tensor *spacing = tu_record_get(told->json, "spacing");
    if (!spacing || spacing->dtype == TU_TEXT ||
        !tu_shape_equal(&spacing->shape, TU_SHAPE(space.rank)))
        return space;
    for (int axis = 0; axis < space.rank; axis++) {
        const double step = tu_real_at(spacing, axis);
        space.spacing[axis] = isfinite(step) && step > 0 ? step : NAN;
    }
    const tu_tensor *unit = tu_record_get(told->json, "unit");
    const char *name =
        unit && unit->dtype == TU_TEXT && unit->count == 1 ? tu_string_at(unit, 0) : NULL;
    if (name && tu_unit_spelling(name))
        name = tu_unit_spelling(name);
    if (name && strlen(name) <= TU_LONGEST_UNIT)
        memcpy(space.unit, name, strlen(name));
    return space;
}

static tu_tiff_series *as_told(tu_tiff_series *series, const tu_tiff_shaped *told)
{
    if (series) {
        series->shape = told->shape;
        series->space = space_told(told);
    }
    return series;
}

/* Pages that follow each other and make a series. */
typedef struct {
    size_t first; /* A directory's number. */
    int64_t listed;
    int64_t count;
    bool is_told;
} page_run;

typedef TU_ARRAY(page_run) run_list;

/* Moves past at most so many pages that are like the one at `*at`, and counts them. */
static int64_t pass_alike(const tu_tiff_index *index, size_t *at, int64_t most)
{
    const tu_tiff_layout *first = tu_tiff_layout_at(index, *at);
    int64_t count = 0;
    for (; count < most && *at < index->directories.count &&
           tu_tiff_are_alike(first, tu_tiff_layout_at(index, *at));
         count++)
        *at = tu_tiff_next_page(index, *at + 1);
    return count;
}

/* Whether so many pages lie end to end after this one's start, before the next directory. */
static bool has_unlisted(const tu_tiff_index *index, size_t number, int64_t count)
{
    const tu_tiff_directory *own = &index->directories.items[number];
    const uint64_t end =
        number + 1 < index->directories.count ? own[1].offset : index->source->bytes.size;
    return own->offset < own->pixels && own->pixels < end &&
           count <=
               (int64_t)(end - own->pixels) / tu_tiff_page_size(tu_tiff_layout_at(index, number));
}

/* Moves past the array whose first page is at `*at`. False if none starts there. */
static bool pass_array(const tu_tiff_index *index, size_t *at, page_run *run)
{
    TU_SCOPE;
    const tu_tiff_shaped told = tu_tiff_shaped_at(index, *at);
    const tu_tiff_layout *page = tu_tiff_layout_at(index, *at);
    int axis_of[AXES];
    if (!told.json || !tu_tiff_is_plausible(page, &page->shape, index->source->bytes.size) ||
        !tu_tiff_ends_with_page(&told.shape, page, axis_of))
        return false;
    const int64_t count = tu_shape_product(&told.shape, 0, axis_of[PAGES] + 1);
    *run = (page_run){*at, told.is_truncated && has_unlisted(index, *at, count) ? 1 : count, count,
                      true};
    return count > 0 && pass_alike(index, at, run->listed) == run->listed;
}

/* Leaves the list empty unless every page is in one. */
static bool find_arrays(const tu_tiff_index *index, run_list *runs)
{
    for (size_t at = tu_tiff_next_page(index, 0); at < index->directories.count;) {
        page_run run;
        if (!pass_array(index, &at, &run)) {
            runs->count = 0;
            return true;
        }
        if (!tu_array_push(runs, run))
            return false;
    }
    return true;
}

/* Pages that nothing describes */

static bool find_alike(const tu_tiff_index *index, run_list *runs)
{
    for (size_t at = tu_tiff_next_page(index, 0); at < index->directories.count;) {
        page_run run = {at};
        run.count = run.listed = pass_alike(index, &at, INT64_MAX);
        if (!tu_array_push(runs, run))
            return false;
    }
    return true;
}

/* Slide scanners do not mark the smaller copies of a tiled picture as such. */
static bool is_pyramid(const tu_tiff_index *index, const run_list *runs)
{
    const tu_tiff_layout *full = tu_tiff_layout_at(index, runs->items[0].first);
    const int64_t *all = full->shape.dim;
    for (size_t i = 1; i < runs->count; i++) {
        const tu_tiff_layout *level = tu_tiff_layout_at(index, runs->items[i].first);
        const int64_t *dim = level->shape.dim;
        const double down = (double)dim[HEIGHT] / (double)all[HEIGHT];
        const double across = (double)dim[WIDTH] / (double)all[WIDTH];
        if (runs->items[i].count > 1 || level->dtype != full->dtype ||
            dim[SAMPLES] != all[SAMPLES] || down >= 1 ||
            fabs(down - across) * (double)tu_min(all[HEIGHT], all[WIDTH]) > 2)
            return false;
    }
    return full->is_tiled && runs->items[0].count == 1 && runs->count > 2;
}

static bool add_run(tu_tiff_contents *contents, const tu_tiff_index *index, const page_run *run)
{
    TU_SCOPE;
    tu_tiff_series *series = tu_tiff_series_new();
    for (size_t at = run->first; series && series->count < run->listed;
         at = tu_tiff_next_page(index, at + 1)) {
        if (!tu_tiff_series_add(series, index, at))
            return false;
    }
    if (!series)
        return false;
    series->count = run->count;
    const tu_tiff_shaped told = tu_tiff_shaped_at(index, run->first);
    return tu_tiff_contents_add(contents, run->is_told && told.json ? as_told(series, &told)
                                                                    : as_it_lies(series));
}

static const char *name_of_run(const tu_tiff_index *index, const page_run *run)
{
    const tu_record *json = run->is_told ? tu_tiff_shaped_at(index, run->first).json : NULL;
    const tu_tensor *name = json ? tu_record_get(json, "name") : NULL;
    return name && name->count == 1 ? tu_string_at(name, 0) : NULL;
}

static bool add_runs(tu_tiff_contents *contents, const tu_tiff_index *index, const run_list *runs,
                     const char *member)
{
    if (!member) {
        for (size_t i = 0; i < runs->count; i++) {
            if (!add_run(contents, index, &runs->items[i]))
                return false;
        }
        return true;
    }
    const char **names = tu_alloc(runs->count, sizeof *names);
    for (size_t i = 0; names && i < runs->count; i++)
        names[i] = name_of_run(index, &runs->items[i]);
    size_t chosen = 0;
    return names && tu_tiff_choose(member, names, runs->count, &chosen) &&
           add_run(contents, index, &runs->items[chosen]);
}

static bool refuse_odd_page(const tu_tiff_pages *pages)
{
    return tu_fail("TIFF page %" PRId64
                   " differs from the first in size or type, so the pages make "
                   "no tensor; FILE:0 reads those before it, and FILE:1 the next that are alike",
                   pages->odd_page);
}

static bool add_only_series(tu_tiff_contents *contents, const tu_tiff_pages *pages,
                            const char *member)
{
    const page_run all = {.is_told = pages->has_shape};
    const char *name = member ? name_of_run(pages->index, &all) : NULL;
    tu_tiff_series *series = tu_tiff_series_of_all(pages);
    if (!series || (member && !tu_tiff_choose(member, &name, 1, &(size_t){0})))
        return false;
    if (pages->has_shape) {
        const tu_tiff_shaped told = tu_tiff_shaped_at(pages->index, 0);
        return told.json && tu_tiff_contents_add(contents, as_told(series, &told));
    }
    return tu_imagej_describe(series, pages) &&
           tu_tiff_contents_add(contents, series->shape.rank ? series : as_it_lies(series));
}

static bool add_series(tu_tiff_contents *contents, const tu_tiff_pages *pages, const char *member)
{
    run_list runs = {0};
    TU_SCOPE;
    if (!tu_array_scoped(&runs) ||
        (pages->index->directories.count > 1 && !find_arrays(pages->index, &runs)))
        return false;
    if (runs.count > 0)
        return add_runs(contents, pages->index, &runs, member);
    if (!pages->odd_page)
        return add_only_series(contents, pages, member);
    if (!find_alike(pages->index, &runs) || runs.count == 0)
        return false;
    if (member)
        return add_runs(contents, pages->index, &runs, member);
    return is_pyramid(pages->index, &runs) ? add_run(contents, pages->index, &runs.items[0])
                                           : refuse_odd_page(pages);
}

tu_tiff_contents *tu_tiff_find_series(const tu_tiff_pages *pages, const char *path,
                                      const char *member)
{
    tu_tiff_contents *contents = tu_object_new(sizeof *contents, destroy);
    if (!contents)
        return NULL;
    TU_SCOPE;
    if (member && strcmp(member, TU_TIFF_ALL_PAGES) == 0)
        return (pages->odd_page
                    ? refuse_odd_page(pages)
                    : tu_tiff_contents_add(contents, as_it_lies(tu_tiff_series_of_all(pages))))
                   ? contents
                   : NULL;
    return tu_ome_find_series(contents, pages, path, member) &&
                   (contents->is_ome || add_series(contents, pages, member))
               ? contents
               : NULL;
}
