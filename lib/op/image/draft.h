/* An image being augmented. Moves and tones are only noted, and carried out together once
 * something needs their result. The record's other fields follow at the end, in one go. */
#ifndef TU_OP_IMAGE_DRAFT_H
#define TU_OP_IMAGE_DRAFT_H

#include "op/image/plan.h"
#include "op/image/tone.h"

typedef struct {
    const tu_plan *plan;
    tu_record *record;    /* The other fields. */
    tu_dtype dtype;       /* The image's, as it came. */
    tu_tensor *pixels;    /* In that type or its working type. */
    bool is_mask;         /* Its pixels are classes. */
    bool is_at_last_step; /* So that step may round its result. */
    tu_size first_size;
    TU_ARRAY(tu_move) moves;
    size_t moves_drawn;      /* Those that `pixels` has had. */
    size_t moves_followed;   /* Those that the record has had. */
    TU_ARRAY(tu_tone) tones; /* Still to come; if there are any, no move is. */
} tu_draft;

/* For a field that is H,W or H,W,C. The scope owns it. */
tu_draft *tu_draft_new(const tu_plan *plan, const tu_record *record, const char *field);

/* One without pixels or a record, which takes only moves. */
tu_draft *tu_draft_blank(const tu_plan *plan, tu_size size);

/* All its moves, and its size after them. */
tu_path tu_draft_path(const tu_draft *draft);
tu_size tu_draft_size(const tu_draft *draft);

bool tu_draft_move(tu_draft *draft, tu_move move);
bool tu_draft_tone(tu_draft *draft, tu_tone tone);

/* Carry out what is noted, without rounding: the moves; or everything. */
bool tu_draft_draw_moves(tu_draft *draft);
bool tu_draft_draw(tu_draft *draft);

/* Everything, rounded to the type that the image came in. */
bool tu_draft_round(tu_draft *draft);

/* The finished image, H,W,C, in the type that it came in. */
tu_tensor *tu_draft_finish(const tu_draft *draft);

/* Brings the record's other fields up to date. */
bool tu_draft_follow(tu_draft *draft);

/* The steps of each kind, given their drawn values. A mixing step changes its partners too. */
bool tu_geometry_step(tu_draft *draft, tu_step_kind kind, const double *values, tu_random *random);
bool tu_colour_step(tu_draft *draft, tu_step_kind kind, const double *values, tu_random *random);
bool tu_mixing_step(tu_draft *draft, tu_step_kind kind, const double *values,
                    tu_draft *const *partners, tu_random *random);

/* Turns a class number in `label` into probabilities, as mixing needs. */
bool tu_soften_label(tu_draft *draft);

#endif
