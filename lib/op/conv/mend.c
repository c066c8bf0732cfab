#include "op/conv/mend.h"

#include "op/cast.h"
#include "op/conv/bands.h"
#include "op/conv/fft.h"
#include "op/conv/piece.h"
#include "op/conv/settle.h"
#include "op/conv/share.h"

/* Neighbouring tiles are done again together, up to about so many outputs. */
enum { PIECE_ELEMENTS = 1 << 19 };

/* How many products of bands to reckon with. */
static const double usual_products = 2;

typedef struct {
    tu_conv_run *run;
    double direct_cycles;    /* For one pixel. */
    const tu_tensor *filter; /* Arranged and in f64; or its gradient, in the run's type. */
    const double *gains;     /* For each of its columns. */
    tu_doubt *doubts;
    tu_banded each_group; /* For the gradient. */
} mending;

static bool weigh_direct(mending *work)
{
    tu_conv_run direct;
    if (!tu_conv_choose(work->run->job, TU_CONV_DIRECT, work->run->is_gradient, &direct))
        return false;
    work->direct_cycles = direct.cycles / (double)tu_conv_pixels(direct.problem);
    return true;
}

/* A box as work for bands, in so many groups. A direct method would do all of them. */
static tu_banded banded_box(const mending *work, const tu_box *box, int64_t groups)
{
    const tu_conv_run *run = work->run;
    tu_banded piece = {tu_piece_problem(run, box), run->problem->dtype, run->is_gradient};
    piece.splits_other = run->is_gradient || run->doubts->filter.verdict == TU_TILE_UNEVEN;
    if (run->method->algorithm == TU_CONV_FFT)
        piece.most_products = work->direct_cycles * (double)tu_box_volume(box->count) /
                              ((double)groups * tu_bands_cost(&piece));
    return piece;
}

/* The piece's result in the run's type; empty if it must be summed directly. */
static const tu_tensor *by_bands(const tu_conv_run *run, const tu_doubt *doubt, tu_banded piece,
                                 tu_tensor *other)
{
    piece.other = tu_convert(other, TU_F64);
    piece.x = tu_convert(tu_piece_input(run, doubt), TU_F64);
    return piece.x && piece.other ? tu_convert(tu_bands_solve(&piece), run->problem->dtype) : NULL;
}

static int64_t first_column(const tu_conv_run *run, int64_t group)
{
    return run->problem->shares_filter && !run->is_gradient ? 0 : group * run->problem->out;
}

/* Copies a group's columns between the filter and a dense matrix of the same type. */
static void move_columns(const mending *work, int64_t group, const tu_tensor *matrix, bool is_read)
{
    const tu_conv_problem type = {work->filter->dtype};
    const int64_t columns = work->run->problem->out;
    const int64_t count[] = {1, 1, 1, matrix->count / columns};
    const tu_conv_view all = tu_view_dense(work->filter->data, count, work->filter->shape.dim[2]);
    const tu_conv_view own = tu_view_at(&type, &all, NULL, first_column(work->run, group));
    const tu_conv_view dense = tu_view_dense(matrix->data, count, columns);
    tu_box_copy(&type, is_read ? &dense : &own, is_read ? &own : &dense, count, columns);
}

static bool leave_to_direct(tu_conv_run *run, const tu_doubt *doubt)
{
    const tu_tensor *nan =
        tu_convert(tu_tensor_from(TU_F32, TU_SCALAR, &(float){NAN}), run->problem->dtype);
    const tu_conv_view y = tu_piece_place(run, doubt);
    if (nan)
        tu_box_fill(run->problem, &y, doubt->box.count, 1, nan);
    run->is_tainted = true;
    return nan;
}

static bool redo_outputs(void *context, int64_t index)
{
    const mending *work = context;
    const tu_doubt *doubt = &work->doubts[index];
    tu_conv_run *run = work->run;
    const tu_conv_problem *p = run->problem;
    const tu_banded piece = banded_box(work, &doubt->box, 1);
    if (piece.most_products < usual_products)
        return leave_to_direct(run, doubt);
    tu_tensor *filter = tu_tensor_new(TU_F64, TU_SHAPE(tu_conv_taps(p), p->in, p->out));
    if (filter)
        move_columns(work, doubt->group, filter, true);
    const tu_tensor *sums = by_bands(run, doubt, piece, filter);
    if (!sums || sums->count == 0)
        return sums && leave_to_direct(run, doubt);
    const tu_conv_view dense = tu_view_dense(sums->data, doubt->box.count, p->out);
    const tu_conv_view bias = tu_piece_bias(run, doubt);
    if (bias.data)
        tu_box_add(p, &dense, &bias, doubt->box.count, p->out);
    tu_piece_store(run, doubt, sums);
    return true;
}

/* Boxes of whole tiles. */
static tu_grid grid_of_pieces(const tu_conv_run *run)
{
    const tu_conv_problem *p = run->problem;
    const int64_t most = PIECE_ELEMENTS / tu_max(p->in, p->out);
    tu_grid grid = tu_fft_grid(run);
    for (int64_t before = 0; grid.count != before;) {
        before = grid.count;
        for (int axis = TU_CONV_WIDTH; axis >= 0; axis--) {
            if (grid.along[axis] > 1 && 2 * tu_box_volume(grid.size) <= most)
                grid.size[axis] *= 2;
            grid = tu_grid_of(p, grid.size);
        }
    }
    return grid;
}

static void widen_box(tu_box *box, const tu_box *other)
{
    if (box->count[0] == 0)
        *box = *other;
    for (int axis = 0; axis < TU_CONV_AXES; axis++) {
        const int64_t end =
            tu_max(box->first[axis] + box->count[axis], other->first[axis] + other->count[axis]);
        box->first[axis] = tu_min(box->first[axis], other->first[axis]);
        box->count[axis] = end - box->first[axis];
    }
}

/* Moves the uneven doubts to the front, and returns how many they are. */
static int64_t keep_uneven(tu_doubt *doubts, int64_t count)
{
    int64_t kept = 0;
    for (int64_t i = 0; i < count; i++) {
        if (doubts[i].verdict == TU_TILE_UNEVEN)
            doubts[kept++] = doubts[i];
    }
    return kept;
}

/* Replaces the doubts of each piece and group by one that covers them. */
static bool join_doubts(mending *work, int64_t *count)
{
    const tu_grid grid = grid_of_pieces(work->run);
    const int64_t places = grid.count * work->run->problem->groups;
    tu_doubt *joined = tu_alloc((size_t)places, sizeof *joined);
    if (!joined)
        return false;
    for (const tu_doubt *doubt = work->doubts; doubt < work->doubts + *count; doubt++) {
        int64_t place = doubt->group;
        for (int axis = 0; axis < TU_CONV_AXES; axis++)
            place = place * grid.along[axis] + doubt->box.first[axis] / grid.size[axis];
        widen_box(&joined[place].box, &doubt->box);
        joined[place].group = doubt->group;
        joined[place].verdict = TU_TILE_UNEVEN;
    }
    work->doubts = joined;
    *count = keep_uneven(joined, places);
    return true;
}

static bool settle_outputs(void *context, int64_t index)
{
    const mending *work = context;
    tu_doubt *doubt = &work->doubts[index];
    return tu_settle(work->run, doubt, work->gains + first_column(work->run, doubt->group));
}

bool tu_mend_outputs(tu_conv_run *run)
{
    TU_SCOPE;
    mending work = {run, .doubts = run->doubts->list.items};
    int64_t count = (int64_t)run->doubts->list.count;
    if (count == 0)
        return true;
    work.filter = tu_convert(tu_filter_arranged(run->job), TU_F64);
    work.gains = work.filter ? tu_conv_gains(work.filter, work.filter->shape.dim[2]) : NULL;
    if (!work.gains || !tu_parallel_for(count, settle_outputs, &work))
        return false;
    count = keep_uneven(work.doubts, count);
    if (count == 0)
        return true;
    return (run->method->algorithm != TU_CONV_FFT || join_doubts(&work, &count)) &&
           weigh_direct(&work) && tu_parallel_for(count, redo_outputs, &work);
}

static bool redo_gradient(void *context, int64_t group)
{
    const mending *work = context;
    const tu_doubt all = {tu_all_outputs(work->run->problem), group};
    const tu_tensor *sums =
        by_bands(work->run, &all, work->each_group, tu_piece_outputs(work->run, &all));
    if (sums && sums->count > 0)
        move_columns(work, group, sums, false);
    else
        work->run->is_tainted = true;
    return sums;
}

/* The largest that one term of the gradient can be. */
static double largest_term(const tu_conv_run *run)
{
    const tu_conv_problem *p = run->problem;
    int64_t present[TU_CONV_AXES];
    for (int axis = 0; axis < TU_CONV_AXES; axis++)
        present[axis] = p->axes[axis].present.end - p->axes[axis].present.begin;
    return tu_box_peak(p, &run->job->x, present, p->groups * p->in, INFINITY) *
           tu_box_peak(p, &run->job->y, tu_all_outputs(p).count, p->groups * p->out, INFINITY);
}

/* Each tap sums over all tiles. So an uneven tile matters only if some tap came out quiet, and a
 * hollow one if all did, or one may be mere noise. */
static bool is_gradient_sound(const tu_conv_run *run, const tu_tensor *gradient)
{
    const tu_doubts *doubts = run->doubts;
    if (!doubts->has_fractions || doubts->worst == TU_TILE_EVEN)
        return doubts->has_fractions;
    const tu_conv_survey taps = run->loops->survey(gradient->data, gradient->count);
    const double term = largest_term(run);
    if (!isfinite(taps.peak) || taps.peak < term / TU_QUIET_RATIO)
        return false;
    return doubts->worst == TU_TILE_HOLLOW
               ? taps.least >= run->method->noise * tu_conv_epsilon(run->problem) * term
               : taps.least >= term / TU_QUIET_RATIO && !taps.has_zeros;
}

bool tu_mend_gradient(tu_conv_run *run, tu_tensor *gradient)
{
    const tu_box all = tu_all_outputs(run->problem);
    mending work = {run, .filter = gradient};
    if (is_gradient_sound(run, gradient))
        return true;
    if (!weigh_direct(&work))
        return false;
    work.each_group = banded_box(&work, &all, run->problem->groups);
    run->is_tainted = work.each_group.most_products < usual_products;
    return run->is_tainted || tu_conv_each_batch(run->problem->groups, redo_gradient, &work);
}
