/* Counter-based random numbers (Philox4x32-10). A draw is a pure function of its stream and its
 * number, so threads, slabs and shards never change it. */
#ifndef TU_CORE_RANDOM_H
#define TU_CORE_RANDOM_H

#include <stdint.h>

/* What each round multiplies two words by, and then adds to the two halves of the key. */
#define TU_PHILOX_FACTOR_0 0xD2511F53U
#define TU_PHILOX_FACTOR_1 0xCD9E8D57U
#define TU_PHILOX_STEP_0 0x9E3779B9U
#define TU_PHILOX_STEP_1 0xBB67AE85U
enum { TU_PHILOX_ROUNDS = 10 };

typedef struct {
    uint64_t key;
    uint64_t stream;
    uint64_t counter; /* The number of the next draw; set it to jump. */
} tu_random;

/* An independent generator for the numbered part of a job: an element, an image, a step. */
tu_random tu_random_fork(const tu_random *random, uint64_t part);

/* Philox's four words for the current counter, which then moves on by one. */
void tu_random_block(tu_random *random, uint32_t words[4]);

/* Each of these is one draw. */
uint64_t tu_random_bits(tu_random *random);
double tu_random_uniform(tu_random *random);               /* In [0, 1). */
double tu_random_normal(tu_random *random);                /* Mean 0, deviation 1. */
int64_t tu_random_below(tu_random *random, int64_t bound); /* In [0, bound), for bound > 0. */

/* A seed from the operating system. */
uint64_t tu_random_fresh_seed(void);

#endif
