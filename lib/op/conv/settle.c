#include "op/conv/settle.h"

#include <string.h>

#include "op/cast.h"
#include "op/conv/piece.h"

/* The most by which an output may be off. */
static double error_bound(const tu_conv_run *run, const tu_doubt *doubt, const double *gains)
{
    const tu_conv_problem *p = run->problem;
    const tu_pixels bias = {tu_piece_bias(run, doubt).data, 1, 1};
    const double gain = tu_conv_f64_kernel()->peak(&(tu_pixels){(double *)gains, 1, 1}, p->out, 1);
    const double offset = bias.data ? run->loops->peak(&bias, p->out, 1) : 0;
    return run->method->noise * tu_conv_epsilon(p) * (doubt->peak * gain + offset);
}

/* Rounds the sums, or else makes zeros of those within the noise, if there is one channel. */
static bool clean_sums(const tu_conv_run *run, const tu_doubt *doubt, bool rounds, double noise)
{
    const tu_conv_problem *p = run->problem;
    const tu_conv_view bias = tu_piece_bias(run, doubt);
    const tu_conv_view origins = {tu_conv_zeros(p, tu_conv_padded(p, p->out)), {0}, 1};
    const tu_tensor *limit = tu_convert(tu_tensor_from(TU_F64, TU_SCALAR, &noise), p->dtype);
    const tu_tensor *sums = tu_piece_outputs(run, doubt);
    if (!origins.data || !limit || !sums)
        return false;
    tu_box_copy(p, &origins, &bias, (int64_t[]){1, 1, 1, 1}, p->out);
    run->loops->settle(&(tu_conv_settling){sums->data, sums->count / p->out, p->out, origins.data,
                                           rounds ? NULL : limit->data});
    tu_piece_store(run, doubt, sums);
    return true;
}

/* Gives each pixel the marks of the window that starts there. What they cover doubles each time. */
static void spread_marks(const tu_conv_run *run, const tu_conv_problem *piece,
                         const tu_conv_view *marks, int64_t count)
{
    for (int axis = 0; axis < TU_CONV_AXES; axis++) {
        const tu_conv_axis *along = &piece->axes[axis];
        for (int64_t covered = 1; covered < along->window; covered *= 2) {
            const int64_t shift =
                tu_min(covered, along->window - covered) * along->dilation * marks->stride[axis];
            run->loops->join_marks(marks->data, shift, count - shift);
        }
    }
}

/* How many marks from the first on are the same. */
static int64_t run_of_marks(const char *marks, int64_t step, int64_t most)
{
    enum { BLOCK = 16 };
    int64_t count = 1;
    while (step == 1 && count + BLOCK <= most &&
           memcmp(marks + count - 1, marks + count, BLOCK) == 0)
        count += BLOCK;
    while (count < most && marks[count * step] == *marks)
        count++;
    return count;
}

/* Writes the bias where a window is all zeros. Returns false at one that is quiet. */
static bool fill_silence(const tu_conv_run *run, const tu_doubt *doubt, const tu_conv_view *marks)
{
    const tu_conv_problem *p = run->problem;
    const tu_conv_view y = tu_piece_place(run, doubt);
    const tu_pixels bias = {tu_piece_bias(run, doubt).data, 0, 1};
    const int64_t width = doubt->box.count[TU_CONV_WIDTH];
    const int64_t *steps = marks->stride;
    TU_EACH_ROW (n, d, h, doubt->box.count) {
        for (int64_t w = 0, count = 0; w < width; w += count) {
            const char *mark =
                marks->data + n * steps[0] + d * steps[1] + h * steps[2] + w * steps[3];
            count = run_of_marks(mark, steps[3], width - w);
            if (*mark == TU_MARK_NONZERO)
                return false;
            if (*mark == 0)
                run->loops->copy(&(tu_pixels){tu_view_at(p, &y, (int64_t[]){n, d, h, w}, 0).data,
                                              y.stride[3], y.channel},
                                 &bias, count, p->out);
        }
    }
    return true;
}

/* Looks at each window of a hollow tile. */
static bool settle_windows(const tu_conv_run *run, tu_doubt *doubt, const tu_tensor *x)
{
    const tu_conv_problem piece = tu_piece_problem(run, &doubt->box);
    const int64_t pixels = x->count / piece.in;
    int64_t sizes[TU_CONV_AXES];
    for (int axis = 0; axis < TU_CONV_AXES; axis++)
        sizes[axis] = piece.axes[axis].size;
    tu_conv_view marks = tu_view_dense(tu_scratch((size_t)pixels), sizes, 1);
    if (!marks.data)
        return false;
    run->loops->mark(marks.data, x->data, pixels, piece.in, doubt->peak / TU_QUIET_RATIO);
    spread_marks(run, &piece, &marks, pixels);
    for (int axis = 0; axis < TU_CONV_AXES; axis++)
        marks.stride[axis] *= doubt->box.count[axis] > 1 ? piece.axes[axis].stride : 0;
    doubt->verdict = fill_silence(run, doubt, &marks) ? TU_TILE_EVEN : TU_TILE_UNEVEN;
    return true;
}

bool tu_settle(const tu_conv_run *run, tu_doubt *doubt, const double *gains)
{
    const tu_filter_facts *filter = &run->doubts->filter;
    if (doubt->verdict == TU_TILE_UNEVEN && !doubt->may_be_whole)
        return true;
    const tu_tensor *x = tu_piece_input(run, doubt);
    if (!x)
        return false;
    const double error = error_bound(run, doubt, gains);
    if (doubt->may_be_whole && run->loops->survey(x->data, x->count).is_whole) {
        doubt->verdict = error < 0.5 ? TU_TILE_EVEN : TU_TILE_UNEVEN;
        return doubt->verdict == TU_TILE_UNEVEN || clean_sums(run, doubt, true, error);
    }
    if (doubt->verdict != TU_TILE_HOLLOW)
        return true;
    /* Through holes, a window that is not empty may read only zeros. The bound on the error is near
     * enough to the noise to tell those only if taps cannot cancel. */
    if (filter->has_holes && (filter->has_negatives || !tu_conv_is_depthwise(run->problem))) {
        doubt->verdict = TU_TILE_UNEVEN;
        return true;
    }
    return (!filter->has_holes || clean_sums(run, doubt, false, error)) &&
           settle_windows(run, doubt, x);
}
