/* The options that tconv and tpool share. */
#ifndef TU_TOOL_WINDOW_OPTIONS_H
#define TU_TOOL_WINDOW_OPTIONS_H

#include "call/tool.h"
#include "op/window.h"

typedef struct {
    /* As given. A list that is empty means 1 for each axis. */
    const char *pad;
    tu_size_rounding rounding;
    const char *layout;
    tu_ints stride;
    tu_ints dilation;

    /* From tu_window_options_setup. */
    tu_pad_kind pad_kind;
    tu_ints before;
    tu_ints after;
    const tu_axes *axes; /* NULL without --layout. */
} tu_window_options;

/* The table's entries for --pad, --round and --layout, where `at` is the offset of a
 * tu_window_options. Each tool words its own --stride. */
#define TU_WINDOW_OPTION_AT(at, member) ((at) + offsetof(tu_window_options, member))
/* clang-format off */
#define TU_WINDOW_OPTIONS(at)                                                                      \
    {"pad", TU_OPTION_TEXT, TU_WINDOW_OPTION_AT(at, pad), "valid|same|full|P[,P...]",              \
     "Padding. same is TensorFlow's, at any stride: the output is the input's size over the "      \
     "stride, rounded up. An axis may be BEFORE:AFTER.", "valid"},                                 \
    {"round", TU_OPTION_CHOICE, TU_WINDOW_OPTION_AT(at, rounding), "floor|round|ceil",             \
     "How the output's size is rounded; a half rounds up.", "floor"},                              \
    {"layout", TU_OPTION_TEXT, TU_WINDOW_OPTION_AT(at, layout), "L",                               \
     "The input's axes, in the letters n c d h w: nchw, hwc, nhw, ncw and so on. The output has "  \
     "the same."}
/* clang-format on */

bool tu_window_options_setup(tu_window_options *options);

/* Spreads the lists over this many spatial axes. */
bool tu_window_options_spec(const tu_window_options *options, int axes, tu_window_spec *spec);

#endif
