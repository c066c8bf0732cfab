/* What is known of a sample before it is loaded. The scope owns what is made. */
#ifndef TU_DATASET_READ_TICKET_H
#define TU_DATASET_READ_TICKET_H

#include "dataset/dataset.h"

/* Stands for a sample that is yet to be loaded. */
typedef struct {
    const tu_dataset *dataset; /* NULL at the end. */
    const tu_sample *sample;   /* Of a packed sample, the file that it is in. */
    tu_record *packed;         /* The scope owns it. */
    int64_t source;
} tu_ticket;

/* The sample's key in its source; and the part that it is in, or NULL. */
const char *tu_ticket_key(const tu_ticket *ticket);
const char *tu_ticket_part(const tu_ticket *ticket);

/* NULL if a packed sample does not say which part it is in. */
const char *tu_own_part(const tu_record *packed);

/* As in tu_provenance. It is left alone if the sample has none. */
bool tu_find_ticket_home(const tu_ticket *ticket, const char **home);

#endif
