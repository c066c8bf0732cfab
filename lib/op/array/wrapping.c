#include "op/array/wrapping.h"

#include "core/loop.h"
#include "core/tape.h"
#include "kernel/elementwise.h"
#include "op/cast.h"

/* All bits are those of two's complement, so that unsigned arithmetic serves either kind. */
typedef struct {
    uint64_t bits;
    bool is_negative;
} whole;

typedef struct {
    tu_wrapping_op op;
    bool is_signed[2];
} plan;

static uint64_t negated_if(bool condition, uint64_t bits)
{
    return condition ? -bits : bits;
}

static uint64_t magnitude(whole a)
{
    return negated_if(a.is_negative, a.bits);
}

static uint64_t divided(tu_wrapping_op op, whole a, whole b)
{
    const bool differ = a.is_negative != b.is_negative;
    if (op == TU_WRAP_DIVIDE)
        return negated_if(differ, magnitude(a) / magnitude(b));
    const uint64_t rest = negated_if(a.is_negative, magnitude(a) % magnitude(b));
    return op == TU_WRAP_MOD && differ && rest != 0 ? rest + b.bits : rest;
}

static uint64_t raised(whole base, whole exponent)
{
    uint64_t power = !exponent.is_negative || magnitude(base) == 1;
    for (uint64_t left = magnitude(exponent); left > 0; left >>= 1) {
        power *= left & 1 ? base.bits : 1;
        base.bits *= base.bits;
    }
    return power;
}

static uint64_t combined(tu_wrapping_op op, whole a, whole b)
{
    const uint64_t sign = negated_if(a.is_negative, a.is_negative);
    switch (op) {
    case TU_WRAP_NEGATIVE:
        return -a.bits;
    case TU_WRAP_ABS:
        return magnitude(a);
    case TU_WRAP_NOT:
        return ~a.bits;
    case TU_WRAP_ADD:
        return a.bits + b.bits;
    case TU_WRAP_SUBTRACT:
        return a.bits - b.bits;
    case TU_WRAP_MULTIPLY:
        return a.bits * b.bits;
    case TU_WRAP_POWER:
        return raised(a, b);
    case TU_WRAP_AND:
        return a.bits & b.bits;
    case TU_WRAP_OR:
        return a.bits | b.bits;
    case TU_WRAP_XOR:
        return a.bits ^ b.bits;
    case TU_WRAP_SHIFT_LEFT:
        return b.bits < 64 ? a.bits << b.bits : 0;
    case TU_WRAP_SHIFT_RIGHT:
        return sign ^ (b.bits < 64 ? (a.bits ^ sign) >> b.bits : 0);
    case TU_WRAP_DIVIDE:
    case TU_WRAP_REMAINDER:
    case TU_WRAP_MOD:
        break;
    }
    return divided(op, a, b);
}

static bool divides_by_zero(tu_wrapping_op op, whole a, whole b)
{
    if (op == TU_WRAP_POWER)
        return a.bits == 0 && b.is_negative;
    return b.bits == 0 && (op == TU_WRAP_DIVIDE || op == TU_WRAP_REMAINDER || op == TU_WRAP_MOD);
}

static whole operand_at(const plan *job, const tu_run *run, int operand, int64_t index)
{
    const uint64_t bits =
        *(const uint64_t *)(run->at[1 + operand] + index * run->step[1 + operand]);
    return (whole){bits, job->is_signed[operand] && bits > INT64_MAX};
}

static bool combine_run(void *context, const tu_run *run)
{
    const plan *job = context;
    for (int64_t i = 0; i < run->count; i++) {
        const whole a = operand_at(job, run, 0, i);
        const whole b = operand_at(job, run, 1, i);
        if (divides_by_zero(job->op, a, b))
            return tu_fail("an integer is divided by zero");
        ((uint64_t *)run->at[0])[i] = combined(job->op, a, b);
    }
    return true;
}

static bool add_widened(tu_loop *loop, tu_tensor *x)
{
    const tu_tensor *wide = x->dtype == TU_U64 ? x : tu_convert(tu_tape_detach(x), TU_I64);
    return wide && tu_loop_add(loop, wide);
}

static tu_tensor *narrowed(tu_tensor *wide, tu_dtype dtype)
{
    tu_tensor *narrow = dtype == TU_I64 ? wide : tu_tensor_new(dtype, &wide->shape);
    if (narrow && narrow != wide)
        tu_elementwise_kernel()->from_i64(dtype, wide->data, narrow->data, wide->count);
    return narrow;
}

/* An integer is tracked only to mark a step without a gradient, and the mark must go on. */
static bool pass_nothing(const tu_backward *step, tu_tensor **dx)
{
    (void)step;
    (void)dx;
    return true;
}

tu_tensor *tu_wrapping(tu_wrapping_op op, tu_tensor *a, tu_tensor *b)
{
    TU_SCOPE;
    tu_loop loop = {0};
    if (!a || !b || !tu_shape_broadcast(&a->shape, &b->shape, &loop.shape))
        return NULL;
    plan job = {op, {tu_is_signed_integer(a->dtype), tu_is_signed_integer(b->dtype)}};
    tu_tensor *wide = tu_tensor_new(TU_I64, &loop.shape);
    if (!wide || !tu_loop_add(&loop, wide) || !add_widened(&loop, a) || !add_widened(&loop, b) ||
        !tu_loop_run_parallel(&loop, combine_run, &job))
        return NULL;
    return tu_escape(tu_tape_record(narrowed(wide, a->dtype),
                                    &(tu_operation){"arithmetic", pass_nothing, TU_INPUTS(a, b)}));
}
