#include "call/draws.h"

#include <errno.h>
#include <stdlib.h>

#include "core/element.h"
#include "core/hash.h"
#include "op/cast.h"

/* So that a subkey survives being read as f64. */
enum { SUBKEY_BITS = 53 };

static const char *given_seed(const tu_stage *stage)
{
    return stage->common.seed || !stage->outer ? stage->common.seed : given_seed(stage->outer);
}

const char *tu_stage_seed(const tu_stage *stage)
{
    if (given_seed(stage))
        return given_seed(stage);
    const char *seed = getenv("TU_SEED");
    return seed && *seed ? seed : NULL;
}

static bool parse_seed(const char *text, uint64_t *seed)
{
    char *end = NULL;
    errno = 0;
    *seed = strtoull(text, &end, 10);
    return (*text && !*end && errno == 0) ||
           tu_fail_usage("the seed must be a whole number, not '%s'", text);
}

/* Options are added up, so that their order counts only where it has a meaning. */
uint64_t tu_hash_options(const tu_stage *stage, const char *ignored)
{
    uint64_t sum = 0;
    uint64_t ordered = tu_hash_string(0, stage->tool->name);
    for (size_t i = 0; i < stage->given.count; i++) {
        const tu_given *given = &stage->given.items[i];
        if (tu_choice_index(ignored, given->option->name) >= 0)
            continue;
        const uint64_t hash = tu_hash_string(tu_hash_string(0, given->option->name),
                                             given->value ? given->value : "");
        if (given->option->kind == TU_OPTION_ORDERED)
            ordered = tu_hash_number(ordered, hash);
        else
            sum += hash;
    }
    return tu_hash_string(tu_hash_number(ordered, sum), tu_stage_salt(stage));
}

bool tu_seed_stage(tu_stage *stage)
{
    const char *seed = tu_stage_seed(stage);
    stage->is_seeded = seed;
    stage->random.stream = tu_hash_options(stage, "");
    if (seed)
        return parse_seed(seed, &stage->random.key) ||
               (!given_seed(stage) && tu_fail_in("TU_SEED"));
    stage->random.key = tu_random_fresh_seed();
    return true;
}

bool tu_draw_unlike_twins(tu_stage *stage)
{
    uint64_t kind = tu_hash_number(stage->random.key, stage->random.stream);
    for (size_t i = 0; i < stage->common.fields.count; i++)
        kind = tu_hash_string(kind, stage->common.fields.items[i]);
    int64_t *earlier = tu_dict_find(stage->twins, &kind, sizeof kind);
    if (!earlier)
        return tu_dict_put(stage->twins, &kind, sizeof kind, 1);
    stage->random.stream = tu_hash_number(stage->random.stream, (uint64_t)(*earlier)++);
    return true;
}

bool tu_refine_key(tu_record *record, tu_tensor *numbers)
{
    tu_tensor *subkey = tu_record_get(record, "subkey");
    if (!subkey || subkey->count == 0 || numbers->count == 0)
        return tu_record_set(record, "subkey", numbers);
    const tu_tensor *old = tu_convert_exactly(subkey, TU_I64);
    const tu_tensor *further = tu_convert_exactly(numbers, TU_I64);
    if (!old || !further)
        return tu_fail_in("subkey");
    tu_tensor *both = tu_tensor_new(TU_I64, &(old->count > 1 ? old : further)->shape);
    for (int64_t i = 0; both && i < both->count; i++) {
        const uint64_t outer = ((const uint64_t *)old->data)[i % old->count];
        const uint64_t inner = ((const uint64_t *)further->data)[i % further->count];
        ((uint64_t *)both->data)[i] =
            outer == 0 ? inner : tu_hash_number(outer, inner) >> (64 - SUBKEY_BITS);
    }
    return tu_record_set(record, "subkey", both);
}

bool tu_replace_epoch(tu_record *record, tu_tensor *epoch)
{
    tu_tensor *old = tu_record_get(record, "key") ? tu_record_get(record, "epoch") : NULL;
    return (!old || !tu_is_integer(old->dtype) || tu_refine_key(record, old)) &&
           tu_record_set(record, "epoch", epoch);
}

/* By value, so that neither padding nor the integer type matters. */
static uint64_t hash_values(uint64_t hash, const tu_tensor *tensor)
{
    for (int64_t i = 0; i < tensor->count; i++) {
        if (tensor->dtype == TU_TEXT) {
            const tu_bytes text = tu_text_at(tensor, i);
            hash = tu_hash_bytes(hash, text.data, text.size);
        } else {
            hash = tu_hash_string(hash, tu_number_at(tensor, i).text);
        }
    }
    return hash;
}

static bool is_zero(const tu_tensor *tensor)
{
    for (int64_t i = 0; i < tensor->count; i++) {
        if (tensor->dtype == TU_TEXT || tu_real_at(tensor, i) != 0)
            return false;
    }
    return true;
}

/* To have no subkey or epoch is to have the first. */
static uint64_t hash_identity(const tu_record *record, int64_t position)
{
    const tu_tensor *key = record ? tu_record_get(record, "key") : NULL;
    const tu_tensor *subkey = key ? tu_record_get(record, "subkey") : NULL;
    const tu_tensor *epoch = record ? tu_record_get(record, "epoch") : NULL;
    uint64_t hash = key ? hash_values(1, key) : tu_hash_number(0, (uint64_t)position);
    if (subkey && !is_zero(subkey))
        hash = hash_values(hash, subkey);
    return epoch ? hash_values(hash, epoch) : tu_hash_string(hash, "0");
}

tu_random tu_call_random(const tu_call *call, const tu_record *record)
{
    tu_stage *stage = call->stage;
    stage->has_drawn = true;
    if (stage->is_seeded && call->step == 0 && !(record && tu_record_get(record, "key")))
        stage->goes_by_position = true;
    const int64_t position =
        call->position + (record && call->step == 0 ? record->from.skipped : 0);
    return tu_random_fork(&stage->random,
                          tu_hash_number(hash_identity(record, position), (uint64_t)call->step));
}
