#include "train/model.h"

#include "call/axis_fields.h"
#include "core/deferred.h"
#include "train/blocked.h"

static bool run_stage(tu_stage *stage, const tu_model_point *point, tu_record *record)
{
    TU_SCOPE;
    TU_ENCODING(tu_stage_encoding(stage));
    tu_call call = tu_stage_call(stage);
    tu_record_hook *const in_order = stage->hooks.map_in_order;
    /* In training, draws go by the step alone, since positions start again on resuming. */
    call.position = point->step > 0 && !in_order ? point->step - 1 : point->position;
    call.params = point->params;
    call.step = point->step;
    for (size_t i = 0; i < record->fields.count; i++)
        record->fields.items[i].is_result = false;
    if (!tu_record_settle(record, stage->hooks.takes_deferred))
        return false;
    if (!stage->hooks.has_gradient)
        return tu_map_without_gradient(&call, record);
    return tu_map_with_axis_fields(in_order ? in_order : stage->hooks.map, &call, record);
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

static tu_record *run_stages(const tu_model *model, size_t count, const tu_model_point *point)
{
    tu_record *record = tu_record_copy(point->input);
    for (size_t i = 0; record && i < count; i++) {
        tu_stage *stage = model->stages.items[i];
        if (!run_stage(stage, point, record))
            return tu_fail_in_null("%s", stage->tool->name);
    }
    return record;
}

tu_tensor *tu_model_run(const tu_model *model, const tu_model_point *point)
{
    TU_SCOPE;
    const tu_record *record = run_stages(model, model->stages.count, point);
    return record ? tu_escape(result_of(record)) : NULL;
}

bool tu_model_has_drawn(const tu_model *model)
{
    for (size_t i = 0; i < model->stages.count; i++) {
        if (model->stages.items[i]->has_drawn)
            return true;
    }
    return false;
}

/* How many stages there are up to the last that needs its records in order. */
static size_t count_ordered(const tu_model *model)
{
    size_t count = model->stages.count;
    while (count > 0 && !model->stages.items[count - 1]->hooks.map_in_order)
        count--;
    return count;
}

bool tu_model_needs_order(const tu_model *model)
{
    return count_ordered(model) > 0;
}

bool tu_model_pass_over(const tu_model *model, const tu_model_point *point)
{
    TU_SCOPE;
    return run_stages(model, count_ordered(model), point);
}

bool tu_model_finish(const tu_model *model)
{
    for (size_t i = 0; i < model->stages.count; i++) {
        tu_stage *stage = model->stages.items[i];
        TU_ENCODING(tu_stage_encoding(stage));
        const tu_call call = tu_stage_call(stage);
        if (stage->hooks.finish && !stage->hooks.finish(&call))
            return tu_fail_in("%s", stage->tool->name);
    }
    return true;
}
