/* A record holds the sparse tensor NAME as three fields, its parts: NAME/values, NAME/indices and
 * NAME/dense_shape. This is about their names; op/sparse/ reads them. Strings are the scope's. */
#ifndef TU_CORE_SPARSE_FIELDS_H
#define TU_CORE_SPARSE_FIELDS_H

#include "core/record.h"

typedef enum {
    TU_SPARSE_VALUES,
    TU_SPARSE_INDICES,
    TU_SPARSE_SHAPE,
    TU_SPARSE_PARTS
} tu_sparse_part;

const char *tu_sparse_part_name(const char *name, tu_sparse_part part);

/* Whether the record has all the parts of NAME. */
bool tu_has_sparse(const tu_record *record, const char *name);

/* The NAME of which this field is a part; NULL if it is none. */
const char *tu_sparse_owner(const tu_record *record, const char *field);

/* Whether a part is the values, at which a walk over the fields deals with the whole. */
bool tu_is_sparse_lead(const char *part);

/* The name of the record's first sparse tensor, or NULL. */
const char *tu_first_sparse(const tu_record *record);

/* Fails with the error for one that is given where a dense tensor is needed. */
bool tu_refuse_sparse(const char *name);

/* Fails so if a glob, and not its own name, has chosen a part. */
bool tu_check_dense_choice(const tu_record *record, const tu_words *patterns,
                           const tu_words *names);

/* Fails if a stage has replaced a part by one that no longer fits the others. */
bool tu_check_sparse_results(const tu_record *record);

/* The parts of those whose NAME matches a pattern, unless that is a field's name. */
bool tu_match_sparse(const tu_record *record, const char *pattern, tu_words *parts);

/* As tu_record_select, but a pattern that matches a NAME takes its parts. */
bool tu_select_with_sparse(const tu_record *record, const tu_words *patterns, tu_words *names);

/* Removes the parts of NAME, if it has them all. */
bool tu_remove_sparse(tu_record *record, const char *name);

/* Reads all parts that are deferred, so that they can be looked at more than once. */
bool tu_settle_sparse(tu_record *record);

#endif
