/* A run in which an allocation has failed must fail. Lookups and guesses give NULL or false both
 * for "no" and for want of memory, so without this a run could go on and leave something out. */
#ifndef TU_CORE_SHORTAGE_H
#define TU_CORE_SHORTAGE_H

#include <stdbool.h>

#define TU_OUT_OF_MEMORY "out of memory"

/* From here to the end of the run, a failed allocation on any thread is remembered. */
void tu_shortage_begin(void);
void tu_shortage_note(void);

/* Fails if there has been one. Called before any result leaves. */
bool tu_shortage_check(void);

/* The run's true outcome. If an allocation failed, that is the error, whatever came of it. */
bool tu_shortage_end(bool ok);

#endif
