#include "tool/padded.h"

#include "core/deferred.h"
#include "op/batch.h"

static const char *name_of_shapes(const char *name)
{
    return tu_sprintf(TU_SHAPE_FIELD, name);
}

const tu_tensor *tu_padded_shapes(const tu_record *record, const char *name)
{
    const char *own = name_of_shapes(name);
    const tu_tensor *shapes = own ? tu_record_get(record, own) : NULL;
    return shapes && !tu_is_deferred(shapes) && shapes->dtype == TU_I64 &&
                   shapes->shape.rank == 2 &&
                   shapes->shape.dim[1] == tu_record_get(record, name)->shape.rank - 1
               ? shapes
               : NULL;
}

bool tu_follow_padded(tu_record *record, const char *name, const tu_length_change *change)
{
    const tu_tensor *old = tu_padded_shapes(record, name);
    if (!old)
        return true;
    if (change->axis == 0)
        return tu_fail("the first axis of %s counts a padded batch, and is not time", name);
    const int64_t columns = old->shape.dim[1];
    const int64_t new_columns = columns + (change->added_length > 0) - change->removes_next;
    tu_tensor *shapes = tu_tensor_new(TU_I64, TU_SHAPE(old->shape.dim[0], new_columns));
    if (!shapes)
        return false;
    int64_t *next = shapes->data;
    for (int64_t i = 0; i < old->count; i++) {
        const int64_t length = ((const int64_t *)old->data)[i];
        const int64_t axis = i % columns + 1;
        if (axis == change->axis) {
            *next++ = change->new_length(change->context, length);
            if (change->added_length > 0)
                *next++ = change->added_length;
        } else if (axis != change->axis + 1 || !change->removes_next) {
            *next++ = length;
        }
    }
    return tu_record_set(record, name_of_shapes(name), shapes);
}
