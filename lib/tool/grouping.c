#include "tool/grouping.h"

#include "core/sparse_fields.h"
#include "op/batch.h"
#include "run/pipeline.h"

bool tu_reject_record(const tu_call *call, const tu_record *record)
{
    if (!tu_stage_skips_bad(call->stage))
        return false;
    tu_record_blame(record);
    return tu_skip_if_allowed(call);
}

static bool skips(tu_grouping *self, const tu_call *call)
{
    const bool is_skipped = self->skip > 0;
    self->skip -= is_skipped;
    call->stage->skipped += is_skipped;
    return is_skipped;
}

/* Folding */

static bool fits_fold(tu_grouping *self, const tu_call *call, const tu_record *record)
{
    TU_SCOPE;
    tu_words fields;
    if (!self->fold && tu_call_fields(call, record, &fields))
        self->fold = tu_retain(tu_record_fold_new(&self->reduce, record, &fields));
    return (self->fold && tu_record_fold_check(self->fold, record)) || tu_fail_in("--reduce");
}

static void forget_fold(void *data)
{
    tu_grouping *self = data;
    tu_release(self->fold);
    self->fold = NULL;
}

static tu_record *fold_result(tu_grouping *self)
{
    for (int64_t i = 0; i < tu_held_count(&self->batch.held); i++) {
        if (!tu_record_fold_add(self->fold, tu_held_at(&self->batch.held, i)))
            return NULL;
    }
    return tu_record_fold_result(self->fold);
}

/* Groups */

static bool fits_batch(tu_grouping *self, const tu_call *call, const tu_record *record)
{
    TU_SCOPE;
    const bool is_first = self->group == 1 || tu_held_count(&self->batch.held) == 0;
    const tu_record *model = is_first ? record : tu_held_at(&self->batch.held, 0);
    if (self->reduce.count > 0)
        return fits_fold(self, call, model) && (is_first || fits_fold(self, call, record));
    if (self->concat.fields)
        return tu_concat_check(&self->concat, model, record) || tu_fail_in("--concat");
    return (is_first && !tu_first_sparse(record)) || tu_batch_check(model, record, self->pad);
}

static tu_record *make_batch(tu_grouping *self)
{
    if (self->reduce.count > 0)
        return fold_result(self);
    const int64_t count = tu_held_count(&self->batch.held);
    tu_record **records = tu_alloc((size_t)count, sizeof(tu_record *));
    if (!records)
        return NULL;
    for (int64_t i = 0; i < count; i++)
        records[i] = tu_held_at(&self->batch.held, i);
    return self->concat.fields ? tu_concat_records(&self->concat, records, count)
                               : tu_batch_stack(records, count, self->ragged);
}

/* Only the result then holds the parts, and can let each go. */
static tu_record *take_batch(tu_grouping *self)
{
    TU_SCOPE;
    tu_record *batch = make_batch(self);
    return batch ? tu_escape(batch) : NULL;
}

static bool emit_batch(tu_grouping *self, const tu_call *call)
{
    const tu_held *held = &self->batch.held;
    /* A padded batch that is skipped still shows which fields are ragged. */
    const bool is_skipped = skips(self, call);
    const bool is_needed = !is_skipped || self->pad;
    tu_record *batch = is_needed ? take_batch(self) : NULL;
    for (int64_t i = 0; i < (self->window ? 1 : tu_held_count(held)); i++)
        tu_trail_add(&self->trail, tu_held_at(held, i));
    forget_fold(self);
    if (!self->window)
        tu_pile_clear(&self->batch);
    return is_skipped ? batch || !is_needed : tu_emit(call, batch);
}

static bool gather(tu_grouping *self, tu_record *record)
{
    if (self->concat.fields && !self->window)
        return tu_pile_add(&self->batch, record, &self->concat);
    self->batch.count++;
    if (tu_grouping_holds(self) > 0)
        return tu_held_add(&self->batch.held, record, self->group);
    const bool ok = self->skip > 0 || tu_record_fold_add(self->fold, record);
    tu_trail_add(&self->trail, record);
    return ok;
}

int64_t tu_grouping_holds(const tu_grouping *self)
{
    return self->concat.fields || self->reduce.count > 0 ? self->window : self->group;
}

bool tu_grouping_add(tu_grouping *self, const tu_call *call, tu_record *record)
{
    if (self->group == 0) {
        tu_trail_add(&self->trail, record);
        return skips(self, call) || tu_emit(call, record);
    }
    if (!fits_batch(self, call, record))
        return tu_reject_record(call, record);
    return gather(self, record) && (self->batch.count < self->group || emit_batch(self, call));
}

bool tu_grouping_finish(tu_grouping *self, const tu_call *call)
{
    return self->window || self->drop_last || self->batch.count == 0 || emit_batch(self, call);
}

static bool check_statistics(const tu_words *names)
{
    for (size_t i = 0; i < names->count; i++) {
        if (tu_choice_index(TU_FOLD_NAMES, names->items[i]) < 0)
            return tu_fail_usage("--reduce takes mean, std, min, max and sum, not '%s'",
                                 names->items[i]);
        if (tu_words_have(&(tu_words){names->items, i}, names->items[i]))
            return tu_fail_usage("--reduce has %s twice", names->items[i]);
    }
    return true;
}

static bool check_call(const tu_grouping *self)
{
    if (self->size && self->window)
        return tu_fail_usage("--size and --window exclude each other");
    if (self->drop_last && !self->size)
        return tu_fail_usage("--drop-last needs --size");
    if (self->pad && self->concat.fields)
        return tu_fail_usage("--pad and --concat exclude each other");
    if (self->reduce.count > 0 && (self->pad || self->concat.fields))
        return tu_fail_usage("--reduce and --%s exclude each other", self->pad ? "pad" : "concat");
    if (self->pad && !self->size && !self->window)
        return tu_fail_usage("--pad needs --size or --window");
    return check_statistics(&self->reduce);
}

bool tu_grouping_setup(tu_grouping *self, tu_stage *stage)
{
    self->concat.fields = tu_stage_has(stage, "concat") ? &stage->common.fields : NULL;
    if (!check_call(self))
        return false;
    self->group = self->size + self->window;
    if (self->group == 0 && (self->concat.fields || self->reduce.count > 0))
        self->group = INT64_MAX;
    return tu_defer(tu_pile_clear, &self->batch) && tu_defer(forget_fold, self) &&
           tu_defer(tu_trail_clear, &self->trail) && (!self->pad || (self->ragged = tu_dict_new()));
}
