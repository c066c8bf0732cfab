/* The options that tconv and tpool share. */
#ifndef TU_TOOL_WINDOW_OPTIONS_H
#define TU_TOOL_WINDOW_OPTIONS_H

#include "call/stage.h"
#include "op/halo.h"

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
     "The input's axes, in the letters n t c d h w: nchw, hwc, nhw, tdchw and so on. The output "  \
     "has the same. Default: the record's layout."}
/* clang-format on */

bool tu_window_options_setup(tu_window_options *options);

/* Spreads the lists over this many spatial axes. */
bool tu_window_options_spec(const tu_window_options *options, int axes, tu_window_spec *spec);

/* The axes of a field or its slab: those of --layout, else those of the record's layout, which is
 * then left in `own`; else NULL. */
typedef struct {
    char letters[TU_MAX_RANK + 1];
    tu_axes axes;
} tu_own_layout;

const tu_axes *tu_window_layout(const tu_window_options *options, const tu_call *call,
                                const tu_record *record, const tu_field *field, tu_own_layout *own);

/* Fails, since the record's layout does not suit `what`, which has so many axes. */
bool tu_refuse_layout(const tu_own_layout *own, const char *what, int axes);

/* The field that comes in slabs, for `input_needed`. */
const tu_field *tu_cut_field(const tu_call *call, const tu_record *record);

/* Whether the field is one that slabs could not serve, and that may go in tiles instead. */
bool tu_may_go_in_tiles(const tu_call *call, const tu_field *field);

/* The type and shape of the field, or of all that it is a slab of. */
tu_tensor tu_whole_input(const tu_call *call, const tu_field *field);

/* tu_tell_windows, for windows as they have been fitted to that. */
tu_tensor *tu_tell_halo(const tu_call *call, const tu_field *field, tu_tensor *result,
                        const tu_axes *layout, int spatial_count, const tu_halo *halo);

#endif
