/* Pipeline text: the shell's quotes, line breaks and comments, but no expansion. */
#ifndef TU_RUN_PIPELINE_TEXT_H
#define TU_RUN_PIPELINE_TEXT_H

#include "run/stage.h"

typedef struct {
    tu_words *items; /* Each starts with a tool's name. */
    size_t count;
} tu_commands;

/* Cuts the text into commands at each |, and those into words. The scope owns them. */
bool tu_split_pipeline(const char *text, tu_commands *commands);

/* The tool of this name, or NULL and an error. */
typedef const tu_tool *tu_tool_finder(const char *name);

/* Makes and prepares a stage for each command. `outer` may be NULL. A failure leaves `stages` as
 * it was. */
bool tu_parse_pipeline(const char *text, tu_tool_finder *find, const tu_stage *outer,
                       tu_stages *stages);

#endif
