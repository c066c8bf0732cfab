/* Each sum of the outermost table is made in working space, and goes through the inner tables
 * while it is in the cache. The gradient is the same with the tables transposed. */
#include "op/resample/blend.h"

#include <string.h>

#include "core/tape.h"
#include "core/threads.h"
#include "op/cast.h"

enum { BYTES_PER_TASK = 1 << 18, TENSORS_PER_TABLE = 3 };

bool tu_blend_start(tu_blend_table *table, tu_dtype values, int64_t sums)
{
    if (sums == INT64_MAX)
        return tu_fail("the result would be too large");
    *table = (tu_blend_table){
        .starts = tu_tensor_new(TU_I64, TU_SHAPE(sums + 1)),
        .sources = tu_tensor_new(TU_I64, TU_SHAPE(0)),
        .weights = tu_tensor_new(tu_real_dtype(tu_compute_dtype(values)), TU_SHAPE(0))};
    if (!table->starts || !table->sources || !table->weights)
        return false;
    *(int64_t *)table->starts->data = 0;
    return true;
}

static bool enlarge(tu_tensor **tensor, int64_t used, int64_t room)
{
    tu_tensor *larger = tu_tensor_like(*tensor, TU_SHAPE(room));
    if (!larger)
        return false;
    memcpy(larger->data, (*tensor)->data, (size_t)used * larger->item_size);
    *tensor = larger;
    return true;
}

bool tu_blend_reserve(tu_blend_table *table, int64_t taps)
{
    if (taps <= table->sources->count - table->taps)
        return true;
    const int64_t room = table->taps + tu_max(taps, table->taps);
    return enlarge(&table->sources, table->taps, room) &&
           enlarge(&table->weights, table->taps, room);
}

tu_blend_sums tu_blend_part(const tu_blend_table *table, tu_range sums)
{
    return (tu_blend_sums){sums.end - sums.begin, (const int64_t *)table->starts->data + sums.begin,
                           table->sources->data, table->weights->data};
}

const tu_blend_loops *tu_blend_loops_for(const tu_blend_table *table)
{
    return table->weights->dtype == TU_F64 ? &tu_blend_kernel()->f64 : &tu_blend_kernel()->f32;
}

/* One table's work on one sum of the pass before it, or on the whole tensor. */
typedef struct {
    const tu_blend_table *table;
    int64_t planes;  /* Along the axes between the two tables. */
    int64_t length;  /* Of the axis, before. */
    size_t in_size;  /* The bytes at one position of the axis, */
    size_t out_size; /* and those that the later passes make of them. */
} pass;

typedef struct {
    const tu_tensor *in;
    tu_tensor *out;
    pass passes[TU_MAX_RANK];
    int count;
} blending;

/* The range counts the sums of all the pass's planes. */
static void run_pass(const blending *job, int level, tu_range range, const char *in, char *out,
                     char *const *spaces)
{
    const pass *self = &job->passes[level];
    const tu_blend_table *table = self->table;
    const tu_blend_loops *loops = tu_blend_loops_for(table);
    const int64_t width = (int64_t)(self->in_size / table->weights->item_size);
    const bool is_last = level == job->count - 1;
    for (int64_t at = range.begin; at < range.end;) {
        const int64_t first = at % table->sums;
        const int64_t count = is_last ? tu_min(table->sums - first, range.end - at) : 1;
        const tu_blend_sums sums = tu_blend_part(table, (tu_range){first, first + count});
        const char *plane = in + (size_t)(at / table->sums * self->length) * self->in_size;
        char *to = out + (size_t)at * self->out_size;
        loops->gather(&sums, plane, width, is_last ? to : spaces[level]);
        if (!is_last)
            run_pass(job, level + 1, (tu_range){0, self[1].planes * self[1].table->sums},
                     spaces[level], to, spaces);
        at += count;
    }
}

static bool run_task(void *context, tu_range range)
{
    const blending *job = context;
    char *spaces[TU_MAX_RANK] = {0};
    for (int level = 0; level < job->count - 1; level++) {
        spaces[level] = tu_scratch(job->passes[level].in_size);
        if (!spaces[level])
            return false;
    }
    run_pass(job, 0, range, job->in->data, job->out->data, spaces);
    return true;
}

static size_t size_after(const tu_tensor *tensor, int axis)
{
    return (size_t)tu_shape_product(&tensor->shape, axis + 1, tensor->shape.rank) *
           tensor->item_size;
}

static tu_tensor *apply(tu_tensor *x, const tu_blend_table *const *tables)
{
    tu_shape shape = x->shape;
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dim[axis] = tables[axis] ? tables[axis]->sums : shape.dim[axis];
    blending job = {x, (x->count == 0 ? tu_tensor_zeros : tu_tensor_new)(x->dtype, &shape)};
    if (!job.out || job.out->count == 0 || x->count == 0)
        return job.out;
    for (int axis = 0, begin = 0; axis < shape.rank; axis++) {
        if (!tables[axis])
            continue;
        job.passes[job.count++] =
            (pass){tables[axis], tu_shape_product(&shape, begin, axis), x->shape.dim[axis],
                   size_after(x, axis), size_after(job.out, axis)};
        begin = axis + 1;
    }
    if (job.count == 0)
        return x;
    const pass *outer = &job.passes[0];
    const int64_t grain = BYTES_PER_TASK / (int64_t)(outer->in_size + outer->out_size + 1) + 1;
    return tu_parallel_ranges(outer->planes * outer->table->sums, grain, run_task, &job) ? job.out
                                                                                         : NULL;
}

/* A counting sort of the taps by their sources, of which there are `length`. */
static bool transpose(const tu_blend_table *table, int64_t length, tu_blend_table *result)
{
    const tu_blend_sums old = tu_blend_part(table, (tu_range){0, table->sums});
    int64_t *next = tu_alloc((size_t)length + 1, sizeof *next);
    if (!next || !tu_blend_start(result, table->weights->dtype, length) ||
        !tu_blend_reserve(result, table->taps))
        return false;
    for (int64_t tap = 0; tap < table->taps; tap++)
        next[old.sources[tap] + 1]++;
    for (int64_t source = 0; source < length; source++)
        next[source + 1] += next[source];
    memcpy(result->starts->data, next, tu_tensor_size(result->starts));
    const size_t item = table->weights->item_size;
    for (int64_t sum = 0; sum < old.count; sum++) {
        for (int64_t tap = old.starts[sum]; tap < old.starts[sum + 1]; tap++) {
            const int64_t place = next[old.sources[tap]]++;
            ((int64_t *)result->sources->data)[place] = sum;
            memcpy((char *)result->weights->data + (size_t)place * item,
                   (const char *)old.weights + (size_t)tap * item, item);
        }
    }
    result->sums = length;
    result->taps = table->taps;
    return true;
}

static bool blend_backward(const tu_backward *step, tu_tensor **dx)
{
    const tu_shape *shape = &step->inputs[0]->shape;
    tu_blend_table transposed[TU_MAX_RANK];
    const tu_blend_table *tables[TU_MAX_RANK] = {0};
    for (int axis = 0; axis < shape->rank; axis++) {
        tu_tensor *const *parts = step->inputs + 1 + TENSORS_PER_TABLE * axis;
        if (!parts[0])
            continue;
        const int64_t sums = step->dy->shape.dim[axis];
        const tu_blend_table table = {sums, ((const int64_t *)parts[0]->data)[sums], parts[0],
                                      parts[1], parts[2]};
        if (!transpose(&table, shape->dim[axis], &transposed[axis]))
            return false;
        tables[axis] = &transposed[axis];
    }
    dx[0] = apply(step->dy, tables);
    return dx[0];
}

tu_tensor *tu_blend(tu_tensor *x, const tu_blend_table *const tables[TU_MAX_RANK])
{
    tu_tensor *inputs[1 + TENSORS_PER_TABLE * TU_MAX_RANK] = {
        x ? tu_convert(x, tu_compute_dtype(x->dtype)) : NULL};
    if (!inputs[0])
        return NULL;
    for (int axis = 0; axis < x->shape.rank; axis++) {
        if (!tables[axis])
            continue;
        tu_tensor **parts = inputs + 1 + TENSORS_PER_TABLE * axis;
        parts[0] = tables[axis]->starts;
        parts[1] = tables[axis]->sources;
        parts[2] = tables[axis]->weights;
    }
    const tu_operation operation = {"blend", blend_backward, inputs,
                                    1 + TENSORS_PER_TABLE * (size_t)x->shape.rank};
    tu_tensor *y = tu_tape_record(apply(inputs[0], tables), &operation);
    return tu_convert(y, tu_result_dtype(x->dtype));
}
