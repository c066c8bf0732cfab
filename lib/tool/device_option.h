/* --device, which tconv takes, and which the tools that run pipelines hand down to it. */
#ifndef TU_TOOL_DEVICE_OPTION_H
#define TU_TOOL_DEVICE_OPTION_H

#include "call/tool.h"

/* In the order of tu_device. */
#define TU_DEVICES "cpu|cuda"

/* The table's entry in a tool that runs a pipeline, where `at` is the offset of an int. */
/* clang-format off */
#define TU_OUTER_DEVICE_OPTION(at)                                                                 \
    {"device", TU_OPTION_CHOICE, (at), TU_DEVICES,                                                 \
     "Where each tconv in the pipeline runs, unless it says so itself."}
/* clang-format on */

#endif
