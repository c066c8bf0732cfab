#include "op/tile/fit.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { MOST_LAYOUTS = 8, LAYOUT_SIZE = 8 };

typedef struct {
    char text[MOST_LAYOUTS][LAYOUT_SIZE];
    tu_axes axes[MOST_LAYOUTS];
    int count;
} layouts;

/* Offers the layout without some of its letters and between others, if it then has the rank. */
static void offer(layouts *list, const char *before, const char *layout, const char *without,
                  const char *after, int rank)
{
    char kept[LAYOUT_SIZE] = "";
    for (size_t at = 0; *layout && at < sizeof kept - 1; layout++) {
        if (!strchr(without, *layout))
            kept[at++] = *layout;
    }
    char *text = list->text[list->count];
    list->count += snprintf(text, LAYOUT_SIZE, "%s%s%s", before, kept, after) == rank &&
                   rank < LAYOUT_SIZE && tu_axes_parse(text, "nc", &list->axes[list->count]);
}

/* The likeliest first: the field's own when it was cut; the picture's; and what models make. */
static layouts possible_layouts(const tu_tile_place *place, const tu_field *field)
{
    const int rank = field->tensor->shape.rank;
    const char *own = tu_tree_text(place->fields, field->name);
    layouts list = {0};
    if (strcmp(field->name, "masks") == 0) {
        offer(&list, "n", place->layout, "nc", "", rank);
        return list;
    }
    if (own && *own)
        offer(&list, "", own, "", "", rank);
    if (list.count > 0 && list.axes[0].spatial_count != place->grid.axes)
        list.count = 0;
    offer(&list, "", place->layout, "", "", rank);
    offer(&list, "", place->layout, "c", "", rank);
    offer(&list, "", place->layout, "nc", "", rank);
    offer(&list, "", place->layout, "nc", "c", rank);
    offer(&list, "c", place->layout, "nc", "", rank);
    offer(&list, "n", place->layout, "nc", "c", rank);
    offer(&list, "nc", place->layout, "nc", "", rank);
    return list;
}

static bool has_lengths(const tu_shape *shape, const tu_axes *axes, const int64_t *lengths)
{
    for (int axis = 0; axis < axes->spatial_count; axis++) {
        if (shape->dim[axes->spatial[axis]] != lengths[axis])
            return false;
    }
    return true;
}

const char *tu_layout_to_cut(const tu_tile_place *place, const tu_field *field)
{
    const layouts list = possible_layouts(place, field);
    for (int i = 0; i < list.count; i++) {
        if (has_lengths(&field->tensor->shape, &list.axes[i], place->grid.whole))
            return tu_sprintf("%s", list.text[i]);
    }
    return "";
}

/* How well a layout explains the shape of a tile's field; the later the better. */
typedef enum { NO_PICTURE, IN_DOUBT, STRETCHED, SCALED, UNCHANGED } likeness;

/* Whether a length is what a stride leaves, or a zoom in quarters gives. Where one tile spans the
 * axis, there are no seams for rounding to disturb. */
static bool is_evident_scale(const tu_tile_fit *fit, int axis)
{
    const int64_t size = fit->grid.size[axis];
    const int64_t length = fit->length[axis];
    if (tu_tiles_along(&fit->grid, axis) == 1 && !fit->grid.pads)
        return true;
    return length < size ? size % length == 0 : 4 * (length % size) % size == 0;
}

static likeness judge(const tu_tile_fit *fit)
{
    bool is_unchanged = true;
    bool is_evident = true;
    bool has_one_border = true;
    double least = INFINITY; /* The scales that rounding allows on every axis lie below this, */
    double most = 0;         /* and above this. */
    for (int axis = 0; axis < fit->grid.axes; axis++) {
        const int64_t size = fit->grid.size[axis];
        const int64_t length = fit->length[axis];
        if (size == 0 || length == 0) {
            if (size != length)
                return NO_PICTURE;
            continue;
        }
        is_unchanged &= length == size;
        is_evident &= is_evident_scale(fit, axis);
        has_one_border &= size - length == fit->grid.size[0] - fit->length[0];
        least = fmin(least, (double)(length + 1) / (double)size);
        most = fmax(most, (double)(length - 1) / (double)size);
    }
    if (is_unchanged)
        return UNCHANGED;
    if (is_evident)
        return most < least ? SCALED : STRETCHED;
    return has_one_border || most < 2 * least ? IN_DOUBT : NO_PICTURE;
}

static bool check_covers(const tu_tile_fit *fit, const tu_field *field)
{
    for (int axis = 0; fit->is_trimmed && axis < fit->grid.axes; axis++) {
        if (tu_tiles_along(&fit->grid, axis) > 1 && fit->length[axis] < fit->grid.step[axis])
            return tu_fail("%s has shape %s, which leaves gaps between tiles; cut them with an "
                           "--overlap of at least %" PRId64,
                           field->name, TU_SHAPE_TEXT(&field->tensor->shape),
                           fit->grid.size[axis] - fit->length[axis]);
    }
    return true;
}

static bool fail_in_doubt(const tu_tile_place *place, const tu_field *field)
{
    tu_shape size = {place->grid.axes};
    memcpy(size.dim, place->grid.size, sizeof place->grid.size);
    return tu_fail("%s has shape %s, from tiles of %s; say --fit scale if it was resized, or --fit "
                   "trim if its border was cut off, or else tfield --drop it",
                   field->name, TU_SHAPE_TEXT(&field->tensor->shape), TU_SHAPE_TEXT(&size));
}

bool tu_fit_tile_field(const tu_tile_place *place, const tu_field *field, tu_tile_change change,
                       tu_tile_fit *fit)
{
    *fit = (tu_tile_fit){place->grid};
    const char *own = tu_tree_text(place->fields, field->name);
    if (own ? !*own && strcmp(field->name, "x") != 0 : field->tensor->dtype == TU_TEXT)
        return true;
    const layouts list = possible_layouts(place, field);
    likeness best = NO_PICTURE;
    for (int i = 0; i < list.count; i++) {
        tu_tile_fit tried = {place->grid, list.axes[i], {0}, change == TU_TILES_TRIMMED};
        for (int axis = 0; axis < place->grid.axes; axis++)
            tried.length[axis] = field->tensor->shape.dim[tried.axes.spatial[axis]];
        likeness found = judge(&tried);
        /* With both a stretch and another layout, any shape could be explained. */
        if (found == STRETCHED && strcmp(list.text[i], own && *own ? own : place->layout) != 0)
            found = NO_PICTURE;
        if (found > best) {
            best = found;
            *fit = tried;
        }
    }
    if (best == IN_DOUBT && change == TU_TILES_UNEXPLAINED)
        return fail_in_doubt(place, field);
    return check_covers(fit, field);
}
