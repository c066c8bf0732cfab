#include "core/deferred.h"

tu_tensor *tu_settled(tu_tensor *tensor)
{
    if (!tu_is_deferred(tensor))
        return tensor;
    tu_tensor *settled = tensor->buffer->deferral->settle(tensor);
    if (settled)
        settled->origin = tu_retain(tensor->origin);
    return settled;
}

bool tu_settle_held(tu_tensor **held)
{
    if (!tu_is_deferred(*held))
        return true;
    TU_SCOPE;
    tu_tensor *settled = tu_retain(tu_settled(*held));
    if (!settled)
        return false;
    tu_release(*held);
    *held = settled;
    return true;
}

bool tu_begin_settling(const tu_tensor *tensor)
{
    const tu_deferral *kind = tensor ? tensor->buffer->deferral : NULL;
    return !kind || !kind->begin || kind->begin(tensor);
}

static bool needs_settling(const tu_field *field, const tu_deferral *taken)
{
    return tu_is_deferred(field->tensor) && field->tensor->buffer->deferral != taken;
}

bool tu_record_needs_settling(const tu_record *record, const tu_deferral *taken)
{
    for (size_t i = 0; i < record->fields.count; i++) {
        if (needs_settling(&record->fields.items[i], taken))
            return true;
    }
    return false;
}

bool tu_record_begin_settling(const tu_record *record, const tu_deferral *taken)
{
    for (size_t i = 0; i < record->fields.count; i++) {
        const tu_field *field = &record->fields.items[i];
        if (needs_settling(field, taken) && !tu_begin_settling(field->tensor))
            return false;
    }
    return true;
}

bool tu_record_settle(tu_record *record, const tu_deferral *taken)
{
    for (size_t i = 0; i < record->fields.count; i++) {
        tu_field *field = &record->fields.items[i];
        if (needs_settling(field, taken) && !tu_settle_held(&field->tensor))
            return false;
    }
    return true;
}
