#include "op/fftw.h"

#include <fftw3.h>
#include <pthread.h>

#include "core/library.h"
#include "core/threads.h"

#define FFTW_FUNCTIONS(X, prefix)                                                                  \
    X(prefix##_plan_guru64_dft)                                                                    \
    X(prefix##_plan_guru64_dft_r2c)                                                                \
    X(prefix##_plan_guru64_dft_c2r)                                                                \
    X(prefix##_execute_dft)                                                                        \
    X(prefix##_execute_dft_r2c)                                                                    \
    X(prefix##_execute_dft_c2r)                                                                    \
    X(prefix##_destroy_plan)
#define SINGLE_FUNCTIONS(X) FFTW_FUNCTIONS(X, fftwf)
#define DOUBLE_FUNCTIONS(X) FFTW_FUNCTIONS(X, fftw)
TU_LIBRARY(fftwf, TU_SONAME_FFTW3F, SINGLE_FUNCTIONS);
TU_LIBRARY(fftw, TU_SONAME_FFTW3, DOUBLE_FUNCTIONS);

enum { LARGEST_PLAIN_FACTOR = 13, SMALL_ALLOCATIONS = 2 << 20, TABLES_PER_BUFFER = 3 };

struct tu_fft_plan {
    tu_object object;
    tu_fft_kind kind;
    fftwf_plan single;
    fftw_plan wide;
    size_t working_size;
};

/* In FFTW only running a plan is thread-safe. */
static pthread_mutex_t planner = PTHREAD_MUTEX_INITIALIZER;

typedef struct {
    const tu_fft_layout *layout;
    fftw_iodim64 axes[TU_MAX_RANK];
    fftw_iodim64 batch[TU_MAX_RANK];
    void *in;
    void *out;
    unsigned flags;
} request;

#define PRECISION_FUNCTIONS(prefix)                                                                \
    static prefix##_plan plan_##prefix(const request *r)                                           \
    {                                                                                              \
        const tu_fft_layout *l = r->layout;                                                        \
        if (l->kind == TU_FFT_REAL_FORWARD)                                                        \
            return prefix.prefix##_plan_guru64_dft_r2c(l->rank, r->axes, l->batch_rank, r->batch,  \
                                                       r->in, r->out, r->flags);                   \
        if (l->kind == TU_FFT_REAL_INVERSE)                                                        \
            return prefix.prefix##_plan_guru64_dft_c2r(l->rank, r->axes, l->batch_rank, r->batch,  \
                                                       r->in, r->out, r->flags);                   \
        const int sign = l->kind == TU_FFT_FORWARD ? FFTW_FORWARD : FFTW_BACKWARD;                 \
        return prefix.prefix##_plan_guru64_dft(l->rank, r->axes, l->batch_rank, r->batch, r->in,   \
                                               r->out, sign, r->flags);                            \
    }                                                                                              \
    static void run_##prefix(prefix##_plan plan, tu_fft_kind kind, void *in, void *out)            \
    {                                                                                              \
        if (kind == TU_FFT_REAL_FORWARD)                                                           \
            prefix.prefix##_execute_dft_r2c(plan, in, out);                                        \
        else if (kind == TU_FFT_REAL_INVERSE)                                                      \
            prefix.prefix##_execute_dft_c2r(plan, in, out);                                        \
        else                                                                                       \
            prefix.prefix##_execute_dft(plan, in, out);                                            \
    }

PRECISION_FUNCTIONS(fftwf)
PRECISION_FUNCTIONS(fftw)

static void destroy(void *object)
{
    const tu_fft_plan *plan = object;
    pthread_mutex_lock(&planner);
    if (plan->single)
        fftwf.fftwf_destroy_plan(plan->single);
    if (plan->wide)
        fftw.fftw_destroy_plan(plan->wide);
    pthread_mutex_unlock(&planner);
}

static void copy_axes(fftw_iodim64 *to, const tu_fft_axis *from, int count)
{
    for (int i = 0; i < count; i++)
        to[i] = (fftw_iodim64){from[i].size, from[i].in_stride, from[i].out_stride};
}

static bool has_large_factor(int64_t size)
{
    for (int64_t factor = 2; factor <= LARGEST_PLAIN_FACTOR; factor++) {
        while (size > 1 && size % factor == 0)
            size /= factor;
    }
    return size > 1;
}

/* A bound on the buffers of one run. An awkward length is done as a convolution twice as long. */
static size_t working_size(const tu_fft_layout *layout)
{
    size_t points = 0;
    for (int axis = 0; axis < layout->rank; axis++) {
        const int64_t size = layout->axes[axis].size;
        points += (size_t)size * (has_large_factor(size) ? 4 : 1);
    }
    return SMALL_ALLOCATIONS + points * 2 * tu_dtype_size(layout->precision);
}

static bool has_room(size_t size)
{
    return tu_library_has_room(size) || tu_out_of_memory(size);
}

/* Other threads may be about to run it too. */
bool tu_fft_plan_has_room(const tu_fft_plan *plan)
{
    return has_room(plan->working_size * (size_t)tu_min(tu_threads(), 2));
}

tu_fft_plan *tu_fft_plan_new(const tu_fft_layout *layout)
{
    /* An estimating planner looks at the arrays' addresses only. */
    static _Alignas(64) char stand_ins[2][64];
    const bool is_single = layout->precision == TU_F32;
    tu_fft_plan *plan = tu_object_new(sizeof *plan, destroy);
    if (!plan || !tu_library_load(is_single ? &fftwf_library : &fftw_library))
        return NULL;
    plan->working_size = working_size(layout);
    if (!has_room(TABLES_PER_BUFFER * plan->working_size))
        return NULL;
    request wanted = {.layout = layout,
                      .in = stand_ins[0],
                      .out = stand_ins[!layout->in_place],
                      .flags = FFTW_ESTIMATE | (layout->unaligned ? FFTW_UNALIGNED : 0)};
    copy_axes(wanted.axes, layout->axes, layout->rank);
    copy_axes(wanted.batch, layout->batch, layout->batch_rank);
    plan->kind = layout->kind;
    pthread_mutex_lock(&planner);
    if (is_single)
        plan->single = plan_fftwf(&wanted);
    else
        plan->wide = plan_fftw(&wanted);
    pthread_mutex_unlock(&planner);
    return plan->single || plan->wide ? plan : tu_fail_null("FFTW has no plan for this transform");
}

void tu_fft_plan_run(const tu_fft_plan *plan, void *in, void *out)
{
    if (plan->single)
        run_fftwf(plan->single, plan->kind, in, out);
    else
        run_fftw(plan->wide, plan->kind, in, out);
}
