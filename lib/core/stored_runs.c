/* Stored tensors whose elements come in runs, in C order. */
#include <string.h>

#include "core/store.h"

enum {
    WIDEST_GAP = 256 << 10, /* Runs of a section that lie closer are read as one. */
    MOST_RESIDENT = 16 << 20,
    MAPPED_AT_ONCE = 2 << 20, /* What one fault may bring in around its page. */
};

typedef struct {
    tu_object object;
    tu_tensor model; /* Its type and shape. */
    tu_run_reader *read;
    void *state;
    tu_tensor *run; /* The last, while some of it is unread. */
    int64_t first;
} cursor;

static void destroy_cursor(void *object)
{
    const cursor *self = object;
    tu_release(self->state);
    tu_release(self->run);
}

static void drop_run(cursor *self)
{
    tu_release(self->run);
    self->run = NULL;
}

static bool move_to(cursor *self, tu_range wanted)
{
    if (self->run && self->first <= wanted.begin && wanted.begin < self->first + self->run->count)
        return true;
    TU_SCOPE;
    drop_run(self);
    self->run = tu_retain(self->read(self->state, wanted, &self->first));
    return self->run;
}

/* `ahead` is how far it pays to read meanwhile. */
static bool copy_elements(cursor *self, tu_range elements, int64_t ahead, char *to)
{
    const size_t size = self->model.item_size;
    const int64_t most = TU_SLAB_SIZE / (int64_t)size;
    while (elements.begin < elements.end) {
        if (!move_to(self, (tu_range){elements.begin, tu_min(ahead, elements.begin + most)}))
            return false;
        const int64_t count = tu_min(elements.end, self->first + self->run->count) - elements.begin;
        memcpy(to, (const char *)self->run->data + (size_t)(elements.begin - self->first) * size,
               (size_t)count * size);
        to += (size_t)count * size;
        elements.begin += count;
    }
    return true;
}

/* Where a section's run with this number begins. It has one for each position before `axis`. */
static int64_t start_of_run(const tu_section *section, const tu_shape *whole, int axis,
                            int64_t number)
{
    int64_t stride = tu_shape_product(whole, axis + 1, whole->rank);
    int64_t start = section->along[axis].begin * stride;
    for (stride *= whole->dim[axis]; axis-- > 0; stride *= whole->dim[axis]) {
        const tu_range range = section->along[axis];
        start += (range.begin + number % tu_range_length(range)) * stride;
        number /= tu_range_length(range);
    }
    return start;
}

static tu_tensor *gather_runs(cursor *self, const tu_section *section)
{
    const tu_shape *whole = &self->model.shape;
    const tu_shape shape = tu_section_shape(section);
    int axis = shape.rank - 1;
    while (axis > 0 && shape.dim[axis] == whole->dim[axis])
        axis--;
    const int64_t length = tu_shape_product(&shape, axis, shape.rank);
    const int64_t runs = tu_shape_product(&shape, 0, axis);
    const int64_t size = (int64_t)self->model.item_size;
    const int64_t last_end = tu_section_span(section, whole).end;
    tu_tensor *result = tu_tensor_like(&self->model, &shape);
    int64_t start = start_of_run(section, whole, axis, 0);
    for (int64_t i = 0; result && i < runs; i++) {
        const int64_t next = i + 1 < runs ? start_of_run(section, whole, axis, i + 1) : last_end;
        const int64_t end = start + length;
        if (!copy_elements(self, (tu_range){start, end},
                           (next - end) * size > WIDEST_GAP ? end : last_end,
                           (char *)result->data + i * length * size))
            return NULL;
        start = next;
    }
    return result;
}

static tu_tensor *read_from_runs(void *state, const tu_section *section)
{
    cursor *self = state;
    const tu_range span = tu_section_span(section, &self->model.shape);
    const bool is_contiguous = tu_section_is_contiguous(section, &self->model.shape);
    if (is_contiguous && !move_to(self, span))
        return NULL;
    tu_tensor *result =
        is_contiguous && span.end <= self->first + self->run->count
            ? tu_tensor_view(self->run, span.begin - self->first, TU_SHAPE(tu_range_length(span)))
            : gather_runs(self, section);
    /* Letting go of a spent run lets its reader work in place. */
    if (self->run && span.end == self->first + self->run->count)
        drop_run(self);
    return result;
}

static cursor *new_cursor(tu_dtype dtype, const tu_shape *shape, tu_run_reader *read, void *state)
{
    cursor *self = state ? tu_object_new(sizeof *self, destroy_cursor) : NULL;
    if (self) {
        self->model =
            (tu_tensor){.dtype = dtype, .item_size = tu_dtype_size(dtype), .shape = *shape};
        self->read = read;
        self->state = tu_retain(state);
    }
    return self;
}

static tu_tensor *tensor_over(cursor *self, bool is_read_once)
{
    tu_tensor *tensor = self ? tu_stored_new(self->model.dtype, &self->model.shape, read_from_runs,
                                             self, is_read_once)
                             : NULL;
    if (tu_is_stored(tensor))
        tu_store_of(tensor)->has_runs = true;
    return tensor;
}

tu_tensor *tu_stored_from_runs(tu_dtype dtype, const tu_shape *shape, tu_run_reader *read,
                               void *state, bool is_read_once)
{
    return tensor_over(new_cursor(dtype, shape, read, state), is_read_once);
}

/* In a buffer */

typedef struct {
    tu_object object;
    tu_buffer *buffer;
    int64_t offset;
    tu_dtype dtype;
    tu_range resident; /* Bytes of the buffer. */
} placed;

static void evict(const placed *self)
{
    if (tu_range_length(self->resident) == 0)
        return;
    const int64_t begin = tu_max(self->resident.begin - MAPPED_AT_ONCE, 0);
    const int64_t end = tu_min(self->resident.end + MAPPED_AT_ONCE, (int64_t)self->buffer->size);
    tu_buffer_evict(self->buffer, self->buffer->data + begin, (size_t)(end - begin));
}

static void destroy_placed(void *object)
{
    const placed *self = object;
    if (tu_range_length(self->resident) >= TU_SLAB_SIZE)
        evict(self);
    tu_release(self->buffer);
}

static tu_tensor *read_in_buffer(void *state, tu_range wanted, int64_t *first)
{
    placed *self = state;
    const int64_t size = (int64_t)tu_dtype_size(self->dtype);
    const tu_range bytes = {self->offset + wanted.begin * size, self->offset + wanted.end * size};
    tu_range both = {tu_min(bytes.begin, self->resident.begin),
                     tu_max(bytes.end, self->resident.end)};
    if (tu_range_length(self->resident) == 0 || tu_range_length(both) > MOST_RESIDENT) {
        evict(self);
        both = bytes;
    }
    self->resident = both;
    *first = wanted.begin;
    return tu_tensor_over(self->buffer, self->buffer->data + bytes.begin, self->dtype, (size_t)size,
                          TU_SHAPE(tu_range_length(wanted)));
}

tu_tensor *tu_stored_in_buffer(tu_buffer *buffer, const void *data, tu_dtype dtype,
                               const tu_shape *shape)
{
    placed *self = tu_object_new(sizeof *self, destroy_placed);
    if (!self)
        return NULL;
    self->buffer = tu_retain(buffer);
    self->offset = (const unsigned char *)data - buffer->data;
    self->dtype = dtype;
    return tu_stored_from_runs(dtype, shape, read_in_buffer, self, false);
}

/* From slabs */

typedef struct {
    tu_object object;
    tu_cuts cuts;
    tu_section_reader *make;
    void *state;
    tu_dtype dtype;
    int64_t row; /* The elements at one position of the leading axes. */
} slab_maker;

static void destroy_maker(void *object)
{
    tu_release(((slab_maker *)object)->state);
}

static tu_tensor *make_slab(void *state, tu_range wanted, int64_t *first)
{
    const slab_maker *self = state;
    const tu_section leading =
        tu_cuts_slab(&self->cuts, tu_cuts_find(&self->cuts, wanted.begin / self->row));
    *first = tu_section_span(&leading, &self->cuts.leading).begin * self->row;
    tu_tensor *slab = self->make(self->state, &leading);
    if (!slab ||
        (slab->dtype == self->dtype && slab->count == tu_section_count(&leading) * self->row))
        return slab;
    /* The first slab's type and shape may have gone out in a header. */
    tu_error_set(TU_ERROR_FATAL, "internal error: a slab of %s %s is unlike the first",
                 tu_dtype_name(slab->dtype), TU_SHAPE_TEXT(&slab->shape));
    return NULL;
}

tu_tensor *tu_stored_from_slabs(const tu_cuts *cuts, tu_section_reader *make, void *state)
{
    TU_SCOPE;
    const tu_section leading = tu_cuts_slab(cuts, 0);
    tu_tensor *first = state ? make(state, &leading) : NULL;
    if (!first || tu_cuts_count(cuts) == 1)
        return tu_escape(first);
    tu_shape shape = first->shape;
    memcpy(shape.dim, cuts->leading.dim, (size_t)leading.rank * sizeof *shape.dim);
    slab_maker *maker = tu_object_new(sizeof *maker, destroy_maker);
    cursor *runs = new_cursor(first->dtype, &shape, make_slab, maker);
    if (!runs)
        return NULL;
    maker->cuts = *cuts;
    maker->make = make;
    maker->state = tu_retain(state);
    maker->dtype = first->dtype;
    maker->row = tu_shape_product(&shape, leading.rank, shape.rank);
    runs->run = tu_retain(first);
    tu_tensor *tensor = tensor_over(runs, true);
    if (tu_is_stored(tensor))
        tu_store_of(tensor)->cuts = *cuts;
    return tu_escape(tensor);
}
