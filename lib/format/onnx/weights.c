/* An .onnx file, read as the record of its weights. */
#include <string.h>

#include "format/member.h"
#include "format/onnx/fields.h"
#include "format/onnx/tensor.h"
#include "format/reader.h"
#include "format/registry.h"
#include "syntax/protobuf.h"

/* It has no magic number, but starts with a small version, and goes on with a field of a model. */
static bool matches(tu_bytes head)
{
    enum { MOST_VERSION = 63 };
    if (head.size < 4 || head.data[0] != MODEL_IR_VERSION << 3 || head.data[1] > MOST_VERSION)
        return false;
    const int number = head.data[2] >> 3;
    const int type = head.data[2] & 7;
    return number > MODEL_IR_VERSION && number <= MODEL_OPSET &&
           (type == TU_PROTO_DELIMITED || type == TU_PROTO_VARINT);
}

static tu_record *read_weights(const tu_tensor *bytes, const char *path, const char *member)
{
    TU_SCOPE;
    const tu_onnx_file *file = bytes ? tu_onnx_parse(bytes, path) : NULL;
    tu_text *passed = file ? tu_text_new() : NULL;
    tu_record *record = passed ? tu_record_new() : NULL;
    for (size_t i = 0; record && i < file->graph.weights.count; i++) {
        tu_onnx_tensor *weight = &file->graph.weights.items[i];
        if (member && strcmp(weight->name, member) != 0)
            tu_pass_member(passed, weight->name);
        else if (!tu_record_add(record, weight->name, tu_onnx_load(weight)))
            return NULL;
    }
    return record && tu_keep_member(record, member, passed) ? tu_escape(record) : NULL;
}

static bool read_record(tu_reader *reader, tu_record **record)
{
    if (reader->records > 0)
        return true;
    *record = read_weights(tu_input_take_rest(reader->input), reader->path, reader->member);
    return *record;
}

const tu_format tu_onnx_format = {
    .names = "onnx",
    .matches = matches,
    .read = read_record,
    .finds_members = true,
};
