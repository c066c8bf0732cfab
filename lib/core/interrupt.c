#include "core/interrupt.h"

#include <stdatomic.h>
#include <time.h>

#include "core/error.h"
#include "core/remove_tree.h"
#include "core/util.h"

enum { REPEAT_MILLISECONDS = 1000 };

static _Atomic(const char *) temporaries[64];
static atomic_bool deferring;
static atomic_int pending;
static atomic_llong pending_since;

static void replace_first(const char *old, const char *path)
{
    for (size_t i = 0; i < TU_COUNT(temporaries); i++) {
        const char *expected = old;
        if (atomic_compare_exchange_strong(&temporaries[i], &expected, path))
            return;
    }
}

void tu_temporary_add(const char *path)
{
    replace_first(NULL, path);
}

void tu_temporary_forget(const char *path)
{
    replace_first(path, NULL);
}

void tu_temporary_remove_all(void)
{
    for (size_t i = 0; i < TU_COUNT(temporaries); i++) {
        const char *path = temporaries[i];
        if (path)
            tu_remove_tree(path);
    }
}

void tu_interrupt_defer(void)
{
    deferring = true;
}

bool tu_interrupt_postpone(int signal_number)
{
    if (!deferring)
        return false;
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC, &clock);
    const long long now = clock.tv_sec * 1000LL + clock.tv_nsec / 1000000;
    long long since = 0;
    if (!atomic_compare_exchange_strong(&pending_since, &since, now))
        return signal_number != SIGINT || now - since < REPEAT_MILLISECONDS;
    pending = signal_number;
    return true;
}

int tu_interrupt_pending(void)
{
    return pending;
}

bool tu_interrupt_check(void)
{
    return pending == 0 || tu_fail_fatal("interrupted");
}

sigset_t tu_signals_block(void)
{
    sigset_t blocked;
    sigset_t before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGBUS);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGFPE);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    return before;
}

void tu_signals_restore(const sigset_t *before)
{
    pthread_sigmask(SIG_SETMASK, before, NULL);
}
