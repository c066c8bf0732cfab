/* Where the log of toptim may go. */
#ifndef TU_TRAIN_LOG_PLACE_H
#define TU_TRAIN_LOG_PLACE_H

#include "train/model.h"

/* A log is written in place. This fails if it is the output, or a file that the pipeline or the
 * model reads. The model may be NULL. */
bool tu_check_log_place(const tu_call *call, const tu_model *model, const char *log);

#endif
