#include "tool/partner.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "core/element.h"
#include "core/hash.h"

/* A file can be read again if a key comes back. From a pipe, this much is kept in case one does. */
enum { MOST_REMEMBERED = 32 << 20, RECORD_OVERHEAD = 1024 };

/* The records that have one key. */
typedef struct {
    TU_ARRAY(tu_record *) waiting;
    size_t used;
    tu_record *last_used;
} slot;

struct tu_partner {
    tu_object object;
    const char *path;
    tu_reader *reader;
    tu_record *first; /* Read to see whether it has a key, and not yet given out. */
    int64_t given;
    bool is_keyed;
    bool has_subkeys; /* Both sides do, so that a key alone is not enough. */
    bool can_reopen;
    size_t remembered;
    tu_dict *keys;
    TU_ARRAY(slot) slots;
};

static void destroy(void *object)
{
    tu_partner *partner = object;
    for (size_t i = 0; i < partner->slots.count; i++) {
        const slot *done = &partner->slots.items[i];
        for (size_t r = done->used; r < done->waiting.count; r++)
            tu_release(done->waiting.items[r]);
        free(done->waiting.items);
        tu_release(done->last_used);
    }
    free(partner->slots.items);
    tu_release(partner->keys);
    tu_release(partner->first);
    tu_release(partner->reader);
}

tu_partner *tu_partner_new(const char *path)
{
    tu_partner *partner = tu_object_new(sizeof *partner, destroy);
    if (!partner)
        return NULL;
    struct stat status;
    partner->path = path;
    partner->can_reopen =
        strcmp(path, "-") != 0 && !stat(tu_file_of(path), &status) && S_ISREG(status.st_mode);
    partner->keys = tu_retain(tu_dict_new());
    return partner->keys ? partner : NULL;
}

/* Leaving out an input record would not mend the other stream. */
static bool make_fatal(void)
{
    if (tu_last_error()->kind == TU_ERROR_DATA)
        tu_last_error()->kind = TU_ERROR_FATAL;
    return false;
}

static bool open_stream(tu_partner *partner)
{
    tu_record *first = NULL;
    tu_release(partner->reader);
    partner->reader = tu_retain(tu_reader_open(partner->path, NULL));
    if (!partner->reader || !tu_reader_next(partner->reader, &first))
        return make_fatal();
    partner->first = tu_retain(first);
    return true;
}

static bool read_next(tu_partner *partner, tu_record **record)
{
    if (partner->first) {
        *record = tu_adopt(partner->first);
        partner->first = NULL;
        if (!*record)
            return false;
    } else if (!tu_reader_next(partner->reader, record)) {
        return make_fatal();
    }
    partner->given += *record != NULL;
    return true;
}

static const char *key_of(const tu_partner *partner, const tu_record *record)
{
    const char *key = tu_record_key(record);
    const tu_tensor *subkey = key && partner->has_subkeys ? tu_record_get(record, "subkey") : NULL;
    if (!subkey || subkey->count != 1)
        return key;
    const char *number = tu_string_at(subkey, 0);
    return number ? tu_sprintf("%s\n%s", key, number) : NULL;
}

/* The same, for a record that must have a key. */
static bool read_keyed(tu_partner *partner, tu_record **record, const char **key)
{
    if (!read_next(partner, record))
        return false;
    *key = *record ? key_of(partner, *record) : NULL;
    return !*record || *key ||
           tu_fail_fatal("%s: record %" PRId64 " has no key, unlike the first", partner->path,
                         (*record)->from.number);
}

static slot *find_slot(const tu_partner *partner, const char *key)
{
    const int64_t *index = tu_dict_find(partner->keys, key, strlen(key));
    return index ? &partner->slots.items[*index] : NULL;
}

static slot *make_slot(tu_partner *partner, const char *key)
{
    slot *found = find_slot(partner, key);
    if (found)
        return found;
    const size_t index = partner->slots.count;
    if (!tu_array_push(&partner->slots, (slot){0}) ||
        !tu_dict_put(partner->keys, key, strlen(key), (int64_t)index))
        return NULL;
    return &partner->slots.items[index];
}

static bool remember(tu_partner *partner, const char *key, tu_record *record)
{
    slot *place = make_slot(partner, key);
    if (place) {
        tu_release(place->last_used);
        place->last_used = tu_retain(record);
    }
    return place;
}

static tu_record *use(tu_partner *partner, const char *key, tu_record *record)
{
    if (!record || partner->can_reopen)
        return record;
    const slot *place = find_slot(partner, key);
    partner->remembered += tu_record_size(record) + RECORD_OVERHEAD;
    if (partner->remembered > MOST_REMEMBERED && !(place && place->last_used))
        return record;
    return remember(partner, key, record) ? record : NULL;
}

/* Reads up to the next record with this key, or with none to the end. */
static bool read_up_to(tu_partner *partner, const char *wanted, tu_record **found)
{
    for (*found = NULL;;) {
        TU_SCOPE;
        tu_record *record = NULL;
        const char *key = NULL;
        if (!read_keyed(partner, &record, &key))
            return false;
        if (!record)
            return true;
        if (wanted && strcmp(key, wanted) == 0)
            return (*found = tu_escape(record));
        slot *place = wanted ? make_slot(partner, key) : NULL;
        if (wanted ? !place || !tu_array_push(&place->waiting, tu_retain(record))
                   : !remember(partner, key, record))
            return false;
    }
}

static tu_record *find_again(tu_partner *partner, const char *key)
{
    tu_record *none = NULL;
    if (partner->can_reopen && !(open_stream(partner) && read_up_to(partner, NULL, &none)))
        return NULL;
    const bool has_forgotten = partner->remembered > MOST_REMEMBERED;
    partner->can_reopen = false;
    const slot *place = find_slot(partner, key);
    if (place && place->last_used)
        return tu_adopt(tu_retain(place->last_used));
    return tu_fail_null("%s has no record with this key%s", partner->path,
                        has_forgotten ? "; if keys repeat, give a file instead of a pipe" : "");
}

static tu_record *find_by_key(tu_partner *partner, const char *key)
{
    if (!key)
        return tu_fail_null("there is no key by which to find its record in %s", partner->path);
    slot *place = find_slot(partner, key);
    if (place && place->used < place->waiting.count)
        return use(partner, key, tu_adopt(place->waiting.items[place->used++]));
    tu_record *record = NULL;
    if (!read_up_to(partner, key, &record))
        return NULL;
    return record ? use(partner, key, record) : find_again(partner, key);
}

/* Gives NULL if the stream ends before that position. */
static bool find_by_position(tu_partner *partner, int64_t position, tu_record **found)
{
    for (*found = NULL; !*found;) {
        TU_SCOPE;
        tu_record *record = NULL;
        if (!read_next(partner, &record))
            return false;
        if (!record)
            break;
        if (partner->given > position && !(*found = tu_escape(record)))
            return false;
    }
    return true;
}

static bool fail_count(const tu_partner *partner, const char *input)
{
    return input &&
           tu_fail_fatal("%s has %" PRId64 " record%s, but the input has %s; without a key "
                         "on both sides, the counts must agree",
                         partner->path, partner->given, partner->given == 1 ? "" : "s", input);
}

/* Records that are matched by position may still have keys, as batches do. */
static bool check_keys(const tu_partner *partner, const tu_record *record, const tu_record *found)
{
    const tu_tensor *own = tu_record_get(record, "key");
    const tu_tensor *other = tu_record_get(found, "key");
    if (!own || !other)
        return true;
    if (own->count != other->count)
        return tu_fail("its key has shape %s, but that in %s has %s; join before batching",
                       TU_SHAPE_TEXT(&own->shape), partner->path, TU_SHAPE_TEXT(&other->shape));
    for (int64_t i = 0; i < own->count; i++) {
        TU_SCOPE;
        const char *wanted = tu_string_at(own, i);
        const char *key = tu_string_at(other, i);
        if (!wanted || !key)
            return false;
        if (strcmp(wanted, key) != 0)
            return tu_fail("it has the key '%s' where %s has '%s'; join before batching, or drop "
                           "one side's key",
                           wanted, partner->path, key);
    }
    return true;
}

tu_record *tu_partner_find(tu_partner *partner, const tu_record *record, int64_t position)
{
    if (!partner->reader) {
        if (!open_stream(partner))
            return NULL;
        partner->is_keyed =
            tu_record_key(record) && partner->first && tu_record_key(partner->first);
        partner->has_subkeys = partner->is_keyed && tu_record_get(record, "subkey") &&
                               tu_record_get(partner->first, "subkey");
    }
    if (partner->is_keyed)
        return find_by_key(partner, key_of(partner, record));
    tu_record *found = NULL;
    if (find_by_position(partner, position, &found) && !found)
        fail_count(partner, "more");
    return found && check_keys(partner, record, found) ? found : NULL;
}

bool tu_partner_is_keyed(const tu_partner *partner)
{
    return partner->is_keyed;
}

bool tu_partner_finish(tu_partner *partner, int64_t count)
{
    if (!partner->reader) {
        if (!open_stream(partner))
            return false;
        partner->is_keyed = partner->first && tu_record_key(partner->first);
    }
    tu_record *none = NULL;
    return partner->is_keyed ||
           (find_by_position(partner, INT64_MAX, &none) &&
            (partner->given == count || fail_count(partner, tu_sprintf("%" PRId64, count))));
}
