/* File formats. Each is one constant, in a file of its own, listed in format/table.c. */
#ifndef TU_FORMAT_FORMAT_H
#define TU_FORMAT_FORMAT_H

#include "core/record.h"
#include "format/input.h"
#include "format/output.h"

typedef struct tu_reader tu_reader;

/* How much of a file's start `matches` is shown, unless the file is shorter. */
enum { TU_FORMAT_HEAD = 512 };

typedef struct {
    const char *names; /* Its extensions, which --format also takes: "jpg|jpeg". */

    /* Reading. A format of one record per file has `decode`, which is given all of the file's
     * bytes and may be called on any thread. Others have `read`, which gives NULL at the end. */
    bool (*matches)(tu_bytes head);
    tu_record *(*decode)(const tu_tensor *bytes);
    bool (*read)(tu_reader *reader, tu_record **record);

    /* Writing: NULL if the format is only read. It refuses a record before it writes any of it. */
    bool (*write)(tu_output *output, const tu_record *record);
    bool holds_all_fields; /* Else only the result. */
    bool holds_many;       /* Records may follow each other. */
    bool takes_parts;      /* `write` also takes the parts of a large tensor. */
} tu_format;

/* Plain .npy, and the stream: the same bytes, but any number of records with all fields. */
extern const tu_format tu_npy_format;
extern const tu_format tu_stream_format;

/* What a terminal is shown. */
extern const tu_format tu_summary_format;

/* The format with this name, whatever its case; NULL, and no error, if none is written. */
const tu_format *tu_format_named(const char *name);

/* The names that tu_format_named knows, for a message. */
const char *tu_format_names(void);

/* The format of a file that starts so, or NULL and an error. */
const tu_format *tu_format_matching(tu_bytes head);

#endif
