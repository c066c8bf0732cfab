/* Sorting without positions: short rows by a network, and long ones by their digits. */
#include <string.h>

#include "core/tape.h"
#include "core/threads.h"
#include "kernel/sort.h"
#include "op/array/along.h"
#include "op/array/index.h"
#include "op/cast.h"
#include "op/layout.h"

enum {
    LONGEST_IN_NETWORK = 2048,
    ELEMENTS_PER_TASK = 1 << 14,
    DIGIT_BITS = 11,
    DIGITS = 1 << DIGIT_BITS,
    BATCH = 4,
    LEAST_SHARE = 1 << 16,
    MOST_SHARES = 64,
};

/* Moves keys into the order of one digit. Each task has a share of them, and its own places. */
typedef struct {
    void *from;
    void *to;
    size_t key_size;
    int64_t count;
    int64_t share;
    int shift;
    int64_t (*places)[DIGITS];
} radix_pass;

/* Inlined with constant arguments, it counts the digits, or else moves the keys. It loads a batch
 * before it stores any, as a load may have to wait for the addresses of earlier stores. */
static inline __attribute__((always_inline)) void
visit_batch(radix_pass pass, int64_t *next, int64_t first, int count, bool is_wide, bool moves)
{
    const uint64_t sign = (uint64_t)1 << (is_wide ? 63 : 31);
    uint64_t keys[BATCH];
    int64_t places[BATCH];
#pragma GCC unroll 4
    for (int i = 0; i < count; i++)
        keys[i] = is_wide ? ((const uint64_t *)pass.from)[first + i]
                          : ((const uint32_t *)pass.from)[first + i];
#pragma GCC unroll 4
    for (int i = 0; i < count; i++)
        places[i] = next[((keys[i] ^ sign) >> pass.shift) % DIGITS]++;
#pragma GCC unroll 4
    for (int i = 0; i < count; i++) {
        if (moves && is_wide)
            ((uint64_t *)pass.to)[places[i]] = keys[i];
        else if (moves)
            ((uint32_t *)pass.to)[places[i]] = (uint32_t)keys[i];
    }
}

static inline __attribute__((always_inline)) void visit_keys(radix_pass pass, tu_range range,
                                                             bool is_wide, bool moves)
{
    int64_t *next = pass.places[range.begin / pass.share];
    int64_t at = range.begin;
    for (; at + BATCH <= range.end; at += BATCH)
        visit_batch(pass, next, at, BATCH, is_wide, moves);
    for (; at < range.end; at++)
        visit_batch(pass, next, at, 1, is_wide, moves);
}

static bool count_digits(void *context, tu_range range)
{
    const radix_pass *pass = context;
    memset(pass->places[range.begin / pass->share], 0, sizeof *pass->places);
    if (pass->key_size == sizeof(int64_t))
        visit_keys(*pass, range, true, false);
    else
        visit_keys(*pass, range, false, false);
    return true;
}

static bool move_keys(void *context, tu_range range)
{
    const radix_pass *pass = context;
    if (pass->key_size == sizeof(int64_t))
        visit_keys(*pass, range, true, true);
    else
        visit_keys(*pass, range, false, true);
    return true;
}

/* Turns counts into first places. False if all keys have one digit, so that none need move. */
static bool assign_places(const radix_pass *pass, int64_t shares)
{
    int64_t next = 0;
    for (int digit = 0; digit < DIGITS; digit++) {
        const int64_t first = next;
        for (int64_t share = 0; share < shares; share++) {
            const int64_t count = pass->places[share][digit];
            pass->places[share][digit] = next;
            next += count;
        }
        if (next - first == pass->count)
            return false;
    }
    return true;
}

static bool radix_sort(void *keys, int64_t count, size_t key_size)
{
    TU_SCOPE;
    const int64_t share = tu_max(LEAST_SHARE, tu_ceil_div(count, MOST_SHARES));
    const int64_t shares = tu_ceil_div(count, share);
    radix_pass pass = {keys, tu_scratch((size_t)count * key_size), key_size, count, share};
    pass.places = tu_scratch((size_t)shares * sizeof *pass.places);
    if (!pass.to || !pass.places)
        return false;
    for (; pass.shift < 8 * (int)key_size; pass.shift += DIGIT_BITS) {
        tu_parallel_ranges(count, share, count_digits, &pass);
        if (!assign_places(&pass, shares))
            continue;
        tu_parallel_ranges(count, share, move_keys, &pass);
        void *sorted = pass.to;
        pass.to = pass.from;
        pass.from = sorted;
    }
    if (pass.from != keys)
        memcpy(keys, pass.from, (size_t)count * key_size);
    return true;
}

typedef struct {
    const tu_sort_functions *kernels;
    const tu_tensor *x;
    tu_tensor *y;
    int64_t length;
} sorting;

static bool sort_keys(const sorting *job, char *keys, int64_t rows)
{
    const size_t row_size = (size_t)job->length * job->x->item_size;
    if (job->length <= LONGEST_IN_NETWORK) {
        void *scratch = tu_scratch((size_t)job->kernels->lanes * row_size);
        if (scratch)
            job->kernels->sort_rows(keys, rows, job->length, scratch);
        return scratch;
    }
    for (int64_t row = 0; row < rows; row++) {
        if (!radix_sort(keys + (size_t)row * row_size, job->length, job->x->item_size))
            return false;
    }
    return true;
}

static bool sort_rows(void *context, tu_range range)
{
    const sorting *job = context;
    const size_t row_size = (size_t)job->length * job->x->item_size;
    const int64_t rows = range.end - range.begin;
    const char *from = (const char *)job->x->data + (size_t)range.begin * row_size;
    char *to = (char *)job->y->data + (size_t)range.begin * row_size;
    if (!tu_is_float(job->x->dtype))
        return sort_keys(job, memcpy(to, from, (size_t)rows * row_size), rows);
    const bool has_lost = job->kernels->encode(from, to, rows * job->length);
    if (!sort_keys(job, to, rows))
        return false;
    job->kernels->decode(to, rows * job->length);
    for (size_t at = 0; has_lost && at < (size_t)rows * row_size; at += row_size)
        job->kernels->restore(from + at, to + at, job->length);
    return true;
}

static tu_tensor *sort_last_axis(const tu_tensor *x)
{
    tu_tensor *y = x ? tu_tensor_like(x, &x->shape) : NULL;
    if (!y || y->count == 0)
        return y;
    sorting job = {x->item_size == sizeof(int64_t) ? tu_sort_kernel()->wide
                                                   : tu_sort_kernel()->narrow,
                   x, y, x->shape.dim[x->shape.rank - 1]};
    const int64_t grain = tu_round_up(tu_ceil_div(ELEMENTS_PER_TASK, job.length),
                                      job.length <= LONGEST_IN_NETWORK ? job.kernels->lanes : 1);
    return tu_parallel_ranges(x->count / job.length, grain, sort_rows, &job) ? y : NULL;
}

/* The type among f32, f64, i32 and i64 that holds this one. */
static tu_dtype sortable_dtype(tu_dtype dtype)
{
    if (tu_is_float(dtype))
        return tu_compute_dtype(dtype);
    return dtype == TU_U32 || dtype == TU_I64 ? TU_I64 : TU_I32;
}

tu_tensor *tu_sort(tu_tensor *x, int axis)
{
    if (!x || tu_is_tracked(x) || x->dtype == TU_TEXT || x->dtype == TU_U64 ||
        tu_is_complex(x->dtype))
        return tu_take_along_axis(x, tu_argsort(x, axis), axis);
    static const int swapped[TU_MAX_RANK] = {0, 2, 1};
    const tu_shape around = tu_shape_around(&x->shape, axis, axis + 1);
    tu_tensor *rows =
        tu_permute(tu_reshape(tu_convert(x, sortable_dtype(x->dtype)), &around), swapped);
    return tu_convert(tu_reshape(tu_permute(sort_last_axis(rows), swapped), &x->shape), x->dtype);
}
