#include "train/blocked.h"

#include <string.h>

#include "call/axis_fields.h"
#include "core/tape.h"

static bool detach_fields(tu_record *record)
{
    for (size_t i = 0; record && i < record->fields.count; i++) {
        const tu_field *field = &record->fields.items[i];
        if (tu_is_tracked(field->tensor) &&
            !tu_record_set(record, field->name, tu_tape_detach(field->tensor)))
            return false;
    }
    return record;
}

static bool is_operand(const tu_stage *stage, const char *name)
{
    for (size_t i = 0; i < stage->given.count; i++) {
        const char *value = stage->given.items[i].value;
        if (value && value[0] == '@' && strcmp(value + 1, name) == 0)
            return true;
    }
    return false;
}

/* A tracked tensor that may have flowed into any of the stage's results, or NULL. */
static tu_tensor *tracked_input(const tu_call *call, const tu_record *input)
{
    const tu_stage *stage = call->stage;
    for (size_t i = 0; i < input->fields.count; i++) {
        const tu_field *field = &input->fields.items[i];
        if (tu_is_tracked(field->tensor) &&
            (!stage->hooks.reads || is_operand(stage, field->name) ||
             stage->hooks.reads(call, input, field->name)))
            return field->tensor;
    }
    const char *name = stage->barred_used;
    tu_tensor *param = name ? tu_record_get(call->params, name) : NULL;
    return tu_is_tracked(param) ? param : NULL;
}

/* If the stage only passed this tensor on, the one that it was detached from. */
static tu_tensor *passed_on(const tu_record *input, const tu_record *given, const tu_tensor *tensor)
{
    for (size_t i = 0; i < given->fields.count; i++) {
        if (given->fields.items[i].tensor == tensor)
            return input->fields.items[i].tensor;
    }
    return NULL;
}

bool tu_map_without_gradient(const tu_call *call, tu_record *record)
{
    const tu_record *input = tu_record_copy(record);
    const tu_record *given = input && detach_fields(record) ? tu_record_copy(record) : NULL;
    tu_record *params = tu_record_copy(call->params);
    tu_call plain = *call;
    plain.params = params;
    if (!given || !detach_fields(params) ||
        !tu_map_with_axis_fields(call->stage->hooks.map, &plain, record))
        return false;
    tu_tensor *cause = tracked_input(call, input);
    for (size_t i = 0; i < record->fields.count; i++) {
        const tu_field *field = &record->fields.items[i];
        tu_tensor *tensor = passed_on(input, given, field->tensor);
        if (!tensor)
            tensor = tu_tape_record(
                field->tensor,
                &(tu_operation){call->stage->tool->name, NULL,
                                TU_INPUTS(cause, tu_record_get(input, field->name))});
        if (!tu_record_set(record, field->name, tensor))
            return false;
    }
    return true;
}

bool tu_check_stages_ahead(const tu_stages *ahead, const tu_variables *variables, bool is_training)
{
    if (ahead->count == 0)
        return true;
    const char *last = ahead->items[ahead->count - 1]->tool->name;
    for (size_t i = 0; i < ahead->count; i++) {
        const tu_stage *stage = ahead->items[i];
        const char *name = stage->barred_used;
        if (name && (is_training || stage->hooks.map))
            return tu_fail_usage(
                "%s has no gradient and runs ahead with all before it, so %s cannot "
                "use the variable %s; for a constant, give it a -p of its own",
                last, stage->tool->name, name);
    }
    /* The fields of a source's records start there. */
    for (size_t i = 0; !tu_reads_no_input(ahead->items[0]) && i < variables->count; i++) {
        if (!variables->items[i].is_param)
            return tu_tape_refuse(last);
    }
    return true;
}
