#include "op/array/epilogue.h"

#include <math.h>

#include "core/element.h"

static bool is_step(const tu_term *term, tu_elementwise op, tu_dtype dtype)
{
    return !term->tensor && !term->producer && term->op == op && term->dtype == dtype &&
           term->work == dtype;
}

static bool is_produced(const tu_term *term, tu_dtype dtype)
{
    return !term->tensor && term->producer && term->dtype == dtype;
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

bool tu_is_epilogue(const tu_term *term, const tu_tensor *target, tu_epilogue *epilogue)
{
    const tu_dtype dtype = target->dtype;
    *epilogue = (tu_epilogue){0};
    epilogue->activation = activation_of(term, dtype, epilogue);
    const tu_term *sum = epilogue->activation ? term->operands[0] : term;
    if (!is_step(sum, TU_EW_ADD, dtype))
        return is_produced(sum, dtype);
    const bool is_second = is_produced(sum->operands[1], dtype);
    const tu_tensor *addend = sum->operands[!is_second]->tensor;
    if (!is_produced(sum->operands[is_second], dtype) || !addend || addend->dtype != dtype ||
        addend->count != target->count || addend->data == target->data)
        return false;
    epilogue->adds = true;
    epilogue->to_addend = (uintptr_t)addend->data - (uintptr_t)target->data;
    return true;
}
