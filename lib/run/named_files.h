/* The files that a call names, and whether writing one would destroy another. */
#ifndef TU_RUN_NAMED_FILES_H
#define TU_RUN_NAMED_FILES_H

#include "run/model.h"

/* Whether the file is, under any name, standard input, or an input, parameter or operand of the
 * stage or of those before it. */
bool tu_stage_may_read(const tu_stage *stage, const char *file);

/* A log is written in place. This fails if it is the output, or a file that the pipeline or the
 * model reads. The model may be NULL. */
bool tu_check_log_place(const tu_call *call, const tu_model *model, const char *log);

#endif
