/* Elimination with full pivoting finds R A C = D, a diagonal. The adjugate of A is then C adj(D) R,
 * up to the sign. That needs no inverse, so singular matrices have their gradient too. */
#include "op/array/determinant.h"

#include <math.h>
#include <string.h>

#include "core/tape.h"
#include "op/cast.h"

typedef struct {
    int64_t side;
    double *a;
    double *rows;    /* R and the transpose of C, */
    double *columns; /* or both NULL. */
    double sign;
} elimination;

static void swap_lines(double *a, double *b, int64_t count, int64_t step)
{
    for (int64_t i = 0; i < count * step; i += step) {
        const double held = a[i];
        a[i] = b[i];
        b[i] = held;
    }
}

static void add_line(double *to, const double *from, double factor, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        to[i] += factor * from[i];
}

/* Moves the largest element that is left, or a NaN, to place k of the diagonal. */
static void bring_pivot(elimination *e, int64_t k)
{
    const int64_t n = e->side;
    int64_t best = k * n + k;
    for (int64_t row = k; row < n; row++) {
        for (int64_t i = row * n + k; i < (row + 1) * n; i++)
            best = isnan(e->a[i]) || fabs(e->a[i]) > fabs(e->a[best]) ? i : best;
    }
    const int64_t row = best / n;
    const int64_t column = best % n;
    swap_lines(e->a + k * n, e->a + row * n, n, 1);
    swap_lines(e->a + k, e->a + column, n, n);
    if (e->rows) {
        swap_lines(e->rows + k * n, e->rows + row * n, n, 1);
        swap_lines(e->columns + k * n, e->columns + column * n, n, 1);
    }
    e->sign *= (row == k) == (column == k) ? 1 : -1;
}

/* Leaves D on the diagonal. Behind a pivot of 0 there are only zeros. */
static void eliminate(elimination *e)
{
    const int64_t n = e->side;
    for (int64_t k = 0; k < n; k++) {
        bring_pivot(e, k);
        const double *pivot = e->a + k * n + k;
        for (int64_t i = k + 1; i < n && *pivot != 0; i++) {
            const double factor = -e->a[i * n + k] / *pivot;
            add_line(e->a + i * n + k, pivot, factor, n - k);
            if (e->rows) {
                add_line(e->rows + i * n, e->rows + k * n, factor, n);
                add_line(e->columns + i * n, e->columns + k * n, -pivot[i - k] / *pivot, n);
            }
        }
    }
}

/* With the sign, and without the element `left_out`. The exponent is kept apart, as the large
 * pivots come first. */
static double diagonal_product(const elimination *e, int64_t left_out)
{
    double fraction = e->sign;
    long exponent = 0;
    for (int64_t k = 0; k < e->side; k++) {
        int more = 0;
        if (k != left_out)
            fraction = frexp(fraction * e->a[k * e->side + k], &more);
        exponent += more;
    }
    return scalbln(fraction, exponent);
}

static bool diagonalise(const tu_tensor *x, int64_t matrix, bool keeps_steps, elimination *e)
{
    const int64_t n = x->shape.dim[x->shape.rank - 1];
    const size_t size = (size_t)(n * n);
    *e = (elimination){n, tu_alloc(keeps_steps ? 3 * size : size, sizeof(double)), .sign = 1};
    if (!e->a)
        return false;
    memcpy(e->a, (const double *)x->data + matrix * n * n, size * sizeof(double));
    if (keeps_steps) {
        e->rows = e->a + size;
        e->columns = e->rows + size;
        for (int64_t k = 0; k < n; k++)
            e->rows[k * n + k] = e->columns[k * n + k] = 1;
    }
    eliminate(e);
    return true;
}

static bool determinant_backward(const tu_backward *step, tu_tensor **dx)
{
    dx[0] = tu_tensor_zeros(TU_F64, &step->inputs[0]->shape);
    for (int64_t matrix = 0; dx[0] && matrix < step->dy->count; matrix++) {
        TU_SCOPE;
        elimination e;
        if (!diagonalise(step->inputs[0], matrix, true, &e))
            return false;
        const int64_t n = e.side;
        double *gradient = (double *)dx[0]->data + matrix * n * n;
        for (int64_t k = 0; k < n; k++) {
            const double scale = ((const double *)step->dy->data)[matrix] * diagonal_product(&e, k);
            for (int64_t i = 0; i < n; i++)
                add_line(gradient + i * n, e.columns + k * n, scale * e.rows[k * n + i], n);
        }
    }
    return dx[0];
}

tu_tensor *tu_determinant(tu_tensor *x)
{
    if (!x)
        return NULL;
    tu_shape shape = x->shape;
    if (!tu_is_float(x->dtype) || shape.rank < 2 ||
        shape.dim[shape.rank - 1] != shape.dim[shape.rank - 2])
        return tu_fail_null("it takes square matrices of floats, not %s %s",
                            tu_dtype_name(x->dtype), TU_SHAPE_TEXT(&shape));
    shape.rank -= 2;
    tu_tensor *wide = tu_convert(x, TU_F64);
    tu_tensor *y = tu_tensor_like(wide, &shape);
    for (int64_t matrix = 0; y && matrix < y->count; matrix++) {
        TU_SCOPE;
        elimination e;
        if (!diagonalise(wide, matrix, false, &e))
            return NULL;
        ((double *)y->data)[matrix] = diagonal_product(&e, -1);
    }
    y = tu_tape_record(y, &(tu_operation){"det", determinant_backward, TU_INPUTS(wide)});
    return tu_convert(y, x->dtype);
}
