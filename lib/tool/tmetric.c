#include "op/loss/metric.h"
#include "run/pipeline.h"
#include "tool/registry.h"

typedef struct {
    tu_metric_options options;
    tu_operand target;
    tu_operand weights;
    tu_metric *metric;
    tu_record *names; /* With the first `classes` of the input. */
} tmetric;

#define AT(member) offsetof(tmetric, member)

static const tu_option arguments[] = {
    {"KIND", TU_OPTION_CHOICE, AT(options.kind), "accuracy|binary|confusion", "Which figures."},
    {0},
};

static const tu_option options[] = {
    {"target", TU_OPTION_OPERAND, AT(target), "T", "The truth.", .is_required = true},
    {"weights", TU_OPTION_OPERAND, AT(weights), "W",
     "What each sample counts for. The weights broadcast to the samples."},
    {"ignore", TU_OPTION_INT, AT(options.ignored.number), "CLASS",
     "Leave out the samples with this target."},
    {"top", TU_OPTION_POSITIVE, AT(options.top), "K",
     "A sample is right if its class is among this many best.", "1", .only = "accuracy"},
    {"threshold", TU_OPTION_REAL, AT(options.threshold), "P", "A prediction above this is a yes.",
     ".5", .only = "binary"},
    {"logits", TU_OPTION_FLAG, AT(options.takes_logits), NULL,
     "Take the sigmoid of the prediction first.", .only = "binary"},
    {"classes", TU_OPTION_POSITIVE, AT(options.classes), "N",
     "The number of classes. Default: as many as there are scores, or up to the highest seen.",
     .only = "confusion"},
    {0},
};

static const tu_example examples[] = {
    {"Take each row as scores, and count how often its class is among the two best",
     "tmetric accuracy --top 2 --target 2,1,0 kernels/sobel-x.csv \\\n"
     "    -o accuracy.json"},
    {"Compare the values above 2 with a mask",
     "tmetric binary --threshold 2 --target '[[0,1,0],[1,1,1],[0,1,0]]' \\\n"
     "    kernels/sharpen.csv"},
    {"Write a confusion matrix", "tmetric confusion --target 2,1,0 kernels/sobel-x.csv \\\n"
                                 "    -o confusion.csv"},
    {0},
};

static bool setup(tu_stage *stage)
{
    tmetric *self = stage->state;
    const double threshold = self->options.threshold;
    if (self->options.takes_logits && (threshold < 0 || threshold > 1))
        return tu_fail_usage("with --logits, --threshold is a probability, not %g", threshold);
    if (self->options.classes > TU_MOST_CONFUSED_CLASSES)
        return tu_fail_usage("--classes is at most %d", TU_MOST_CONFUSED_CLASSES);
    self->options.takes_probabilities =
        !self->options.takes_logits && !tu_stage_has(stage, "threshold");
    self->options.ignored.is_set = tu_stage_has(stage, "ignore");
    self->metric = tu_metric_new(&self->options);
    self->names = tu_record_new();
    return self->metric && self->names;
}

static bool push(const tu_call *call, tu_record *record)
{
    const tmetric *self = call->state;
    tu_words names;
    tu_tensor *target = NULL;
    tu_tensor *weights = NULL;
    if (!tu_call_fields(call, record, &names) ||
        !tu_operand_get(call, record, &self->target, &target) ||
        !tu_operand_get(call, record, &self->weights, &weights))
        return false;
    if (names.count != 1)
        return tu_fail_usage("-f must name one field, the prediction, not %zu", names.count);
    tu_tensor *classes = tu_record_get(record, "classes");
    if (classes && self->names->fields.count == 0 &&
        !tu_record_set(self->names, "classes", classes))
        return false;
    return tu_metric_add(self->metric, tu_record_get(record, names.items[0]), target, weights);
}

/* The names of a confusion matrix's rows. A batch has the list once for each sample. */
static bool add_names(tu_record *figures, const tu_tensor *classes)
{
    const tu_tensor *matrix = tu_record_get(figures, "confusion");
    if (!matrix || !classes || classes->dtype != TU_TEXT || classes->shape.rank == 0 ||
        classes->count == 0)
        return true;
    const int64_t count = tu_min(classes->shape.dim[classes->shape.rank - 1], matrix->shape.dim[0]);
    return tu_record_set(figures, "classes", tu_tensor_view(classes, 0, TU_SHAPE(count)));
}

static bool finish(const tu_call *call)
{
    const tmetric *self = call->state;
    tu_record *figures = tu_metric_figures(self->metric);
    return figures && add_names(figures, tu_record_get(self->names, "classes")) &&
           tu_emit(call, figures);
}

const tu_tool tu_tmetric_tool = {
    .name = "tmetric",
    .summary = "count how often a stream of predictions is right",
    .arguments = arguments,
    .options = options,
    .examples = examples,
    .state_size = sizeof(tmetric),
    .setup = setup,
    .hooks = {.push = push, .finish = finish},
};
