/* What the tools share that work on the spatial axes, in pixels or in units. */
#ifndef TU_TOOL_SPACE_OPTIONS_H
#define TU_TOOL_SPACE_OPTIONS_H

#include "call/tool.h"
#include "op/spatial.h"

#define TU_LAYOUT_OPTION(offset)                                                                   \
    {                                                                                              \
        "layout", TU_OPTION_TEXT, offset, "L",                                                     \
            "The input's axes, in the letters n t c d h w; the work is along d, h and w. "         \
            "Default: the record's layout, else a sound's time, else w, hw, or hwc with up to 4 "  \
            "channels."                                                                            \
    }

/* For `setup`. The layout may be NULL. */
bool tu_check_layout_option(const char *layout);

/* The record's space for this field or slab, with a layout that has a spatial axis: the option's,
 * else the record's, else the only likely one. Where the axes are in doubt, it asks for --layout.
 */
bool tu_call_space(const tu_call *call, const tu_record *record, const tu_field *field,
                   const char *layout, tu_space *space);

/* For the plan_slabs of work that needs whole pictures: it cuts only the axes before them. */
bool tu_plan_frames(const tu_call *call, const tu_record *record, const tu_field *field,
                    const char *layout, tu_cuts *cuts);

/* Lengths such as "2" or ".3um,1um,4", none negative. The count is 0 if none were given. */
typedef struct {
    const char *option;
    int count;
    double value[TU_MAX_SPATIAL];
    const char *unit[TU_MAX_SPATIAL]; /* "" for pixels. */
} tu_lengths;

/* For `setup`. The text may be NULL. */
bool tu_parse_lengths(const char *option, const char *text, tu_lengths *lengths);

/* Each in pixels, for the spatial axes in their order. One length serves them all. */
bool tu_lengths_in_pixels(const tu_lengths *lengths, const tu_space *space,
                          double pixels[TU_MAX_SPATIAL]);

#endif
