/* What the parts of tbox share: its options, and its verbs. */
#ifndef TU_TOOL_TBOX_H
#define TU_TOOL_TBOX_H

#include "call/stage.h"
#include "dataset/classes.h"
#include "dataset/score/scoring.h"
#include "op/box/anchors.h"
#include "op/box/geometry.h"
#include "op/box/heads.h"
#include "op/box/nms.h"

#define TU_BOX_VERBS                                                                               \
    "convert|normalize|denormalize|transform|encode|decode|area|iou|clip|prune|filter|nms|fuse|"   \
    "match|sample|anchors|detect|eval"

typedef enum {
    TU_VERB_CONVERT,
    TU_VERB_NORMALIZE,
    TU_VERB_DENORMALIZE,
    TU_VERB_TRANSFORM,
    TU_VERB_ENCODE,
    TU_VERB_DECODE,
    TU_VERB_AREA,
    TU_VERB_IOU,
    TU_VERB_CLIP,
    TU_VERB_PRUNE,
    TU_VERB_FILTER,
    TU_VERB_NMS,
    TU_VERB_FUSE,
    TU_VERB_MATCH,
    TU_VERB_SAMPLE,
    TU_VERB_ANCHORS,
    TU_VERB_DETECT,
    TU_VERB_EVAL,
} tu_box_verb;

typedef struct {
    tu_box_verb verb;
    tu_box_format from;
    tu_box_format to;
    tu_operand size;
    bool force;
    tu_operand matrix;
    bool invert;
    tu_operand others; /* --with or --anchors. */
    tu_reals weights;
    tu_overlap overlap;
    bool paired;
    bool upright;

    tu_operand window;
    bool indices;
    bool nonempty;
    double score_above;
    double min_size;
    tu_words labels;
    tu_thinning_options thinning;

    tu_head head;
    int has_channels_first;
    const char *classes_path;
    const tu_classes *classes;

    tu_match_options match;
    int64_t count;
    double positive_fraction;

    tu_ints grid_size;
    tu_ints stride;
    tu_reals scales;
    tu_reals ratios;
    tu_anchor_grid grid;

    const char *truth;
    tu_reals thresholds;
    tu_ints limits;
    tu_reals sigmas;
    tu_scoring_options eval;
    tu_scoring *scoring;
} tu_tbox;

/* The maps of the verbs up to iou, from clip to fuse, and of match and sample. */
tu_record_hook tu_tbox_compute;
tu_record_hook tu_tbox_drop;
tu_record_hook tu_tbox_assign;

/* The result of iou for a field. */
tu_field_function tu_tbox_overlap;

/* For nms on a whole list: makes it, or the options, hold the shapes that are to be compared. */
bool tu_tbox_find_rivals(const tu_call *call, const tu_record *record, tu_box_list *list,
                         tu_thinning_options *thinning);

/* The hook `reads` for the maps from clip on. */
bool tu_tbox_reads(const tu_call *call, const tu_record *record, const char *field);

bool tu_tbox_setup_detect(tu_stage *stage);
bool tu_tbox_setup_eval(tu_stage *stage);

#endif
