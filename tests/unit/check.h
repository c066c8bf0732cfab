/* Unit tests are programs that stop at the first check that fails. */
#ifndef TU_TESTS_CHECK_H
#define TU_TESTS_CHECK_H

#include <stdio.h>
#include <stdlib.h>

#include "core/error.h"

#define CHECK(condition) ((condition) ? (void)0 : check_failed(__FILE__, __LINE__, #condition))

_Noreturn static inline void check_failed(const char *file, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: failed: %s (last error: %s)\n", file, line, condition,
            tu_last_error()->message);
    abort();
}

#endif
