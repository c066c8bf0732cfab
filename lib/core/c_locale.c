#include "core/c_locale.h"

#include <pthread.h>

/* Should it stay null, uselocale changes nothing. */
static locale_t c_locale;

static void make_c_locale(void)
{
    c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

locale_t tu_use_c_locale(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_c_locale);
    return uselocale(c_locale);
}

void tu_restore_locale(const locale_t *before)
{
    uselocale(*before);
}
