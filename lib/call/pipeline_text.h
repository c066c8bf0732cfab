/* Pipeline text: the shell's quotes, line breaks and comments, but no expansion. */
#ifndef TU_CALL_PIPELINE_TEXT_H
#define TU_CALL_PIPELINE_TEXT_H

#include "call/stage.h"

typedef struct {
    tu_words *items; /* Each starts with a tool's name. */
    size_t count;
} tu_commands;

/* Cuts the text into commands at each |, and those into words. The scope owns them. */
bool tu_split_pipeline(const char *text, tu_commands *commands);

/* The tool of this name, or NULL and an error. */
typedef const tu_tool *tu_tool_finder(const char *name);

/* Makes and prepares a stage for each command, and adds it to the outer call (call/chain.h). */
bool tu_parse_pipeline(const char *text, tu_tool_finder *find, tu_stage *outer);

/* The same, but it stops once the outer call has `count` stages. */
bool tu_parse_pipeline_start(const char *text, tu_tool_finder *find, tu_stage *outer, size_t count);

#endif
