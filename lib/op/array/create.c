#include "op/array/create.h"

#include <math.h>
#include <string.h>

#include "core/threads.h"

/* One block of the generator gives four elements. */
enum { WORDS = 4, ELEMENTS_PER_TASK = 1 << 14 };

typedef struct {
    tu_random random;
    float *values;
    bool normal;
} drawing;

/* Box and Muller's method. */
static void normal_pair(const uint32_t words[2], float values[2])
{
    const float radius = (float)sqrt(-2 * log((words[0] + 0.5) * 0x1p-32));
    const float angle = (float)(2 * M_PI * 0x1p-32 * words[1]);
    values[0] = radius * cosf(angle);
    values[1] = radius * sinf(angle);
}

static bool draw_range(void *context, tu_range range)
{
    const drawing *job = context;
    tu_random random = job->random;
    random.counter += (uint64_t)range.begin / WORDS;
    for (int64_t at = range.begin; at < range.end; at += WORDS) {
        uint32_t words[WORDS];
        float values[WORDS];
        tu_random_block(&random, words);
        for (int i = 0; i < WORDS; i++)
            values[i] = (float)(words[i] >> 8) * 0x1p-24F;
        for (int i = 0; job->normal && i < WORDS; i += 2)
            normal_pair(words + i, values + i);
        memcpy(job->values + at, values, (size_t)tu_min(WORDS, range.end - at) * sizeof *values);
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
