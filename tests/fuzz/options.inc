/* The target for the tools' options. Mutated text seldom spells a call that runs, so the input's
 * bytes choose a record, a tool, and awkward values for options from the tool's own table. */
#include "run/pipeline.h"

/* Each is small, or too large for any memory: else a job could rightly take long. */
#define SMALL_NUMBERS "0|1|2|3|5|17"
#define NUMBERS                                                                                    \
    SMALL_NUMBERS "|-1|-2|4294967296|4611686018427387904|9223372036854775807|"                     \
                  "-9223372036854775808"
#define REALS NUMBERS "|0.5|0.999|1e-300|1e30|1e300|inf|-inf"
#define OPERANDS                                                                                   \
    REALS "|nan|@x|@w|@boxes|@labels|@scores|[]|[1]|[0,1]|[.2,.8,0]|[[1,2,3],[4,5,6]]|"            \
          "[[0,0,4,4]]|[[1,0,0],[0,1,0],[0,0,1]]|[[1e30,0,0],[0,0,nan]]|[[[1]]]"
#define WORDS                                                                                      \
    "x|w|image|x=y|same|full|hw|hwc|chw|nhwc|nchw|ncw|oihw|hwio|wio|x>0|"                          \
    "u8|i64|f16|f64|c64|bool"

/* Takes the next byte of the input, or 0 at its end. */
static size_t choose(tu_bytes *choices, size_t count)
{
    if (choices->size == 0)
        return 0;
    choices->size--;
    return *choices->data++ % count;
}

static const char *choose_word(tu_bytes *choices, const char *list)
{
    tu_words words;
    require(tu_split(list, '|', &words), "a list can be split");
    return words.items[choose(choices, words.count)];
}

static void add_record(tu_text *call, tu_bytes *choices)
{
    static const char shapes[] = "[5,7,3]|[2,5,7,3]|[5,7]|[2,4]|[3]|[]|[0]|[0,4]|[5,0,3]|[1,1,1]|"
                                 "[2,3,4,5,2]|[2,0,7,3]";
    const char *shape = choose_word(choices, shapes);
    const char *scale = choose_word(choices, "1|9|-9|0|1e38|nan");
    const char *type = choose_word(choices, "f32|u8|f64|i64|f16|bool|c64|u16");
    tu_text_printf(call, "tmath -n --seed 1 'x = cast(uniform(%s) * %s, \"%s\"); w = ones(%s)",
                   shape, scale, type, choose_word(choices, "[2]|[3,2]|[2,2,3,2]|[3,3,1,3]|[0,2]"));
    const size_t count = choose(choices, 4);
    if (count > 0)
        tu_text_printf(
            call,
            "; image = x; boxes = %s * cumsum(uniform([%zu, 4]), 1); "
            "labels = arange(%zu); scores = labels / 2; masks = ones([%zu, 5, 7], \"u8\"); "
            "keypoints = uniform([%zu, 2, 3])",
            choose_word(choices, "3|-3|0|1e38|nan"), count - 1, count - 1, count - 1, count - 1);
    tu_text_printf(call, "' | ");
}

static const char *values_for(const tu_option *option)
{
    if (tu_choice_index("repeat|copies", option->name) >= 0)
        return SMALL_NUMBERS;
    switch (option->kind) {
    case TU_OPTION_CHOICE:
        return strcmp(option->name, "device") == 0 ? "cpu" : option->value;
    case TU_OPTION_INT:
    case TU_OPTION_COUNT:
    case TU_OPTION_POSITIVE:
    case TU_OPTION_INTS:
        return NUMBERS;
    case TU_OPTION_OPERAND:
        return OPERANDS;
    case TU_OPTION_REAL:
    case TU_OPTION_REALS:
        return REALS;
    default:
        return REALS "|" WORDS;
    }
}

/* A byte after each value tells whether another is joined to it. */
static void add_value(tu_text *call, const tu_option *option, tu_bytes *choices)
{
    enum { MOST_VALUES = 4 };
    const char *joint = "";
    for (int i = 0; i == 0 || (i < MOST_VALUES && *joint); i++) {
        tu_text_printf(call, "%s%s", joint, choose_word(choices, values_for(option)));
        joint = (const char *[]){"", "", ",", ":"}[choose(choices, 4)];
    }
}

static void add_tool(tu_text *call, tu_bytes *choices)
{
    enum { MOST_OPTIONS = 6 };
    const tu_tool *tool = tu_tool_named(
        choose_word(choices, "taugment|tbatch|tbox|tcast|tconv|tdist|tfft|tfield|tfilter|tinfo|"
                             "tlabel|tloss|tmetric|toptim|tpool|tresample|tshow|ttile"));
    tu_text_printf(call, "%s --seed 1%s", tool->name,
                   tool == &tu_toptim_tool ? " -p w=[1.0,2.0]" : "");
    for (const tu_option *argument = tool->arguments; argument && argument->help; argument++) {
        tu_text_printf(call, " ");
        add_value(call, argument, choices);
    }
    size_t count = 0;
    while (tool->options[count].help)
        count++;
    for (int i = 0; i < MOST_OPTIONS && choices->size > 0; i++) {
        const tu_option *option = &tool->options[choose(choices, count)];
        tu_text_printf(call, " --%s%s", option->name, option->value ? "=" : "");
        if (option->value)
            add_value(call, option, choices);
    }
}

/* FUZZ_SHOW=1 prints the pipeline. */
static bool parse_options(const fuzz_target *target, const tu_tensor *input)
{
    (void)target;
    tu_bytes choices = tu_tensor_bytes(input);
    tu_text *call = tu_text_new();
    if (!call)
        return false;
    add_record(call, &choices);
    const char *opening[] = {"", "tfield --get x | ", "tgrad --wrt x,w '", "tbatch --repeat 4 | ",
                             "tbatch --repeat 2 --size 2 | "};
    const size_t form = choose(&choices, TU_COUNT(opening));
    tu_text_printf(call, "%s", opening[form]);
    add_tool(call, &choices);
    tu_text_printf(call, "%s", form == 2 ? " | tmath sum(x)'" : "");
    if (getenv("FUZZ_SHOW"))
        fprintf(stderr, "%s\n", call->data);
    const char *words[] = {call->data, "-o", "/dev/null"};
    bool ok = false;
    int status = 0;
    tu_stage *stage =
        tu_stage_parse(&tu_tpipe_tool, &(tu_words){words, TU_COUNT(words)}, NULL, &ok);
    return ok && tu_stage_prepare(stage) && tu_pipeline_run(stage, &status);
}
