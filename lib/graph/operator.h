/* An operator is one row in a table (onnx/registry.h), and a function over the operations of op/.
 * Those record on the tape, so the same function both runs and trains.
 *
 * A model is an untrusted file. The graph checks only how many inputs a node has and the names of
 * its attributes: the function must check all types, shapes, axes and lengths that it relies on. */
#ifndef TU_GRAPH_OPERATOR_H
#define TU_GRAPH_OPERATOR_H

#include "core/random.h"
#include "format/onnx/file.h"
#include "graph/wire.h"

typedef struct tu_graph_node tu_graph_node;

/* So many inputs and outputs can always be looked at; those that the node lacks are absent. */
enum { TU_USUAL_WIRES = 10, TU_ANY_COUNT = TU_ONNX_MOST_PARTS };

typedef struct {
    const tu_graph_node *node;
    const tu_onnx_attributes *attributes;
    int64_t opset;
    int variant;
    void *state;
    size_t input_count;
    const tu_wire *inputs;
    tu_tensor **in; /* The inputs in the model's order, or NULL; not with TU_TAKES_WIRES. */
    size_t output_count;
    tu_wire *outputs;
    tu_random random; /* With TU_DRAWS_NUMBERS, or for bodies. */
    bool is_validating;
    int64_t *steps_left; /* For bodies. */
} tu_node_call;

typedef enum {
    /* It reads `inputs`, as they lie. Those that it needs are tensors. */
    TU_TAKES_WIRES = 1,
    /* Any of them may also be a sequence, or an empty optional. */
    TU_TAKES_ANYTHING = 2 | TU_TAKES_WIRES,
    /* They may be terms, and so may its first output: neighbours that do both take one pass over
     * memory. It must open no scope around them. */
    TU_TAKES_TERMS = 4 | TU_TAKES_WIRES,
    TU_GIVES_TERM = 128,
    TU_FUSES = TU_TAKES_TERMS | TU_GIVES_TERM,
    /* It minds a wire's `narrow_type`. */
    TU_TAKES_NARROW = 8,
    /* It needs only the shape of its one input. */
    TU_READS_SHAPE = 16 | TU_TAKES_WIRES,
    /* The lengths of its outputs depend on its inputs' values, as a count of detections does. */
    TU_IS_RAGGED = 32,
    TU_DRAWS_NUMBERS = 64,
    /* It copies its input 1 into a form of its own, so that may be unaligned (core/unaligned.h). */
    TU_PACKS_WEIGHTS = 256 | TU_TAKES_WIRES,
} tu_operator_trait;

typedef struct {
    const char *name; /* As "com.microsoft.Name", outside ONNX's own domain. */

    /* Sets each output that tu_wants. It runs on any thread, and must not change its inputs. */
    bool (*run)(tu_node_call *call);

    int least_inputs; /* These are present. */
    int most_inputs;
    const char *attributes; /* All that it minds, as "axis|mode"; any other is refused. Or NULL. */
    unsigned traits;
    int variant; /* For a function that serves several operators. */

    /* May be NULL. Runs once, on a call without inputs, and may set the state. What it creates
     * lasts as long as the graph. */
    bool (*prepare)(tu_node_call *call);

    const char *formula; /* For a function that serves several (op/array/notation.h). */
} tu_operator;

/* Whether anything reads the output. */
bool tu_wants(const tu_node_call *call, size_t output);

/* Whether the input depends only on weights and shapes, and so is likely the same next time. */
bool tu_is_steady_input(const tu_node_call *call, size_t input);

/* Each sets an output. An absent one fails with the earlier error. */
bool tu_give(tu_node_call *call, size_t output, tu_tensor *tensor);
bool tu_give_wire(tu_node_call *call, size_t output, tu_wire wire);

/* Attributes. The first gives NULL if the node has none of that name. */
const tu_onnx_attribute *tu_attribute(const tu_node_call *call, const char *name);
int64_t tu_int_attribute(const tu_node_call *call, const char *name, int64_t fallback);
double tu_real_attribute(const tu_node_call *call, const char *name, double fallback);
const char *tu_text_attribute(const tu_node_call *call, const char *name, const char *fallback);

/* The position of its value in a list such as "a|b|c", whose first is the default. Any other value
 * is an error. */
bool tu_choice_attribute(const tu_node_call *call, const char *name, const char *choices,
                         int *choice);

/* The attribute as an axis of the shape, which may count from the end. */
bool tu_axis_attribute(const tu_node_call *call, const char *name, int64_t fallback,
                       const tu_shape *shape, int *axis);

/* The attribute as one of our types; if there is none, `dtype` stays as it is. */
bool tu_dtype_attribute(const tu_node_call *call, const char *name, tu_dtype *dtype);

/* A short list of whole numbers, such as axes or pads. */
typedef struct {
    bool is_given;
    int count;
    int64_t items[2 * TU_MAX_RANK];
} tu_int_list;

/* From the input, else from the attribute, as many have moved from there to there. Either may be
 * left out, by TU_NO_INPUT or NULL. */
enum { TU_NO_INPUT = -1 };
bool tu_int_list_of(const tu_node_call *call, int input, const char *attribute, tu_int_list *list);

/* The one number of an input. If that is absent, the value stays as it is. */
bool tu_int_input(const tu_node_call *call, int input, int64_t *value);
bool tu_real_input(const tu_node_call *call, int input, double *value);

/* The set of these axes of the shape, with bit i for axis i. Fails for one that is named twice. */
bool tu_axis_set(const tu_int_list *axes, const tu_shape *shape, unsigned *set);

/* The list as a shape. Fails unless a tensor can have that. */
bool tu_shape_from_list(const tu_int_list *list, tu_shape *shape);

/* Fail unless the input, if it is there, has a float type, or a rank between these. */
bool tu_need_floats(const tu_node_call *call, int input);
bool tu_need_rank(const tu_node_call *call, int input, int least, int most);

/* Fails unless two inputs, if both are there, have one type. */
bool tu_need_same_type(const tu_node_call *call, int first, int second);

/* Converts as ONNX's arithmetic does, in which integers wrap around. Gives NULL for NULL. */
tu_tensor *tu_wrapped(tu_tensor *x, tu_dtype dtype);

/* A graph that an attribute holds; NULL and an error if there is none. */
typedef struct tu_graph tu_graph;
const tu_graph *tu_body(const tu_node_call *call, const char *attribute);
const tu_onnx_graph *tu_body_as_written(const tu_graph *body);

/* Fails unless it can be run on so many inputs, and gives as many outputs. */
bool tu_body_fits(const tu_node_call *call, const char *attribute, size_t inputs, size_t outputs);

/* What all bodies together may do in one run of a model, so that every loop ends; tnet(1) states
 * it. A round is a step, and so is each node in it, with more for what is slow to copy
 * and for what is stacked. */
enum {
    TU_MOST_STEPS = 4000000,
    TU_BYTES_PER_STEP = 32 << 10,
    TU_ITEMS_PER_STEP = 128,
    TU_STACKED_BYTES_PER_STEP = 512,
};
bool tu_take_steps(const tu_node_call *call, int64_t steps);

/* Runs it on as many inputs as it has; an absent one has its default. The scope owns the outputs.
 * Draws go by the round. */
bool tu_run_body(const tu_node_call *call, const tu_graph *body, int64_t round,
                 const tu_wire *inputs, tu_wire *outputs);

#endif
