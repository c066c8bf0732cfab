#include "train/gradient.h"

#include <math.h>

#include "core/deferred.h"
#include "core/element.h"
#include "core/log.h"
#include "core/tape.h"
#include "op/cast.h"
#include "op/layout.h"
#include "train/blocked.h"

static bool is_near(const tu_tensor *a, const tu_tensor *b)
{
    if (a->dtype == TU_TEXT || !tu_shape_equal(&a->shape, &b->shape))
        return false;
    double size = 0;
    double error = 0;
    for (int64_t i = 0; i < a->count; i++) {
        size = fmax(size, hypot(tu_real_at(a, i), tu_imaginary_at(a, i)));
        error = fmax(error, hypot(tu_real_at(a, i) - tu_real_at(b, i),
                                  tu_imaginary_at(a, i) - tu_imaginary_at(b, i)));
    }
    return error <= 1e-3 * size;
}

/* Integer variables are taken as floats, but a stage such as tcast --rescale tells them apart. */
static bool check_integers(const tu_model *model, const tu_model_point *point, const char *name,
                           tu_tensor *result)
{
    TU_SCOPE;
    const tu_tensor *plain = tu_settled(tu_model_run(model, point));
    const tu_tensor *floats = plain ? tu_settled(result) : NULL;
    return floats && (is_near(plain, floats) ||
                      tu_fail("%s holds integers, and the pipeline treats floats differently; "
                              "put it through tcast first",
                              name));
}

static tu_tensor *run_tracked(const tu_model *model, const tu_model_point *point,
                              tu_gradient *gradient, tu_tensor **tracked)
{
    tu_record *input = tu_record_copy(point->input);
    tu_record *params = tu_record_copy(point->params);
    if (!input || !params)
        return NULL;
    const char *integer = NULL;
    for (size_t i = 0; i < gradient->variables.count; i++) {
        tu_variable *variable = &gradient->variables.items[i];
        if (!tu_is_inexact(variable->value->dtype))
            integer = variable->name;
        variable->value = tu_convert(variable->value, tu_result_dtype(variable->value->dtype));
        tracked[i] = tu_tape_variable(variable->value);
        if (!tu_record_set(variable->is_param ? params : input, variable->name, tracked[i]))
            return tu_fail_in_null("the variable %s", variable->name);
    }
    tu_tensor *result =
        tu_model_run(model, &(tu_model_point){input, params, point->position, point->step});
    return result && (!integer || check_integers(model, point, integer, result)) ? result : NULL;
}

static tu_tensor *spread_dy(tu_tensor *dy, const tu_tensor *result)
{
    if (!dy && result->shape.rank > 0)
        return tu_fail_usage_null("the result has shape %s and is no scalar; end the pipeline "
                                  "with a loss, or give tgrad --dy",
                                  TU_SHAPE_TEXT(&result->shape));
    if (!dy)
        dy = tu_tensor_from(TU_F64, TU_SCALAR, &(double){1});
    dy = tu_broadcast_to(tu_convert(dy, tu_compute_dtype(result->dtype)), &result->shape);
    return dy ? dy : tu_fail_in_null("--dy");
}

static bool is_blank(const tu_tensor *tensor)
{
    const tu_bytes bytes = tu_tensor_bytes(tensor);
    for (size_t i = 0; i < bytes.size; i++) {
        if (bytes.data[i])
            return false;
    }
    return true;
}

/* One that has a gradient was reached all the same: the pipeline dropped or renamed the field. */
static bool check_hidden(const tu_variable *variable, const tu_record *input)
{
    return !variable->is_param || !tu_record_get(input, variable->name) ||
           !is_blank(variable->gradient) ||
           tu_fail("the field %s hides the parameter of that name", variable->name);
}

/* Such a parameter is often a new head under a name that the model does not have. */
static void warn_of_unused(const tu_variables *variables, tu_tensor *const *tracked)
{
    const char *first = NULL;
    size_t count = 0;
    for (size_t i = variables->count; i-- > 0;) {
        if (!tu_tape_has_reached(tracked[i])) {
            first = variables->items[i].name;
            count++;
        }
    }
    if (count > 0)
        tu_warn("no gradient reaches %zu of the parameters, such as %s", count, first);
}

bool tu_model_gradient(const tu_model *model, const tu_model_point *point, tu_tensor *dy,
                       tu_gradient *gradient)
{
    if (!tu_choose_variables(&model->choice, point->input, point->params, &gradient->variables) ||
        !tu_check_stages_ahead(&model->ahead, &gradient->variables, point->step > 0))
        return false;
    tu_tensor **tracked = tu_alloc(gradient->variables.count, sizeof(tu_tensor *));
    tu_tensor **found = tu_alloc(gradient->variables.count, sizeof(tu_tensor *));
    tu_tensor *result = tracked && found ? run_tracked(model, point, gradient, tracked) : NULL;
    if (!result || !tu_tape_survey(result, &gradient->narrowest))
        return false;
    if (!tu_is_inexact(result->dtype))
        return tu_fail_usage("the result of %s is %s, which has no gradient",
                             model->stages.items[model->stages.count - 1]->tool->name,
                             tu_dtype_name(result->dtype));
    if (!tu_is_tracked(result) && point->step == 1)
        return tu_fail_usage("the result depends on no parameter, so nothing would be trained; a "
                             "stage takes one as @NAME");
    if (!tu_is_tracked(result) && point->step == 0 && point->position == 0)
        tu_warn("the result depends on no variable, so the gradient is 0");
    gradient->result = tu_tape_detach(result);
    gradient->dy = spread_dy(dy, result);
    if (!gradient->result || !gradient->dy ||
        !tu_tape_gradients(result, gradient->dy, tracked, gradient->variables.count, found))
        return false;
    if (point->step == 1)
        warn_of_unused(&gradient->variables, tracked);
    for (size_t i = 0; i < gradient->variables.count; i++) {
        gradient->variables.items[i].gradient = found[i];
        if (!check_hidden(&gradient->variables.items[i], point->input))
            return false;
    }
    return true;
}
