#include "op/layer/attention.h"

#include <math.h>
#include <string.h>

#include "core/tape.h"
#include "core/threads.h"
#include "kernel/layer.h"
#include "op/array/product.h"
#include "op/array/term.h"
#include "op/cast.h"
#include "op/layout.h"
#include "op/loss/operands.h"

/* Keys and values are packed anew for each block of queries, so a block is as tall as the second
 * cache allows. Work counts multiplications. */
enum { BLOCK_SCORES = 1 << 17, FEWEST_ROWS = 48, MOST_ROWS = 256, WORK_PER_TASK = 1 << 19 };

enum { QUERY, KEY, VALUE, BIAS, OPERANDS };

typedef struct {
    tu_shape heads; /* The leading axes of all operands together. */
    int64_t queries;
    int64_t keys;
    int64_t block_rows;
    double scale;
    bool is_causal;
} attention_plan;

typedef struct {
    const attention_plan *plan;
    tu_tensor *const *in;
    tu_tensor *y;                   /* Or on the way back, its gradient. */
    tu_tensor *gradients[OPERANDS]; /* For each head; NULL where none is wanted. */
} attention_job;

/* Some queries of one head, and the first keys, which are all that they see. */
typedef struct {
    int64_t head;
    int64_t first;
    int64_t rows;
    int64_t keys;
} block;

/* Numbers in memory, as `rows` by `columns` once they are transposed or not. */
typedef struct {
    tu_matrix matrix;
    int64_t rows;
    int64_t columns;
} sized_matrix;

static int64_t from_end(const tu_tensor *tensor, int back)
{
    return back <= tensor->shape.rank ? tensor->shape.dim[tensor->shape.rank - back] : 1;
}

static int64_t head_count(const attention_plan *plan)
{
    return tu_shape_product(&plan->heads, 0, plan->heads.rank);
}

/* The tensor may be broadcast along its heads and its rows. */
static void *row_of(const attention_job *job, const tu_tensor *tensor, int64_t head, int64_t row)
{
    if (!tensor)
        return NULL;
    const tu_shape *heads = &job->plan->heads;
    int64_t stride = from_end(tensor, 2);
    row = stride == 1 ? 0 : row;
    for (int back = 1; back <= heads->rank; back++) {
        const int64_t length = heads->dim[heads->rank - back];
        row += from_end(tensor, back + 2) == 1 ? 0 : head % length * stride;
        stride *= from_end(tensor, back + 2);
        head /= length;
    }
    return (char *)tensor->data + (size_t)(row * from_end(tensor, 1)) * tensor->item_size;
}

static sized_matrix by_query(const attention_job *job, const tu_tensor *tensor, const block *at)
{
    const int64_t width = from_end(tensor, 1);
    return (sized_matrix){{row_of(job, tensor, at->head, at->first), width}, at->rows, width};
}

static sized_matrix by_key(const attention_job *job, const tu_tensor *tensor, const block *at)
{
    const int64_t width = from_end(tensor, 1);
    return (sized_matrix){{row_of(job, tensor, at->head, 0), width}, at->keys, width};
}

static sized_matrix scores_in(const void *room, const block *at)
{
    return (sized_matrix){{room, at->keys}, at->rows, at->keys};
}

static sized_matrix transposed(sized_matrix m)
{
    return (sized_matrix){{m.matrix.data, m.matrix.row_stride, true}, m.columns, m.rows};
}

static bool multiply(const attention_job *job, sized_matrix a, sized_matrix b, sized_matrix c,
                     bool accumulates)
{
    return tu_multiply(&(tu_product){job->y->dtype, c.rows, c.columns, a.columns, a.matrix,
                                     b.matrix, (void *)c.matrix.data, c.matrix.row_stride,
                                     accumulates});
}

static block block_at(const attention_plan *plan, int64_t head, int64_t first)
{
    const int64_t rows = tu_min(plan->block_rows, plan->queries - first);
    return (block){head, first, rows,
                   plan->is_causal ? tu_min(plan->keys, first + rows) : plan->keys};
}

static void *room_for_scores(const attention_job *job)
{
    return tu_scratch((size_t)(job->plan->block_rows * job->plan->keys) * job->y->item_size);
}

static bool weigh(const attention_job *job, const block *at, char *weights)
{
    if (!multiply(job, by_query(job, job->in[QUERY], at), transposed(by_key(job, job->in[KEY], at)),
                  scores_in(weights, at), false))
        return false;
    const tu_layer_functions *kernels = tu_layer_functions_for(job->y->dtype);
    const size_t size = job->y->item_size;
    for (int64_t row = at->first; row < at->first + at->rows; row++) {
        const int64_t seen = job->plan->is_causal ? tu_min(at->keys, row + 1) : at->keys;
        kernels->softmax(weights, row_of(job, job->in[BIAS], at->head, row), job->plan->scale,
                         seen);
        memset(weights + (size_t)seen * size, 0, (size_t)(at->keys - seen) * size);
        weights += (size_t)at->keys * size;
    }
    return true;
}

static bool attend(void *context, tu_range range)
{
    const attention_job *job = context;
    const attention_plan *plan = job->plan;
    const int64_t blocks = tu_ceil_div(plan->queries, plan->block_rows);
    char *weights = room_for_scores(job);
    for (int64_t index = range.begin; weights && index < range.end; index++) {
        const block at = block_at(plan, index / blocks, index % blocks * plan->block_rows);
        if (!weigh(job, &at, weights) ||
            !multiply(job, scores_in(weights, &at), by_key(job, job->in[VALUE], &at),
                      by_query(job, job->y, &at), false))
            return false;
    }
    return weights;
}

static bool differentiate_block(const attention_job *job, const block *at, char *weights,
                                char *slopes)
{
    tu_tensor *const *out = job->gradients;
    const sized_matrix dy = by_query(job, job->y, at);
    const sized_matrix dscores = scores_in(slopes, at);
    if (!weigh(job, at, weights) ||
        !multiply(job, dy, transposed(by_key(job, job->in[VALUE], at)), dscores, false))
        return false;
    const tu_layer_functions *kernels = tu_layer_functions_for(job->y->dtype);
    for (int64_t row = 0; row < at->rows; row++) {
        const size_t offset = (size_t)(row * at->keys) * job->y->item_size;
        kernels->softmax_gradient(weights + offset, slopes + offset,
                                  row_of(job, out[BIAS], at->head, at->first + row),
                                  job->plan->scale, at->keys);
    }
    return (!out[QUERY] || multiply(job, dscores, by_key(job, job->in[KEY], at),
                                    by_query(job, out[QUERY], at), false)) &&
           (!out[KEY] || multiply(job, transposed(dscores), by_query(job, job->in[QUERY], at),
                                  by_key(job, out[KEY], at), true)) &&
           (!out[VALUE] || multiply(job, transposed(scores_in(weights, at)), dy,
                                    by_key(job, out[VALUE], at), true));
}

/* A task has whole heads, since their blocks add to the same gradients. */
static bool differentiate(void *context, tu_range heads)
{
    const attention_job *job = context;
    char *weights = room_for_scores(job);
    char *slopes = room_for_scores(job);
    if (!weights || !slopes)
        return false;
    for (int64_t head = heads.begin; head < heads.end; head++) {
        for (int64_t first = 0; first < job->plan->queries; first += job->plan->block_rows) {
            const block at = block_at(job->plan, head, first);
            if (!differentiate_block(job, &at, weights, slopes))
                return false;
        }
    }
    return true;
}

static int64_t blocks_per_task(const attention_job *job)
{
    const double work = (double)(job->plan->block_rows * job->plan->keys) *
                        (double)(from_end(job->in[KEY], 1) + from_end(job->in[VALUE], 1));
    return 1 + (int64_t)(WORK_PER_TASK / work);
}

static tu_tensor *new_for_heads(const attention_plan *plan, tu_dtype dtype, int64_t rows,
                                int64_t columns, bool is_zeroed)
{
    tu_shape shape = plan->heads;
    shape.dim[shape.rank++] = rows;
    shape.dim[shape.rank++] = columns;
    return (is_zeroed ? tu_tensor_zeros : tu_tensor_new)(dtype, &shape);
}

static bool is_void(const attention_job *job)
{
    return job->y->count == 0 || job->plan->keys == 0;
}

static bool attention_backward(const tu_backward *step, tu_tensor **dx)
{
    const attention_plan *plan = step->saved;
    attention_job job = {plan, step->inputs, step->dy};
    if (is_void(&job))
        return true;
    for (int i = 0; i < OPERANDS; i++) {
        const int64_t rows = i == KEY || i == VALUE ? plan->keys : plan->queries;
        if (step->wanted[i] && !(job.gradients[i] = new_for_heads(
                                     plan, job.y->dtype, rows, from_end(job.in[i], 1), i != QUERY)))
            return false;
    }
    if (!tu_parallel_ranges(head_count(plan), blocks_per_task(&job), differentiate, &job))
        return false;
    for (int i = 0; i < OPERANDS; i++) {
        if (step->wanted[i] && !(dx[i] = tu_sum_to(job.gradients[i], &job.in[i]->shape)))
            return false;
    }
    return true;
}

static bool check_operands(tu_tensor *const *in)
{
    for (int i = QUERY; i <= VALUE; i++) {
        if (!in[i] || !tu_check_real(in[i], "each of query, key and value"))
            return false;
    }
    if (in[QUERY]->shape.rank < 2 || in[KEY]->shape.rank < 2 || in[VALUE]->shape.rank < 2 ||
        from_end(in[QUERY], 1) != from_end(in[KEY], 1) || from_end(in[KEY], 1) == 0 ||
        from_end(in[KEY], 2) != from_end(in[VALUE], 2))
        return tu_fail("query, key and value must be (..., L, E), (..., S, E) and (..., S, V) with "
                       "E above 0, not %s, %s and %s",
                       TU_SHAPE_TEXT(&in[QUERY]->shape), TU_SHAPE_TEXT(&in[KEY]->shape),
                       TU_SHAPE_TEXT(&in[VALUE]->shape));
    return true;
}

/* What a mask adds to the scores, with a column for each key. */
static tu_tensor *bias_of(tu_tensor *mask, const attention_plan *plan, tu_dtype dtype)
{
    if (mask->dtype != TU_BOOL && !tu_is_float(mask->dtype))
        return tu_fail_null("the mask must be bool or floats, not %s; try mask != 0",
                            tu_dtype_name(mask->dtype));
    if ((from_end(mask, 1) != 1 && from_end(mask, 1) != plan->keys) ||
        (from_end(mask, 2) != 1 && from_end(mask, 2) != plan->queries))
        return tu_fail_null("a mask of shape %s does not fit scores of %s",
                            TU_SHAPE_TEXT(&mask->shape),
                            TU_SHAPE_TEXT(TU_SHAPE(plan->queries, plan->keys)));
    tu_term *bias = tu_term_of(mask);
    if (mask->dtype == TU_BOOL)
        bias = TU_APPLY(TU_EW_WHERE, bias, tu_term_real(0), tu_term_real(-INFINITY));
    tu_shape shape = mask->shape.rank > 0 ? mask->shape : *TU_SHAPE(1);
    shape.dim[shape.rank - 1] = plan->keys;
    return tu_broadcast_to(tu_term_value_as(bias, dtype), &shape);
}

static bool gather_heads(attention_plan *plan, tu_tensor *const *in)
{
    for (int i = 0; i < OPERANDS && in[i]; i++) {
        tu_shape own = in[i]->shape;
        own.rank = (int)tu_max(own.rank - 2, 0);
        if (!tu_shape_broadcast(&plan->heads, &own, &plan->heads))
            return tu_fail_in("the axes before the last two");
    }
    return true;
}

static int64_t even_block_rows(int64_t queries, int64_t keys)
{
    const int64_t most = tu_clamp(BLOCK_SCORES / tu_max(keys, 1), FEWEST_ROWS, MOST_ROWS);
    return queries <= most ? queries : tu_ceil_div(queries, tu_ceil_div(queries, most));
}

tu_tensor *tu_attention(tu_tensor *query, tu_tensor *key, tu_tensor *value,
                        const tu_attention_options *options)
{
    tu_tensor *in[OPERANDS] = {query, key, value};
    if (!check_operands(in))
        return NULL;
    const tu_dtype dtype = tu_compute_dtype(query->dtype);
    attention_plan plan = {.queries = from_end(query, 2),
                           .keys = from_end(key, 2),
                           .block_rows = even_block_rows(from_end(query, 2), from_end(key, 2)),
                           .scale = options->scale ? *options->scale
                                                   : 1 / sqrt((double)from_end(key, 1)),
                           .is_causal = options->is_causal};
    for (int i = QUERY; i <= VALUE; i++) {
        if (!(in[i] = tu_convert(in[i], dtype)))
            return NULL;
    }
    if ((options->mask && !(in[BIAS] = bias_of(options->mask, &plan, dtype))) ||
        !gather_heads(&plan, in))
        return NULL;
    attention_job job = {
        &plan, in, new_for_heads(&plan, dtype, plan.queries, from_end(value, 1), plan.keys == 0)};
    if (!job.y ||
        (!is_void(&job) &&
         !tu_parallel_ranges(head_count(&plan) * tu_ceil_div(plan.queries, plan.block_rows),
                             blocks_per_task(&job), attend, &job)))
        return NULL;
    tu_tensor *y = tu_tape_record(
        job.y, &(tu_operation){"attention", attention_backward, in, OPERANDS, TU_SAVED(plan)});
    return tu_convert(y, tu_result_dtype(query->dtype));
}
