/* A slab is thinner than most chunks, so those that are read in part are kept until the rest has
 * been: the first in memory, and the others in a spool. */
#include "format/volume/chunks.h"

#include <stdlib.h>

#include "core/array.h"
#include "core/spool.h"

enum {
    MOST_KEPT_IN_MEMORY = 32 << 20,
    MOST_AT_ONCE = 16 << 20,
    PATIENCE = 64, /* Reads after which a chunk that they have passed is given up. */
};

typedef struct {
    int64_t number; /* On the whole grid. */
    int64_t unread; /* Elements. */
    int64_t end;    /* The flat position after its last one. */
    int64_t last_read;
    tu_buffer *memory; /* If NULL, it has a slot in the spool. */
    int64_t slot;
    bool is_decoded;
} kept_chunk;

typedef struct {
    tu_object object;
    tu_tensor model; /* Its type and shape. */
    tu_shape chunk;
    tu_shape grid;
    int64_t chunk_size;
    tu_chunk_decoder *decode;
    void *state;
    TU_ARRAY(kept_chunk) kept; /* By number. */
    int64_t in_memory;         /* Bytes. */
    tu_spool *spool;
    int64_t slots;
    TU_ARRAY(int64_t) free_slots;
    int64_t reads;
} chunked;

static void destroy(void *object)
{
    chunked *self = object;
    for (size_t i = 0; i < self->kept.count; i++)
        tu_release(self->kept.items[i].memory);
    free(self->kept.items);
    free(self->free_slots.items);
    tu_release(self->spool);
    tu_release(self->state);
}

tu_section tu_chunks_touched(const tu_section *section, const tu_shape *chunk)
{
    tu_section touched = {.rank = section->rank};
    for (int axis = 0; axis < touched.rank; axis++)
        touched.along[axis] = (tu_range){section->along[axis].begin / chunk->dim[axis],
                                         tu_ceil_div(section->along[axis].end, chunk->dim[axis])};
    return touched;
}

tu_section tu_chunk_among(const tu_section *touched, int64_t number, const tu_shape *chunk,
                          int64_t place[TU_MAX_RANK])
{
    tu_section elements = {.rank = touched->rank};
    for (int axis = touched->rank - 1; axis >= 0; axis--) {
        const int64_t count = tu_range_length(touched->along[axis]);
        place[axis] = touched->along[axis].begin + number % count;
        number /= count;
        elements.along[axis] =
            (tu_range){place[axis] * chunk->dim[axis], (place[axis] + 1) * chunk->dim[axis]};
    }
    return elements;
}

typedef struct {
    tu_task *task;
    void *context;
    int64_t first;
} group;

static bool run_in_group(void *context, int64_t index)
{
    const group *self = context;
    return self->task(self->context, self->first + index);
}

bool tu_work_on_chunks(int64_t count, int64_t chunk_size, tu_task *task, void *context)
{
    const int64_t fitting = tu_ceil_div(MOST_AT_ONCE, chunk_size);
    const int64_t at_once = fitting < tu_threads() ? fitting : count;
    for (group self = {task, context}; self.first < count; self.first += at_once) {
        if (!tu_parallel_for(tu_min(at_once, count - self.first), run_in_group, &self))
            return false;
    }
    return true;
}

static int64_t number_of(const chunked *self, const int64_t *place)
{
    int64_t number = 0;
    for (int axis = 0; axis < self->grid.rank; axis++)
        number = number * self->grid.dim[axis] + place[axis];
    return number;
}

static int compare_numbers(const void *a, const void *b)
{
    const int64_t first = ((const kept_chunk *)a)->number;
    const int64_t second = ((const kept_chunk *)b)->number;
    return (first > second) - (first < second);
}

static kept_chunk *find_kept(const chunked *self, size_t count, int64_t number)
{
    return count == 0 ? NULL
                      : bsearch(&(kept_chunk){.number = number}, self->kept.items, count,
                                sizeof(kept_chunk), compare_numbers);
}

static bool give_room(chunked *self, kept_chunk *fresh)
{
    TU_SCOPE;
    if (self->in_memory == 0 || self->in_memory + self->chunk_size <= MOST_KEPT_IN_MEMORY) {
        fresh->memory = tu_retain(tu_buffer_new((size_t)self->chunk_size));
        self->in_memory += self->chunk_size;
        return fresh->memory;
    }
    if (!self->spool && !(self->spool = tu_retain(tu_spool_new())))
        return false;
    fresh->slot =
        self->free_slots.count ? self->free_slots.items[--self->free_slots.count] : self->slots++;
    return true;
}

/* One call of read_chunks. */
typedef struct {
    chunked *self;
    const tu_section *wanted;
    tu_section touched;
    tu_tensor *result;
} reading;

static bool keep_partial_chunks(const reading *r)
{
    chunked *self = r->self;
    const size_t known = self->kept.count;
    const tu_section all = tu_section_all(&self->model.shape);
    bool ok = true;
    for (int64_t i = 0; ok && i < tu_section_count(&r->touched); i++) {
        int64_t place[TU_MAX_RANK] = {0};
        const tu_section whole = tu_chunk_among(&r->touched, i, &self->chunk, place);
        const tu_section own = tu_section_meet(&whole, &all);
        const tu_section part = tu_section_meet(&own, r->wanted);
        const kept_chunk fresh = {number_of(self, place), tu_section_count(&own),
                                  tu_section_span(&own, &self->model.shape).end};
        if (tu_section_count(&part) < fresh.unread && !find_kept(self, known, fresh.number))
            ok = tu_array_push(&self->kept, fresh) &&
                 give_room(self, &self->kept.items[self->kept.count - 1]);
    }
    if (self->kept.count > known)
        qsort(self->kept.items, self->kept.count, sizeof(kept_chunk), compare_numbers);
    return ok;
}

/* Only the bytes from the part's first element to its last are read back. */
static bool fetch_spooled(const chunked *self, const kept_chunk *kept, const tu_section *whole,
                          tu_section part, char *data)
{
    for (int axis = 0; axis < part.rank; axis++) {
        part.along[axis].begin -= whole->along[axis].begin;
        part.along[axis].end -= whole->along[axis].begin;
    }
    const tu_range span = tu_section_span(&part, &self->chunk);
    const int64_t size = (int64_t)self->model.item_size;
    return tu_spool_read(self->spool, kept->slot * self->chunk_size + span.begin * size,
                         data + span.begin * size, (size_t)(tu_range_length(span) * size));
}

static bool decode_and_keep(const chunked *self, kept_chunk *kept, const int64_t *place, void *data)
{
    if (!self->decode(self->state, place, data))
        return false;
    if (kept)
        kept->is_decoded =
            kept->memory || tu_spool_write(self->spool, kept->slot * self->chunk_size,
                                           (tu_bytes){data, (size_t)self->chunk_size});
    return !kept || kept->is_decoded;
}

static bool read_chunk(void *context, int64_t index)
{
    const reading *r = context;
    const chunked *self = r->self;
    int64_t place[TU_MAX_RANK] = {0};
    const tu_section whole = tu_chunk_among(&r->touched, index, &self->chunk, place);
    const tu_section part = tu_section_meet(&whole, r->wanted);
    kept_chunk *kept = find_kept(self, self->kept.count, number_of(self, place));
    void *data = kept && kept->memory ? kept->memory->data : tu_scratch((size_t)self->chunk_size);
    if (!data)
        return false;
    if (kept && kept->is_decoded ? !kept->memory && !fetch_spooled(self, kept, &whole, part, data)
                                 : !decode_and_keep(self, kept, place, data))
        return false;
    tu_section_copy(r->result->data, r->wanted, data, &whole, self->model.item_size);
    if (kept) {
        kept->unread -= tu_section_count(&part);
        kept->last_read = self->reads;
    }
    return true;
}

static bool drop_spent_chunks(chunked *self, int64_t position)
{
    size_t count = 0;
    bool ok = true;
    for (size_t i = 0; i < self->kept.count; i++) {
        const kept_chunk kept = self->kept.items[i];
        if (kept.unread > 0 && (kept.end > position || kept.last_read + PATIENCE > self->reads))
            self->kept.items[count++] = kept;
        else if (!kept.memory)
            ok = ok && tu_array_push(&self->free_slots, kept.slot);
        else {
            self->in_memory -= self->chunk_size;
            tu_release(kept.memory);
        }
    }
    self->kept.count = count;
    return ok;
}

static tu_tensor *read_chunks(void *state, const tu_section *wanted)
{
    chunked *self = state;
    const tu_shape shape = tu_section_shape(wanted);
    reading r = {self, wanted, tu_chunks_touched(wanted, &self->chunk),
                 .result = tu_tensor_like(&self->model, &shape)};
    if (!r.result || !keep_partial_chunks(&r))
        return NULL;
    self->reads++;
    if (!tu_work_on_chunks(tu_section_count(&r.touched), self->chunk_size, read_chunk, &r))
        return NULL;
    return drop_spent_chunks(self, tu_section_span(wanted, &self->model.shape).begin) ? r.result
                                                                                      : NULL;
}

tu_tensor *tu_stored_in_chunks(tu_dtype dtype, const tu_shape *shape, const tu_shape *chunk,
                               tu_chunk_decoder *decode, void *state)
{
    chunked *self = state ? tu_object_new(sizeof *self, destroy) : NULL;
    if (!self)
        return NULL;
    self->state = tu_retain(state);
    self->model = (tu_tensor){.dtype = dtype, .item_size = tu_dtype_size(dtype), .shape = *shape};
    if (chunk->rank != shape->rank ||
        !tu_shape_bytes(chunk, (int64_t)self->model.item_size, &self->chunk_size) ||
        self->chunk_size == 0)
        return tu_fail_null("the shape %s cannot have chunks of %s", TU_SHAPE_TEXT(shape),
                            TU_SHAPE_TEXT(chunk));
    if (self->chunk_size > TU_LARGEST_CHUNK)
        return tu_fail_null("chunks of %s %s are too large; the limit is %d MiB",
                            tu_dtype_name(dtype), TU_SHAPE_TEXT(chunk), TU_LARGEST_CHUNK >> 20);
    const tu_section all = tu_section_all(shape);
    const tu_section grid = tu_chunks_touched(&all, chunk);
    self->chunk = *chunk;
    self->grid = tu_section_shape(&grid);
    self->decode = decode;
    return tu_stored_new(dtype, shape, read_chunks, self, false);
}
