#include "op/array/take.h"

#include <inttypes.h>
#include <string.h>

#include "core/tape.h"
#include "core/text.h"
#include "core/threads.h"
#include "op/array/along.h"
#include "op/array/term.h"
#include "op/cast.h"

enum { BYTES_PER_TASK = 1 << 17 };

static void *refuse_index(const tu_tensor *indices, int64_t at, int64_t length)
{
    const int64_t index = ((const int64_t *)indices->data)[at];
    const char *place = indices->shape.rank > 0
                            ? tu_sprintf(" at %s", tu_index_format(&indices->shape, at).text)
                            : "";
    if (!place)
        return NULL;
    if (length == INT64_MAX)
        return tu_fail_null("the index %" PRId64 "%s is out of range", index, place);
    return tu_fail_null("the index %" PRId64 "%s is out of range for a length of %" PRId64, index,
                        place, length);
}

tu_tensor *tu_positions(tu_tensor *indices, int64_t length, tu_negative_index negative,
                        const int64_t *ignored)
{
    const tu_tensor *whole = tu_convert_exactly(tu_tape_detach(indices), TU_I64);
    tu_tensor *positions = whole ? tu_tensor_like(whole, &whole->shape) : NULL;
    for (int64_t i = 0; positions && i < whole->count; i++) {
        const int64_t index = ((const int64_t *)whole->data)[i];
        const int64_t position =
            index < 0 && negative == TU_NEGATIVE_FROM_END ? index + length : index;
        const bool is_dropped =
            (ignored && index == *ignored) || (index < 0 && negative == TU_NEGATIVE_NOWHERE);
        if (!is_dropped && (position < 0 || position >= length))
            return refuse_index(whole, i, length);
        ((int64_t *)positions->data)[i] = is_dropped ? TU_NOWHERE : position;
    }
    return positions;
}

tu_tensor *tu_positions_along(int rank, int axis, int64_t length)
{
    tu_shape shape = {rank, {0}};
    for (int i = 0; i < rank; i++)
        shape.dim[i] = i == axis ? length : 1;
    tu_tensor *positions = tu_tensor_new(TU_I64, &shape);
    for (int64_t i = 0; positions && i < length; i++)
        ((int64_t *)positions->data)[i] = i;
    return positions;
}

tu_tensor *tu_positions_flat(tu_tensor *const *positions, const int64_t *lengths, int count)
{
    tu_term *flat = tu_term_of(positions[0]);
    for (int i = 1; i < count; i++)
        flat = TU_APPLY(TU_EW_ADD, TU_APPLY(TU_EW_MULTIPLY, flat, tu_term_integer(lengths[i])),
                        tu_term_of(positions[i]));
    return tu_term_value(flat);
}

/* Between a whole tensor, as tu_shape_around sees it, and the rows chosen from its middle axis. */
typedef struct {
    tu_tensor *whole;
    tu_tensor *chosen;
    const tu_tensor *positions;
    tu_shape around;
} transfer;

typedef struct {
    int begin;
    int end;
} axis_span;

static bool taken_shape(const tu_shape *whole, const tu_shape *positions, axis_span axes,
                        tu_shape *shape)
{
    *shape = *whole;
    for (int axis = axes.begin; axis < axes.end; axis++)
        tu_shape_remove(shape, axes.begin);
    for (int axis = 0; axis < positions->rank; axis++) {
        if (!tu_shape_insert(shape, axes.begin + axis, positions->dim[axis]))
            return false;
    }
    return true;
}

/* Inlined with a constant size, each copy becomes one move. */
static inline void copy_rows(const transfer *job, tu_range rows, size_t size)
{
    const int64_t *positions = job->positions->data;
    const int64_t count = job->positions->count;
    const size_t plane_size = (size_t)job->around.dim[1] * size;
    const char *plane = (const char *)job->whole->data + (size_t)(rows.begin / count) * plane_size;
    char *to = (char *)job->chosen->data + (size_t)rows.begin * size;
    for (int64_t row = rows.begin, i = row % count; row < rows.end; row++, to += size) {
        if (positions[i] == TU_NOWHERE)
            memset(to, 0, size);
        else
            memcpy(to, plane + (size_t)positions[i] * size, size);
        if (++i == count) {
            i = 0;
            plane += plane_size;
        }
    }
}

static bool take_rows(void *context, tu_range rows)
{
    const transfer *job = context;
    const size_t size = (size_t)job->around.dim[2] * job->whole->item_size;
    if (size == 4)
        copy_rows(job, rows, 4);
    else if (size == 8)
        copy_rows(job, rows, 8);
    else
        copy_rows(job, rows, size);
    return true;
}

static bool take_backward(const tu_backward *step, tu_tensor **dx)
{
    const axis_span *axes = step->saved;
    dx[0] =
        tu_scatter_add(step->dy, step->inputs[1], &step->inputs[0]->shape, axes->begin, axes->end);
    return dx[0];
}

tu_tensor *tu_take(tu_tensor *x, tu_tensor *positions, int begin, int end)
{
    const axis_span axes = {begin, end};
    tu_shape shape;
    if (!x || !positions || !taken_shape(&x->shape, &positions->shape, axes, &shape))
        return NULL;
    transfer job = {x, tu_tensor_like(x, &shape), positions,
                    tu_shape_around(&x->shape, begin, end)};
    if (job.chosen && job.chosen->count > 0)
        tu_parallel_ranges(job.around.dim[0] * positions->count,
                           tu_ceil_div(BYTES_PER_TASK, job.around.dim[2] * (int64_t)x->item_size),
                           take_rows, &job);
    return tu_tape_record(job.chosen, &(tu_operation){"take", take_backward,
                                                      TU_INPUTS(x, positions), TU_SAVED(axes)});
}

/* `add` puts the value into the total, and is false if that overflows. */
#define ADD_PLANES(name, Total, Value, add)                                                        \
    static bool name(void *context, tu_range planes)                                               \
    {                                                                                              \
        const transfer *job = context;                                                             \
        const int64_t *positions = job->positions->data;                                           \
        const int64_t count = job->positions->count;                                               \
        const int64_t width = job->around.dim[2] << tu_is_complex(job->whole->dtype);              \
        for (int64_t p = planes.begin; p < planes.end; p++) {                                      \
            Total *plane = (Total *)job->whole->data + p * job->around.dim[1] * width;             \
            const Value *values = (const Value *)job->chosen->data + p * count * width;            \
            for (int64_t r = 0; r < count; r++, values += width) {                                 \
                for (int64_t i = 0; positions[r] != TU_NOWHERE && i < width; i++) {                \
                    Total *total = &plane[positions[r] * width + i];                               \
                    if (!(add))                                                                    \
                        return tu_fail("a total overflows i64");                                   \
                }                                                                                  \
            }                                                                                      \
        }                                                                                          \
        return true;                                                                               \
    }

ADD_PLANES(add_integers, int64_t, int64_t, !__builtin_add_overflow(*total, values[i], total))
ADD_PLANES(add_floats, double, float, (*total += values[i], true))
ADD_PLANES(add_doubles, double, double, (*total += values[i], true))

static bool scatter_backward(const tu_backward *step, tu_tensor **dx)
{
    const axis_span *axes = step->saved;
    dx[0] = tu_take(step->dy, step->inputs[1], axes->begin, axes->end);
    return dx[0];
}

tu_tensor *tu_scatter_add(tu_tensor *updates, tu_tensor *positions, const tu_shape *shape,
                          int begin, int end)
{
    const axis_span axes = {begin, end};
    tu_shape expected;
    if (!updates || !positions || !taken_shape(shape, &positions->shape, axes, &expected))
        return NULL;
    if (!tu_shape_equal(&updates->shape, &expected))
        return tu_fail_null("the indices call for values of shape %s, not %s",
                            TU_SHAPE_TEXT(&expected), TU_SHAPE_TEXT(&updates->shape));
    const tu_dtype dtype = tu_is_inexact(updates->dtype) ? updates->dtype : TU_I64;
    const tu_dtype work = tu_work_dtype(dtype);
    const tu_dtype wide = tu_is_complex(work) ? TU_C128 : work == TU_I64 ? TU_I64 : TU_F64;
    transfer job = {tu_tensor_zeros(wide, shape), tu_convert(tu_tape_detach(updates), work),
                    positions};
    if (!job.whole || !job.chosen)
        return NULL;
    job.around = tu_shape_around(shape, begin, end);
    tu_range_task *add = tu_real_dtype(work) == TU_F32 ? add_floats : add_doubles;
    const int64_t size = (int64_t)tu_tensor_size(job.chosen);
    if (size > 0 && !tu_parallel_ranges(job.around.dim[0],
                                        tu_ceil_div(BYTES_PER_TASK, size / job.around.dim[0]),
                                        work == TU_I64 ? add_integers : add, &job))
        return NULL;
    return tu_tape_record(tu_convert(job.whole, dtype),
                          &(tu_operation){"scatter", scatter_backward,
                                          TU_INPUTS(updates, positions), TU_SAVED(axes)});
}
