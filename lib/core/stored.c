#include <string.h>

#include "core/interrupt.h"
#include "core/sample_fields.h"
#include "core/spool.h"
#include "core/store.h"

enum { READ_AHEAD_SIZE = 16 << 20 };

static _Thread_local struct {
    void (*show)(void *context, double fraction);
    void *context;
} watcher;

void tu_watch_reading(void (*show)(void *context, double fraction), void *context)
{
    watcher.show = show;
    watcher.context = context;
}

bool tu_record_has_stored(const tu_record *record)
{
    for (size_t i = 0; i < record->fields.count; i++) {
        if (tu_is_stored(record->fields.items[i].tensor))
            return true;
    }
    return false;
}

/* A file's lone array may have any name. */
static bool may_be_cropped(const tu_record *record, const tu_field *field)
{
    if (strcmp(field->name, "x") == 0)
        return field->tensor->count > 1;
    if (field->tensor->shape.rank < 2 || tu_is_box_field(field->name) || tu_describes_sample(field))
        return false;
    const tu_error before = *tu_last_error();
    const bool is_main = tu_record_main(record) == field;
    *tu_last_error() = before;
    return is_main;
}

bool tu_settle_stored(tu_record *record, bool spares_large)
{
    for (size_t i = 0; i < record->fields.count; i++) {
        tu_field *field = &record->fields.items[i];
        if (!tu_is_stored(field->tensor))
            continue;
        const bool is_spared = spares_large && (tu_tensor_size(field->tensor) >= TU_LEAST_CUT ||
                                                may_be_cropped(record, field));
        if (!is_spared && !tu_settle_held(&field->tensor))
            return false;
    }
    return true;
}

static void destroy_store(void *object)
{
    tu_release(((tu_store *)object)->state);
}

tu_tensor *tu_stored_new(tu_dtype dtype, const tu_shape *shape, tu_section_reader *read,
                         void *state, bool is_read_once)
{
    int64_t size = 0;
    if (!state || !tu_shape_bytes(shape, (int64_t)tu_dtype_size(dtype), &size))
        return NULL;
    if (size == 0)
        return tu_tensor_new(dtype, shape);
    tu_store *store = tu_object_new(sizeof *store, destroy_store);
    if (!store)
        return NULL;
    store->buffer.data = (unsigned char *)store;
    store->buffer.deferral = &tu_stored;
    store->read = read;
    store->state = tu_retain(state);
    store->is_read_once = is_read_once;
    tu_tensor *tensor = tu_tensor_over(&store->buffer, store, dtype, tu_dtype_size(dtype), shape);
    if (tensor)
        tensor->data = NULL;
    return tensor;
}

static tu_tensor *read_stored(const tu_tensor *tensor, const tu_section *section)
{
    TU_SCOPE;
    tu_store *store = tu_store_of(tensor);
    const tu_range span = tu_section_span(section, &tensor->shape);
    if (store->is_read_once && span.begin < store->passed) {
        tu_error_set(TU_ERROR_FATAL, "internal error: a stream of shape %s was read twice",
                     TU_SHAPE_TEXT(&tensor->shape));
        return NULL;
    }
    store->passed = span.end;
    if (watcher.show)
        watcher.show(watcher.context, (double)span.begin / (double)tensor->count);
    const tu_shape shape = tu_section_shape(section);
    return tu_interrupt_check()
               ? tu_escape(tu_tensor_view(store->read(store->state, section), 0, &shape))
               : NULL;
}

tu_tensor *tu_read_section(const tu_tensor *tensor, const tu_section *section)
{
    if (!tensor)
        return NULL;
    const tu_shape shape = tu_section_shape(section);
    if (tu_section_count(section) == 0)
        return tu_tensor_like(tensor, &shape);
    if (tu_is_stored(tensor))
        return read_stored(tensor, section);
    if (tu_section_is_contiguous(section, &tensor->shape))
        return tu_tensor_view(tensor, tu_section_span(section, &tensor->shape).begin, &shape);
    const tu_section all = tu_section_all(&tensor->shape);
    tu_tensor *copy = tu_tensor_like(tensor, &shape);
    if (copy)
        tu_section_copy(copy->data, section, tensor->data, &all, tensor->item_size);
    return copy;
}

static tu_tensor *settle(const tu_tensor *tensor)
{
    const tu_section all = tu_section_all(&tensor->shape);
    tu_tensor *settled = tu_read_section(tensor, &all);
    if (settled && !settled->source)
        settled->source = tu_retain(tensor->source);
    return settled;
}

const tu_deferral tu_stored = {NULL, settle};

bool tu_is_read_once(const tu_tensor *tensor)
{
    return tu_is_stored(tensor) && tu_store_of(tensor)->is_read_once;
}

static tu_cuts cuts_by_size(const tu_tensor *tensor, int64_t size)
{
    return tu_cuts_of(&tensor->shape, tu_max(size / tu_max((int64_t)tensor->item_size, 1), 1), 0);
}

static tu_tensor *read_slab(void *tensor, const tu_section *leading)
{
    const tu_section section = tu_section_within(leading, &((tu_tensor *)tensor)->shape);
    return tu_read_section(tensor, &section);
}

tu_tensor *tu_read_ahead(tu_tensor *tensor)
{
    if (!tu_is_stored(tensor) || tu_store_of(tensor)->has_runs || tu_is_read_once(tensor))
        return tu_unresident(tensor);
    const tu_cuts cuts = cuts_by_size(tensor, READ_AHEAD_SIZE);
    return tu_stored_from_slabs(&cuts, read_slab, tensor);
}

tu_tensor *tu_unresident(tu_tensor *tensor)
{
    if (!tensor || !tensor->buffer->is_mapped || tensor->dtype == TU_TEXT)
        return tensor;
    return tu_stored_in_buffer(tensor->buffer, tensor->data, tensor->dtype, &tensor->shape);
}

bool tu_each_slab(const tu_tensor *tensor, const tu_cuts *cuts, tu_slab_taker *take, void *context)
{
    TU_SCOPE;
    if (!tensor || tensor->count == 0)
        return tensor;
    if (!(tensor = tu_read_ahead((tu_tensor *)tensor)))
        return false;
    tu_cuts chosen = cuts_by_size(tensor, TU_SLAB_SIZE);
    if (cuts || (tu_is_stored(tensor) && tu_store_of(tensor)->cuts.rows > 0))
        chosen = cuts ? *cuts : tu_store_of(tensor)->cuts;
    for (int64_t index = 0; index < tu_cuts_count(&chosen); index++) {
        TU_SCOPE;
        const tu_section leading = tu_cuts_slab(&chosen, index);
        const tu_section section = tu_section_within(&leading, &tensor->shape);
        tu_tensor *slab = tu_read_section(tensor, &section);
        if (!slab || !take(context, slab, &section))
            return false;
    }
    return true;
}

static bool add_to_spool(void *spool, tu_tensor *slab, const tu_section *section)
{
    (void)section;
    return tu_spool_append(spool, tu_tensor_bytes(slab));
}

tu_tensor *tu_seekable(tu_tensor *tensor)
{
    if (!tu_is_read_once(tensor))
        return tensor;
    if (tu_tensor_size(tensor) <= TU_MOST_HELD)
        return settle(tensor);
    TU_SCOPE;
    tu_spool *spool = tu_spool_new();
    tu_buffer *map =
        spool && tu_each_slab(tensor, NULL, add_to_spool, spool) ? tu_spool_map(spool) : NULL;
    return map ? tu_escape(tu_tensor_over(map, map->data, tensor->dtype, tensor->item_size,
                                          &tensor->shape))
               : NULL;
}

typedef struct {
    tu_object object;
    tu_tensor *source;
    tu_element_map *change;
    void *state;
} mapping;

static void destroy_mapping(void *object)
{
    const mapping *self = object;
    tu_release(self->source);
    tu_release(self->state);
}

static tu_tensor *read_changed(void *state, const tu_section *section)
{
    const mapping *self = state;
    tu_tensor *elements = tu_read_section(self->source, section);
    return elements ? self->change(self->state, elements) : NULL;
}

tu_tensor *tu_stored_map(tu_tensor *tensor, tu_dtype dtype, tu_element_map *change, void *state)
{
    tensor = tu_unresident(tensor);
    mapping *self = tensor ? tu_object_new(sizeof *self, destroy_mapping) : NULL;
    if (!self)
        return NULL;
    self->source = tu_retain(tensor);
    self->change = change;
    self->state = tu_retain(state);
    tu_tensor *changed =
        tu_stored_new(dtype, &tensor->shape, read_changed, self, tu_is_read_once(tensor));
    if (tu_is_stored(changed))
        tu_store_of(changed)->has_runs = !tu_is_stored(tensor) || tu_store_of(tensor)->has_runs;
    return changed;
}
