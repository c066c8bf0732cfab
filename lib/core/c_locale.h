/* Numbers and letters are read and written as in the C locale, whichever a program that uses the
 * library has chosen. The locale is changed for one thread, so the program's others keep theirs. */
#ifndef TU_CORE_C_LOCALE_H
#define TU_CORE_C_LOCALE_H

#include <locale.h>

/* Puts this thread in the C locale, and returns the one that it had. */
locale_t tu_use_c_locale(void);

void tu_restore_locale(const locale_t *before);

/* The thread is in the C locale until the end of the block; `before` names the one that it had. */
#define TU_C_LOCALE(before)                                                                        \
    const locale_t before __attribute__((cleanup(tu_restore_locale), unused)) = tu_use_c_locale()

#endif
