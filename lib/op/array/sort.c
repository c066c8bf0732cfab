/* Numbers become keys whose unsigned order is theirs, and long rows are sorted by radix. */
#include <math.h>
#include <string.h>

#include "core/tape.h"
#include "core/threads.h"
#include "op/array/along.h"
#include "op/array/term.h"
#include "op/cast.h"

enum {
    LONGEST_INSERTION = 64,
    LONGEST_IN_CACHE = 1 << 15,
    DIGIT_BITS = 8,
    DIGITS = 1 << DIGIT_BITS,
    ELEMENTS_PER_TASK = 1 << 14
};

typedef struct {
    uint64_t key;
    int64_t position;
} entry;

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

static void insertion_sort(entry *entries, int64_t count)
{
    for (int64_t i = 1; i < count; i++) {
        const entry next = entries[i];
        int64_t at = i;
        for (; at > 0 && entries[at - 1].key > next.key; at--)
            entries[at] = entries[at - 1];
        entries[at] = next;
    }
}

/* Copies the entries in the order of one digit, and gives where each digit's end. */
static void distribute(const entry *from, entry *to, int64_t count, int shift, int64_t *ends)
{
    memset(ends, 0, (DIGITS + 1) * sizeof *ends);
    for (int64_t i = 0; i < count; i++)
        ends[(from[i].key >> shift) % DIGITS + 1]++;
    for (int digit = 1; digit < DIGITS; digit++)
        ends[digit] += ends[digit - 1];
    for (int64_t i = 0; i < count; i++)
        to[ends[(from[i].key >> shift) % DIGITS]++] = from[i];
}

/* Only bits in which keys differ are looked at: the highest first until the entries fit the cache,
 * and then from the lowest up. */
static void radix_sort(entry *entries, entry *spare, int64_t count)
{
    if (count <= LONGEST_INSERTION) {
        insertion_sort(entries, count);
        return;
    }
    uint64_t differing = 0;
    for (int64_t i = 1; i < count; i++)
        differing |= entries[i].key ^ entries[0].key;
    int64_t ends[DIGITS + 1];
    if (differing && count > LONGEST_IN_CACHE) {
        distribute(entries, spare, count,
                   (int)tu_max(0, 64 - __builtin_clzll(differing) - DIGIT_BITS), ends);
        memcpy(entries, spare, (size_t)count * sizeof *entries);
        for (int64_t digit = 0, begin = 0; digit < DIGITS; begin = ends[digit++])
            radix_sort(entries + begin, spare, ends[digit] - begin);
        return;
    }
    entry *const sides[] = {entries, spare};
    bool side = false;
    for (; differing; side = !side) {
        const int shift = __builtin_ctzll(differing);
        distribute(sides[side], sides[!side], count, shift, ends);
        differing &= ~((uint64_t)(DIGITS - 1) << shift);
    }
    if (side)
        memcpy(entries, spare, (size_t)count * sizeof *entries);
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
static void sort_row(const sorting *job, int64_t first, entry *entries)
{
    const tu_tensor *x = job->x;
    for (int64_t i = 0; i < job->length; i++)
        entries[i].position = i;
    for (size_t word = (x->item_size + 7) / 8; word-- > 0;) {
        for (int64_t i = 0; i < job->length; i++) {
            const int64_t index = first + entries[i].position * job->stride;
            entries[i].key =
                x->dtype == TU_TEXT ? text_key_at(x, index, 8 * word) : key_at(x, index);
        }
        radix_sort(entries, entries + job->length, job->length);
    }
    for (int64_t i = 0; i < job->length; i++)
        job->positions[first + i * job->stride] = entries[i].position;
}

static bool sort_rows(void *context, tu_range rows)
{
    const sorting *job = context;
    entry *entries = tu_scratch(2 * (size_t)job->length * sizeof *entries);
    for (int64_t row = rows.begin; entries && row < rows.end; row++)
        sort_row(job, row / job->stride * job->stride * job->length + row % job->stride, entries);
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
