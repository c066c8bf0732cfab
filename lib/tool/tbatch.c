#include <string.h>

#include "call/draws.h"
#include "call/options.h"
#include "core/element.h"
#include "core/hash.h"
#include "expr/expr.h"
#include "op/batch.h"
#include "run/pipeline.h"
#include "tool/held.h"
#include "tool/registry.h"
#include "tool/sieve.h"

typedef struct {
    bool interleave;
    bool split;
    const char *keep_text;
    const char *shard_text;
    int64_t head; /* This and `last` are -1 if not given. */
    int64_t last;
    int64_t repeat;
    int64_t shuffle;
    int64_t window;
    int64_t size;
    bool drop_last;
    bool pad;
    int64_t skip;

    tu_shard shard;
    const tu_expr *keep;
    tu_sieve *sieve; /* NULL unless that draws. */
    int64_t sharded; /* How many records have reached --shard, and --head. */
    int64_t taken;
    tu_held latest;
    tu_held first_pass;
    tu_held mixing;
    tu_held batch;
    tu_trail trail;
    tu_random random;
    tu_dict *ragged;
} tbatch;

#define AT(member) offsetof(tbatch, member)

static const tu_option options[] = {
    {"interleave", TU_OPTION_FLAG, AT(interleave), NULL,
     "Take a record from each FILE in turn, until all have ended."},
    {"split", TU_OPTION_FLAG, AT(split), NULL, "Make a record of each row of the first axis."},
    {"keep", TU_OPTION_TEXT, AT(keep_text), "EXPR",
     "Take the records for which this tmath expression is one value other than 0."},
    {"shard", TU_OPTION_TEXT, AT(shard_text), "K/N",
     "Take every Nth record from the Kth, counted from 0. K may be a range, as in 1-4/5."},
    {"head", TU_OPTION_COUNT, AT(head), "N", "Take the first N records, and read no further."},
    {"last", TU_OPTION_COUNT, AT(last), "N", "Take the last N records."},
    {"repeat", TU_OPTION_POSITIVE, AT(repeat), "N", "Make N passes, and number them in epoch."},
    {"shuffle", TU_OPTION_POSITIVE, AT(shuffle), "CAPACITY",
     "Draw records at random from a full buffer of this many."},
    {"window", TU_OPTION_POSITIVE, AT(window), "N",
     "Stack every run of N consecutive records, sliding by one."},
    {"size", TU_OPTION_POSITIVE, AT(size), "N",
     "Stack records N at a time. The last batch may be smaller."},
    {"drop-last", TU_OPTION_FLAG, AT(drop_last), NULL, "Leave out a last batch that is smaller."},
    {"pad", TU_OPTION_FLAG, AT(pad), NULL,
     "Fill ragged fields with zeros, and add NAME/shape so that --split can undo it."},
    {"skip", TU_OPTION_COUNT, AT(skip), "N",
     "Leave out the first N records of the output, to resume training."},
    {0},
};

static const tu_example examples[] = {
    {"Make shuffled batches of a matrix's rows, for three epochs",
     "tbatch --split --repeat 3 --shuffle 512 --size 64 --seed 1 \\\n"
     "    photos/camera.png -o batches.npys"},
    {"Convert between formats", "tbatch photos/camera.png -o camera.npy"},
    {"Keep the bright rows",
     "tbatch --split --keep 'mean(x) > 150' camera.npy \\\n    --stack -o bright.png"},
    {"Put pictures of different sizes in one array",
     "tbatch --size 2 --pad photos/cat.png photos/rocket.jpg \\\n    -o both.npz"},
    {"And get them back", "tbatch --split both.npz -o 'picture-{n}.png'"},
    {0},
};

/* The steps follow, the last first. Each uses up its record, and calls the next. */

/* A record that fails may be one of several that a single input record gave. */
static bool reject(const tu_call *call, const tu_record *record)
{
    if (!tu_stage_skips_bad(call->stage))
        return false;
    tu_record_blame(record);
    return tu_skip_if_allowed(call);
}

static bool skips(const tu_call *call)
{
    tbatch *self = call->state;
    const bool is_skipped = self->skip > 0;
    self->skip -= is_skipped;
    call->stage->skipped += is_skipped;
    return is_skipped;
}

static bool emit_batch(const tu_call *call)
{
    tbatch *self = call->state;
    const int64_t count = tu_held_count(&self->batch);
    tu_record **records = tu_alloc((size_t)count, sizeof(tu_record *));
    if (!records)
        return false;
    for (int64_t i = 0; i < count; i++)
        records[i] = tu_held_at(&self->batch, i);
    /* A padded batch that is skipped still shows which fields are ragged. */
    const bool is_skipped = skips(call);
    const bool is_needed = !is_skipped || self->pad;
    tu_record *batch = is_needed ? tu_batch_stack(records, count, self->ragged) : NULL;
    for (int64_t i = 0; i < (self->size ? count : 1); i++)
        tu_trail_add(&self->trail, records[i]);
    if (self->size)
        tu_held_clear(&self->batch);
    return is_skipped ? batch || !is_needed : tu_emit(call, batch);
}

static bool stack(const tu_call *call, tu_record *record)
{
    tbatch *self = call->state;
    const int64_t size = self->size + self->window;
    if (size == 0) {
        tu_trail_add(&self->trail, record);
        return skips(call) || tu_emit(call, record);
    }
    if (size > 1 && tu_held_count(&self->batch) > 0 &&
        !tu_batch_check(tu_held_at(&self->batch, 0), record, self->pad))
        return reject(call, record);
    return tu_held_add(&self->batch, record, size) &&
           (tu_held_count(&self->batch) < size || emit_batch(call));
}

static bool draw(const tu_call *call)
{
    TU_SCOPE;
    tbatch *self = call->state;
    tu_record *record =
        tu_held_take(&self->mixing, tu_random_below(&self->random, tu_held_count(&self->mixing)));
    return record && stack(call, record);
}

static bool shuffle(const tu_call *call, tu_record *record)
{
    tbatch *self = call->state;
    if (!self->shuffle)
        return stack(call, record);
    return tu_held_add(&self->mixing, record, INT64_MAX) &&
           (tu_held_count(&self->mixing) < self->shuffle || draw(call));
}

static bool pass_in_epoch(const tu_call *call, const tu_record *record, int64_t epoch)
{
    TU_SCOPE;
    tu_record *copy = tu_record_copy(record);
    return copy && tu_replace_epoch(copy, tu_tensor_from(TU_I64, TU_SCALAR, &epoch)) &&
           shuffle(call, copy);
}

static bool repeat(const tu_call *call, tu_record *record)
{
    tbatch *self = call->state;
    if (!self->repeat)
        return shuffle(call, record);
    return pass_in_epoch(call, record, 0) &&
           (self->repeat == 1 || tu_held_add(&self->first_pass, record, INT64_MAX));
}

typedef struct {
    const tu_call *call;
    const tu_record *record;
} names;

/* -f chooses what is split and written, so it stands in only for a main field that is missing. */
static tu_tensor *find_x(const names *in)
{
    const tu_field *main_field = tu_record_main(in->record);
    if (main_field)
        return main_field->tensor;
    tu_words chosen;
    if (!tu_call_fields(in->call, in->record, &chosen))
        return NULL;
    if (chosen.count > 1)
        return tu_fail_null("x cannot stand for the %zu fields of -f; use their names",
                            chosen.count);
    return tu_record_get(in->record, chosen.items[0]);
}

static tu_tensor *look_up(void *context, const char *name)
{
    const names *in = context;
    if (strcmp(name, "x") == 0)
        return find_x(in);
    tu_tensor *found = tu_record_get(in->record, name);
    found = found ? found : tu_call_param(in->call, name);
    return found ? found : tu_record_need(in->record, name);
}

static bool test(const tu_call *call, tu_record *record, bool *passes)
{
    TU_SCOPE;
    const tbatch *self = call->state;
    tu_expr_env env = {look_up, .context = &(names){call, record}};
    if (self->sieve && !tu_sieve_draw(self->sieve, call, record, &env))
        return false;
    const tu_tensor *value = tu_expr_evaluate(self->keep, &env);
    if (!value)
        return false;
    if (value->count != 1 || value->dtype == TU_TEXT)
        return tu_fail("one truth value is needed, not %s %s; any() and all() give one",
                       tu_dtype_name(value->dtype), TU_SHAPE_TEXT(&value->shape));
    *passes = tu_real_at(value, 0) != 0 || tu_imaginary_at(value, 0) != 0;
    return true;
}

static bool choose(const tu_call *call, tu_record *record)
{
    tbatch *self = call->state;
    /* Alone, it goes on counting from an earlier --skip. */
    if (self->sharded == 0 && self->skip > 0 && call->stage->given.count == 1)
        call->stage->skipped = record->from.skipped;
    bool passes = true;
    if (self->keep && !test(call, record, &passes))
        return tu_fail_in("--keep") || reject(call, record);
    if (!passes || !tu_shard_has(&self->shard, self->sharded++))
        return true;
    if (self->shard.count > 1 && record->from.portion < TU_SHARD_OF_DATASET)
        record->from.portion = TU_SHARD_OF_DATASET;
    if (++self->taken == self->head)
        tu_stop_input(call);
    return self->last < 0 ? repeat(call, record) : tu_held_add(&self->latest, record, self->last);
}

static tu_record *take_row(const tu_batch_split *parts, int64_t index)
{
    tu_record *row = tu_batch_row(parts, index);
    const tu_tensor *key = tu_record_get(parts->batch, "key");
    if (!row || !key || tu_record_get(row, "key") != key)
        return row;
    tu_tensor *number = tu_tensor_from(TU_I64, TU_SCALAR, &index);
    return number && tu_refine_key(row, number) ? row : NULL;
}

static bool split(const tu_call *call, tu_record *record)
{
    const tbatch *self = call->state;
    tu_words leaders;
    tu_batch_split parts;
    if (!tu_record_select(record, &call->stage->common.fields, &leaders) ||
        !tu_batch_plan_split(record, &leaders, &parts))
        return false;
    for (int64_t i = 0; i < parts.rows && self->taken != self->head; i++) {
        TU_SCOPE;
        if (tu_output_is_stopped(call))
            break;
        tu_record *row = take_row(&parts, i);
        if (!(row ? choose(call, row) : reject(call, record)))
            return false;
    }
    return true;
}

static bool run_later_epochs(const tu_call *call)
{
    const tbatch *self = call->state;
    const int64_t count = tu_held_count(&self->first_pass);
    for (int64_t epoch = 1; count > 0 && epoch < self->repeat; epoch++) {
        for (int64_t i = 0; i < count; i++) {
            if (tu_output_is_stopped(call))
                return true;
            if (!pass_in_epoch(call, tu_held_at(&self->first_pass, i), epoch))
                return false;
        }
    }
    return true;
}

static bool finish(const tu_call *call)
{
    const tbatch *self = call->state;
    if (self->sieve && !tu_sieve_finish(self->sieve))
        return tu_fail_in("--keep");
    for (int64_t i = 0; i < tu_held_count(&self->latest); i++) {
        TU_SCOPE;
        if (!repeat(call, tu_held_at(&self->latest, i)))
            return false;
    }
    if (!run_later_epochs(call))
        return false;
    while (tu_held_count(&self->mixing) > 0) {
        if (!draw(call))
            return false;
    }
    return !self->size || self->drop_last || tu_held_count(&self->batch) == 0 || emit_batch(call);
}

static bool start(const tu_call *call)
{
    const tbatch *self = call->state;
    /* Not in setup, or twins would be set apart: for --keep, the record's sieves do that. */
    call->stage->random = tu_random_fork(&self->random, 0);
    if (self->head == 0)
        tu_stop_input(call);
    return true;
}

/* The other options are left out, so that a run with --skip continues the one without. */
static tu_random resumable_draws(const tu_stage *stage)
{
    const uint64_t tool = tu_hash_string(0, stage->tool->name);
    return (tu_random){.key = stage->random.key,
                       .stream = tu_hash_string(tool, tu_stage_salt(stage))};
}

static bool check_call(const tbatch *self)
{
    if (self->size && self->window)
        return tu_fail_usage("--size and --window exclude each other");
    if (self->drop_last && !self->size)
        return tu_fail_usage("--drop-last needs --size");
    return !self->pad || self->size || self->window ||
           tu_fail_usage("--pad needs --size or --window");
}

/* What chooses, repeats and orders the records for training does not apply to held-out ones. */
static void take_each_once(tbatch *self)
{
    self->head = self->last = -1;
    self->repeat = tu_min(self->repeat, 1);
    self->shuffle = self->skip = 0;
    self->drop_last = false;
    self->shard_text = NULL;
}

static bool setup(tu_stage *stage)
{
    tbatch *self = stage->state;
    if (!check_call(self))
        return false;
    self->head = tu_stage_has(stage, "head") ? self->head : -1;
    self->last = tu_stage_has(stage, "last") ? self->last : -1;
    if (tu_stage_holds_out(stage))
        take_each_once(self);
    if (!tu_parse_shard(self->shard_text ? self->shard_text : "0/1", &self->shard))
        return false;
    if (self->keep_text && !(self->keep = tu_expr_compile(self->keep_text)))
        return tu_fail_in("--keep");
    if (self->keep && tu_expr_draws(self->keep) && !(self->sieve = tu_sieve_new()))
        return false;
    self->random = resumable_draws(stage);
    stage->has_drawn = self->shuffle > 0;
    stage->goes_by_position = self->split || self->keep || self->head >= 0 || self->last >= 0 ||
                              self->repeat > 1 || self->shuffle;
    stage->interleaves = self->interleave;
    if (self->split) {
        stage->hooks.push = split;
        stage->hooks.plan_slabs = tu_plan_rowwise;
    }
    /* Without hooks, the driver copies records by itself, and large tensors in slabs. */
    if (stage->given.count == self->interleave)
        stage->hooks = (tu_hooks){0};
    tu_held *lists[] = {&self->latest, &self->first_pass, &self->mixing, &self->batch};
    for (size_t i = 0; i < TU_COUNT(lists); i++) {
        if (!tu_defer(tu_held_clear, lists[i]))
            return false;
    }
    return tu_defer(tu_trail_clear, &self->trail) && (!self->pad || (self->ragged = tu_dict_new()));
}

const tu_tool tu_tbatch_tool = {
    .name = "tbatch",
    .summary = "split, choose, repeat, shuffle and stack records",
    .options = options,
    .examples = examples,
    .state_size = sizeof(tbatch),
    .setup = setup,
    .hooks = {.start = start, .push = choose, .finish = finish},
};
