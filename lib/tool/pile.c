#include "tool/pile.h"

#include "core/sample_fields.h"
#include "core/sound.h"
#include "op/batch_space.h"
#include "op/batch_stored.h"

enum {
    MOST_LOOSE_BYTES = 4 << 20,
    MOST_LOOSE = 1024,
    LEAST_JOINED = 32,       /* So many small records are worth making one. */
    LEAST_SPOOLED = 1 << 10, /* Less takes no more memory than the note of where it lies. */
    MOST_READ_IN_TURN = 4,   /* Each file's reader keeps tens of MiB, and leaves less for others. */
};

/* A tensor in the spool. */
typedef struct {
    tu_object object;
    tu_spool *spool;
    int64_t offset;
    tu_dtype dtype;
} spooled;

static void destroy_spooled(void *object)
{
    tu_release(((spooled *)object)->spool);
}

static tu_tensor *read_run(void *state, tu_range wanted, int64_t *first)
{
    const spooled *self = state;
    tu_tensor *run = tu_tensor_new(self->dtype, TU_SHAPE(tu_range_length(wanted)));
    *first = wanted.begin;
    return run && tu_spool_read(self->spool, self->offset + wanted.begin * (int64_t)run->item_size,
                                run->data, tu_tensor_size(run))
               ? run
               : NULL;
}

static bool append_slab(void *spool, tu_tensor *slab, const tu_section *section)
{
    (void)section;
    return tu_spool_append(spool, tu_tensor_bytes(slab));
}

static bool move_to_spool(tu_pile *pile, tu_record *record, const tu_field *field)
{
    TU_SCOPE;
    const tu_tensor *tensor = field->tensor;
    if (!pile->spool)
        pile->spool = tu_retain(tu_spool_new());
    spooled *place = pile->spool ? tu_object_new(sizeof *place, destroy_spooled) : NULL;
    if (!place)
        return false;
    place->spool = tu_retain(pile->spool);
    place->offset = pile->spooled;
    place->dtype = tensor->dtype;
    pile->spooled += (int64_t)tu_tensor_size(tensor);
    return tu_each_slab(tensor, NULL, append_slab, pile->spool) &&
           tu_record_set(
               record, field->name,
               tu_stored_from_runs(tensor->dtype, &tensor->shape, read_run, place, false));
}

/* What must be read before the input goes on, or before more files are opened. */
static bool secure(tu_pile *pile, tu_record *record, tu_field *field, const tu_concat *how)
{
    const tu_tensor *tensor = field->tensor;
    const bool is_first_axis = how->axis == 0 || how->axis == -tensor->shape.rank;
    if (tu_is_at_rest(tensor) && !tu_is_read_once(tensor) &&
        pile->readers++ < (is_first_axis ? tu_most_open_files() : MOST_READ_IN_TURN)) {
        pile->bytes += is_first_axis ? 0 : TU_MOST_HELD / MOST_READ_IN_TURN;
        return true;
    }
    const int64_t size = (int64_t)tu_tensor_size(tensor);
    return size >= TU_LEAST_CUT && size > TU_MOST_HELD - pile->bytes
               ? move_to_spool(pile, record, field)
               : tu_settle_held(&field->tensor);
}

static int64_t bytes_in_memory(const tu_tensor *tensor)
{
    return tu_is_stored(tensor) || tu_is_at_rest(tensor) ? 0 : (int64_t)tu_tensor_size(tensor);
}

/* Joining in steps comes to the same only for records of one field. */
static bool join_loose(tu_pile *pile, const tu_concat *how)
{
    TU_SCOPE;
    tu_record **loose = pile->held.records.items + pile->settled;
    const size_t count = pile->held.records.count - pile->settled;
    for (size_t i = 0; i < count; i++) {
        const tu_record *rest = tu_without_space(loose[i], NULL);
        if (!rest)
            return false;
        if (count < LEAST_JOINED || rest->fields.count > 1 ||
            tu_record_size(rest) > MOST_LOOSE_BYTES)
            return true;
    }
    tu_record *joined = tu_concat_records(how, loose, (int64_t)count);
    if (!joined)
        return false;
    for (size_t i = 0; i < count; i++)
        tu_release(loose[i]);
    loose[0] = tu_retain(joined);
    pile->held.records.count = pile->settled + 1;
    return true;
}

static bool spool_record(tu_pile *pile, tu_record *record)
{
    for (size_t i = 0; i < record->fields.count; i++) {
        const tu_field *field = &record->fields.items[i];
        const int64_t size = bytes_in_memory(field->tensor);
        if (size < LEAST_SPOOLED || field->tensor->dtype == TU_TEXT ||
            field == tu_rate_field(record) || tu_describes_sample(field))
            continue;
        if (!move_to_spool(pile, record, field))
            return false;
        pile->bytes -= size;
    }
    return true;
}

static bool settle_loose(tu_pile *pile, const tu_concat *how)
{
    const bool spools = pile->bytes > TU_MOST_HELD;
    if (!join_loose(pile, how))
        return false;
    for (; pile->settled < pile->held.records.count; pile->settled++) {
        if (spools && !spool_record(pile, pile->held.records.items[pile->settled]))
            return false;
    }
    pile->loose = 0;
    return true;
}

bool tu_pile_add(tu_pile *pile, tu_record *record, const tu_concat *how)
{
    for (size_t i = 0; i < record->fields.count; i++) {
        tu_field *field = &record->fields.items[i];
        if (tu_is_stored(field->tensor) && !secure(pile, record, field, how))
            return false;
        pile->bytes += bytes_in_memory(field->tensor);
        pile->loose += bytes_in_memory(field->tensor);
    }
    pile->count++;
    return tu_held_add(&pile->held, record, INT64_MAX) &&
           ((pile->loose < MOST_LOOSE_BYTES &&
             pile->held.records.count - pile->settled < MOST_LOOSE) ||
            settle_loose(pile, how));
}

void tu_pile_clear(void *data)
{
    tu_pile *pile = data;
    tu_held_clear(&pile->held);
    tu_release(pile->spool);
    *pile = (tu_pile){0};
}
