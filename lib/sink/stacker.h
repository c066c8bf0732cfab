/* Stacks records on a new first axis as they come, on disk rather than in memory. */
#ifndef TU_SINK_STACKER_H
#define TU_SINK_STACKER_H

#include "format/format.h"

/* A counted object. */
typedef struct tu_stacker tu_stacker;

/* Stacks what the format holds of each record. `path` is the output's, or NULL if it is no file. */
tu_stacker *tu_stacker_new(const tu_format *format, tu_output *output, const char *path);

/* Takes a record or a part. One that differs from the first is refused, and changes nothing; but
 * the fields of sink/blanks.h are filled up. */
bool tu_stacker_add(tu_stacker *stacker, const tu_record *record);

/* Gives the stacked record to be written, or NULL if the output has it already. */
bool tu_stacker_finish(tu_stacker *stacker, tu_record **stacked);

#endif
