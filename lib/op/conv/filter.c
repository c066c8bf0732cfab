#include "op/conv/filter.h"

#include <stdlib.h>

#include "core/deferred.h"
#include "core/threads.h"
#include "op/layout.h"

/* A piece of a block is so small that it stays in the first cache while it is turned. */
enum { PIECE_ROWS = 144, LEAST_PIECE_INS = 16, TASK_COLUMNS = 64, TASK_ELEMENTS = 1 << 15 };

static int64_t stored_groups(const tu_conv_problem *p)
{
    return p->shares_filter ? 1 : p->groups;
}

static tu_filter_strides arranged_strides(const tu_conv_problem *p)
{
    const int64_t columns = stored_groups(p) * p->out;
    tu_filter_strides strides = {.group = p->shares_filter ? 0 : p->out, .in = columns, .out = 1};
    for (int64_t axis = TU_CONV_WIDTH, step = p->in * columns; axis > 0;
         step *= p->axes[axis--].window)
        strides.tap[axis] = step;
    return strides;
}

tu_filter_strides tu_filter_strides_of(const tu_conv_problem *problem)
{
    return problem->has_strides ? problem->strides : arranged_strides(problem);
}

static bool is_arranged(const tu_conv_problem *p, const tu_tensor *filter)
{
    const tu_filter_strides own = tu_filter_strides_of(p);
    const tu_filter_strides usual = arranged_strides(p);
    bool is_same = filter->count == tu_conv_taps(p) * p->in * usual.in && own.first == 0 &&
                   (stored_groups(p) == 1 || own.group == usual.group) &&
                   (p->in == 1 || own.in == usual.in) && (p->out == 1 || own.out == 1);
    for (int axis = 1; axis < TU_CONV_AXES; axis++)
        is_same &= p->axes[axis].window == 1 || own.tap[axis] == usual.tap[axis];
    return is_same;
}

/* A piece of a filter on its way to or from matrices. The views run over taps, then inputs. */
typedef struct {
    const tu_conv_problem *problem;
    bool is_written;
    tu_conv_view stored;
    tu_conv_view matrices;
    int64_t count[TU_CONV_AXES];
    int64_t outs;
} transfer;

static void move(const transfer *t, const tu_conv_view *stored, const tu_conv_view *other,
                 const int64_t *count)
{
    tu_box_copy(t->problem, t->is_written ? stored : other, t->is_written ? other : stored, count,
                t->outs);
}

/* Whether each output's inputs and taps lie together, as in oihw. `lowest` is where they start. */
static bool has_whole_outputs(const transfer *t, int64_t *lowest)
{
    const int64_t taps = tu_conv_taps(t->problem);
    int64_t reach = 1;
    *lowest = 0;
    for (int axis = 0; axis < TU_MAX_SPATIAL; axis++) {
        reach += llabs(t->stored.stride[axis]) * (t->count[axis] - 1);
        *lowest += tu_min(t->stored.stride[axis], 0) * (t->count[axis] - 1);
    }
    return taps > 1 && reach == taps && t->stored.stride[TU_CONV_WIDTH] == taps;
}

/* Whether each input's outputs and taps lie together, as in the adjoint of oihw. */
static bool has_whole_inputs(const transfer *t, int64_t lanes)
{
    const int64_t *stride = t->stored.stride;
    const int64_t taps = tu_conv_taps(t->problem);
    return taps >= lanes && t->stored.channel == taps && llabs(stride[2]) == 1 &&
           (t->count[1] == 1 || stride[1] == t->count[2] * stride[2]) &&
           (t->count[0] == 1 || stride[0] == t->count[1] * t->count[2] * stride[2]);
}

/* Each input's square of outputs and taps is turned, starting from the tap that lies first. */
static void move_by_inputs(const transfer *t)
{
    const int64_t taps = tu_conv_taps(t->problem);
    const int64_t direction = t->stored.stride[2];
    const int64_t first = direction < 0 ? taps - 1 : 0;
    const tu_conv_view stored = {
        t->stored.data - tu_conv_bytes(t->problem, first), {0, 0, t->stored.stride[3], 1}, taps};
    const tu_conv_view matrices = {t->matrices.data +
                                       tu_conv_bytes(t->problem, first * t->matrices.stride[2]),
                                   {0, 0, t->matrices.stride[3], direction * t->matrices.stride[2]},
                                   1};
    move(t, &stored, &matrices, (int64_t[]){1, 1, t->count[3], taps});
}

static bool move_piece(const transfer *t)
{
    TU_SCOPE;
    const tu_conv_problem *p = t->problem;
    int64_t lowest = 0;
    if (has_whole_inputs(t, tu_conv_loops_for(p)->lanes)) {
        move_by_inputs(t);
        return true;
    }
    if (t->outs < tu_conv_loops_for(p)->lanes || !has_whole_outputs(t, &lowest)) {
        move(t, &t->stored, &t->matrices, t->count);
        return true;
    }
    const int64_t rows[] = {1, 1, 1, tu_box_volume(t->count)};
    const tu_conv_view outputs = {
        t->stored.data + tu_conv_bytes(p, lowest), {0, 0, 0, 1}, t->stored.channel};
    const tu_conv_view turned = tu_view_dense(tu_conv_scratch(p, rows[3] * t->outs), rows, t->outs);
    if (!turned.data)
        return false;
    tu_conv_view by_taps = {turned.data - tu_conv_bytes(p, lowest * t->outs), {0}, 1};
    for (int axis = 0; axis < TU_CONV_AXES; axis++)
        by_taps.stride[axis] = t->stored.stride[axis] * t->outs;
    if (!t->is_written)
        move(t, &outputs, &turned, rows);
    move(t, &by_taps, &t->matrices, t->count);
    if (t->is_written)
        move(t, &outputs, &turned, rows);
    return true;
}

static bool move_block(const tu_conv_problem *p, const tu_tensor *filter,
                       const tu_filter_block *block, tu_tap_matrices matrices, bool is_written)
{
    const tu_filter_strides s = tu_filter_strides_of(p);
    const int64_t first =
        s.first + block->group * s.group + block->ins.begin * s.in + block->outs.begin * s.out;
    const int64_t window[] = {1, p->axes[1].window, p->axes[2].window, p->axes[3].window};
    const tu_conv_view taps = tu_view_dense(NULL, window, matrices.tap);
    transfer t = {
        p,
        is_written,
        {(char *)filter->data + tu_conv_bytes(p, first),
         {s.tap[1], s.tap[2], s.tap[3], s.in},
         s.out},
        {matrices.data, {taps.stride[1], taps.stride[2], taps.stride[3], matrices.row}, 1},
        {window[1], window[2], window[3], 0},
        block->outs.end - block->outs.begin};
    const int64_t piece = tu_max(PIECE_ROWS / tu_conv_taps(p), LEAST_PIECE_INS);
    for (int64_t in = block->ins.begin; in < block->ins.end; in += piece) {
        t.count[TU_CONV_WIDTH] = tu_min(piece, block->ins.end - in);
        if (!move_piece(&t))
            return false;
        t.stored.data += tu_conv_bytes(p, t.count[TU_CONV_WIDTH] * s.in);
        t.matrices.data += tu_conv_bytes(p, t.count[TU_CONV_WIDTH] * matrices.row);
    }
    return true;
}

bool tu_filter_read(const tu_conv_job *job, const tu_filter_block *block, tu_tap_matrices to)
{
    return move_block(&job->problem, job->filter, block, to, false);
}

bool tu_filter_write(const tu_conv_job *job, const tu_filter_block *block, tu_tap_matrices from,
                     tu_tensor *to)
{
    return move_block(&job->problem, to, block, from, true);
}

/* The whole of a filter, to or from its arranged form. */
typedef struct {
    tu_conv_problem problem;
    const tu_tensor *stored;
    const tu_tensor *arranged;
    bool is_written;
} rearrangement;

static bool move_columns(void *context, tu_range tasks)
{
    const rearrangement *work = context;
    const tu_conv_problem *p = &work->problem;
    const int64_t columns = stored_groups(p) * p->out;
    const int64_t per_group = tu_ceil_div(p->out, TASK_COLUMNS);
    for (int64_t i = tasks.begin; i < tasks.end; i++) {
        const int64_t out = i % per_group * TASK_COLUMNS;
        const tu_filter_block block = {
            i / per_group, {0, p->in}, {out, tu_min(out + TASK_COLUMNS, p->out)}};
        char *at = (char *)work->arranged->data + tu_conv_bytes(p, block.group * p->out + out);
        if (!move_block(p, work->stored, &block, (tu_tap_matrices){at, p->in * columns, columns},
                        work->is_written))
            return false;
    }
    return true;
}

static bool rearrange(rearrangement work)
{
    tu_conv_problem *p = &work.problem;
    /* Groups that follow each other as their outputs do are moved as one. */
    if (!p->shares_filter && (p->out == 1 || p->strides.group == p->out * p->strides.out)) {
        p->strides.out = p->out == 1 ? p->strides.group : p->strides.out;
        p->out *= p->groups;
        p->groups = 1;
    }
    const int64_t each = tu_conv_taps(p) * p->in * tu_min(p->out, TASK_COLUMNS);
    return work.stored && work.arranged &&
           tu_parallel_ranges(stored_groups(p) * tu_ceil_div(p->out, TASK_COLUMNS),
                              TASK_ELEMENTS / each, move_columns, &work);
}

tu_tensor *tu_filter_arranged(const tu_conv_job *job)
{
    const tu_conv_problem *p = &job->problem;
    const tu_shape shape = {3, {tu_conv_taps(p), p->in, stored_groups(p) * p->out}};
    if (is_arranged(p, job->filter))
        return tu_settled(tu_tensor_view(job->filter, 0, &shape));
    tu_tensor *arranged = tu_tensor_new(p->dtype, &shape);
    return rearrange((rearrangement){*p, job->filter, arranged, false}) ? arranged : NULL;
}

tu_tensor *tu_filter_restored(const tu_conv_job *job, tu_tensor *gradient)
{
    if (!gradient || gradient->count == 0 || is_arranged(&job->problem, job->filter))
        return tu_reshape(gradient, &job->filter->shape);
    tu_tensor *stored = tu_tensor_like(job->filter, &job->filter->shape);
    return rearrange((rearrangement){job->problem, stored, gradient, true}) ? stored : NULL;
}
