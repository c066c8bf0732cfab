#include "format/volume/zarr/axes.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/element.h"
#include "io/paths.h"
#include "io/unicode.h"
#include "syntax/json_string.h"

static const struct {
    char letter;
    const char *name;
    const char *others;
} axes[] = {
    {'n', "n", "sample|batch"},          {'t', "t", "time"},
    {'c', "c", "channel|channels|band"}, {'d', "z", "d|depth"},
    {'h', "y", "h|height|lat|latitude"}, {'w', "x", "w|width|lon|longitude"},
};

const tu_tree *tu_zarr_dimension_names(const tu_zarr_node *array)
{
    const tu_tree *names = tu_tree_get(array->metadata, "dimension_names");
    return names ? names : tu_tree_get(array->attributes, "_ARRAY_DIMENSIONS");
}

char tu_zarr_axis_letter(const char *name)
{
    if (*name == 'n' && !name[1 + strspn(name + 1, "0123456789")])
        return 'n';
    for (size_t i = 0; i < TU_COUNT(axes); i++) {
        if (tu_is_any_of(name, axes[i].name) || tu_is_any_of(name, axes[i].others))
            return axes[i].letter;
    }
    return 0;
}

const char *tu_zarr_axis_name(char letter)
{
    size_t i = TU_COUNT(axes) - 1;
    while (i > 0 && axes[i].letter != letter)
        i--;
    return axes[i].name;
}

static void read_layout(const tu_tree *names, tu_space *space)
{
    char layout[TU_MAX_RANK + 1] = "";
    for (int axis = 0; tu_zarr_is_list(names, space->rank) && axis < space->rank; axis++)
        layout[axis] = tu_zarr_axis_letter(tu_zarr_item(names, (size_t)axis)->text);
    if (strlen(layout) == (size_t)space->rank && tu_is_layout(layout))
        memcpy(space->layout, layout, sizeof layout);
}

static double real_at(const tu_tree *list, int index)
{
    const tu_tree *item = tu_zarr_item(list, (size_t)index);
    return item && item->kind == TU_TREE_NUMBER ? tu_decimal_real(item->number) : NAN;
}

/* Others name attributes so too, but may count the axes otherwise. Ours have `layout`. */
static void read_attributes(const tu_tree *attributes, tu_space *space)
{
    const char *layout = tu_tree_text(attributes, "layout");
    if (!layout || (*layout && !(tu_is_layout(layout) && strlen(layout) == (size_t)space->rank)))
        return;
    if (*layout)
        snprintf(space->layout, sizeof space->layout, "%s", layout);
    const tu_tree *spacing = tu_tree_get(attributes, "spacing");
    for (int axis = 0; tu_zarr_is_list(spacing, space->rank) && axis < space->rank; axis++) {
        const double step = real_at(spacing, axis);
        space->spacing[axis] = isfinite(step) && step > 0 ? step : NAN;
    }
    const char *unit = tu_tree_text(attributes, "unit");
    if (unit && strlen(unit) <= TU_LONGEST_UNIT)
        snprintf(space->unit, sizeof space->unit, "%s", unit);
    const tu_tree *affine = tu_tree_get(attributes, "affine");
    space->has_affine = *layout && tu_zarr_is_list(affine, 4);
    for (int i = 0; space->has_affine && i < 16; i++)
        space->affine[i / 4][i % 4] = real_at(tu_zarr_item(affine, (size_t)i / 4), i % 4);
}

/* A level's path may have several parts. */
static void read_image_around(const char *folder, tu_space *space)
{
    TU_SCOPE;
    char *whole = realpath(folder, NULL);
    tu_zarr_node above = {whole};
    while (whole && tu_zarr_parent(above.folder, &above) &&
           !tu_ome_read_space(tu_ome_image(&above), tu_path_below(above.folder, whole), space))
        continue;
    free(whole);
}

tu_space tu_zarr_space(const tu_zarr_node *array, int rank)
{
    tu_space space = tu_space_unknown(rank);
    read_layout(tu_zarr_dimension_names(array), &space);
    read_image_around(array->folder, &space);
    read_attributes(array->attributes, &space);
    return space;
}

/* Only n can come twice, and xarray needs the names to differ. */
void tu_zarr_print_names(tu_text *json, const char *layout)
{
    for (const char *at = layout; *at; at++) {
        tu_text_printf(json, "%s\"%s", at == layout ? "[" : ",", tu_zarr_axis_name(*at));
        if (strchr(layout, *at) != at)
            tu_text_printf(json, "%d", (int)(at - layout));
        tu_text_printf(json, "\"");
    }
    tu_text_printf(json, "]");
}

static void print_reals(tu_text *json, const double *values, int count)
{
    for (int i = 0; i < count; i++)
        tu_text_printf(json, "%s%s", i ? "," : "[",
                       isfinite(values[i]) ? tu_number_format(values[i], TU_F64).text : "null");
    tu_text_printf(json, "]");
}

void tu_zarr_print_space(tu_text *json, const tu_space *space)
{
    const bool has_spacing = tu_space_has_spacing(space);
    if (!tu_space_is_known(space))
        return;
    tu_tree_print_name(json, "layout");
    tu_json_add_string(json, tu_string_bytes(space->layout));
    if (has_spacing) {
        tu_tree_print_name(json, "spacing");
        print_reals(json, space->spacing, space->rank);
    }
    if (has_spacing && *space->unit) {
        tu_tree_print_name(json, "unit");
        tu_json_add_string(json, tu_string_bytes(space->unit));
    }
    for (int row = 0; space->has_affine && row < 4; row++) {
        tu_text_printf(json, "%s", row ? "," : ",\"affine\":[");
        print_reals(json, space->affine[row], 4);
        tu_text_add(json, "]", row == 3);
    }
}
