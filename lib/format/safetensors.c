/* .safetensors: the size of a JSON header, the header, and the tensors' bytes with no gaps. */
#include <inttypes.h>
#include <stdlib.h>

#include "format/member.h"
#include "format/metadata.h"
#include "format/reader.h"
#include "format/registry.h"
#include "format/text/json_text.h"
#include "io/binary.h"
#include "io/unicode.h"
#include "syntax/json_scan.h"
#include "syntax/json_string.h"

#define METADATA "__metadata__"

enum { LENGTH_SIZE = 8, WIDEST_ITEM = 8, ALIGNMENT = 64, MOST_HEADER = 100000000 };

/* In the order of tu_dtype, up to the last that the format has. */
static const char *const type_names[] = {"BOOL", "U8",  "U16", "U32",  "U64", "I8",  "I16",
                                         "I32",  "I64", "F16", "BF16", "F32", "F64", "C64"};

static bool matches(tu_bytes head)
{
    return head.size > LENGTH_SIZE && head.data[LENGTH_SIZE] == '{' &&
           tu_load_number(head.data, LENGTH_SIZE, false) <= MOST_HEADER;
}

static bool matches_oversized(tu_bytes head)
{
    return head.size > LENGTH_SIZE + 1 && memcmp(head.data + LENGTH_SIZE, "{\"", 2) == 0 &&
           tu_load_number(head.data, LENGTH_SIZE, false) >> 48 == 0;
}

static bool check_header_size(uint64_t size)
{
    return size <= MOST_HEADER ||
           tu_fail("the .safetensors header has %" PRIu64 " bytes; the format's limit is %d", size,
                   MOST_HEADER);
}

/* Moves to the value of an object's next member, and gives its name; NULL at the object's end. */
static bool next_member(tu_json *json, const char **name)
{
    *name = NULL;
    if (!tu_json_next(json))
        return false;
    if (json->kind != TU_JSON_NAME)
        return true;
    *name = tu_sprintf("%.*s", (int)json->text.size, (const char *)json->text.data);
    return *name && tu_json_next(json);
}

static bool read_sizes(tu_json *json, const char *name, tu_shape *sizes)
{
    *sizes = (tu_shape){0};
    for (const bool is_list = json->kind == TU_JSON_LIST; is_list;) {
        if (!tu_json_next(json))
            return false;
        if (json->kind == TU_JSON_LIST_END)
            return true;
        if (json->kind != TU_JSON_NUMBER || json->number.dtype != TU_I64 || json->number.as.i64 < 0)
            return tu_fail("its %s has an item that is no size", name);
        if (sizes->rank == TU_MAX_RANK)
            break;
        sizes->dim[sizes->rank++] = json->number.as.i64;
    }
    return tu_fail("its %s is no list of at most %d sizes", name, TU_MAX_RANK);
}

static bool read_type(const tu_json *json, tu_dtype *dtype)
{
    if (json->kind != TU_JSON_STRING)
        return tu_fail("its dtype is no string");
    for (size_t i = 0; i < TU_COUNT(type_names); i++) {
        *dtype = (tu_dtype)i;
        if (tu_json_says(json, type_names[i]))
            return true;
    }
    return tu_fail("type %.*s is not supported", (int)json->text.size,
                   (const char *)json->text.data);
}

typedef struct {
    tu_dtype dtype;
    tu_shape shape;
    tu_shape offsets;
} entry;

static bool read_entry(tu_json *json, entry *found)
{
    enum { DTYPE, SHAPE, OFFSETS, PARTS };
    TU_SCOPE;
    if (json->kind != TU_JSON_OBJECT)
        return tu_fail("it has no dtype");
    bool has[PARTS] = {false};
    for (const char *name = NULL; next_member(json, &name);) {
        if (!name)
            return (has[DTYPE] && has[SHAPE] && has[OFFSETS]) ||
                   tu_fail("it has no %s", !has[DTYPE]  ? "dtype"
                                           : has[SHAPE] ? "data_offsets"
                                                        : "shape");
        const int part = tu_choice_index("dtype|shape|data_offsets", name);
        const bool ok =
            part < 0 || has[part] ? tu_json_skip(json)
            : part == DTYPE
                ? read_type(json, &found->dtype)
                : read_sizes(json, name, part == SHAPE ? &found->shape : &found->offsets);
        if (!ok)
            break;
        if (part >= 0)
            has[part] = true;
    }
    return false;
}

static tu_tensor *read_tensor(tu_json *json, const tu_tensor *data, tu_range *span)
{
    entry found = {0};
    int64_t size = 0;
    if (!read_entry(json, &found) ||
        !tu_shape_bytes(&found.shape, (int64_t)tu_dtype_size(found.dtype), &size))
        return NULL;
    *span = (tu_range){found.offsets.dim[0], found.offsets.dim[1]};
    if (found.offsets.rank != 2 || span->end - span->begin != size)
        return tu_fail_null("offsets %s do not fit %s of shape %s", TU_SHAPE_TEXT(&found.offsets),
                            tu_dtype_name(found.dtype), TU_SHAPE_TEXT(&found.shape));
    if (span->end > data->count)
        return tu_fail_null("the file is cut short");
    return tu_tensor_over(data->buffer, (const char *)data->data + span->begin, found.dtype,
                          tu_dtype_size(found.dtype), &found.shape);
}

static int compare_spans(const void *left, const void *right)
{
    const tu_range *a = left;
    const tu_range *b = right;
    if (a->begin != b->begin)
        return a->begin < b->begin ? -1 : 1;
    return (a->end > b->end) - (a->end < b->end);
}

static bool spans_cover(tu_range *spans, size_t count, int64_t size)
{
    qsort(spans, count, sizeof *spans, compare_spans);
    int64_t covered = 0;
    for (size_t i = 0; i < count; covered = spans[i++].end) {
        if (spans[i].begin != covered)
            return tu_fail("the tensors' offsets overlap or leave a gap at %" PRId64, covered);
    }
    return covered == size || tu_fail("%" PRId64 " bytes follow the last tensor", size - covered);
}

/* A header that starts with a brace. Some writers pad it with zeros. */
static tu_json *open_header(tu_bytes text)
{
    tu_json *json =
        tu_json_over((tu_bytes){text.data, strnlen((const char *)text.data, text.size)});
    return json && tu_json_next(json) ? json : NULL;
}

static tu_record *decode(const tu_tensor *bytes, const char *member)
{
    TU_SCOPE;
    const tu_bytes file = tu_tensor_bytes(bytes);
    const int64_t start = LENGTH_SIZE + (int64_t)tu_load_number(file.data, LENGTH_SIZE, false);
    if (!check_header_size((uint64_t)start - LENGTH_SIZE))
        return NULL;
    if (start > bytes->count)
        return tu_fail_null("the .safetensors header is cut short");
    tu_json *json = open_header((tu_bytes){file.data + LENGTH_SIZE, (size_t)start - LENGTH_SIZE});
    const tu_tensor *data = tu_tensor_rows(bytes, (tu_range){start, bytes->count});
    TU_ARRAY(tu_range) *spans = tu_alloc(1, sizeof *spans);
    tu_record *record = tu_record_new();
    tu_text *passed = tu_text_new();
    if (!data || !record || !passed || !spans || !tu_array_scoped(spans) ||
        !tu_array_reserve(spans, 1))
        return NULL;
    for (const char *name = NULL; json && next_member(json, &name);) {
        if (!name && !tu_json_next(json))
            break;
        if (!name) {
            const bool ok = member ? tu_keep_member(record, member, passed)
                                   : spans_cover(spans->items, spans->count, data->count);
            return ok ? tu_escape(record) : NULL;
        }
        if (!tu_leads_to_member(name, member)) {
            if (strcmp(name, METADATA) != 0)
                tu_pass_member(passed, name);
            if (!tu_json_skip(json))
                break;
            continue;
        }
        tu_range span = {0, 0};
        if (strcmp(name, METADATA) == 0
                ? !tu_metadata_read(record, json)
                : !tu_record_add(record, name, read_tensor(json, data, &span)) ||
                      !tu_array_push(spans, span))
            return tu_fail_in_null("tensor '%s'", name);
    }
    return tu_fail_in_null("the .safetensors header");
}

static bool read_record(tu_reader *reader, tu_record **record)
{
    if (reader->records > 0)
        return true;
    const tu_tensor *bytes = tu_input_take_rest(reader->input);
    *record = bytes ? decode(bytes, reader->member) : NULL;
    return *record;
}

static bool can_hold(const tu_field *field)
{
    const tu_dtype dtype = field->tensor->dtype;
    if (dtype == TU_TEXT)
        return tu_fail(
            ".safetensors cannot hold the text field '%s'; use tfield --drop %s, or .npz",
            field->name, field->name);
    if (dtype >= TU_COUNT(type_names))
        return tu_fail(".safetensors cannot hold field '%s' of %s; use tcast c64, or .npz",
                       field->name, tu_dtype_name(dtype));
    if (strcmp(field->name, METADATA) == 0 || !tu_is_utf8(tu_string_bytes(field->name)))
        return tu_fail(".safetensors cannot hold the name '%s'; use tfield --rename", field->name);
    return true;
}

/* The header keeps the fields' order. The data has the widest types first, which aligns all. */
static tu_text *make_header(const tu_record *record)
{
    size_t next[WIDEST_ITEM + 1] = {0};
    for (size_t i = 0; i < record->fields.count; i++) {
        const tu_tensor *tensor = record->fields.items[i].tensor;
        if (!can_hold(&record->fields.items[i]))
            return NULL;
        for (size_t narrower = 1; narrower < tensor->item_size; narrower *= 2)
            next[narrower] += tu_tensor_size(tensor);
    }
    tu_text *json = tu_text_new();
    if (!json)
        return NULL;
    tu_text_printf(json, "{\"" METADATA "\":%s",
                   record->metadata ? record->metadata->data : TU_DEFAULT_METADATA);
    for (size_t i = 0; i < record->fields.count; i++) {
        const tu_tensor *tensor = record->fields.items[i].tensor;
        const size_t begin = next[tensor->item_size];
        next[tensor->item_size] += tu_tensor_size(tensor);
        tu_text_add(json, ",", 1);
        tu_json_add_string(json, tu_string_bytes(record->fields.items[i].name));
        tu_text_printf(json, ":{\"dtype\":\"%s\",\"shape\":", type_names[tensor->dtype]);
        tu_json_add_shape(json, &tensor->shape);
        tu_text_printf(json, ",\"data_offsets\":[%zu,%zu]}", begin, next[tensor->item_size]);
    }
    tu_text_printf(json, "}%*s", (int)(-(LENGTH_SIZE + json->length + 1) % ALIGNMENT), "");
    return json;
}

static bool write_record(tu_output *output, const tu_record *record)
{
    const tu_text *header = make_header(record);
    const uint64_t length = header ? header->length : 0;
    if (!header || !check_header_size(length) || !tu_output_write(output, &length, LENGTH_SIZE) ||
        !tu_output_text(output, header))
        return false;
    for (size_t item_size = WIDEST_ITEM; item_size > 0; item_size /= 2) {
        for (size_t i = 0; i < record->fields.count; i++) {
            const tu_tensor *tensor = record->fields.items[i].tensor;
            if (tensor->item_size == item_size && !tu_output_tensor(output, tensor))
                return false;
        }
    }
    return true;
}

const tu_format tu_safetensors_format = {
    .names = "safetensors",
    .matches = matches,
    .read = read_record,
    .finds_members = true,
    .write = write_record,
    .holds_all_fields = true,
    .takes_stored = true,
};

const tu_format tu_oversized_safetensors_format = {
    .names = "safetensors",
    .matches = matches_oversized,
    .read = read_record,
    .finds_members = true,
};
