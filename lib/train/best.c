#include "train/best.h"

#include <string.h>

#include "core/hash.h"
#include "op/cast.h"

/* So that a hash survives being read as f64. */
enum { HASH_BITS = 53 };

/* Their step, and a hash of those that an opt/last/ stands in for. */
static const char best_name[] = "opt/best";

static void destroy(void *object)
{
    tu_release(((tu_best *)object)->params);
}

static const char *last_name(const tu_field *param)
{
    return tu_sprintf("opt/last/%s", param->name);
}

/* They are added up, since a format may put the fields in another order. */
static int64_t add_hash(int64_t sum, const tu_field *param)
{
    const uint64_t hash = tu_hash_bytes(tu_hash_string(0, param->name), param->tensor->data,
                                        tu_tensor_size(param->tensor));
    return (int64_t)(((uint64_t)sum + hash) & ((UINT64_C(1) << HASH_BITS) - 1));
}

static tu_record *copy_without_state(const tu_record *checkpoint)
{
    tu_record *params = tu_record_new();
    for (size_t i = 0; params && i < checkpoint->fields.count; i++) {
        const tu_field *field = &checkpoint->fields.items[i];
        if (strncmp(field->name, "opt/", 4) != 0 &&
            !tu_record_add(params, field->name, field->tensor))
            return NULL;
    }
    if (params)
        tu_record_set_metadata(params, checkpoint->metadata);
    return params;
}

static bool restore_last(const tu_record *best, int64_t saved_hash, tu_record *checkpoint)
{
    int64_t hash = 0;
    for (size_t i = 0; i < best->fields.count; i++) {
        const tu_field *param = &best->fields.items[i];
        const char *name = last_name(param);
        if (!name)
            return false;
        tu_tensor *last = tu_record_get(checkpoint, name);
        if (last &&
            !(tu_record_set(checkpoint, param->name, last) && tu_record_remove(checkpoint, name)))
            return false;
        hash = last ? add_hash(hash, param) : hash;
    }
    return hash == saved_hash ||
           tu_fail_usage(
               "the parameters of --keep-best have been changed, but training would go on "
               "from opt/last/; to start from them, remove the state with tfield --drop 'opt/*'");
}

tu_best *tu_take_best(tu_record *checkpoint)
{
    tu_best *best = tu_object_new(sizeof *best, destroy);
    tu_tensor *saved = tu_record_get(checkpoint, best_name);
    if (!best || !saved)
        return best;
    TU_SCOPE;
    const tu_tensor *whole = saved->count == 2 ? tu_convert_exactly(saved, TU_I64) : NULL;
    if (!whole)
        return tu_fail_null("%s is damaged; remove the state with tfield --drop 'opt/*'",
                            best_name);
    const int64_t *numbers = whole->data;
    best->step = numbers[0];
    best->params = tu_retain(copy_without_state(checkpoint));
    return best->params && restore_last(best->params, numbers[1], checkpoint) &&
                   tu_record_remove(checkpoint, best_name)
               ? best
               : NULL;
}

bool tu_set_best(tu_best *best, const tu_record *params, int64_t step, double loss)
{
    TU_SCOPE;
    tu_record *copy = tu_record_copy(params);
    if (!copy)
        return false;
    tu_release(best->params);
    best->params = tu_retain(copy);
    best->step = step;
    best->loss = loss;
    return true;
}

bool tu_add_best(const tu_best *best, const tu_record *last, const tu_record *moving,
                 tu_record *checkpoint)
{
    int64_t numbers[] = {best->step, 0};
    for (size_t i = 0; i < last->fields.count; i++) {
        const tu_field *param = &last->fields.items[i];
        const tu_field *kept = best->params ? tu_record_field(best->params, param->name) : param;
        if (kept->tensor == param->tensor && !(moving && tu_record_get(moving, param->name)))
            continue;
        const char *name = last_name(param);
        if (!name || !tu_record_add(checkpoint, name, param->tensor))
            return false;
        numbers[1] = add_hash(numbers[1], kept);
    }
    return tu_record_add(checkpoint, best_name, tu_tensor_from(TU_I64, TU_SHAPE(2), numbers));
}
