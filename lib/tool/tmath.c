#include <string.h>

#include "call/axis_fields.h"
#include "call/stage.h"
#include "core/arrangement.h"
#include "core/hash.h"
#include "expr/functions.h"
#include "run/pipeline.h"
#include "tool/registry.h"

typedef struct {
    bool no_input;
    bool lists_functions;
    const tu_expr *program;
    bool draws;
    bool replaces_x;
    bool sets_space;
} tmath;

#define AT(member) offsetof(tmath, member)

static const tu_option options[] = {
    {"no-input", TU_OPTION_FLAG, AT(no_input), NULL,
     "Read no input: run once, on a record without fields.", .letter = 'n'},
    {"functions", TU_OPTION_FLAG, AT(lists_functions), NULL,
     "List the functions, and take no EXPRESSION. Each line has a signature, a meaning and, if "
     "there is a gradient, a sample call, with tabs between."},
    {0},
};

static const tu_example examples[] = {
    {"Turn a photograph grey", "tmath 'x @ [.299, .587, .114] / 255' photos/cat.png -o grey.npy"},
    {"Crop it, mirror it and standardise it",
     "tmath 'x = x[20:220, ::-1]; (x - mean(x)) / std(x)' \\\n"
     "    grey.npy -o crop.npy"},
    {"Make the parameters of a layer",
     "tmath -n 'w = normal([3, 8]) * sqrt(2 / 3); b = zeros(8)' \\\n"
     "    --seed 1 -o layer.npz"},
    {"Apply the layer to every pixel",
     "tmath -p layer.npz 'relu(x / 255 @ w + b)' photos/cat.png -o h.npy"},
    {0},
};

/* One run of the program. */
typedef struct {
    const tu_call *call;
    const tu_record *original;
    tu_record *assigned; /* What this run has set, which hides the original's fields. */
    tu_record *record;
    const char *x; /* The field that x stands for; NULL while there is none. */

    /* The rest is for a run after the first on this record, for another field of -f. */
    bool is_repeat;
    tu_record *read;       /* The names that it has read before setting them. */
    tu_record *made_of_x;  /* Those that it has set to something that depends on x. */
    bool statement_uses_x; /* Itself, or through those. */
} session;

static tu_tensor *look_outside(const session *run, const char *name, const char *field)
{
    tu_tensor *found = tu_record_get(run->original, field);
    /* Earlier statements may have brought it up to date. */
    if (tu_follows_space(run->call) && tu_is_space_field(run->original, field) &&
        tu_record_get(run->record, field))
        return tu_record_get(run->record, field);
    if (found)
        return run->call->may_store && !run->call->slab ? tu_as_stored(found) : found;
    found = tu_call_param(run->call, name);
    if (found)
        return tu_check_param_rate(run->call, name) ? found : NULL;
    if (strcmp(name, "x") == 0 && !tu_record_main(run->original))
        return NULL;
    tu_record_need(run->original, name);
    const tu_error absence = *tu_last_error();
    return tu_fail_null("%s; nor does -p give a parameter of that name", absence.message);
}

static tu_tensor *look_up(void *context, const char *name)
{
    session *run = context;
    const bool is_x = strcmp(name, "x") == 0;
    const char *field = is_x && run->x ? run->x : name;
    if (run->is_repeat && (is_x || tu_record_get(run->made_of_x, field)))
        run->statement_uses_x = true;
    if (!tu_check_space_field(run->call, run->record, field))
        return NULL;
    tu_tensor *found = tu_record_get(run->assigned, field);
    if (found)
        return found;
    found = look_outside(run, name, field);
    return !run->is_repeat || tu_record_set(run->read, name, found) ? found : NULL;
}

/* Each run starts from the record as it came, so a result or a running total would keep only the
 * last field's share. */
static bool loses_earlier_runs(const session *run, const char *name)
{
    const tmath *self = run->call->state;
    return run->is_repeat && strcmp(name, "x") != 0 && tu_expr_reads(self->program, "x") &&
           ((run->statement_uses_x && tu_record_get(run->read, name)) ||
            (!self->replaces_x && !tu_expr_reads(self->program, name)));
}

/* The result is x if the program replaces it, else all that it sets. */
static bool assign(void *context, const char *name, tu_tensor *value)
{
    session *run = context;
    const tmath *self = run->call->state;
    const bool is_x = strcmp(name, "x") == 0;
    const char *field = is_x && run->x ? run->x : name;
    if (loses_earlier_runs(run, name))
        return tu_fail_usage("each field of -f would overwrite '%s'; assign to x, or use the "
                             "fields' names",
                             name);
    if (!tu_remove_sparse(run->assigned, field) || !tu_remove_sparse(run->record, field) ||
        !tu_record_set(run->assigned, field, value) ||
        (run->statement_uses_x && !tu_record_set(run->made_of_x, field, value)))
        return false;
    run->statement_uses_x = false;
    if (is_x && run->record->fields.count == 0)
        return tu_record_make_bare(run->record, value);
    return (is_x || !self->replaces_x ? tu_record_set_result : tu_record_set)(run->record, field,
                                                                              value);
}

static const char *field_for(const session *run, const char *name)
{
    return run->x && strcmp(name, "x") == 0 ? run->x : name;
}

/* Its parts are looked up one by one, since the program may have replaced any of them. */
static bool get_sparse(void *context, const char *name, const tu_sparse **value)
{
    session *run = context;
    const char *field = field_for(run, name);
    if (tu_record_get(run->assigned, field))
        return true;
    if (!tu_has_sparse(run->assigned, field) && !tu_sparse_holder(run->call, run->original, field))
        return !tu_has_sparse(run->original, field) ||
               tu_fail("both a field and a sparse tensor are named %s; tfield --rename moves the "
                       "field",
                       field);
    run->statement_uses_x |= run->is_repeat && tu_record_get(run->made_of_x, field);
    tu_tensor *parts[TU_SPARSE_PARTS];
    for (tu_sparse_part part = 0; part < TU_SPARSE_PARTS; part++) {
        const char *part_name = tu_sparse_part_name(field, part);
        if (!part_name || !(parts[part] = look_up(run, part_name)))
            return false;
    }
    *value = tu_sparse_of_parts(field, parts);
    return *value;
}

/* The values are first assigned as any tensor, so that the same rules hold. */
static bool set_sparse(void *context, const char *name, const tu_sparse *value)
{
    const session *run = context;
    const char *field = field_for(run, name);
    const tu_field *described = tu_described_field(run->record);
    if (described && strcmp(described->name, field) == 0 && !tu_record_drop_space(run->record))
        return false;
    return assign(context, name, value->values) &&
           tu_record_set_sparse(run->assigned, field, value) &&
           tu_record_set_sparse(run->record, field, value);
}

static tu_timing *timing_of(void *context, const char *name, bool is_assigned)
{
    const session *run = context;
    return tu_field_timing(run->call, field_for(run, name), is_assigned);
}

static bool get_space(void *context, const char *name, tu_space *space)
{
    const session *run = context;
    const char *field = field_for(run, name);
    return tu_named_space(run->call, run->record, field, tu_record_get(run->assigned, field),
                          space);
}

static bool set_space(void *context, const char *name, const tu_space *space)
{
    const session *run = context;
    return tu_tell_named_space(run->call, field_for(run, name), space);
}

static bool run_program(const tu_call *call, const tu_record *original, tu_record *record,
                        const char *x, bool is_repeat)
{
    TU_SCOPE;
    const tmath *self = call->state;
    session run = {call, original, tu_record_new(), record, x, is_repeat};
    if (is_repeat && !((run.read = tu_record_new()) && (run.made_of_x = tu_record_new())))
        return false;
    tu_expr_env env = {look_up, assign, &run, .slab = call->slab};
    env.is_validating = tu_call_validates(call);
    env.timing = call->axes ? timing_of : NULL;
    env.get_space = tu_follows_space(call) ? get_space : NULL;
    env.set_space = set_space;
    env.get_sparse = get_sparse;
    env.set_sparse = set_sparse;
    if (self->draws) {
        const tu_random random = tu_call_random(call, original);
        env.random = tu_random_fork(&random, tu_hash_string(0, x ? x : "x"));
    }
    return run.assigned && tu_expr_run(self->program, &env);
}

/* What comes from a pipe can be read only once. */
static bool keep_reused_fields(const tu_call *call, tu_record *record)
{
    const tu_expr *program = ((const tmath *)call->state)->program;
    const tu_words *chosen = &call->stage->common.fields;
    for (size_t i = 0; i < record->fields.count; i++) {
        const tu_field *field = &record->fields.items[i];
        if (!tu_is_read_once(field->tensor))
            continue;
        tu_words names = {0};
        if (chosen->count > 0 && !tu_call_fields(call, record, &names))
            return false;
        const bool is_x = chosen->count > 0 ? tu_words_have(&names, field->name)
                                            : field == tu_record_main(record);
        const bool has_two_names =
            is_x && strcmp(field->name, "x") != 0 && tu_expr_reads(program, field->name);
        if ((has_two_names || names.count > 1 ||
             tu_expr_uses(program, is_x ? "x" : field->name) > 1) &&
            !tu_record_set(record, field->name, tu_seekable(field->tensor)))
            return false;
    }
    return true;
}

static bool run_on_fields(const tu_call *call, tu_record *record)
{
    const tu_record *original = tu_settle_sparse(record) && keep_reused_fields(call, record)
                                    ? tu_record_copy(record)
                                    : NULL;
    if (!original)
        return false;
    if (call->stage->common.fields.count == 0) {
        const tu_field *field = tu_record_main(original);
        return run_program(call, original, record, field ? field->name : NULL, false);
    }
    tu_words names;
    if (!tu_call_fields(call, original, &names))
        return false;
    for (size_t i = 0; i < names.count; i++) {
        if (!run_program(call, original, record, names.items[i], i > 0))
            return tu_fail_in("field %s", names.items[i]);
    }
    return true;
}

/* A record gains a space if the program sets one, or makes it of parameters that have one. */
static bool map(const tu_call *call, tu_record *record)
{
    const tmath *self = call->state;
    return self->sets_space || (self->no_input && tu_has_param_spaces(call->stage))
               ? tu_map_setting_space(run_on_fields, call, record)
               : run_on_fields(call, record);
}

static bool reads_large_field(const tmath *self, const tu_record *record)
{
    for (size_t i = 0; i < record->fields.count; i++) {
        const tu_field *field = &record->fields.items[i];
        if ((tu_is_stored(field->tensor) || tu_tensor_size(field->tensor) >= TU_LEAST_CUT) &&
            strcmp(field->name, "x") != 0 && tu_expr_reads(self->program, field->name))
            return true;
    }
    return false;
}

static bool plan_slabs(const tu_call *call, const tu_record *record, const tu_field *field,
                       tu_cuts *cuts)
{
    const tmath *self = call->state;
    const tu_shape *shape = &field->tensor->shape;
    session run = {call, record, tu_record_new()};
    if (!run.assigned || reads_large_field(self, record))
        return run.assigned;
    /* An operand with axes of its own needs as many of x's kept apart. */
    const tu_expr_env env = {look_up, NULL, &run};
    for (int axes = tu_plan_elementwise(field->tensor, 0).leading.rank; axes > 0; axes--) {
        if (tu_expr_is_rowwise(self->program, &env, shape, axes)) {
            *cuts = tu_plan_elementwise(field->tensor, shape->rank - axes);
            break;
        }
    }
    return true;
}

static bool list_functions(const tu_call *call)
{
    tu_text *text = tu_text_new();
    for (const tu_function *f = tu_functions; text && f->signature; f++)
        tu_text_printf(text, "%s\t%s\t%s\n", f->signature, f->help, f->sample ? f->sample : "");
    return tu_output_text(tu_stage_output(call), text);
}

static bool setup(tu_stage *stage)
{
    tmath *self = stage->state;
    if (self->lists_functions) {
        stage->hooks = (tu_hooks){
            .next = tu_give_empty_record, .finish = list_functions, .output = TU_PRINTS_TEXT};
        return true;
    }
    /* The expression is not a declared argument, because --functions goes without one. */
    if (stage->files.count == 0)
        return tu_fail_usage("EXPRESSION is missing; see tmath --help");
    const char *text = stage->files.items[0];
    stage->files = (tu_words){stage->files.items + 1, stage->files.count - 1};
    stage->random = tu_random_fork(&stage->random, tu_hash_string(0, text));
    self->program = tu_expr_compile(text);
    if (!self->program)
        return false;
    self->draws = tu_expr_draws(self->program);
    self->replaces_x = tu_expr_assigns(self->program, "x");
    for (int i = 0; i < TU_SPACE_FIELD_COUNT; i++)
        self->sets_space |= tu_expr_assigns(self->program, tu_space_fields[i]);
    if (self->no_input)
        stage->hooks.next = tu_give_empty_record;
    return true;
}

const tu_tool tu_tmath_tool = {
    .name = "tmath",
    .summary = "compute NumPy expressions on each record",
    .options = options,
    .examples = examples,
    .files = "EXPRESSION [FILE]...",
    .state_size = sizeof(tmath),
    .setup = setup,
    .hooks = {.map = map, .plan_slabs = plan_slabs, .takes_stored = true, .has_gradient = true},
};
