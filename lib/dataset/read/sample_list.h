/* A file that lists samples, by path or by key, a line each. */
#ifndef TU_DATASET_READ_SAMPLE_LIST_H
#define TU_DATASET_READ_SAMPLE_LIST_H

#include "dataset/files.h"

typedef struct tu_sample_list tu_sample_list;

/* The scope owns it. The path must outlive it. */
tu_sample_list *tu_sample_list_load(const char *path);

/* Whether a line names this sample, whose paths may be NULL. The list takes note. */
bool tu_sample_list_has(tu_sample_list *list, const tu_sample *sample);

/* Fails, naming the first, if any line has named no sample. */
bool tu_sample_list_check(const tu_sample_list *list);

#endif
