/* The target for one call of an ONNX operator. */
#include <math.h>

#include "core/element.h"
#include "core/tape.h"
#include "format/onnx/tensor.h"
#include "graph/graph.h"
#include "onnx/registry.h"
#include "op/cast.h"

/* A call of an operator is lines of words, in which each character is a number, so that mutations
 * keep it whole. A name that is unknown stands for any of those that there are.
 *
 *     Conv h1         the operator; its opset and how many outputs it has
 *     a0 1255 1A3     an input: type, as a for ONNX's first, and order; shape; values, repeated
 *     A2 3 1          a sequence of two of them
 *     -               an input that is left out
 *     =pads i1111     an attribute: i, f, s or t (with a type) and its values; or g, a graph, with
 *                     its number of inputs, and which of them each output is
 *
 * Digits and small letters count from 0 to 35, and A to I from -1 to -9; others are awkward. */
enum { MOST_WIRES = 12, MOST_ELEMENTS = 4096 };

static int64_t whole_number(char letter)
{
    static const int64_t awkward[] = {INT64_MAX, INT64_MIN, INT32_MAX, INT32_MIN,     1LL << 32,
                                      1LL << 31, 1LL << 40, 1LL << 62, INT64_MAX - 1, -INT64_MAX,
                                      255,       65536,     -100};
    if (letter >= '0' && letter <= '9')
        return letter - '0';
    if (letter >= 'a' && letter <= 'z')
        return letter - 'a' + 10;
    return letter >= 'A' && letter <= 'I' ? 'A' - 1 - letter
                                          : awkward[(unsigned char)letter % TU_COUNT(awkward)];
}

/* From J on, they are 0.5, 0.25 and so on. */
static double real_number(char letter)
{
    static const double awkward[] = {.5,       .25,       1e-5, 1.5,   -.5,   NAN,
                                     INFINITY, -INFINITY, 1e30, -1e30, 1e-40, -0.0};
    const size_t place = (size_t)(letter - 'J');
    return place < TU_COUNT(awkward) ? awkward[place] : (double)whole_number(letter);
}

static size_t number_below(char letter, size_t limit)
{
    return (size_t)((uint64_t)whole_number(letter) % limit);
}

static const char *word_at(const tu_words *words, size_t index)
{
    return index < words->count && *words->items[index] ? words->items[index] : "\0";
}

static int type_lettered(char letter)
{
    return 1 + (int)((unsigned)((letter | ' ') - 'a') % 26);
}

/* An empty tensor may have axes of any length. */
static tu_shape awkward_shape(const char *lengths)
{
    tu_shape shape = {0};
    double count = strchr(lengths, '0') ? 1e-13 : 1;
    for (; *lengths && shape.rank < TU_MAX_RANK; lengths++) {
        const int64_t length = whole_number(*lengths);
        const bool fits = length >= 0 && count * (double)length <= MOST_ELEMENTS;
        shape.dim[shape.rank++] = fits ? length : 1;
        count *= fits && length > 0 ? (double)length : 1;
    }
    return *lengths ? (tu_shape){0} : shape;
}

static tu_tensor *awkward_tensor(int type_number, const tu_shape *shape, const char *letters)
{
    const tu_onnx_type *type = tu_onnx_type_numbered(type_number);
    const bool is_real = tu_is_inexact(type->dtype);
    tu_tensor *x = type->dtype == TU_TEXT ? tu_tensor_new_text(1, shape)
                                          : tu_tensor_new(is_real ? TU_F64 : TU_I64, shape);
    const size_t period = (size_t)tu_max(1, (int64_t)strlen(letters));
    for (size_t i = 0; x && i < (size_t)x->count; i++) {
        const char letter = letters[i % period];
        if (x->dtype == TU_TEXT)
            ((char *)x->data)[i] = letter;
        else if (is_real)
            ((double *)x->data)[i] = type->narrow_bits ? 1 + (letter & 1) : real_number(letter);
        else
            ((int64_t *)x->data)[i] = type->narrow_bits ? letter & 1 : whole_number(letter);
    }
    if (!x || x->dtype == TU_TEXT)
        return x;
    return tu_cast(x, &(tu_cast_options){.to = type->dtype, .misfit = TU_MISFIT_SATURATES});
}

/* It lies with two axes exchanged, or with its channels last. */
static tu_wire lying_otherwise(tu_tensor *x, size_t choice)
{
    const tu_wire plain = tu_wire_of(x);
    if (!x || x->shape.rank < 2 || choice == 0)
        return plain;
    if (choice == 1)
        return tu_wire_from_channels_last(tu_wire_channels_last(&plain));
    const size_t rank = (size_t)x->shape.rank;
    int order[TU_MAX_RANK];
    for (int axis = 0; axis < x->shape.rank; axis++)
        order[axis] = axis;
    order[choice % rank] = (int)(choice / rank % rank);
    order[choice / rank % rank] = (int)(choice % rank);
    const tu_wire stored = tu_wire_of(tu_wire_in_order(&plain, order));
    return stored.tensor ? tu_wire_transposed(&stored, order) : stored;
}

typedef struct {
    tu_onnx_file file;
    tu_onnx_node node;
    const char *input_names[MOST_WIRES];
    tu_onnx_attribute attributes[MOST_WIRES];
    tu_onnx_port ports[2 * MOST_WIRES];
    tu_wire sources[MOST_WIRES];
} awkward_call;

static const char *wire_names[2 * MOST_WIRES] = {"a", "b", "c", "d", "e", "f", "g", "h",
                                                 "i", "j", "k", "l", "m", "n", "o", "p",
                                                 "q", "r", "s", "t", "u", "v", "w", "x"};

static bool add_awkward_input(awkward_call *call, const tu_words *words)
{
    const char *kind = word_at(words, 0);
    const size_t index = call->file.graph.inputs.count;
    call->input_names[call->node.inputs.count++] = *kind == '-' ? "" : wire_names[index];
    if (*kind == '-')
        return true;
    const int type = type_lettered(*kind);
    const tu_shape shape = awkward_shape(word_at(words, 1));
    tu_tensor *x = awkward_tensor(type, &shape, word_at(words, 2));
    tu_wire *wire = &call->sources[call->file.graph.inputs.count++];
    if (*kind < 'A' || *kind > 'Z') {
        *wire = lying_otherwise(x, number_below(kind[1], 36));
        wire->narrow_type = tu_onnx_type_numbered(type)->narrow_bits ? type : 0;
        return wire->tensor;
    }
    wire->sequence = tu_sequence_new();
    for (size_t i = 0; wire->sequence && i < number_below(kind[1], 4); i++) {
        if (!tu_sequence_append(wire->sequence, x))
            return false;
    }
    return wire->sequence;
}

/* An output that is none of its inputs is the call's first input. */
static tu_onnx_graph *passing_graph(awkward_call *call, const char *letters)
{
    const size_t inputs = number_below(*letters, MOST_WIRES);
    const size_t outputs = *letters ? strlen(letters + 1) : 0;
    tu_onnx_graph *graph = tu_alloc(1, sizeof *graph);
    tu_onnx_port *ports = tu_alloc(inputs + outputs, sizeof *ports);
    if (!graph || !ports)
        return NULL;
    for (size_t i = 0; i < inputs + outputs; i++) {
        const size_t input = i < inputs ? i : number_below(letters[1 + i - inputs], inputs + 1);
        ports[i].name = call->ports[input < inputs ? MOST_WIRES + input : 0].name;
    }
    *graph = (tu_onnx_graph){.inputs = {ports, inputs}, .outputs = {ports + inputs, outputs}};
    return graph;
}

static tu_onnx_tensor *loaded_tensor(const char *letters)
{
    const char *values = *letters ? letters + 1 : letters;
    tu_onnx_tensor *tensor = tu_alloc(1, sizeof *tensor);
    if (!tensor)
        return NULL;
    *tensor = (tu_onnx_tensor){"", type_lettered(*letters), *TU_SHAPE((int64_t)strlen(values))};
    tensor->loaded = awkward_tensor(tensor->type, &tensor->shape, values);
    return tensor->loaded ? tensor : NULL;
}

static bool set_awkward_value(awkward_call *call, tu_onnx_attribute *attribute, const char *word)
{
    const size_t count = strlen(word + 1);
    int64_t *ints = tu_alloc(count, sizeof *ints);
    float *floats = tu_alloc(count, sizeof *floats);
    for (size_t i = 0; ints && floats && i < count; i++) {
        ints[i] = whole_number(word[1 + i]);
        floats[i] = (float)real_number(word[1 + i]);
    }
    attribute->ints.items = ints;
    attribute->floats.items = floats;
    switch (*word) {
    case 's':
        return tu_split(word + 1, ';', &attribute->strings);
    case 't':
        return (attribute->tensor = loaded_tensor(word + 1));
    case 'g':
        return (attribute->graph = passing_graph(call, word + 1));
    default:
        *(*word == 'f' ? &attribute->floats.count : &attribute->ints.count) = count;
        return ints && floats;
    }
}

static bool add_awkward_attribute(awkward_call *call, const tu_operator *op, const tu_words *words)
{
    tu_words names;
    const char *name = words->items[0] + 1;
    if (!op->attributes || !tu_split(op->attributes, '|', &names))
        return !op->attributes;
    if (!tu_words_have(&names, name))
        name = names.items[tu_hash_string(0, name) % names.count];
    tu_onnx_attribute *attribute = &call->attributes[call->node.attributes.count++];
    *attribute = (tu_onnx_attribute){name, ""};
    return set_awkward_value(call, attribute, word_at(words, 1));
}

static const tu_operator *operator_for(const char *name)
{
    static const tu_operator *const families[] = {
#define TU_OPERATORS(family) tu_##family##_operators,
#include "onnx/families.def"
#undef TU_OPERATORS
    };
    const tu_operator *named = tu_operator_named(name);
    const uint64_t hash = tu_hash_string(0, name);
    const tu_operator *family = families[hash % TU_COUNT(families)];
    size_t count = 1;
    while (family[count].name)
        count++;
    return named ? named : &family[(hash >> 32) % count];
}

static bool read_call(awkward_call *call, const tu_words *lines)
{
    tu_words words;
    if (!tu_split(lines->items[0], ' ', &words))
        return false;
    const tu_operator *op = operator_for(words.items[0]);
    const char *counts = word_at(&words, 1);
    const size_t outputs = 1 + (number_below(counts[1], MOST_WIRES) + MOST_WIRES - 1) % MOST_WIRES;
    for (size_t i = 0; i < TU_COUNT(call->ports); i++)
        call->ports[i].name = wire_names[i];
    call->node = (tu_onnx_node){"y",
                                op->name,
                                "",
                                "",
                                {call->input_names, 0},
                                {wire_names + MOST_WIRES, outputs},
                                {call->attributes, 0}};
    call->file.opset = (int64_t)number_below(counts[0], TU_NEWEST_OPSET + 1);
    call->file.graph =
        (tu_onnx_graph){{&call->node, 1}, {call->ports, 0}, {call->ports + MOST_WIRES, outputs}};
    if (getenv("FUZZ_SHOW"))
        fprintf(stderr, "%s\n", op->name);
    for (size_t i = 1; i < lines->count; i++) {
        const bool is_attribute = lines->items[i][0] == '=';
        if (!lines->items[i][0] ||
            (is_attribute ? call->node.attributes.count : call->node.inputs.count) == MOST_WIRES)
            continue;
        if (!tu_split(lines->items[i], ' ', &words) ||
            !(is_attribute ? add_awkward_attribute(call, op, &words)
                           : add_awkward_input(call, &words)))
            return false;
    }
    return true;
}

/* A body may rightly run for as long as it is told to. */
static bool may_run_long(const awkward_call *call)
{
    enum { MOST_ROUNDS = 1000 };
    const tu_tensor *first = call->sources[0].tensor;
    if (strcmp(call->node.type, "Loop") == 0 && call->node.inputs.count > 0)
        return !*call->input_names[0] || !first ||
               (first->count == 1 && first->dtype != TU_TEXT && tu_real_at(first, 0) > MOST_ROUNDS);
    for (size_t i = 0; strcmp(call->node.type, "Scan") == 0 && i < MOST_WIRES; i++) {
        const tu_tensor *x = call->sources[i].tensor;
        for (int axis = 0; x && axis < x->shape.rank; axis++) {
            if (x->shape.dim[axis] > MOST_ROUNDS)
                return true;
        }
    }
    return false;
}

static void use_wire(const tu_wire *wire)
{
    use_tensor(wire->tensor ? tu_wire_plain(wire) : NULL);
    for (size_t i = 0; wire->sequence && i < wire->sequence->tensors.count; i++)
        use_tensor(wire->sequence->tensors.items[i]);
}

static void differentiate(const tu_graph *graph, const tu_wire *untracked, size_t output)
{
    TU_SCOPE;
    tu_wire sources[MOST_WIRES];
    tu_wire outputs[MOST_WIRES];
    tu_tensor *variables[MOST_WIRES];
    tu_tensor *gradients[MOST_WIRES];
    size_t count = 0;
    for (size_t i = 0; i < graph->sources.count; i++) {
        sources[i] = untracked[i];
        if (sources[i].tensor && tu_is_float(sources[i].tensor->dtype))
            sources[i].tensor = variables[count++] = tu_tape_variable(sources[i].tensor);
    }
    if (count == 0 || !tu_graph_run(graph, sources, &(tu_graph_options){0}, outputs))
        return;
    const tu_tensor *y = outputs[output].tensor;
    tu_tensor *dy = tu_tensor_zeros(tu_compute_dtype(y->dtype), &y->shape);
    if (!dy || !tu_tape_gradients(y, dy, variables, count, gradients))
        return;
    for (size_t i = 0; i < count; i++) {
        require(tu_shape_equal(&gradients[i]->shape, &variables[i]->shape) &&
                    gradients[i]->dtype == tu_compute_dtype(variables[i]->dtype),
                "a gradient has its variable's shape and type");
        use_tensor(gradients[i]);
    }
}

static bool parse_operator(const fuzz_target *target, const tu_tensor *input)
{
    (void)target;
    awkward_call *call = tu_alloc(1, sizeof *call);
    const char *text = as_string(input);
    tu_words lines;
    if (!call || !text || !tu_split(text, '\n', &lines) || !read_call(call, &lines))
        return false;
    if (may_run_long(call))
        return tu_fail("it may run for long");
    tu_graph *graph = tu_graph_build(&call->file, &(tu_words){0}, tu_operator_named);
    tu_wire outputs[MOST_WIRES];
    if (!graph || !tu_graph_schedule(graph) || !tu_graph_prepare(graph) ||
        !tu_graph_run(graph, call->sources, &(tu_graph_options){0}, outputs))
        return false;
    for (size_t i = 0; i < graph->outputs.count; i++) {
        use_wire(&outputs[i]);
        if (outputs[i].tensor && tu_is_float(outputs[i].tensor->dtype))
            differentiate(graph, call->sources, i);
    }
    return true;
}
