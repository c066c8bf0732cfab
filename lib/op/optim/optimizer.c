/* The optimizer's state, from and to a checkpoint's fields: opt/ALGORITHM/SLOT/PARAMETER, and
 * opt/master/PARAMETER. */
#include "op/optim/optimizer.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "op/cast.h"

static const char step_name[] = "opt/step";
static const char updates_slot[] = "t";

static void destroy(void *object)
{
    tu_optimizer *optimizer = object;
    for (size_t i = 0; optimizer->states && i < optimizer->params->fields.count; i++) {
        for (int slot = 0; slot < TU_OPTIM_SLOTS; slot++)
            tu_release(optimizer->states[i].slots[slot]);
        tu_release(optimizer->states[i].master);
    }
    free(optimizer->states);
    tu_release(optimizer->params);
}

static const char *state_name(const tu_optimizer *optimizer, const char *slot, size_t param)
{
    return tu_sprintf("opt/%s/%s/%s", optimizer->scheme.name, slot,
                      optimizer->params->fields.items[param].name);
}

static const char *master_name(const tu_optimizer *optimizer, size_t param)
{
    return tu_sprintf("opt/master/%s", optimizer->params->fields.items[param].name);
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

static tu_tensor *conform(tu_tensor *tensor, const char *name, const tu_tensor *param)
{
    if (!tu_shape_equal(&tensor->shape, &param->shape))
        return tu_fail_null("%s has shape %s, but its parameter has %s", name,
                            TU_SHAPE_TEXT(&tensor->shape), TU_SHAPE_TEXT(&param->shape));
    tensor = tu_convert(tensor, tu_compute_dtype(param->dtype));
    return tensor ? tensor : tu_fail_in_null("%s", name);
}

static bool load_slot(tu_tensor *tensor, const char *name, const tu_tensor *param, tu_tensor **slot)
{
    *slot = tu_retain(conform(tensor, name, param));
    return *slot;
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

/* Where the parameter has been changed since, as by pruning, that counts. */
static bool load_master(tu_optimizer *optimizer, size_t index, tu_record *saved)
{
    TU_SCOPE;
    tu_tensor *param = optimizer->params->fields.items[index].tensor;
    const char *name = master_name(optimizer, index);
    tu_tensor *tensor = NULL;
    if (!take(saved, name, &tensor))
        return false;
    if (!tensor || !tu_needs_master(param))
        return true;
    tu_tensor *exact = conform(tensor, name, param);
    const tu_tensor *rounded = exact ? tu_convert(exact, param->dtype) : NULL;
    tu_tensor *master = rounded ? tu_convert(param, TU_F32) : NULL;
    for (int64_t i = 0; master && i < param->count; i++) {
        if (((const uint16_t *)rounded->data)[i] == ((const uint16_t *)param->data)[i])
            ((float *)master->data)[i] = ((const float *)exact->data)[i];
    }
    optimizer->states[index].master = tu_retain(master);
    return master;
}

static bool load_all_state(tu_optimizer *optimizer, tu_record *saved)
{
    const bool has_state = saved->fields.count > 0;
    tu_tensor *step = NULL;
    if (!take(saved, step_name, &step) || (step && !read_count(step, step_name, &optimizer->step)))
        return false;
    for (size_t i = 0; saved->fields.count > 0 && i < optimizer->params->fields.count; i++) {
        if (!load_state(optimizer, i, saved) || !load_master(optimizer, i, saved))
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

static bool check_globs(const tu_record *params, const tu_words *globs, const char *option)
{
    for (size_t i = 0; i < globs->count; i++) {
        tu_words names;
        if (!tu_record_select(params, &(tu_words){&globs->items[i], 1}, &names))
            return tu_fail_usage("%s %s matches no parameter; tinfo lists those of a file", option,
                                 globs->items[i]);
    }
    return true;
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
    tu_record_set_metadata(params, checkpoint->metadata);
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
    return check_globs(params, &settings->no_decay, "--no-decay") &&
                   check_globs(params, &settings->no_adapt, "--no-adapt") &&
                   load_all_state(optimizer, saved)
               ? optimizer
               : NULL;
}

static bool add_param_state(const tu_optimizer *optimizer, size_t index,
                            const tu_optim_state *state, tu_record *record)
{
    const tu_optim_scheme *scheme = &optimizer->scheme;
    for (int slot = 0; slot < TU_OPTIM_SLOTS && state->slots[slot]; slot++) {
        if (!tu_record_add(record, state_name(optimizer, scheme->slots[slot], index),
                           state->slots[slot]))
            return false;
    }
    if (scheme->counts_steps && state->slots[0] &&
        !tu_record_add(record, state_name(optimizer, updates_slot, index),
                       tu_tensor_from(TU_I64, TU_SCALAR, &state->updates)))
        return false;
    return !state->master || tu_record_add(record, master_name(optimizer, index), state->master);
}

static bool imagine_state(const tu_optim_scheme *scheme, const tu_tensor *param,
                          tu_optim_state *state)
{
    tu_tensor *blank = tu_tensor_new(tu_compute_dtype(param->dtype), &param->shape);
    for (int slot = 0; slot < TU_OPTIM_SLOTS && scheme->slots[slot]; slot++)
        state->slots[slot] = blank;
    state->master = tu_needs_master(param) ? blank : NULL;
    return blank;
}

bool tu_optimizer_add_state(const tu_optimizer *optimizer, const tu_record *trained,
                            tu_record *record)
{
    if (!tu_record_add(record, step_name, tu_tensor_from(TU_I64, TU_SCALAR, &optimizer->step)))
        return false;
    for (size_t i = 0; i < optimizer->params->fields.count; i++) {
        const tu_field *param = &optimizer->params->fields.items[i];
        tu_optim_state state = optimizer->states[i];
        if (trained && tu_record_get(trained, param->name) &&
            !imagine_state(&optimizer->scheme, param->tensor, &state))
            return false;
        if (!add_param_state(optimizer, i, &state, record))
            return false;
    }
    return true;
}
