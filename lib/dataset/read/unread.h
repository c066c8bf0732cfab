/* Annotation files among plain files, whose labels would be lost if nobody noticed them. */
#ifndef TU_DATASET_READ_UNREAD_H
#define TU_DATASET_READ_UNREAD_H

#include "dataset/dataset.h"

#define TU_ANNOTATION_EXTENSIONS                                                                   \
    "xml|json|geojson|jsonl|ndjson|txt|names|pbtxt|parquet|arrow|xlsx|mat"

/* Whether a file may hold annotations of these sorted samples. `looks` counts the files of its
 * folder that have been read to tell, of which only the first few are. */
bool tu_may_annotate(const tu_samples *samples, const tu_sample *file, int *looks);

/* Fails, naming it and the way out, if one of the other files of the dataset, whose samples must be
 * sorted, may hold annotations. */
bool tu_refuse_unread(const tu_dataset *dataset, const tu_samples *others);

#endif
