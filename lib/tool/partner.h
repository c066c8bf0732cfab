/* Finds, in a second stream, the record that belongs to each record of the input: by key when the
 * first records of both have a scalar one, else by position, and then no keys may differ. */
#ifndef TU_TOOL_PARTNER_H
#define TU_TOOL_PARTNER_H

#include "format/reader.h"

/* A counted object. It holds only records that it has read ahead of their turn, until a key is
 * asked for more often than the stream has it. */
typedef struct tu_partner tu_partner;

/* It opens the file when it is first needed. The path must outlive it. */
tu_partner *tu_partner_new(const char *path);

/* The match for the input's record at this position; the scope owns it. Records with the same key
 * are used in turn, and the last of them again and again. */
tu_record *tu_partner_find(tu_partner *partner, const tu_record *record, int64_t position);

/* Known once a match has been asked for. */
bool tu_partner_is_keyed(const tu_partner *partner);

/* After `count` input records: fails if they matched by position, and the counts differ. */
bool tu_partner_finish(tu_partner *partner, int64_t count);

#endif
