#include "run/training.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "core/element.h"
#include "core/interrupt.h"
#include "core/log.h"
#include "format/atomic_file.h"
#include "format/formats.h"
#include "format/path_pattern.h"
#include "format/stacker.h"
#include "run/gradient.h"
#include "run/named_files.h"
#include "run/pipeline.h"
#include "run/resuming.h"

static tu_tensor *look_up(void *context, const char *name)
{
    const tu_optimizer *optimizer = context;
    if (strcmp(name, "step") == 0)
        return tu_tensor_from(TU_I64, TU_SCALAR, &(int64_t){optimizer->step + 1});
    tu_tensor *param = tu_record_get(optimizer->params, name);
    return param ? param : tu_fail_usage_null("'%s' is neither step nor a parameter", name);
}

static bool run_schedule(tu_stage *stage, double *lr)
{
    TU_SCOPE;
    const tu_training *self = stage->state;
    const tu_call call = {stage, .step = self->optimizer->step + 1};
    const tu_expr_env env = {look_up, NULL, self->optimizer, tu_call_random(&call, NULL)};
    const tu_tensor *value = tu_expr_evaluate(self->schedule, &env);
    if (value && (value->count != 1 || value->dtype == TU_TEXT || tu_is_complex(value->dtype)))
        return tu_fail_usage("it must be one real number, not %s %s", tu_dtype_name(value->dtype),
                             TU_SHAPE_TEXT(&value->shape));
    if (value)
        *lr = tu_real_at(value, 0);
    return value;
}

/* The rate of the coming step. No other record would cure a failure, so none is skipped. */
static bool find_rate(tu_stage *stage, double *lr)
{
    const tu_training *self = stage->state;
    *lr = self->rate;
    if (self->schedule && !run_schedule(stage, lr)) {
        tu_last_error()->kind = TU_ERROR_USAGE;
        return tu_fail_in("--lr");
    }
    const bool divides = self->settings.algorithm == TU_FTRL;
    return (isfinite(*lr) && (divides ? *lr > 0 : *lr >= 0)) ||
           tu_fail_usage("--lr is %g at step %" PRId64 "; it must be finite and %s 0", *lr,
                         self->optimizer->step + 1, divides ? "above" : "at least");
}

static bool is_trained(const tu_training *self, const tu_field *param)
{
    return self->model ? tu_model_varies(self->model, param) : tu_is_inexact(param->tensor->dtype);
}

static size_t count_trained(const tu_training *self)
{
    size_t count = 0;
    for (size_t i = 0; i < self->optimizer->params->fields.count; i++)
        count += is_trained(self, &self->optimizer->params->fields.items[i]);
    return count;
}

static bool setup_model(tu_stage *stage, tu_tool_finder *find)
{
    tu_training *self = stage->state;
    tu_words names;
    if (!self->minimize && tu_stage_has(stage, "device"))
        return tu_fail_usage("--device needs --minimize");
    if (!self->minimize)
        return self->wrt.count == 0 || tu_fail_usage("--wrt needs --minimize");
    if (!tu_gather_wrt(stage, &self->wrt))
        return false;
    if (!tu_record_select(self->optimizer->params, &self->wrt, &names)) {
        tu_last_error()->kind = TU_ERROR_USAGE;
        return tu_fail_in("--wrt takes parameters");
    }
    self->model = tu_model_parse(stage, self->minimize, find, &self->wrt);
    return self->model &&
           (count_trained(self) > 0 ||
            tu_fail_usage("no parameter is a float; convert with tcast, or write a number as 1.0"));
}

bool tu_training_setup(tu_stage *stage, tu_tool_finder *find)
{
    tu_training *self = stage->state;
    if (tu_stage_has(stage, "clip-norm") && !(self->settings.clip_norm > 0))
        return tu_fail_usage("--clip-norm must be above 0, not %g", self->settings.clip_norm);
    self->optimizer = tu_optimizer_new(&self->settings, tu_visible_params(stage));
    if (!self->optimizer)
        return false;
    if (self->optimizer->params->fields.count == 0)
        return tu_fail_usage("there are no parameters; give them with -p FILE or -p NAME=FILE");
    self->saved_step = self->optimizer->step;
    self->resumes = self->optimizer->step > 0;
    if (!self->resumes)
        tu_warn_of_lost_state(stage);
    stage->common.output.durable |= self->checkpoint > 0;
    if (!tu_parse_real(self->lr, &self->rate)) {
        self->schedule = tu_expr_compile(self->lr);
        if (!self->schedule)
            return tu_fail_in("--lr");
    }
    double lr = 0;
    return (self->resumes || find_rate(stage, &lr)) && setup_model(stage, find);
}

/* Whether a run that resumed without it would go differently. */
static bool needs_state(const tu_training *self)
{
    return self->optimizer->scheme.slots[0] ||
           (self->schedule &&
            (tu_expr_reads(self->schedule, "step") || tu_expr_draws(self->schedule)));
}

/* Plain sgd has none, but goes on with a count that it was given, and a model's draws need one. */
static bool writes_state(const tu_call *call)
{
    const tu_training *self = call->state;
    const tu_format *format = tu_stage_sink_format(call);
    const bool counts =
        tu_call_param(call, "opt/step") || (self->model && tu_model_has_drawn(self->model));
    return !self->no_state &&
           (needs_state(self) || (counts && (!format || format->holds_all_fields)));
}

static tu_record *gather_output(const tu_call *call)
{
    const tu_training *self = call->state;
    tu_record *record = tu_record_copy(self->optimizer->params);
    for (size_t i = 0; record && i < record->fields.count; i++)
        record->fields.items[i].is_result = is_trained(self, &record->fields.items[i]);
    return record && (!writes_state(call) || tu_optimizer_add_state(self->optimizer, record))
               ? record
               : NULL;
}

/* A format that holds every field takes any shape, so the numbers need not be written twice. */
static bool empty_results(tu_record *record)
{
    for (size_t i = 0; i < record->fields.count; i++) {
        const tu_field *field = &record->fields.items[i];
        if (field->is_result &&
            !tu_record_set(record, field->name, tu_tensor_new(field->tensor->dtype, TU_SHAPE(0))))
            return false;
    }
    return true;
}

static bool try_format(const tu_format *format, bool stacks, tu_record *record)
{
    tu_output *trial = tu_output_spool(NULL);
    if (!trial || (format->holds_all_fields && !empty_results(record)))
        return false;
    if (!stacks)
        return format->write(trial, record);
    tu_stacker *stacker = tu_stacker_new(format, trial, NULL);
    tu_record *stacked = NULL;
    return stacker && tu_stacker_add(stacker, record) && tu_stacker_finish(stacker, &stacked) &&
           (!stacked || format->write(trial, stacked));
}

/* Any other output is open already. */
static bool try_pattern(const char *pattern, const tu_record *record)
{
    const char *path = tu_path_for_record(pattern, record, 0);
    return path && tu_make_parent_folders(path) &&
           (!tu_is_plain_file(path) || tu_output_open(path, 0));
}

/* What would fail at the end must fail before the work is done. */
static bool check_output(const tu_call *call)
{
    TU_SCOPE;
    const tu_training *self = call->state;
    const tu_format *format = tu_stage_sink_format(call);
    const char *path = tu_stage_sink_options(call)->path;
    if (self->checkpoint > 0 && (!format || !tu_is_plain_file(path) || tu_is_path_pattern(path)))
        return tu_fail_usage("--checkpoint needs -o with the name of one file");
    if (self->checkpoint > 0 && tu_stage_sink_options(call)->stack)
        return tu_fail_usage("--stack would add an axis to the parameters of a --checkpoint");
    if (format && !format->holds_all_fields && needs_state(self) && !self->no_state)
        return tu_fail_usage("%s cannot hold the state of %s; write .npz or .safetensors, or give "
                             "--no-state",
                             path ? path : "that format", self->optimizer->scheme.name);
    if (format && !format->holds_all_fields && count_trained(self) > 1)
        return tu_fail_usage("%s cannot hold %zu parameters; write .npz or .safetensors",
                             path ? path : "that format", count_trained(self));
    if (!format)
        return true;
    tu_record *record = gather_output(call);
    return record && (!path || !tu_is_path_pattern(path) || try_pattern(path, record)) &&
           try_format(format, tu_stage_sink_options(call)->stack, record);
}

static void warn_of_lost_types(const tu_call *call)
{
    const tu_training *self = call->state;
    const char *path = tu_stage_sink_options(call)->path;
    if (tu_stage_sink_format(call) != &tu_json_format || !tu_is_plain_file(path) ||
        !(self->checkpoint > 0 || writes_state(call)))
        return;
    for (size_t i = 0; i < self->optimizer->params->fields.count; i++) {
        const tu_field *param = &self->optimizer->params->fields.items[i];
        if (is_trained(self, param) && param->tensor->dtype != TU_F64) {
            tu_warn("%s will not keep that %s is %s; to resume exactly, write .npz or .safetensors",
                    path, param->name, tu_dtype_name(param->tensor->dtype));
            return;
        }
    }
}

/* Without a count of steps, the only sign of it is that the output replaces the parameters. */
static bool continues_log(const tu_call *call)
{
    const tu_training *self = call->state;
    return self->resumes || (!writes_state(call) &&
                             tu_params_come_from(call->stage, tu_stage_sink_options(call)->path));
}

bool tu_training_start(const tu_call *call)
{
    tu_training *self = call->state;
    if (!check_output(call))
        return false;
    warn_of_lost_types(call);
    if (self->checkpoint > 0)
        tu_interrupt_defer();
    if (!self->log)
        return true;
    if (!tu_check_log_place(call, self->model, self->log))
        return false;
    self->journal = tu_journal_open(self->log, continues_log(call));
    return self->journal;
}

static bool write_checkpoint(const tu_call *call)
{
    TU_SCOPE;
    tu_training *self = call->state;
    tu_sink_options options = *tu_stage_sink_options(call);
    options.durable = true;
    self->saved_step = self->optimizer->step;
    return tu_write_record(&options, gather_output(call));
}

/* Such a stage would see the starting value for ever. */
static bool check_stages_ahead(const tu_stages *ahead)
{
    for (size_t i = 0; i < ahead->count; i++) {
        const char *name = tu_watched_param_used(ahead->items[i]);
        if (name)
            return tu_fail_usage("%s runs ahead of the steps, so it cannot use %s, which is "
                                 "trained; for a constant, give it a -p of its own",
                                 ahead->items[i]->tool->name, name);
    }
    return true;
}

/* The tape ends with this scope, which frees the parameters to be changed in place. */
static tu_record *differentiate(const tu_training *self, const tu_record *input, int64_t position)
{
    TU_SCOPE;
    const tu_model_point point = {input, self->optimizer->params, position,
                                  self->optimizer->step + 1};
    for (size_t i = 0; i < input->fields.count; i++) {
        const tu_field *param = tu_record_field(point.params, input->fields.items[i].name);
        if (param && is_trained(self, param))
            return tu_fail_null("the field %s hides the parameter of that name", param->name);
    }
    tu_gradient gradient;
    tu_record *record = tu_record_new();
    if (!record || !tu_model_gradient(self->model, &point, NULL, &gradient))
        return NULL;
    for (const tu_variable *at = gradient.variables; at < gradient.variables + gradient.count;
         at++) {
        if (!tu_record_add(record, at->name, at->gradient))
            return NULL;
    }
    return tu_record_add(record, "loss", gradient.result) ? tu_escape(record) : NULL;
}

/* The gradients that -f names, with their indices and the loss. */
static const tu_record *choose_gradients(const tu_call *call, const tu_record *record)
{
    if (call->stage->common.fields.count == 0 || record->is_bare)
        return record;
    tu_words names;
    tu_record *chosen = tu_record_new();
    if (!chosen || !tu_call_fields(call, record, &names))
        return NULL;
    for (size_t i = 0; i < names.count; i++) {
        const char *wanted[] = {names.items[i], tu_sprintf("%s/indices", names.items[i]), "loss"};
        for (size_t k = 0; k < TU_COUNT(wanted); k++) {
            tu_tensor *tensor = wanted[k] ? tu_record_get(record, wanted[k]) : NULL;
            if (!wanted[k] || (tensor && !tu_record_set(chosen, wanted[k], tensor)))
                return NULL;
        }
    }
    return chosen;
}

static bool report(const tu_call *call, double lr, const tu_tensor *loss)
{
    const tu_training *self = call->state;
    const int64_t step = self->optimizer->step;
    const bool has_loss = loss && loss->count == 1 && loss->dtype != TU_TEXT;
    const double value = has_loss ? tu_real_at(loss, 0) : NAN;
    if (has_loss)
        snprintf(call->stage->note, sizeof call->stage->note, "step %" PRId64 ", loss %.5g", step,
                 value);
    if (!self->journal)
        return true;
    tu_record *entry = tu_record_new();
    return entry && tu_record_add(entry, "step", tu_tensor_from(TU_I64, TU_SCALAR, &step)) &&
           tu_record_add(entry, "lr", tu_tensor_from(TU_F64, TU_SCALAR, &lr)) &&
           tu_record_add(entry, "loss", tu_tensor_from(TU_F64, TU_SCALAR, &value)) &&
           tu_journal_write(self->journal, entry);
}

bool tu_training_step(const tu_call *call, tu_record *record)
{
    const tu_training *self = call->state;
    if (self->resumes && self->model && call->position == 0)
        tu_warn_of_fresh_starts(call->stage, self->model);
    double lr = 0;
    if (!check_stages_ahead(&call->stage->before) || !find_rate(call->stage, &lr))
        return false;
    const tu_record *gradients =
        self->model ? differentiate(self, record, call->position) : choose_gradients(call, record);
    if (!gradients || !tu_optimizer_step(self->optimizer, gradients, lr))
        return false;
    const bool is_due = self->checkpoint > 0 && self->optimizer->step % self->checkpoint == 0;
    if (report(call, lr, tu_record_get(gradients, "loss")) && (!is_due || write_checkpoint(call)))
        return true;
    /* The step has been taken, so the record cannot be left out any more. */
    tu_last_error()->kind = TU_ERROR_FATAL;
    return false;
}

/* Once `finish` is reached, nothing calls `abandon`, and an interrupt would stop the output. */
bool tu_training_finish(const tu_call *call)
{
    const tu_training *self = call->state;
    const bool is_input_whole =
        !self->model || (check_stages_ahead(&call->stage->before) && tu_model_finish(self->model));
    if (is_input_whole && tu_emit(call, gather_output(call)))
        return true;
    /* After resuming, counts that disagree mean that the steps may have had the wrong pairs. */
    if (is_input_whole ? tu_interrupt_pending() : !self->resumes)
        tu_training_abandon(call);
    return false;
}

void tu_training_abandon(const tu_call *call)
{
    const tu_training *self = call->state;
    const tu_optimizer *optimizer = self->optimizer;
    if (self->checkpoint == 0 || optimizer->step == self->saved_step || optimizer->has_diverged)
        return;
    if (write_checkpoint(call))
        tu_explain("saved step %" PRId64 " to %s", optimizer->step,
                   tu_stage_sink_options(call)->path);
    else
        tu_log(TU_LOG_ERROR, "the last steps could not be saved: %s", tu_last_error()->message);
}
