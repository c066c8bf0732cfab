/* Input whose first bytes say nothing of what it is. */
#ifndef TU_IO_INPUT_AS_IS_H
#define TU_IO_INPUT_AS_IS_H

#include "io/input.h"

/* As tu_input_open, but never through gzip. */
tu_input *tu_input_open_as_is(const char *path, const tu_before_wait *before_wait);

#endif
