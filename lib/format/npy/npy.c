/* Reads .npy files and streams. */
#include "format/npy/npy.h"

#include "core/loop.h"
#include "core/stored.h"
#include "format/npy/header.h"
#include "format/npy/notes.h"
#include "format/reader.h"
#include "format/registry.h"
#include "io/bytes.h"

/* Most records of a stream have the header of the one before, which then is not parsed again. */
typedef struct {
    tu_object object;
    tu_npy_header *header;
    tu_text *header_bytes;
    size_t padding; /* What is left of the last record, after a field that was not read yet. */
} stream;

static void destroy(void *object)
{
    stream *state = object;
    tu_release(state->header);
    tu_release(state->header_bytes);
}

static bool remember_header(stream *state, tu_bytes whole, size_t lead)
{
    const tu_text *last = state->header_bytes;
    if (last && last->length == whole.size && memcmp(last->data, whole.data, whole.size) == 0)
        return true;
    tu_npy_header *header = tu_npy_header_parse((tu_bytes){whole.data + lead, whole.size - lead},
                                                whole.data[TU_NPY_MAGIC_SIZE]);
    tu_text *bytes = header ? tu_text_new() : NULL;
    if (!bytes)
        return false;
    tu_text_add(bytes, whole.data, whole.size);
    if (!tu_text_string(bytes))
        return false;
    destroy(state);
    state->header = tu_retain(header);
    state->header_bytes = tu_retain(bytes);
    return true;
}

/* A bare start of the magic counts: it is what a failed writer leaves. */
static bool matches(tu_bytes head)
{
    return tu_starts_with(head, TU_NPY_MAGIC,
                          (size_t)tu_min((int64_t)head.size, TU_NPY_MAGIC_SIZE));
}

static bool peek_exactly(tu_input *input, size_t size, tu_bytes *bytes)
{
    return tu_input_peek(input, size, bytes) && (bytes->size >= size || tu_input_cut_short(input));
}

static tu_npy_header *read_header(stream *state, tu_input *input, tu_bytes head)
{
    const size_t length_at = TU_NPY_MAGIC_SIZE + 2;
    if (matches(head) && !peek_exactly(input, length_at + 4, &head))
        return NULL;
    if (!matches(head))
        return tu_fail_null("other data follows the last record");
    const int version = head.data[TU_NPY_MAGIC_SIZE];
    const int minor = head.data[TU_NPY_MAGIC_SIZE + 1];
    if (version < 1 || version > 3 || minor != 0)
        return tu_fail_null("version %d.%d of .npy is not known", version, minor);
    const size_t lead = length_at + (version == 1 ? 2 : 4);
    const size_t length = tu_load_number(head.data + length_at, lead - length_at, false);
    if (length > TU_NPY_MOST_HEADER)
        return tu_fail_null("the .npy header claims %zu bytes; the limit is %d", length,
                            TU_NPY_MOST_HEADER);
    if (!peek_exactly(input, lead + length, &head) ||
        !remember_header(state, (tu_bytes){head.data, lead + length}, lead))
        return NULL;
    tu_input_advance(input, lead + length);
    return state->header;
}

static tu_tensor *utf8_from_utf32(const tu_tensor *wide)
{
    tu_text *all = tu_text_new();
    size_t *ends = tu_alloc((size_t)wide->count + 1, sizeof *ends);
    if (!all || !ends)
        return NULL;
    size_t width = 0;
    for (int64_t i = 0; i < wide->count; i++) {
        const unsigned char *codes = (unsigned char *)wide->data + (size_t)i * wide->item_size;
        size_t size = wide->item_size;
        while (size > 0 && tu_load_number(codes + size - 4, 4, false) == 0)
            size -= 4;
        for (size_t at = 0; at < size; at += 4) {
            const uint32_t code = (uint32_t)tu_load_number(codes + at, 4, false);
            if (code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF))
                return tu_fail_null("its text holds U+%04X, which UTF-8 cannot", code);
            tu_text_add_code_point(all, code);
        }
        ends[i + 1] = all->length;
        width = (size_t)tu_max((int64_t)width, (int64_t)(ends[i + 1] - ends[i]));
    }
    const char *bytes = tu_text_string(all);
    tu_tensor *text = bytes ? tu_tensor_new_text(width, &wide->shape) : NULL;
    for (int64_t i = 0; text && i < wide->count; i++)
        memcpy((char *)text->data + (size_t)i * text->item_size, bytes + ends[i],
               ends[i + 1] - ends[i]);
    return text;
}

static tu_tensor *made_native(tu_tensor *stored, const tu_npy_field *field)
{
    if (!field->is_utf32)
        return field->is_swapped ? tu_swapped_numbers(stored) : stored;
    const tu_tensor *wide = field->is_swapped ? tu_swap_bytes(stored, 4) : stored;
    return wide ? utf8_from_utf32(wide) : NULL;
}

/* Collects a field from all elements of the array: the array's axes come before its own. */
static tu_tensor *gather_field(const tu_npy_header *header, const tu_npy_field *field,
                               const tu_tensor *data, const tu_shape *shape)
{
    const int rank = header->shape.rank;
    int64_t strides[TU_MAX_RANK];
    int64_t stride = field->item_size;
    for (int axis = shape->rank - 1; axis >= rank; stride *= shape->dim[axis--])
        strides[axis] = stride;
    stride = header->element_size;
    for (int i = 0; i < rank; i++) {
        const int axis = header->is_fortran ? i : rank - 1 - i;
        strides[axis] = stride;
        stride *= shape->dim[axis];
    }
    const tu_tensor model = {.dtype = field->dtype, .item_size = (size_t)field->item_size};
    return tu_tensor_gather(&model, (char *)data->data + field->offset, shape, strides);
}

static tu_tensor *extract_field(const tu_npy_header *header, const tu_npy_field *field,
                                const tu_tensor *data)
{
    tu_shape shape = header->shape;
    for (int axis = 0; axis < field->shape.rank; axis++) {
        if (!tu_shape_insert(&shape, shape.rank, field->shape.dim[axis]))
            return NULL;
    }
    if (field->item_size == 0)
        return tu_tensor_new_text(0, &shape);
    const bool is_contiguous = header->shape.rank == 0 ||
                               (!header->is_structured && (!header->is_fortran || shape.rank == 1));
    if (!is_contiguous)
        return made_native(gather_field(header, field, data, &shape), field);
    const char *start = (const char *)data->data + field->offset;
    return made_native(
        field->dtype == TU_TEXT
            ? tu_tensor_over(data->buffer, start, TU_TEXT, (size_t)field->item_size, &shape)
            : tu_numbers_in(data->buffer, start, field->dtype, &shape),
        field);
}

static int64_t size_of(const tu_npy_field *field)
{
    return tu_shape_product(&field->shape, 0, field->shape.rank) * field->item_size;
}

static bool is_huge(const tu_npy_field *field)
{
    return field->dtype != TU_TEXT && size_of(field) > TU_MOST_HELD;
}

static size_t count_huge_fields(const tu_npy_header *header)
{
    size_t count = 0;
    for (size_t i = 0; header->shape.rank == 0 && i < header->fields.count; i++)
        count += is_huge(&header->fields.items[i]);
    return count;
}

/* Huge fields go to a spool, since what follows them is needed first. */
static const tu_tensor *take_data(const tu_reader *reader, const tu_npy_header *header,
                                  int64_t size, size_t huge_fields)
{
    if (huge_fields > 0 && reader->gives_stored)
        return tu_seekable(tu_input_take_numbers(reader->input, TU_U8, TU_SHAPE(size)));
    const tu_tensor *data = tu_input_take(reader->input, (size_t)size);
    return data || header->shape.rank == 0
               ? data
               : tu_fail_in_null("reading shape %s", TU_SHAPE_TEXT(&header->shape));
}

/* `data` has the first `count` fields, and any notes after them. */
static tu_record *record_of(const tu_npy_header *header, size_t count, const tu_tensor *data,
                            tu_tensor *last)
{
    tu_record *record = tu_record_new();
    for (size_t i = 0; record && i < header->fields.count; i++) {
        const tu_npy_field *field = &header->fields.items[i];
        if (!tu_record_add(record, field->name,
                           i < count ? extract_field(header, field, data) : last))
            return NULL;
    }
    if (!record)
        return NULL;
    record->is_bare = !header->is_structured;
    const tu_npy_field *before = count > 0 ? &header->fields.items[count - 1] : NULL;
    const int64_t end = before ? before->offset + size_of(before) : 0;
    if (header->shape.rank > 0 || end == data->count)
        return record;
    return tu_npy_read_notes(tu_bytes_from(tu_tensor_bytes(data), (size_t)end), record) ? record
                                                                                        : NULL;
}

static tu_record *read_up_to(tu_reader *reader, const tu_npy_header *header,
                             const tu_npy_field *last)
{
    const tu_tensor *data = take_data(reader, header, last->offset, count_huge_fields(header) - 1);
    tu_tensor *numbers =
        data ? tu_input_take_numbers(reader->input, last->dtype, &last->shape) : NULL;
    if (!numbers)
        return NULL;
    ((stream *)reader->state)->padding = (size_t)(header->data_size - header->fields_end);
    reader->can_resume = true;
    return record_of(header, header->fields.count - 1, data, made_native(numbers, last));
}

static tu_record *read_data(tu_reader *reader, const tu_npy_header *header)
{
    const tu_npy_field *field = header->fields.items;
    const bool is_plain = !header->is_structured && field->dtype != TU_TEXT && !header->is_fortran;
    if (is_plain && header->data_size >= TU_LEAST_CUT)
        return tu_record_bare(
            made_native(tu_input_take_numbers(reader->input, field->dtype, &header->shape), field));
    const size_t huge_fields = count_huge_fields(header);
    const tu_npy_field *last = huge_fields ? &header->fields.items[header->fields.count - 1] : NULL;
    if (last && is_huge(last) && header->data_size - header->fields_end < TU_NPY_FIELD_ALIGNMENT)
        return read_up_to(reader, header, last);
    const tu_tensor *data = take_data(reader, header, header->data_size, huge_fields);
    reader->can_resume = data;
    return data ? record_of(header, header->fields.count, data, NULL) : NULL;
}

const tu_npy_header *tu_npy_read_header(tu_reader *reader)
{
    if (!reader->state)
        reader->state = tu_retain(tu_object_new(sizeof(stream), destroy));
    tu_bytes head;
    return reader->state && tu_input_peek(reader->input, 1, &head)
               ? read_header(reader->state, reader->input, head)
               : NULL;
}

static bool read_record(tu_reader *reader, tu_record **record)
{
    stream *state = reader->state;
    if (state && state->padding > 0) {
        if (!tu_input_take(reader->input, state->padding))
            return false;
        state->padding = 0;
    }
    tu_bytes head;
    if (!tu_input_peek(reader->input, 1, &head))
        return false;
    if (head.size == 0)
        return true;
    const tu_npy_header *header = tu_npy_read_header(reader);
    *record = header ? read_data(reader, header) : NULL;
    return *record;
}

const tu_format tu_stream_format = {
    .names = "npys",
    .matches = matches,
    .read = read_record,
    .write = tu_npy_write_record,
    .holds_all_fields = true,
    .holds_many = true,
    .takes_stored = true,
};

const tu_format tu_npy_format = {
    .names = "npy", .write = tu_npy_write_result, .takes_stored = true};
