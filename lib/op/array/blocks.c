#include "op/array/blocks.h"

#include <inttypes.h>
#include <string.h>

#include "core/array.h"
#include "core/loop.h"
#include "core/tape.h"
#include "core/threads.h"
#include "op/array/epilogue.h"
#include "op/array/rules.h"
#include "op/cast.h"

/* A slot holds a block of any type. The odd size keeps slots out of each other's cache sets. */
enum { SLOT_SIZE = TU_BLOCK * 16 + 1088, LONGEST_PERIOD = 1 << 14 };

/* A term is read or computed, and may be converted for each of its users. */
enum { MOST_STEPS = TU_MOST_TERMS * (TU_MOST_OPERANDS + 1) };

typedef enum {
    STEP_READ,   /* Points into data that repeats with a period. */
    STEP_REPEAT, /* Copies from data whose elements each last for a period. */
    STEP_SPREAD, /* Copies from a tensor that is broadcast in any other way. */
    STEP_CONVERT,
    STEP_MAP,
} step_kind;

typedef struct {
    step_kind kind;
    const void *source; /* The tensor or term that it gives, */
    tu_dtype dtype;     /* in this type. */
    int inputs[TU_MOST_OPERANDS];
    int input_count;
    const char *data;
    int64_t period;
    const tu_loop *loop;
    tu_elementwise op;
    tu_map_kernel *kernel;
    size_t item_size;
    int last_use;
    int slot;
} step;

struct tu_blocks {
    tu_shape shape;
    int64_t count;
    TU_ARRAY(step) steps;
    int slots;
    tu_tensor *target;           /* NULL unless it is stored. */
    const tu_producer *producer; /* Of what the target holds at first, or NULL. */
};

/* These give the step's number, or -1 on failure. */
static int add_step(tu_blocks *plan, step fresh)
{
    const int number = (int)plan->steps.count;
    fresh.item_size = tu_dtype_size(fresh.dtype);
    for (int i = 0; i < fresh.input_count; i++) {
        if (fresh.inputs[i] < 0)
            return -1;
        plan->steps.items[fresh.inputs[i]].last_use = number;
    }
    return tu_array_push(&plan->steps, fresh) ? number : -1;
}

static bool is_periodic(const tu_tensor *tensor, const tu_shape *shape)
{
    int64_t covered = 1;
    for (int back = 1; covered < tensor->count; back++) {
        if (tensor->shape.dim[tensor->shape.rank - back] != shape->dim[shape->rank - back])
            return false;
        covered *= shape->dim[shape->rank - back];
    }
    return true;
}

/* Whether only its last axes are broadcast. */
static bool is_stretched(const tu_tensor *tensor, const tu_shape *shape)
{
    const int missing = shape->rank - tensor->shape.rank;
    int kept = tensor->shape.rank;
    while (kept > 0 && tensor->shape.dim[kept - 1] == 1)
        kept--;
    return tu_shape_product(shape, 0, missing + kept) == tensor->count;
}

/* Enough repetitions that a block can start anywhere in the first. */
static const char *repeated(const tu_tensor *tensor, int64_t block)
{
    const size_t size = tu_tensor_size(tensor) + (size_t)block * tensor->item_size;
    char *data = tu_scratch(size);
    if (!data)
        return NULL;
    memcpy(data, tensor->data, tu_tensor_size(tensor));
    for (size_t done = tu_tensor_size(tensor); done < size; done *= 2)
        memcpy(data + done, data, done < size - done ? done : size - done);
    return data;
}

static int add_broadcast(tu_blocks *plan, tu_tensor *source, tu_dtype dtype)
{
    const tu_tensor *tensor = tu_convert(tu_tape_detach(source), dtype);
    if (!tensor)
        return -1;
    if (tensor->count <= LONGEST_PERIOD && is_periodic(tensor, &plan->shape)) {
        const char *data = repeated(tensor, tu_min(TU_BLOCK, plan->count));
        const step read = {STEP_READ, source, dtype, .data = data, .period = tensor->count};
        return data ? add_step(plan, read) : -1;
    }
    if (is_stretched(tensor, &plan->shape))
        return add_step(plan, (step){STEP_REPEAT, source, dtype, .data = tensor->data,
                                     .period = plan->count / tensor->count});
    tu_loop *loop = tu_alloc(1, sizeof *loop);
    if (!loop)
        return -1;
    loop->shape = plan->shape;
    if (!tu_loop_add(loop, tensor))
        return -1;
    return add_step(plan, (step){STEP_SPREAD, source, dtype, .loop = loop});
}

/* One producer can write to the target itself. */
static int add_produced(tu_blocks *plan, const tu_term *term)
{
    const bool takes_target = plan->target && !plan->producer && plan->target->dtype == term->dtype;
    tu_tensor *values = takes_target ? plan->target : tu_tensor_new(term->dtype, &term->shape);
    if (takes_target)
        plan->producer = term->producer;
    else if (!values || !term->producer->fill(term->producer, values, NULL))
        return -1;
    return add_step(
        plan, (step){STEP_READ, term, term->dtype, .data = values->data, .period = term->count});
}

static int add_term(tu_blocks *plan, const tu_term *term, tu_dtype dtype)
{
    const void *source = term->tensor ? (const void *)term->tensor : term;
    for (size_t i = 0; i < plan->steps.count; i++) {
        if (plan->steps.items[i].source == source && plan->steps.items[i].dtype == dtype)
            return (int)i;
    }
    if (term->tensor && term->count != plan->count)
        return add_broadcast(plan, term->tensor, dtype);
    const tu_dtype own =
        term->tensor || term->producer ? term->dtype : tu_outcome_dtype(term->op, term->work);
    if (own != dtype)
        return add_step(plan, (step){STEP_CONVERT, source, dtype, {add_term(plan, term, own)}, 1});
    if (term->tensor)
        return add_step(plan, (step){STEP_READ, source, dtype, .data = term->tensor->data,
                                     .period = term->count});
    if (term->producer)
        return add_produced(plan, term);
    if (term->op == TU_EW_CAST)
        return add_term(plan, term->operands[0], dtype);
    step map = {STEP_MAP,       source,
                dtype,          .input_count = tu_rules[term->op].arity,
                .op = term->op, .kernel = tu_map_kernel_for(term->op, term->work)};
    for (int i = 0; i < map.input_count; i++)
        map.inputs[i] =
            add_term(plan, term->operands[i], tu_operand_dtype(term->op, term->work, i));
    return add_step(plan, map);
}

static void assign_slots(tu_blocks *plan)
{
    int busy_until[MOST_STEPS];
    for (int number = 0; number < (int)plan->steps.count; number++) {
        step *current = &plan->steps.items[number];
        if (current->kind == STEP_READ)
            continue;
        while (current->slot < plan->slots && busy_until[current->slot] >= number)
            current->slot++;
        plan->slots += current->slot == plan->slots;
        busy_until[current->slot] = current->last_use;
    }
}

static const tu_blocks *new_plan(const tu_term *term, tu_dtype dtype, tu_tensor *target)
{
    tu_blocks *plan = tu_alloc(1, sizeof *plan);
    if (!plan || !tu_array_scoped(&plan->steps))
        return NULL;
    plan->shape = term->shape;
    plan->count = term->count;
    plan->target = target;
    if (term->count > 0 && add_term(plan, term, dtype) < 0)
        return NULL;
    assign_slots(plan);
    return plan;
}

const tu_blocks *tu_blocks_plan(const tu_term *term, tu_dtype dtype)
{
    return new_plan(term, dtype, NULL);
}

/* Never from complex to real, nor from a float to an integer. Floats that overflow become Inf. */
static bool convert(tu_dtype from, tu_dtype to, const void *in, void *out, int64_t count)
{
    const tu_cast_kernels *cast = tu_cast_kernel();
    if (to == TU_I64)
        return tu_elementwise_kernel()->to_i64(from, in, out, count) ||
               tu_fail("a u64 value overflows i64, in which integers are computed");
    if (from == TU_I64 && !tu_is_inexact(to)) {
        tu_elementwise_kernel()->from_i64(to, in, out, count);
        return true;
    }
    tu_direct_cast *direct = cast->direct(from, to);
    if (direct) {
        direct(in, out, count);
        return true;
    }
    double spare[2 * TU_BLOCK];
    double *wide = tu_real_dtype(to) == TU_F64 ? out : spare;
    cast->widen(tu_real_dtype(from), in, wide, count << tu_is_complex(from));
    for (int64_t i = count - 1; tu_is_complex(to) && !tu_is_complex(from) && i >= 0; i--) {
        wide[2 * i] = wide[i];
        wide[2 * i + 1] = 0;
    }
    if (wide != out)
        cast->narrow(tu_real_dtype(to), wide, out, count << tu_is_complex(to));
    return true;
}

typedef struct {
    char *next;
    size_t item_size;
} spreading;

static bool spread_run(void *context, const tu_run *run)
{
    spreading *to = context;
    if (run->step[0] == 0)
        tu_elementwise_kernel()->fill(to->next, run->at[0], to->item_size, run->count);
    else
        memcpy(to->next, run->at[0], (size_t)run->count * to->item_size);
    to->next += (size_t)run->count * to->item_size;
    return true;
}

/* The block may start and end inside a period. */
static void repeat_block(const step *current, tu_range block, char *out)
{
    const size_t size = current->item_size;
    for (int64_t at = block.begin; at < block.end;) {
        const int64_t count = tu_min(current->period - at % current->period, block.end - at);
        const int64_t elements = count < current->period ? 1 : (block.end - at) / count;
        tu_elementwise_kernel()->repeat(out + (size_t)(at - block.begin) * size,
                                        current->data + (size_t)(at / current->period) * size, size,
                                        count, elements);
        at += count * elements;
    }
}

/* Only kernels of i64 fail. This finds the first element at which one does. */
static bool explain_failure(const step *map, const void *const *in, int64_t count)
{
    int64_t values[TU_MOST_OPERANDS] = {0};
    for (int64_t i = 0, result = 0; i < count; i++) {
        for (int k = 0; k < map->input_count; k++)
            values[k] = ((const int64_t *)in[k])[i];
        if (!map->kernel(&result, (const void *[]){values, values + 1, values + 2}, 1))
            break;
    }
    const char *name = tu_rules[map->op].name;
    if (map->input_count == 1)
        return tu_fail("%s(%" PRId64 ") overflows i64", name, values[0]);
    const char *fault = values[1] == 0 ? "divides an integer by zero" : "overflows i64";
    if (map->op == TU_EW_POWER && values[1] < 0)
        fault = "is not an integer; make the base a float";
    return tu_fail("%s(%" PRId64 ", %" PRId64 ") %s", name, values[0], values[1], fault);
}

static bool run_step(const tu_blocks *plan, const step *current, const void *const *results,
                     tu_range block, void *out)
{
    const int64_t count = block.end - block.begin;
    const void *in[TU_MOST_OPERANDS] = {0};
    for (int i = 0; i < current->input_count; i++)
        in[i] = results[current->inputs[i]];
    if (current->kind == STEP_MAP)
        return current->kernel(out, in, count) || explain_failure(current, in, count);
    if (current->kind == STEP_CONVERT)
        return convert(plan->steps.items[current->inputs[0]].dtype, current->dtype, in[0], out,
                       count);
    if (current->kind == STEP_REPEAT) {
        repeat_block(current, block, out);
        return true;
    }
    return tu_loop_run_range(current->loop, block, spread_run,
                             &(spreading){out, current->item_size});
}

/* Where the last step's elements go: into `target` at their positions, else to `take`. */
typedef struct {
    const tu_blocks *plan;
    char *target;
    tu_block_taker *take;
    void *context;
    bool reads_target; /* Kernels cannot write where they read. */
} delivery;

static bool run_block(const delivery *job, char *slots, tu_range block)
{
    const tu_blocks *plan = job->plan;
    const void *results[MOST_STEPS];
    const size_t last = plan->steps.count - 1;
    const size_t item_size = plan->steps.items[last].item_size;
    char *target = job->target ? job->target + (size_t)block.begin * item_size : NULL;
    for (size_t i = 0; i <= last; i++) {
        const step *current = &plan->steps.items[i];
        if (current->kind == STEP_READ) {
            results[i] =
                current->data + (size_t)(block.begin % current->period) * current->item_size;
            continue;
        }
        char *out = i == last && target && !job->reads_target
                        ? target
                        : slots + (size_t)current->slot * SLOT_SIZE;
        if (!run_step(plan, current, results, block, out))
            return false;
        results[i] = out;
    }
    if (!target)
        return job->take(job->context, results[last], block);
    if (results[last] != target)
        memcpy(target, results[last], (size_t)(block.end - block.begin) * item_size);
    return true;
}

static bool deliver(void *context, tu_range range)
{
    const delivery *job = context;
    char *slots = tu_scratch((size_t)job->plan->slots * SLOT_SIZE);
    if (!slots)
        return false;
    for (int64_t begin = range.begin; begin < range.end; begin += TU_BLOCK) {
        if (!run_block(job, slots, (tu_range){begin, tu_min(begin + TU_BLOCK, range.end)}))
            return false;
    }
    return true;
}

bool tu_blocks_run(const tu_blocks *plan, tu_range range, tu_block_taker *take, void *context)
{
    return deliver(&(delivery){plan, NULL, take, context}, range);
}

static bool finish(void *context, tu_range range)
{
    TU_SCOPE;
    return deliver(context, range);
}

bool tu_term_store(const tu_term *term, tu_tensor *target)
{
    delivery job = {term && target ? new_plan(term, target->dtype, target) : NULL};
    if (!job.plan)
        return false;
    const step *steps = job.plan->steps.items;
    const size_t count = job.plan->steps.count;
    const tu_producer *producer = job.plan->producer;
    job.target = target->data;
    for (int i = 0; count > 0 && i < steps[count - 1].input_count; i++)
        job.reads_target |= steps[steps[count - 1].inputs[i]].data == job.target;
    if (!producer)
        return tu_parallel_ranges(term->count, TU_BLOCKS_TASK, deliver, &job);
    tu_epilogue epilogue;
    const tu_finisher finisher = {finish, &job,
                                  tu_is_epilogue(term, target, &epilogue) ? &epilogue : NULL};
    return producer->fill(producer, target, count > 1 ? &finisher : NULL);
}
