#include "format/onnx/rewrite.h"

#include <string.h>

#include "core/element.h"
#include "format/onnx/fields.h"
#include "format/onnx/tensor.h"
#include "syntax/protobuf.h"

enum { LEAST_BLOCK = 256, ALIGNMENT = 64, PAGE = 4096, MOST_DEPTH = 4 * TU_ONNX_MOST_NESTING };

/* The messages that lead to tensors and to declared shapes. */
typedef enum {
    OTHER,
    MODEL,
    TRAINING,
    FUNCTION,
    MAIN_GRAPH,
    BODY,
    NODE,
    ATTRIBUTE,
    SPARSE,
    TENSOR,
    WEIGHT,
    SPARSE_WEIGHT,
    INPUT,
    OUTPUT,
    BODY_PORT,
    VALUE_INFO,
    METADATA,
} message_kind;

static const message_kind inner_kinds[][MODEL_FUNCTION + 1] = {
    [MODEL] = {[MODEL_GRAPH] = MAIN_GRAPH,
               [MODEL_TRAINING] = TRAINING,
               [MODEL_METADATA] = METADATA,
               [MODEL_FUNCTION] = FUNCTION},
    [TRAINING] = {[TRAINING_START] = BODY, [TRAINING_STEP] = BODY},
    [FUNCTION] = {[FUNCTION_NODE] = NODE,
                  [FUNCTION_DEFAULT] = ATTRIBUTE,
                  [FUNCTION_VALUE_INFO] = VALUE_INFO},
    [MAIN_GRAPH] = {[GRAPH_NODE] = NODE,
                    [GRAPH_WEIGHT] = WEIGHT,
                    [GRAPH_INPUT] = INPUT,
                    [GRAPH_OUTPUT] = OUTPUT,
                    [GRAPH_VALUE_INFO] = VALUE_INFO,
                    [GRAPH_SPARSE_WEIGHT] = SPARSE_WEIGHT},
    [BODY] = {[GRAPH_NODE] = NODE,
              [GRAPH_WEIGHT] = TENSOR,
              [GRAPH_INPUT] = BODY_PORT,
              [GRAPH_OUTPUT] = BODY_PORT,
              [GRAPH_VALUE_INFO] = VALUE_INFO,
              [GRAPH_SPARSE_WEIGHT] = SPARSE},
    [NODE] = {[NODE_ATTRIBUTE] = ATTRIBUTE},
    [ATTRIBUTE] = {[ATTRIBUTE_TENSOR] = TENSOR,
                   [ATTRIBUTE_GRAPH] = BODY,
                   [ATTRIBUTE_TENSORS] = TENSOR,
                   [ATTRIBUTE_GRAPHS] = BODY,
                   [ATTRIBUTE_SPARSE] = SPARSE,
                   [ATTRIBUTE_SPARSES] = SPARSE},
    [SPARSE] = {[SPARSE_VALUES] = TENSOR, [SPARSE_INDICES] = TENSOR},
};

typedef struct {
    const tu_onnx_file *file;
    const tu_onnx_changes *changes;
    const char *data_name;
    tu_onnx_draft *model;
    tu_onnx_draft *data;
    tu_text *out; /* The model's frame. */
    size_t edits;
    int depth;
} writer;

/* A message whose length is filled in when it ends. */
typedef struct {
    size_t place;
    size_t size_before;
} opening;

static opening open_message(writer *w, uint64_t number)
{
    const size_t place = tu_proto_open_unsized(w->out, number);
    return (opening){place, tu_onnx_draft_size(w->model)};
}

static bool close_message(writer *w, opening start)
{
    w->edits++;
    tu_proto_set_size(w->out, start.place, tu_onnx_draft_size(w->model) - start.size_before);
    return tu_text_string(w->out);
}

static bool add_block(tu_onnx_draft *draft, const tu_tensor *tensor)
{
    draft->block_bytes += tu_tensor_size(tensor);
    return tu_array_push(&draft->blocks, (tu_onnx_block){draft->frame->length, tensor});
}

static size_t gap_after(size_t size, size_t alignment)
{
    return (alignment - size % alignment) % alignment;
}

static bool add_entry(writer *w, const char *key, const char *value)
{
    if (!value)
        return false;
    const opening entry = open_message(w, TENSOR_EXTERNAL);
    tu_proto_add_bytes(w->out, ENTRY_KEY, key, strlen(key));
    tu_proto_add_bytes(w->out, ENTRY_VALUE, value, strlen(value));
    return close_message(w, entry);
}

static bool add_external(writer *w, const tu_tensor *raw)
{
    static const char zeros[PAGE];
    tu_text_add(w->data->frame, zeros, gap_after(tu_onnx_draft_size(w->data), PAGE));
    tu_proto_add_integer(w->out, TENSOR_LOCATION, 1);
    return tu_text_string(w->data->frame) && add_entry(w, "location", w->data_name) &&
           add_entry(w, "offset", tu_sprintf("%zu", tu_onnx_draft_size(w->data))) &&
           add_entry(w, "length", tu_sprintf("%zu", tu_tensor_size(raw))) &&
           add_block(w->data, raw);
}

/* The type is stated as often as it takes to align the data. */
static bool add_raw(writer *w, int type, const tu_tensor *raw)
{
    const size_t size = tu_tensor_size(raw);
    tu_proto_add_integer(w->out, TENSOR_TYPE, type);
    if (w->data_name && size >= PAGE)
        return add_external(w, raw);
    const size_t start =
        tu_onnx_draft_size(w->model) + tu_proto_field_size(TENSOR_RAW, size) - size;
    const size_t gap = size < LEAST_BLOCK ? 0 : gap_after(start, ALIGNMENT);
    tu_proto_pad(w->out, TENSOR_TYPE, (uint8_t)type, gap == 1 ? gap + ALIGNMENT : gap);
    tu_proto_open_field(w->out, TENSOR_RAW, size);
    return add_block(w->model, raw);
}

static bool add_values(writer *w, int type, tu_tensor *values)
{
    for (int axis = 0; axis < values->shape.rank; axis++)
        tu_proto_add_integer(w->out, TENSOR_LENGTHS, values->shape.dim[axis]);
    if (values->dtype != TU_TEXT) {
        const tu_tensor *raw = tu_onnx_encode(values, type);
        return raw && add_raw(w, type, raw);
    }
    tu_proto_add_integer(w->out, TENSOR_TYPE, type);
    for (int64_t i = 0; i < values->count; i++) {
        const tu_bytes text = tu_text_at(values, i);
        tu_proto_add_bytes(w->out, TENSOR_STRINGS, text.data, text.size);
    }
    return true;
}

/* Copies a checked message but for a set of fields, which has bit i for field i. */
static void copy_except(writer *w, tu_bytes message, uint64_t left_out)
{
    for (tu_proto_field field; message.size > 0 && tu_proto_take(&message, &field);) {
        if (field.number >= 64 || !(left_out >> field.number & 1))
            tu_text_add(w->out, field.whole.data, field.whole.size);
    }
}

enum {
    DATA_FIELDS = 1 << TENSOR_TYPE | 1 << TENSOR_FLOATS | 1 << TENSOR_INT32S | 1 << TENSOR_STRINGS |
                  1 << TENSOR_INT64S | 1 << TENSOR_RAW | 1 << TENSOR_DOUBLES | 1 << TENSOR_UINT64S |
                  1 << TENSOR_EXTERNAL | 1 << TENSOR_LOCATION
};

static bool keep_field(writer *w, const tu_proto_field *field)
{
    tu_text_add(w->out, field->whole.data, field->whole.size);
    return true;
}

static bool rewrite_tensor(writer *w, const tu_proto_field *field)
{
    tu_onnx_tensor tensor;
    if (!tu_onnx_describe(field->value, false, w->file->store, &tensor))
        return false;
    if (!tu_onnx_is_external(&tensor) &&
        tu_proto_bytes(field->value, TENSOR_RAW).size < LEAST_BLOCK)
        return keep_field(w, field);
    const tu_tensor *raw = tu_onnx_raw_data(&tensor);
    const opening start = open_message(w, field->number);
    copy_except(w, field->value, DATA_FIELDS);
    return raw && add_raw(w, tensor.type, raw) && close_message(w, start);
}

static tu_tensor *new_weight(const writer *w, tu_bytes message, uint64_t name_field)
{
    TU_SCOPE;
    const char *name = tu_proto_string(message, name_field);
    return name ? tu_record_get(w->changes->weights, name) : NULL;
}

static bool replace_weight(writer *w, tu_bytes message, tu_tensor *values)
{
    const opening start = open_message(w, GRAPH_WEIGHT);
    copy_except(w, message, DATA_FIELDS | 1 << TENSOR_LENGTHS);
    return (add_values(w, tu_onnx_type_in(message, TENSOR_TYPE), values) ||
            tu_fail_in("the parameter %.200s", tu_proto_string(message, TENSOR_NAME))) &&
           close_message(w, start);
}

static bool add_lengths(writer *w, const tu_shape *shape)
{
    const opening start = open_message(w, TYPE_SHAPE);
    for (int i = 0; i < shape->rank; i++) {
        const opening axis = open_message(w, SHAPE_AXIS);
        tu_proto_add_integer(w->out, AXIS_LENGTH, shape->dim[i]);
        close_message(w, axis);
    }
    return close_message(w, start);
}

/* The first axis keeps its name, which tells that it is the batch. */
static bool add_open_lengths(writer *w, tu_bytes shape)
{
    const opening start = open_message(w, TYPE_SHAPE);
    uint64_t left_out = 1 << AXIS_LENGTH;
    for (tu_bytes old; tu_proto_next(&shape, SHAPE_AXIS, &old); left_out |= 1 << AXIS_SYMBOL) {
        const opening axis = open_message(w, SHAPE_AXIS);
        copy_except(w, old, left_out);
        close_message(w, axis);
    }
    return close_message(w, start);
}

static bool descend(writer *w)
{
    return ++w->depth <= MOST_DEPTH ||
           tu_fail("its parts are nested more than %d deep", MOST_DEPTH);
}

static bool rewrite_type(writer *w, tu_bytes type, message_kind port, const tu_tensor *values);

/* For a sequence or an optional. */
static bool rewrite_element_type(writer *w, tu_bytes type)
{
    const uint64_t own = tu_proto_bytes(type, TYPE_OPTIONAL).data ? TYPE_OPTIONAL : TYPE_SEQUENCE;
    const tu_bytes element = tu_proto_bytes(tu_proto_bytes(type, own), TYPE_ELEMENT);
    copy_except(w, type, element.data ? 1U << own : 0);
    if (!element.data)
        return true;
    const opening outer = open_message(w, own);
    const opening inner = open_message(w, TYPE_ELEMENT);
    if (!descend(w) || !rewrite_type(w, element, BODY_PORT, NULL))
        return false;
    w->depth--;
    return close_message(w, inner) && close_message(w, outer);
}

/* A port gets the shape of `values`. Without those, an output of the model keeps only its rank,
 * as ONNX demands one, and any other port not even that. */
static bool rewrite_type(writer *w, tu_bytes type, message_kind port, const tu_tensor *values)
{
    const uint64_t own = tu_proto_bytes(type, TYPE_SPARSE).data ? TYPE_SPARSE : TYPE_TENSOR;
    const tu_bytes tensor = tu_proto_bytes(type, own);
    const tu_bytes shape = tu_proto_bytes(tensor, TYPE_SHAPE);
    if (!tensor.data)
        return rewrite_element_type(w, type);
    copy_except(w, type, 1U << own);
    const opening start = open_message(w, values ? TYPE_TENSOR : own);
    copy_except(w, tensor, 1 << TYPE_SHAPE);
    return (values ? add_lengths(w, &values->shape)
                   : port != OUTPUT || !shape.data || add_open_lengths(w, shape)) &&
           close_message(w, start);
}

static bool rewrite_port(writer *w, const tu_proto_field *field, message_kind port)
{
    const tu_tensor *values = port == BODY_PORT ? NULL : new_weight(w, field->value, PORT_NAME);
    const tu_bytes type = tu_proto_bytes(field->value, PORT_TYPE);
    if (!type.data || !w->changes->moves_shapes || (port == INPUT && !values))
        return keep_field(w, field);
    const opening start = open_message(w, field->number);
    copy_except(w, field->value, 1 << PORT_TYPE);
    const opening inner = open_message(w, PORT_TYPE);
    return rewrite_type(w, type, port, values) && close_message(w, inner) &&
           close_message(w, start);
}

static bool rewrite_fields(writer *w, tu_bytes message, message_kind kind);

/* One in which nothing changes keeps its very bytes. */
static bool rewrite_message(writer *w, const tu_proto_field *field, message_kind kind)
{
    const size_t length = w->out->length;
    const size_t edits = w->edits;
    const opening start = open_message(w, field->number);
    if (!descend(w) || !rewrite_fields(w, field->value, kind))
        return false;
    w->depth--;
    if (w->edits > edits)
        return close_message(w, start);
    w->out->length = length;
    return keep_field(w, field);
}

static bool rewrite_weight(writer *w, const tu_proto_field *field, bool is_sparse)
{
    const tu_bytes dense = is_sparse ? tu_proto_bytes(field->value, SPARSE_VALUES) : field->value;
    tu_tensor *values = new_weight(w, dense, TENSOR_NAME);
    if (values)
        return replace_weight(w, dense, values);
    return is_sparse ? rewrite_message(w, field, SPARSE) : rewrite_tensor(w, field);
}

static bool is_stale(const writer *w, tu_bytes property)
{
    const char *key = w->changes->has_new_head ? tu_proto_string(property, ENTRY_KEY) : NULL;
    return key && tu_choice_index(TU_HEAD_METADATA, key) >= 0;
}

static bool rewrite_field(writer *w, const tu_proto_field *field, message_kind kind)
{
    if (kind != OTHER && !tu_proto_check(field->value))
        return false;
    switch (kind) {
    case OTHER:
        return keep_field(w, field);
    case TENSOR:
        return rewrite_tensor(w, field);
    case WEIGHT:
    case SPARSE_WEIGHT:
        return rewrite_weight(w, field, kind == SPARSE_WEIGHT);
    case INPUT:
    case OUTPUT:
    case BODY_PORT:
        return rewrite_port(w, field, kind);
    case VALUE_INFO:
        w->edits += w->changes->moves_shapes;
        return w->changes->moves_shapes || keep_field(w, field);
    case METADATA:
        return is_stale(w, field->value) || keep_field(w, field);
    default:
        return rewrite_message(w, field, kind);
    }
}

static bool rewrite_fields(writer *w, tu_bytes message, message_kind kind)
{
    for (tu_proto_field field; message.size > 0;) {
        if (!tu_proto_take(&message, &field))
            return false;
        const bool may_lead_on =
            field.type == TU_PROTO_DELIMITED && field.number < TU_COUNT(inner_kinds[kind]);
        if (!rewrite_field(w, &field, may_lead_on ? inner_kinds[kind][field.number] : OTHER))
            return false;
    }
    return true;
}

static bool start_draft(tu_onnx_draft *draft)
{
    draft->frame = tu_text_new();
    return draft->frame && tu_array_scoped(&draft->blocks);
}

const tu_onnx_drafts *tu_onnx_rewrite(const tu_onnx_file *file, const tu_onnx_changes *changes,
                                      const char *data_name)
{
    tu_onnx_drafts *drafts = tu_alloc(1, sizeof *drafts);
    if (!drafts || !start_draft(&drafts->model) || !start_draft(&drafts->data))
        return NULL;
    writer w = {file, changes, data_name, &drafts->model, &drafts->data, drafts->model.frame};
    return rewrite_fields(&w, file->message, MODEL) && tu_text_string(w.out) ? drafts : NULL;
}
