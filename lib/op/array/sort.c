/* Numbers become keys whose unsigned order is theirs. */
#include <math.h>
#include <string.h>

#include "core/tape.h"
#include "core/threads.h"
#include "op/array/along.h"
#include "op/array/term.h"
#include "op/cast.h"
#include "op/ranked.h"

enum { ELEMENTS_PER_TASK = 1 << 14 };

typedef struct {
    const tu_tensor *x;
    int64_t *positions;
    int64_t length;
    int64_t stride;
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
static bool sort_row(const sorting *job, int64_t first, tu_ranked *entries)
{
    const tu_tensor *x = job->x;
    for (int64_t i = 0; i < job->length; i++)
        entries[i].row = i;
    for (size_t word = (x->item_size + 7) / 8; word-- > 0;) {
        for (int64_t i = 0; i < job->length; i++) {
            const int64_t index = first + entries[i].row * job->stride;
            entries[i].key =
                x->dtype == TU_TEXT ? text_key_at(x, index, 8 * word) : key_at(x, index);
        }
        if (!tu_sort_ranked(entries, job->length))
            return false;
    }
    for (int64_t i = 0; i < job->length; i++)
        job->positions[first + i * job->stride] = entries[i].row;
    return true;
}

static bool sort_rows(void *context, tu_range rows)
{
    const sorting *job = context;
    tu_ranked *entries = tu_scratch((size_t)job->length * sizeof *entries);
    for (int64_t row = rows.begin; entries && row < rows.end; row++) {
        const int64_t first = row / job->stride * job->stride * job->length + row % job->stride;
        if (!sort_row(job, first, entries))
            return false;
    }
    return entries;
}

tu_tensor *tu_argsort(tu_tensor *x, int axis)
{
    if (x && tu_is_complex(x->dtype))
        return tu_fail_null("%s has no order", tu_dtype_name(x->dtype));
    if (x && x->dtype != TU_TEXT && x->dtype != TU_U64)
        x = tu_convert(tu_tape_detach(x), x->dtype == TU_BOOL ? TU_I64 : tu_work_dtype(x->dtype));
    tu_tensor *positions = x ? tu_tensor_new(TU_I64, &x->shape) : NULL;
    if (!positions || x->count == 0)
        return positions;
    const tu_shape shape = tu_shape_around(&x->shape, axis, axis + 1);
    sorting job = {x, positions->data, shape.dim[1], shape.dim[2]};
    return tu_parallel_ranges(x->count / job.length, tu_ceil_div(ELEMENTS_PER_TASK, job.length),
                              sort_rows, &job)
               ? positions
               : NULL;
}
