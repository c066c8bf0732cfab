/* Runs stages between a source and a sink, and serves them while they run. */
#ifndef TU_RUN_PIPELINE_H
#define TU_RUN_PIPELINE_H

#include "call/stage.h"

enum { TU_STATUS_SKIPPED = 3 };

/* Runs a prepared stage, with those before it, to the end. `status` is then 0, what a stage set,
 * or TU_STATUS_SKIPPED. After a failure the output has been abandoned. */
bool tu_pipeline_run(tu_stage *stage, int *status);

/* The rest is for the hooks that run on one thread. */

/* Passes a record on, and leaves it empty: to keep one, emit a tu_record_copy. The stage must
 * return false if this does. A NULL record fails with the earlier error. */
bool tu_emit(const tu_call *call, tu_record *record);

/* Says that the stage needs no more input. Its `finish` still runs. */
void tu_stop_input(const tu_call *call);

/* Whether a later stage has said so, and emitting more is of no use. */
bool tu_output_is_stopped(const tu_call *call);

/* With --skip-bad, reports the last error, if it is of that kind, and returns true: for a stage
 * that can go on after part of its work failed. */
bool tu_skip_if_allowed(const tu_call *call);

/* Whether any stage has left a bad record out so far. */
bool tu_has_skipped(const tu_call *call);

/* Whether the stage reads the run's input itself. In a shell, only then would it know a record's
 * file, so only then may that show in its output. */
bool tu_stage_is_first(const tu_call *call);

/* Where a stage that prints text prints. */
tu_output *tu_stage_output(const tu_call *call);

/* Where and how the run's records are written; the format is NULL unless the stage is the last. */
const tu_sink_options *tu_stage_sink_options(const tu_call *call);
const tu_format *tu_stage_sink_format(const tu_call *call);

/* For a source that opens inputs which may block. */
tu_before_wait tu_stage_before_wait(const tu_call *call);

#endif
