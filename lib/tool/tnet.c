#include <string.h>

#include "call/axis_fields.h"
#include "core/log.h"
#include "format/onnx/save.h"
#include "graph/changes.h"
#include "graph/report.h"
#include "onnx/constants.h"
#include "onnx/registry.h"
#include "run/pipeline.h"
#include "tool/feed.h"
#include "tool/model_note.h"
#include "tool/registry.h"

typedef struct {
    const char *model;
    tu_words inputs;
    tu_words outputs;
    const char *layout;
    const char *save;
    bool info;
    bool profile;

    tu_network *network;
    const tu_feed *feed;
    tu_words fields; /* For each output; NULL where --output names none. */
    tu_axes axes;
    const char *note;
} tnet;

#define AT(member) offsetof(tnet, member)

static const tu_option arguments[] = {
    {"MODEL", TU_OPTION_TEXT, AT(model), "MODEL", "An .onnx file."},
    {0},
};

static const tu_option options[] = {
    {"input", TU_OPTION_REPEATED, AT(inputs), "NAME=OPERAND",
     "Give this to the model's input of that name."},
    {"output", TU_OPTION_NAMES, AT(outputs), "[FIELD=]NAME,...",
     "Compute these tensors of the graph, and only what they need. Default: the model's outputs."},
    {"layout", TU_OPTION_TEXT, AT(layout), "LAYOUT",
     "Which axis of a picture, volume or signal is which, such as hwc or nchw: n is the batch and "
     "c the channels. Default: the record's layout, if the model fits that."},
    {"info", TU_OPTION_FLAG, AT(info), NULL,
     "Print the model's inputs, outputs, metadata, operators, and numbers of weights and "
     "constants; "
     "with -v, every node, weight and constant."},
    {"save", TU_OPTION_TEXT, AT(save), "FILE",
     "Write the model, with the parameters in place of the weights of their names."},
    {"profile", TU_OPTION_FLAG, AT(profile), NULL,
     "At the end, tell on standard error where the time went; with -v, for every node."},
    {0},
};

static const tu_example examples[] = {
    {"Classify a folder of pictures", "tread fashion --channels 1 | tcast f32 --rescale |\n"
                                      "    tnet models/fashion.onnx | tmath 'argmax(x)' |\n"
                                      "    tfield --keep key,x -o labels.jsonl"},
    {"See what a model takes and gives", "tnet models/fashion.onnx --info"},
    {"Take an embedding from inside it",
     "tcast f32 --rescale fashion/bag/18.png |\n"
     "    tnet models/fashion.onnx --output embedding -o embedding.npy"},
    {"Train its last layer further",
     "tread fashion --channels 1 --classes models/fashion.txt --repeat 10 |\n"
     "    tcast f32 --rescale | tbatch --size 12 |\n"
     "    toptim adamw -p models/fashion.onnx --wrt 'fc.*' --minimize '\n"
     "        tnet models/fashion.onnx | tloss softmax-ce --target @label' \\\n"
     "    -o tuned.safetensors"},
    {"Save the model with the new weights",
     "tnet models/fashion.onnx -p tuned.safetensors --save tuned.onnx"},
    {0},
};

static const char *field_of(const tnet *self, size_t output)
{
    if (output < self->fields.count && self->fields.items[output])
        return self->fields.items[output];
    return self->network->outputs.count == 1 ? "x" : self->network->outputs.items[output];
}

/* Reads the record's layout for the model's pictures, unless one of them would not fit by it. */
static bool take_own_layout(const tu_network *network, const tu_record *record,
                            tu_tensor *const *sources, tu_axes *axes)
{
    const tu_field *described = tu_described_field(record);
    const tu_space space = tu_main_space(record);
    const tu_demand *demands = network->demands;
    const char *layout = NULL;
    for (size_t i = 0; described && i < network->graph->sources.count; i++) {
        if (sources[i] == described->tensor && demands[i].port && demands[i].port->shape.rank > 3)
            layout = tu_plain_layout(&space, demands[i].port->shape.rank - 2, 'n');
    }
    if (!layout || !tu_axes_parse(layout, "nc", axes))
        return false;
    for (size_t i = 0; i < network->graph->sources.count; i++) {
        tu_fitting fitting;
        if (sources[i] && demands[i].port && tu_layout_applies(axes, &demands[i]) &&
            !tu_find_fitting(&demands[i], &sources[i]->shape, axes, &fitting))
            return false;
    }
    return true;
}

/* An output lies on the grid of the model's picture if it differs from that only in its channels.
 */
static tu_space space_of_output(const tu_space *space, const tu_axes *axes, tu_shape picture,
                                const tu_shape *output)
{
    const int channel = axes->channel < 0 ? picture.rank : axes->channel;
    if (tu_shape_equal(&picture, output))
        return *space;
    if (channel >= output->rank || axes->rank != picture.rank)
        return tu_space_unknown(0);
    picture.rank += axes->channel < 0;
    picture.dim[channel] = output->dim[channel];
    if (!tu_shape_equal(&picture, output))
        return tu_space_unknown(0);
    if (space->layout[channel] == 'c')
        return *space;
    const tu_space rest = tu_space_reduced(space, 1U << channel);
    return tu_space_expanded(&rest, channel);
}

static bool tell_spaces(const tu_call *call, const tu_network *network, const tu_record *record,
                        tu_tensor *const *sources, tu_tensor *const *outputs)
{
    const tu_field *described = network->layout ? tu_described_field(record) : NULL;
    const tu_space space = tu_main_space(record);
    bool is_input = false;
    for (size_t i = 0; described && i < network->graph->sources.count; i++)
        is_input |= sources[i] == described->tensor;
    for (size_t i = 0; is_input && i < network->outputs.count; i++) {
        const tu_space own =
            space_of_output(&space, network->layout, described->tensor->shape, &outputs[i]->shape);
        if (!tu_tell_named_space(call, field_of(call->state, i), &own))
            return false;
    }
    return true;
}

static bool map(const tu_call *call, tu_record *record)
{
    const tnet *self = call->state;
    const tu_network *network = self->network;
    tu_graph_options how = {.is_timed = self->profile, .is_validating = tu_call_validates(call)};
    if (network->graph->draws)
        how.random = tu_call_random(call, record);
    tu_tensor **sources = tu_feed_record(self->feed, call, record);
    tu_tensor **outputs = sources ? tu_alloc(network->outputs.count, sizeof(tu_tensor *)) : NULL;
    if (!outputs)
        return false;
    tu_network laid_out = *network;
    tu_axes axes;
    if (!network->layout && take_own_layout(network, record, sources, &axes))
        laid_out.layout = &axes;
    if (!tu_network_run(&laid_out, sources, &how, outputs) ||
        !tell_spaces(call, &laid_out, record, sources, outputs))
        return false;
    for (size_t i = 0; i < network->outputs.count; i++) {
        if (!tu_record_set_result(record, field_of(self, i), outputs[i]))
            return false;
    }
    record->from.model = self->note;
    return true;
}

static bool print_info(const tu_call *call)
{
    const tnet *self = call->state;
    const bool *constants = tu_onnx_find_constants(self->network->file);
    const tu_text *text =
        constants ? tu_network_summary(self->network, constants, call->stage->common.verbose)
                  : NULL;
    return text && tu_output_text(tu_stage_output(call), text);
}

/* A parameter or NULL for each source. */
static tu_tensor **find_params(const tu_call *call)
{
    const tu_graph *graph = ((const tnet *)call->state)->network->graph;
    tu_tensor **params = tu_alloc(graph->sources.count, sizeof(tu_tensor *));
    for (size_t i = 0; params && i < graph->sources.count; i++)
        params[i] = tu_call_param(call, graph->sources.items[i].name);
    return params;
}

static bool save(const tu_call *call)
{
    const tnet *self = call->state;
    const tu_onnx_file *file = self->network->file;
    tu_tensor **params = find_params(call);
    tu_onnx_changes changes;
    if (!params || !tu_find_changes(self->network->graph, params, &changes) ||
        !tu_onnx_save(file, &changes, self->save, TU_ONNX_MOST_BYTES))
        return false;
    for (size_t i = 0; changes.has_new_head && i < file->metadata.count; i++) {
        if (tu_choice_index(TU_HEAD_METADATA, file->metadata.items[i].key) >= 0)
            tu_warn("a layer has another size now, so %s is left out of the metadata",
                    file->metadata.items[i].key);
    }
    return true;
}

static bool make_note(tu_stage *stage)
{
    tnet *self = stage->state;
    const tu_network *network = self->network;
    const tu_call call = tu_stage_call(stage);
    tu_tensor **params = find_params(&call);
    const tu_words fields = {tu_alloc(network->outputs.count, sizeof(char *)),
                             network->outputs.count};
    for (size_t i = 0; fields.items && i < fields.count; i++)
        fields.items[i] = field_of(self, i);
    return params && fields.items &&
           tu_make_model_note(network->file, &fields, tu_has_new_head(network->graph, params),
                              &self->note);
}

static bool log_profile(const tu_call *call)
{
    return tu_log_profile(((const tnet *)call->state)->network, call->stage->common.verbose);
}

/* Takes the fields off the values of --output. */
static bool split_outputs(tnet *self)
{
    self->fields = (tu_words){tu_alloc(self->outputs.count, sizeof(char *)), self->outputs.count};
    for (size_t i = 0; self->fields.items && i < self->outputs.count; i++) {
        const char *text = self->outputs.items[i];
        const char *equals = strchr(text, '=');
        if (!*text || equals == text || (equals && !equals[1]))
            return tu_fail_usage("--output: '%s' lacks a name", text);
        if (equals && !(self->fields.items[i] = tu_sprintf("%.*s", (int)(equals - text), text)))
            return false;
        self->outputs.items[i] = equals ? equals + 1 : text;
    }
    return self->fields.items;
}

static bool check_fields_differ(const tnet *self)
{
    for (size_t i = 0; i < self->fields.count; i++) {
        for (size_t k = 0; k < i; k++) {
            if (strcmp(field_of(self, i), field_of(self, k)) == 0)
                return tu_fail_usage("--output names the field %s twice", field_of(self, i));
        }
    }
    return true;
}

static bool take_layout(tnet *self)
{
    const tu_graph *graph = self->network->graph;
    if (!self->layout)
        return true;
    if (!tu_axes_parse(self->layout, "nc", &self->axes))
        return false;
    self->network->layout = &self->axes;
    for (size_t i = 0; i < graph->sources.count; i++) {
        const tu_demand *demand = &self->network->demands[i];
        if (demand->port && tu_layout_applies(&self->axes, demand))
            return true;
    }
    return tu_fail_usage("--layout %s goes with an input of %d axes, and the model has none",
                         self->layout, self->axes.spatial_count + 2);
}

/* For a call that is about the model itself. */
static bool read_no_records(tu_stage *stage, const char *option, tu_output_kind output,
                            bool (*finish)(const tu_call *))
{
    stage->reads_own_files = true;
    stage->hooks = (tu_hooks){.finish = finish, .output = output};
    return stage->files.count == 0 ||
           tu_fail_usage("%s reads no records, but was given '%s'", option, stage->files.items[0]);
}

static bool check_saves_only(const tu_stage *stage)
{
    if (tu_names_output(stage))
        return tu_fail_usage(
            "--save names its own file, and takes none of -o, --format and --stack");
    for (const tu_option *option = options; option->name; option++) {
        if (option->offset != AT(save) && tu_stage_has(stage, option->name))
            return tu_fail_usage("--save does not go with --%s", option->name);
    }
    return true;
}

static bool setup(tu_stage *stage)
{
    tnet *self = stage->state;
    if (self->save && !check_saves_only(stage))
        return false;
    self->network = split_outputs(self)
                        ? tu_network_open(self->model, &self->outputs, tu_operator_named)
                        : NULL;
    if (!self->network || !check_fields_differ(self) ||
        !tu_check_params_fit(stage, self->network->graph, &self->inputs))
        return false;
    if (self->save)
        return read_no_records(stage, "--save", TU_WRITES_ITSELF, save);
    if (self->info)
        return read_no_records(stage, "--info", TU_PRINTS_TEXT, print_info);
    if (!tu_network_prepare(self->network) ||
        (stage->outer && !tu_onnx_name_constants(self->network->file, &stage->constants)))
        return tu_fail_in("%s", self->model);
    stage->has_many_steps = true;
    if (self->profile) {
        stage->hooks.map_in_order = map;
        stage->hooks.finish = log_profile;
    }
    self->feed = take_layout(self) ? tu_feed_new(stage, self->network->graph, &self->inputs) : NULL;
    return self->feed && make_note(stage);
}

const tu_tool tu_tnet_tool = {
    .name = "tnet",
    .summary = "run an ONNX model",
    .arguments = arguments,
    .options = options,
    .examples = examples,
    .state_size = sizeof(tnet),
    .setup = setup,
    .hooks = {.map = map, .has_gradient = true},
};
