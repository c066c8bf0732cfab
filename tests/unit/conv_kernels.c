/* Every method of convolution at every level of kernels, forward and for the filter's gradient,
 * against the portable direct sum. The sizes are random, so that each kernel meets its remainders,
 * and methods are forced, so that the cost model hides none. */
#include <math.h>

#include "check.h"
#include "core/element.h"
#include "core/random.h"
#include "op/cast.h"
#include "op/conv/fft.h"

static tu_random generator;

static int64_t between(int64_t least, int64_t most)
{
    return least + tu_random_below(&generator, most - least + 1);
}

static tu_tensor *noise(tu_dtype dtype, int64_t count)
{
    tu_tensor *values = tu_tensor_new(TU_F64, TU_SHAPE(count));
    for (int64_t i = 0; i < count; i++)
        ((double *)values->data)[i] = tu_random_normal(&generator);
    return tu_convert(values, dtype);
}

static tu_conv_axis random_axis(int64_t longest, bool is_three_taps)
{
    tu_conv_axis axis = {3, 1, 1};
    if (!is_three_taps)
        axis = (tu_conv_axis){between(1, 1 + longest / 7), between(1, 2), between(1, 2)};
    axis.output = between(1, longest);
    axis.start = -between(0, axis.window - 1);
    axis.size = tu_conv_span(&axis, axis.output) + 2 * axis.start;
    axis.size = tu_max(axis.size, 1);
    axis.present = (tu_range){0, axis.size};
    axis.padded = (tu_range){axis.start, axis.size - axis.start};
    return axis;
}

static tu_conv_problem random_problem(int round)
{
    const bool is_depthwise = round % 3 == 0;
    const int64_t batch = between(1, 3);
    tu_conv_problem p = {.dtype = round % 4 ? TU_F32 : TU_F64,
                         .axes = {{1, 1, 1, 0, batch, batch, {0, batch}, {0, batch}}},
                         .border = (tu_border)between(TU_BORDER_ZERO, TU_BORDER_WRAP),
                         .groups = round % 9 == 0 ? 1 : between(1, is_depthwise ? 37 : 2),
                         .in = is_depthwise ? 1 : between(1, 19),
                         .out = is_depthwise ? 1 : between(1, round % 5 ? 19 : 70),
                         .uses = 1};
    const int64_t longest[3][TU_MAX_SPATIAL] = {{1, 1, 99}, {1, 15, 22}, {7, 3, 7}};
    const int64_t spatial = between(1, TU_MAX_SPATIAL);
    for (int axis = 1; axis < TU_CONV_AXES; axis++)
        p.axes[axis] =
            random_axis(longest[spatial - 1][axis - 1], spatial > 1 && axis > 1 && round % 2);
    return p;
}

static tu_tensor *outer_product(const tu_conv_problem *p)
{
    const int64_t window[] = {p->axes[1].window, p->axes[2].window, p->axes[3].window};
    const double *factors = noise(TU_F64, window[0] + window[1] + window[2])->data;
    tu_tensor *kernel = tu_tensor_new(TU_F64, TU_SHAPE(tu_conv_taps(p)));
    double *next = kernel->data;
    TU_EACH_ROW (d, h, w, window)
        *next++ = factors[d] * factors[window[0] + h] * factors[window[0] + window[1] + w];
    return tu_convert(kernel, p->dtype);
}

static tu_conv_view random_view(const tu_conv_problem *p, bool is_output, tu_tensor **tensor)
{
    const int64_t channels = p->groups * (is_output ? p->out : p->in);
    int64_t count[TU_CONV_AXES];
    for (int axis = 0; axis < TU_CONV_AXES; axis++)
        count[axis] = is_output ? p->axes[axis].output : p->axes[axis].size;
    *tensor = noise(p->dtype, tu_box_volume(count) * channels);
    const bool is_planar = between(0, 1);
    tu_conv_view view = tu_view_dense((*tensor)->data, count, is_planar ? 1 : channels);
    view.channel = is_planar ? tu_box_volume(count) : 1;
    return view;
}

/* The output and the filter's gradient; false if the method does not apply. */
static bool solve(tu_conv_job job, const tu_tensor *dy, const tu_conv_method *method,
                  tu_tensor *results[2])
{
    tu_conv_run run = {&job, &job.problem, tu_conv_loops_for(&job.problem), method};
    if (isinf(method->cost(&run)))
        return false;
    results[0] = tu_tensor_copy(dy);
    results[1] = tu_tensor_copy(job.filter);
    job.y.data = results[0]->data;
    run.is_gradient = true;
    CHECK(!method->filter_gradient || method->filter_gradient(&run, results[1]));
    if (method->algorithm == TU_CONV_FFT)
        results[1] = tu_fft_normalised(&run, results[1]);
    run.is_gradient = false;
    CHECK(method->forward(&run));
    CHECK(!run.is_tainted);
    return true;
}

static bool is_close(const tu_tensor *got, const tu_tensor *want)
{
    double largest = 1;
    for (int64_t i = 0; i < want->count; i++)
        largest = fmax(largest, fabs(tu_real_at(want, i)));
    const double room = largest * (want->dtype == TU_F32 ? 3e-5 : 1e-13);
    for (int64_t i = 0; i < want->count; i++) {
        if (!(fabs(tu_real_at(got, i) - tu_real_at(want, i)) <= room))
            return false;
    }
    return true;
}

static void check_round(int round, tu_cpu best, int *uses)
{
    TU_SCOPE;
    tu_conv_job job = {random_problem(round)};
    const tu_conv_problem *p = &job.problem;
    tu_tensor *x = NULL;
    tu_tensor *dy = NULL;
    tu_tensor *want[2];
    job.x = random_view(p, false, &x);
    job.y = random_view(p, true, &dy);
    job.filter = noise(p->dtype, tu_conv_taps(p) * p->in * p->groups * p->out);
    if (p->groups == 1 && tu_conv_is_depthwise(p))
        job.filter = outer_product(p);
    job.bias = between(0, 1) ? noise(p->dtype, p->groups * p->out) : NULL;
    CHECK(tu_cpu_cap("portable") && solve(job, dy, &tu_direct_layer, want));
    for (size_t i = 0; i < (best + 1) * TU_CONV_METHODS; i++) {
        TU_SCOPE;
        const tu_conv_method *method = tu_conv_methods[i % TU_CONV_METHODS];
        tu_tensor *got[2];
        CHECK(tu_cpu_cap(tu_cpu_name((tu_cpu)(i / TU_CONV_METHODS))));
        if (!solve(job, dy, method, got))
            continue;
        /* CHECK prints the last error, so that names the case. */
        tu_error_set(TU_ERROR_NONE, "round %d, %s, %s", round, method->name,
                     tu_cpu_name(tu_cpu_level()));
        CHECK(is_close(got[0], want[0]));
        CHECK(!method->filter_gradient || is_close(got[1], want[1]));
        uses[i % TU_CONV_METHODS]++;
    }
}

int main(void)
{
    const tu_cpu best = tu_cpu_level();
    int uses[TU_CONV_METHODS] = {0};
    for (int round = 0; round < 60; round++)
        check_round(round, best, uses);
    for (size_t i = 0; i < TU_CONV_METHODS; i++)
        CHECK(uses[i] >= 3);
    return 0;
}
