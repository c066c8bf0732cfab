#include "op/cast.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "core/loop.h"
#include "core/tape.h"
#include "core/threads.h"
#include "op/cast_value.h"

enum { BLOCK = 1024, ELEMENTS_PER_TASK = 64 * BLOCK, MOST_TABLE_CHANNELS = 4 };

/* Complex numbers go through the kernels as pairs of reals. Each function on a block
 * returns false to say that the block needs the value-by-value path. */
static bool widen_block(const tu_cast_job *job, int64_t first, int64_t count, double *values)
{
    const bool from_pairs = tu_is_complex(job->x->dtype);
    const bool to_pairs = tu_is_complex(job->y->dtype);
    const char *in = (const char *)job->x->data + (size_t)first * job->x->item_size;
    if (!tu_cast_kernel()->widen(tu_real_dtype(job->x->dtype), in, values, count << from_pairs))
        return false;
    for (int64_t i = 0; from_pairs && !to_pairs && i < count; i++) {
        if (values[2 * i + 1] != 0)
            return false;
        values[i] = values[2 * i];
    }
    for (int64_t i = count - 1; to_pairs && !from_pairs && i >= 0; i--) {
        values[2 * i] = values[i];
        values[2 * i + 1] = 0;
    }
    return true;
}

static bool scale_block(const tu_cast_job *job, int64_t first, int64_t count, double *values)
{
    if (tu_is_complex(job->x->dtype) || tu_is_complex(job->y->dtype))
        return false;
    const double multiplier = job->multiplier;
    const double divisor = job->divisor;
    for (int64_t i = 0; multiplier != 1 && i < count; i++)
        values[i] *= multiplier;
    for (int64_t i = 0; divisor != 1 && i < count; i++)
        values[i] /= divisor;
    for (int64_t i = 0; job->shift != 0 && i < count; i++)
        values[i] += job->shift;
    int64_t channel = (job->first_index + first) % job->channels;
    for (int64_t i = 0; job->mean && i < count; i++) {
        const double result = (values[i] - job->mean[channel]) / job->std[channel];
        if (fabs(result) > DBL_MAX && (multiplier != 1 || isfinite(values[i])))
            return false;
        values[i] = result;
        channel = channel + 1 == job->channels ? 0 : channel + 1;
    }
    return true;
}

/* To whole numbers, or for a float type to its own values, which narrowing then keeps. */
static void round_block(const tu_cast_job *job, int64_t first, int64_t count, double *values)
{
    const tu_cast_kernels *kernel = tu_cast_kernel();
    const tu_cast_options *options = job->options;
    const bool is_float = tu_is_float(options->to);
    double steps[BLOCK];
    double draws[BLOCK];
    if (is_float)
        kernel->count_steps(values, steps, count, tu_float_formats[options->to].digits,
                            tu_float_formats[options->to].least_exponent);
    if (options->rounding == TU_ROUND_STOCHASTIC) {
        tu_cast_draws(job, first, count, 0, draws);
        kernel->round_by_draws(values, draws, count);
    } else {
        kernel->round(options->rounding, values, count);
    }
    for (int64_t i = 0; is_float && i < count; i++)
        values[i] *= steps[i];
}

static bool narrow_to_integers(const tu_cast_options *options, double *values, char *out,
                               int64_t count)
{
    const tu_cast_kernels *kernel = tu_cast_kernel();
    const tu_dtype to = options->to;
    /* The greatest 64-bit integers are not doubles, so those types only come near it here. */
    const bool is_wide = tu_dtype_size(to) == 8;
    const double high = is_wide ? 0x1p62 : (double)tu_dtype_greatest(to);
    if (kernel->confine(values, count, (double)tu_dtype_least(to), high,
                        options->misfit == TU_MISFIT_SATURATES && !is_wide))
        return kernel->narrow(to, values, out, count);
    if (options->misfit != TU_MISFIT_WRAPS ||
        !kernel->confine(values, count, -0x1p62, 0x1p62, false))
        return false;
    kernel->wrap(tu_dtype_size(to), values, out, count);
    return true;
}

static bool narrow_block(const tu_cast_job *job, int64_t first, int64_t count, double *values)
{
    const tu_cast_kernels *kernel = tu_cast_kernel();
    const tu_cast_options *options = job->options;
    const tu_dtype to = tu_real_dtype(options->to);
    const bool is_nearest = options->rounding == TU_ROUND_NEAREST;
    char *out = (char *)job->y->data + (size_t)first * job->y->item_size;
    if (tu_is_complex(options->to) && !is_nearest)
        return false;
    count <<= tu_is_complex(options->to);
    double unrounded[2 * BLOCK];
    if (options->exact)
        memcpy(unrounded, values, (size_t)count * sizeof *values);
    const bool is_directed = tu_is_float(to) && to != TU_F64 && !is_nearest;
    if (is_directed && !kernel->confine(values, count, -FLT_MAX, FLT_MAX, false))
        return false;
    if (tu_is_integer(to) || is_directed)
        round_block(job, first, count, values);
    if (tu_is_integer(to) ? !narrow_to_integers(options, values, out, count)
                          : !kernel->narrow(to, values, out, count))
        return false;
    return !options->exact || (kernel->widen(to, out, values, count) &&
                               memcmp(unrounded, values, (size_t)count * sizeof *values) == 0);
}

static bool cast_block_quickly(const tu_cast_job *job, int64_t first, int64_t count)
{
    const tu_cast_options *options = job->options;
    tu_direct_cast *direct = tu_cast_kernel()->direct(job->x->dtype, options->to);
    if (direct && options->rounding == TU_ROUND_NEAREST && !options->exact && !tu_cast_scales(job))
        return direct((const char *)job->x->data + (size_t)first * job->x->item_size,
                      (char *)job->y->data + (size_t)first * job->y->item_size, count);
    double values[2 * BLOCK];
    return widen_block(job, first, count, values) &&
           (!tu_cast_scales(job) || scale_block(job, first, count, values)) &&
           narrow_block(job, first, count, values);
}

static bool cast_range(void *context, tu_range range)
{
    const tu_cast_job *job = context;
    for (int64_t first = range.begin; first < range.end; first += BLOCK) {
        const int64_t count = tu_min(BLOCK, range.end - first);
        if (cast_block_quickly(job, first, count))
            continue;
        for (int64_t index = first; index < first + count; index++) {
            if (!tu_cast_value(job, index))
                return false;
        }
    }
    return true;
}

typedef struct {
    const tu_cast_job *job;
    const float *table; /* A row of `channels` for each byte. */
} lookup;

static bool look_up_range(void *context, tu_range range)
{
    const lookup *work = context;
    const uint8_t *in = work->job->x->data;
    float *out = work->job->y->data;
    const int64_t channels = work->job->channels;
    for (int64_t channel = 0; channel < channels; channel++) {
        for (int64_t i = range.begin + channel; i < range.end; i += channels)
            out[i] = work->table[in[i] * channels + channel];
    }
    return true;
}

/* Normalising an 8-bit picture has few possible results, so each is computed once. Returns
 * false where that does not apply. */
static bool cast_by_table(const tu_cast_job *job)
{
    if (job->x->dtype != TU_U8 || job->y->dtype != TU_F32 || !tu_cast_scales(job) ||
        job->channels > MOST_TABLE_CHANNELS || job->x->count < 8 * (int64_t)BLOCK ||
        job->options->rounding == TU_ROUND_STOCHASTIC)
        return false;
    tu_cast_job all = *job;
    all.x = tu_tensor_new(TU_U8, TU_SHAPE(256, job->channels));
    all.y = tu_tensor_new(TU_F32, TU_SHAPE(256, job->channels));
    if (!all.x || !all.y)
        return false;
    for (int64_t i = 0; i < all.x->count; i++)
        ((uint8_t *)all.x->data)[i] = (uint8_t)(i / job->channels);
    lookup work = {job, all.y->data};
    return cast_range(&all, (tu_range){0, all.x->count}) &&
           tu_parallel_ranges(job->x->count, 8 * job->channels * BLOCK, look_up_range, &work);
}

static const double *per_channel(tu_tensor *given, double absent, int64_t channels)
{
    const tu_tensor *values = given ? tu_convert(tu_tape_detach(given), TU_F64) : NULL;
    double *spread = tu_alloc((size_t)channels, sizeof *spread);
    if (!spread || (given && !values))
        return NULL;
    for (int64_t i = 0; i < channels; i++)
        spread[i] = values ? ((const double *)values->data)[i % values->count] : absent;
    return spread;
}

static bool plan_normalisation(tu_cast_job *job)
{
    const tu_shape *shape = &job->x->shape;
    tu_tensor *const given[] = {job->options->mean, job->options->std};
    if (!given[0] && !given[1])
        return true;
    for (size_t i = 0; i < TU_COUNT(given); i++) {
        if (!given[i] || given[i]->count == 1)
            continue;
        const tu_shape *own = &given[i]->shape;
        job->channels = given[i]->count;
        if (own->dim[own->rank - 1] != job->channels)
            return tu_fail("%s has the shape %s, but channels lie on the last axis; use tmath",
                           i ? "--std" : "--mean", TU_SHAPE_TEXT(own));
        if (shape->rank == 0 || shape->dim[shape->rank - 1] != job->channels || !job->channels)
            return tu_fail("%s has %" PRId64 " values, which is not the last axis of %s",
                           i ? "--std" : "--mean", job->channels, TU_SHAPE_TEXT(shape));
    }
    job->mean = per_channel(given[0], 0, job->channels);
    job->std = per_channel(given[1], 1, job->channels);
    for (int64_t i = 0; job->mean && job->std && i < job->channels; i++) {
        if (!isfinite(job->mean[i]))
            return tu_fail("--mean is %g for channel %" PRId64, job->mean[i], i);
        if (!isfinite(job->std[i]) || job->std[i] == 0)
            return tu_fail("--std is %g for channel %" PRId64, job->std[i], i);
    }
    return job->mean && job->std;
}

static double full_scale(tu_dtype dtype, const tu_cast_options *options)
{
    if (!options->rescale || !tu_is_integer(dtype))
        return 1;
    return options->is_sound ? ldexp(1, 8 * (int)tu_dtype_size(dtype) - 1)
                             : (double)tu_dtype_greatest(dtype);
}

/* The value that stands for 0, in full scales. */
static int silence(tu_dtype dtype, const tu_cast_options *options)
{
    return options->rescale && options->is_sound && tu_is_integer(dtype) &&
           tu_dtype_least(dtype) == 0;
}

static tu_tensor *real_part(tu_tensor *z)
{
    int64_t strides[TU_MAX_RANK];
    tu_tensor_strides(z, strides);
    const tu_dtype real = tu_real_dtype(z->dtype);
    const tu_tensor *model = tu_tensor_new(real, TU_SCALAR);
    return model ? tu_tensor_gather(model, z->data, &z->shape, strides) : NULL;
}

static bool cast_backward(const tu_backward *step, tu_tensor **dx)
{
    if (step->wanted[1] || step->wanted[2])
        return tu_fail_usage("--mean and --std have no gradient; normalise with tmath instead");
    const tu_dtype to = tu_compute_dtype(step->inputs[0]->dtype);
    const bool drops_imaginary = tu_is_complex(step->dy->dtype) && !tu_is_complex(to);
    const tu_cast_options options = {
        .to = to, .rounding = TU_ROUND_NEAREST, .misfit = TU_MISFIT_WRAPS, .std = step->inputs[2]};
    dx[0] = tu_cast(drops_imaginary ? real_part(step->dy) : step->dy, &options);
    return dx[0];
}

tu_tensor *tu_cast(tu_tensor *x, const tu_cast_options *options)
{
    if (!x)
        return NULL;
    if (x->dtype == TU_TEXT || options->to == TU_TEXT)
        return tu_fail_null("cannot convert %s to %s", tu_dtype_name(x->dtype),
                            tu_dtype_name(options->to));
    tu_cast_job job = {.options = options,
                       .x = x,
                       .multiplier = full_scale(options->to, options),
                       .divisor = full_scale(x->dtype, options),
                       .channels = 1,
                       .first_index = tu_place_in_whole(options->slab, &x->shape).first};
    job.shift = job.multiplier * (silence(options->to, options) - silence(x->dtype, options));
    if (!plan_normalisation(&job))
        return NULL;
    if (x->dtype == options->to && !tu_cast_scales(&job))
        return x;
    job.y = tu_tensor_new(options->to, &x->shape);
    if (!job.y ||
        !(cast_by_table(&job) || tu_parallel_ranges(x->count, ELEMENTS_PER_TASK, cast_range, &job)))
        return NULL;
    const bool has_gradient = tu_is_inexact(options->to);
    return tu_tape_record(job.y, &(tu_operation){has_gradient ? "tcast" : "tcast to an integer",
                                                 has_gradient ? cast_backward : NULL,
                                                 TU_INPUTS(x, options->mean, options->std)});
}

tu_tensor *tu_convert(tu_tensor *x, tu_dtype to)
{
    if (x && x->dtype == to)
        return x;
    tu_cast_options options = {.to = to};
    if (tu_is_inexact(to)) {
        options.rounding = TU_ROUND_NEAREST;
        options.misfit = TU_MISFIT_WRAPS;
    }
    return tu_cast(x, &options);
}

tu_tensor *tu_convert_exactly(tu_tensor *x, tu_dtype to)
{
    return tu_cast(x, &(tu_cast_options){.to = to, .rounding = TU_ROUND_NEAREST, .exact = true});
}
