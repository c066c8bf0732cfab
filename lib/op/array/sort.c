/* Numbers become keys whose unsigned order is theirs. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "core/tape.h"
#include "core/threads.h"
#include "op/array/along.h"
#include "op/array/term.h"
#include "op/cast.h"
#include "op/ranked.h"

enum { ELEMENTS_PER_TASK = 1 << 14, SPARE_ENTRIES = 16 };

typedef struct {
    const tu_tensor *x;
    int64_t *positions;
    int64_t length;
    int64_t stride;
    int64_t count; /* Of positions for each row. */
    bool falls;
} sorting;

/* Negating the size, not inverting it, makes both zeros equal and keeps unused bits constant. */
static uint64_t key_at(const tu_tensor *x, int64_t index)
{
    const uint64_t middle = (uint64_t)1 << 63;
    if (!tu_is_float(x->dtype))
        return ((const uint64_t *)x->data)[index] ^ (x->dtype == TU_I64 ? middle : 0);
    const double value =
        x->dtype == TU_F32 ? ((const float *)x->data)[index] : ((const double *)x->data)[index];
    const double size = isnan(value) ? fabs((double)NAN) : fabs(value);
    uint64_t bits = 0;
    memcpy(&bits, &size, sizeof bits);
    return value < 0 ? middle - bits : middle + bits;
}

/* Eight bytes of a text element, in an order that compares as they do. */
static uint64_t text_key_at(const tu_tensor *x, int64_t index, size_t offset)
{
    const unsigned char *text = (const unsigned char *)x->data + (size_t)index * x->item_size;
    uint64_t key = 0;
    for (size_t i = offset; i < offset + sizeof key; i++)
        key = key << 8 | (i < x->item_size ? text[i] : 0);
    return key;
}

/* The sort is stable, so text is sorted by its last eight bytes first. */
static bool sort_text(const sorting *job, int64_t first, tu_ranked *entries)
{
    const tu_tensor *x = job->x;
    for (int64_t i = 0; i < job->length; i++)
        entries[i].row = i;
    for (size_t word = (x->item_size + 7) / 8; word-- > 0;) {
        for (int64_t i = 0; i < job->length; i++) {
            const int64_t index = first + entries[i].row * job->stride;
            entries[i].key = text_key_at(x, index, 8 * word);
        }
        if (!tu_sort_ranked(entries, job->length))
            return false;
    }
    return true;
}

static int64_t room_for_row(const sorting *job)
{
    return job->count < job->length / 2 ? tu_min(job->length, 2 * job->count + SPARE_ENTRIES)
                                        : job->length;
}

/* Whenever the entries are full, the best are kept, and the last of them is the one to beat. */
static bool select_in_row(const sorting *job, int64_t first, tu_ranked *entries)
{
    const int64_t room = room_for_row(job);
    const uint64_t flip = job->falls ? UINT64_MAX : 0;
    int64_t held = 0;
    for (int64_t i = 0; i < job->length; i++) {
        const uint64_t key = key_at(job->x, first + i * job->stride) ^ flip;
        if (held == room) {
            if (!tu_sort_ranked(entries, held))
                return false;
            held = job->count;
        }
        if (i < room || key < entries[job->count - 1].key)
            entries[held++] = (tu_ranked){key, i};
    }
    return tu_sort_ranked(entries, held);
}

static bool sort_rows(void *context, tu_range rows)
{
    const sorting *job = context;
    tu_ranked *entries = tu_scratch((size_t)room_for_row(job) * sizeof *entries);
    for (int64_t row = rows.begin; entries && row < rows.end; row++) {
        const int64_t plane = row / job->stride * job->stride;
        const int64_t first = plane * job->length + row % job->stride;
        if (!(job->x->dtype == TU_TEXT ? sort_text : select_in_row)(job, first, entries))
            return false;
        for (int64_t i = 0; i < job->count; i++)
            job->positions[plane * job->count + i * job->stride + row % job->stride] =
                entries[i].row;
    }
    return entries;
}

static tu_tensor *first_positions(tu_tensor *x, int axis, int64_t count, bool falls)
{
    if (tu_is_complex(x->dtype))
        return tu_fail_null("%s has no order", tu_dtype_name(x->dtype));
    tu_shape shape = x->shape;
    shape.dim[axis] = count;
    if (x->dtype != TU_TEXT && x->dtype != TU_U64)
        x = tu_convert(tu_tape_detach(x), x->dtype == TU_BOOL ? TU_I64 : tu_work_dtype(x->dtype));
    tu_tensor *positions = x ? tu_tensor_new(TU_I64, &shape) : NULL;
    if (!positions || positions->count == 0)
        return positions;
    const tu_shape around = tu_shape_around(&x->shape, axis, axis + 1);
    sorting job = {x, positions->data, around.dim[1], around.dim[2], count, falls};
    return tu_parallel_ranges(x->count / job.length, tu_ceil_div(ELEMENTS_PER_TASK, job.length),
                              sort_rows, &job)
               ? positions
               : NULL;
}

tu_tensor *tu_argsort(tu_tensor *x, int axis)
{
    return x ? first_positions(x, axis, x->shape.dim[axis], false) : NULL;
}

tu_tensor *tu_argtopk(tu_tensor *x, int axis, int64_t count, bool greatest)
{
    if (!x)
        return NULL;
    if (x->dtype == TU_TEXT)
        return tu_fail_null("it takes numbers, not text");
    if (count < 0 || count > x->shape.dim[axis])
        return tu_fail_null("cannot choose %" PRId64 " along axis %d of %s", count, axis,
                            TU_SHAPE_TEXT(&x->shape));
    return first_positions(x, axis, count, greatest);
}
