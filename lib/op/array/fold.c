#include "op/array/fold.h"

#include <math.h>

#include "core/threads.h"
#include "op/array/blocks.h"
#include "op/cast.h"

enum { MOST_SHARES = 16, LEAST_SHARE = 1 << 16 };

/* Neighbouring axes of one kind are merged, so that folded and kept ones alternate. There are at
 * least two. */
typedef struct {
    int rank;
    int64_t dim[TU_MAX_RANK + 2];
    bool folds_last;
} pattern;

/* A task takes `grain` elements. Either they have totals to themselves, or each task has its own
 * share, a whole set of totals, and the shares are folded at the end. */
typedef struct {
    pattern axes;
    const tu_blocks *plan;
    tu_fold_pair kernels;
    size_t value_size;
    tu_tensor *shares;
    int64_t grain;
} folding;

typedef struct {
    const folding *job;
    char *totals;
} share;

tu_shape tu_shape_folded(const tu_shape *shape, unsigned axes)
{
    tu_shape folded = *shape;
    for (int axis = 0; axis < shape->rank; axis++) {
        if (axes >> axis & 1)
            folded.dim[axis] = 1;
    }
    return folded;
}

static pattern merge_axes(const tu_shape *shape, unsigned axes)
{
    pattern merged = {2, {1, 1}, true};
    for (int axis = 0; axis < shape->rank; axis++) {
        const bool folds = axes >> axis & 1;
        if (shape->dim[axis] == 1)
            continue;
        if (folds != merged.folds_last)
            merged.dim[merged.rank++] = 1;
        merged.folds_last = folds;
        merged.dim[merged.rank - 1] *= shape->dim[axis];
    }
    return merged;
}

static int64_t total_position(const pattern *axes, int64_t position)
{
    int64_t found = 0;
    int64_t stride = 1;
    bool folds = axes->folds_last;
    for (int axis = axes->rank - 1; position > 0; axis--, folds = !folds) {
        if (!folds) {
            found += position % axes->dim[axis] * stride;
            stride *= axes->dim[axis];
        }
        position /= axes->dim[axis];
    }
    return found;
}

static bool overflow(void)
{
    return tu_fail("the total overflows i64");
}

/* Cuts the block into matrices that lie within the last two axes. */
static bool fold_block(void *context, const void *values, tu_range block)
{
    const share *into = context;
    const folding *job = into->job;
    const int64_t width = job->axes.dim[job->axes.rank - 1];
    const int64_t height = job->axes.dim[job->axes.rank - 2];
    tu_fold_function *fold =
        job->axes.folds_last ? job->kernels.each_row : job->kernels.each_column;
    for (int64_t at = block.begin; at < block.end;) {
        const int64_t columns = tu_min(width - at % width, block.end - at);
        const int64_t rows =
            columns < width ? 1 : tu_min(height - at / width % height, (block.end - at) / width);
        if (!fold(into->totals + (size_t)total_position(&job->axes, at) * job->shares->item_size,
                  (const char *)values + (size_t)(at - block.begin) * job->value_size, rows,
                  columns))
            return overflow();
        at += rows * columns;
    }
    return true;
}

static bool fold_range(void *context, tu_range range)
{
    const folding *job = context;
    const int64_t row = job->shares->shape.dim[0] > 1 ? range.begin / job->grain : 0;
    share into = {job, (char *)job->shares->data + (size_t)row * tu_tensor_row_size(job->shares)};
    return tu_blocks_run(job->plan, range, fold_block, &into);
}

static tu_tensor *neutral_totals(tu_fold fold, tu_dtype dtype, const tu_shape *shape)
{
    if (fold == TU_FOLD_SUM)
        return tu_tensor_zeros(dtype, shape);
    const bool is_min = fold == TU_FOLD_MIN;
    tu_term *neutral = NULL;
    if (fold == TU_FOLD_PRODUCT || dtype == TU_BOOL)
        neutral = tu_term_integer(fold != TU_FOLD_MAX);
    else if (dtype == TU_I64)
        neutral = tu_term_integer(is_min ? INT64_MAX : INT64_MIN);
    else
        neutral = tu_term_real(is_min ? INFINITY : -INFINITY);
    const tu_tensor *element = tu_term_value_as(neutral, dtype);
    tu_tensor *totals = tu_tensor_like(element, shape);
    if (totals)
        tu_elementwise_kernel()->fill(totals->data, element->data, element->item_size,
                                      totals->count);
    return totals;
}

/* Sets the grain, and gives the number of shares. */
static int64_t divide_work(folding *job, const tu_term *term, unsigned axes, int64_t totals)
{
    int leading = 0;
    while (leading < term->shape.rank && (!(axes >> leading & 1) || term->shape.dim[leading] == 1))
        leading++;
    const int64_t slice = tu_max(1, tu_shape_product(&term->shape, leading, term->shape.rank));
    const int64_t shares = tu_clamp(term->count / (LEAST_SHARE + 16 * totals), 1, MOST_SHARES);
    if (shares <= term->count / slice || shares == 1) {
        job->grain = tu_round_up(TU_BLOCKS_TASK, slice);
        return 1;
    }
    job->grain = tu_round_up(tu_ceil_div(term->count, shares), TU_BLOCK);
    return shares;
}

tu_tensor *tu_term_fold(tu_fold fold, const tu_term *term, unsigned axes)
{
    if (!term)
        return NULL;
    const bool counts = term->dtype == TU_BOOL && (fold == TU_FOLD_SUM || fold == TU_FOLD_PRODUCT);
    const tu_dtype work = counts ? TU_I64 : tu_work_dtype(term->dtype);
    if (term->dtype == TU_TEXT || !tu_fold_kernel()->by[fold][work].each_row)
        return tu_fail_null("it does not take %s", tu_dtype_name(term->dtype));
    const tu_dtype dtype = tu_fold_total_dtype(fold, work);
    const tu_shape shape = tu_shape_folded(&term->shape, axes);
    const int64_t totals = tu_shape_product(&shape, 0, shape.rank);
    folding job = {merge_axes(&term->shape, axes), tu_blocks_plan(term, work),
                   tu_fold_kernel()->by[fold][work], tu_dtype_size(work)};
    const int64_t shares = divide_work(&job, term, axes, totals);
    job.shares = job.plan ? neutral_totals(fold, dtype, TU_SHAPE(shares, totals)) : NULL;
    if (!job.shares || !tu_parallel_ranges(term->count, job.grain, fold_range, &job))
        return NULL;
    char *first = job.shares->data;
    const bool fits = tu_fold_kernel()->by[fold][dtype].each_column(
        first, first + tu_tensor_row_size(job.shares), shares - 1, totals);
    return fits || overflow() ? tu_tensor_view(job.shares, 0, &shape) : NULL;
}

tu_tensor *tu_term_sum_to(tu_term *term, const tu_shape *shape, tu_dtype dtype)
{
    if (!term)
        return NULL;
    const int missing = term->shape.rank - shape->rank;
    unsigned axes = 0;
    for (int axis = 0; axis < term->shape.rank; axis++) {
        const int64_t size = axis < missing ? 1 : shape->dim[axis - missing];
        axes |= (unsigned)(size != term->shape.dim[axis]) << axis;
    }
    tu_tensor *sums = axes ? tu_convert(tu_term_fold(TU_FOLD_SUM, term, axes), dtype)
                           : tu_term_value_as(term, dtype);
    return sums && !tu_shape_equal(&sums->shape, shape) ? tu_tensor_view(sums, 0, shape) : sums;
}
