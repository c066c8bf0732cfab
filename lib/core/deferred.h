/* Tensors whose values the host cannot read yet: one on a GPU, a picture that is not decoded,
 * weights that are not aligned, or a stored one (core/stored.h).
 *
 * They reach only stages and steps of the tape that say that they take them. For all others, the
 * driver and the tape settle them first. */
#ifndef TU_CORE_DEFERRED_H
#define TU_CORE_DEFERRED_H

#include "core/record.h"

/* One kind of them, which their buffers point to. */
typedef struct tu_deferral {
    /* Starts what `settle` finishes, and does not wait. It may be NULL. */
    bool (*begin)(const tu_tensor *tensor);

    /* A new tensor with the values. */
    tu_tensor *(*settle)(const tu_tensor *tensor);
} tu_deferral;

static inline bool tu_is_deferred(const tu_tensor *tensor)
{
    return tensor && tensor->buffer->deferral;
}

/* The tensor, or one with its values that has its place on the tape. Accepts NULL. */
tu_tensor *tu_settled(tu_tensor *tensor);

/* Exchanges the caller's reference for one to what tu_settled gives. A failure leaves it. */
bool tu_settle_held(tu_tensor **held);

bool tu_begin_settling(const tu_tensor *tensor);

/* These are about the fields that are deferred, but not of the kind `taken`, which may be NULL. */
bool tu_record_needs_settling(const tu_record *record, const tu_deferral *taken);
bool tu_record_begin_settling(const tu_record *record, const tu_deferral *taken);
bool tu_record_settle(tu_record *record, const tu_deferral *taken);

#endif
