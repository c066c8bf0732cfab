#include "op/array/create.h"

#include <math.h>

#include "core/threads.h"
#include "kernel/random.h"

enum { ELEMENTS_PER_TASK = 256 * TU_RANDOM_GROUP };

typedef struct {
    tu_random random;
    float *values;
    bool normal;
} drawing;

static bool draw_range(void *context, tu_range range)
{
    const drawing *job = context;
    tu_random random = job->random;
    random.counter += (uint64_t)range.begin / TU_FLOATS_PER_BLOCK;
    tu_random_kernel()->floats(&random, job->normal, job->values + range.begin,
                               range.end - range.begin);
    return true;
}

tu_tensor *tu_draw_tensor(const tu_random *random, const tu_shape *shape, bool normal)
{
    tu_tensor *tensor = tu_tensor_new(TU_F32, shape);
    if (tensor)
        tu_parallel_ranges(tensor->count, ELEMENTS_PER_TASK, draw_range,
                           &(drawing){*random, tensor->data, normal});
    return tensor;
}

tu_tensor *tu_hann_window(int64_t length)
{
    tu_tensor *window = tu_tensor_new(TU_F64, TU_SHAPE(length));
    for (int64_t i = 0; window && i < length; i++) {
        const double turn = length == 1 ? 0 : (double)(2 * i + 1 - length) / (double)(length - 1);
        ((double *)window->data)[i] = 0.5 + 0.5 * cos(M_PI * turn);
    }
    return window;
}
