#include "format/image/tiff_series.h"

#include <math.h>
#include <stdlib.h>

static void destroy(void *object)
{
    tu_tiff_series *series = object;
    for (size_t i = 0; i < series->places.count; i++)
        tu_release(series->places.items[i].source);
    free(series->places.items);
}

tu_tiff_series *tu_tiff_series_new(void)
{
    tu_tiff_series *series = tu_object_new(sizeof *series, destroy);
    if (series)
        series->space = tu_space_unknown(0);
    return series;
}

bool tu_tiff_series_add(tu_tiff_series *series, const tu_tiff_index *index, size_t number)
{
    const tu_tiff_directory *directory = &index->directories.items[number];
    if (directory->layout < 0)
        return tu_fail("TIFF page %zu is of a kind that is not supported", number + 1);
    if (directory->is_cut_short)
        return tu_fail("the TIFF file is cut short");
    const tu_tiff_layout *page = tu_tiff_layout_at(index, number);
    tu_tiff_layout *all = &series->page;
    if (series->count++ == 0)
        *all = *page;
    if (!tu_tiff_are_alike(all, page))
        return tu_fail("TIFF page %zu differs from others of its series in size or type",
                       number + 1);
    all->block_height = tu_max(all->block_height, page->block_height);
    all->block_width = tu_max(all->block_width, page->block_width);
    all->needs_colours |= page->needs_colours;
    series->has_tiles |= page->is_tiled;
    const size_t count = series->places.count;
    if (count > 0 && series->places.items[count - 1].source != index->source)
        series->in_last_file = 0;
    tu_shape in_file = page->shape;
    in_file.dim[PAGES] = ++series->in_last_file;
    return tu_tiff_is_plausible(page, &in_file, index->source->bytes.size) &&
           tu_array_push(&series->places, (tu_tiff_place){tu_retain(index->source),
                                                          directory->offset, directory->pixels});
}

tu_tiff_series *tu_tiff_series_of_all(const tu_tiff_pages *pages)
{
    const tu_tiff_index *index = pages->index;
    tu_tiff_series *series = tu_tiff_series_new();
    for (size_t at = tu_tiff_next_page(index, 0); series && at < index->directories.count;
         at = tu_tiff_next_page(index, at + 1)) {
        if (!tu_tiff_series_add(series, index, at))
            return NULL;
    }
    if (series && pages->unlisted_at) {
        series->count = pages->count;
        series->places.items[0].pixels = pages->unlisted_at;
    }
    return series;
}

/* NaN if the unit is unknown. */
static double seconds_in(const char *unit)
{
    static const struct {
        const char *names;
        double seconds;
    } units[] = {
        {"s|sec|second|seconds", 1},
        {"ms|msec|millisecond|milliseconds", 1e-3},
        {"us|usec|\xC2\xB5s|\xCE\xBCs|\xC2\xB5sec|microsecond|microseconds", 1e-6},
        {"ns|nsec", 1e-9},
        {"ps", 1e-12},
        {"fs", 1e-15},
        {"min|minute|minutes", 60},
        {"h|hr|hour|hours", 3600},
        {"d|day|days", 86400},
    };
    for (size_t i = 0; unit && i < TU_COUNT(units); i++) {
        if (tu_choice_index(units[i].names, unit) >= 0)
            return units[i].seconds;
    }
    return unit ? NAN : 1;
}

/* Rounded as a decimal, so that 325 nm are .325 um. */
static double scaled(double step, double factor)
{
    char text[32];
    snprintf(text, sizeof text, "%.15g", step * factor);
    return factor == 1 ? step : strtod(text, NULL);
}

static const char *our_unit(const char *unit)
{
    if (!unit || tu_choice_index("pixel|pixels|reference frame", unit) >= 0)
        return "";
    return tu_unit_spelling(unit) ? tu_unit_spelling(unit) : unit;
}

/* NaN where it cannot be told in that unit. */
static double step_in(const tu_tiff_axis *axis, const char *unit)
{
    const char *own = our_unit(axis->unit);
    double step = NAN;
    if (axis->letter == 't')
        step = scaled(axis->step, seconds_in(axis->unit));
    else if (tu_is_spatial_letter(axis->letter))
        step = scaled(axis->step,
                      strcmp(own, unit) == 0 ? 1 : tu_unit_metres(own) / tu_unit_metres(unit));
    return isfinite(step) && step > 0 ? step : NAN;
}

static void add_axis(tu_tiff_series *series, const tu_tiff_axis *axis, const char *unit)
{
    if (axis->size == 1 && axis->letter != 'h' && axis->letter != 'w')
        return;
    const int at = series->shape.rank++;
    series->shape.dim[at] = axis->size;
    series->space.rank++;
    /* Of channels and colour samples, the samples are c. */
    const int earlier = axis->letter == 'c' ? tu_space_axis(&series->space, 'c') : -1;
    if (earlier >= 0)
        series->space.layout[earlier] = 'n';
    series->space.layout[at] = axis->letter;
    series->space.spacing[at] = step_in(axis, unit);
    if (tu_is_spatial_letter(axis->letter) && !isnan(series->space.spacing[at]) &&
        strlen(unit) <= TU_LONGEST_UNIT)
        memcpy(series->space.unit, unit, strlen(unit));
}

void tu_tiff_series_describe(tu_tiff_series *series, const tu_tiff_axis *axes, int count)
{
    const int64_t *dim = series->page.shape.dim;
    const char *unit = "";
    for (int i = 0; i < count; i++) {
        if (tu_is_spatial_letter(axes[i].letter) && axes[i].step > 0)
            unit = our_unit(axes[i].unit);
    }
    for (int i = 0; i < count; i++) {
        if (axes[i].letter == 'h')
            add_axis(series, &(tu_tiff_axis){'c', dim[PLANES]}, unit);
        add_axis(series, &axes[i], unit);
    }
    add_axis(series, &(tu_tiff_axis){'c', dim[SAMPLES]}, unit);
}

bool tu_tiff_contents_add(tu_tiff_contents *contents, tu_tiff_series *series)
{
    return series && tu_array_push(&contents->series, tu_retain(series));
}

bool tu_tiff_choose(const char *member, const char *const *names, size_t count, size_t *chosen)
{
    enum { MOST_LISTED = 8 };
    size_t matches = 0;
    for (size_t i = 0; i < count; i++) {
        if (names[i] && strcmp(names[i], member) == 0 && matches++ == 0)
            *chosen = i;
    }
    int64_t number = 0;
    if (matches == 0 && tu_parse_int(member, &number) && number >= 0 && (size_t)number < count) {
        *chosen = (size_t)number;
        return true;
    }
    if (matches > 0)
        return matches == 1 ||
               tu_fail("%zu series are named '%s'; choose by number, from 0", matches, member);
    tu_text *list = tu_text_new();
    for (size_t i = 0; list && i < count && i < MOST_LISTED; i++) {
        tu_text_printf(list, "%s%zu", i ? ", " : "", i);
        if (names[i] && *names[i])
            tu_text_printf(list, " (%.60s)", names[i]);
    }
    return list && tu_text_string(list) &&
           tu_fail("there is no series '%s'; the file has %zu: %s%s", member, count,
                   tu_text_string(list), count > MOST_LISTED ? ", ..." : "");
}
