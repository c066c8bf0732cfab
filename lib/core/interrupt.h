/* What a signal handler needs from the library: names to clean up, and a request to stop. */
#ifndef TU_CORE_INTERRUPT_H
#define TU_CORE_INTERRUPT_H

#include <signal.h>
#include <stdbool.h>

/* Lists or unlists a temporary file. The name must stay valid while it is listed. */
void tu_temporary_add(const char *path);
void tu_temporary_forget(const char *path);

/* Removes the listed files. Safe in a signal handler. */
void tu_temporary_remove_all(void);

/* Asks that an interrupt fail the run in order, as bad input would, instead of ending the
 * process at once: for a stage that has something to save. */
void tu_interrupt_defer(void);

/* For the handler. Whether the signal was put off. So are further ones, since timeout(1) and
 * others send theirs twice, but for a SIGINT that comes a second or more after the first. */
bool tu_interrupt_postpone(int signal_number);

/* The signal that was put off, or 0. */
int tu_interrupt_pending(void);

/* Fails if a signal was put off. */
bool tu_interrupt_check(void);

/* Threads that are started between these two calls take no signals but for their own faults. */
sigset_t tu_signals_block(void);
void tu_signals_restore(const sigset_t *before);

#endif
