/* Protocol buffers, as they are on the wire. What is read borrows the message's bytes. */
#ifndef TU_SYNTAX_PROTOBUF_H
#define TU_SYNTAX_PROTOBUF_H

#include "core/text.h"
#include "core/util.h"

typedef enum {
    TU_PROTO_VARINT,
    TU_PROTO_FIXED64,
    TU_PROTO_DELIMITED,
    TU_PROTO_FIXED32 = 5,
} tu_proto_type;

typedef struct {
    uint64_t number;
    tu_proto_type type;
    tu_bytes value; /* Of a varint, still encoded. */
    tu_bytes whole; /* With its tag and length. */
} tu_proto_field;

/* Takes the next field of a message. Whoever does not know it must pass over it. */
bool tu_proto_take(tu_bytes *rest, tu_proto_field *field);

/* Fails unless the message is whole fields, which those below rely on. */
bool tu_proto_check(tu_bytes message);

/* Takes the next delimited field of this number: a string, or a message that is yet to be checked.
 * False at the end. */
bool tu_proto_next(tu_bytes *rest, uint64_t number, tu_bytes *value);
size_t tu_proto_count(tu_bytes message, uint64_t number);

/* Of several with one number, the last counts. If there is none, the data is NULL; the string,
 * which the scope owns, is empty; and the integer is the fallback. */
tu_bytes tu_proto_bytes(tu_bytes message, uint64_t number);
const char *tu_proto_string(tu_bytes message, uint64_t number);
int64_t tu_proto_integer(tu_bytes message, uint64_t number, int64_t fallback);

/* The numbers of a repeated field, packed or not, which the scope owns. Varints take 8 bytes. */
void *tu_proto_numbers(tu_bytes message, uint64_t number, tu_proto_type type, int64_t *count);

/* Writing. A delimited field is opened with the size of what is to follow. */
size_t tu_proto_varint_size(uint64_t value);
size_t tu_proto_field_size(uint64_t number, size_t contents);
void tu_proto_add_varint(tu_text *out, uint64_t value);
void tu_proto_open_field(tu_text *out, uint64_t number, size_t contents);
void tu_proto_add_bytes(tu_text *out, uint64_t number, const void *data, size_t size);
void tu_proto_add_integer(tu_text *out, uint64_t number, int64_t value);

/* Opens a field with room for any size, which is set later at the place that this gives. */
size_t tu_proto_open_unsized(tu_text *out, uint64_t number);
void tu_proto_set_size(tu_text *out, size_t place, size_t contents);

/* Fills `size` bytes, which must not be 1, by repeating a field that has one integer, so that no
 * reader sees a difference. The number is below 16, and the value below 128. */
void tu_proto_pad(tu_text *out, uint64_t number, uint8_t value, size_t size);

#endif
