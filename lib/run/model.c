#include "run/model.h"

#include <string.h>

#include "core/remote.h"
#include "core/tape.h"

static bool call_map(tu_stage *stage, const tu_model_point *point, tu_record *record)
{
    tu_call call = tu_stage_call(stage);
    tu_record_hook *const in_order = stage->hooks.map_in_order;
    /* In training, draws go by the step alone, since positions start again on resuming. */
    call.position = point->step > 0 && !in_order ? point->step - 1 : point->position;
    call.params = point->params;
    call.step = point->step;
    for (size_t i = 0; i < record->fields.count; i++)
        record->fields.items[i].is_result = false;
    return (in_order ? in_order : stage->hooks.map)(&call, record);
}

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

static tu_tensor *first_tracked(const tu_record *record)
{
    for (size_t i = 0; i < record->fields.count; i++) {
        if (tu_is_tracked(record->fields.items[i].tensor))
            return record->fields.items[i].tensor;
    }
    return NULL;
}

/* A tracked tensor that the stage's call names as @NAME, or NULL. */
static tu_tensor *tracked_operand(const tu_stage *stage, const tu_model_point *point)
{
    for (size_t i = 0; i < stage->given.count; i++) {
        const char *value = stage->given.items[i].value;
        if (!value || value[0] != '@')
            continue;
        tu_tensor *tensor = tu_record_get(point->input, value + 1);
        if (!tensor && !tu_record_get(stage->params, value + 1))
            tensor = tu_record_get(point->params, value + 1);
        if (tu_is_tracked(tensor))
            return tensor;
    }
    return NULL;
}

/* What the stage makes of the untracked fields alone; NULL if it needs the others. */
static const tu_record *run_blind(tu_stage *stage, const tu_model_point *point)
{
    tu_record *blind = tu_record_new();
    for (size_t i = 0; blind && i < point->input->fields.count; i++) {
        const tu_field *field = &point->input->fields.items[i];
        if (!tu_is_tracked(field->tensor) && !tu_record_add(blind, field->name, field->tensor))
            return NULL;
    }
    return blind && blind->fields.count > 0 && call_map(stage, point, blind) ? blind : NULL;
}

static bool has_same(const tu_record *record, const tu_field *field)
{
    const tu_tensor *a = field->tensor;
    const tu_tensor *b = record ? tu_record_get(record, field->name) : NULL;
    return b && a->dtype == b->dtype && a->item_size == b->item_size &&
           tu_shape_equal(&a->shape, &b->shape) &&
           (a->count == 0 || memcmp(a->data, b->data, tu_tensor_size(a)) == 0);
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

/* Such a stage does not tell which fields it read. A field that comes out the same when the
 * tracked ones are withheld does not depend on them; any other new field may. */
static bool run_without_gradient(tu_stage *stage, const tu_model_point *point, tu_record *record)
{
    const tu_record *input = tu_record_copy(record);
    tu_record *params = tu_record_copy(point->params);
    const tu_record *given = input && detach_fields(record) ? tu_record_copy(record) : NULL;
    const tu_model_point plain = {input, params, point->position, point->step};
    if (!given || !detach_fields(params) || !call_map(stage, &plain, record))
        return false;
    tu_tensor *operand = tracked_operand(stage, &(tu_model_point){input, point->params});
    tu_tensor *cause = operand ? operand : first_tracked(input);
    const tu_record *blind = cause && !operand ? run_blind(stage, &plain) : NULL;
    for (size_t i = 0; cause && i < record->fields.count; i++) {
        const tu_field *field = &record->fields.items[i];
        tu_tensor *tensor = passed_on(input, given, field->tensor);
        if (!tensor && has_same(blind, field))
            continue;
        if (!tensor)
            tensor = tu_tape_record(field->tensor,
                                    &(tu_operation){stage->tool->name, NULL, TU_INPUTS(cause)});
        if (!tu_record_set(record, field->name, tensor))
            return false;
    }
    return true;
}

bool tu_model_run_stage(tu_stage *stage, const tu_model_point *point, tu_record *record)
{
    TU_SCOPE;
    if (!stage->hooks.takes_remote && !tu_record_fetch(record))
        return false;
    return (stage->hooks.has_gradient ? call_map : run_without_gradient)(stage, point, record);
}

static tu_tensor *result_of(const tu_record *record)
{
    static const char *const preferred[] = {"x", "loss"};
    for (size_t i = 0; i < TU_COUNT(preferred); i++) {
        const tu_field *field = tu_record_field(record, preferred[i]);
        if (field && field->is_result)
            return field->tensor;
    }
    tu_tensor *result = tu_record_result(record);
    return result ? result
                  : tu_fail_usage_null("the pipeline has no single result; end it with tfield "
                                       "--get NAME");
}

tu_tensor *tu_model_run(const tu_model *model, const tu_model_point *point)
{
    TU_SCOPE;
    tu_record *record = tu_record_copy(point->input);
    if (!record)
        return NULL;
    for (size_t i = 0; i < model->stages.count; i++) {
        tu_stage *stage = model->stages.items[i];
        if (!tu_model_run_stage(stage, point, record))
            return tu_fail_in_null("%s", stage->tool->name);
    }
    return tu_escape(result_of(record));
}

bool tu_model_has_drawn(const tu_model *model)
{
    for (size_t i = 0; i < model->stages.count; i++) {
        if (model->stages.items[i]->has_drawn)
            return true;
    }
    return false;
}

bool tu_model_needs_order(const tu_model *model)
{
    for (size_t i = 0; i < model->stages.count; i++) {
        if (model->stages.items[i]->hooks.map_in_order)
            return true;
    }
    return false;
}

bool tu_model_finish(const tu_model *model)
{
    for (size_t i = 0; i < model->stages.count; i++) {
        tu_stage *stage = model->stages.items[i];
        const tu_call call = tu_stage_call(stage);
        if (stage->hooks.finish && !stage->hooks.finish(&call))
            return tu_fail_in("%s", stage->tool->name);
    }
    return true;
}
