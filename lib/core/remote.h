/* Tensors whose data is on a GPU, at an address that the host cannot read.
 *
 * Views of them work as ever, but nothing else does. So they reach only stages and steps of the
 * tape that say that they take them; for all others, the driver and the tape fetch them first. */
#ifndef TU_CORE_REMOTE_H
#define TU_CORE_REMOTE_H

#include "core/record.h"

typedef struct tu_remote {
    /* Starts copying a buffer to the host, and does not wait. */
    bool (*prefetch)(tu_buffer *buffer);

    /* The buffer's copy on the host, which the buffer owns. */
    tu_buffer *(*fetch)(tu_buffer *buffer);
} tu_remote;

static inline bool tu_is_remote(const tu_tensor *tensor)
{
    return tensor && tensor->buffer->remote;
}

bool tu_record_is_remote(const tu_record *record);

/* The tensor, or a copy on the host that has its place on the tape. Accepts NULL. */
tu_tensor *tu_fetch(tu_tensor *tensor);

/* Exchanges the caller's reference for one to what tu_fetch gives. A failure leaves it. */
bool tu_fetch_held(tu_tensor **held);

/* Starts what tu_fetch will finish. */
bool tu_prefetch(const tu_tensor *tensor);

/* The same for each field. */
bool tu_record_fetch(tu_record *record);
bool tu_record_prefetch(const tu_record *record);

#endif
