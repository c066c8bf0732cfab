/* A model is a pipeline that tgrad or toptim runs on one record at a time, with the tape on. */
#ifndef TU_TRAIN_MODEL_H
#define TU_TRAIN_MODEL_H

#include "call/pipeline_text.h"
#include "train/variables.h"

/* Belongs to the scope that was open when it was parsed. */
typedef struct {
    tu_stages ahead;   /* The driver runs these first, as the call's `before`. */
    tu_stages stages;  /* Pure maps, and stages with a map_in_order. */
    tu_record *params; /* All that the call can see. */
    tu_variable_choice choice;
    tu_record *variables; /* The parameters that it chooses, unless a field has the name. */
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

/* For `setup`. Stages up to the last that is no kind of map stay in the stage's `before`. */
tu_model *tu_model_parse(tu_stage *stage, const char *text, tu_tool_finder *find,
                         const tu_words *wrt, const tu_words *freeze);

/* Whether any of its stages has made a random draw so far. */
bool tu_model_has_drawn(const tu_model *model);

/* Whether it must be run at one position after another, on one thread. */
bool tu_model_needs_order(const tu_model *model);

/* For a record that is left out: shows it to the stages that count them. */
bool tu_model_pass_over(const tu_model *model, const tu_model_point *point);

/* At the end of good input. */
bool tu_model_finish(const tu_model *model);

/* The last stage's result, tracked if it depends on a tracked field or parameter. Unless it
 * is a scalar, it may be on a GPU (core/deferred.h). */
tu_tensor *tu_model_run(const tu_model *model, const tu_model_point *point);

#endif
