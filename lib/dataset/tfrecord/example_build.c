#include <string.h>

#include "dataset/tfrecord/example.h"
#include "io/binary.h"
#include "syntax/protobuf.h"

/* Every field here has a length, and a number below 16. */
static size_t field_size(size_t contents)
{
    return tu_proto_field_size(1, contents);
}

/* Everything up to the contents of the feature's list. */
static void open_feature(tu_text *out, const char *name, tu_feature_kind kind, size_t list_size)
{
    const size_t name_size = strlen(name);
    tu_proto_open_field(out, 1, field_size(name_size) + field_size(field_size(list_size)));
    tu_proto_open_field(out, 1, name_size);
    tu_text_add(out, name, name_size);
    tu_proto_open_field(out, 2, field_size(list_size));
    tu_proto_open_field(out, kind, list_size);
}

static void open_packed(tu_text *out, const char *name, tu_feature_kind kind, size_t size)
{
    open_feature(out, name, kind, size ? field_size(size) : 0);
    if (size > 0)
        tu_proto_open_field(out, 1, size);
}

void tu_example_add_floats(tu_text *features, const char *name, const float *values, size_t count)
{
    open_packed(features, name, TU_FEATURE_FLOATS, count * sizeof *values);
    tu_text_add(features, values, count * sizeof *values);
}

void tu_example_add_ints(tu_text *features, const char *name, const int64_t *values, size_t count)
{
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += tu_proto_varint_size((uint64_t)values[i]);
    open_packed(features, name, TU_FEATURE_INTS, size);
    for (size_t i = 0; i < count; i++)
        tu_proto_add_varint(features, (uint64_t)values[i]);
}

void tu_example_add_strings(tu_text *features, const char *name, const tu_bytes *values,
                            size_t count)
{
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += field_size(values[i].size);
    open_feature(features, name, TU_FEATURE_BYTES, size);
    for (size_t i = 0; i < count; i++) {
        tu_proto_open_field(features, 1, values[i].size);
        tu_text_add(features, values[i].data, values[i].size);
    }
}

static void add_checksum(tu_text *frame, size_t from)
{
    if (frame->failed)
        return;
    const tu_bytes covered = {(const unsigned char *)frame->data + from, frame->length - from};
    tu_add_number(frame, tu_frame_checksum(covered), TU_FRAME_CHECKSUM_SIZE);
}

tu_text *tu_example_frame(const tu_text *features)
{
    if (field_size(features->length) > INT32_MAX)
        return tu_fail_null("a tf.Example holds less than 2 GiB");
    tu_text *frame = tu_text_string(features) ? tu_text_new() : NULL;
    if (!frame)
        return NULL;
    tu_add_number(frame, field_size(features->length), TU_FRAME_LENGTH_SIZE);
    add_checksum(frame, 0);
    tu_proto_open_field(frame, 1, features->length);
    tu_text_add(frame, features->data, features->length);
    add_checksum(frame, TU_FRAME_HEADER_SIZE);
    return frame;
}
