/* What a run cannot write of its records. That is worth a warning where their source lives on, and
 * is an error where the run replaces it. */
#ifndef TU_DATASET_WRITE_LOSSES_H
#define TU_DATASET_WRITE_LOSSES_H

#include <stdbool.h>

/* A kind of loss, as a constant. Its message has the names that were given, or else the count,
 * between the two texts. */
typedef struct {
    const char *before;
    const char *after;
    const char *cure; /* Besides another folder; may be NULL. */
} tu_loss;

/* A counted object, for one thread. */
typedef struct tu_losses tu_losses;
tu_losses *tu_losses_new(void);

/* `home` is the file or folder that still has what is lost, as in tu_provenance. It and the name
 * may be NULL. In both, a lack of memory shows in the report. */
void tu_lose(tu_losses *self, const tu_loss *loss, const char *home, const char *name);
void tu_note_replaced(tu_losses *self, const char *home);

/* Fails if the home of any loss is replaced, and else warns of each. */
bool tu_report_losses(const tu_losses *self);

#endif
