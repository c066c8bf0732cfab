#include "expr/large.h"

#include <string.h>

#include "core/arrangement.h"

#include "expr/builtins.h"
#include "op/array/tally.h"

#define SHAPE_FUNCTIONS "ravel|flatten|reshape|transpose|swapaxes|squeeze|expand_dims|flip"

tu_tensor *tu_stored_value(const tu_value *value)
{
    return value->term && tu_is_stored(value->term->tensor) ? value->term->tensor : NULL;
}

static bool is_huge(const tu_value *value)
{
    const tu_tensor *stored = tu_stored_value(value);
    return stored && tu_tensor_size(stored) > TU_MOST_HELD;
}

bool tu_settle_values(tu_value *const *values, size_t first, size_t count)
{
    for (size_t i = first; i < count; i++) {
        tu_tensor *stored = tu_stored_value(values[i]);
        if (stored && !(values[i]->term->tensor = tu_settled(stored)))
            return false;
    }
    return true;
}

static bool are_basic(const tu_subscript *subscripts, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const tu_tensor *tensor = subscripts[i].tensor;
        if (tensor && (tensor->shape.rank > 0 || tensor->dtype == TU_BOOL))
            return false;
    }
    return true;
}

/* A view in which only one axis has a stride shows what becomes of that axis. */
static bool arrange(const tu_shape *shape, const tu_subscript *subscripts, size_t count,
                    tu_arrangement *result)
{
    *result = (tu_arrangement){0};
    for (int old = -1; old < shape->rank; old++) {
        tu_view view = {.shape = *shape};
        if (old >= 0)
            view.strides[old] = 1;
        if (!tu_view_index(&view, subscripts, count))
            return false;
        result->shape = view.shape;
        for (int axis = 0; axis < view.shape.rank; axis++) {
            if (old < 0 || view.strides[axis] != 0) {
                result->from[axis] = old;
                result->step[axis] = old < 0 ? 1 : view.strides[axis];
            }
        }
        if (old >= 0)
            result->start[old] = view.offset;
    }
    return true;
}

bool tu_subscript_stored(tu_value *object, const tu_subscript *subscripts, size_t count,
                         tu_value **result)
{
    tu_tensor *stored = tu_stored_value(object);
    tu_arrangement arrangement;
    if (!are_basic(subscripts, count))
        return tu_settle_values(&object, 0, 1);
    if (!arrange(&stored->shape, subscripts, count, &arrangement))
        return false;
    *result = tu_value_of(tu_stored_arranged(stored, &arrangement));
    if (*result && object->is_weak)
        *result = tu_value_weakened(*result);
    return *result;
}

int tu_parameter_named(const tu_syntax *call, const char *name)
{
    for (size_t i = 0; i < call->children.count; i++) {
        if (strcmp(tu_parameter_name(call, i), name) == 0)
            return (int)i;
    }
    return -1;
}

tu_shape tu_reduced_shape(const tu_shape *shape, unsigned axes, bool keeps)
{
    tu_shape result = {0};
    for (int axis = 0; axis < shape->rank; axis++) {
        if (keeps || !(axes >> axis & 1))
            result.dim[result.rank++] = axes >> axis & 1 ? 1 : shape->dim[axis];
    }
    return result;
}

bool tu_type_follows_numbers(const tu_syntax *call)
{
    return call->kind == TU_SYNTAX_CALL &&
           tu_choice_index("where|minimum|maximum|clip|bitwise_and|bitwise_or|bitwise_xor",
                           call->name) >= 0;
}

/* Any other argument with axes might add one to the result. */
static bool has_plain_arguments(const tu_arguments *call, int axis_at)
{
    for (size_t i = 1; i < call->syntax->children.count; i++) {
        tu_value *value = call->values[i];
        const tu_shape *shape =
            (int)i == axis_at || value->kind == TU_VALUE_NONE ? TU_SCALAR : tu_value_shape(value);
        if (!shape || shape->rank > 0)
            return false;
    }
    return true;
}

static bool call_along(const char *text, const tu_arguments *call, tu_value **result)
{
    const int axis_at = tu_parameter_named(call->syntax, "axis");
    const int rank = call->values[0]->term->shape.rank;
    unsigned axes = 0;
    if (axis_at < 0 || !has_plain_arguments(call, axis_at))
        return true;
    return tu_argument_axes(call, (size_t)axis_at, rank, &axes) &&
           tu_call_with_tally(call, axes, result) &&
           (*result || tu_call_in_slabs(text, call, axes, result));
}

static bool call_on_huge(const char *text, const tu_arguments *call, tu_value **result)
{
    const tu_trait trait = call->syntax->function->trait;
    if (trait == TU_ELEMENTWISE)
        return tu_call_in_slabs(text, call, 0, result);
    if (!is_huge(call->values[0]) ||
        (trait != TU_ALONG && trait != TU_MULTIPLIES && trait != TU_LOOKS_UP))
        return true;
    if (!tu_settle_values(call->values, 1, call->syntax->children.count))
        return false;
    if (trait == TU_LOOKS_UP)
        return tu_call_in_slabs(text, call, 0, result);
    if (trait == TU_ALONG)
        return call_along(text, call, result);
    const tu_shape *factor = tu_value_shape(call->values[1]);
    const int rank = call->values[0]->term->shape.rank;
    return factor &&
           (factor->rank > 2 ||
            tu_shape_product(factor, 0, factor->rank) * (int64_t)sizeof(double) > TU_SLAB_SIZE ||
            tu_call_in_slabs(text, call, 1U << (rank - 1), result));
}

bool tu_call_on_stored(const char *text, const tu_arguments *call, tu_value **result)
{
    const tu_syntax *node = call->syntax;
    const size_t count = node->children.count;
    bool has_stored = false;
    bool has_huge = false;
    for (size_t i = 0; i < count; i++) {
        has_stored |= tu_stored_value(call->values[i]) != NULL;
        has_huge |= is_huge(call->values[i]);
        if (!is_huge(call->values[i]) && i > 0 && !tu_settle_values(call->values, i, i + 1))
            return false;
    }
    if (!has_stored)
        return true;
    if (node->function->call == tu_call_measure ||
        tu_choice_index(SHAPE_FUNCTIONS, node->name) >= 0)
        return tu_settle_values(call->values, 1, count);
    if (!is_huge(call->values[0]) && !tu_settle_values(call->values, 0, 1))
        return false;
    return (!has_huge || call_on_huge(text, call, result)) &&
           (*result || tu_settle_values(call->values, node->function->takes_stored, count));
}

static bool tally_kind_of(const tu_function *function, tu_dtype dtype, tu_tally_kind *kind)
{
    static const tu_tally_kind kinds[] = {
        [TU_SUM] = TU_TALLY_SUM, [TU_MEAN] = TU_TALLY_MEAN, [TU_MIN] = TU_TALLY_MIN,
        [TU_MAX] = TU_TALLY_MAX, [TU_ANY] = TU_TALLY_ANY,   [TU_ALL] = TU_TALLY_ALL};
    const int variant = function->variant & ~TU_SKIPS_NAN;
    if (variant != function->variant && tu_is_inexact(dtype))
        return false;
    if (function->call == tu_call_variance) {
        *kind = variant ? TU_TALLY_DEVIATION : TU_TALLY_VARIANCE;
        return true;
    }
    if (function->call != tu_call_reduce || variant == TU_PROD || variant == TU_LOGSUMEXP)
        return false;
    *kind = kinds[variant];
    return true;
}

typedef struct {
    tu_tally *tally;
    const tu_shape *whole;
    unsigned axes;
} tallying;

static bool add_slab(void *context, tu_tensor *slab, const tu_section *section)
{
    const tallying *self = context;
    return tu_tally_add_slab(self->tally, slab, self->axes, self->whole, section);
}

/* For axes that a slab does not have whole, if the totals fit in memory. */
bool tu_call_with_tally(const tu_arguments *call, unsigned axes, tu_value **result)
{
    enum { MOST_TOTALS = 96 << 20, SLAB_ELEMENTS = 1 << 20 };
    const tu_tensor *x = tu_stored_value(call->values[0]);
    const tu_cuts cuts = tu_cuts_of(&x->shape, SLAB_ELEMENTS, 0);
    const tu_shape folded = tu_reduced_shape(&x->shape, axes, true);
    const int64_t totals = tu_shape_product(&folded, 0, folded.rank);
    tu_tally_kind kind = TU_TALLY_SUM;
    if (!tally_kind_of(call->syntax->function, x->dtype, &kind) ||
        axes % (1U << cuts.leading.rank) == 0 ||
        totals > MOST_TOTALS / tu_tally_item_size(kind, x->dtype))
        return true;
    int64_t keeps = 0;
    double lost = 0;
    if (!tu_argument_integer(call, call->syntax->children.count - 1, &keeps) ||
        (kind >= TU_TALLY_VARIANCE && !tu_argument_real(call, 2, &lost)))
        return false;
    const tu_shape shape = tu_reduced_shape(&x->shape, axes, keeps);
    tu_tensor *reduced = NULL;
    {
        TU_SCOPE;
        tallying self = {tu_tally_new(kind, x->dtype, &shape), &x->shape, axes};
        if (self.tally && tu_each_slab(x, &cuts, add_slab, &self))
            reduced = tu_escape(tu_tally_result(self.tally, x->count / totals, lost));
    }
    *result = tu_value_of(reduced);
    return *result;
}
