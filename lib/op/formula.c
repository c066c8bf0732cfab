#include "op/formula.h"

#include "core/loop.h"
#include "core/tape.h"
#include "op/layout.h"

enum { BLOCK = 128 };

/* The loop's operands are the inputs. The other tensors have the loop's own shape. */
typedef struct {
    tu_formula formula;
    tu_tensor *output;
    const tu_tensor *dy;
    tu_tensor *gradients[TU_FORMULA_INPUTS];
} formula_job;

static inline double load(tu_dtype dtype, const void *data, int64_t index)
{
    return dtype == TU_F32 ? ((const float *)data)[index] : ((const double *)data)[index];
}

static inline void store(tu_tensor *tensor, int64_t index, double value)
{
    if (tensor->dtype == TU_F32)
        ((float *)tensor->data)[index] = (float)value;
    else
        ((double *)tensor->data)[index] = value;
}

/* The inputs of a block of elements, gathered input by input so that the loops stay simple. */
typedef double input_block[BLOCK][TU_FORMULA_INPUTS];

/* What is constant along the run stays from its first block. */
static void load_block(const tu_formula *formula, const tu_run *run, tu_range range, input_block in)
{
    for (int k = 0; k < formula->input_count; k++) {
        const tu_dtype dtype = formula->inputs[k]->dtype;
        const int64_t step = run->step[k];
        for (int64_t i = range.begin; (step != 0 || range.begin == 0) && i < range.end; i++)
            in[i - range.begin][k] = load(dtype, run->at[k] + i * step, 0);
    }
}

static void differentiate(const formula_job *job, const double *in, int64_t index)
{
    const double dy = load(job->dy->dtype, job->dy->data, index);
    double slopes[TU_FORMULA_INPUTS] = {0};
    if (dy != 0)
        job->formula.function(in, slopes);
    for (int k = 0; k < job->formula.input_count; k++) {
        if (job->gradients[k])
            store(job->gradients[k], index, dy * slopes[k]);
    }
}

static bool process_run(void *context, const tu_run *run)
{
    const formula_job *job = context;
    input_block in;
    for (int64_t first = 0; first < run->count; first += BLOCK) {
        const int64_t count = tu_min(BLOCK, run->count - first);
        const int64_t index = run->index + first;
        load_block(&job->formula, run, (tu_range){first, first + count}, in);
        for (int64_t i = 0; job->output && i < count; i++)
            store(job->output, index + i, job->formula.function(in[i], NULL));
        for (int64_t i = 0; job->dy && i < count; i++)
            differentiate(job, in[i], index + i);
    }
    return true;
}

static bool visit(formula_job *job, const tu_shape *shape)
{
    tu_loop loop = {.shape = *shape};
    for (int k = 0; k < job->formula.input_count; k++) {
        if (!tu_loop_add(&loop, job->formula.inputs[k]))
            return false;
    }
    return tu_loop_run_parallel(&loop, process_run, job);
}

static bool formula_backward(const tu_backward *step, tu_tensor **dx)
{
    formula_job job = {.formula = *(const tu_formula *)step->saved, .dy = step->dy};
    for (size_t k = 0; k < step->input_count; k++) {
        job.formula.inputs[k] = step->inputs[k];
        if (step->wanted[k] &&
            !(job.gradients[k] = tu_tensor_new(step->inputs[k]->dtype, &step->dy->shape)))
            return false;
    }
    if (!visit(&job, &step->dy->shape))
        return false;
    for (size_t k = 0; k < step->input_count; k++) {
        if (step->wanted[k] && !(dx[k] = tu_sum_to(job.gradients[k], &step->inputs[k]->shape)))
            return false;
    }
    return true;
}

tu_tensor *tu_formula_apply(const tu_formula *formula, tu_dtype dtype)
{
    tu_shape shape = {0};
    for (int k = 0; k < formula->input_count; k++) {
        if (!formula->inputs[k] || !tu_shape_broadcast(&shape, &formula->inputs[k]->shape, &shape))
            return NULL;
    }
    formula_job job = {.formula = *formula, .output = tu_tensor_new(dtype, &shape)};
    return job.output && visit(&job, &shape) ? tu_formula_record(formula, job.output) : NULL;
}

tu_tensor *tu_formula_record(const tu_formula *formula, tu_tensor *values)
{
    return tu_tape_record(values,
                          &(tu_operation){"a formula", formula_backward, formula->inputs,
                                          (size_t)formula->input_count, TU_SAVED(*formula)});
}

static double sum(const double *in, double *slopes)
{
    if (slopes)
        slopes[0] = slopes[1] = 1;
    return in[0] + in[1];
}

static double quotient(const double *in, double *slopes)
{
    const double value = in[0] / in[1];
    if (slopes) {
        slopes[0] = 1 / in[1];
        slopes[1] = -value / in[1];
    }
    return value;
}

tu_tensor *tu_formula_add(tu_tensor *a, tu_tensor *b)
{
    return a ? tu_formula_apply(TU_FORMULA(sum, a, b), a->dtype) : NULL;
}

tu_tensor *tu_formula_divide(tu_tensor *a, tu_tensor *b)
{
    return a ? tu_formula_apply(TU_FORMULA(quotient, a, b), a->dtype) : NULL;
}
