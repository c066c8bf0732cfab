/* Recognises a term that is an epilogue (kernel/epilogue.h) of a producer. */
#ifndef TU_OP_ARRAY_EPILOGUE_H
#define TU_OP_ARRAY_EPILOGUE_H

#include "op/array/term.h"

/* Whether it is one, for a producer that writes to the target. */
bool tu_is_epilogue(const tu_term *term, const tu_tensor *target, tu_epilogue *epilogue);

#endif
