/* A call whose result is computed slab by slab, as it is read. */
#include "core/stored.h"
#include "core/tape.h"
#include "expr/large.h"

enum {
    SLAB_ELEMENTS = 1 << 19,
    COLUMN_ELEMENTS = 1 << 22, /* More, since each of their many runs costs a page fault. */
    MOST_ELEMENTS = 1 << 24,
};

typedef struct {
    tu_tensor *tensor; /* NULL for None. */
    bool is_weak;
    bool is_cut;
} operand;

typedef struct {
    tu_object object;
    const char *text;
    const tu_syntax *node;
    tu_shape shape;      /* That the cut operands broadcast to. */
    unsigned whole_axes; /* Of that. */
    bool drops_axes;
    bool has_begun;
    bool is_weak;
    operand operands[];
} pending;

static void destroy(void *object)
{
    pending *self = object;
    for (size_t i = 0; self->node && i < self->node->children.count; i++)
        tu_release(self->operands[i].tensor);
}

static tu_section input_for(const pending *self, const tu_section *output)
{
    tu_section input = tu_section_all(&self->shape);
    for (int axis = 0, at = 0; at < output->rank; axis++) {
        const bool is_whole = self->whole_axes >> axis & 1;
        if (!is_whole)
            input.along[axis] = output->along[at];
        at += !(is_whole && self->drops_axes);
    }
    return input;
}

static tu_section broadcast_from(const tu_section *input, const tu_shape *own)
{
    tu_section section = tu_section_all(own);
    for (int axis = 0; axis < own->rank; axis++) {
        if (own->dim[axis] != 1)
            section.along[axis] = input->along[axis + input->rank - own->rank];
    }
    return section;
}

static tu_value *value_for(const operand *given, const tu_section *input)
{
    if (!given->tensor) {
        tu_value *none = tu_alloc(1, sizeof *none);
        if (none)
            none->kind = TU_VALUE_NONE;
        return none;
    }
    tu_tensor *part = given->tensor;
    if (given->is_cut) {
        const tu_section section = broadcast_from(input, &part->shape);
        part = tu_read_section(part, &section);
    }
    return tu_value_of_term(given->is_weak ? tu_term_weak(part) : tu_term_of(part));
}

static tu_tensor *make_slab(void *state, const tu_section *output)
{
    pending *self = state;
    const tu_function *function = self->node->function;
    const tu_slab slab = {self->shape, input_for(self, output), *output};
    tu_value **values = tu_alloc(self->node->children.count, sizeof(tu_value *));
    for (size_t i = 0; i < self->node->children.count; i++) {
        if (!values || !(values[i] = value_for(&self->operands[i], &slab.input)))
            return NULL;
    }
    const tu_expr_env env = {.slab = self->whole_axes ? NULL : &slab};
    tu_value *value = function->call(&(tu_arguments){self->node, values, function->variant, &env});
    tu_tensor *result = tu_value_tensor(value);
    if (!result)
        return self->has_begun ? tu_blame_span(self->text, self->node->span) : NULL;
    self->has_begun = true;
    self->is_weak = value->is_weak;
    return result;
}

static bool take_operands(pending *self, const tu_arguments *call)
{
    const bool is_elementwise = self->node->function->trait == TU_ELEMENTWISE;
    for (size_t i = 0; i < self->node->children.count; i++) {
        tu_value *value = call->values[i];
        if (value->kind == TU_VALUE_NONE)
            continue;
        operand *own = &self->operands[i];
        *own =
            (operand){tu_retain(tu_value_tensor(value)), value->is_weak, is_elementwise || i == 0};
        if (!own->tensor ||
            (own->is_cut && !tu_shape_broadcast(&self->shape, &own->tensor->shape, &self->shape)))
            return false;
    }
    return true;
}

/* The rows stay 0 if even the least slab is too large. */
static bool cut_result(pending *self, const tu_arguments *call, tu_cuts *cuts)
{
    const int keeps_at = tu_parameter_named(self->node, "keepdims");
    int64_t keeps = 1;
    if (keeps_at >= 0 && !tu_argument_integer(call, (size_t)keeps_at, &keeps))
        return false;
    self->drops_axes = !keeps;
    const int rank = self->shape.rank;
    const int first = self->whole_axes ? __builtin_ctz(self->whole_axes) : rank;
    const int64_t row = tu_shape_product(&self->shape, first, rank);
    if (keeps_at < 0 || row <= COLUMN_ELEMENTS) {
        if (row <= MOST_ELEMENTS)
            *cuts = tu_cuts_of(&self->shape, SLAB_ELEMENTS, rank - first);
        return true;
    }
    const tu_shape result = tu_reduced_shape(&self->shape, self->whole_axes, keeps);
    const int64_t column =
        tu_shape_product(&self->shape, 0, rank) / tu_shape_product(&result, 0, result.rank);
    if (column <= MOST_ELEMENTS)
        *cuts = tu_cuts_of(&result, tu_max(COLUMN_ELEMENTS / column, 1), 0);
    return true;
}

static bool has_one_type(const pending *self, const tu_section *first)
{
    bool has_tensor = false;
    bool has_varying_numbers = false;
    for (size_t i = 0; i < self->node->children.count; i++) {
        const operand *own = &self->operands[i];
        if (!own->tensor)
            continue;
        if (tu_is_tracked(own->tensor) || (own->tensor->dtype == TU_TEXT && own->tensor->count > 1))
            return false;
        if (i == 0 && self->node->function == tu_function_named("where"))
            continue;
        has_tensor |= !own->is_weak && !tu_is_inexact(own->tensor->dtype);
        if (own->is_weak && own->is_cut && tu_is_integer(own->tensor->dtype)) {
            const tu_section section = broadcast_from(first, &own->tensor->shape);
            has_varying_numbers |= tu_section_count(&section) < own->tensor->count;
        }
    }
    return !(has_tensor && has_varying_numbers && tu_type_follows_numbers(self->node));
}

static bool prepare_reading(pending *self, const tu_section *first)
{
    const bool is_in_order = tu_section_is_contiguous(first, &self->shape);
    for (size_t i = 0; i < self->node->children.count; i++) {
        tu_tensor *old = self->operands[i].tensor;
        if (!tu_is_stored(old))
            continue;
        const bool is_read_once =
            is_in_order && old->count == tu_shape_product(&self->shape, 0, self->shape.rank);
        self->operands[i].tensor =
            tu_retain(is_read_once ? tu_read_ahead(old) : tu_unresident(tu_seekable(old)));
        tu_release(old);
        if (!self->operands[i].tensor)
            return false;
    }
    return true;
}

bool tu_call_in_slabs(const char *text, const tu_arguments *call, unsigned whole_axes,
                      tu_value **result)
{
    const size_t count = call->syntax->children.count;
    pending *self = tu_object_new(sizeof *self + count * sizeof(operand), destroy);
    if (!self)
        return false;
    self->text = text;
    self->node = call->syntax;
    self->whole_axes = whole_axes;
    tu_cuts cuts = {0};
    int64_t size = 0;
    if (!take_operands(self, call) || !tu_shape_bytes(&self->shape, 16, &size) ||
        (size > 0 && !cut_result(self, call, &cuts)))
        return false;
    const tu_section output = tu_cuts_slab(&cuts, 0);
    const tu_section first = input_for(self, &output);
    if (cuts.rows == 0 || !has_one_type(self, &first))
        return true;
    tu_tensor *tensor =
        prepare_reading(self, &first) ? tu_stored_from_slabs(&cuts, make_slab, self) : NULL;
    *result = tu_value_of_term(self->is_weak ? tu_term_weak(tensor) : tu_term_of(tensor));
    return *result;
}
