#include "call/space_edits.h"

#include <math.h>
#include <string.h>

#include "core/element.h"

bool tu_has_space_edit(const tu_space_edits *self, const tu_record *record, const char *name)
{
    return self->is_told[tu_choice_index(TU_SPACE_FIELDS, name)] ||
           tu_record_get(record, name) != tu_record_get(self->fields, name);
}

/* The space with the fields in it that the stage has set, as far as they fit. */
static bool overlay(const tu_space_edits *self, const tu_record *record, tu_tensor *described,
                    tu_space *space)
{
    tu_record *merged = tu_record_in_space(described, space);
    for (int i = 0; merged && i < TU_SPACE_FIELD_COUNT; i++) {
        const char *name = tu_space_fields[i];
        tu_tensor *value = tu_record_get(record, name);
        /* A unit outlasts the spacing that is replaced. */
        const bool is_taken =
            tu_has_space_edit(self, record, name) ||
            (strcmp(name, "unit") == 0 && tu_has_space_edit(self, record, "spacing"));
        if (is_taken &&
            !(value ? tu_record_set(merged, name, value) : tu_record_remove(merged, name)))
            return false;
    }
    if (merged)
        *space = tu_record_space(merged, described);
    return merged;
}

/* Spacing that is given in another unit is for the same place in the world. */
static void convert_affine(tu_space *space, const char *old_unit)
{
    const double factor = tu_unit_metres(old_unit) / tu_unit_metres(space->unit);
    for (int i = 0; !isnan(factor) && i < 12; i++)
        space->affine[i / 4][i % 4] *= factor;
}

/* A stage that sets a field knows best, and the others follow that. */
static bool take_edits(const tu_space_edits *self, const tu_record *record, tu_tensor *described,
                       tu_space *space)
{
    const tu_space old = *space;
    tu_space given = old;
    if (!overlay(self, record, described, &given))
        return false;
    *space = tu_space_relabelled(&old, given.layout);
    const bool keeps_affine = space->has_affine;
    if (!tu_has_space_edit(self, record, "spacing"))
        memcpy(given.spacing, space->spacing, sizeof given.spacing);
    *space = given;
    if (tu_has_space_edit(self, record, "affine")) {
        if (!tu_has_space_edit(self, record, "spacing"))
            tu_space_fit_spacing(space);
        return true;
    }
    space->has_affine &= keeps_affine;
    if (tu_has_space_edit(self, record, "spacing") && tu_record_get(record, "spacing")) {
        convert_affine(space, old.unit);
        tu_space_fit_affine(space);
    }
    return true;
}

bool tu_has_space_edits(const tu_space_edits *self, const tu_record *record)
{
    for (int i = 0; i < TU_SPACE_FIELD_COUNT; i++) {
        if (tu_has_space_edit(self, record, tu_space_fields[i]))
            return true;
    }
    return false;
}

/* NULL unless the user has set it. */
static const tu_tensor *told_field(const tu_space_edits *self, const tu_record *record,
                                   const char *name)
{
    return self->is_told[tu_choice_index(TU_SPACE_FIELDS, name)] ? tu_record_get(record, name)
                                                                 : NULL;
}

/* Other words are no attempt at a layout. */
static bool check_layout(const tu_tensor *text, const tu_field *described, const tu_space *space)
{
    const char *layout =
        text && text->dtype == TU_TEXT && text->shape.rank == 0 ? tu_string_at(text, 0) : NULL;
    return !layout || !*layout || *space->layout || layout[strspn(layout, "ntcdhwxyzNTCDHWXYZ")] ||
           tu_fail("the layout '%s' must have one of the letters n t c d h w for each of the %d "
                   "axes of %s, and only n twice",
                   layout, space->rank, described->name);
}

static bool check_spacing(const tu_tensor *spacing, const tu_field *described)
{
    const int rank = described->tensor->shape.rank;
    if (!tu_shape_equal(&spacing->shape, TU_SHAPE(rank)) ||
        !(tu_is_float(spacing->dtype) || tu_is_integer(spacing->dtype)))
        return tu_fail(
            "spacing must have a number for each of the %d axes of %s, or nan, not be %s %s", rank,
            described->name, tu_dtype_name(spacing->dtype), TU_SHAPE_TEXT(&spacing->shape));
    for (int axis = 0; axis < rank; axis++) {
        const double step = tu_real_at(spacing, axis);
        if (step <= 0 || isinf(step))
            return tu_fail("spacing must be finite and above 0, or nan, not %g", step);
    }
    return true;
}

/* Fails for what the user meant to describe the axes, if it would be passed over. */
static bool check_told(const tu_space_edits *self, const tu_record *record,
                       const tu_field *described, const tu_space *space)
{
    const tu_tensor *spacing = told_field(self, record, "spacing");
    const tu_tensor *affine = told_field(self, record, "affine");
    if (!check_layout(told_field(self, record, "layout"), described, space))
        return false;
    return !*space->layout ||
           ((!spacing || check_spacing(spacing, described)) &&
            (!affine || space->has_affine ||
             tu_fail("affine must be 4 by 4 numbers, not %s %s", tu_dtype_name(affine->dtype),
                     TU_SHAPE_TEXT(&affine->shape))));
}

bool tu_take_space_edits(const tu_space_edits *self, const tu_record *record,
                         const tu_field *described, tu_space *space)
{
    return !tu_has_space_edits(self, record) ||
           (take_edits(self, record, described->tensor, space) &&
            check_told(self, record, described, space));
}

static bool is_as_written(const tu_tensor *value, const tu_tensor *old)
{
    if (!old || !tu_shape_equal(&old->shape, &value->shape) ||
        (old->dtype == TU_TEXT) != (value->dtype == TU_TEXT))
        return false;
    if (old->dtype == TU_TEXT)
        return old->item_size == value->item_size &&
               memcmp(old->data, value->data, old->item_size) == 0;
    for (int64_t i = 0; i < old->count; i++) {
        const double number = tu_real_at(old, i);
        if (number != tu_real_at(value, i) && !(isnan(number) && isnan(tu_real_at(value, i))))
            return false;
    }
    return true;
}

/* What the user has set takes its proper type; what a tool has set or left right stays as it is. */
static bool write_field(const tu_space_edits *self, const tu_space *space, int index,
                        tu_record *record)
{
    const char *name = tu_space_fields[index];
    tu_tensor *value = tu_space_field(space, name);
    if (!value)
        return false;
    const bool stays = !self->is_told[index] && (tu_has_space_edit(self, record, name) ||
                                                 is_as_written(value, tu_record_get(record, name)));
    return (stays && tu_record_get(record, name)) || tu_record_set(record, name, value);
}

static bool is_stale(const tu_space_edits *self, const tu_space *space, const tu_record *record,
                     const char *name)
{
    if (tu_space_has(space, name) || !tu_record_get(record, name))
        return false;
    /* The user's spacing is then all NaN. */
    if (*space->layout && strcmp(name, "spacing") == 0 && told_field(self, record, name))
        return true;
    return tu_space_has(&self->space, name) && !tu_has_space_edit(self, record, name);
}

bool tu_write_space(const tu_space_edits *self, const tu_space *space, tu_record *record)
{
    bool has_removed = false;
    for (int i = 0; i < TU_SPACE_FIELD_COUNT; i++) {
        const char *name = tu_space_fields[i];
        const bool goes = is_stale(self, space, record, name);
        if (goes ? !tu_record_remove(record, name)
                 : tu_space_has(space, name) && !write_field(self, space, i, record))
            return false;
        has_removed |= goes;
        tu_field *field = tu_record_field(record, name);
        if (field && (*space->layout || tu_space_has(space, name)))
            field->is_result = false;
    }
    record->is_bare |= has_removed && record->fields.count == 1 && tu_record_get(record, "x");
    return true;
}
