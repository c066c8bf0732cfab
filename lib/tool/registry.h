/* Every tool. A program that uses this links all of them; the others link only their own. */
#ifndef TU_TOOL_REGISTRY_H
#define TU_TOOL_REGISTRY_H

#include "call/tool.h"

#define TU_TOOL(name) extern const tu_tool tu_##name##_tool;
#include "tool/tools.def"
#undef TU_TOOL

/* Ends with NULL. */
extern const tu_tool *const tu_tools[];

/* Takes a name, or a path that ends in one. */
const tu_tool *tu_tool_named(const char *name);

#endif
