/* Datasets end to end, under one list of classes. */
#ifndef TU_DATASET_READ_COLLECTION_H
#define TU_DATASET_READ_COLLECTION_H

#include "dataset/read/colour_map.h"
#include "dataset/read/ticket.h"

typedef struct tu_collection tu_collection;

/* The scope owns it. With `is_lenient`, a source that is bad does not fail until its turn. */
tu_collection *tu_collection_open(const tu_words *sources, const tu_read_options *options,
                                  bool is_lenient);

/* After a failure it goes on with what can still be read. */
bool tu_collection_next(tu_collection *collection, const tu_before_wait *before_wait,
                        tu_ticket *ticket);
void tu_collection_rewind(tu_collection *collection);

/* Rewinds as if nothing had been read, so that all that was wrong with a source fails again. */
void tu_collection_restart(tu_collection *collection);

/* NULL if that source is bad; and NULL unless --mask-dir has a colour map. */
const tu_dataset *tu_collection_dataset(const tu_collection *collection, size_t index);
const tu_colour_map *tu_collection_colours(const tu_collection *collection);

/* Whether a source is packed, so that counting its samples means reading it; is JSON lines; or is
 * a pipe. */
bool tu_collection_is_packed(const tu_collection *collection);
bool tu_collection_has_lines(const tu_collection *collection);
bool tu_collection_has_pipe(const tu_collection *collection);

/* A cheap record for the ticket, and the step that turns it into the sample, on any thread.
 * If it `defers`, a JPEG may stay undecoded. */
tu_record *tu_ticket_stub(const tu_ticket *ticket);
bool tu_collection_load(const tu_collection *collection, tu_record *record, bool defers);

/* A record with the sample's labels and classes, at the least cost. Its other fields are of no use.
 */
const tu_record *tu_collection_peek(const tu_collection *collection, const tu_ticket *ticket);

#endif
