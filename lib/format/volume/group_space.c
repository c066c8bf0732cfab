#include "format/volume/group_space.h"

static bool has_field_of_space(const tu_record *record)
{
    for (size_t i = 0; i < TU_SPACE_FIELD_COUNT; i++) {
        if (tu_record_get(record, tu_space_fields[i]))
            return true;
    }
    return false;
}

static bool tells_otherwise(const tu_space *own, const tu_space *shared)
{
    for (size_t i = 0; i < TU_SPACE_FIELD_COUNT; i++) {
        if (tu_space_has(own, tu_space_fields[i]) &&
            !tu_spaces_agree(own, shared, tu_space_fields[i]))
            return true;
    }
    return false;
}

static bool share(tu_record *record, const tu_field *described, const tu_space *space,
                  tu_space_reader *read, const void *group)
{
    for (size_t i = 0; i < record->fields.count; i++) {
        const tu_field *field = &record->fields.items[i];
        if (field == described || !tu_shape_equal(&field->tensor->shape, &described->tensor->shape))
            continue;
        tu_space own = tu_space_unknown(space->rank);
        if (!read(group, field, true, &own))
            return false;
        if (tells_otherwise(&own, space))
            return true;
    }
    return tu_record_set_space(record, space);
}

bool tu_describe_group(tu_record *record, tu_space_reader *read, const void *group)
{
    if (has_field_of_space(record))
        return true;
    const tu_field *main_field = tu_record_main(record);
    bool is_rank_taken[TU_MAX_RANK + 1] = {false};
    for (size_t i = 0; i < record->fields.count; i++) {
        const tu_field *field = &record->fields.items[i];
        const int rank = field->tensor->shape.rank;
        if (main_field ? field != main_field : is_rank_taken[rank])
            continue;
        is_rank_taken[rank] = true;
        tu_space space = tu_space_unknown(rank);
        if (!read(group, field, main_field, &space))
            return false;
        if (tu_space_is_known(&space))
            return share(record, field, &space, read, group);
    }
    return true;
}
