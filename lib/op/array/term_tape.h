/* The gradient of a whole term. */
#ifndef TU_OP_ARRAY_TERM_TAPE_H
#define TU_OP_ARRAY_TERM_TAPE_H

#include "op/array/term.h"

/* Records the value of a term that does not yet know it, as one step on the tape. */
tu_tensor *tu_term_record(const tu_term *term, tu_tensor *value);

#endif
