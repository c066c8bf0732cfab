#include "call/stage.h"

#include <stdlib.h>
#include <string.h>

#include "call/chain.h"
#include "call/draws.h"
#include "call/options.h"
#include "core/cpu.h"
#include "core/hash.h"
#include "core/space.h"
#include "core/sparse_fields.h"
#include "core/threads.h"
#include "io/unicode.h"

tu_stage *tu_stage_parse(const tu_tool *tool, const tu_words *words, tu_stage *outer, bool *ok)
{
    *ok = false;
    tu_stage *stage = tu_alloc(1, sizeof *stage);
    if (!stage || !tu_array_scoped(&stage->given) || !tu_array_scoped(&stage->before))
        return NULL;
    stage->tool = tool;
    stage->outer = outer;
    stage->hooks = tool->hooks;
    stage->state = tu_alloc(1, tool->state_size);
    stage->params = tu_record_new();
    *ok = stage->state && stage->params && tu_parse_call(stage, words);
    /* With a --seed of its own, a call draws as it would alone. */
    stage->twins = outer && !stage->common.seed ? outer->twins : tu_dict_new();
    *ok = *ok && stage->twins;
    return stage;
}

bool tu_read_environment(void)
{
    const char *cpu = getenv("TU_CPU");
    if (cpu && *cpu && !tu_cpu_cap(cpu))
        return tu_fail_in("TU_CPU");
    const char *threads = getenv("TU_THREADS");
    int64_t count = 0;
    if (threads && *threads && !(tu_parse_int(threads, &count) && count > 0))
        return tu_fail_usage("TU_THREADS must be a positive whole number, not '%s'", threads);
    tu_threads_set((int)tu_min(count, TU_MAX_THREADS));
    return true;
}

static bool load_operands(tu_stage *stage)
{
    for (size_t i = 0; i < stage->given.count; i++) {
        const tu_option *option = stage->given.items[i].option;
        if (option->kind == TU_OPTION_OPERAND &&
            !tu_operand_load((tu_operand *)((char *)stage->state + option->offset)))
            return tu_fail_in("%s", tu_option_title(option));
    }
    return true;
}

/* There is one pool, so the outermost -j holds. */
static void choose_threads(const tu_stage *stage)
{
    int64_t threads = 0;
    for (; stage; stage = stage->outer)
        threads = stage->common.threads ? stage->common.threads : threads;
    if (threads > 0)
        tu_threads_set((int)tu_min(threads, TU_MAX_THREADS));
}

bool tu_stage_prepare(tu_stage *stage)
{
    TU_ENCODING(tu_stage_encoding(stage));
    choose_threads(stage);
    return tu_check_encoding(stage->common.encoding) && tu_seed_stage(stage) &&
           tu_load_params(stage) && load_operands(stage) &&
           (!stage->tool->setup || stage->tool->setup(stage)) && tu_check_files(stage);
}

bool tu_stage_has(const tu_stage *stage, const char *option)
{
    for (size_t i = 0; i < stage->given.count; i++) {
        if (strcmp(stage->given.items[i].option->name, option) == 0)
            return true;
    }
    return false;
}

const char *tu_stage_inherited(const tu_stage *stage, const char *option)
{
    for (size_t i = stage->given.count; i-- > 0;) {
        if (strcmp(stage->given.items[i].option->name, option) == 0)
            return stage->given.items[i].value;
    }
    return stage->outer ? tu_stage_inherited(stage->outer, option) : NULL;
}

const char *tu_stage_salt(const tu_stage *stage)
{
    if (stage->common.salt)
        return stage->common.salt;
    return stage->outer ? tu_stage_salt(stage->outer) : "";
}

bool tu_stage_skips_bad(const tu_stage *stage)
{
    return stage->common.skip_bad || (stage->outer && tu_stage_skips_bad(stage->outer));
}

bool tu_stage_holds_out(const tu_stage *stage)
{
    return stage->holds_out || (stage->outer && tu_stage_holds_out(stage->outer));
}

tu_failure_mark tu_stage_failure_mark(const tu_stage *stage)
{
    return stage->hooks.output == TU_EMITS_RECORDS ? tu_sink_standard_mark(&stage->common.output)
                                                   : TU_NO_MARK;
}

bool tu_call_fields(const tu_call *call, const tu_record *record, tu_words *names)
{
    if (call->stage->common.fields.count > 0)
        return tu_record_select_data(record, &call->stage->common.fields, names) &&
               tu_check_dense_choice(record, &call->stage->common.fields, names);
    const tu_field *field = tu_record_main(record);
    *names = (tu_words){field ? tu_alloc(1, sizeof(char *)) : NULL, 1};
    if (names->items)
        names->items[0] = field->name;
    return names->items;
}

bool tu_map_named_fields(const tu_call *call, tu_record *record, const tu_words *names,
                         tu_field_function *function)
{
    tu_tensor **results = tu_alloc(names->count, sizeof(tu_tensor *));
    if (!results)
        return false;
    for (size_t i = 0; i < names->count; i++) {
        results[i] = function(call, record, tu_record_field(record, names->items[i]));
        if (!results[i])
            return !record->is_bare && tu_fail_in("field %s", names->items[i]);
    }
    for (size_t i = 0; i < names->count; i++) {
        if (!tu_record_set_result(record, names->items[i], results[i]))
            return false;
    }
    return true;
}

bool tu_map_fields(const tu_call *call, tu_record *record, tu_field_function *function)
{
    tu_words names;
    return tu_call_fields(call, record, &names) &&
           tu_map_named_fields(call, record, &names, function);
}

bool tu_give_empty_record(const tu_call *call, tu_record **record)
{
    *record = call->position == 0 ? tu_record_new() : NULL;
    return *record || call->position > 0;
}

tu_cuts tu_plan_elementwise(const tu_tensor *whole, int kept_axes)
{
    return tu_cuts_of(&whole->shape, TU_SLAB_SIZE / (int64_t)whole->item_size, kept_axes);
}
