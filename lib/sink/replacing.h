/* Writing over a file without losing what else it held. */
#ifndef TU_SINK_REPLACING_H
#define TU_SINK_REPLACING_H

#include "format/format.h"

/* Whether the path leads to the file that the record was read from. */
bool tu_is_own_input(const char *path, const tu_record *record);

/* Writes the first record of the file at `path`, which may be NULL. If the record's fields came
 * from that file, a structured .npy stays one, and any other format for one tensor is refused, as
 * is a table that would lose its header, or a volume its axes. */
bool tu_write_replacing(const tu_format *format, tu_output *output, const char *path,
                        const tu_record *record);

/* For --stack: the refusals alone. */
bool tu_check_replacing(const tu_format *format, const char *path, const tu_record *record);

/* For a store: the refusal to lose its axes alone. */
bool tu_check_space_kept(const tu_format *format, const char *path, const tu_record *record);

#endif
