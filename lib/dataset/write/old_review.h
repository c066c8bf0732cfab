/* Reading the samples that a dataset has, to see that a run loses none of them by accident. The
 * scope owns what is made. */
#ifndef TU_DATASET_WRITE_OLD_REVIEW_H
#define TU_DATASET_WRITE_OLD_REVIEW_H

#include "dataset/read/collection.h"
#include "dataset/write/writer.h"

/* PATH or one of its shards, as tread opens it. NULL and an error if it does not. */
tu_collection *tu_open_old_dataset(const tu_writer *writer, const char *source, bool no_images);

/* Opens PATH as one of TU_DATASET_KINDS, without pictures. `dataset` becomes NULL if the folder
 * does not look like that kind, or cannot be read as it. */
bool tu_probe_old_dataset(const tu_writer *writer, const char *name, const tu_dataset_kind *kind,
                          const tu_dataset **dataset);

typedef enum {
    TU_IS_KEPT,
    TU_IS_DROPPED,    /* It must be readable: else only tread --skip-bad may have left it out. */
    TU_LOSES_PICTURE, /* It must have none. */
} tu_verdict;

/* Fails to refuse the run. */
typedef bool tu_judge(const void *context, const tu_ticket *ticket, tu_verdict *verdict);

/* What is too broken to tell its samples apart may be replaced. `loads` counts those decoded. */
bool tu_review_old_samples(const tu_writer *writer, const char *source, tu_judge *judge,
                           const void *context, int64_t *loads);

#endif
