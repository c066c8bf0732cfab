#include "op/array/along.h"

#include "core/tape.h"
#include "core/threads.h"
#include "op/array/blocks.h"
#include "op/array/fold.h"
#include "op/array/notation.h"
#include "op/array/reduce.h"
#include "op/cast.h"
#include "op/layout.h"

/* The tensors of a job are seen as tu_shape_around gives them, and tasks take whole planes. */
enum { MIDDLE_AXIS = 1 << 1, ELEMENTS_PER_TASK = 1 << 16, BAND = 1024 };

typedef struct {
    tu_tensor *in;
    tu_tensor *dy;
    tu_tensor *out;
    bool variant;
} plane_job;

static bool run_on_planes(plane_job job, int axis, tu_range_task *task)
{
    if (!job.in || !job.out)
        return false;
    const tu_shape shape = tu_shape_around(&job.in->shape, axis, axis + 1);
    const tu_shape out_shape = tu_shape_around(&job.out->shape, axis, axis + 1);
    const plane_job given = job;
    job.in = tu_tensor_view(given.in, 0, &shape);
    job.dy = tu_tensor_view(given.dy, 0, &shape);
    job.out = tu_tensor_view(given.out, 0, &out_shape);
    if (!job.in || !job.out || (given.dy && !job.dy))
        return false;
    return job.in->count == 0 ||
           tu_parallel_ranges(shape.dim[0],
                              tu_ceil_div(ELEMENTS_PER_TASK, shape.dim[1] * shape.dim[2]), task,
                              &job);
}

static tu_term *planes(const tu_tensor *tensor, tu_range range)
{
    return tu_term_cast(tu_term_of(tu_tensor_rows(tensor, range)), tu_compute_dtype(tensor->dtype));
}

static bool softmax_planes(void *context, tu_range range)
{
    const plane_job *job = context;
    tu_term *x = planes(job->in, range);
    tu_term *shifted =
        TU_APPLY(TU_EW_SUBTRACT, x, tu_term_of(tu_term_fold(TU_FOLD_MAX, x, MIDDLE_AXIS)));
    tu_term *weights = TU_APPLY(TU_EW_EXP, shifted);
    if (!tu_term_value(job->variant ? shifted : weights))
        return false;
    tu_term *total = tu_term_of(tu_sum(weights, MIDDLE_AXIS));
    return tu_term_store(job->variant ? TU_NOTATION("a - log(b)", shifted, total)
                                      : TU_APPLY(TU_EW_DIVIDE, weights, total),
                         tu_tensor_rows(job->out, range));
}

static bool softmax_gradient_planes(void *context, tu_range range)
{
    const plane_job *job = context;
    tu_symbols symbols = {.y = planes(job->in, range), .g = planes(job->dy, range)};
    symbols.a =
        tu_term_of(tu_sum(tu_notation(job->variant ? "g" : "g * y", &symbols), MIDDLE_AXIS));
    return tu_term_store(tu_notation(job->variant ? "g - exp(y) * a" : "y * (g - a)", &symbols),
                         tu_tensor_rows(job->out, range));
}

typedef struct {
    int axis;
    bool as_logarithm;
} softmax_call;

static bool softmax_backward(const tu_backward *step, tu_tensor **dx)
{
    const softmax_call *call = step->saved;
    dx[0] = tu_tensor_like(step->dy, &step->dy->shape);
    return run_on_planes((plane_job){step->output, step->dy, dx[0], call->as_logarithm}, call->axis,
                         softmax_gradient_planes);
}

static bool is_real(const tu_tensor *x)
{
    return x && ((x->dtype != TU_TEXT && !tu_is_complex(x->dtype)) ||
                 tu_fail("it takes real numbers, not %s", tu_dtype_name(x->dtype)));
}

tu_tensor *tu_softmax(tu_tensor *x, int axis, bool as_logarithm)
{
    tu_tensor *y = is_real(x) ? tu_tensor_new(tu_result_dtype(x->dtype), &x->shape) : NULL;
    if (!run_on_planes((plane_job){x, NULL, y, as_logarithm}, axis, softmax_planes))
        return NULL;
    const softmax_call call = {axis, as_logarithm};
    return tu_tape_record(
        y, &(tu_operation){"softmax", softmax_backward, TU_INPUTS(x), TU_SAVED(call)});
}

static bool accumulate_integers(void *context, tu_range range)
{
    const plane_job *job = context;
    const int64_t width = job->in->shape.dim[2];
    const int64_t plane = job->in->shape.dim[1] * width;
    for (int64_t p = range.begin; p < range.end; p++) {
        const int64_t *in = (const int64_t *)job->in->data + p * plane;
        int64_t *out = (int64_t *)job->out->data + p * plane;
        for (int64_t i = 0; i < plane; i++) {
            if (__builtin_add_overflow(in[i], i < width ? 0 : out[i - width], &out[i]))
                return tu_fail("the total overflows i64");
        }
    }
    return true;
}

/* Totals are kept in double precision, for a band of columns at a time. A complex number is two
 * columns. */
#define ACCUMULATE(name, T)                                                                        \
    static inline void name##_band(T *out, const T *in, int64_t height, int64_t width,             \
                                   int64_t band)                                                   \
    {                                                                                              \
        double totals[BAND];                                                                       \
        for (int64_t row = 0; row < height; row++) {                                               \
            for (int64_t i = 0; i < band; i++) {                                                   \
                totals[i] = in[row * width + i] + (row > 0 ? totals[i] : -0.0);                    \
                out[row * width + i] = (T)totals[i];                                               \
            }                                                                                      \
        }                                                                                          \
    }                                                                                              \
    static bool name(void *context, tu_range range)                                                \
    {                                                                                              \
        const plane_job *job = context;                                                            \
        const int64_t height = job->in->shape.dim[1];                                              \
        const int64_t width = job->in->shape.dim[2] << tu_is_complex(job->in->dtype);              \
        for (int64_t p = range.begin; p < range.end; p++) {                                        \
            const T *in = (const T *)job->in->data + p * height * width;                           \
            T *out = (T *)job->out->data + p * height * width;                                     \
            double total = -0.0;                                                                   \
            for (int64_t i = 0; width == 1 && i < height; i++) {                                   \
                total += in[i];                                                                    \
                out[i] = (T)total;                                                                 \
            }                                                                                      \
            for (int64_t i = 0; width > 1 && i < width; i += BAND)                                 \
                name##_band(out + i, in + i, height, width, tu_min(BAND, width - i));              \
        }                                                                                          \
        return true;                                                                               \
    }

ACCUMULATE(accumulate_floats, float)
ACCUMULATE(accumulate_doubles, double)

static bool cumsum_backward(const tu_backward *step, tu_tensor **dx)
{
    const int axis = *(const int *)step->saved;
    dx[0] = tu_flip(tu_cumsum(tu_flip(step->dy, 1U << axis), axis), 1U << axis);
    return dx[0];
}

tu_tensor *tu_cumsum(tu_tensor *x, int axis)
{
    if (!x)
        return NULL;
    const tu_dtype dtype = tu_is_inexact(x->dtype) ? x->dtype : TU_I64;
    tu_tensor *in = tu_convert(tu_tape_detach(x), tu_work_dtype(dtype));
    tu_tensor *y = tu_tensor_like(in, &x->shape);
    tu_range_task *task =
        tu_real_dtype(tu_work_dtype(dtype)) == TU_F32 ? accumulate_floats : accumulate_doubles;
    if (!run_on_planes((plane_job){in, NULL, y}, axis,
                       dtype == TU_I64 ? accumulate_integers : task))
        return NULL;
    return tu_tape_record(tu_convert(y, dtype),
                          &(tu_operation){"cumsum", cumsum_backward, TU_INPUTS(x), TU_SAVED(axis)});
}

static bool find_in_planes(void *context, tu_range range)
{
    const plane_job *job = context;
    tu_tensor *x =
        tu_term_value_as(tu_term_of(tu_tensor_rows(job->in, range)), tu_work_dtype(job->in->dtype));
    const tu_tensor *best =
        tu_term_fold(job->variant ? TU_FOLD_MAX : TU_FOLD_MIN, tu_term_of(x), MIDDLE_AXIS);
    if (!best)
        return false;
    const int64_t *sides = x->shape.dim;
    tu_fold_kernel()->find[x->dtype]((int64_t *)job->out->data + range.begin * sides[2], best->data,
                                     x->data, sides[0], sides[1], sides[2]);
    return true;
}

tu_tensor *tu_find_extreme(tu_tensor *x, int axis, bool greatest)
{
    if (!is_real(x))
        return NULL;
    if (x->shape.dim[axis] == 0)
        return tu_fail_null("an empty axis of %s has no least or greatest element",
                            TU_SHAPE_TEXT(&x->shape));
    const tu_shape shape = tu_shape_folded(&x->shape, 1U << axis);
    tu_tensor *found = tu_tensor_new(TU_I64, &shape);
    return run_on_planes((plane_job){x, NULL, found, greatest}, axis, find_in_planes) ? found
                                                                                      : NULL;
}
