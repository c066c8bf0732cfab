/* What the files of tlabel share. */
#ifndef TU_TOOL_TLABEL_H
#define TU_TOOL_TLABEL_H

#include "call/operand.h"
#include "op/label/measure.h"
#include "tool/space_options.h"

typedef struct {
    const char *layout;
    int64_t connectivity;
    const char *min_size_text;
    double neck;
    tu_operand intensity;
    const char *into;
    bool splits;
    bool is_labelled;
    bool measures;
    bool has_boxes;
    bool has_outlines;

    /* --min-size is so many pixels, or so many of a unit of length raised to this power. */
    tu_lengths min_size;
    int power;
} tu_tlabel;

/* The objects of one field. */
typedef struct {
    const char *name;
    tu_shape shape;
    tu_space space;
    tu_spatial_axes axes;
    tu_objects *objects;
} tu_labelled;

/* Gives the record what --measure and --boxes ask for. */
bool tu_describe_objects(const tu_call *call, const tu_labelled *found, tu_record *record);

#endif
