#include "op/array/epilogue.h"

#include <math.h>

#include "core/element.h"

static bool is_step(const tu_term *term, tu_elementwise op, tu_dtype dtype)
{
    return !term->tensor && !term->producer && term->op == op && term->dtype == dtype &&
           term->work == dtype;
}

static int64_t last_length(const tu_shape *shape)
{
    return shape->rank > 0 ? shape->dim[shape->rank - 1] : 1;
}

static bool is_bound(const tu_term *term, double *bound)
{
    *bound = term->tensor && term->count == 1 ? tu_real_at(term->tensor, 0) : (double)NAN;
    return !isnan(*bound);
}

static tu_epilogue_activation activation_of(const tu_term *term, tu_dtype dtype,
                                            tu_epilogue *epilogue)
{
    if (is_step(term, TU_EW_CLIP, dtype) && is_bound(term->operands[1], &epilogue->low) &&
        is_bound(term->operands[2], &epilogue->high))
        return TU_CLIP;
    return is_step(term, TU_EW_RELU, dtype)        ? TU_RELU
           : is_step(term, TU_EW_HARDSWISH, dtype) ? TU_HARDSWISH
                                                   : TU_NO_ACTIVATION;
}

/* If the term adds a known tensor of so many elements, whose last axis is the target's, gives that
 * and moves on to the other operand. */
static const tu_tensor *take_addend(const tu_term **term, const tu_tensor *target, int64_t count)
{
    for (int i = 0; i < 2 && is_step(*term, TU_EW_ADD, target->dtype); i++) {
        const tu_tensor *addend = (*term)->operands[i]->tensor;
        if (addend && addend->dtype == target->dtype && addend->count == count &&
            last_length(&addend->shape) == last_length(&target->shape)) {
            *term = (*term)->operands[!i];
            return addend;
        }
    }
    return NULL;
}

bool tu_is_epilogue(const tu_term *term, const tu_tensor *target, tu_epilogue *epilogue)
{
    *epilogue = (tu_epilogue){0};
    epilogue->activation = activation_of(term, target->dtype, epilogue);
    term = epilogue->activation ? term->operands[0] : term;
    const tu_tensor *addend = take_addend(&term, target, target->count);
    const tu_tensor *offsets = take_addend(&term, target, last_length(&target->shape));
    epilogue->offsets = offsets ? offsets->data : NULL;
    epilogue->channels = last_length(&target->shape);
    epilogue->adds = addend;
    epilogue->to_addend = addend ? (uintptr_t)addend->data - (uintptr_t)target->data : 0;
    return !term->tensor && term->producer && term->dtype == target->dtype;
}
