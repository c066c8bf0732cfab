/* Reads .npy files and streams. */
#include "format/npy/npy.h"

#include "core/loop.h"
#include "format/npy/header.h"
#include "format/npy/notes.h"
#include "format/reader.h"
#include "format/registry.h"
#include "io/bytes.h"

enum { SLAB_SIZE = 1 << 20, LEAST_IN_SLABS = 8 << 20 };

/* Most records of a stream have the header of the one before, which then is not parsed again. */
typedef struct {
    tu_object object;
    tu_npy_header *header;
    tu_text *header_bytes;
    int64_t next_row; /* Not 0 inside a large plain array that is being given in slabs. */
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
    const size_t unit = field->is_utf32 ? 4 : tu_dtype_size(tu_real_dtype(field->dtype));
    tu_tensor *tensor = field->is_swapped ? tu_swap_bytes(stored, unit) : stored;
    return tensor && field->is_utf32 ? utf8_from_utf32(tensor) : tensor;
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
    return made_native(tu_tensor_over(data->buffer, (char *)data->data + field->offset,
                                      field->dtype, (size_t)field->item_size, &shape),
                       field);
}

static tu_record *read_whole(tu_reader *reader, const tu_npy_header *header)
{
    const tu_tensor *data = tu_input_take(reader->input, (size_t)header->data_size);
    if (!data)
        return header->shape.rank > 0
                   ? tu_fail_in_null("reading shape %s", TU_SHAPE_TEXT(&header->shape))
                   : NULL;
    reader->can_resume = true;
    tu_record *record = tu_record_new();
    for (size_t i = 0; record && i < header->fields.count; i++) {
        const tu_npy_field *field = &header->fields.items[i];
        if (!tu_record_add(record, field->name, extract_field(header, field, data)))
            return NULL;
    }
    if (!record)
        return NULL;
    record->is_bare = !header->is_structured;
    if (header->shape.rank > 0 || header->fields_end == header->data_size)
        return record;
    const tu_bytes padding = {(const unsigned char *)data->data + header->fields_end,
                              (size_t)(header->data_size - header->fields_end)};
    return tu_npy_read_notes(padding, record) ? record : NULL;
}

static tu_record *read_slab(tu_reader *reader)
{
    stream *state = reader->state;
    const tu_npy_field *field = &state->header->fields.items[0];
    tu_slab_place slab = {state->header->shape, state->next_row};
    slab.leading.rank = tu_slab_leading_axes(&state->header->shape, (size_t)field->item_size);
    tu_shape shape = tu_shape_fold(&state->header->shape, slab.leading.rank);
    const int64_t total_rows = shape.dim[0];
    const int64_t row_size = tu_shape_product(&shape, 1, shape.rank) * field->item_size;
    shape.dim[0] = tu_clamp(SLAB_SIZE / row_size, 1, total_rows - slab.first_row);
    const tu_tensor *data = tu_input_take(reader->input, (size_t)(shape.dim[0] * row_size));
    if (!data)
        return tu_fail_in_null("reading shape %s", TU_SHAPE_TEXT(&state->header->shape));
    tu_record *record = tu_record_bare(made_native(
        tu_tensor_over(data->buffer, data->data, field->dtype, (size_t)field->item_size, &shape),
        field));
    if (record)
        record->slab = slab;
    state->next_row = (state->next_row + shape.dim[0]) % total_rows;
    return record;
}

/* Data that can be used where it is mapped needs no slabs: it is not in memory either. */
static bool comes_in_slabs(tu_reader *reader, const tu_npy_header *header)
{
    if (!reader->gives_slabs || header->is_structured || header->is_fortran ||
        header->data_size < LEAST_IN_SLABS || header->fields.items[0].dtype == TU_TEXT)
        return false;
    const tu_npy_field *field = &header->fields.items[0];
    tu_bytes data;
    return !tu_input_is_mapped(reader->input) || !tu_input_peek(reader->input, 0, &data) ||
           field->is_swapped ||
           (uintptr_t)data.data % tu_dtype_size(tu_real_dtype(field->dtype)) != 0;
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

static tu_record *read_first(tu_reader *reader)
{
    const tu_npy_header *header = tu_npy_read_header(reader);
    if (!header)
        return NULL;
    return comes_in_slabs(reader, header) ? read_slab(reader) : read_whole(reader, header);
}

static bool read_record(tu_reader *reader, tu_record **record)
{
    const stream *state = reader->state;
    const bool is_inside = state && state->next_row > 0;
    tu_bytes head;
    if (!tu_input_peek(reader->input, 1, &head))
        return false;
    if (!is_inside && head.size == 0)
        return true;
    *record = is_inside ? read_slab(reader) : read_first(reader);
    return *record;
}

const tu_format tu_stream_format = {
    .names = "npys",
    .matches = matches,
    .read = read_record,
    .write = tu_npy_write_record,
    .holds_all_fields = true,
    .holds_many = true,
    .takes_slabs = true,
};

const tu_format tu_npy_format = {.names = "npy", .write = tu_npy_write_result, .takes_slabs = true};
