#include "core/encoding.h"

static _Thread_local tu_encoding current;

tu_encoding tu_current_encoding(void)
{
    return current;
}

tu_encoding tu_use_encoding(tu_encoding encoding)
{
    const tu_encoding before = current;
    current = encoding;
    return before;
}

void tu_restore_encoding(const tu_encoding *before)
{
    current = *before;
}
