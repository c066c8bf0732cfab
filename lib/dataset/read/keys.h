/* Taking keys apart, to give samples another part or their source's name. The scope owns what is
 * made. */
#ifndef TU_DATASET_READ_KEYS_H
#define TU_DATASET_READ_KEYS_H

#include "dataset/read/ticket.h"

typedef struct {
    const char *part;   /* "" if the sample is in none. */
    const char *folder; /* The one that stands for that in the key; else "". */
    const char *name;   /* The rest of the key. */
} tu_key_pieces;

/* `prefix`, unless NULL, becomes the name's first folder. */
bool tu_ticket_key_pieces(const tu_ticket *ticket, const char *prefix, tu_key_pieces *pieces);

/* What tells a sample from others of its name: its part, unless that lists it from the folder of
 * another. */
const char *tu_old_place(const tu_key_pieces *pieces);

/* A different name for each source: its own, with as many folders above it as that takes. */
const char **tu_name_sources(const tu_words *sources);

#endif
