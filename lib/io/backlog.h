/* Tensors that are written while the next ones are made. A file takes one writer at a time, so
 * the other threads would else stand idle. */
#ifndef TU_IO_BACKLOG_H
#define TU_IO_BACKLOG_H

#include "core/array.h"
#include "core/tensor.h"
#include "core/threads.h"

typedef TU_ARRAY(tu_tensor *) tu_tensor_queue;

/* Start it zeroed but for the first two. `send` may be called on any thread. */
typedef struct {
    bool (*send)(const void *context, tu_bytes bytes);
    const void *context;
    tu_errand errand;
    tu_tensor_queue sending;
    tu_tensor_queue waiting;
    size_t waiting_size;
} tu_backlog;

/* A failure to write may be told by any later call of these two. */
bool tu_backlog_add(tu_backlog *backlog, const tu_tensor *tensor);
bool tu_backlog_finish(tu_backlog *backlog);

/* Frees it, leaving what waits unwritten and the last error as it is. */
void tu_backlog_drop(tu_backlog *backlog);

#endif
