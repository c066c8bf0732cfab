/* What becomes of a space when its tensor is cut, turned or resampled. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "core/space.h"

enum { SPATIAL_COLUMNS = 3, ORIGIN = 3 };

/* The axis's column in the affine; -1 if it has none. */
static int column_of(const tu_space *space, int axis)
{
    if (!tu_is_spatial_letter(space->layout[axis]))
        return -1;
    int column = 0;
    for (int later = axis + 1; later < space->rank; later++)
        column += tu_is_spatial_letter(space->layout[later]);
    return column;
}

static double column_length(const tu_space *space, int column)
{
    return hypot(hypot(space->affine[0][column], space->affine[1][column]),
                 space->affine[2][column]);
}

/* Adding 0 takes the sign off a zero. */
static void scale_column(tu_space *space, int column, double factor)
{
    for (int row = 0; row < SPATIAL_COLUMNS; row++)
        space->affine[row][column] = space->affine[row][column] * factor + 0.0;
}

/* Drops what has nothing left to describe. */
static tu_space tidied(tu_space space)
{
    bool has_lengths = !*space.layout;
    for (int axis = 0; axis < space.rank; axis++)
        has_lengths |= tu_is_spatial_letter(space.layout[axis]) && !isnan(space.spacing[axis]);
    if (!has_lengths || !tu_space_has_spacing(&space))
        memset(space.unit, 0, sizeof space.unit);
    space.has_affine &= strpbrk(space.layout, "dhw") != NULL;
    if (strspn(space.layout, "n") == strlen(space.layout))
        memset(space.layout, 0, sizeof space.layout);
    return space;
}

static void resample_axis(tu_space *space, int axis, double step, double origin)
{
    const int column = column_of(space, axis);
    space->spacing[axis] *= fabs(step);
    if (column < 0)
        return;
    space->has_affine &= isfinite(step) && isfinite(origin);
    for (int row = 0; row < SPATIAL_COLUMNS; row++)
        space->affine[row][ORIGIN] += origin * space->affine[row][column];
    scale_column(space, column, step);
}

tu_space tu_space_resampled(const tu_space *space, const double *steps, const double *origins)
{
    tu_space result = *space;
    for (int axis = 0; axis < space->rank; axis++)
        resample_axis(&result, axis, steps[axis], origins[axis]);
    return tidied(result);
}

tu_space tu_space_along(const tu_space *space, int axis, double step, double origin)
{
    tu_space result = *space;
    resample_axis(&result, axis, step, origin);
    return tidied(result);
}

/* The columns of the axes that are left come first, and the others keep their order. */
static void order_columns(const tu_space *old, const tu_arrangement *arrangement, tu_space *result)
{
    int order[SPATIAL_COLUMNS] = {0};
    bool is_placed[SPATIAL_COLUMNS] = {false};
    int count = 0;
    for (int axis = result->rank - 1; axis >= 0; axis--) {
        const int from = arrangement->from[axis];
        const int column = from == TU_NEW_AXIS ? -1 : column_of(old, from);
        if (column >= 0) {
            order[count++] = column;
            is_placed[column] = true;
        }
    }
    for (int column = 0; column < SPATIAL_COLUMNS; column++) {
        if (!is_placed[column])
            order[count++] = column;
    }
    for (int column = 0; column < SPATIAL_COLUMNS; column++) {
        for (int row = 0; row < 4; row++)
            result->affine[row][column] = old->affine[row][order[column]];
    }
}

tu_space tu_space_arranged(const tu_space *space, const tu_arrangement *arrangement)
{
    const int rank = arrangement->shape.rank;
    tu_space old = *space;
    for (int axis = 0; axis < old.rank; axis++)
        resample_axis(&old, axis, 1, (double)arrangement->start[axis]);
    tu_space result = tu_space_unknown(rank);
    for (int axis = 0; axis < rank; axis++) {
        const int from = arrangement->from[axis];
        if (from != TU_NEW_AXIS) {
            resample_axis(&old, from, (double)arrangement->step[axis], 0);
            result.spacing[axis] = old.spacing[from];
            result.layout[axis] = old.layout[from];
        } else if (*old.layout) {
            result.layout[axis] = axis == rank - 1 && axis > 0 && !strchr(result.layout, 'c') &&
                                          strspn(result.layout, "n") < (size_t)axis
                                      ? 'c'
                                      : 'n';
        }
    }
    memcpy(result.unit, old.unit, sizeof result.unit);
    memcpy(result.affine, old.affine, sizeof result.affine);
    result.has_affine = old.has_affine;
    order_columns(&old, arrangement, &result);
    return tidied(result);
}

static tu_arrangement unchanged(const tu_space *space)
{
    return tu_arrangement_of(&(tu_shape){.rank = space->rank});
}

tu_space tu_space_expanded(const tu_space *space, int axis)
{
    tu_arrangement arrangement = unchanged(space);
    return space->rank < TU_MAX_RANK && tu_arrangement_insert(&arrangement, axis)
               ? tu_space_arranged(space, &arrangement)
               : tu_space_unknown(0);
}

tu_space tu_space_reduced(const tu_space *space, unsigned axes)
{
    tu_arrangement arrangement = unchanged(space);
    for (int axis = space->rank - 1; axis >= 0; axis--) {
        if (axes >> axis & 1)
            tu_arrangement_remove(&arrangement, axis);
    }
    return tu_space_arranged(space, &arrangement);
}

tu_space tu_space_relabelled(const tu_space *space, const char *layout)
{
    tu_space result = *space;
    memset(result.layout, 0, sizeof result.layout);
    snprintf(result.layout, sizeof result.layout, "%s", layout);
    result.has_affine &= *layout != '\0';
    for (int axis = 0; *space->layout && *layout && axis < space->rank; axis++) {
        const bool was_spatial = tu_is_spatial_letter(space->layout[axis]);
        const bool is_spatial = tu_is_spatial_letter(layout[axis]);
        result.has_affine &= was_spatial == is_spatial;
        /* Lengths do not become seconds. */
        if (layout[axis] != space->layout[axis] && !(was_spatial && is_spatial))
            result.spacing[axis] = NAN;
    }
    return result;
}

/* Files hold these in f32, or in few digits. */
static bool is_close(double a, double b, double scale)
{
    return fabs(a - b) <= 1e-6 * scale || (isnan(a) && isnan(b));
}

static bool affines_agree(const tu_space *a, const tu_space *b)
{
    const double cell = fmax(column_length(a, 0), fmax(column_length(a, 1), column_length(a, 2)));
    for (int i = 0; i < 16; i++) {
        const double own = a->affine[i / 4][i % 4];
        if (!is_close(own, b->affine[i / 4][i % 4], fmax(cell, fabs(own))))
            return false;
    }
    return true;
}

bool tu_spaces_agree(const tu_space *a, const tu_space *b, const char *field)
{
    if (!tu_space_has(a, field) || !tu_space_has(b, field))
        return tu_space_has(a, field) == tu_space_has(b, field);
    if (strcmp(field, "affine") == 0)
        return affines_agree(a, b);
    if (strcmp(field, "spacing") != 0)
        return strcmp(field, "unit") == 0 ? strcmp(a->unit, b->unit) == 0
                                          : strcmp(a->layout, b->layout) == 0;
    for (int axis = 0; axis < a->rank; axis++) {
        if (!is_close(a->spacing[axis], b->spacing[axis], a->spacing[axis]))
            return false;
    }
    return a->rank == b->rank;
}

tu_space tu_space_common(const tu_space *a, const tu_space *b)
{
    if (a->rank != b->rank || !tu_spaces_agree(a, b, "layout"))
        return tu_space_unknown(a->rank);
    const bool has_one_unit = strcmp(a->unit, b->unit) == 0;
    tu_space result = *a;
    result.has_affine &= has_one_unit && tu_spaces_agree(a, b, "affine");
    for (int axis = 0; axis < a->rank; axis++) {
        if (!is_close(a->spacing[axis], b->spacing[axis], a->spacing[axis]) ||
            (!has_one_unit && a->layout[axis] != 't'))
            result.spacing[axis] = NAN;
        if (column_of(a, axis) >= 0 && isnan(result.spacing[axis]) != isnan(a->spacing[axis]))
            result.has_affine = false;
    }
    return tidied(result);
}

static void fill_gaps(tu_space *space, const tu_space *other)
{
    const bool had_layout = *space->layout;
    for (int axis = 0; axis < space->rank; axis++) {
        if (other->layout[axis] && (!had_layout || space->layout[axis] == 'n'))
            space->layout[axis] = other->layout[axis];
        if (isnan(space->spacing[axis]))
            space->spacing[axis] = other->spacing[axis];
    }
    if (!*space->unit)
        memcpy(space->unit, other->unit, sizeof space->unit);
}

/* An affine is for all of the spatial axes, so one that has fewer says nothing. */
static bool has_affine_for(const tu_space *space, const tu_space *all)
{
    for (int axis = 0; axis < all->rank; axis++) {
        if (column_of(space, axis) != column_of(all, axis))
            return false;
    }
    return space->has_affine;
}

tu_space tu_space_agreed(const tu_space *spaces, size_t count)
{
    tu_space all = tu_space_unknown(count > 0 ? spaces->rank : 0);
    for (size_t i = 0; i < count; i++) {
        if (spaces[i].rank != all.rank)
            return tu_space_unknown(0);
        fill_gaps(&all, &spaces[i]);
    }
    if (*all.layout && !tu_is_layout(all.layout))
        return tu_space_unknown(all.rank);
    for (size_t i = 0; i < count && !all.has_affine; i++) {
        all.has_affine = has_affine_for(&spaces[i], &all);
        memcpy(all.affine, spaces[i].affine, sizeof all.affine);
    }
    tu_space agreed = all;
    for (size_t i = 0; i < count; i++) {
        tu_space own = spaces[i];
        if (!has_affine_for(&own, &all)) {
            own.has_affine = all.has_affine;
            memcpy(own.affine, all.affine, sizeof own.affine);
        }
        fill_gaps(&own, &all);
        /* The unit may have gone with the last spacing that was agreed on. */
        if (!*agreed.unit)
            memcpy(agreed.unit, all.unit, sizeof agreed.unit);
        agreed = tu_space_common(&agreed, &own);
    }
    return agreed;
}

void tu_space_fit_affine(tu_space *space)
{
    for (int axis = 0; space->has_affine && axis < space->rank; axis++) {
        const int column = column_of(space, axis);
        if (column < 0)
            continue;
        const double length = column_length(space, column);
        if (!is_close(length, space->spacing[axis], length))
            scale_column(space, column, space->spacing[axis] / length);
        space->has_affine = isfinite(space->spacing[axis] / length);
    }
}

void tu_space_fit_spacing(tu_space *space)
{
    for (int axis = 0; space->has_affine && axis < space->rank; axis++) {
        const int column = column_of(space, axis);
        const double length = column < 0 ? space->spacing[axis] : column_length(space, column);
        if (!is_close(length, space->spacing[axis], length))
            space->spacing[axis] = isfinite(length) && length > 0 ? length : NAN;
    }
}
