/* --help, from a tool's declaration. */
#ifndef TU_CALL_HELP_H
#define TU_CALL_HELP_H

#include "call/tool.h"

/* NULL for lack of memory. */
tu_text *tu_help_text(const tu_tool *tool);

/* An option's help with its verbs and its default, as one paragraph that the scope owns. */
const char *tu_option_description(const tu_option *option);

#endif
