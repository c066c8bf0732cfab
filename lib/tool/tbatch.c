#include <string.h>

#include "call/draws.h"
#include "call/options.h"
#include "core/hash.h"
#include "core/sparse_fields.h"
#include "op/batch.h"
#include "run/pipeline.h"
#include "tool/grouping.h"
#include "tool/ranking.h"
#include "tool/registry.h"
#include "tool/sieve.h"

typedef struct {
    bool interleave;
    bool split;
    const char *keep_text;
    const char *shard_text;
    tu_words sort_fields;
    int64_t head; /* This and `last` are -1 if not given. */
    int64_t last;
    int64_t repeat;
    int64_t shuffle;
    tu_grouping grouping;

    tu_shard shard;
    tu_sieve *sieve;
    tu_ranking *ranking;
    int64_t sharded; /* How many records have reached --shard, and --head. */
    int64_t taken;
    int64_t most_held;
    int64_t open_files;
    tu_held latest;
    tu_held first_pass;
    tu_held mixing;
    tu_random random;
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
    {"sort", TU_OPTION_NAMES, AT(sort_fields), "FIELD,...",
     "Sort the records by these fields, each a number or text. -FIELD sorts downwards."},
    {"head", TU_OPTION_COUNT, AT(head), "N", "Take the first N records, and read no further."},
    {"last", TU_OPTION_COUNT, AT(last), "N", "Take the last N records."},
    {"repeat", TU_OPTION_POSITIVE, AT(repeat), "N", "Make N passes, and number them in epoch."},
    {"shuffle", TU_OPTION_POSITIVE, AT(shuffle), "CAPACITY",
     "Draw records at random from a full buffer of this many."},
    {"window", TU_OPTION_POSITIVE, AT(grouping.window), "N",
     "Stack every run of N consecutive records, sliding by one."},
    {"size", TU_OPTION_POSITIVE, AT(grouping.size), "N",
     "Stack records N at a time. The last batch may be smaller."},
    {"concat", TU_OPTION_INT, AT(grouping.concat.axis), "AXIS",
     "Join the records along this axis instead of stacking them: all into one, unless --size or "
     "--window says how many."},
    {"reduce", TU_OPTION_NAMES, AT(grouping.reduce), "mean|std|min|max|sum,...",
     "Fold the records, element by element, into one with a field of each name: all of them, "
     "unless --size or --window says how many."},
    {"drop-last", TU_OPTION_FLAG, AT(grouping.drop_last), NULL,
     "Leave out a last batch that is smaller."},
    {"pad", TU_OPTION_FLAG, AT(grouping.pad), NULL,
     "Fill ragged fields with zeros, and add NAME/shape so that --split can undo it."},
    {"skip", TU_OPTION_COUNT, AT(grouping.skip), "N",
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
    {"List the two pictures with the most boxes",
     "tread --no-images detection | tmath 'count = len(boxes)' |\n"
     "    tbatch --sort -count --head 2 | tfield --keep key,count -o most.csv --header"},
    {"Put two pictures side by side", "tbatch --concat 1 photos/cat.png photos/cat.png -o two.png"},
    {"Average a stream of frames, and find their noise",
     "tbatch --reduce mean,std photos/cat.png photos/cat.png -o dark.npz"},
    {0},
};

/* The steps follow, the last first. Each uses up its record, and calls the next. */

static bool stack(const tu_call *call, tu_record *record)
{
    return tu_grouping_add(&((tbatch *)call->state)->grouping, call, record);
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

static bool take(const tu_call *call, tu_record *record)
{
    tbatch *self = call->state;
    if (++self->taken == self->head)
        tu_stop_input(call);
    return self->last < 0 ? repeat(call, record) : tu_held_add(&self->latest, record, self->last);
}

static bool sort(const tu_call *call, tu_record *record)
{
    const tbatch *self = call->state;
    if (!self->ranking)
        return take(call, record);
    if (!tu_ranking_check(self->ranking, record))
        return tu_fail_in("--sort") || tu_reject_record(call, record);
    return tu_ranking_add(self->ranking, record);
}

static bool make_lasting(tbatch *self, tu_record *record)
{
    return self->most_held == 0 || !tu_record_has_stored(record) ||
           tu_make_lasting(record,
                           self->most_held > tu_most_open_files() ? &self->open_files : NULL);
}

static bool choose(const tu_call *call, tu_record *record)
{
    tbatch *self = call->state;
    /* Alone, it goes on counting from an earlier --skip. */
    if (self->sharded == 0 && self->grouping.skip > 0 && call->stage->given.count == 1)
        call->stage->skipped = record->from.skipped;
    bool passes = true;
    if (!tu_settle_sparse(record))
        return false;
    if (self->sieve && !tu_sieve_test(self->sieve, call, record, &passes))
        return tu_fail_in("--keep") || tu_reject_record(call, record);
    if (!passes || !tu_shard_has(&self->shard, self->sharded++))
        return true;
    if (self->shard.count > 1 && record->from.portion < TU_SHARD_OF_DATASET)
        record->from.portion = TU_SHARD_OF_DATASET;
    return make_lasting(self, record) && sort(call, record);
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
    tbatch *self = call->state;
    tu_batch_split parts;
    tu_words leaders;
    if (!tu_select_with_sparse(record, &call->stage->common.fields, &leaders) ||
        !tu_batch_plan_split(record, &leaders, &parts))
        return false;
    for (int64_t i = 0; i < parts.rows && self->taken != self->head; i++) {
        TU_SCOPE;
        if (tu_output_is_stopped(call))
            break;
        /* Other shards' rows are not even read. */
        if (parts.is_read_on_demand && !self->sieve && !tu_shard_has(&self->shard, self->sharded)) {
            self->sharded++;
            continue;
        }
        tu_record *row = take_row(&parts, i);
        if (!(row ? choose(call, row) : tu_reject_record(call, record)))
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

static bool pass_all(const tu_call *call, const tu_held *held, tu_record_hook *step)
{
    for (int64_t i = 0; held && i < tu_held_count(held) && !tu_output_is_stopped(call); i++) {
        TU_SCOPE;
        if (!step(call, tu_held_at(held, i)))
            return false;
    }
    return held;
}

static bool finish(const tu_call *call)
{
    tbatch *self = call->state;
    if (self->sieve && !tu_sieve_finish(self->sieve))
        return tu_fail_in("--keep");
    if (self->ranking && !pass_all(call, tu_ranking_finish(self->ranking), take))
        return false;
    if (!pass_all(call, &self->latest, repeat) || !run_later_epochs(call))
        return false;
    while (tu_held_count(&self->mixing) > 0) {
        if (!draw(call))
            return false;
    }
    return tu_grouping_finish(&self->grouping, call);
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

/* At most, leaving aside those that --concat and --reduce look after. */
static int64_t count_held(const tbatch *self)
{
    if (self->ranking || self->repeat > 1)
        return INT64_MAX;
    const int64_t counts[] = {self->last, self->shuffle, tu_grouping_holds(&self->grouping)};
    int64_t sum = 0;
    for (size_t i = 0; i < TU_COUNT(counts); i++)
        sum += tu_clamp(counts[i], 0, INT32_MAX);
    return sum;
}

/* What chooses, repeats and orders the records for training does not apply to held-out ones. */
static void take_each_once(tbatch *self)
{
    self->head = self->last = -1;
    self->repeat = tu_min(self->repeat, 1);
    self->shuffle = self->grouping.skip = 0;
    self->grouping.drop_last = false;
    self->shard_text = NULL;
}

static bool setup(tu_stage *stage)
{
    tbatch *self = stage->state;
    if (!tu_grouping_setup(&self->grouping, stage))
        return false;
    self->head = tu_stage_has(stage, "head") ? self->head : -1;
    self->last = tu_stage_has(stage, "last") ? self->last : -1;
    if (tu_stage_holds_out(stage))
        take_each_once(self);
    if (!tu_parse_shard(self->shard_text ? self->shard_text : "0/1", &self->shard))
        return false;
    if (self->keep_text && !(self->sieve = tu_sieve_new(self->keep_text)))
        return tu_fail_in("--keep");
    if (self->sort_fields.count > 0 &&
        !(self->ranking = tu_ranking_new(&self->sort_fields, self->head, self->last)))
        return false;
    self->most_held = count_held(self);
    self->random = resumable_draws(stage);
    stage->has_drawn = self->shuffle > 0;
    stage->goes_by_position = self->split || self->sieve || self->ranking || self->head >= 0 ||
                              self->last >= 0 || self->repeat > 1 || self->shuffle;
    stage->interleaves = self->interleave;
    if (self->split)
        stage->hooks.push = split;
    /* Without hooks, the driver copies records by itself, and large tensors in slabs. */
    if (stage->given.count == self->interleave)
        stage->hooks = (tu_hooks){0};
    tu_held *lists[] = {&self->latest, &self->first_pass, &self->mixing};
    for (size_t i = 0; i < TU_COUNT(lists); i++) {
        if (!tu_defer(tu_held_clear, lists[i]))
            return false;
    }
    return true;
}

const tu_tool tu_tbatch_tool = {
    .name = "tbatch",
    .summary = "split, choose, sort, repeat, shuffle, stack, join and fold records",
    .options = options,
    .examples = examples,
    .state_size = sizeof(tbatch),
    .setup = setup,
    .hooks = {.start = start, .push = choose, .finish = finish, .takes_stored = true},
};
