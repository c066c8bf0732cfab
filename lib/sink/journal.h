/* A log of records with scalar fields. Unlike a sink's file, it grows as records come, so that it
 * can be watched and outlasts a failure. */
#ifndef TU_SINK_JOURNAL_H
#define TU_SINK_JOURNAL_H

#include "core/record.h"

/* A counted object. */
typedef struct tu_journal tu_journal;

/* It holds a table with a header for .csv, .tsv and a terminal, else the format that the extension
 * names, else a stream. The path must outlive it. */
tu_journal *tu_journal_open(const char *path, bool appends);

/* For a journal whose first field counts up: removes this entry's number and those after it from
 * the end, with any entry that is cut short. A file that does not end so is left alone. */
bool tu_journal_rewind(const tu_journal *journal, const tu_record *entry);

/* False if the file holds entries that start like this one, and have more or fewer fields. */
bool tu_journal_fits(const tu_journal *journal, const tu_record *entry);

/* Every record must have the same fields. */
bool tu_journal_write(tu_journal *journal, const tu_record *record);

#endif
