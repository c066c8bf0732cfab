/* An image being augmented. Moves and tones are only noted, and carried out together once
 * something needs their result. The record's other fields follow at the end, in one go. */
#ifndef TU_OP_IMAGE_CANVAS_H
#define TU_OP_IMAGE_CANVAS_H

#include "op/image/plan.h"
#include "op/image/tone.h"

typedef struct {
    const tu_plan *plan;
    tu_record *record; /* The other fields. */
    tu_dtype dtype;    /* The image's, as it came. */
    tu_tensor *pixels; /* In that type or its working type. */
    tu_size first_size;
    TU_ARRAY(tu_move) moves;
    size_t moves_drawn;      /* Those that `pixels` has had. */
    size_t moves_followed;   /* Those that the record has had. */
    TU_ARRAY(tu_tone) tones; /* Still to come; if there are any, no move is. */
} tu_canvas;

/* For a field that is H,W or H,W,C. The scope owns it. */
tu_canvas *tu_canvas_new(const tu_plan *plan, const tu_record *record, const char *field);

/* One without pixels or a record, which takes only moves. */
tu_canvas *tu_canvas_blank(const tu_plan *plan, tu_size size);

/* All its moves, and its size after them. */
tu_path tu_canvas_path(const tu_canvas *canvas);
tu_size tu_canvas_size(const tu_canvas *canvas);

bool tu_canvas_move(tu_canvas *canvas, tu_move move);
bool tu_canvas_tone(tu_canvas *canvas, tu_tone tone);

/* Carry out what is noted, without rounding: the moves; or everything. */
bool tu_canvas_draw_moves(tu_canvas *canvas);
bool tu_canvas_draw(tu_canvas *canvas);

/* The finished image, H,W,C, in the type that it came in. */
tu_tensor *tu_canvas_finish(const tu_canvas *canvas);

/* Brings the record's other fields up to date. */
bool tu_canvas_follow(tu_canvas *canvas);

/* The steps of each kind, given their drawn values. A mixing step changes its partners too. */
bool tu_geometry_step(tu_canvas *canvas, tu_step_kind kind, const double *values,
                      tu_random *random);
bool tu_colour_step(tu_canvas *canvas, tu_step_kind kind, const double *values, tu_random *random);
bool tu_mixing_step(tu_canvas *canvas, tu_step_kind kind, const double *values,
                    tu_canvas *const *partners, tu_random *random);

/* Turns a class number in `label` into probabilities, as mixing needs. */
bool tu_soften_label(tu_canvas *canvas);

#endif
