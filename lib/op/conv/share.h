/* Sharing a method's work among the threads, so that their number never changes a sum. */
#ifndef TU_OP_CONV_SHARE_H
#define TU_OP_CONV_SHARE_H

#include "core/threads.h"
#include "op/conv/method.h"

enum { TU_PRODUCTS_PER_TASK = 1 << 20 };

/* Runs a product in tasks of whole panels or of rows, whichever it has more of. */
bool tu_product_run_shared(const tu_conv_run *run, const tu_conv_product *product);

/* With many batches each thread takes its own; with few, the threads share each step of one. */
bool tu_conv_each_batch(int64_t count, tu_task *task, void *context);

/* A sum over many boxes is taken in a fixed number of shares, each with sums of its own. */
typedef bool tu_share_adder(const void *context, int64_t box, char *sums);

/* Calls add(context, box, sums) for each box, and returns the total: `size` elements, in `total`
 * unless that is NULL. */
char *tu_sum_over_boxes(const tu_conv_run *run, int64_t boxes, char *total, int64_t size,
                        tu_share_adder *add, const void *context);

#endif
