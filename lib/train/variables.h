/* What a model is differentiated by. */
#ifndef TU_TRAIN_VARIABLES_H
#define TU_TRAIN_VARIABLES_H

#include "call/stage.h"

typedef struct {
    const char *name;
    bool is_param;       /* Else it is a field of the input. */
    tu_tensor *value;    /* Of a float or complex type. */
    tu_tensor *gradient; /* In the value's tu_compute_dtype. */
} tu_variable;

/* The scope owns them. */
typedef struct {
    tu_variable *items;
    size_t count;
} tu_variables;

/* What they are chosen by. */
typedef struct {
    tu_words wrt;
    tu_record *frozen;    /* The parameters that --freeze names. */
    tu_record *constants; /* Those that only a --wrt for them alone makes variables. */
} tu_variable_choice;

/* Adds the names of the stage's -f to those of its --wrt. */
bool tu_gather_wrt(const tu_stage *stage, tu_words *wrt);

/* The parameters that the globs of --freeze name. One that names none is an error. */
tu_record *tu_find_frozen(const tu_words *globs, const tu_record *params);

/* The parameters that are named as statistics are, or that one of the stages calls constants. */
tu_record *tu_find_constants(const tu_stages *stages, const tu_record *params);

/* Those that the names or globs of --wrt mean, in their order. Without any they are the float
 * parameters, else the main field. While the input is NULL, only the parameters are found. */
bool tu_choose_variables(const tu_variable_choice *choice, const tu_record *input,
                         const tu_record *params, tu_variables *variables);

#endif
