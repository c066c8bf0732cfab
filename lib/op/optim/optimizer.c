/* The optimizer's state, from and to a checkpoint's fields: opt/ALGORITHM/SLOT/PARAMETER. */
#include "op/optim/optimizer.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "core/log.h"
#include "op/cast.h"

static const char step_name[] = "opt/step";
static const char updates_slot[] = "t";

static void destroy(void *object)
{
    tu_optimizer *optimizer = object;
    for (size_t i = 0; optimizer->states && i < optimizer->params->fields.count; i++) {
        for (int slot = 0; slot < TU_OPTIM_SLOTS; slot++)
            tu_release(optimizer->states[i].slots[slot]);
    }
    free(optimizer->states);
    tu_release(optimizer->params);
}

static const char *state_name(const tu_optimizer *optimizer, const char *slot, size_t param)
{
    return tu_sprintf("opt/%s/%s/%s", optimizer->scheme.name, slot,
                      optimizer->params->fields.items[param].name);
}

/* Moves a field out of the record; the tensor is NULL if there is none. */
static bool take(tu_record *record, const char *name, tu_tensor **tensor)
{
    *tensor = name ? tu_record_get(record, name) : NULL;
    return name && tu_record_remove(record, name);
}

static bool read_count(tu_tensor *tensor, const char *name, int64_t *count)
{
    const tu_tensor *whole = tensor->count == 1 ? tu_convert_exactly(tensor, TU_I64) : NULL;
    *count = whole ? *(const int64_t *)whole->data : -1;
    return (*count >= 0 && *count < INT64_MAX / 2) || tu_fail("%s is not a count of steps", name);
}

static bool load_slot(tu_tensor *tensor, const char *name, const tu_tensor *param, tu_tensor **slot)
{
    if (!tu_shape_equal(&tensor->shape, &param->shape))
        return tu_fail("%s has shape %s, but its parameter has %s", name,
                       TU_SHAPE_TEXT(&tensor->shape), TU_SHAPE_TEXT(&param->shape));
    *slot = tu_retain(tu_convert(tensor, tu_compute_dtype(param->dtype)));
    return *slot || tu_fail_in("%s", name);
}

/* A parameter has all of its state or none. */
static bool load_state(tu_optimizer *optimizer, size_t index, tu_record *saved)
{
    TU_SCOPE;
    const tu_optim_scheme *scheme = &optimizer->scheme;
    const tu_tensor *param = optimizer->params->fields.items[index].tensor;
    tu_optim_state *state = &optimizer->states[index];
    const char *missing = NULL;
    bool has_any = false;
    for (int slot = scheme->counts_steps ? -1 : 0; slot < TU_OPTIM_SLOTS; slot++) {
        if (slot >= 0 && !scheme->slots[slot])
            break;
        const char *name =
            state_name(optimizer, slot < 0 ? updates_slot : scheme->slots[slot], index);
        tu_tensor *tensor = NULL;
        if (!take(saved, name, &tensor))
            return false;
        if (tensor && !(slot < 0 ? read_count(tensor, name, &state->updates)
                                 : load_slot(tensor, name, param, &state->slots[slot])))
            return false;
        has_any |= tensor != NULL;
        missing = tensor ? missing : name;
    }
    return !has_any || !missing || tu_fail("the state is incomplete: %s is missing", missing);
}

static bool load_all_state(tu_optimizer *optimizer, tu_record *saved)
{
    const bool has_state = saved->fields.count > 0;
    tu_tensor *step = NULL;
    if (!take(saved, step_name, &step) || (step && !read_count(step, step_name, &optimizer->step)))
        return false;
    for (size_t i = 0; saved->fields.count > 0 && i < optimizer->params->fields.count; i++) {
        if (!load_state(optimizer, i, saved))
            return false;
    }
    if (saved->fields.count > 0)
        return tu_fail_usage("%s is no state of this call of %s; to start afresh, remove the state "
                             "with tfield --drop 'opt/*'",
                             saved->fields.items[0].name, optimizer->scheme.name);
    return step || !has_state || tu_fail("the state is incomplete: %s is missing", step_name);
}

static bool matches_any(const tu_words *globs, const char *name)
{
    for (size_t i = 0; i < globs->count; i++) {
        if (strcmp(globs->items[i], name) == 0 || fnmatch(globs->items[i], name, 0) == 0)
            return true;
    }
    return false;
}

static void warn_of_unused(const tu_record *params, const tu_words *globs, const char *option)
{
    for (size_t i = 0; i < globs->count; i++) {
        tu_words names;
        if (!tu_record_select(params, &(tu_words){&globs->items[i], 1}, &names))
            tu_warn("%s %s matches no parameter", option, globs->items[i]);
    }
}

tu_optimizer *tu_optimizer_new(const tu_optim_settings *settings, const tu_record *checkpoint)
{
    tu_optimizer *optimizer = tu_object_new(sizeof *optimizer, destroy);
    TU_SCOPE;
    tu_record *saved = tu_record_new();
    tu_record *params = tu_record_new();
    if (!optimizer || !saved || !params || !checkpoint || !tu_optim_check(settings))
        return NULL;
    optimizer->settings = *settings;
    optimizer->scheme = tu_optim_scheme_of(settings);
    optimizer->params = tu_retain(params);
    for (size_t i = 0; i < checkpoint->fields.count; i++) {
        const tu_field *field = &checkpoint->fields.items[i];
        if (!tu_record_add(strncmp(field->name, "opt/", 4) == 0 ? saved : params, field->name,
                           field->tensor))
            return NULL;
    }
    optimizer->states = calloc(params->fields.count + 1, sizeof(tu_optim_state));
    if (!optimizer->states)
        return tu_out_of_memory(params->fields.count * sizeof(tu_optim_state));
    for (size_t i = 0; i < params->fields.count; i++) {
        optimizer->states[i].decays =
            !matches_any(&settings->no_decay, params->fields.items[i].name);
        optimizer->states[i].adapts =
            !matches_any(&settings->no_adapt, params->fields.items[i].name);
    }
    warn_of_unused(params, &settings->no_decay, "--no-decay");
    warn_of_unused(params, &settings->no_adapt, "--no-adapt");
    return load_all_state(optimizer, saved) ? optimizer : NULL;
}

bool tu_optimizer_add_state(const tu_optimizer *optimizer, tu_record *record)
{
    const tu_optim_scheme *scheme = &optimizer->scheme;
    if (!tu_record_add(record, step_name, tu_tensor_from(TU_I64, TU_SCALAR, &optimizer->step)))
        return false;
    for (size_t i = 0; i < optimizer->params->fields.count; i++) {
        const tu_optim_state *state = &optimizer->states[i];
        for (int slot = 0; slot < TU_OPTIM_SLOTS && state->slots[slot]; slot++) {
            if (!tu_record_add(record, state_name(optimizer, scheme->slots[slot], i),
                               state->slots[slot]))
                return false;
        }
        if (scheme->counts_steps && state->slots[0] &&
            !tu_record_add(record, state_name(optimizer, updates_slot, i),
                           tu_tensor_from(TU_I64, TU_SCALAR, &state->updates)))
            return false;
    }
    return true;
}
