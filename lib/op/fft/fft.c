#include "op/fft/fft.h"

#include <inttypes.h>
#include <math.h>

#include "core/tape.h"
#include "op/cast.h"
#include "op/fft/pass.h"

/* Passes in the order in which they run. */
typedef struct {
    int count;
    tu_fft_pass passes[TU_MAX_RANK];
} pass_list;

static tu_tensor *run_passes(tu_tensor *x, const pass_list *list)
{
    for (int i = 0; i < list->count; i++)
        x = tu_fft_pass_run(x, &list->passes[i], i > 0);
    return x;
}

/* A real inverse counts most bins twice, for their mirror images, and a real forward once. */
static tu_fft_pass adjoint(tu_fft_pass pass, int64_t in_size)
{
    static const tu_fft_kind opposite[] = {[TU_FFT_FORWARD] = TU_FFT_INVERSE,
                                           [TU_FFT_INVERSE] = TU_FFT_FORWARD,
                                           [TU_FFT_REAL_FORWARD] = TU_FFT_REAL_INVERSE,
                                           [TU_FFT_REAL_INVERSE] = TU_FFT_REAL_FORWARD};
    pass.paired_scale = pass.kind == TU_FFT_REAL_FORWARD ? .5 : 2;
    pass.kind = opposite[pass.kind];
    pass.out_size = in_size;
    return pass;
}

static bool fft_backward(const tu_backward *step, tu_tensor **dx)
{
    const pass_list *forward = step->saved;
    pass_list backward = {forward->count};
    tu_shape shape = step->inputs[0]->shape;
    for (int i = 0; i < forward->count; i++) {
        const tu_fft_pass *pass = &forward->passes[i];
        backward.passes[forward->count - 1 - i] = adjoint(*pass, shape.dim[pass->axis]);
        shape.dim[pass->axis] = pass->out_size;
    }
    dx[0] = run_passes(step->dy, &backward);
    return dx[0];
}

static bool plan_pass(const tu_shape *shape, const tu_fft_options *options, int index,
                      tu_fft_pass *pass)
{
    const bool is_real = options->is_real && index == options->axis_count - 1;
    const int64_t length = options->lengths[index];
    *pass = (tu_fft_pass){.scale = 1, .paired_scale = 1};
    if (!tu_shape_axis(shape, options->axes[index], &pass->axis))
        return false;
    if (options->is_inverse)
        pass->kind = is_real ? TU_FFT_REAL_INVERSE : TU_FFT_INVERSE;
    else
        pass->kind = is_real ? TU_FFT_REAL_FORWARD : TU_FFT_FORWARD;
    pass->points = length > 0 ? length : shape->dim[pass->axis];
    if (pass->kind == TU_FFT_REAL_INVERSE && length == 0)
        pass->points = 2 * (pass->points - 1);
    pass->out_size = pass->kind == TU_FFT_REAL_FORWARD ? pass->points / 2 + 1 : pass->points;
    return pass->points > 0 ||
           tu_fail("axis %" PRId64 " of the shape %s gives a transform of no points; use --length",
                   options->axes[index], TU_SHAPE_TEXT(shape));
}

/* As in NumPy the last axis goes first, unless it is the one that makes the values real. */
static bool plan_passes(const tu_shape *shape, const tu_fft_options *options, pass_list *list)
{
    const bool ends_real = options->is_real && options->is_inverse;
    double points = 1;
    list->count = options->axis_count;
    for (int i = 0; i < list->count; i++) {
        if (!plan_pass(shape, options, ends_real ? i : list->count - 1 - i, &list->passes[i]))
            return false;
        points *= (double)list->passes[i].points;
    }
    if (options->norm == TU_FFT_NORM_ORTHO)
        list->passes[0].scale = 1 / sqrt(points);
    else if (options->is_inverse == (options->norm == TU_FFT_NORM_BACKWARD))
        list->passes[0].scale = 1 / points;
    return true;
}

tu_tensor *tu_fft(tu_tensor *x, const tu_fft_options *options)
{
    pass_list list = {0};
    if (!x || !plan_passes(&x->shape, options, &list))
        return NULL;
    const bool takes_reals = options->is_real && !options->is_inverse;
    if (takes_reals && tu_is_complex(x->dtype))
        return tu_fail_null("--real takes real numbers, not %s, unless with --inverse",
                            tu_dtype_name(x->dtype));
    const tu_dtype precision = tu_real_dtype(tu_compute_dtype(x->dtype));
    const tu_dtype complex_type = precision == TU_F32 ? TU_C64 : TU_C128;
    /* A pass makes real lines complex as it reads them, but only a conversion has a gradient. */
    const bool stays_real = takes_reals || (!tu_is_complex(x->dtype) && !tu_is_tracked(x));
    tu_tensor *in = tu_convert(x, stays_real ? precision : complex_type);
    tu_tensor *y =
        tu_tape_record(run_passes(in, &list),
                       &(tu_operation){"tfft", fft_backward, TU_INPUTS(in), TU_SAVED(list)});
    return y && tu_is_float(y->dtype) && tu_is_float(x->dtype) ? tu_convert(y, x->dtype) : y;
}
