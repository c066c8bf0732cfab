/* Two passes over tiles, forwards and backwards alike: one takes sums, which are then joined in a
 * fixed order, and the other writes a linear function of its inputs.
 *
 * A sample is seen as rows of slots (kernel/layer.h), each slot within one channel. A tile takes
 * squares about its own means, while it is in the cache. */
#include <math.h>

#include "core/threads.h"
#include "kernel/layer.h"
#include "op/cast.h"
#include "op/layer/norm_method.h"

enum { TILE_ELEMENTS = 1 << 15, SHORTEST_RUN = 32, WIDE_ENOUGH = 128 };

/* The axes of a sample. */
enum { ROWS, SLOTS, RUN, AXES };

/* Of one group in one sample. */
typedef struct {
    double mean;
    double scale; /* 1 / sqrt(variance + epsilon). */
} statistics;

/* The means over a group of weight dy, and of that times (x - mean). */
typedef struct {
    double plain;
    double tilted;
} pull;

typedef struct {
    int64_t channel;
    int64_t group;
} owner;

typedef struct {
    tu_norm_problem problem;
    int64_t whole[AXES];
    int64_t side[AXES]; /* Of a tile. */
    int64_t cuts[AXES];
    int64_t tiles;
    int64_t tiles_per_task;
    owner *owners; /* For each slot of a row. */
    const tu_layer_functions *kernels;
    const tu_tensor *x;
    const tu_tensor *dy; /* NULL on the way forwards. */
    tu_tensor *out;
    const double *weight;
    const double *bias;
    statistics *statistics;
    pull *pulls;
    double *sums; /* Of x or dy; and what add_products gives. Both for each slot of each tile. */
    double *products;
} tile_job;

typedef struct {
    tu_norm_tile shape;
    size_t offset; /* In bytes. */
    const owner *owners;
    int64_t first_group; /* That of its sample, among those of all. */
    double *sums;
    double *products;
} tile;

/* Short runs become slots of their own, and narrow rows are taken several as one. */
static void choose_axes(tile_job *job)
{
    const tu_norm_problem *p = &job->problem;
    const int64_t run = p->after < SHORTEST_RUN ? 1 : p->after;
    const int64_t slots = p->groups * p->members * p->after / run;
    int64_t together = run == 1 ? tu_ceil_div(WIDE_ENOUGH, slots) : 1;
    while (p->before % together != 0)
        together--;
    job->whole[ROWS] = p->before / together;
    job->whole[SLOTS] = slots * together;
    job->whole[RUN] = run;
}

static void cut_tiles(tile_job *job)
{
    int64_t size = 1;
    job->tiles = job->problem.samples;
    for (int axis = RUN; axis >= ROWS; axis--) {
        const int64_t most =
            tu_min(TILE_ELEMENTS / size, axis == SLOTS ? TU_MOST_SLOTS : INT64_MAX);
        job->side[axis] = tu_min(job->whole[axis], most);
        job->cuts[axis] = tu_ceil_div(job->whole[axis], job->side[axis]);
        job->tiles *= job->cuts[axis];
        size *= job->side[axis];
    }
    job->tiles_per_task = TILE_ELEMENTS / size;
}

static const double *in_double(tu_tensor *tensor)
{
    const tu_tensor *wide = tu_convert(tu_tape_detach(tensor), TU_F64);
    return wide ? wide->data : NULL;
}

static bool prepare(tile_job *job, tu_tensor *weight, tu_tensor *bias)
{
    const tu_norm_problem *p = &job->problem;
    choose_axes(job);
    cut_tiles(job);
    job->kernels = tu_layer_functions_for(job->x->dtype);
    job->weight = in_double(weight);
    job->bias = in_double(bias);
    job->out = tu_tensor_like(job->x, &job->x->shape);
    job->sums = tu_alloc((size_t)(job->tiles * job->side[SLOTS]), sizeof(double));
    job->products = tu_alloc((size_t)(job->tiles * job->side[SLOTS]), sizeof(double));
    job->owners = tu_alloc((size_t)job->whole[SLOTS], sizeof(owner));
    for (int64_t slot = 0; job->owners && slot < job->whole[SLOTS]; slot++) {
        const int64_t channel = slot * job->whole[RUN] / p->after % (p->groups * p->members);
        job->owners[slot] = (owner){channel, channel / p->members};
    }
    return job->weight && job->bias && job->out && job->sums && job->products && job->owners;
}

static tile tile_at(const tile_job *job, int64_t index)
{
    int64_t first[AXES];
    int64_t side[AXES];
    int64_t sample = index;
    for (int axis = RUN; axis >= ROWS; axis--) {
        first[axis] = sample % job->cuts[axis] * job->side[axis];
        side[axis] = tu_min(job->side[axis], job->whole[axis] - first[axis]);
        sample /= job->cuts[axis];
    }
    int64_t offset = sample;
    for (int axis = ROWS; axis <= RUN; axis++)
        offset = offset * job->whole[axis] + first[axis];
    return (tile){
        {side[ROWS], job->whole[SLOTS] * job->whole[RUN], side[SLOTS], job->whole[RUN], side[RUN]},
        (size_t)offset * job->x->item_size,
        job->owners + first[SLOTS],
        sample * job->problem.groups,
        job->sums + index * job->side[SLOTS],
        job->products + index * job->side[SLOTS]};
}

static void *part_of(const tu_tensor *tensor, const tile *at)
{
    return tensor ? (char *)tensor->data + at->offset : NULL;
}

static int64_t group_of(const tile *at, int64_t slot)
{
    return at->first_group + at->owners[slot].group;
}

static double slot_size(const tile *at)
{
    return (double)(at->shape.rows * at->shape.run);
}

static double group_size(const tu_norm_problem *p)
{
    return (double)(p->before * p->members * p->after);
}

static bool sum_tiles(void *context, tu_range range)
{
    const tile_job *job = context;
    double means[TU_MOST_SLOTS];
    for (int64_t index = range.begin; index < range.end; index++) {
        const tile at = tile_at(job, index);
        if (job->dy || job->problem.centres)
            job->kernels->add_values(&at.shape, part_of(job->dy ? job->dy : job->x, &at), at.sums);
        for (int64_t slot = 0; slot < at.shape.slots; slot++)
            means[slot] = job->dy ? job->statistics[group_of(&at, slot)].mean
                                  : at.sums[slot] / slot_size(&at);
        job->kernels->add_products(&at.shape, part_of(job->x, &at), part_of(job->dy, &at), means,
                                   at.products);
    }
    return true;
}

static void set_factors(const tile_job *job, const tile *at, int64_t slot, tu_norm_factors *factors)
{
    const statistics own = job->statistics[group_of(at, slot)];
    const int64_t channel = at->owners[slot].channel;
    factors->mean[slot] = own.mean;
    factors->of_x[slot] = factors->of_dy[slot] = own.scale * job->weight[channel];
    factors->offset[slot] = job->bias[channel];
    if (job->dy) {
        const pull mean = job->pulls[group_of(at, slot)];
        factors->of_x[slot] = -own.scale * mean.tilted * own.scale * own.scale;
        factors->offset[slot] = job->problem.centres ? -own.scale * mean.plain : 0;
    }
}

static bool write_tiles(void *context, tu_range range)
{
    const tile_job *job = context;
    tu_norm_factors factors;
    for (int64_t index = range.begin; index < range.end; index++) {
        const tile at = tile_at(job, index);
        for (int64_t slot = 0; slot < at.shape.slots; slot++)
            set_factors(job, &at, slot, &factors);
        job->kernels->combine(&at.shape, &factors, part_of(job->x, &at), part_of(job->dy, &at),
                              part_of(job->out, &at));
    }
    return true;
}

static bool run_on_tiles(tile_job *job, tu_range_task *task)
{
    return tu_parallel_ranges(job->tiles, job->tiles_per_task, task, job);
}

/* The squares about a group's mean are those about its slots' means, and those of the distances
 * between these. The scales gather them first. */
static void join_moments(const tile_job *job)
{
    const tu_norm_problem *p = &job->problem;
    statistics *all = job->statistics;
    for (int64_t index = 0; index < job->tiles; index++) {
        const tile at = tile_at(job, index);
        for (int64_t slot = 0; slot < at.shape.slots; slot++)
            all[group_of(&at, slot)].mean += at.sums[slot];
    }
    for (int64_t group = 0; group < p->samples * p->groups; group++)
        all[group].mean /= group_size(p);
    for (int64_t index = 0; index < job->tiles; index++) {
        const tile at = tile_at(job, index);
        for (int64_t slot = 0; slot < at.shape.slots; slot++) {
            statistics *own = &all[group_of(&at, slot)];
            const double distance = at.sums[slot] / slot_size(&at) - own->mean;
            own->scale += at.products[slot] + slot_size(&at) * distance * distance;
        }
    }
    for (int64_t group = 0; group < p->samples * p->groups; group++)
        all[group].scale = 1 / sqrt(all[group].scale / group_size(p) + p->epsilon);
}

static void join_gradients(const tile_job *job, double *dweight, double *dbias)
{
    const double share = 1 / group_size(&job->problem);
    for (int64_t index = 0; index < job->tiles; index++) {
        const tile at = tile_at(job, index);
        for (int64_t slot = 0; slot < at.shape.slots; slot++) {
            const int64_t channel = at.owners[slot].channel;
            const int64_t group = group_of(&at, slot);
            job->pulls[group].plain += share * job->weight[channel] * at.sums[slot];
            job->pulls[group].tilted += share * job->weight[channel] * at.products[slot];
            dweight[channel] += job->statistics[group].scale * at.products[slot];
            dbias[channel] += at.sums[slot];
        }
    }
}

static bool tiles_backward(const tu_backward *step, tu_tensor **dx)
{
    tu_tensor *const *in = step->inputs;
    tile_job job = {*(const tu_norm_problem *)step->saved, .x = in[0], .dy = step->dy,
                    .statistics = in[3]->data};
    job.pulls = tu_alloc((size_t)(job.problem.samples * job.problem.groups), sizeof(pull));
    tu_tensor *totals[] = {tu_tensor_zeros(TU_F64, &in[1]->shape),
                           tu_tensor_zeros(TU_F64, &in[2]->shape)};
    if (!job.pulls || !totals[0] || !totals[1] || !prepare(&job, in[1], in[2]) ||
        !run_on_tiles(&job, sum_tiles))
        return false;
    join_gradients(&job, totals[0]->data, totals[1]->data);
    for (int i = 1; i <= 2; i++) {
        if (step->wanted[i] && !(dx[i] = tu_convert(totals[i - 1], in[i]->dtype)))
            return false;
    }
    dx[0] = step->wanted[0] ? job.out : NULL;
    return !dx[0] || run_on_tiles(&job, write_tiles);
}

tu_tensor *tu_normalise_tiles(const tu_norm_problem *problem, tu_tensor *x, tu_tensor *weight,
                              tu_tensor *bias)
{
    tu_tensor *kept = tu_tensor_zeros(
        TU_F64, TU_SHAPE(problem->samples, problem->groups, sizeof(statistics) / sizeof(double)));
    tile_job job = {*problem, .x = x, .statistics = kept ? kept->data : NULL};
    if (!kept || !prepare(&job, weight, bias) || !run_on_tiles(&job, sum_tiles))
        return NULL;
    join_moments(&job);
    if (!run_on_tiles(&job, write_tiles))
        return NULL;
    return tu_tape_record(job.out,
                          &(tu_operation){"normalisation", tiles_backward,
                                          TU_INPUTS(x, weight, bias, kept), TU_SAVED(*problem)});
}
