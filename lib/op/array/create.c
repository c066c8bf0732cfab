#include "op/array/create.h"

#include <math.h>
#include <string.h>

#include "core/threads.h"
#include "kernel/image.h"

/* One block of the generator has this many words, and each word gives an element. */
enum { WORDS = 4, ELEMENTS_PER_TASK = 256 * TU_NORMALS };

typedef struct {
    tu_random random;
    float *values;
    bool normal;
} drawing;

static bool draw_range(void *context, tu_range range)
{
    const drawing *job = context;
    tu_random random = job->random;
    random.counter += (uint64_t)range.begin / WORDS;
    for (int64_t at = range.begin; at < range.end; at += TU_NORMALS) {
        uint32_t words[TU_NORMALS];
        float values[TU_NORMALS];
        for (int i = 0; i < TU_NORMALS; i += WORDS)
            tu_random_block(&random, words + i);
        if (job->normal)
            tu_image_kernel()->normals(words, values);
        for (int i = 0; !job->normal && i < TU_NORMALS; i++)
            values[i] = (float)(words[i] >> 8) * 0x1p-24F;
        memcpy(job->values + at, values,
               (size_t)tu_min(TU_NORMALS, range.end - at) * sizeof *values);
    }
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
