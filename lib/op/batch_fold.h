/* Folds any number of records, element by element, in the memory of a few. */
#ifndef TU_OP_BATCH_FOLD_H
#define TU_OP_BATCH_FOLD_H

#include "core/record.h"

#define TU_FOLD_NAMES "mean|std|min|max|sum"

/* A counted object. */
typedef struct tu_record_fold tu_record_fold;

/* For records like this one, which is not yet added. It computes what `statistics` names, of these
 * fields. It borrows that list. */
tu_record_fold *tu_record_fold_new(const tu_words *statistics, const tu_record *first,
                                   const tu_words *fields);

/* Fails unless the record is like the first. */
bool tu_record_fold_check(const tu_record_fold *fold, const tu_record *record);

/* Adds one that passed that check. Its fields may be stored. */
bool tu_record_fold_add(tu_record_fold *fold, const tu_record *record);

/* A record with a field for each statistic; of several fields, NAME/mean and so on. */
tu_record *tu_record_fold_result(tu_record_fold *fold);

#endif
