/* Which shapes iou and nms compare: boxes, or the oriented boxes that go with them. */
#include <string.h>

#include "core/element.h"
#include "op/box/detections.h"
#include "op/box/oriented.h"
#include "op/cast.h"
#include "tool/tbox.h"

/* Outlines stay in pixels, while boxes may have become fractions, offsets or sides. Most boxes that
 * are still corners have their outline's centre inside. */
static bool lie_together(const tu_tensor *boxes, const tu_tensor *corners)
{
    const int64_t width = boxes->shape.dim[boxes->shape.rank - 1];
    int64_t balance = 0;
    for (int64_t row = 0; row < boxes->count / width; row++) {
        double bounds[4];
        tu_oriented_bounds((const double *)corners->data + row * TU_ORIENTED_WIDTH, bounds);
        bool is_inside = true;
        for (int axis = 0; axis < 2; axis++) {
            const double centre = (bounds[axis] + bounds[axis + 2]) / 2;
            is_inside &= centre >= tu_real_at(boxes, row * width + axis) &&
                         centre <= tu_real_at(boxes, row * width + axis + 2);
        }
        balance += is_inside ? 1 : -1;
    }
    return balance >= 0;
}

/* One side of a comparison, which is the record's field of this name unless that is NULL. */
static tu_tensor *shapes_of(const tu_tbox *self, const tu_record *record, const char *name,
                            tu_tensor *tensor)
{
    if (tu_lists_corners(tensor))
        return self->upright ? tu_fail_null("--upright needs boxes, but %s are corners",
                                            TU_SHAPE_TEXT(&tensor->shape))
                             : tensor;
    tu_tensor *boxes = tu_as_boxes(tensor);
    tu_tensor *corners = NULL;
    if (!boxes || self->upright || !name || strcmp(name, "boxes") != 0)
        return boxes;
    if (!tu_find_oriented(record, &corners))
        return NULL;
    return corners && lie_together(boxes, corners) ? corners : boxes;
}

tu_tensor *tu_tbox_overlap(const tu_call *call, const tu_record *record, const tu_field *field)
{
    const tu_tbox *self = call->state;
    const char *other = tu_operand_is_reference(&self->others) ? self->others.text + 1 : NULL;
    tu_tensor *a = shapes_of(self, record, field->name, field->tensor);
    tu_tensor *b = NULL;
    if (!a || !tu_operand_get(call, record, &self->others, &b))
        return NULL;
    if (!(b = shapes_of(self, record, other && tu_record_get(record, other) ? other : NULL, b)))
        return tu_fail_in_null("%s", self->others.text);
    if (self->overlap != TU_OVERLAP_PROBIOU && !tu_lists_corners(a) && !tu_lists_corners(b))
        return tu_box_overlap(a, b, self->overlap, self->paired);
    a = tu_as_corners(tu_convert(a, TU_F64));
    b = a ? tu_as_corners(tu_convert(b, TU_F64)) : NULL;
    return tu_convert(tu_oriented_overlap(a, b, self->overlap, self->paired),
                      tu_result_dtype(field->tensor->dtype));
}

bool tu_tbox_find_rivals(const tu_call *call, const tu_record *record, tu_box_list *list,
                         tu_thinning_options *thinning)
{
    const tu_tbox *self = call->state;
    tu_tensor *corners = NULL;
    if (strcmp(list->field, "boxes") != 0)
        return true;
    if (!self->upright && !tu_find_oriented(record, &corners))
        return false;
    thinning->corners = corners ? corners->data : NULL;
    return tu_unclip(record, list);
}
