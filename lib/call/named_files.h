/* The files that a call names. */
#ifndef TU_CALL_NAMED_FILES_H
#define TU_CALL_NAMED_FILES_H

#include "call/stage.h"

/* Whether the file is, under any name, standard input, or an input, parameter or operand of the
 * stage or of those before it. */
bool tu_stage_may_read(const tu_stage *stage, const char *file);

#endif
