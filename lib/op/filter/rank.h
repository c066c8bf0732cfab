/* The value of some rank in each window, counted from 0 for the least. */
#ifndef TU_OP_FILTER_RANK_H
#define TU_OP_FILTER_RANK_H

#include "op/filter/sweep.h"

/* The methods, for a sweep over keys. Costs are for one element, in comparisons of vectors. */

/* By comparing whole vectors in a fixed order. Sets *y only if that costs less than `most`. */
bool tu_rank_by_network(tu_sweep *sweep, int64_t rank, double most, tu_tensor **y);

/* By counting the bytes of each column (kernel/ranks.h). Its cost is infinite for other keys. */
double tu_counting_cost(const tu_sweep *sweep);
tu_tensor *tu_rank_by_counting(tu_sweep *sweep, int64_t rank);

/* By sorting each tile once (kernel/ranks.h). */
enum { TU_SORTING_COST = 40 };
tu_tensor *tu_rank_by_sorting(tu_sweep *sweep, int64_t rank);

#endif
