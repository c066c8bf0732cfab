/* Divides a pipeline into the stages that run ahead and the pure maps that are differentiated. */
#include <fnmatch.h>
#include <string.h>

#include "core/tape.h"
#include "run/model.h"

typedef TU_ARRAY(tu_stage *) stage_list;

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
    return all;
}

bool tu_gather_wrt(const tu_stage *stage, tu_words *wrt)
{
    const tu_words *fields = &stage->common.fields;
    /* An -f that tpipe lends to all its stages is only a default. */
    const bool is_lent = stage->outer && fields->items == stage->outer->common.fields.items;
    if (fields->count == 0 || (is_lent && wrt->count > 0))
        return true;
    const tu_words all = {tu_alloc(wrt->count + fields->count, sizeof(char *)),
                          wrt->count + fields->count};
    for (size_t i = 0; all.items && i < all.count; i++)
        all.items[i] = i < wrt->count ? wrt->items[i] : fields->items[i - wrt->count];
    *wrt = all;
    return all.items;
}

bool tu_model_varies(const tu_model *model, const tu_field *param)
{
    const bool is_usual =
        tu_is_inexact(param->tensor->dtype) && strncmp(param->name, "opt/", 4) != 0;
    for (size_t i = 0; i < model->wrt.count; i++) {
        const char *pattern = model->wrt.items[i];
        if (strcmp(pattern, param->name) == 0 || (is_usual && !fnmatch(pattern, param->name, 0)))
            return true;
    }
    return model->wrt.count == 0 && is_usual;
}

/* An inner -p is read once, so it would neither be tracked nor follow training. */
static bool check_own_params(const tu_model *model, const tu_stage *stage)
{
    for (size_t i = 0; i < stage->params->fields.count; i++) {
        const tu_field *own = &stage->params->fields.items[i];
        for (size_t k = 0; k < model->params->fields.count; k++) {
            const tu_field *outer = &model->params->fields.items[k];
            const bool is_alias = own->tensor == outer->tensor && tu_model_varies(model, outer);
            if (is_alias || (stage->before.count > 0 && strcmp(own->name, outer->name) == 0))
                return tu_fail_usage("%s: -p %s would hide the outer parameter %s; use that one",
                                     stage->tool->name, own->name, outer->name);
        }
    }
    return true;
}

static bool take_files(tu_stage *owner, tu_stage *stage, bool is_first)
{
    const tu_words *files = &stage->files;
    if (files->count == 0 || tu_reads_no_input(stage) ||
        (files->count == 1 && strcmp(files->items[0], "-") == 0))
        return true;
    if (!is_first || owner->files.count > 0)
        return tu_fail_usage("%s has its input already, so it cannot also read '%s'",
                             stage->tool->name, files->items[0]);
    owner->files = *files;
    stage->files = (tu_words){0};
    return true;
}

static bool flatten(const tu_model *model, tu_stage *owner, const tu_stages *stages,
                    stage_list *flat)
{
    for (size_t i = 0; i < stages->count; i++) {
        tu_stage *stage = stages->items[i];
        const tu_sink_options *output = &stage->common.output;
        if (output->path || output->format || output->stack)
            return tu_fail_usage("%s: give -o, --format and --stack outside the pipeline",
                                 stage->tool->name);
        if (!check_own_params(model, stage) || !take_files(owner, stage, flat->count == 0) ||
            !flatten(model, owner, &stage->before, flat))
            return false;
        const bool only_groups = tu_only_groups(stage);
        stage->before = (tu_stages){0};
        if (!only_groups && !tu_array_push(flat, stage))
            return false;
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

static tu_stage *copy_with_hooks(const tu_stage *stage, tu_hooks hooks)
{
    tu_stage *copy = tu_alloc(1, sizeof *copy);
    if (copy) {
        *copy = *stage;
        copy->hooks = hooks;
    }
    return copy;
}

/* A source whose map does the arithmetic becomes two stages, so that the map can be tracked. */
static bool split_source(stage_list *flat)
{
    tu_stage *first = flat->items[0];
    if (!first->hooks.next || !first->hooks.has_gradient || !keeps_no_state(first))
        return true;
    tu_stage *source = copy_with_hooks(first, (tu_hooks){.next = first->hooks.next});
    if (!source || !tu_array_reserve(flat, flat->count + 1))
        return false;
    first->hooks.next = NULL;
    memmove(flat->items + 1, flat->items, flat->count++ * sizeof(tu_stage *));
    flat->items[0] = source;
    return true;
}

/* A map that runs ahead is watched, since no gradient could come back to a variable it uses. */
typedef struct {
    const tu_model *model;
    tu_stage *stage;
    const tu_stage *barrier;
} watch;

static bool map_watched(const tu_call *call, tu_record *record)
{
    const watch *self = call->state;
    tu_record *params = tu_record_copy(self->model->params);
    for (size_t i = 0; params && i < params->fields.count; i++) {
        const tu_field *param = &params->fields.items[i];
        if (tu_model_varies(self->model, param) &&
            !tu_record_set(params, param->name, tu_tape_variable(param->tensor)))
            return false;
    }
    const tu_model_point point = {record, params, call->position, 0};
    const bool has_key = tu_record_get(record, "key");
    if (!params || !tu_model_run_stage(self->stage, &point, record))
        return false;
    /* Draws that go by a key are the same wherever the input starts. */
    if (self->stage->has_drawn && !has_key)
        call->stage->has_drawn = true;
    for (size_t i = 0; i < record->fields.count; i++) {
        if (tu_is_tracked(record->fields.items[i].tensor))
            return tu_tape_refuse(self->barrier->tool->name);
    }
    return true;
}

static bool watch_maps(const tu_model *model, const tu_stages *ahead)
{
    const tu_stage *barrier = ahead->items[ahead->count - 1];
    for (size_t i = ahead->count; i-- > 0;) {
        tu_stage *stage = ahead->items[i];
        if (!runs_in_model(stage))
            barrier = stage;
        if (!runs_in_model(stage) || !keeps_no_state(stage))
            continue;
        watch *state = tu_alloc(1, sizeof *state);
        ahead->items[i] = copy_with_hooks(stage, (tu_hooks){.map = map_watched});
        if (!state || !ahead->items[i])
            return false;
        *state = (watch){model, stage, barrier};
        ahead->items[i]->state = state;
    }
    return true;
}

static bool watch_variables(const tu_model *model, const tu_stages *ahead)
{
    tu_record *variables = tu_record_new();
    for (size_t i = 0; variables && i < model->params->fields.count; i++) {
        const tu_field *param = &model->params->fields.items[i];
        if (tu_model_varies(model, param) && !tu_record_add(variables, param->name, param->tensor))
            return false;
    }
    for (size_t i = 0; variables && i < ahead->count; i++) {
        if (!tu_watch_params(ahead->items[i], variables))
            return false;
    }
    return variables;
}

/* Where there is no main field, relu(x) may make one from a parameter. */
static bool rectifies_main_field(tu_stage *stage)
{
    const tu_call call = tu_stage_call(stage);
    return stage->hooks.rectifies && stage->common.fields.count == 0 && !tu_call_param(&call, "x");
}

/* Then relu and its gradient see only the pooled values, and the tape keeps less. */
static void pool_before_rectifying(const tu_stages *stages)
{
    for (size_t i = 1; i < stages->count; i++) {
        tu_stage *first = stages->items[i - 1];
        tu_stage *second = stages->items[i];
        if (rectifies_main_field(first) && second->hooks.takes_maxima &&
            second->common.fields.count == 0) {
            stages->items[i - 1] = second;
            stages->items[i] = first;
        }
    }
}

tu_model *tu_model_parse(tu_stage *stage, const char *text, tu_tool_finder *find,
                         const tu_words *wrt)
{
    tu_model *model = tu_alloc(1, sizeof *model);
    stage_list *flat = tu_alloc(1, sizeof *flat);
    if (!model || !flat || !tu_array_scoped(flat))
        return NULL;
    model->wrt = *wrt;
    model->params = tu_visible_params(stage);
    tu_stages parsed;
    if (!model->params || !tu_parse_pipeline(text, find, stage, &parsed) ||
        !flatten(model, stage, &parsed, flat) || !flat->items || !split_source(flat))
        return NULL;
    size_t ahead = flat->count;
    while (ahead > 0 && runs_in_model(flat->items[ahead - 1]))
        ahead--;
    if (ahead == flat->count) {
        tu_tape_refuse(flat->items[ahead - 1]->tool->name);
        return NULL;
    }
    model->stages = (tu_stages){flat->items + ahead, flat->count - ahead};
    pool_before_rectifying(&model->stages);
    stage->before = (tu_stages){flat->items, ahead};
    if (ahead > 0 && !tu_reads_no_input(flat->items[0]))
        model->barrier = flat->items[ahead - 1];
    if (ahead == 0)
        return model;
    return watch_variables(model, &stage->before) && watch_maps(model, &stage->before) ? model
                                                                                       : NULL;
}
