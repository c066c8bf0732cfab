/* File formats. Each is one constant, in a file of its own, listed in format/registry.c. */
#ifndef TU_FORMAT_FORMAT_H
#define TU_FORMAT_FORMAT_H

#include "core/record.h"
#include "io/input.h"
#include "io/output.h"

typedef struct tu_reader tu_reader;

/* How much of a file's start `matches` is shown, unless the file is shorter. */
enum { TU_FORMAT_HEAD = 512 };

typedef struct {
    const char *names; /* Its extensions, which --format also takes: "jpg|jpeg". */

    /* Reading. A format of one record per file has `decode`, which is given all of the file's
     * bytes and may be called on any thread. Others have `read`, which gives NULL at the end.
     * Either may give stored tensors (core/stored.h). */
    bool (*matches)(tu_bytes head);
    tu_record *(*decode)(const tu_tensor *bytes);
    bool (*read)(tu_reader *reader, tu_record **record);
    bool finds_members; /* `read` gives only the reader's `member`, if that is set. */

    /* Writing: NULL if the format is only read. It refuses a record before it writes any of it. */
    bool (*write)(tu_output *output, const tu_record *record);
    bool holds_all_fields; /* Else only the result. */
    bool holds_many;       /* Records may follow each other. */
    bool takes_stored;     /* `write` also takes stored tensors. */

    /* Refuses to write over a file that has what the new one would lack. It may be NULL. */
    bool (*check_replacing)(const char *path, const tu_record *record, bool is_own_input);
} tu_format;

#endif
