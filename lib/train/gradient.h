/* The gradient of a model's result, and its check by finite differences. */
#ifndef TU_TRAIN_GRADIENT_H
#define TU_TRAIN_GRADIENT_H

#include "train/model.h"

/* All that it points to belongs to the scope. */
typedef struct {
    tu_variables variables;
    tu_tensor *result;  /* As tu_model_run gives it. */
    tu_tensor *dy;      /* As it was used: in the result's shape and tu_compute_dtype. */
    tu_dtype narrowest; /* The least precise real type between the variables and the result. */
} tu_gradient;

/* Finds the model's variables at this point and differentiates the result, weighted by dy. That
 * may be NULL for a scalar result. */
bool tu_model_gradient(const tu_model *model, const tu_model_point *point, tu_tensor *dy,
                       tu_gradient *gradient);

/* Compares the gradient with central differences, both taken in double precision. It fails where
 * they disagree, and else logs a line for each variable. */
bool tu_model_check(const tu_model *model, const tu_model_point *point, tu_tensor *dy);

#endif
