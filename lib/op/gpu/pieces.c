/* A job that is too large for the GPU is halved until it fits. The host gathers each piece's
 * arrays, and adds up its results while the GPU is at the next one. */
#include <inttypes.h>

#include "core/tape.h"
#include "op/conv/memo.h"
#include "op/conv/patch.h"
#include "op/gpu/job.h"
#include "op/gpu/memory.h"

enum { GROUPS = TU_CONV_AXES, INS, OUTS, DIMENSIONS };

/* A box of outputs, then some groups, and some of their channels: all, unless it is one group. */
typedef struct {
    int64_t first[DIMENSIONS];
    int64_t count[DIMENSIONS];
} piece;

typedef struct {
    const tu_gpu_job *job;
    tu_tensor *given[TU_CUDA_ARRAYS];
    tu_tensor **sums;
    tu_conv_memo *memo;
    piece last;
    tu_tensor *awaited[TU_CUDA_ARRAYS]; /* The last piece's results, retained. */
} division;

/* What a piece has of an array, for a dense copy with the channels last. */
typedef struct {
    int64_t count[TU_CONV_AXES];
    int64_t channels;
    tu_conv_view whole; /* From the piece's first channel; for y and the filter, its first cell. */
} share;

static share share_of(const tu_gpu_job *job, const piece *at, tu_cuda_role role, void *data)
{
    const tu_conv_problem *p = &job->problem;
    if (role == TU_CUDA_FILTER) {
        int64_t first_tap = 0;
        tu_conv_view view = tu_gpu_filter_view(p, &first_tap);
        view.data = (char *)data + tu_conv_bytes(p, first_tap);
        return (share){{p->axes[1].window, p->axes[2].window, p->axes[3].window, at->count[INS]},
                       at->count[GROUPS] * at->count[OUTS],
                       tu_view_at(p, &view, (int64_t[]){0, 0, 0, at->first[INS]},
                                  at->first[GROUPS] * p->out + at->first[OUTS])};
    }
    const bool is_x = role == TU_CUDA_X;
    const int own = is_x ? INS : OUTS;
    tu_conv_view view = job->views[role];
    view.data = data;
    share part = {.channels = at->count[GROUPS] * at->count[own],
                  .whole =
                      tu_view_at(p, &view, is_x ? NULL : at->first,
                                 at->first[GROUPS] * (is_x ? p->in : p->out) + at->first[own])};
    for (int axis = 0; axis < TU_CONV_AXES; axis++)
        part.count[axis] = is_x ? tu_conv_span(&p->axes[axis], at->count[axis]) : at->count[axis];
    return part;
}

static bool patch_of(const tu_conv_problem *problem, const piece *at, const share *x,
                     tu_patch *patch)
{
    tu_box box;
    for (int axis = 0; axis < TU_CONV_AXES; axis++) {
        box.first[axis] = at->first[axis];
        box.count[axis] = at->count[axis];
    }
    return tu_patch_of_tile(patch, problem, &box, x->count);
}

typedef struct {
    const division *division;
    const piece *at;
    tu_cuda_role role;
    const tu_shape *shape;
} gathering;

static tu_tensor *gather(const void *context)
{
    const gathering *g = context;
    const tu_conv_problem *p = &g->division->job->problem;
    const share part =
        share_of(g->division->job, g->at, g->role, g->division->given[g->role]->data);
    tu_tensor *copy = tu_tensor_new(p->dtype, g->shape);
    tu_patch patch;
    if (!copy || (g->role == TU_CUDA_X && !patch_of(p, g->at, &part, &patch)))
        return NULL;
    const tu_conv_view dense = tu_view_dense(copy->data, part.count, part.channels);
    if (g->role == TU_CUDA_X)
        tu_patch_gather(&patch, p, &dense, &part.whole, part.channels);
    else
        tu_box_copy(p, &dense, &part.whole, part.count, part.channels);
    return copy;
}

static bool add_back(const division *d, tu_cuda_role role, tu_tensor *result)
{
    TU_SCOPE;
    const tu_conv_problem *p = &d->job->problem;
    const share part = share_of(d->job, &d->last, role, d->sums[role]->data);
    const tu_tensor *fetched = tu_settled(result);
    tu_patch patch;
    if (!fetched || (role == TU_CUDA_X && !patch_of(p, &d->last, &part, &patch)))
        return false;
    const tu_conv_view dense = tu_view_dense(fetched->data, part.count, part.channels);
    if (role == TU_CUDA_X)
        tu_patch_add_back(&patch, p, &dense, &part.whole, part.channels);
    else
        tu_box_add(p, &part.whole, &dense, part.count, part.channels);
    return true;
}

/* Takes in the last piece's results, and awaits these instead. */
static bool hand_over(division *d, const piece *at, tu_tensor *const *results)
{
    bool ok = true;
    for (int role = 0; role < TU_CUDA_ARRAYS; role++) {
        ok = ok && tu_begin_settling(results[role]) &&
             (!d->awaited[role] || add_back(d, (tu_cuda_role)role, d->awaited[role]));
        tu_release(d->awaited[role]);
        d->awaited[role] = tu_retain(results[role]);
    }
    d->last = *at;
    return ok;
}

/* The piece as a job of its own, without padding, and as yet without arrays. */
static tu_gpu_job job_of(const division *d, const piece *at)
{
    tu_gpu_job part = *d->job;
    tu_conv_problem *p = &part.problem;
    p->border = TU_BORDER_ZERO;
    p->has_strides = false;
    p->groups = at->count[GROUPS];
    p->in = at->count[INS];
    p->out = at->count[OUTS];
    for (int axis = 0; axis < TU_CONV_AXES; axis++) {
        const tu_conv_axis *a = &d->job->problem.axes[axis];
        const int64_t size = tu_conv_span(a, at->count[axis]);
        p->axes[axis] = (tu_conv_axis){a->window,       a->stride, a->dilation, 0,
                                       at->count[axis], size,      {0, size},   {0, size}};
    }
    for (int role = 0; role < TU_CUDA_ARRAYS; role++) {
        const tu_tensor *any = d->given[role] ? d->given[role] : d->sums[role];
        const share s = share_of(d->job, at, (tu_cuda_role)role, any->data);
        part.shapes[role] = *TU_SHAPE(s.count[0], s.count[1], s.count[2], s.count[3], s.channels);
        if (role != TU_CUDA_FILTER)
            part.views[role] = tu_view_dense(NULL, s.count, s.channels);
    }
    part.bias = NULL;
    part.memo = d->memo;
    return part;
}

static int widest_channels(const piece *at)
{
    return at->count[GROUPS] > 1 ? GROUPS : at->count[INS] > at->count[OUTS] ? INS : OUTS;
}

/* The dimension to halve, or -1. A filter's spectra can be 8 times its size, and several are held.
 * Else the batch goes first, and then the axis that is longest for its window. */
static int dimension_to_halve(const tu_conv_problem *p, const piece *at)
{
    const int channels = widest_channels(at);
    const int64_t filter_bytes = tu_conv_bytes(p, tu_conv_taps(p) * p->groups * p->in * p->out);
    const bool has_channels = at->count[channels] > 1;
    if (has_channels && filter_bytes > tu_gpu_working_memory() / 64)
        return channels;
    int longest = 0;
    double most = 0;
    for (int axis = 0; axis < TU_CONV_AXES && at->count[0] == 1; axis++) {
        const tu_conv_axis *a = &p->axes[axis];
        const double windows = (double)((a->output - 1) * a->stride) / (double)tu_conv_extent(a);
        longest = windows > most ? axis : longest;
        most = windows > most ? windows : most;
    }
    if (at->count[0] == 1 && most < 1 && has_channels)
        return channels;
    return at->count[longest] > 1 ? longest : -1;
}

/* Pieces with the same channels share one copy of the filter, and so its spectra. */
static bool run_piece(division *d, const piece *at, tu_gpu_job *part, const tu_gpu_plan *plan)
{
    TU_SCOPE;
    const tu_memo_key key = {"piece",
                             {at->first[GROUPS], at->first[INS], at->first[OUTS], at->count[GROUPS],
                              at->count[INS], at->count[OUTS]}};
    for (int role = 0; role < TU_CUDA_ARRAYS; role++) {
        if (!d->given[role])
            continue;
        part->given[role] =
            tu_memo_get(role == TU_CUDA_FILTER ? d->memo : NULL, d->given[role], &key, gather,
                        &(gathering){d, at, (tu_cuda_role)role, &part->shapes[role]});
        if (!part->given[role])
            return false;
    }
    tu_tensor *results[TU_CUDA_ARRAYS];
    return tu_gpu_job_run(part, plan, &(tu_gpu_operands){0}, results) && hand_over(d, at, results);
}

static bool divide(division *d, const piece *at)
{
    tu_gpu_job part = job_of(d, at);
    tu_gpu_plan plan;
    if (tu_gpu_job_fits(&part, &plan))
        return run_piece(d, at, &part, &plan);
    const int dimension = dimension_to_halve(&part.problem, at);
    if (dimension < 0)
        return tu_fail("one window of the filter does not fit the %" PRId64
                       " MiB that may be used of the GPU; use --device cpu",
                       tu_gpu_memory() / TU_MIB);
    piece first = *at;
    piece second = *at;
    second.count[dimension] /= 2;
    first.count[dimension] -= second.count[dimension];
    second.first[dimension] += first.count[dimension];
    return divide(d, &first) && divide(d, &second);
}

/* What the pieces are added to: zeros, or the bias. */
static tu_tensor *first_sum(const tu_gpu_job *job, tu_cuda_role role)
{
    const tu_conv_problem *p = &job->problem;
    if (!job->bias)
        return tu_tensor_zeros(p->dtype, &job->shapes[role]);
    tu_tensor *sum = tu_tensor_new(p->dtype, &job->shapes[role]);
    if (!sum)
        return NULL;
    tu_conv_view view = job->views[role];
    view.data = sum->data;
    int64_t count[TU_CONV_AXES];
    for (int axis = 0; axis < TU_CONV_AXES; axis++) {
        const tu_conv_axis *a = &p->axes[axis];
        count[axis] = role == TU_CUDA_X ? a->present.end - a->present.begin : a->output;
    }
    tu_box_fill(p, &view, count, job->bias->count, job->bias);
    return sum;
}

bool tu_gpu_job_run_in_pieces(const tu_gpu_job *job, tu_tensor *results[TU_CUDA_ARRAYS])
{
    const tu_conv_problem *p = &job->problem;
    division d = {job, .sums = results, .memo = tu_conv_memo_new()};
    if (!d.memo)
        return false;
    tu_memo_start_call(d.memo, true);
    for (int role = 0; role < TU_CUDA_ARRAYS; role++) {
        d.given[role] = tu_settled(tu_tape_detach(job->given[role]));
        results[role] = job->wanted[role] ? first_sum(job, (tu_cuda_role)role) : NULL;
        if ((job->given[role] && !d.given[role]) || (job->wanted[role] && !results[role]))
            return false;
    }
    const piece all = {.count = {p->axes[0].output, p->axes[1].output, p->axes[2].output,
                                 p->axes[3].output, p->groups, p->in, p->out}};
    const bool ok = divide(&d, &all) && hand_over(&d, &all, (tu_tensor *[TU_CUDA_ARRAYS]){0});
    for (int role = 0; role < TU_CUDA_ARRAYS; role++)
        tu_release(d.awaited[role]);
    return ok;
}
