#include "io/backlog.h"

#include <stdlib.h>

enum { LEAST_ERRAND = 256 << 10, MOST_WAITING = 4 << 20 };

static bool send_queue(void *context, int64_t unused)
{
    const tu_backlog *backlog = context;
    (void)unused;
    for (size_t i = 0; i < backlog->sending.count; i++) {
        if (!backlog->send(backlog->context, tu_tensor_bytes(backlog->sending.items[i])))
            return false;
    }
    return true;
}

/* Waits for those being sent, and puts the waiting ones in their place. */
static bool advance(tu_backlog *backlog)
{
    const bool ok = tu_errand_wait(&backlog->errand);
    tu_tensor_queue sent = backlog->sending;
    while (sent.count > 0)
        tu_release(sent.items[--sent.count]);
    backlog->sending = backlog->waiting;
    backlog->waiting = sent;
    backlog->waiting_size = 0;
    return ok;
}

bool tu_backlog_add(tu_backlog *backlog, const tu_tensor *tensor)
{
    tu_tensor *view = tu_tensor_view(tensor, 0, &tensor->shape);
    if (!view || !tu_array_push(&backlog->waiting, tu_retain(view)))
        return false;
    backlog->waiting_size += tu_tensor_size(view);
    if (backlog->waiting_size < LEAST_ERRAND ||
        (backlog->waiting_size < MOST_WAITING && tu_errand_is_running(&backlog->errand)))
        return true;
    if (!advance(backlog))
        return false;
    tu_errand_start(&backlog->errand, send_queue, backlog);
    return true;
}

bool tu_backlog_finish(tu_backlog *backlog)
{
    const bool ok = advance(backlog) && send_queue(backlog, 0);
    return advance(backlog) && ok;
}

void tu_backlog_drop(tu_backlog *backlog)
{
    const tu_error cause = *tu_last_error();
    advance(backlog);
    advance(backlog);
    free(backlog->sending.items);
    free(backlog->waiting.items);
    *tu_last_error() = cause;
}
