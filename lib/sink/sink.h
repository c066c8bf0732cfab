/* Where records go: standard output, a file, or a file for each. */
#ifndef TU_SINK_SINK_H
#define TU_SINK_SINK_H

#include "format/format.h"

/* The strings must outlive the sink. */
typedef struct {
    const char *path;   /* NULL for standard output. */
    const char *format; /* NULL to go by the path's extension. */
    bool stack;
    bool header;
    bool is_literal; /* The path names one file as it stands, whatever braces it has. */
    bool unbuffered;
    bool durable;

    /* For Zarr, as the options of these names have them; else NULL. */
    const char *at;
    const char *whole;
    const char *chunks;

    /* If not NULL, it may refuse the path that a pattern gives a record. */
    bool (*check_path)(void *context, const char *path, const tu_record *record);
    void *context;
} tu_sink_options;

static inline bool tu_sink_has_zarr_options(const tu_sink_options *options)
{
    return options->at || options->whole || options->chunks;
}

/* Whether the path makes a file for each record. */
bool tu_sink_has_pattern(const tu_sink_options *options);

/* If it does not, makes it the name of its one file. */
bool tu_sink_settle_path(tu_sink_options *options);

/* A counted object. Released without a commit, it leaves no unfinished file, and replaces none. */
typedef struct tu_sink tu_sink;

tu_sink *tu_sink_open(const tu_sink_options *options);

const tu_format *tu_sink_format(const tu_sink *sink);

/* It also takes stored tensors. */
bool tu_sink_write(tu_sink *sink, const tu_record *record);

/* Sends what can be sent, before a wait. */
bool tu_sink_flush(tu_sink *sink);

bool tu_sink_commit(tu_sink *sink);

/* After a failure: sends the records that were finished, and leaves a stream in a pipe cut short
 * so that its reader fails too. It keeps the last error as it is. */
void tu_sink_abandon(tu_sink *sink);

/* What a failure must leave on standard output, with these options. */
tu_failure_mark tu_sink_standard_mark(const tu_sink_options *options);

/* Writes one record and commits. */
bool tu_write_record(const tu_sink_options *options, const tu_record *record);

#endif
