#include "op/box/anchors.h"

#include <math.h>

#include "op/box/list.h"
#include "op/cast.h"

tu_tensor *tu_make_anchors(const tu_anchor_grid *grid)
{
    const int64_t across = tu_ceil_div(grid->size[1], grid->stride[1]);
    const int64_t kinds = grid->ratio_count * grid->scale_count;
    tu_tensor *anchors = tu_tensor_new(
        TU_F32, TU_SHAPE(tu_ceil_div(grid->size[0], grid->stride[0]), across, kinds, 4));
    for (int64_t i = 0; anchors && i < anchors->count / 4; i++) {
        const double stretch = sqrt(grid->ratios[i % kinds / grid->scale_count]);
        const double scale = grid->scales[i % grid->scale_count];
        const double sides[2] = {scale / stretch, scale * stretch};
        const int64_t cell[2] = {i / kinds % across, i / kinds / across};
        float *box = (float *)anchors->data + 4 * i;
        for (int axis = 0; axis < 2; axis++) {
            const double centre =
                ((double)cell[axis] + grid->offset) * (double)grid->stride[1 - axis];
            box[axis] = (float)(centre - sides[axis] / 2);
            box[axis + 2] = (float)(centre + sides[axis] / 2);
        }
    }
    return anchors ? tu_tensor_view(anchors, 0, TU_SHAPE(anchors->count / 4, 4)) : NULL;
}

typedef struct {
    const tu_tensor *iou;
    tu_match_options options;
    int64_t rows;
    int64_t columns;
    double *values;      /* Of one row. */
    double *best;        /* Of each column. */
    int64_t *favourites; /* Each row's best column, or -1. */
} matching;

static bool scan_row(const matching *job, int64_t row, int32_t *matches)
{
    double most = 0;
    job->favourites[row] = -1;
    for (int64_t column = 0; column < job->columns; column++) {
        const double value = job->values[column];
        if (isnan(value))
            return tu_fail("iou holds a NaN");
        if (row == 0 || value > job->best[column]) {
            job->best[column] = value;
            matches[column] = (int32_t)row;
        }
        if (value > most) {
            most = value;
            job->favourites[row] = column;
        }
    }
    return true;
}

static bool match_matrix(const matching *job, int64_t index, int32_t *matches)
{
    const tu_match_options *options = &job->options;
    const size_t row_size = (size_t)job->columns * job->iou->item_size;
    for (int64_t row = 0; row < job->rows; row++) {
        const char *data =
            (const char *)job->iou->data + (size_t)(index * job->rows + row) * row_size;
        tu_cast_kernel()->widen(job->iou->dtype, data, job->values, job->columns);
        if (!scan_row(job, row, matches))
            return false;
    }
    for (int64_t column = 0; column < job->columns; column++) {
        if (job->rows == 0)
            matches[column] = TU_UNMATCHED;
        else if (job->best[column] < options->matched)
            matches[column] = (job->best[column] < options->unmatched) != options->ignores_low
                                  ? TU_UNMATCHED
                                  : TU_IGNORED;
    }
    for (int64_t row = job->rows - 1; options->forces && row >= 0; row--) {
        if (job->favourites[row] >= 0)
            matches[job->favourites[row]] = (int32_t)row;
    }
    return true;
}

tu_tensor *tu_match_anchors(tu_tensor *iou, const tu_match_options *options)
{
    tu_shape shape = iou->shape;
    if (shape.rank < 2 || iou->dtype == TU_TEXT || tu_is_complex(iou->dtype))
        return tu_fail_null("iou must be a real matrix, truth by anchors, not %s %s",
                            tu_dtype_name(iou->dtype), TU_SHAPE_TEXT(&shape));
    matching job = {iou, *options, shape.dim[shape.rank - 2], shape.dim[shape.rank - 1]};
    tu_shape_remove(&shape, shape.rank - 2);
    tu_tensor *matches = tu_tensor_new(TU_I32, &shape);
    if (!matches || matches->count == 0)
        return matches;
    if (job.rows > INT32_MAX)
        return tu_fail_null("iou has more rows than i32 can number");
    job.options.matched = tu_in_precision(options->matched, iou->dtype);
    job.options.unmatched = tu_in_precision(options->unmatched, iou->dtype);
    job.values = tu_alloc((size_t)job.columns, sizeof(double));
    job.best = tu_alloc((size_t)job.columns, sizeof(double));
    job.favourites = tu_alloc((size_t)job.rows, sizeof(int64_t));
    if (!job.values || !job.best || !job.favourites)
        return NULL;
    for (int64_t i = 0; i < matches->count / job.columns; i++) {
        if (!match_matrix(&job, i, (int32_t *)matches->data + i * job.columns))
            return NULL;
    }
    return matches;
}

typedef struct {
    const int64_t *matches;
    int32_t *targets;
    int64_t length;
    int64_t *pool;
    tu_random random;
} sampling;

/* The first steps of a Fisher-Yates shuffle. Returns how many it chose. */
static int64_t choose(sampling *job, bool is_positive, int64_t most)
{
    int64_t count = 0;
    for (int64_t i = 0; i < job->length; i++) {
        if (is_positive ? job->matches[i] >= 0 : job->matches[i] == TU_UNMATCHED)
            job->pool[count++] = i;
    }
    const int64_t chosen = tu_min(count, most);
    for (int64_t i = 0; i < chosen; i++) {
        const int64_t pick = i + tu_random_below(&job->random, count - i);
        job->targets[job->pool[pick]] = is_positive;
        job->pool[pick] = job->pool[i];
    }
    return chosen;
}

tu_tensor *tu_sample_anchors(tu_tensor *matches, int64_t count, int64_t positives,
                             const tu_random *random)
{
    if (matches->shape.rank == 0)
        return tu_fail_null("matches must be a vector, not a scalar");
    matches = tu_convert_exactly(matches, TU_I64);
    if (!matches)
        return tu_fail_in_null("matches");
    tu_tensor *targets = tu_tensor_new(TU_I32, &matches->shape);
    if (!targets || targets->count == 0)
        return targets;
    const int64_t length = matches->shape.dim[matches->shape.rank - 1];
    int64_t *pool = tu_alloc((size_t)length, sizeof *pool);
    if (!pool)
        return NULL;
    for (int64_t i = 0; i < targets->count; i++)
        ((int32_t *)targets->data)[i] = -1;
    for (int64_t first = 0; first < targets->count; first += length) {
        sampling job = {(const int64_t *)matches->data + first, (int32_t *)targets->data + first,
                        length, pool, tu_random_fork(random, (uint64_t)(first / length))};
        choose(&job, false, count - choose(&job, true, positives));
    }
    return targets;
}
