#include "op/sparse/product.h"

#include "core/tape.h"
#include "core/threads.h"
#include "op/array/take.h"
#include "op/array/term.h"
#include "op/cast.h"

enum { PRODUCTS_PER_TASK = 1 << 16, PREFETCHED = 16 };

typedef struct {
    int64_t row;
    int64_t column;
} place;

/* left = values @ right, for a sparse matrix and dense ones of `width` columns. */
typedef struct {
    const place *places;
    int64_t count;
    int64_t width;
    void *values;
    void *left;
    const void *right;
} product;

/* Moves on to where a row starts, so that each is summed by one task, and in one order. */
static int64_t row_start(const product *job, int64_t entry, int64_t limit)
{
    while (entry > 0 && entry < limit && job->places[entry].row == job->places[entry - 1].row)
        entry++;
    return entry;
}

/* A strip of a row stays in registers while the row's entries pass. */
#define ADD_STRIPS(number, LANES)                                                                  \
    for (; first + (LANES) <= width; first += (LANES)) {                                           \
        number sums[LANES] = {0};                                                                  \
        for (int64_t i = begin; i < end; i++) {                                                    \
            const int64_t later = tu_min(i + PREFETCHED, job->count - 1);                          \
            __builtin_prefetch(right + job->places[later].column * width + first);                 \
            const number *from = right + job->places[i].column * width + first;                    \
            _Pragma("GCC unroll 16") for (int k = 0; k < (LANES); k++) sums[k] +=                  \
                values[i] * from[k];                                                               \
        }                                                                                          \
        for (int k = 0; k < (LANES); k++)                                                          \
            ((number *)job->left)[job->places[begin].row * width + first + k] = sums[k];           \
    }

#define DEFINE_MULTIPLY(name, number)                                                              \
    static bool name(void *context, tu_range entries)                                              \
    {                                                                                              \
        const product *job = context;                                                              \
        const number *values = job->values;                                                        \
        const number *right = job->right;                                                          \
        const int64_t width = job->width;                                                          \
        for (int64_t begin = row_start(job, entries.begin, entries.end); begin < entries.end;) {   \
            const int64_t end = row_start(job, begin + 1, job->count);                             \
            int64_t first = 0;                                                                     \
            ADD_STRIPS(number, 16)                                                                 \
            ADD_STRIPS(number, 4)                                                                  \
            ADD_STRIPS(number, 1)                                                                  \
            begin = end;                                                                           \
        }                                                                                          \
        return true;                                                                               \
    }

/* Each value becomes the dot product of its row on the left and its column's on the right. */
#define DEFINE_SAMPLE(name, number)                                                                \
    static bool name(void *context, tu_range entries)                                              \
    {                                                                                              \
        const product *job = context;                                                              \
        for (int64_t i = entries.begin; i < entries.end; i++) {                                    \
            const number *a = (const number *)job->left + job->places[i].row * job->width;         \
            const number *b = (const number *)job->right + job->places[i].column * job->width;     \
            number sum = 0;                                                                        \
            for (int64_t k = 0; k < job->width; k++)                                               \
                sum += a[k] * b[k];                                                                \
            ((number *)job->values)[i] = sum;                                                      \
        }                                                                                          \
        return true;                                                                               \
    }

// NOLINTBEGIN(bugprone-macro-parentheses)
DEFINE_MULTIPLY(multiply_f32, float)
DEFINE_MULTIPLY(multiply_f64, double)
DEFINE_MULTIPLY(multiply_c64, float _Complex)
DEFINE_MULTIPLY(multiply_c128, double _Complex)
DEFINE_SAMPLE(sample_f32, float)
DEFINE_SAMPLE(sample_f64, double)
DEFINE_SAMPLE(sample_c64, float _Complex)
DEFINE_SAMPLE(sample_c128, double _Complex)
// NOLINTEND(bugprone-macro-parentheses)

static bool multiply_i64(void *context, tu_range entries)
{
    const product *job = context;
    const int64_t begin = row_start(job, entries.begin, entries.end);
    const int64_t end = begin < entries.end ? row_start(job, entries.end, job->count) : begin;
    for (int64_t i = begin; i < end; i++) {
        int64_t *sums = (int64_t *)job->left + job->places[i].row * job->width;
        const int64_t *from = (const int64_t *)job->right + job->places[i].column * job->width;
        for (int64_t k = 0, term = 0; k < job->width; k++) {
            if (__builtin_mul_overflow(((const int64_t *)job->values)[i], from[k], &term) ||
                __builtin_add_overflow(sums[k], term, &sums[k]))
                return tu_fail("the product overflows i64; cast a factor to a float");
        }
    }
    return true;
}

static tu_range_task *const multiplies[] = {[TU_I64] = multiply_i64,
                                            [TU_F32] = multiply_f32,
                                            [TU_F64] = multiply_f64,
                                            [TU_C64] = multiply_c64,
                                            [TU_C128] = multiply_c128};
static tu_range_task *const samples[] = {
    [TU_F32] = sample_f32, [TU_F64] = sample_f64, [TU_C64] = sample_c64, [TU_C128] = sample_c128};

static bool run(tu_range_task *task, const tu_sparse *matrix, int64_t width, const tu_tensor *left,
                const tu_tensor *right)
{
    if (!matrix->values || !left || !right)
        return false;
    product job = {matrix->indices->data,
                   matrix->values->count,
                   width,
                   matrix->values->data,
                   left->data,
                   right->data};
    return tu_parallel_ranges(job.count, 1 + PRODUCTS_PER_TASK / (width + 1), task, &job);
}

static tu_tensor *conjugate(tu_tensor *x)
{
    return tu_is_complex(x->dtype) ? tu_term_value(TU_APPLY(TU_EW_CONJ, tu_term_of(x))) : x;
}

static int64_t width_of(const tu_tensor *w)
{
    return w->shape.rank == 2 ? w->shape.dim[1] : 1;
}

static tu_tensor *gradient_of_dense(tu_tensor *values, const tu_tensor *indices, const tu_tensor *w,
                                    const tu_tensor *dy)
{
    tu_sparse *turned =
        tu_sparse_new(conjugate(values), tu_tensor_like(indices, &indices->shape), TU_SHAPE(0, 0));
    if (!turned)
        return NULL;
    const place *from = indices->data;
    for (int64_t i = 0; i < values->count; i++)
        ((place *)turned->indices->data)[i] = (place){from[i].column, from[i].row};
    tu_tensor *dw = tu_sparse_sort(turned, 1) ? tu_tensor_zeros(w->dtype, &w->shape) : NULL;
    return run(multiplies[w->dtype], turned, width_of(w), dw, dy) ? dw : NULL;
}

static bool backward(const tu_backward *step, tu_tensor **dx)
{
    tu_tensor *values = step->inputs[0];
    tu_tensor *w = step->inputs[1];
    tu_tensor *indices = step->inputs[2];
    if (step->wanted[0]) {
        dx[0] = tu_tensor_like(values, &values->shape);
        if (!run(samples[w->dtype], &(tu_sparse){dx[0], indices}, width_of(w), step->dy,
                 conjugate(w)))
            return false;
    }
    return !step->wanted[1] || (dx[1] = gradient_of_dense(values, indices, w, step->dy));
}

/* The entries' places once the leading axes are one. With `columns`, each entry has a column of
 * its own, and that receives the one that it had. */
static tu_tensor *matrix_places(const tu_sparse *x, tu_tensor *columns)
{
    const int last = x->shape.rank - 1;
    if (last == 1 && !columns)
        return x->indices;
    const tu_tensor *rows = tu_sparse_positions(x, last);
    tu_tensor *places = rows ? tu_tensor_new(TU_I64, TU_SHAPE(rows->count, 2)) : NULL;
    for (int64_t i = 0; places && i < rows->count; i++) {
        const int64_t column = tu_sparse_index(x, i)[last];
        ((place *)places->data)[i] =
            (place){((const int64_t *)rows->data)[i], columns ? i : column};
        if (columns)
            ((int64_t *)columns->data)[i] = column;
    }
    return places;
}

static bool find_shape(const tu_shape *x, const tu_shape *w, tu_shape *result)
{
    if (x->rank == 0 || w->rank < 1 || w->rank > 2 || x->dim[x->rank - 1] != w->dim[0])
        return tu_fail("cannot multiply the sparse shape %s by %s: that must be a matrix or a "
                       "vector with a row for each position of the last axis",
                       TU_SHAPE_TEXT(x), TU_SHAPE_TEXT(w));
    *result = *x;
    result->rank--;
    return w->rank == 1 || tu_shape_insert(result, result->rank, w->dim[1]);
}

tu_tensor *tu_sparse_matmul(const tu_sparse *x, tu_tensor *w, tu_dtype work)
{
    tu_shape shape;
    if (!x || !w || !find_shape(&x->shape, &w->shape, &shape))
        return NULL;
    tu_tensor *result = tu_tensor_zeros(work, &shape);
    /* Rather than convert all of w, take the rows that are needed. */
    const bool takes_rows = w->dtype != work && x->values->count < w->shape.dim[0];
    tu_tensor *columns = takes_rows ? tu_tensor_new(TU_I64, &x->values->shape) : NULL;
    if (!result || (takes_rows && !columns))
        return NULL;
    const tu_sparse matrix = {tu_convert(x->values, work), matrix_places(x, columns)};
    w = matrix.indices ? tu_convert(takes_rows ? tu_take(w, columns, 0, 1) : w, work) : NULL;
    if (!w || !run(multiplies[work], &matrix, width_of(w), result, w))
        return NULL;
    return tu_tape_record(result, &(tu_operation){"matmul", backward,
                                                  TU_INPUTS(matrix.values, w, matrix.indices),
                                                  .is_output_unread = true});
}
