/* Computes a term block by block, so that what lies between its inputs and its result never
 * leaves the cache. Nothing here is recorded on the tape. */
#ifndef TU_OP_ARRAY_BLOCKS_H
#define TU_OP_ARRAY_BLOCKS_H

#include "op/array/term.h"

enum { TU_BLOCK = 1024, TU_BLOCKS_TASK = 32 * TU_BLOCK };

typedef struct tu_blocks tu_blocks;

/* The steps that give a term's elements in this type, which is its own or a work type that holds
 * it. The scope owns them; any number of threads may run them. */
const tu_blocks *tu_blocks_plan(const tu_term *term, tu_dtype dtype);

/* Hands the elements with these flat positions to `take`, in order. */
typedef bool tu_block_taker(void *context, const void *values, tu_range positions);
bool tu_blocks_run(const tu_blocks *plan, tu_range range, tu_block_taker *take, void *context);

/* Writes all elements to a tensor of as many, on all threads. It may be one of the term's own. */
bool tu_term_store(const tu_term *term, tu_tensor *target);

#endif
