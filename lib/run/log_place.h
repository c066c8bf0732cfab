/* A log is written in place, so unlike -o it must not be a file that the run needs. */
#ifndef TU_RUN_LOG_PLACE_H
#define TU_RUN_LOG_PLACE_H

#include "run/model.h"

/* Fails if the log is, under any name, the output, or a file that the pipeline or the model reads.
 * The model may be NULL. */
bool tu_check_log_place(const tu_call *call, const tu_model *model, const char *log);

#endif
