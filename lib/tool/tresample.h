/* What tresample's two halves share. */
#ifndef TU_TOOL_TRESAMPLE_H
#define TU_TOOL_TRESAMPLE_H

#include "kernel/filter.h"
#include "tool/space_options.h"

typedef struct {
    tu_ints size;
    tu_reals zoom;
    const char *spacing;
    tu_filter method;
    bool no_antialias;
    const char *layout;
    double rate;
    int64_t axis;

    /* From setup. */
    tu_lengths lengths;
    bool has_method;
    bool has_axis;
} tresample;

/* The hooks for --rate. */
extern const tu_hooks tu_tresample_sound;

/* A computed result in the input's type. Integers are rounded and saturated. NULL for NULL. */
tu_tensor *tu_tresample_restore(tu_tensor *y, tu_dtype dtype);

#endif
