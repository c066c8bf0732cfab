#include "op/batch_space.h"

#include <string.h>

tu_record *tu_without_space(const tu_record *record, tu_taken_space *taken)
{
    const tu_field *field = tu_described_field(record);
    tu_taken_space own;
    if (!field && !taken)
        return (tu_record *)record;
    taken = taken ? taken : &own;
    *taken = (tu_taken_space){NULL, tu_main_space(record)};
    /* A table of one row may have a column named spacing. */
    if (!field || !tu_space_is_known(&taken->space) ||
        (!*taken->space.layout && field->tensor->count == 1)) {
        taken->space = tu_space_unknown(0);
        return (tu_record *)record;
    }
    taken->name = field->name;
    tu_record *rest = tu_record_without_space(record);
    /* One that is all NaN tells nothing, but is no data either. */
    const tu_tensor *spacing = rest ? tu_record_get(rest, "spacing") : NULL;
    const bool is_blank = spacing && tu_is_float(spacing->dtype) &&
                          tu_shape_equal(&spacing->shape, TU_SHAPE(taken->space.rank));
    return !is_blank || tu_record_remove(rest, "spacing") ? rest : NULL;
}

bool tu_check_same_layout(const tu_space *first, const tu_space *other)
{
    return !*first->layout || !*other->layout || strcmp(first->layout, other->layout) == 0 ||
           tu_fail("the layout %s differs from the earlier %s; tmath can transpose it, and tfield "
                   "--drop layout leaves it out",
                   other->layout, first->layout);
}

tu_record *const *tu_without_spaces(tu_record *const *records, int64_t count, const int64_t *axis,
                                    tu_taken_space *shared)
{
    tu_record **rest = tu_alloc((size_t)count, sizeof(tu_record *));
    if (!rest || !(rest[0] = tu_without_space(records[0], shared)))
        return NULL;
    const int rank = shared->space.rank;
    const int along = axis && *axis >= -rank && *axis < rank ? (int)(*axis + rank) % rank : -1;
    int64_t offset = 0;
    for (int64_t i = 1; i < count; i++) {
        tu_taken_space own = {0};
        if (!(rest[i] = tu_without_space(records[i], shared->name ? &own : NULL)))
            return NULL;
        if (!shared->name)
            continue;
        const tu_tensor *last = tu_record_get(records[i - 1], shared->name);
        offset += along >= 0 && last && along < last->shape.rank ? last->shape.dim[along] : 0;
        if (along >= 0 && along < own.space.rank)
            own.space = tu_space_along(&own.space, along, 1, (double)-offset);
        shared->space = tu_space_common(&shared->space, &own.space);
    }
    return rest;
}

bool tu_put_space_back(tu_record *record, const tu_taken_space *taken, int64_t row)
{
    const tu_tensor *tensor = record && taken->name ? tu_record_get(record, taken->name) : NULL;
    if (!tensor)
        return record;
    tu_space space = taken->space;
    if (tensor->shape.rank > space.rank) {
        space = tu_space_expanded(&space, 0);
    } else if (tensor->shape.rank < space.rank) {
        space = tu_space_along(&space, 0, 1, (double)row);
        space = tu_space_reduced(&space, 1);
    }
    for (int i = 0; i < TU_SPACE_FIELD_COUNT; i++) {
        const char *name = tu_space_fields[i];
        if (tu_space_has(&space, name) && !tu_record_get(record, name) &&
            !tu_record_add(record, name, tu_space_field(&space, name)))
            return false;
    }
    return true;
}
