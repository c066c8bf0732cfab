/* tlabel's tables and annotations. */
#include <math.h>
#include <string.h>

#include "call/stage.h"
#include "core/sample_fields.h"
#include "op/layout.h"
#include "op/mask/outlines.h"
#include "tool/tlabel.h"

/* The table */

/* Each object's position along the axes with this letter, of which only n may have several. */
static bool add_frames(const tu_labelled *found, char letter, tu_record *table)
{
    const char *layout = found->space.layout;
    const tu_objects *objects = found->objects;
    int64_t width = 0;
    for (const char *at = layout; *at; at++)
        width += *at == letter;
    tu_tensor *frames =
        tu_tensor_new(TU_I64, &(tu_shape){width > 1 ? 2 : 1, {tu_count_objects(objects), width}});
    for (int64_t volume = 0; frames && volume < objects->volumes; volume++) {
        int64_t rest = volume;
        int64_t column = width;
        for (int axis = found->shape.rank - 1; axis >= 0; axis--) {
            if (tu_is_spatial_letter(layout[axis]))
                continue;
            column -= layout[axis] == letter;
            for (int64_t i = objects->first[volume];
                 layout[axis] == letter && i < objects->first[volume + 1]; i++)
                ((int64_t *)frames->data)[i * width + column] = rest % found->shape.dim[axis];
            rest /= found->shape.dim[axis];
        }
    }
    return tu_record_add(table, (char[]){letter, '\0'}, frames);
}

/* The axis that the values have and the mask lacks; -1 if they have one shape. */
static bool find_extra_axis(const tu_shape *values, const tu_space *space, const tu_labelled *found,
                            int *extra)
{
    const tu_shape *mask = &found->shape;
    int fits = tu_shape_equal(values, mask);
    *extra = -1;
    for (int axis = 0; axis < values->rank; axis++) {
        tu_shape rest = *values;
        tu_shape_remove(&rest, axis);
        if (!tu_shape_equal(&rest, mask))
            continue;
        if (axis == tu_space_axis(space, 'c') && tu_space_axis(&found->space, 'c') < 0) {
            *extra = axis;
            return true;
        }
        if (*extra < 0 || values->dim[axis] > 1) {
            *extra = axis;
            fits++;
        }
    }
    if (fits > 1)
        return tu_fail("--intensity is %s and the mask %s, so its extra axis is in doubt; take one "
                       "channel with tmath",
                       TU_SHAPE_TEXT(values), TU_SHAPE_TEXT(mask));
    return fits == 1 || tu_fail("--intensity is %s, but must have the mask's shape %s, or one more "
                                "axis; take the same part of it with tmath",
                                TU_SHAPE_TEXT(values), TU_SHAPE_TEXT(mask));
}

/* Within a hundredth of a pixel for each step, and half a pixel at the origin. */
static bool lie_alike(const tu_space *a, const tu_space *b, int spatial_count)
{
    double pixel = 0;
    double step_error = 0;
    double origin_error = 0;
    for (int row = 0; row < 3; row++) {
        for (int column = 0; column < spatial_count; column++) {
            pixel = fmax(pixel, fabs(a->affine[row][column]));
            step_error = fmax(step_error, fabs(a->affine[row][column] - b->affine[row][column]));
        }
        origin_error = fmax(origin_error, fabs(a->affine[row][3] - b->affine[row][3]));
    }
    return step_error <= pixel / 100 && origin_error <= pixel / 2;
}

/* An equal shape may hide a transpose or a flip. */
static bool check_same_grid(const tu_labelled *found, const tu_space *space, int extra)
{
    const tu_space *mask = &found->space;
    for (int axis = 0; *space->layout && axis < mask->rank; axis++) {
        const char letter = space->layout[axis + (extra >= 0 && axis >= extra)];
        if (letter != mask->layout[axis] && tu_is_spatial_letter(letter) &&
            strchr(mask->layout, letter))
            return tu_fail("--intensity has the layout %s, and the mask %s; transpose one of them "
                           "with tmath",
                           space->layout, mask->layout);
    }
    return !space->has_affine || !mask->has_affine || lie_alike(mask, space, found->axes.count) ||
           tu_fail("by their affines, --intensity and the mask lie in different places; if their "
                   "pixels do match, tfield --drop affine");
}

static bool add_intensities(const tu_labelled *found, const tu_region *regions, tu_tensor *values,
                            const tu_record *file, tu_record *table)
{
    if (values->dtype == TU_TEXT || tu_is_complex(values->dtype))
        return tu_fail("--intensity must hold real numbers, not %s", tu_dtype_name(values->dtype));
    int extra = -1;
    const tu_space space =
        file ? tu_record_space(file, values) : tu_space_unknown(values->shape.rank);
    if (!find_extra_axis(&values->shape, &space, found, &extra) ||
        !check_same_grid(found, &space, extra))
        return false;
    const int64_t channels = extra < 0 ? 1 : values->shape.dim[extra];
    tu_spatial_axes axes = found->axes;
    values = tu_settled(values);
    if (extra >= 0) {
        int order[TU_MAX_RANK] = {extra};
        for (int axis = 0; axis < found->shape.rank; axis++)
            order[axis + 1] = axis + (axis >= extra);
        for (int i = 0; i < axes.count; i++)
            axes.axis[i]++;
        values = tu_permute(values, order);
    }
    values = tu_gather_volumes(values, &axes);
    return values &&
           tu_measure_values(found->objects, regions, values, channels, extra >= 0, table);
}

static tu_record *measure(const tu_call *call, const tu_labelled *found, const tu_region *regions,
                          const tu_record *record)
{
    const tu_tlabel *self = call->state;
    tu_record *table = tu_record_new();
    tu_tensor *values = NULL;
    tu_pixel pixel;
    if (!table || !tu_pixel_of(&found->space, &found->shape, &pixel) ||
        !tu_operand_get(call, record, &self->intensity, &values))
        return NULL;
    const char *layout = found->space.layout;
    for (const char *at = layout; *at; at++) {
        if (!tu_is_spatial_letter(*at) && strchr(layout, *at) == at &&
            !add_frames(found, *at, table))
            return NULL;
    }
    const char *unit = pixel.has_spacing ? found->space.unit : "px";
    return tu_record_add(table, "label", tu_object_numbers(found->objects)) &&
                   tu_measure_shapes(regions, tu_count_objects(found->objects), &pixel, table) &&
                   (!values ||
                    add_intensities(found, regions, values, self->intensity.record, table)) &&
                   (self->into || tu_record_add(table, "unit", tu_tensor_string(unit)))
               ? table
               : NULL;
}

/* The record */

static bool is_kept(const tu_tlabel *self, const tu_field *field)
{
    if (self->has_boxes && tu_is_box_field(field->name))
        return false;
    if (self->into || !self->measures)
        return true;
    if (self->has_boxes && (strcmp(field->name, "image") == 0 || tu_describes_sample(field)))
        return true;
    return field->tensor->shape.rank == 0 && tu_choice_index(TU_SPACE_FIELDS, field->name) < 0;
}

static bool drop_fields(const tu_tlabel *self, tu_record *record)
{
    for (size_t i = record->fields.count; i-- > 0;) {
        const tu_field *field = &record->fields.items[i];
        if (!is_kept(self, field) && !tu_record_remove(record, field->name))
            return false;
    }
    return true;
}

/* The rows of several records meet in one table, and must tell where they are from. */
static bool name_source(const tu_call *call, tu_record *record)
{
    if (tu_record_get(record, "key") || tu_record_get(record, "record"))
        return true;
    call->stage->goes_by_position = true;
    return (!record->from.file || tu_record_get(record, "file") ||
            tu_record_add(record, "file", tu_tensor_string(record->from.file))) &&
           tu_record_add(record, "record", tu_tensor_from(TU_I64, TU_SCALAR, &call->position));
}

/* A number of the whole picture, such as its class, makes way for a column of that name. */
static bool add_columns(const tu_record *table, const char *prefix, tu_record *record)
{
    for (size_t i = 0; i < table->fields.count; i++) {
        const tu_field *column = &table->fields.items[i];
        const bool has_rows = column->tensor->shape.rank > 0;
        const char *name = tu_sprintf("%s%s", has_rows ? prefix : "", column->name);
        if (!name)
            return false;
        tu_tensor *old = tu_record_get(record, name);
        if (old && old->shape.rank == 0) {
            const char *moved = tu_sprintf("image_%s", name);
            if (!moved || !tu_record_add(record, moved, old) || !tu_record_remove(record, name))
                return false;
        }
        if (!tu_record_set(record, name, column->tensor))
            return false;
    }
    return true;
}

static bool annotate(const tu_tlabel *self, const tu_labelled *found, const tu_region *regions,
                     tu_record *record)
{
    if (found->axes.count != 2 || found->objects->volumes > 1)
        return tu_fail("boxes and outlines are of one flat picture, not of %s with the layout %s; "
                       "take one with tmath, or each with tbatch --split",
                       TU_SHAPE_TEXT(&found->shape), found->space.layout);
    const int64_t size[] = {found->shape.dim[found->axes.axis[0]],
                            found->shape.dim[found->axes.axis[1]]};
    int64_t height = 0;
    int64_t width = 0;
    if (!tu_picture_size(record, &height, &width)) {
        if (!tu_record_set(record, "size", tu_tensor_from(TU_I64, TU_SHAPE(2), size)))
            return false;
    } else if (height != size[0] || width != size[1]) {
        return tu_fail("%s is %s, so its boxes would not fit the picture, which is %s", found->name,
                       TU_SHAPE_TEXT(&found->shape), TU_SHAPE_TEXT(TU_SHAPE(height, width)));
    }
    return tu_set_object_boxes(found->objects, regions, self->has_outlines, record);
}

bool tu_describe_objects(const tu_call *call, const tu_labelled *found, tu_record *record)
{
    const tu_tlabel *self = call->state;
    const tu_region *regions = tu_find_regions(found->objects);
    const tu_record *table =
        regions && self->measures ? measure(call, found, regions, record) : NULL;
    if (!regions || (self->measures && !table) || !drop_fields(self, record))
        return false;
    record->is_bare = false;
    return (!table || name_source(call, record)) &&
           (!self->has_boxes || annotate(self, found, regions, record)) &&
           (!table || add_columns(table, self->has_boxes ? "box_" : "", record));
}
