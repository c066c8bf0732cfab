/* A tool as a program: the only part of the library that prints, or touches signals. */
#ifndef TU_RUN_MAIN_H
#define TU_RUN_MAIN_H

#include "run/tool.h"

/* Returns the exit status. */
int tu_main(const tu_tool *tool, int argc, char **argv);

#endif
