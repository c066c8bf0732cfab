/* A log of records with scalar fields. Unlike a sink's file, it grows as records come, so that it
 * can be watched and outlasts a failure. */
#ifndef TU_FORMAT_JOURNAL_H
#define TU_FORMAT_JOURNAL_H

#include "core/record.h"

/* A counted object. */
typedef struct tu_journal tu_journal;

/* It holds a table with a header for .csv, .tsv and a terminal, else the format that the extension
 * names, else a stream. The path must outlive it. */
tu_journal *tu_journal_open(const char *path, bool appends);

/* Every record must have the same fields. */
bool tu_journal_write(tu_journal *journal, const tu_record *record);

#endif
