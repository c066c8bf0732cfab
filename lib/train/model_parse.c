/* Divides a pipeline into the stages that run ahead and the pure maps that are differentiated. */
#include <string.h>

#include "core/tape.h"
#include "format/metadata.h"
#include "train/model.h"

tu_record *tu_visible_params(const tu_stage *stage)
{
    if (!stage->outer)
        return tu_record_copy(stage->params);
    tu_record *all = tu_visible_params(stage->outer);
    for (size_t i = 0; all && i < stage->params->fields.count; i++) {
        const tu_field *field = &stage->params->fields.items[i];
        if (!tu_record_set(all, field->name, field->tensor))
            return NULL;
    }
    return all && tu_metadata_merge(all, stage->params) ? all : NULL;
}

static bool choose_params(tu_model *model, const tu_stages *stages)
{
    tu_variables chosen;
    model->choice.constants = tu_find_constants(stages, model->params);
    model->variables = tu_record_new();
    if (!model->choice.constants || !model->variables ||
        !tu_choose_variables(&model->choice, NULL, model->params, &chosen))
        return false;
    for (size_t i = 0; i < chosen.count; i++) {
        if (!tu_record_add(model->variables, chosen.items[i].name, chosen.items[i].value))
            return false;
    }
    return true;
}

/* An inner -p is read once, so it would neither be tracked nor follow training. */
static bool check_own_params(const tu_model *model, const tu_stage *stage)
{
    for (size_t i = 0; i < stage->params->fields.count; i++) {
        const tu_field *own = &stage->params->fields.items[i];
        for (size_t k = 0; k < model->params->fields.count; k++) {
            const tu_field *outer = &model->params->fields.items[k];
            const bool is_alias =
                own->tensor == outer->tensor && tu_record_get(model->variables, outer->name);
            if (is_alias || (stage->before.count > 0 && strcmp(own->name, outer->name) == 0))
                return tu_fail_usage("%s: -p %s would hide the outer parameter %s; use that one",
                                     stage->tool->name, own->name, outer->name);
        }
    }
    return true;
}

static bool check_inner_calls(const tu_model *model, const tu_stage *owner)
{
    for (size_t i = 0; i < owner->before.count; i++) {
        for (const tu_stage *call = owner->before.items[i]; call != owner; call = call->outer) {
            if (!check_own_params(model, call))
                return false;
        }
    }
    return true;
}

static bool keeps_no_state(const tu_stage *stage)
{
    const tu_hooks *hooks = &stage->hooks;
    return hooks->map && !hooks->start && !hooks->push && !hooks->map_emitted && !hooks->finish &&
           hooks->output == TU_EMITS_RECORDS;
}

static bool runs_in_model(const tu_stage *stage)
{
    return (keeps_no_state(stage) || stage->hooks.map_in_order) && !tu_reads_no_input(stage);
}

/* Like tmath -n, it computes one result from nothing. */
static bool is_formula(const tu_stage *stage)
{
    return stage->hooks.next == tu_give_empty_record && stage->hooks.has_gradient &&
           keeps_no_state(stage);
}

static size_t count_ahead(const tu_stages *stages)
{
    size_t count = stages->count;
    while (count > 0 && runs_in_model(stages->items[count - 1]))
        count--;
    return count == 1 && is_formula(stages->items[0]) ? 0 : count;
}

/* The stages that run ahead stay the owner's `before`, and the rest become the model's. */
static bool divide(tu_model *model, tu_stage *owner)
{
    tu_stage **all = owner->before.items;
    const size_t count = owner->before.count;
    const size_t ahead = count_ahead(&owner->before);
    if (ahead == count)
        return tu_tape_refuse(all[ahead - 1]->tool->name);
    for (size_t i = 0; i < count; i++)
        all[i]->barred = i < ahead || !all[i]->hooks.has_gradient ? model->variables : NULL;
    model->ahead = (tu_stages){all, ahead};
    model->stages = (tu_stages){all + ahead, count - ahead};
    owner->before.count = ahead;
    owner->hooks.next = all[ahead]->hooks.next;
    return true;
}

tu_model *tu_model_parse(tu_stage *stage, const char *text, tu_tool_finder *find,
                         const tu_words *wrt, const tu_words *freeze)
{
    tu_model *model = tu_alloc(1, sizeof *model);
    if (!model)
        return NULL;
    model->choice.wrt = *wrt;
    model->params = tu_visible_params(stage);
    model->choice.frozen = model->params ? tu_find_frozen(freeze, model->params) : NULL;
    return model->choice.frozen && tu_parse_pipeline(text, find, stage) &&
                   choose_params(model, &stage->before) && check_inner_calls(model, stage) &&
                   divide(model, stage)
               ? model
               : NULL;
}
