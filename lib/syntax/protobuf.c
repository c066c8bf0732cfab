#include "syntax/protobuf.h"

#include <string.h>

#include "io/binary.h"
#include "io/bytes.h"
#include "io/paths.h"

static bool is_damaged(void)
{
    return tu_fail("the protocol buffer is damaged or cut short");
}

static bool take_varint(tu_bytes *rest, uint64_t *value)
{
    *value = 0;
    for (int shift = 0; shift < 64 && rest->size > 0; shift += 7) {
        const unsigned char byte = *rest->data++;
        rest->size--;
        *value |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80)
            return true;
    }
    return is_damaged();
}

static size_t number_size(tu_proto_type type)
{
    return type == TU_PROTO_FIXED32 ? 4 : 8;
}

static bool take_field(tu_bytes *rest, tu_proto_field *field)
{
    uint64_t tag = 0;
    if (!take_varint(rest, &tag))
        return false;
    const tu_proto_type type = (tu_proto_type)(tag & 7);
    const bool is_fixed = type == TU_PROTO_FIXED32 || type == TU_PROTO_FIXED64;
    uint64_t size = number_size(type);
    *field = (tu_proto_field){tag >> 3, type, {rest->data, 0}};
    if (field->number == 0 ||
        (!is_fixed && (type > TU_PROTO_DELIMITED || !take_varint(rest, &size))))
        return is_damaged();
    if (type == TU_PROTO_VARINT) {
        field->value.size = (size_t)(rest->data - field->value.data);
        return true;
    }
    if (size > rest->size)
        return is_damaged();
    field->value = (tu_bytes){rest->data, size};
    *rest = tu_bytes_from(*rest, size);
    return true;
}

bool tu_proto_take(tu_bytes *rest, tu_proto_field *field)
{
    const tu_bytes before = *rest;
    if (!take_field(rest, field))
        return false;
    field->whole = (tu_bytes){before.data, before.size - rest->size};
    return true;
}

bool tu_proto_check(tu_bytes message)
{
    for (tu_proto_field field; message.size > 0;) {
        if (!tu_proto_take(&message, &field))
            return false;
    }
    return true;
}

static bool next_of(tu_bytes *rest, uint64_t number, tu_proto_type type, tu_proto_type other_type,
                    tu_bytes *value)
{
    for (tu_proto_field field; rest->size > 0 && tu_proto_take(rest, &field);) {
        if (field.number == number && (field.type == type || field.type == other_type)) {
            *value = field.value;
            return true;
        }
    }
    return false;
}

bool tu_proto_next(tu_bytes *rest, uint64_t number, tu_bytes *value)
{
    return next_of(rest, number, TU_PROTO_DELIMITED, TU_PROTO_DELIMITED, value);
}

size_t tu_proto_count(tu_bytes message, uint64_t number)
{
    size_t count = 0;
    for (tu_bytes value; tu_proto_next(&message, number, &value);)
        count++;
    return count;
}

tu_bytes tu_proto_bytes(tu_bytes message, uint64_t number)
{
    tu_bytes last = {0};
    for (tu_bytes value; tu_proto_next(&message, number, &value);)
        last = value;
    return last;
}

const char *tu_proto_string(tu_bytes message, uint64_t number)
{
    const tu_bytes text = tu_proto_bytes(message, number);
    return text.size > 0 ? tu_copy_string((const char *)text.data, text.size) : "";
}

int64_t tu_proto_integer(tu_bytes message, uint64_t number, int64_t fallback)
{
    uint64_t last = (uint64_t)fallback;
    for (tu_bytes value; next_of(&message, number, TU_PROTO_VARINT, TU_PROTO_VARINT, &value);)
        take_varint(&value, &last);
    return (int64_t)last;
}

/* Numbers may be packed into one field, or have a field each: their bytes are the same. */
static size_t most_numbers(tu_bytes message, uint64_t number, tu_proto_type type)
{
    size_t size = 0;
    for (tu_bytes run; next_of(&message, number, type, TU_PROTO_DELIMITED, &run);)
        size += run.size;
    return type == TU_PROTO_VARINT ? size : size / number_size(type);
}

static bool add_numbers(tu_bytes run, tu_proto_type type, void *numbers, int64_t *count)
{
    if (type == TU_PROTO_VARINT) {
        while (run.size > 0) {
            if (!take_varint(&run, (uint64_t *)numbers + (*count)++))
                return false;
        }
        return true;
    }
    if (run.size % number_size(type) != 0)
        return is_damaged();
    memcpy((char *)numbers + (size_t)*count * number_size(type), run.data, run.size);
    *count += (int64_t)(run.size / number_size(type));
    return true;
}

void *tu_proto_numbers(tu_bytes message, uint64_t number, tu_proto_type type, int64_t *count)
{
    *count = 0;
    void *numbers = tu_alloc(most_numbers(message, number, type), number_size(type));
    for (tu_bytes run; numbers && next_of(&message, number, type, TU_PROTO_DELIMITED, &run);) {
        if (!add_numbers(run, type, numbers, count))
            return NULL;
    }
    return numbers;
}

size_t tu_proto_varint_size(uint64_t value)
{
    size_t size = 1;
    while (value >>= 7)
        size++;
    return size;
}

size_t tu_proto_field_size(uint64_t number, size_t contents)
{
    return tu_proto_varint_size(number << 3) + tu_proto_varint_size(contents) + contents;
}

void tu_proto_add_varint(tu_text *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        tu_add_number(out, value | 0x80, 1);
    tu_add_number(out, value, 1);
}

void tu_proto_open_field(tu_text *out, uint64_t number, size_t contents)
{
    tu_proto_add_varint(out, number << 3 | TU_PROTO_DELIMITED);
    tu_proto_add_varint(out, contents);
}

void tu_proto_add_bytes(tu_text *out, uint64_t number, const void *data, size_t size)
{
    tu_proto_open_field(out, number, size);
    tu_text_add(out, data, size);
}

void tu_proto_add_integer(tu_text *out, uint64_t number, int64_t value)
{
    tu_proto_add_varint(out, number << 3 | TU_PROTO_VARINT);
    tu_proto_add_varint(out, (uint64_t)value);
}

/* A varint may end in zeros. Readers take five bytes for a size. */
enum { SIZE_ROOM = 5 };

size_t tu_proto_open_unsized(tu_text *out, uint64_t number)
{
    tu_proto_add_varint(out, number << 3 | TU_PROTO_DELIMITED);
    const size_t place = out->length;
    tu_add_number(out, 0, SIZE_ROOM);
    return place;
}

void tu_proto_set_size(tu_text *out, size_t place, size_t contents)
{
    for (size_t i = 0; !out->failed && i < SIZE_ROOM; i++)
        out->data[place + i] = (char)((contents >> 7 * i & 0x7F) | (i + 1 < SIZE_ROOM ? 0x80 : 0));
}

void tu_proto_pad(tu_text *out, uint64_t number, uint8_t value, size_t size)
{
    for (size_t left = size; left >= 2; left -= 2 + left % 2) {
        tu_proto_add_varint(out, number << 3 | TU_PROTO_VARINT);
        tu_add_number(out, left % 2 ? value | 0x80U : value, 1 + left % 2);
    }
}
