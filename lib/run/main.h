/* A tool as a program: nothing else in the library handles signals or turns messages on. */
#ifndef TU_RUN_MAIN_H
#define TU_RUN_MAIN_H

#include "call/tool.h"

/* Returns the exit status. */
int tu_main(const tu_tool *tool, int argc, char **argv);

#endif
