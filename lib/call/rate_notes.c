/* Keeps a sound's `rate` right, and a spectrum's `bin_hz`. */
#include <math.h>
#include <string.h>

#include "call/axis_notes.h"
#include "call/own_rate.h"
#include "call/stage.h"
#include "core/element.h"
#include "core/hash.h"

/* What has become of one field. */
typedef struct {
    tu_timing timing;
    bool is_replaced;
    bool is_transformed; /* Then the step is the number of points. */
} note;

/* A sound's rate or a spectrum's bin_hz, and where it is from. */
typedef struct {
    const tu_tensor *values; /* NULL if there is none. */
    bool is_spectrum;
    const char *source;
} met_rate;

/* Of one call of a map. */
struct tu_rate_notes {
    const tu_record *before; /* NULL if it has neither field. */
    const tu_tensor *old;    /* Its rate or bin_hz, in the shape of its batch. */
    bool is_spectrum;
    int64_t length; /* Of the time axis of x, or without one of the longest field. */
    tu_dict *places;
    TU_ARRAY(note) notes;
    met_rate rate; /* The first that the stage has met. */
};
typedef struct tu_rate_notes rate_notes;

static rate_notes *notes_of(const tu_call *call)
{
    return call->axes ? call->axes->rate : NULL;
}

static const char *name_for(bool is_spectrum)
{
    return is_spectrum ? "bin_hz" : "rate";
}

/* Equal but for rounding. */
static bool is_close(double a, double b)
{
    return fabs(a - b) <= 1e-12 * fabs(a);
}

/* Operands */

/* The field may be NULL. */
static met_rate met_in(const tu_field *rate, const char *source)
{
    return (met_rate){rate ? rate->tensor : NULL, rate && strcmp(rate->name, "rate") != 0, source};
}

static bool check_rates(met_rate first, met_rate second)
{
    const tu_tensor *a = first.values;
    const tu_tensor *b = second.values;
    if (!a || !b || first.is_spectrum != second.is_spectrum)
        return true;
    for (int64_t i = 0; i < tu_max(a->count, b->count); i++) {
        if (!is_close(tu_real_at(a, i % a->count), tu_real_at(b, i % b->count)))
            return tu_fail("%s has the %s %s, but %s has %s; %s", second.source,
                           name_for(second.is_spectrum), tu_number_at(b, i % b->count).text,
                           first.source, tu_number_at(a, i % a->count).text,
                           first.is_spectrum ? "give tfft sounds of one rate, and one --length"
                                             : "resample one with tresample --rate");
    }
    return true;
}

static bool meet_rate(rate_notes *self, met_rate rate)
{
    if (self->rate.values)
        return check_rates(self->rate, rate);
    self->rate = rate;
    return true;
}

bool tu_check_same_rate(const tu_record *record, const tu_record *other, const char *source)
{
    return check_rates(met_in(tu_rate_field(record), "the input"),
                       met_in(tu_rate_field(other), source));
}

/* In a stage's `param_rates`: a letter for the kind, and the parameter's name. */
static const char *key_for(const char *name, bool is_spectrum)
{
    return tu_sprintf("%c%s", *name_for(is_spectrum), name);
}

bool tu_note_param_rate(tu_stage *stage, const char *name, const tu_field *rate)
{
    for (int is_spectrum = 0; stage->param_rates && is_spectrum < 2; is_spectrum++) {
        const char *key = key_for(name, is_spectrum);
        if (!key ||
            (tu_record_get(stage->param_rates, key) && !tu_record_remove(stage->param_rates, key)))
            return false;
    }
    if (!rate)
        return true;
    if (!stage->param_rates)
        stage->param_rates = tu_record_new();
    return stage->param_rates &&
           tu_record_set(stage->param_rates, key_for(name, met_in(rate, name).is_spectrum),
                         rate->tensor);
}

bool tu_check_param_rate(const tu_call *call, const char *name)
{
    const tu_stage *owner = notes_of(call) ? call->stage : NULL;
    while (owner && !tu_record_get(owner->params, name))
        owner = owner->outer;
    for (int is_spectrum = 0; owner && owner->param_rates && is_spectrum < 2; is_spectrum++) {
        const char *key = key_for(name, is_spectrum);
        const tu_field *rate = key ? tu_record_field(owner->param_rates, key) : NULL;
        if (rate)
            return meet_rate(notes_of(call), (met_rate){rate->tensor, is_spectrum, rate->name + 1});
    }
    return true;
}

static bool check_operands(const tu_call *call, const tu_record *record)
{
    for (size_t i = 0; i < call->stage->given.count; i++) {
        const tu_option *option = call->stage->given.items[i].option;
        if (option->kind != TU_OPTION_OPERAND)
            continue;
        const tu_operand *operand = (const tu_operand *)((char *)call->state + option->offset);
        if (tu_operand_is_reference(operand)
                ? !tu_record_get(record, operand->text + 1) &&
                      !tu_check_param_rate(call, operand->text + 1)
                : !meet_rate(notes_of(call), met_in(operand->rate, operand->text)))
            return false;
    }
    return true;
}

/* What stages tell */

static int time_axis(const rate_notes *self, const tu_tensor *tensor)
{
    return tu_time_axis(&tensor->shape, &self->old->shape);
}

static int64_t time_length(const rate_notes *self, const tu_tensor *tensor)
{
    return tu_time_length(&tensor->shape, &self->old->shape);
}

static bool is_sound(const rate_notes *self, const tu_field *field)
{
    if (!field || !tu_may_be_sound(field))
        return false;
    const int64_t length = time_length(self, field->tensor);
    return length == self->length ||
           (length > TU_FEW_CHANNELS && !tu_shape_equal(&field->tensor->shape, &self->old->shape));
}

static note *find_note(const rate_notes *self, const char *name)
{
    const int64_t *place = tu_dict_find(self->places, name, strlen(name));
    return place ? &self->notes.items[*place] : NULL;
}

static note *note_on(const tu_call *call, const char *name)
{
    rate_notes *self = notes_of(call);
    if (!self || !self->before)
        return NULL;
    if (!find_note(self, name)) {
        const bool was_sound = is_sound(self, tu_record_field(self->before, name));
        const tu_timing timing = {was_sound ? TU_TIME_KEPT : TU_TIME_ABSENT, 1, &self->old->shape};
        if (!tu_array_push(&self->notes, (note){timing}) ||
            !tu_dict_put(self->places, name, strlen(name), (int64_t)self->notes.count - 1))
            return NULL;
    }
    return find_note(self, name);
}

tu_timing *tu_field_timing(const tu_call *call, const char *name, bool is_replaced)
{
    note *own = note_on(call, name);
    if (own)
        own->is_replaced |= is_replaced;
    return own ? &own->timing : NULL;
}

tu_tensor *tu_note_time_steps(const tu_call *call, const tu_field *field, tu_tensor *result,
                              const double steps[TU_MAX_RANK])
{
    tu_timing *timing = result ? tu_field_timing(call, field->name, true) : NULL;
    if (timing && timing->state != TU_TIME_ABSENT) {
        *timing = tu_timing_after(*timing, &field->tensor->shape, steps);
        if (time_axis(notes_of(call), result) != time_axis(notes_of(call), field->tensor))
            timing->state = TU_TIME_LOST;
    }
    return result;
}

tu_tensor *tu_tell_transform(const tu_call *call, const tu_field *field, tu_tensor *result,
                             int axis, int64_t points, bool is_inverse)
{
    if (!notes_of(call) || !notes_of(call)->before || !result ||
        is_inverse != notes_of(call)->is_spectrum ||
        axis != time_axis(notes_of(call), field->tensor))
        return result;
    double steps[TU_MAX_RANK];
    tu_unit_steps(steps);
    steps[axis] = (double)points;
    note *own = note_on(call, field->name);
    if (own)
        own->is_transformed = true;
    return tu_note_time_steps(call, field, result, steps);
}

/* After the stage */

/* NULL unless the stage has told of replacing the field. */
static const note *told_of(const rate_notes *self, const char *name)
{
    const note *found = find_note(self, name);
    return found && found->is_replaced ? found : NULL;
}

/* Its timing is absent if the field has no say in the rate. */
static note outcome_for(const tu_call *call, const tu_field *field)
{
    const rate_notes *self = notes_of(call);
    const tu_field *old = tu_record_field(self->before, field->name);
    const note *told = told_of(self, field->name);
    const note kept = {{TU_TIME_KEPT, 1}};
    const note none = {{TU_TIME_ABSENT}};
    if (!is_sound(self, old))
        return told && field->is_result && is_sound(self, field) ? *told : none;
    const int64_t old_length = time_length(self, old->tensor);
    if (!told && old->tensor == field->tensor)
        return old_length == self->length ? kept : none;
    if (told && told->timing.state != TU_TIME_ABSENT)
        return *told;
    /* What is made anew takes the place of a sound that is as long. */
    return told && time_length(self, field->tensor) == old_length ? kept : (note){{TU_TIME_LOST}};
}

/* Rates that differ tell nothing of a sound that no longer has a row for each. */
static bool has_rates_for(const rate_notes *self, const tu_tensor *sound)
{
    if (tu_batch_rank(&sound->shape, &self->old->shape) > 0)
        return true;
    for (int64_t i = 1; i < self->old->count; i++) {
        if (tu_real_at(self->old, i) != tu_real_at(self->old, 0))
            return false;
    }
    return true;
}

/* The sounds of a record share its rate, so they must have fared alike. */
static note common_outcome(const tu_call *call, const tu_record *record)
{
    note common = {{TU_TIME_ABSENT}};
    for (size_t i = 0; i < record->fields.count; i++) {
        const tu_field *field = &record->fields.items[i];
        const note own = outcome_for(call, field);
        if (own.timing.state == TU_TIME_ABSENT)
            continue;
        const bool differs =
            common.timing.state == TU_TIME_KEPT &&
            (own.timing.step != common.timing.step || own.is_transformed != common.is_transformed);
        if (own.timing.state != TU_TIME_KEPT || differs ||
            (told_of(notes_of(call), field->name) && !has_rates_for(notes_of(call), field->tensor)))
            return (note){{TU_TIME_LOST}};
        common = own;
    }
    return common;
}

/* A spectrogram has both fields, and the axis that is followed may be that of its frequencies. So
 * any step ends both, and bin_hz lasts only while nothing but the frames changes in number. */
static bool update_spectrogram(const rate_notes *self, tu_record *record, note outcome)
{
    const tu_tensor *was = tu_record_get(self->before, "x");
    const tu_tensor *is = tu_record_get(record, "x");
    bool keeps_rate =
        outcome.timing.state == TU_TIME_KEPT && outcome.timing.step == 1 && !outcome.is_transformed;
    bool keeps_bins = true;
    if (was && is) {
        const int frames = tu_batch_rank(&was->shape, &self->old->shape);
        keeps_rate &=
            was->shape.rank == is->shape.rank && time_axis(self, was) == time_axis(self, is);
        for (int axis = frames + 1; keeps_rate && axis < was->shape.rank; axis++)
            keeps_bins &= was->shape.dim[axis] == is->shape.dim[axis];
    }
    const bool has_new_bins = told_of(self, "bin_hz") || tu_record_get(record, "bin_hz") !=
                                                             tu_record_get(self->before, "bin_hz");
    return (keeps_rate || tu_record_remove(record, "rate")) &&
           ((keeps_rate && keeps_bins) || has_new_bins || tu_record_remove(record, "bin_hz"));
}

static bool update_rate(const tu_call *call, tu_record *record)
{
    const rate_notes *self = notes_of(call);
    const char *name = name_for(self->is_spectrum);
    /* A stage that sets it knows best. */
    if (tu_record_get(record, name) != self->old || told_of(self, name))
        return true;
    const note outcome = common_outcome(call, record);
    const double step = outcome.timing.step;
    if (!self->is_spectrum && tu_record_get(self->before, "bin_hz") &&
        outcome.timing.state != TU_TIME_ABSENT)
        return update_spectrogram(self, record, outcome);
    if (outcome.timing.state == TU_TIME_LOST)
        return tu_record_remove(record, name);
    if (outcome.timing.state == TU_TIME_ABSENT || (step == 1 && !outcome.is_transformed))
        return true;
    const bool is_spectrum = self->is_spectrum != outcome.is_transformed;
    if ((outcome.is_transformed && !tu_record_remove(record, name)) ||
        !tu_record_set(record, name_for(is_spectrum),
                       tu_scaled_hertz(self->old, self->is_spectrum ? step : 1,
                                       self->is_spectrum ? 1 : step, !is_spectrum)))
        return false;
    /* One that is too low to be a sound's would not be followed any further. */
    return is_spectrum || tu_record_rate(record) || tu_record_remove(record, "rate");
}

static bool has_param_rates(const tu_stage *stage)
{
    return stage && (stage->param_rates || has_param_rates(stage->outer));
}

static int64_t main_length(const tu_record *record, const tu_shape *batch)
{
    int64_t longest = 0;
    for (size_t i = 0; i < record->fields.count; i++) {
        const tu_field *field = &record->fields.items[i];
        if (!tu_may_be_sound(field))
            continue;
        if (strcmp(field->name, "x") == 0)
            return tu_time_length(&field->tensor->shape, batch);
        longest = tu_max(longest, tu_time_length(&field->tensor->shape, batch));
    }
    return longest;
}

bool tu_map_with_rate(tu_record_hook *hook, const tu_call *call, tu_record *record)
{
    const bool is_described = tu_rate_field(record);
    if (!is_described && !has_param_rates(call->stage))
        return hook(call, record);
    rate_notes *self = tu_alloc(1, sizeof *self);
    if (!self || !tu_array_scoped(&self->notes))
        return false;
    tu_call noted = *call;
    noted.axes = &(struct tu_axis_notes){self, call->axes ? call->axes->space : NULL};
    if (is_described) {
        self->before = tu_record_copy(record);
        self->places = tu_dict_new();
        if (!self->before || !self->places)
            return false;
        self->rate = met_in(tu_rate_field(self->before), "the input");
        self->old = self->rate.values;
        self->is_spectrum = self->rate.is_spectrum;
        self->length = main_length(record, &self->old->shape);
    }
    return check_operands(&noted, record) && hook(&noted, record) &&
           (!is_described || update_rate(&noted, record));
}
