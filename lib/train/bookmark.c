#include "train/bookmark.h"

#include <inttypes.h>
#include <string.h>

#include "core/hash.h"
#include "op/cast.h"

/* A large field is hashed in spots. Hashes are short enough to survive being read as f64. */
enum { SPOTS = 64, SPOT_SIZE = 64, HASH_BITS = 53 };

static const char bookmark_name[] = "opt/bookmark";

bool tu_take_bookmark(tu_record *params, tu_bookmark *bookmark)
{
    tu_tensor *saved = tu_record_get(params, bookmark_name);
    if (!saved)
        return true;
    const tu_tensor *whole = saved->count == 3 ? tu_convert_exactly(saved, TU_I64) : NULL;
    const int64_t *numbers = whole ? whole->data : NULL;
    if (!numbers || numbers[0] < 0 || numbers[0] >= INT64_MAX / 2)
        return tu_fail("%s is damaged; remove it with tfield --drop", bookmark_name);
    *bookmark = (tu_bookmark){numbers[0], numbers[1], numbers[2]};
    return tu_record_remove(params, bookmark_name);
}

bool tu_add_bookmark(const tu_bookmark *bookmark, tu_record *checkpoint)
{
    const int64_t numbers[] = {bookmark->taken, bookmark->first, bookmark->last};
    return tu_record_add(checkpoint, bookmark_name, tu_tensor_from(TU_I64, TU_SHAPE(3), numbers));
}

/* Without the epoch, which a tbatch --repeat that gives the rest counts anew. */
static int64_t hash_record(const tu_record *record)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < record->fields.count; i++) {
        const tu_field *field = &record->fields.items[i];
        if (strcmp(field->name, "epoch") == 0)
            continue;
        const char *data = field->tensor->data;
        const int64_t size = (int64_t)tu_tensor_size(field->tensor);
        for (int64_t at = 0; at < size; at += tu_max(SPOT_SIZE, size / SPOTS))
            hash = tu_hash_bytes(hash, data + at, (size_t)tu_min(SPOT_SIZE, size - at));
    }
    return (int64_t)(hash >> (64 - HASH_BITS));
}

/* Without --skip, the input must be the rest. Records that are all alike have no start to tell. */
static bool check_rest(const tu_bookmark *saved, int64_t skipped, int64_t hash)
{
    if (skipped > 0)
        return skipped == saved->taken ||
               tu_fail_usage("tbatch --skip has left out %" PRId64
                             " records, but the run had taken "
                             "%" PRId64 "; correct that, or give --skip 0 to train on what comes",
                             skipped, saved->taken);
    return hash != saved->first || hash == saved->last ||
           tu_fail_usage(
               "the run was cut short, and its input starts again; to resume on the whole "
               "input, give --skip %" PRId64 ", or --skip 0 for a new pass",
               saved->taken);
}

static bool fail_skip(const tu_reading *reading)
{
    const int64_t wanted = reading->saved.taken - reading->absent;
    if (wanted != reading->skip && wanted >= 0)
        return tu_fail_usage("--skip %" PRId64 " does not end where the run was cut short; give "
                             "--skip %" PRId64,
                             reading->skip, wanted);
    return tu_fail_usage("this is not the record that the run took last; give the same input, in "
                         "the same order, or allow another with tfield --drop %s",
                         bookmark_name);
}

static bool begin(tu_reading *reading, int64_t skipped, int64_t hash)
{
    const bool is_rest = reading->saved.taken > 0 && reading->skip < 0;
    reading->absent = is_rest ? reading->saved.taken : skipped;
    reading->first = is_rest ? reading->saved.first : hash;
    return !is_rest || check_rest(&reading->saved, skipped, hash);
}

bool tu_follow_input(tu_reading *reading, const tu_record *record, int64_t position,
                     tu_bookmark *next)
{
    const int64_t hash = hash_record(record);
    if (position == 0 && !begin(reading, record->from.skipped, hash))
        return false;
    *next = (tu_bookmark){reading->absent + position + 1, reading->first, hash};
    return position + 1 != reading->skip || reading->saved.taken == 0 ||
           hash == reading->saved.last || fail_skip(reading);
}
