/* tlabel's tables and annotations. */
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
static bool find_extra_axis(const tu_shape *values, const tu_shape *mask, int *extra)
{
    int fits = tu_shape_equal(values, mask);
    *extra = -1;
    for (int axis = 0; axis < values->rank; axis++) {
        tu_shape rest = *values;
        tu_shape_remove(&rest, axis);
        if (tu_shape_equal(&rest, mask) && (*extra < 0 || values->dim[axis] > 1)) {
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

static bool add_intensities(const tu_labelled *found, const tu_region *regions, tu_tensor *values,
                            tu_record *table)
{
    if (values->dtype == TU_TEXT || tu_is_complex(values->dtype))
        return tu_fail("--intensity must hold real numbers, not %s", tu_dtype_name(values->dtype));
    int extra = -1;
    if (!find_extra_axis(&values->shape, &found->shape, &extra))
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
                   (!values || add_intensities(found, regions, values, table)) &&
                   (self->into || self->has_boxes ||
                    tu_record_add(table, "unit", tu_tensor_string(unit)))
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
        const char *name = tu_sprintf("%s%s", prefix, table->fields.items[i].name);
        if (!name)
            return false;
        tu_tensor *old = tu_record_get(record, name);
        if (old && old->shape.rank == 0) {
            const char *moved = tu_sprintf("image_%s", name);
            if (!moved || !tu_record_add(record, moved, old) || !tu_record_remove(record, name))
                return false;
        }
        if (!tu_record_set(record, name, table->fields.items[i].tensor))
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
