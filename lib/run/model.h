/* A model is a pipeline that tgrad or toptim runs on one record at a time, with the tape on. */
#ifndef TU_RUN_MODEL_H
#define TU_RUN_MODEL_H

#include "run/pipeline_text.h"

/* Belongs to the scope that was open when it was parsed. */
typedef struct {
    tu_stages stages;        /* Pure maps, and stages with a map_in_order. */
    tu_record *params;       /* All that the call can see. */
    tu_words wrt;            /* Names or globs; none means every float parameter. */
    const tu_stage *barrier; /* A stage ahead of them that takes the call's input, or NULL. */
} tu_model;

/* Where a model is evaluated. */
typedef struct {
    const tu_record *input;
    const tu_record *params;
    int64_t position;
    int64_t step;
} tu_model_point;

/* The parameters of a stage and of the calls around it, in a new record. */
tu_record *tu_visible_params(const tu_stage *stage);

/* Adds the names of the stage's -f to those of its --wrt. */
bool tu_gather_wrt(const tu_stage *stage, tu_words *wrt);

/* For `setup`. Stages up to the last that is no kind of map go into the stage's `before`. */
tu_model *tu_model_parse(tu_stage *stage, const char *text, tu_tool_finder *find,
                         const tu_words *wrt);

/* Whether the parameter is one of the model's variables, unless a field of its name is. */
bool tu_model_varies(const tu_model *model, const tu_field *param);

/* Whether any of its stages has made a random draw so far. */
bool tu_model_has_drawn(const tu_model *model);

/* Whether it must be run at one position after another, on one thread. */
bool tu_model_needs_order(const tu_model *model);

/* At the end of good input. */
bool tu_model_finish(const tu_model *model);

/* The last stage's result, tracked if it depends on a tracked field or parameter. Unless it
 * is a scalar, it may be on a GPU (core/remote.h). */
tu_tensor *tu_model_run(const tu_model *model, const tu_model_point *point);

/* Runs one stage's map on a record, which stands in for the point's input. If the stage has no
 * gradient, what it makes from tracked tensors refuses one in its name. */
bool tu_model_run_stage(tu_stage *stage, const tu_model_point *point, tu_record *record);

#endif
