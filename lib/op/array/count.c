/* Counting indices as they are read, without first making all of them positions. */
#include "core/threads.h"
#include "op/array/blocks.h"
#include "op/array/fold.h"
#include "op/array/index.h"
#include "op/array/take.h"

enum { LEAST_SHARE = 1 << 16, MOST_SHARES = 16 };

/* Each row is cut into shares, which have counts of their own. */
typedef struct {
    const tu_blocks *plan;
    const int64_t *ignored;
    int64_t length;
    int64_t width;
    int64_t shares;
    int64_t *counts;
} counting;

static bool count_block(void *context, const void *values, tu_range block)
{
    const counting job = *(const counting *)context;
    const int64_t ignored = job.ignored ? *job.ignored : 0;
    for (int64_t i = 0; i < block.end - block.begin; i++) {
        const int64_t index = ((const int64_t *)values)[i];
        if (job.ignored && index == ignored)
            continue;
        if (index < 0 || index >= job.length)
            return tu_fail("an index is out of range");
        job.counts[index]++;
    }
    return true;
}

static bool count_share(void *context, int64_t number)
{
    counting job = *(const counting *)context;
    const int64_t row = number / job.shares * job.width;
    const int64_t share = number % job.shares;
    job.counts += number * job.length;
    return tu_blocks_run(job.plan,
                         (tu_range){row + share * job.width / job.shares,
                                    row + (share + 1) * job.width / job.shares},
                         count_block, &job);
}

/* Its axes are the rows, 1 and the length. */
static tu_tensor *count_long_rows(tu_tensor *indices, counting job)
{
    const int64_t rows = indices->count / job.width;
    const tu_term *term = tu_term_of(indices);
    job.plan = term ? tu_blocks_plan(term, TU_I64) : NULL;
    job.shares = tu_clamp(job.width / tu_max(LEAST_SHARE, job.length), 1, MOST_SHARES);
    tu_tensor *counts = tu_tensor_zeros(TU_I64, TU_SHAPE(rows, job.shares, job.length));
    if (!job.plan || !counts)
        return NULL;
    job.counts = counts->data;
    if (!tu_parallel_for(rows * job.shares, count_share, &job))
        return NULL;
    return tu_term_fold(TU_FOLD_SUM, tu_term_of(counts), 1U << 1);
}

tu_tensor *tu_count_indices(tu_tensor *indices, int64_t length, const int64_t *ignored)
{
    if (!indices)
        return NULL;
    tu_shape shape = indices->shape;
    const int64_t width = shape.rank > 0 ? shape.dim[shape.rank - 1] : 1;
    if (width >= TU_BLOCK && indices->dtype != TU_TEXT && !tu_is_inexact(indices->dtype)) {
        shape.dim[shape.rank - 1] = length;
        const tu_tensor *counts =
            count_long_rows(indices, (counting){NULL, ignored, length, width});
        if (counts)
            return tu_tensor_view(counts, 0, &shape);
    }
    /* After a failure, this way says which index is at fault. */
    return tu_bincount(tu_positions(indices, length, TU_NEGATIVE_FAILS, ignored),
                       tu_tensor_from(TU_I64, TU_SCALAR, &(int64_t){1}), length);
}
