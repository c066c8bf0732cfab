/* The samples of a collection as a call wants them: listed, with edited classes, in new parts and
 * under new keys. */
#ifndef TU_DATASET_READ_SELECTION_H
#define TU_DATASET_READ_SELECTION_H

#include "dataset/read/collection.h"

/* The strings may be NULL. */
typedef struct {
    const char *list;
    tu_words renames;
    tu_words drops;
    const char *parts;
    bool stratifies;
    bool prefixes_keys;
    uint64_t seed; /* It is not needed before the first sample is. */
} tu_selection_options;

typedef struct tu_selection tu_selection;

typedef struct {
    tu_ticket ticket;
    int part; /* Among the new ones. */
    bool has_twin;
} tu_choice;

/* With new parts, --split names one of those. The scope owns it, and the arguments outlive it. */
tu_selection *tu_selection_open(const tu_words *sources, const tu_read_options *read,
                                const tu_selection_options *options, bool is_lenient);

const tu_collection *tu_selection_collection(const tu_selection *self);

/* As for a collection. To make new parts, the first call goes through all samples. */
bool tu_selection_next(tu_selection *self, const tu_before_wait *before_wait, tu_choice *choice);
void tu_selection_rewind(tu_selection *self);

/* The key that the sample will have. The scope owns it. */
const char *tu_selection_key(const tu_selection *self, const tu_choice *choice);

tu_record *tu_selection_stub(const tu_selection *self, const tu_choice *choice);
bool tu_selection_load(const tu_selection *self, tu_record *record, bool defers);

/* After the first pass, and after the last sample is loaded: each fails if the call has named a
 * sample, or a class, that was not there. */
bool tu_selection_check_list(const tu_selection *self);
bool tu_selection_check_classes(const tu_selection *self);

#endif
