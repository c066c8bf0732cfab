#include <string.h>

#include "call/axis_fields.h"
#include "op/cast.h"
#include "run/pipeline.h"
#include "tool/device_option.h"
#include "tool/registry.h"
#include "train/gradient.h"

typedef struct {
    const char *pipeline;
    tu_words wrt;
    tu_words freeze;
    tu_operand dy;
    bool check;
    int device;
    const tu_model *model;
} tgrad;

#define AT(member) offsetof(tgrad, member)

static const tu_option arguments[] = {
    {"PIPELINE", TU_OPTION_TEXT, AT(pipeline), "PIPELINE",
     "Calls of tools with | between them, as for tpipe."},
    {0},
};

static const tu_option options[] = {
    {"wrt", TU_OPTION_NAMES, AT(wrt), "NAME,...",
     "The variables: input fields or parameters; globs are allowed. Default: every float "
     "parameter but for constants and opt/, else the main field."},
    {"freeze", TU_OPTION_NAMES, AT(freeze), "GLOB", "Parameters that are no variables."},
    {"dy", TU_OPTION_OPERAND, AT(dy), "OPERAND",
     "The gradient of the result, broadcast to its shape. Needed unless the result is a scalar."},
    {"check", TU_OPTION_FLAG, AT(check), NULL,
     "Also compare the gradient with finite differences, and fail if they disagree."},
    TU_OUTER_DEVICE_OPTION(AT(device)),
    {0},
};

static const tu_example examples[] = {
    {"Differentiate a formula",
     "tgrad -p w=[1.,2.,3.] \"tmath -n 'sum(w * sin(w))'\" --format json"},
    {"Find which pixels make a picture rough",
     "tcast f32 --rescale photos/camera.png |\n"
     "    tgrad 'tconv -w kernels/laplacian.csv | tloss mse --target 0' \\\n"
     "    -o rough.npy"},
    {"Take a filter's gradient, and check it",
     "tcast f32 --rescale photos/camera.png |\n"
     "    tmath 'x = x[:64, :64]; y = x' |\n"
     "    tgrad --check -p w=kernels/gaussian5.csv -o gradient.npz \\\n"
     "    'tconv -w @w --pad same | tloss mse --target @y'"},
    {0},
};

static bool replace_fields(const tu_call *call, tu_record *record, const tu_gradient *gradient)
{
    const tu_space space = tu_main_space(record);
    const tu_variable *first = gradient->variables.items;
    const bool is_bare = tu_is_bare_but_for_space(record) && gradient->variables.count == 1 &&
                         !first->is_param && strcmp(first->name, "x") == 0;
    if (!tu_record_clear(record))
        return false;
    for (size_t i = 0; i < gradient->variables.count; i++) {
        const tu_variable *variable = &gradient->variables.items[i];
        tu_tensor *tensor = tu_convert(variable->gradient, variable->value->dtype);
        if (is_bare)
            return tu_record_make_bare(record, tensor) && tu_record_set_space(record, &space) &&
                   tu_tell_named_space(call, "x", &space);
        if (!tu_record_set_result(record, variable->name, tensor))
            return false;
    }
    return gradient->result->shape.rank > 0 || tu_record_add(record, "loss", gradient->result);
}

/* Inside another tgrad or toptim, that call's parameters have moved on since setup. */
static const tu_record *current_params(const tu_call *call, const tu_model *model)
{
    if (!call->params)
        return model->params;
    tu_record *params = tu_record_copy(model->params);
    for (size_t i = 0; params && i < params->fields.count; i++) {
        const char *name = params->fields.items[i].name;
        tu_tensor *current = tu_record_get(call->params, name);
        if (current && !tu_record_get(call->stage->params, name) &&
            !tu_record_set(params, name, current))
            return NULL;
    }
    return params;
}

static bool map(const tu_call *call, tu_record *record)
{
    const tgrad *self = call->state;
    const tu_model_point point = {record, current_params(call, self->model), call->position,
                                  call->step};
    tu_tensor *dy = NULL;
    tu_gradient gradient;
    return point.params && tu_operand_get(call, record, &self->dy, &dy) &&
           tu_model_gradient(self->model, &point, dy, &gradient) &&
           (!self->check || tu_model_check(self->model, &point, dy)) &&
           replace_fields(call, record, &gradient);
}

static bool push(const tu_call *call, tu_record *record)
{
    return map(call, record) && tu_emit(call, record);
}

static bool finish(const tu_call *call)
{
    return tu_model_finish(((const tgrad *)call->state)->model);
}

static bool setup(tu_stage *stage)
{
    tgrad *self = stage->state;
    if (!tu_gather_wrt(stage, &self->wrt))
        return false;
    self->model = tu_model_parse(stage, self->pipeline, tu_tool_named, &self->wrt, &self->freeze);
    if (self->model && tu_model_needs_order(self->model))
        stage->hooks = (tu_hooks){.next = stage->hooks.next, .push = push, .finish = finish};
    return self->model;
}

const tu_tool tu_tgrad_tool = {
    .name = "tgrad",
    .summary = "differentiate a pipeline",
    .arguments = arguments,
    .options = options,
    .examples = examples,
    .state_size = sizeof(tgrad),
    .setup = setup,
    .hooks = {.map = map},
};
