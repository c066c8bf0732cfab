/* The metadata of OME-Zarr, from 0.1 to 0.5. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "core/element.h"
#include "format/volume/zarr/axes.h"

static const char usual_layout[] = "tcdhw";

const tu_tree *tu_ome_metadata(const tu_zarr_node *group)
{
    const tu_tree *own = tu_tree_get(group->attributes, "ome");
    return own ? own : group->attributes;
}

const tu_tree *tu_ome_image(const tu_zarr_node *group)
{
    const tu_tree *image = tu_zarr_item(tu_tree_get(tu_ome_metadata(group), "multiscales"), 0);
    return !group->is_array && tu_ome_levels(image) > 0 ? image : NULL;
}

bool tu_ome_has_series(const tu_zarr_node *group)
{
    const tu_tree *metadata = tu_ome_metadata(group);
    return !group->is_array && tu_tree_get(metadata, "bioformats2raw.layout") &&
           !tu_tree_get(metadata, "plate");
}

size_t tu_ome_levels(const tu_tree *image)
{
    const tu_tree *levels = tu_tree_get(image, "datasets");
    return levels && levels->kind == TU_TREE_LIST ? levels->count : 0;
}

const char *tu_ome_level_folder(const tu_zarr_node *group, size_t level)
{
    const char *path =
        tu_tree_text(tu_zarr_item(tu_tree_get(tu_ome_image(group), "datasets"), level), "path");
    return path ? tu_zarr_path_inside(group->folder, path)
                : tu_fail_null("level %zu of multiscales has no path", level);
}

static char letter_of(const tu_tree *axis)
{
    const char *name = axis->kind == TU_TREE_STRING ? axis->text : tu_tree_text(axis, "name");
    const char *type = tu_tree_text(axis, "type");
    const char named = tu_zarr_axis_letter(name ? name : "");
    switch (type ? tu_choice_index("time|channel|space", type) : -1) {
    case 0:
        return 't';
    case 1:
        return 'c';
    case 2:
        return tu_is_spatial_letter(named) ? named : '?';
    default:
        return named && !type ? named : 'n';
    }
}

/* Spatial axes with other names than ours go by their places. */
static void read_layout(const tu_tree *axes, tu_space *space)
{
    char layout[TU_MAX_RANK + 1] = "";
    if (!axes && space->rank == (int)strlen(usual_layout))
        memcpy(layout, usual_layout, sizeof usual_layout);
    const char *spatial = "whd";
    for (int axis = space->rank - 1; tu_zarr_is_list(axes, space->rank) && axis >= 0; axis--) {
        layout[axis] = letter_of(tu_zarr_item(axes, (size_t)axis));
        if (*spatial && layout[axis] == '?')
            layout[axis] = *spatial;
        spatial += *spatial && tu_is_spatial_letter(layout[axis]);
    }
    if (tu_is_layout(layout))
        memcpy(space->layout, layout, sizeof layout);
}

/* Multiplies by the scales of an image or a level, and tells whether it has any. */
static bool apply_scales(const tu_tree *owner, int rank, double *scale)
{
    bool found = false;
    TU_EACH_CHILD(step, tu_tree_get(owner, "coordinateTransformations"))
    {
        const tu_tree *factors = tu_tree_get(step, "scale");
        for (int axis = 0; tu_zarr_is_list(factors, rank) && axis < rank; axis++) {
            const tu_tree *factor = tu_zarr_item(factors, (size_t)axis);
            scale[axis] *= factor->kind == TU_TREE_NUMBER ? tu_decimal_real(factor->number) : NAN;
            found = true;
        }
    }
    return found;
}

static double seconds_in(const char *unit)
{
    static const double seconds[] = {1e-15, 1e-12, 1e-9, 1e-6, 1e-3, 1, 1, 60, 3600, 86400};
    const int found = tu_choice_index(
        "femtosecond|picosecond|nanosecond|microsecond|millisecond|second|s|minute|hour|day", unit);
    return found < 0 ? NAN : seconds[found];
}

static const char *unit_at(const tu_tree *axes, int axis)
{
    const char *unit = tu_tree_text(tu_zarr_item(axes, (size_t)axis), "unit");
    return unit && strlen(unit) <= TU_LONGEST_UNIT ? unit : "";
}

/* Lengths get the unit of the last axis that has one. A scale must be given, so mere ones without
 * a unit tell nothing. */
static void use_scales(const tu_tree *axes, const double *scale, tu_space *space)
{
    const char *unit = "";
    bool tells = false;
    for (int axis = 0; axis < space->rank; axis++) {
        if (tu_is_spatial_letter(space->layout[axis])) {
            unit = *unit_at(axes, axis) ? unit_at(axes, axis) : unit;
            tells |= *unit || scale[axis] != 1;
        }
    }
    for (int axis = 0; axis < space->rank; axis++) {
        const char *own = unit_at(axes, axis);
        double step = space->layout[axis] == 't' ? scale[axis] * seconds_in(own) : NAN;
        if (tells && tu_is_spatial_letter(space->layout[axis]))
            step = strcmp(own, unit) == 0
                       ? scale[axis]
                       : scale[axis] * (tu_unit_metres(own) / tu_unit_metres(unit));
        space->spacing[axis] = isfinite(step) && step > 0 ? step : NAN;
    }
    snprintf(space->unit, sizeof space->unit, "%s",
             tu_unit_spelling(unit) ? tu_unit_spelling(unit) : unit);
}

bool tu_ome_read_space(const tu_tree *image, const char *path, tu_space *space)
{
    TU_EACH_CHILD(level, tu_tree_get(image, "datasets"))
    {
        const char *own = tu_tree_text(level, "path");
        if (!path || !own || strcmp(own, path) != 0)
            continue;
        const tu_tree *axes = tu_tree_get(image, "axes");
        double scale[TU_MAX_RANK];
        for (int axis = 0; axis < TU_MAX_RANK; axis++)
            scale[axis] = 1;
        read_layout(axes, space);
        if (apply_scales(level, space->rank, scale)) {
            apply_scales(image, space->rank, scale);
            use_scales(axes, scale, space);
        }
        return true;
    }
    return false;
}

/* One axis of another kind may stand in place of the channels. */
bool tu_ome_order(const tu_space *space, int *order)
{
    if (!*space->layout)
        return tu_fail("OME-Zarr must know what the %d axes are; set the field layout, as with "
                       "tmath 'layout = \"dhw\"', or write plain .zarr",
                       space->rank);
    int count = 0;
    int spatial = 0;
    for (const char *at = tu_space_axis(space, 'c') < 0 ? "tndhw" : usual_layout; *at; at++) {
        if (tu_space_axis(space, *at) >= 0) {
            order[count++] = tu_space_axis(space, *at);
            spatial += tu_is_spatial_letter(*at);
        }
    }
    return (count == space->rank && spatial >= 2) ||
           tu_fail("OME-Zarr cannot hold the layout %s: it takes t, c or one n, and two or three "
                   "of d, h and w; write plain .zarr",
                   space->layout);
}

static void print_axis(tu_text *json, const tu_space *space, int axis)
{
    const char letter = space->layout[axis];
    const char *type = letter == 't'   ? "time"
                       : letter == 'c' ? "channel"
                       : letter == 'n' ? "sample"
                                       : "space";
    const char *unit = letter == 't'                  ? "second"
                       : tu_is_spatial_letter(letter) ? tu_unit_full_name(space->unit)
                                                      : NULL;
    tu_text_printf(json, "%s{\"name\":\"%s\",\"type\":\"%s\"", axis ? "," : "",
                   tu_zarr_axis_name(letter), type);
    if (unit && !isnan(space->spacing[axis]))
        tu_text_printf(json, ",\"unit\":\"%s\"", unit);
    tu_text_printf(json, "}");
}

void tu_ome_print_image(tu_text *json, const tu_space *space, int zarr_version)
{
    tu_tree_print_name(json, "multiscales");
    tu_text_printf(json, "[{%s\"name\":\"image\",\"axes\":[",
                   zarr_version == 2 ? "\"version\":\"0.4\"," : "");
    for (int axis = 0; axis < space->rank; axis++)
        print_axis(json, space, axis);
    tu_text_printf(json, "],\"datasets\":[{\"path\":\"0\",\"coordinateTransformations\":"
                         "[{\"type\":\"scale\",\"scale\":[");
    for (int axis = 0; axis < space->rank; axis++) {
        const double step = space->spacing[axis];
        tu_text_printf(json, "%s%s", axis ? "," : "",
                       tu_number_format(isnan(step) ? 1 : step, TU_F64).text);
    }
    tu_text_printf(json, "]}]}]}]");
}
