/* Datasets end to end, under one list of classes. */
#ifndef TU_DATASET_READ_COLLECTION_H
#define TU_DATASET_READ_COLLECTION_H

#include "dataset/dataset.h"

typedef struct tu_collection tu_collection;

/* Stands for a sample that is yet to be loaded. */
typedef struct {
    const tu_dataset *dataset; /* NULL at the end. */
    const tu_sample *sample;   /* Of a packed sample, the file that it is in. */
    tu_record *packed;         /* The scope owns it. */
    int64_t source;
} tu_ticket;

/* The scope owns it. With `is_lenient`, a source that is bad does not fail until its turn. */
tu_collection *tu_collection_open(const tu_words *sources, const tu_read_options *options,
                                  bool is_lenient);

/* After a failure it goes on with what can still be read. */
bool tu_collection_next(tu_collection *collection, const tu_before_wait *before_wait,
                        tu_ticket *ticket);
void tu_collection_rewind(tu_collection *collection);

/* Whether a source is packed, so that counting its samples means reading it; is JSON lines; or is
 * a pipe. */
bool tu_collection_is_packed(const tu_collection *collection);
bool tu_collection_has_lines(const tu_collection *collection);
bool tu_collection_has_pipe(const tu_collection *collection);

/* A cheap record for the ticket, and the step that turns it into the sample, on any thread.
 * If it `defers`, a JPEG may stay undecoded. */
tu_record *tu_ticket_stub(const tu_ticket *ticket);
bool tu_collection_load(const tu_collection *collection, tu_record *record, bool defers);

#endif
