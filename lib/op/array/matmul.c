#include "op/array/matmul.h"

#include <complex.h>
#include <string.h>

#include "core/loop.h"
#include "core/tape.h"
#include "core/threads.h"
#include "op/array/product.h"
#include "op/array/term.h"
#include "op/layout.h"

/* Work counts multiplications. Each tile packs its operands anew, so a product is cut into many
 * only while they stay large. Tiny products and jobs are not worth a kernel. */
enum {
    WORK_PER_TASK = 1 << 19,
    FEW_TASKS = 4,
    MANY_TASKS = 64,
    SHORT_SIDE = 32,
    LONG_SIDE = 512,
    TINY_PRODUCT = 128,
    TINY_JOB = 1 << 14,
};

typedef struct {
    tu_product whole; /* The first of the batch. */
    tu_loop batch;    /* Steps from one product's a, b and c to the next's. */
    int64_t tile_rows;
    int64_t tile_columns;
    int64_t tiles_across;
    int64_t tiles;
    int64_t products;
    int64_t products_per_task;
    bool (*multiply)(const tu_product *product); /* NULL for the vector kernels. */
} matmul_job;

static int64_t offset_in(const tu_matrix *matrix, int64_t row, int64_t column)
{
    return matrix->transposed ? column * matrix->row_stride + row
                              : row * matrix->row_stride + column;
}

#define MULTIPLY_PLAINLY(name, T)                                                                  \
    static bool name(const tu_product *p)                                                          \
    {                                                                                              \
        const int64_t a_step = offset_in(&p->a, 0, 1);                                             \
        const int64_t b_step = offset_in(&p->b, 1, 0);                                             \
        for (int64_t row = 0; row < p->rows; row++) {                                              \
            const T *as = (const T *)p->a.data + offset_in(&p->a, row, 0);                         \
            for (int64_t column = 0; column < p->columns; column++) {                              \
                const T *bs = (const T *)p->b.data + offset_in(&p->b, 0, column);                  \
                T sum = 0;                                                                         \
                for (int64_t k = 0; k < p->depth; k++)                                             \
                    sum += as[k * a_step] * bs[k * b_step];                                        \
                ((T *)p->c)[row * p->c_row_stride + column] = sum;                                 \
            }                                                                                      \
        }                                                                                          \
        return true;                                                                               \
    }

MULTIPLY_PLAINLY(multiply_f32, float)
MULTIPLY_PLAINLY(multiply_f64, double)
MULTIPLY_PLAINLY(multiply_c64, float complex)
MULTIPLY_PLAINLY(multiply_c128, double complex)

/* These may be of any size, so b is read along its rows. */
static bool multiply_i64(const tu_product *p)
{
    const int64_t b_step = offset_in(&p->b, 0, 1);
    for (int64_t row = 0; row < p->rows; row++) {
        int64_t *sums = (int64_t *)p->c + row * p->c_row_stride;
        memset(sums, 0, (size_t)p->columns * sizeof *sums);
        for (int64_t k = 0; k < p->depth; k++) {
            const int64_t a = ((const int64_t *)p->a.data)[offset_in(&p->a, row, k)];
            const int64_t *bs = (const int64_t *)p->b.data + offset_in(&p->b, k, 0);
            for (int64_t column = 0, term = 0; column < p->columns; column++) {
                if (__builtin_mul_overflow(a, bs[column * b_step], &term) ||
                    __builtin_add_overflow(sums[column], term, &sums[column]))
                    return tu_fail("the product overflows i64");
            }
        }
    }
    return true;
}

typedef struct {
    const matmul_job *job;
    int64_t row;
    int64_t column;
    const tu_multiplier *multiplier;
} tile;

static bool multiply_run(void *context, const tu_run *run)
{
    const tile *at = context;
    const matmul_job *job = at->job;
    tu_product p = job->whole;
    const int64_t size = (int64_t)tu_dtype_size(p.dtype);
    p.rows = tu_min(job->tile_rows, p.rows - at->row);
    p.columns = tu_min(job->tile_columns, p.columns - at->column);
    for (int64_t i = 0; i < run->count; i++) {
        p.a.data = run->at[0] + i * run->step[0] + offset_in(&p.a, at->row, 0) * size;
        p.b.data = run->at[1] + i * run->step[1] + offset_in(&p.b, 0, at->column) * size;
        p.c = run->at[2] + i * run->step[2] + (at->row * p.c_row_stride + at->column) * size;
        if (at->multiplier)
            tu_multiply_with(at->multiplier, &p);
        else if (!job->multiply(&p))
            return false;
    }
    return true;
}

static bool multiply_task(void *context, int64_t index)
{
    const matmul_job *job = context;
    const int64_t number = index % job->tiles;
    const int64_t first = index / job->tiles * job->products_per_task;
    tile at = {job, number / job->tiles_across * job->tile_rows,
               number % job->tiles_across * job->tile_columns};
    tu_product largest = job->whole;
    largest.rows = job->tile_rows;
    largest.columns = job->tile_columns;
    if (!job->multiply && !(at.multiplier = tu_multiplier_new(&largest)))
        return false;
    return tu_loop_run_range(
        &job->batch, (tu_range){first, tu_min(first + job->products_per_task, job->products)},
        multiply_run, &at);
}

static void choose_method(matmul_job *job, double work)
{
    static bool (*const plain[])(const tu_product *) = {[TU_I64] = multiply_i64,
                                                        [TU_F32] = multiply_f32,
                                                        [TU_F64] = multiply_f64,
                                                        [TU_C64] = multiply_c64,
                                                        [TU_C128] = multiply_c128};
    const tu_product *p = &job->whole;
    const double all_work = work * (double)job->products;
    const bool is_tiny = work <= TINY_PRODUCT || (all_work <= TINY_JOB && p->depth <= TINY_PRODUCT);
    if (is_tiny || p->dtype == TU_I64)
        job->multiply = plain[p->dtype];
}

static void divide_work(matmul_job *job)
{
    const tu_product *p = &job->whole;
    double work = (double)p->rows * (double)p->columns * (double)p->depth;
    choose_method(job, work);
    job->products_per_task = 1 + (int64_t)(WORK_PER_TASK / (work + TINY_PRODUCT));
    job->tile_rows = p->rows;
    job->tile_columns = p->columns;
    for (int64_t tasks = job->products; tasks < MANY_TASKS && work >= 2 * WORK_PER_TASK;
         tasks *= 2) {
        int64_t *side = job->tile_rows >= job->tile_columns ? &job->tile_rows : &job->tile_columns;
        if (*side < 2 * (tasks < FEW_TASKS ? SHORT_SIDE : LONG_SIDE))
            break;
        *side = tu_round_up(tu_ceil_div(*side, 2), 16);
        work /= 2;
    }
    job->tiles_across = tu_ceil_div(p->columns, job->tile_columns);
    job->tiles = job->tiles_across * tu_ceil_div(p->rows, job->tile_rows);
}

static int64_t side(tu_factor f, bool is_columns)
{
    return f.tensor->shape.dim[f.tensor->shape.rank - 2 + (is_columns != f.transposed)];
}

static tu_shape batch_shape(const tu_tensor *matrices)
{
    tu_shape shape = matrices->shape;
    shape.rank -= 2;
    return shape;
}

/* To the loop, each matrix is one element. */
static bool add_matrices(tu_loop *loop, const tu_tensor *matrices)
{
    const tu_shape *shape = &matrices->shape;
    const size_t size = (size_t)tu_shape_product(shape, shape->rank - 2, shape->rank);
    return tu_loop_add(loop, &(tu_tensor){.item_size = size * matrices->item_size,
                                          .shape = batch_shape(matrices),
                                          .data = matrices->data});
}

static tu_tensor *multiply(tu_factor a, tu_factor b)
{
    if (!a.tensor || !b.tensor)
        return NULL;
    matmul_job job = {.whole = {a.tensor->dtype,
                                side(a, false),
                                side(b, true),
                                side(a, true),
                                {NULL, side(a, !a.transposed), a.transposed},
                                {NULL, side(b, !b.transposed), b.transposed},
                                .c_row_stride = side(b, true)},
                      .batch = {.shape = batch_shape(a.tensor)}};
    const tu_shape others = batch_shape(b.tensor);
    if (!tu_shape_broadcast(&job.batch.shape, &others, &job.batch.shape))
        return NULL;
    tu_shape shape = job.batch.shape;
    shape.dim[shape.rank++] = job.whole.rows;
    shape.dim[shape.rank++] = job.whole.columns;
    if (a.tensor->count == 0 || b.tensor->count == 0)
        return tu_tensor_zeros(job.whole.dtype, &shape);
    tu_tensor *c = tu_tensor_new(job.whole.dtype, &shape);
    if (!c || !add_matrices(&job.batch, a.tensor) || !add_matrices(&job.batch, b.tensor) ||
        !add_matrices(&job.batch, c))
        return NULL;
    job.products = tu_shape_product(&shape, 0, shape.rank - 2);
    divide_work(&job);
    const int64_t tasks = job.tiles * tu_ceil_div(job.products, job.products_per_task);
    return tu_parallel_for(tasks, multiply_task, &job) ? c : NULL;
}

static tu_factor turned(tu_factor f)
{
    return (tu_factor){f.tensor, !f.transposed};
}

static tu_factor adjoint(tu_factor f)
{
    return (tu_factor){tu_term_value(TU_APPLY(TU_EW_CONJ, tu_term_of(f.tensor))), !f.transposed};
}

static bool matmul_backward(const tu_backward *step, tu_tensor **dx)
{
    const bool *transposed = step->saved;
    const tu_factor dy = {step->dy, false};
    for (int i = 0; i < 2; i++) {
        if (!step->wanted[i])
            continue;
        const tu_factor other = adjoint((tu_factor){step->inputs[!i], transposed[!i]});
        const tu_factor left = i ? other : dy;
        const tu_factor right = i ? dy : other;
        dx[i] =
            tu_sum_to(transposed[i] ? multiply(turned(right), turned(left)) : multiply(left, right),
                      &step->inputs[i]->shape);
        if (!dx[i])
            return false;
    }
    return true;
}

static tu_tensor *recorded_product(tu_factor a, tu_factor b)
{
    const bool transposed[] = {a.transposed, b.transposed};
    return tu_tape_record(multiply(a, b),
                          &(tu_operation){"matmul", matmul_backward, TU_INPUTS(a.tensor, b.tensor),
                                          TU_SAVED(transposed), .is_output_unread = true});
}

static tu_shape shape_as_used(tu_factor f)
{
    tu_shape shape = f.tensor->shape;
    for (int i = 0; f.transposed && i < 2; i++)
        shape.dim[shape.rank - 2 + i] = side(f, i);
    return shape;
}

tu_tensor *tu_multiply_factors(tu_factor a, tu_factor b)
{
    if (!a.tensor || !b.tensor)
        return NULL;
    const tu_shape left = shape_as_used(a);
    const tu_shape right = shape_as_used(b);
    const int last = left.rank - 1;
    if (last < 0 || right.rank == 0 || left.dim[last] != right.dim[tu_max(right.rank - 2, 0)])
        return tu_fail_null("cannot multiply the shapes %s and %s as matrices",
                            TU_SHAPE_TEXT(&left), TU_SHAPE_TEXT(&right));
    /* Against one matrix, all of a is one tall matrix. */
    const bool is_tall = right.rank <= 2 && !a.transposed;
    if (is_tall || last == 0)
        a.tensor = tu_reshape(a.tensor, TU_SHAPE(tu_shape_product(&left, 0, last), left.dim[last]));
    if (right.rank == 1)
        b.tensor = tu_reshape(b.tensor, TU_SHAPE(left.dim[last], 1));
    tu_tensor *c = recorded_product(a, b);
    if (!c)
        return NULL;
    tu_shape shape = is_tall ? left : c->shape;
    if (is_tall)
        shape.dim[last] = c->shape.dim[1];
    else if (last == 0)
        tu_shape_remove(&shape, shape.rank - 2);
    shape.rank -= right.rank == 1;
    return tu_reshape(c, &shape);
}

tu_tensor *tu_matmul(tu_tensor *a, tu_tensor *b)
{
    return tu_multiply_factors((tu_factor){a, false}, (tu_factor){b, false});
}
