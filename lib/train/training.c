#include "train/training.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "call/draws.h"
#include "core/element.h"
#include "core/interrupt.h"
#include "core/log.h"
#include "core/space.h"
#include "run/pipeline.h"
#include "train/blocked.h"
#include "train/gradient.h"
#include "train/log_place.h"
#include "train/output.h"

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

bool tu_is_trained(const tu_training *self, const tu_field *param)
{
    return self->model
               ? tu_record_get(self->model->variables, param->name) != NULL
               : tu_is_inexact(param->tensor->dtype) && !tu_record_get(self->frozen, param->name);
}

size_t tu_count_trained(const tu_training *self)
{
    size_t count = 0;
    for (size_t i = 0; i < self->optimizer->params->fields.count; i++)
        count += tu_is_trained(self, &self->optimizer->params->fields.items[i]);
    return count;
}

static bool setup_for_gradients(tu_stage *stage)
{
    static const char *const for_models[] = {"device", "wrt", "validate"};
    tu_training *self = stage->state;
    for (size_t i = 0; i < TU_COUNT(for_models); i++) {
        if (tu_stage_has(stage, for_models[i]))
            return tu_fail_usage("--%s needs --minimize", for_models[i]);
    }
    self->frozen = tu_find_frozen(&self->freeze, self->optimizer->params);
    return self->frozen && (self->freeze.count == 0 || tu_count_trained(self) > 0 ||
                            tu_fail_usage("--freeze has frozen every variable"));
}

static bool check_trains_any(const tu_training *self)
{
    const tu_record *constants = self->model->choice.constants;
    if (tu_count_trained(self) > 0)
        return true;
    if (self->wrt.count == 0 && constants->fields.count > 0)
        return tu_fail_usage("there is nothing to train but constants, such as %s; --wrt trains "
                             "those that it names",
                             constants->fields.items[0].name);
    return tu_fail_usage("no parameter is a float; convert with tcast, or write a number as 1.0");
}

static bool setup_model(tu_stage *stage, tu_tool_finder *find)
{
    tu_training *self = stage->state;
    tu_words names;
    if (!tu_record_select(self->optimizer->params, &self->wrt, &names)) {
        tu_last_error()->kind = TU_ERROR_USAGE;
        return tu_fail_in("--wrt takes parameters");
    }
    self->model = tu_model_parse(stage, self->minimize, find, &self->wrt, &self->freeze);
    if (!self->model || !check_trains_any(self))
        return false;
    tu_explain("training %zu of %zu parameters", tu_count_trained(self),
               self->optimizer->params->fields.count);
    return !self->validate || tu_validation_setup(stage, find);
}

static bool load_checkpoint(tu_stage *stage)
{
    tu_training *self = stage->state;
    tu_record *params = tu_visible_params(stage);
    if (!params || !tu_take_history(params, &self->history))
        return false;
    self->best = tu_take_best(params);
    if (!self->best)
        return false;
    self->is_given_count = tu_record_get(params, "opt/step");
    self->optimizer = tu_optimizer_new(&self->settings, params);
    if (!self->optimizer)
        return false;
    if (self->optimizer->params->fields.count == 0)
        return tu_fail_usage("there are no parameters; give them with -p FILE or -p NAME=FILE");
    self->saved_step = self->optimizer->step;
    self->resumes = self->optimizer->step > 0;
    self->reading.skip = tu_stage_has(stage, "skip") ? self->skip : -1;
    if (self->resumes)
        self->reading.saved = self->history.bookmark;
    return tu_check_resumed_call(stage);
}

bool tu_training_setup(tu_stage *stage, tu_tool_finder *find)
{
    tu_training *self = stage->state;
    if (tu_stage_has(stage, "clip-norm") && !(self->settings.clip_norm > 0))
        return tu_fail_usage("--clip-norm must be above 0, not %g", self->settings.clip_norm);
    if (!self->validate && (self->every || self->keep_best))
        return tu_fail_usage("--%s needs --validate", self->every ? "every" : "keep-best");
    if ((self->minimize && !tu_gather_wrt(stage, &self->wrt)) || !load_checkpoint(stage))
        return false;
    /* The schedule's draws must go on in a call that resumes. */
    stage->random.stream = tu_hash_options(stage, "checkpoint|log|skip|validate|every|keep-best");
    stage->common.output.durable |= self->checkpoint > 0;
    if (!tu_parse_real(self->lr, &self->rate)) {
        self->schedule = tu_expr_compile(self->lr);
        if (!self->schedule)
            return tu_fail_in("--lr");
    }
    double lr = 0;
    return (self->resumes || find_rate(stage, &lr)) &&
           (self->minimize ? setup_model(stage, find) : setup_for_gradients(stage));
}

/* Without a count of steps, the only sign of it is that the output replaces the parameters. */
static bool continues_log(const tu_call *call)
{
    const tu_training *self = call->state;
    return self->resumes || (!tu_training_writes_state(call) &&
                             tu_params_come_from(call->stage, tu_stage_sink_options(call)->path));
}

static bool add_number(tu_record *record, const char *name, double value)
{
    return tu_record_add(record, name, tu_tensor_from(TU_F64, TU_SCALAR, &value));
}

static tu_record *log_record(const tu_training *self, tu_log_entry entry)
{
    const double held_out = self->validation.step == entry.step ? self->validation.loss : NAN;
    tu_record *record = tu_record_new();
    return record &&
                   tu_record_add(record, "step", tu_tensor_from(TU_I64, TU_SCALAR, &entry.step)) &&
                   add_number(record, "lr", entry.lr) && add_number(record, "loss", entry.loss) &&
                   (!self->validate || add_number(record, "validation", held_out))
               ? record
               : NULL;
}

static bool open_log(const tu_call *call)
{
    tu_training *self = call->state;
    self->journal = tu_journal_open(self->log, continues_log(call));
    self->log_runs_ahead = self->resumes;
    const tu_record *sample = self->journal ? log_record(self, self->entry) : NULL;
    return sample && (tu_journal_fits(self->journal, sample) ||
                      tu_fail_usage("%s is the log of a run %s --validate; name another", self->log,
                                    self->validate ? "without" : "with"));
}

bool tu_training_start(const tu_call *call)
{
    const tu_training *self = call->state;
    if (!tu_check_training_output(call) ||
        (self->log && !tu_check_log_place(call, self->model, self->log)) ||
        (self->validate && !tu_validation_start(call)))
        return false;
    if (self->checkpoint > 0)
        tu_interrupt_defer();
    return !self->log || open_log(call);
}

static bool write_checkpoint(const tu_call *call)
{
    TU_SCOPE;
    tu_training *self = call->state;
    tu_sink_options options = *tu_stage_sink_options(call);
    options.durable = true;
    self->saved_step = self->optimizer->step;
    return tu_write_record(&options, tu_training_output(call, false));
}

bool tu_check_unhidden(const tu_training *self, const tu_record *input)
{
    for (size_t i = 0; i < input->fields.count; i++) {
        const tu_field *param =
            tu_record_field(self->optimizer->params, input->fields.items[i].name);
        if (param && tu_is_trained(self, param))
            return tu_fail("the field %s hides the parameter of that name", param->name);
    }
    return true;
}

/* The tape ends with this scope, which frees the parameters to be changed in place. */
static tu_record *differentiate(const tu_training *self, const tu_record *input, int64_t position)
{
    TU_SCOPE;
    const tu_model_point point = {input, self->optimizer->params, position,
                                  self->optimizer->step + 1};
    tu_gradient gradient;
    tu_record *record = tu_record_new();
    if (!record || !tu_check_unhidden(self, input) ||
        !tu_model_gradient(self->model, &point, NULL, &gradient))
        return NULL;
    for (const tu_variable *at = gradient.variables.items;
         at < gradient.variables.items + gradient.variables.count; at++) {
        if (!tu_record_add(record, at->name, at->gradient))
            return NULL;
    }
    return tu_record_add(record, "loss", gradient.result) ? tu_escape(record) : NULL;
}

/* The gradients that -f names, with their indices and the loss. */
static const tu_record *choose_gradients(const tu_call *call, const tu_record *record)
{
    if (tu_is_space_field(record, "layout"))
        record = tu_record_without_space(record);
    if (!record || call->stage->common.fields.count == 0 || record->is_bare)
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

/* This waits for the first step, before which the run may still be refused. */
static bool drop_unsaved_entries(tu_training *self)
{
    if (!self->log_runs_ahead)
        return true;
    self->log_runs_ahead = false;
    const tu_record *entry = log_record(self, (tu_log_entry){self->saved_step + 1});
    return entry && tu_journal_rewind(self->journal, entry);
}

static void note_progress(const tu_call *call)
{
    const tu_training *self = call->state;
    char *note = call->stage->note;
    if (isnan(self->entry.loss) || self->entry.step == 0)
        return;
    snprintf(note, sizeof call->stage->note, "step %" PRId64 ", loss %.5g", self->entry.step,
             self->entry.loss);
    if (self->validate)
        snprintf(note + strlen(note), sizeof call->stage->note - strlen(note), ", validation %.5g",
                 self->validation.loss);
}

/* The step is logged even if its validation is interrupted. */
static bool report(const tu_call *call, double lr, const tu_tensor *loss)
{
    tu_training *self = call->state;
    const bool has_loss = loss && loss->count == 1 && loss->dtype != TU_TEXT;
    self->entry = (tu_log_entry){self->optimizer->step, lr, has_loss ? tu_real_at(loss, 0) : NAN};
    const bool is_validated = tu_validate_if_due(call);
    note_progress(call);
    if (!self->journal)
        return is_validated;
    const tu_record *entry = log_record(self, self->entry);
    return entry && drop_unsaved_entries(self) && tu_journal_write(self->journal, entry) &&
           is_validated;
}

static bool pass_over(tu_training *self, const tu_record *record, int64_t position)
{
    self->taken = position + 1;
    const tu_model_point point = {record, self->optimizer->params, position, position + 1};
    return !self->model || tu_model_pass_over(self->model, &point);
}

bool tu_training_step(const tu_call *call, tu_record *record)
{
    tu_training *self = call->state;
    tu_bookmark next = {0};
    if ((self->checkpoint > 0 || self->reading.saved.taken > 0) &&
        !tu_follow_input(&self->reading, record, call->position, &next))
        return false;
    if (call->position < self->skip)
        return pass_over(self, record, call->position);
    double lr = 0;
    if (!find_rate(call->stage, &lr))
        return false;
    const tu_record *gradients =
        self->model ? differentiate(self, record, call->position) : choose_gradients(call, record);
    if (!gradients || !tu_check_resumed_input(call->stage) ||
        !tu_optimizer_step(self->optimizer, gradients, self->frozen, lr))
        return false;
    self->taken = call->position + 1;
    self->bookmark = next;
    const bool is_due = self->checkpoint > 0 && self->optimizer->step % self->checkpoint == 0;
    if (report(call, lr, tu_record_get(gradients, "loss")) && (!is_due || write_checkpoint(call)))
        return true;
    /* The step has been taken, so the record cannot be left out any more. */
    tu_last_error()->kind = TU_ERROR_FATAL;
    return false;
}

/* The last step is in the log already, since nothing told that it was the last. */
static bool validate_at_end(const tu_call *call)
{
    const tu_training *self = call->state;
    if (!self->validate)
        return true;
    const bool is_logged = self->validation.step == self->entry.step;
    if (!tu_validation_finish(call))
        return false;
    note_progress(call);
    if (!self->journal || is_logged || self->entry.step == 0)
        return true;
    const tu_record *entry = log_record(self, self->entry);
    return entry && tu_journal_rewind(self->journal, entry) &&
           tu_journal_write(self->journal, entry);
}

static bool check_end_of_input(const tu_call *call)
{
    const tu_training *self = call->state;
    if (self->taken < self->skip)
        return tu_fail_usage("--skip %" PRId64 " needs the whole input, but only %" PRId64
                             " of its records came",
                             self->skip, self->taken);
    return !self->model || (tu_check_stages_ahead(&self->model->ahead, &(tu_variables){0}, true) &&
                            tu_check_resumed_input(call->stage) && tu_model_finish(self->model));
}

/* Once `finish` is reached, nothing calls `abandon`, and an interrupt would stop the output. */
bool tu_training_finish(const tu_call *call)
{
    tu_training *self = call->state;
    const bool is_input_whole = check_end_of_input(call);
    if (is_input_whole && drop_unsaved_entries(self) && validate_at_end(call) &&
        tu_emit(call, tu_training_output(call, true)))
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
