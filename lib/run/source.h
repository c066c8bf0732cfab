/* Records from a list of files, one file after another or from each in turn. Pictures come
 * undecoded (format/image/deferred.h), and large tensors stored (core/stored.h). */
#ifndef TU_RUN_SOURCE_H
#define TU_RUN_SOURCE_H

#include "format/reader.h"

typedef struct {
    tu_words files; /* None means standard input. */
    bool interleaves;
    tu_before_wait before_wait;
} tu_source_options;

/* A counted object. */
typedef struct tu_source tu_source;

tu_source *tu_source_new(const tu_source_options *options);

/* The next record, or NULL at the end. After a failure it goes on with what can still be read. */
bool tu_source_next(tu_source *source, tu_record **record);

/* Fails if the path names one of the files that come after this record's, which writing there
 * would destroy unread. */
bool tu_source_check_replaceable(tu_source *source, const char *path, const tu_record *record);

/* How much has been read, from 0 to 1; negative if that is unknown. */
double tu_source_fraction(const tu_source *source);

#endif
