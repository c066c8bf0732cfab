#include "core/shortage.h"

#include <stdatomic.h>
#include <string.h>

#include "core/error.h"

typedef enum { UNWATCHED, ENOUGH, SHORT } supply;

static _Atomic supply memory;

void tu_shortage_begin(void)
{
    memory = ENOUGH;
}

void tu_shortage_note(void)
{
    supply before = ENOUGH;
    atomic_compare_exchange_strong(&memory, &before, SHORT);
}

bool tu_shortage_check(void)
{
    return memory != SHORT || tu_fail_fatal(TU_OUT_OF_MEMORY);
}

bool tu_shortage_end(bool ok)
{
    const tu_error *error = tu_last_error();
    const bool is_told =
        !ok && error->kind == TU_ERROR_FATAL && strstr(error->message, TU_OUT_OF_MEMORY);
    ok = !is_told && tu_shortage_check() && ok;
    memory = UNWATCHED;
    return ok;
}
