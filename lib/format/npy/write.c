/* Writes .npy files and streams, as NumPy would but for the padding of fields. */
#include <string.h>

#include "core/loop.h"
#include "core/stored.h"
#include "format/format.h"
#include "format/npy/header.h"
#include "format/npy/notes.h"
#include "format/npy/npy.h"

enum { HEADER_ALIGNMENT = 64 };

/* For a stream of small records, formatting every piece with printf would be most of the work. */
static void add(tu_text *text, const char *string)
{
    tu_text_add(text, string, strlen(string));
}

static void add_type(tu_text *dict, const tu_tensor *tensor)
{
    static const char *const codes[] = {"'|b1'", "'|u1'", "'<u2'", "'<u4'", "'<u8'",
                                        "'|i1'", "'<i2'", "'<i4'", "'<i8'", "'<f2'",
                                        "'<V2'", "'<f4'", "'<f8'", "'<c8'", "'<c16'"};
    if (tensor->dtype == TU_TEXT)
        tu_text_printf(dict, "'|S%zu'", tensor->item_size);
    else
        add(dict, codes[tensor->dtype]);
}

static bool is_ascii(const tu_text *text)
{
    for (size_t i = 0; i < text->length; i++) {
        if ((unsigned char)text->data[i] >= 0x80)
            return false;
    }
    return true;
}

/* Ends the dict after its descr, and frames it in the lowest version that holds it. */
static tu_text *finish_header(tu_text *dict, const tu_shape *shape, size_t least_size)
{
    add(dict, ", 'fortran_order': False, 'shape': ");
    add(dict, TU_SHAPE_TEXT(shape));
    add(dict, ", }");
    tu_text *header = tu_text_new();
    if (!header || !tu_text_string(dict))
        return NULL;
    const bool is_short = dict->length + HEADER_ALIGNMENT < UINT16_MAX;
    const unsigned char version[2] = {!is_ascii(dict) ? 3 : is_short ? 1 : 2, 0};
    const size_t length_size = version[0] == 1 ? 2 : 4;
    const size_t lead = TU_NPY_MAGIC_SIZE + sizeof version + length_size;
    const int64_t needed = tu_max((int64_t)(lead + dict->length + 1), (int64_t)least_size);
    const size_t length = (size_t)tu_round_up(needed, HEADER_ALIGNMENT) - lead;
    if (length > TU_NPY_MOST_HEADER)
        return tu_fail_null("the fields' names need a header of more than %d bytes",
                            TU_NPY_MOST_HEADER);
    tu_text_add(header, TU_NPY_MAGIC, TU_NPY_MAGIC_SIZE);
    tu_text_add(header, version, sizeof version);
    tu_text_add(header, &length, length_size);
    tu_text_add(header, dict->data, dict->length);
    tu_text_printf(header, "%*s", (int)(length - dict->length), "\n");
    return tu_text_string(header) ? header : NULL;
}

tu_text *tu_npy_plain_header(const tu_tensor *model, const tu_shape *shape, size_t least_size)
{
    tu_text *dict = tu_text_new();
    if (!dict)
        return NULL;
    add(dict, "{'descr': ");
    add_type(dict, model);
    return finish_header(dict, shape, least_size);
}

/* The unnamed bytes that follow each field, so that the next field or record is aligned. */
static size_t padding_after(const tu_tensor *field)
{
    return -tu_tensor_size(field) % TU_NPY_FIELD_ALIGNMENT;
}

static void add_name(tu_text *dict, const char *name)
{
    for (const char *at = name; *at; at++) {
        if ((unsigned char)*at < ' ' || *at == '\'' || *at == '\\')
            tu_text_printf(dict, "\\x%02x", (unsigned)*at);
        else
            tu_text_add(dict, at, 1);
    }
}

/* The array itself has the first `leading` axes. */
static void add_field(tu_text *dict, const tu_field *field, int leading)
{
    tu_shape shape = field->tensor->shape;
    for (int axis = 0; axis < leading; axis++)
        tu_shape_remove(&shape, 0);
    add(dict, "('");
    add_name(dict, field->name);
    add(dict, "', ");
    add_type(dict, field->tensor);
    if (shape.rank > 0)
        tu_text_printf(dict, ", %s", TU_SHAPE_TEXT(&shape));
    add(dict, ")");
}

/* The largest field goes last if it is huge, so that a reader has all else before it streams. Else
 * this is the number of fields. */
static size_t field_to_put_last(const tu_record *record)
{
    size_t chosen = record->fields.count;
    size_t largest = TU_MOST_HELD;
    for (size_t i = 0; i < record->fields.count; i++) {
        const tu_tensor *tensor = record->fields.items[i].tensor;
        if (tensor->dtype != TU_TEXT && tu_tensor_size(tensor) > largest) {
            chosen = i;
            largest = tu_tensor_size(tensor);
        }
    }
    return chosen;
}

static void start_entry(tu_text *dict)
{
    add(dict, !dict->failed && dict->data[dict->length - 1] == '[' ? "" : ", ");
}

static void add_padded_field(tu_text *dict, const tu_field *field)
{
    start_entry(dict);
    add_field(dict, field, 0);
    if (padding_after(field->tensor) > 0)
        tu_text_printf(dict, ", ('', '|V%zu')", padding_after(field->tensor));
}

static tu_text *record_header(const tu_record *record, const tu_text *notes, size_t last)
{
    tu_text *dict = tu_text_new();
    if (!dict)
        return NULL;
    add(dict, "{'descr': [");
    for (size_t i = 0; i < record->fields.count; i++) {
        if (i != last)
            add_padded_field(dict, &record->fields.items[i]);
    }
    if (notes->length > 0) {
        start_entry(dict);
        tu_text_printf(dict, "('', '|V%zu')", notes->length);
    }
    if (last < record->fields.count)
        add_padded_field(dict, &record->fields.items[last]);
    add(dict, "]");
    return finish_header(dict, TU_SCALAR, 0);
}

bool tu_npy_write_result(tu_output *output, const tu_record *record)
{
    const tu_tensor *tensor = tu_record_result(record);
    return tensor && tu_output_text(output, tu_npy_plain_header(tensor, &tensor->shape, 0)) &&
           tu_output_tensor(output, tensor);
}

static bool write_padded(tu_output *output, const tu_tensor *tensor)
{
    static const char zeros[TU_NPY_FIELD_ALIGNMENT];
    return tu_output_tensor(output, tensor) &&
           tu_output_write(output, zeros, padding_after(tensor));
}

bool tu_npy_write_record(tu_output *output, const tu_record *record)
{
    if (record->is_bare)
        return tu_npy_write_result(output, record);
    const size_t count = record->fields.count;
    const size_t last = field_to_put_last(record);
    const tu_text *notes = tu_npy_notes(record, last < count ? count - 1 - last : 0);
    if (!notes || !tu_output_text(output, record_header(record, notes, last)))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (i != last && !write_padded(output, record->fields.items[i].tensor))
            return false;
    }
    return tu_output_text(output, notes) &&
           (last == count || write_padded(output, record->fields.items[last].tensor));
}

static tu_shape shared_axes(const tu_record *record, tu_shape shape)
{
    for (size_t i = 0; i < record->fields.count; i++) {
        const tu_shape *own = &record->fields.items[i].tensor->shape;
        int rank = 0;
        while (rank < shape.rank && rank < own->rank && own->dim[rank] == shape.dim[rank])
            rank++;
        shape.rank = rank;
    }
    return shape;
}

/* Each row has its part of each field in turn. */
static tu_tensor *interleaved(const tu_record *record, int64_t rows)
{
    tu_tensor *table = tu_tensor_new(TU_U8, TU_SHAPE((int64_t)tu_record_size(record)));
    if (!table || table->count == 0)
        return table;
    char *column = table->data;
    for (size_t i = 0; i < record->fields.count; i++) {
        const tu_tensor *tensor = tu_settled(record->fields.items[i].tensor);
        if (!tensor)
            return NULL;
        const int64_t size = (int64_t)tu_tensor_size(tensor) / rows;
        tu_loop loop = {.shape = *TU_SHAPE(rows)};
        tu_loop_add_strided(&loop, column, &(int64_t){table->count / rows});
        tu_loop_add_strided(&loop, tensor->data, &size);
        if (size > 0)
            tu_loop_copy(&loop, (size_t)size);
        column += size;
    }
    return table;
}

bool tu_npy_write_table(tu_output *output, const tu_record *record, const tu_shape *shape)
{
    const tu_shape axes = shared_axes(record, *shape);
    if (axes.rank == 0)
        return tu_npy_write_record(output, record);
    tu_text *dict = tu_text_new();
    const tu_tensor *table = interleaved(record, tu_shape_product(&axes, 0, axes.rank));
    if (!dict || !table)
        return false;
    add(dict, "{'descr': [");
    for (size_t i = 0; i < record->fields.count; i++) {
        add(dict, i ? ", " : "");
        add_field(dict, &record->fields.items[i], axes.rank);
    }
    add(dict, "]");
    return tu_output_text(output, finish_header(dict, &axes, 0)) && tu_output_tensor(output, table);
}
