/* A tool is one constant: its options, its examples and its stage. The parser, --help, the man
 * page's generated parts and the completions all come from it. */
#ifndef TU_CALL_TOOL_H
#define TU_CALL_TOOL_H

#include "core/stored.h"

typedef struct tu_stage tu_stage;

/* Options and arguments */

typedef struct {
    int64_t *items;
    size_t count;
} tu_ints;

typedef struct {
    double *items;
    size_t count;
} tu_reals;

/* Each kind with the type of the member that receives it. */
typedef enum {
    TU_OPTION_FLAG,     /* bool */
    TU_OPTION_INT,      /* int64_t */
    TU_OPTION_COUNT,    /* int64_t, 0 or more */
    TU_OPTION_POSITIVE, /* int64_t, 1 or more */
    TU_OPTION_REAL,     /* double, not NaN */
    TU_OPTION_TEXT,     /* const char * */
    TU_OPTION_CHOICE,   /* int or an enum: the position in `value`, such as "floor|ceil" */
    TU_OPTION_INTS,     /* tu_ints, from a list with commas */
    TU_OPTION_REALS,    /* tu_reals, likewise */
    TU_OPTION_NAMES,    /* tu_words, likewise; repeating the option adds more */
    TU_OPTION_REPEATED, /* tu_words: each value whole */
    TU_OPTION_OPERAND,  /* tu_operand */
    TU_OPTION_ORDERED,  /* Nothing: the tool reads these in order from the stage's `given`. */
} tu_option_kind;

/* A list of these ends with one that has no help. The order is that in which lists give them. */
// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding)
typedef struct {
    const char *name; /* Without dashes. For an argument, in capitals. */
    tu_option_kind kind;
    size_t offset;        /* In the tool's state. */
    const char *value;    /* What the manual calls its value: "[V]" if optional; NULL for none. */
    const char *help;     /* Whole sentences. */
    const char *fallback; /* The default, as it would be typed; else the member stays zero. */
    char letter;
    bool is_required;
    const char *only; /* The verbs that it goes with, as "nms|fuse"; NULL for all. Entries for
                         different verbs may share a name. */
} tu_option;

/* The tests run each command in a copy of data/. A list ends with one that has no command. */
typedef struct {
    const char *purpose;
    const char *command;
} tu_example;

/* Stages */

/* The step of a call on held-out records, whose draws are the same each time. */
enum { TU_VALIDATING = -1 };

/* What each hook is given. */
typedef struct {
    tu_stage *stage;
    void *state;
    int64_t position;             /* Of the record, among those that reach this hook. */
    const tu_slab *slab;          /* NULL for a whole record. */
    const tu_record *params;      /* If not NULL, they stand in for the outer call's parameters. */
    int64_t step;                 /* The training step, which draws depend on; else 0. */
    struct tu_axis_notes *axes;   /* For call/axis_fields.h; NULL if nothing describes an axis. */
    const tu_deferral *may_defer; /* The kind that the next hook takes, or NULL. */
    bool may_store;               /* The hook may leave stored tensors in the record. */
} tu_call;

typedef bool tu_record_hook(const tu_call *call, tu_record *record);

typedef enum {
    TU_EMITS_RECORDS,
    TU_PRINTS_TEXT,   /* Through tu_stage_output. */
    TU_WRITES_ITSELF, /* It takes no -o. */
} tu_output_kind;

/* Any hook may be NULL. A record passes them in this order, each call in a scope of its own. */
typedef struct {
    /* Once, when the output is open. */
    bool (*start)(const tu_call *call);

    /* A source: gives its next record, or NULL at the end, in place of reading input. After a
     * failure that --skip-bad passes over, it is called again. */
    bool (*next)(const tu_call *call, tu_record **record);

    /* A pure map: changes the record in place. It runs on any thread, several at once. */
    tu_record_hook *map;

    /* A stage with state: takes records in order, on one thread, and passes on any number with
     * tu_emit. To keep the record itself, it retains it. */
    tu_record_hook *push;

    /* For a `push` that only moves tensors and emits each record: what a model calls in its place,
     * before `finish` as ever. Positions come in order, on one thread; each may then come again,
     * on any. */
    tu_record_hook *map_in_order;

    /* A pure map over what `push` and `finish` emit. */
    tu_record_hook *map_emitted;

    /* At the end of good input; it may emit. */
    bool (*finish)(const tu_call *call);

    /* When the run fails, wherever that was, unless `finish` has been reached. */
    void (*abandon)(const tu_call *call);

    /* Lets `map` take its one field in slabs if that is large, by setting the cuts of the result.
     * They must not depend on the field's data, which may not be there. Each slab keeps the
     * leading axes, and the other fields of the record are those that the first one leaves. */
    bool (*plan_slabs)(const tu_call *call, const tu_record *record, const tu_field *field,
                       tu_cuts *cuts);

    /* Changes the slab's input, which starts as its output, on the leading axes; NULL if they are
     * the same. It may not be empty. Where inputs go back, a pipe must be spooled. */
    bool (*input_needed)(const tu_call *call, const tu_record *record, tu_slab *slab);

    /* For a `map` without a gradient: whether the field's values may flow into another field. If
     * this is NULL, those of any field may. */
    bool (*reads)(const tu_call *call, const tu_record *record, const char *field);

    /* The kind of deferred tensor that `map` can be given, or NULL. */
    const tu_deferral *takes_deferred;

    tu_output_kind output;
    bool takes_stored; /* `map` and `push` can be given stored tensors. */
    bool has_gradient; /* `map` records all that it computes on the tape. */
} tu_hooks;

typedef struct {
    const char *name;
    const char *summary;        /* Lower case, without a full stop. */
    const tu_option *arguments; /* The words before any FILE. The first is the verb, if any is. */
    const tu_option *options;
    const tu_example *examples;
    const char *files; /* What the manual calls the other words; NULL means "[FILE]...". */
    size_t state_size;

    /* Runs after parsing: checks the call, and may change the stage's hooks. What it creates
     * lasts as long as the stage. It may be NULL. */
    bool (*setup)(tu_stage *stage);

    tu_hooks hooks;
    int failure_status; /* If not 0, the exit status of every failure. */
} tu_tool;

#endif
