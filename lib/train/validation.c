#include "train/validation.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/deferred.h"
#include "core/element.h"
#include "core/interrupt.h"
#include "core/log.h"
#include "op/sparse/sparse.h"
#include "run/pipeline.h"
#include "train/training.h"

typedef struct {
    const tu_record *params;
    double sum;
    int64_t rows;
} tally;

/* A batch has a key for each row, and a single sample has one, whatever its shape. */
static int64_t count_rows(const tu_record *record)
{
    const tu_tensor *key = tu_record_get(record, "key");
    if (key)
        return key->count;
    const tu_field *main_field = tu_record_main(record);
    for (size_t i = 0; i < record->fields.count; i++) {
        const tu_field *field = &record->fields.items[i];
        const char *owner = tu_sparse_owner(record, field->name);
        const tu_sparse *sparse = owner ? tu_record_sparse(record, owner) : NULL;
        const tu_shape *shape = sparse ? &sparse->shape : &field->tensor->shape;
        if ((!main_field || field == main_field) && shape->rank > 0)
            return shape->dim[0];
    }
    return 1;
}

static bool find_loss(const tu_training *self, const tu_record *params, const tu_record *record,
                      size_t position, double *loss)
{
    TU_SCOPE;
    const tu_model_point point = {record, params, (int64_t)position, TU_VALIDATING};
    const tu_tensor *result = tu_settled(tu_model_run(self->model, &point));
    if (result && (result->shape.rank > 0 || result->dtype == TU_TEXT))
        return tu_fail("the result is %s %s, not one number", tu_dtype_name(result->dtype),
                       TU_SHAPE_TEXT(&result->shape));
    if (result)
        *loss = tu_real_at(result, 0);
    return result;
}

static void add_loss(tally *total, const tu_record *record, double loss)
{
    const int64_t rows = count_rows(record);
    total->sum += loss * (double)rows;
    total->rows += rows;
}

static bool gather(const tu_call *call, tu_record *record)
{
    tu_training *self = call->stage->outer->state;
    tally *total = call->state;
    double loss = 0;
    if (!tu_check_unhidden(self, record) ||
        !find_loss(self, total->params, record, self->validation.records.count, &loss))
        return false;
    if (!isfinite(loss))
        return tu_fail("its loss is %g", loss);
    add_loss(total, record, loss);
    return tu_array_push(&self->validation.records, record) && tu_retain(record);
}

static const tu_tool gatherer_tool = {
    .name = "--validate",
    .state_size = sizeof(tally),
    .hooks = {.push = gather, .output = TU_WRITES_ITSELF},
};

static void release_records(void *data)
{
    tu_validation *validation = data;
    for (size_t i = 0; i < validation->records.count; i++)
        tu_release(validation->records.items[i]);
    free(validation->records.items);
}

/* Such a stage follows a second stream, which belongs to the training's records. */
static bool check_no_join(const tu_stages *stages)
{
    for (size_t i = 0; i < stages->count; i++) {
        if (stages->items[i]->hooks.map_in_order && stages->items[i]->hooks.push)
            return tu_fail_usage("--validate has no second stream for %s --add; join the records "
                                 "before toptim",
                                 stages->items[i]->tool->name);
    }
    return true;
}

static bool is_standard_input(const char *path)
{
    return strcmp(path, "-") == 0 || strcmp(path, "/dev/stdin") == 0;
}

static bool reads_standard_input(const tu_stage *stage)
{
    while (stage->outer)
        stage = stage->outer;
    for (size_t i = 0; i < stage->files.count; i++) {
        if (is_standard_input(stage->files.items[i]))
            return true;
    }
    return stage->files.count == 0 &&
           !tu_reads_no_input(stage->before.count ? stage->before.items[0] : stage);
}

/* The file stands in for the input, or for what a source such as tread would give. */
static bool copy_stages_ahead(tu_training *self, tu_stage *gatherer, tu_tool_finder *find)
{
    const tu_stages *ahead = &self->model->ahead;
    if (!tu_parse_pipeline_start(self->minimize, find, gatherer, ahead->count))
        return tu_fail_in("--validate");
    tu_stage **copies = gatherer->before.items;
    const size_t first = ahead->count > 0 && tu_reads_no_input(copies[0]);
    gatherer->before.count = ahead->count - first;
    for (size_t i = 0; i < gatherer->before.count; i++)
        copies[i] = copies[i + first];
    gatherer->files = (tu_words){&self->validate, 1};
    return true;
}

bool tu_validation_setup(tu_stage *stage, tu_tool_finder *find)
{
    tu_training *self = stage->state;
    bool ok = false;
    tu_stage *gatherer = tu_stage_parse(&gatherer_tool, &(tu_words){0}, stage, &ok);
    if (!ok || !check_no_join(&self->model->ahead) || !check_no_join(&self->model->stages))
        return false;
    gatherer->holds_out = true;
    self->validation = (tu_validation){gatherer, .step = -1, .loss = NAN};
    return tu_defer(release_records, &self->validation) && copy_stages_ahead(self, gatherer, find);
}

static bool take_result(tu_training *self, const tu_record *params, int64_t step, double loss,
                        bool is_first)
{
    const bool is_best = self->keep_best && (is_first || loss < self->best->loss);
    self->validation.step = step;
    self->validation.loss = loss;
    tu_warn("step %" PRId64 ": validation loss %.5g%s", step, loss,
            is_best ? ", the best so far" : "");
    return !is_best || tu_set_best(self->best, params, step, loss);
}

static bool validate(const tu_call *call)
{
    tu_training *self = call->state;
    const int64_t step = self->optimizer->step;
    tally total = {self->optimizer->params};
    if (self->validation.step == step)
        return true;
    for (size_t i = 0; i < self->validation.records.count && !isnan(total.sum); i++) {
        const tu_record *record = self->validation.records.items[i];
        double loss = NAN;
        if (!tu_interrupt_check())
            return false;
        if (!find_loss(self, total.params, record, i, &loss)) {
            tu_record_blame(record);
            tu_log(TU_LOG_ERROR, "--validate: %s (skipped)", tu_last_error()->message);
            call->stage->status = TU_STATUS_SKIPPED;
        }
        add_loss(&total, record, loss);
    }
    return take_result(self, total.params, step, total.sum / (double)total.rows, false);
}

bool tu_validate_if_due(const tu_call *call)
{
    const tu_training *self = call->state;
    return self->every == 0 || self->optimizer->step % self->every != 0 || validate(call);
}

/* The driver has named the stage that failed, which may be a copy of one of the training's. */
static bool blame_validation(void)
{
    const char *name = gatherer_tool.name;
    return strncmp(tu_last_error()->message, name, strlen(name)) != 0 && tu_fail_in("%s", name);
}

/* A resumed run first measures the best that it was given, and then makes up for a validation that
 * may have been interrupted. */
bool tu_validation_start(const tu_call *call)
{
    tu_training *self = call->state;
    if (is_standard_input(self->validate) && reads_standard_input(call->stage))
        return tu_fail_usage("standard input cannot be both the input and the FILE of --validate");
    const bool has_best = self->keep_best && self->best->params;
    tally *total = self->validation.gatherer->state;
    total->params = has_best ? self->best->params : self->optimizer->params;
    if (!tu_pipeline_run(self->validation.gatherer, &call->stage->status))
        return blame_validation();
    if (total->rows == 0)
        return tu_fail("--validate: %s has no records", self->validate);
    return take_result(self, total->params, has_best ? self->best->step : self->optimizer->step,
                       total->sum / (double)total->rows, true) &&
           tu_validate_if_due(call);
}

bool tu_validation_finish(const tu_call *call)
{
    const tu_training *self = call->state;
    if (!validate(call))
        return false;
    if (self->keep_best)
        tu_warn("keeping the parameters of step %" PRId64 "%s", self->best->step,
                self->best->step == 0 ? ", which are not trained at all" : "");
    return true;
}
