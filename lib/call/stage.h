/* A stage is one call of a tool. It does not know what runs it: a plain tool, tpipe or tgrad. */
#ifndef TU_CALL_STAGE_H
#define TU_CALL_STAGE_H

#include "call/operand.h"
#include "call/tool.h"
#include "core/encoding.h"
#include "core/random.h"
#include "sink/sink.h"

/* The options that every tool has. */
typedef struct {
    tu_sink_options output;
    tu_words fields;
    tu_words params;
    int64_t threads;
    const char *seed;
    const char *salt;
    const char *encoding;
    bool skip_bad;
    bool progress;
    bool quiet;
    bool verbose;
    bool help;
    bool version;
} tu_common;

typedef struct {
    const tu_option *option;
    const char *value; /* NULL if it takes none. */
} tu_given;

typedef TU_ARRAY(tu_stage *) tu_stages;

/* The scope that was open when it was made owns it. */
struct tu_stage {
    const tu_tool *tool;
    tu_stage *outer; /* The call whose pipeline text this is in, or NULL. */
    void *state;
    tu_common common;
    TU_ARRAY(tu_given) given; /* The tool's own arguments and options, as they came. */
    tu_words files;
    tu_record *params;
    tu_record *param_rates;  /* Of those that were read from sounds; NULL if none was. */
    tu_record *param_spaces; /* Likewise, of those whose files tell of their axes. */
    tu_random random;
    bool is_seeded;        /* Its draws can be repeated. */
    struct tu_dict *twins; /* Counts the equal stages under one seed (call/draws.h). */
    atomic_bool has_drawn; /* Set by tu_call_random. */

    /* It would treat the rest of its input differently if that came alone. */
    atomic_bool goes_by_position;

    /* Those that run ahead of this one, on its input, however deep their calls are nested; and
     * the one among them that named the output (call/chain.h). */
    tu_stages before;
    const tu_stage *writer;

    /* Variables of a call around it to which it could pass no gradient, or NULL; and the name of
     * one that it has looked up all the same, itself or by a stage inside it. */
    const tu_record *barred;
    _Atomic(const char *) barred_used;

    /* It gathers held-out records, so the stages inside it should give each of them once. */
    bool holds_out;

    /* For `setup` to change. */
    tu_hooks hooks;
    bool is_group;        /* Like tpipe, it leaves all the work to the stages before it. */
    bool lends_fields;    /* Its -f serves the stages of its pipeline text that have none. */
    bool has_many_steps;  /* Threads that shared a record would often wait for each other. */
    bool interleaves;     /* Take a record from each FILE in turn. */
    bool reads_own_files; /* The driver reads nothing, and leaves the FILEs to the stage. */
    tu_words constants;   /* Parameters that it uses, and that are no weights to be trained. */

    /* For the hooks that run on one thread to change. */
    int status;      /* The exit status of a run that does not fail. */
    char note[64];   /* Shown in the progress line. */
    int64_t total;   /* How many records a source will give, if it knows. */
    int64_t skipped; /* How many it has left out at the start of what it emits. */

    struct tu_pipeline *pipeline;
    size_t emits_to;
};

/* A stage with the words of its call parsed, not counting the tool's name. It exists even if the
 * call is wrong, which `ok` tells, so that the caller knows where output was meant to go. */
tu_stage *tu_stage_parse(const tu_tool *tool, const tu_words *words, tu_stage *outer, bool *ok);

/* Applies TU_CPU and TU_THREADS. Call it before any stage is prepared. */
bool tu_read_environment(void);

/* Reads its parameters and operands, and runs the tool's setup. */
bool tu_stage_prepare(tu_stage *stage);

/* Whether the call has this option of the tool's own. */
bool tu_stage_has(const tu_stage *stage, const char *option);

/* The value of an option of the tool's own, else that of the nearest call around it; or NULL. */
const char *tu_stage_inherited(const tu_stage *stage, const char *option);

/* Its --salt, else that of the nearest call around it, else "". */
const char *tu_stage_salt(const tu_stage *stage);

/* Its --encoding, else that of the nearest call around it. */
tu_encoding tu_stage_encoding(const tu_stage *stage);

/* Whether it, or a call around it, has --skip-bad. */
bool tu_stage_skips_bad(const tu_stage *stage);

/* Whether it, or a call around it, `holds_out`. */
bool tu_stage_holds_out(const tu_stage *stage);

/* Whether the call is on a held-out record, from which nothing is to be dropped at random. */
static inline bool tu_call_validates(const tu_call *call)
{
    return call->step == TU_VALIDATING || tu_stage_holds_out(call->stage);
}

/* What a failure must leave on standard output. */
tu_failure_mark tu_stage_failure_mark(const tu_stage *stage);

static inline bool tu_reads_no_input(const tu_stage *stage)
{
    return stage->hooks.next || stage->reads_own_files;
}

static inline bool tu_names_output(const tu_stage *stage)
{
    const tu_sink_options *output = &stage->common.output;
    return output->path || output->format || output->stack || output->header ||
           tu_sink_has_zarr_options(output);
}

static inline tu_call tu_stage_call(tu_stage *stage)
{
    return (tu_call){.stage = stage, .state = stage->state};
}

/* The names of the fields to work on: those of -f, else the main field. */
bool tu_call_fields(const tu_call *call, const tu_record *record, tu_words *names);

/* Replaces each of those fields, or each named one, with what the function makes of it. It sees
 * the record as it came. */
typedef tu_tensor *tu_field_function(const tu_call *call, const tu_record *record,
                                     const tu_field *field);
bool tu_map_fields(const tu_call *call, tu_record *record, tu_field_function *function);
bool tu_map_named_fields(const tu_call *call, tu_record *record, const tu_words *names,
                         tu_field_function *function);

/* The generator for this record, which may be NULL; fork it for each separate draw. It depends on
 * the stage (call/draws.h), the record's key or else its position, its subkey and epoch, and the
 * training step. */
tu_random tu_call_random(const tu_call *call, const tu_record *record);

/* A `next` for a stage whose `map` makes its one result from nothing. */
bool tu_give_empty_record(const tu_call *call, tu_record **record);

/* For the plan_slabs of a stage that treats each element by itself, or each block of the last
 * `kept_axes`. */
tu_cuts tu_plan_elementwise(const tu_tensor *whole, int kept_axes);

#endif
