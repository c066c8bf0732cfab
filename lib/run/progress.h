/* The progress line on standard error. Until a program turns it on, nothing is printed. */
#ifndef TU_RUN_PROGRESS_H
#define TU_RUN_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int64_t records;
    double fraction;  /* Negative if unknown. */
    const char *note; /* May be empty. */
} tu_progress;

/* On a terminal the line starts after a second of work. `forced` shows it at once, anywhere. */
void tu_progress_enable(const char *tool, bool forced);

/* Whether it is time for tu_progress_show. */
bool tu_progress_is_due(void);
void tu_progress_show(const tu_progress *progress);

/* Shows the last figures if it was forced, and else takes the line away. */
void tu_progress_end(const tu_progress *progress);

/* Makes room for another message. */
void tu_progress_erase(void);

#endif
