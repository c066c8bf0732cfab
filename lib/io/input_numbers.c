/* Numbers that stay in an input until they are needed. */
#include "core/stored.h"
#include "io/bytes.h"
#include "io/input_state.h"

typedef struct {
    tu_object object;
    tu_input *input;
    int64_t loan;
    tu_dtype dtype;
    tu_shape shape;
    int64_t size;
} lent;

static void destroy(void *object)
{
    tu_release(((lent *)object)->input);
}

static tu_tensor *take_owed(tu_input *input, int64_t size)
{
    input->owed -= size;
    return tu_input_take(input, (size_t)size);
}

static bool pass_over(tu_input *input, int64_t size)
{
    for (; size > 0; size -= TU_SLAB_SIZE) {
        TU_SCOPE;
        if (!take_owed(input, tu_min(size, TU_SLAB_SIZE)))
            return false;
    }
    return true;
}

/* A stage is at work on this very record, so nothing can be sent on before a wait. */
static const tu_tensor *take_inside_record(tu_input *input, int64_t skipped, int64_t size)
{
    tu_input *root = input;
    while (root->unfiltered)
        root = root->unfiltered;
    const tu_before_wait before_wait = root->before_wait;
    root->before_wait = (tu_before_wait){0};
    const tu_tensor *bytes = pass_over(input, skipped) ? take_owed(input, size) : NULL;
    root->before_wait = before_wait;
    return bytes;
}

static tu_tensor *read_run(void *state, tu_range wanted, int64_t *first)
{
    const lent *self = state;
    tu_input *input = self->input;
    const int64_t item_size = (int64_t)tu_dtype_size(self->dtype);
    if (input->loan != self->loan) {
        tu_error_set(TU_ERROR_FATAL, "internal error: a tensor was read after its input went on");
        return NULL;
    }
    const tu_tensor *bytes =
        take_inside_record(input, wanted.begin * item_size - (self->size - input->owed),
                           tu_range_length(wanted) * item_size);
    if (!bytes) {
        input->owed = 0;
        input->has_broken_off = true;
        tu_input_blame_writer(input);
        return tu_fail_in_null("reading shape %s", TU_SHAPE_TEXT(&self->shape));
    }
    *first = wanted.begin;
    return tu_tensor_over(bytes->buffer, bytes->data, self->dtype, (size_t)item_size,
                          TU_SHAPE(tu_range_length(wanted)));
}

tu_tensor *tu_input_take_numbers(tu_input *input, tu_dtype dtype, const tu_shape *shape)
{
    int64_t size = 0;
    if (!tu_shape_bytes(shape, (int64_t)tu_dtype_size(dtype), &size))
        return NULL;
    if (input->ended || size < TU_LEAST_CUT) {
        const tu_tensor *bytes = tu_input_take(input, (size_t)size);
        return bytes ? tu_numbers_in(bytes->buffer, bytes->data, dtype, shape)
                     : tu_fail_in_null("reading shape %s", TU_SHAPE_TEXT(shape));
    }
    lent *self = tu_object_new(sizeof *self, destroy);
    if (!self)
        return NULL;
    self->input = tu_retain(input);
    self->loan = ++input->loan;
    self->dtype = dtype;
    self->shape = *shape;
    self->size = input->owed = size;
    return tu_stored_from_runs(dtype, shape, read_run, self, true);
}

bool tu_input_catch_up(tu_input *input)
{
    input->loan++;
    return pass_over(input, input->owed);
}

bool tu_input_has_broken_off(const tu_input *input)
{
    return input->has_broken_off;
}
