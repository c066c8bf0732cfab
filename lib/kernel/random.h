/* The generator of core/random.h, a vector of blocks at a time. */
#ifndef TU_KERNEL_RANDOM_H
#define TU_KERNEL_RANDOM_H

#include <stdbool.h>

#include "core/random.h"
#include "kernel/family.h"

/* Floats are made in groups, from one block for every four. */
enum { TU_RANDOM_GROUP = 64, TU_FLOATS_PER_BLOCK = 4 };

/* The numbers are uniform in [0, 1), or standard normal. */
typedef struct {
    /* From the generator's counter on, which stays as it is. */
    void (*floats)(const tu_random *random, bool is_normal, float *out, int64_t count);

    /* The first draw of each fork from `first` on: exactly that of tu_random_uniform, or that of
     * tu_random_normal but for rounding. */
    void (*first_draws)(const tu_random *random, uint64_t first, bool is_normal, double *out,
                        int64_t count);
} tu_random_kernels;

TU_KERNEL_FAMILY(random)

#endif
