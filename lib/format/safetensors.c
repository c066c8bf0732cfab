/* .safetensors: the size of a JSON header, the header, and the tensors' bytes with no gaps. */
#include <inttypes.h>
#include <stdlib.h>
#include <yajl/yajl_tree.h>

#include "format/binary.h"
#include "format/formats.h"
#include "format/json_text.h"
#include "format/unicode.h"

#define METADATA "__metadata__"

/* Hugging Face's loaders ask for this. */
#define DEFAULT_METADATA "{\"format\":\"pt\"}"

enum { LENGTH_SIZE = 8, WIDEST_ITEM = 8, ALIGNMENT = 64, MOST_HEADER = 100000000 };

/* In the order of tu_dtype, up to the last that the format has. */
static const char *const type_names[] = {"BOOL", "U8",  "U16", "U32",  "U64", "I8",  "I16",
                                         "I32",  "I64", "F16", "BF16", "F32", "F64", "C64"};

static bool matches(tu_bytes head)
{
    return head.size > LENGTH_SIZE && head.data[LENGTH_SIZE] == '{' &&
           tu_load_number(head.data, LENGTH_SIZE, false) <= MOST_HEADER;
}

/* Reads a list of sizes. */
static bool get_sizes(yajl_val entry, const char *name, tu_shape *sizes)
{
    yajl_val list = yajl_tree_get(entry, (const char *[]){name, NULL}, yajl_t_array);
    if (!list || list->u.array.len > TU_MAX_RANK)
        return tu_fail("its %s is no list of at most %d sizes", name, TU_MAX_RANK);
    *sizes = (tu_shape){.rank = (int)list->u.array.len};
    for (int i = 0; i < sizes->rank; i++) {
        yajl_val size = list->u.array.values[i];
        if (!YAJL_IS_INTEGER(size) || YAJL_GET_INTEGER(size) < 0)
            return tu_fail("its %s has an item that is no size", name);
        sizes->dim[i] = YAJL_GET_INTEGER(size);
    }
    return true;
}

static bool get_type(yajl_val entry, tu_dtype *dtype)
{
    yajl_val name = yajl_tree_get(entry, (const char *[]){"dtype", NULL}, yajl_t_string);
    for (size_t i = 0; name && i < TU_COUNT(type_names); i++) {
        *dtype = (tu_dtype)i;
        if (strcmp(name->u.string, type_names[i]) == 0)
            return true;
    }
    return name ? tu_fail("type %s is not supported", name->u.string) : tu_fail("it has no dtype");
}

static tu_tensor *read_tensor(yajl_val entry, const tu_tensor *data, tu_range *span)
{
    tu_dtype dtype = TU_U8;
    tu_shape shape;
    tu_shape offsets;
    int64_t size = 0;
    if (!get_type(entry, &dtype) || !get_sizes(entry, "shape", &shape) ||
        !get_sizes(entry, "data_offsets", &offsets) ||
        !tu_shape_bytes(&shape, (int64_t)tu_dtype_size(dtype), &size))
        return NULL;
    *span = (tu_range){offsets.dim[0], offsets.dim[1]};
    if (offsets.rank != 2 || span->end - span->begin != size)
        return tu_fail_null("offsets %s do not fit %s of shape %s", TU_SHAPE_TEXT(&offsets),
                            tu_dtype_name(dtype), TU_SHAPE_TEXT(&shape));
    if (span->end > data->count)
        return tu_fail_null("the file is cut short");
    return tu_tensor_over(data->buffer, (const char *)data->data + span->begin, dtype,
                          tu_dtype_size(dtype), &shape);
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

static void free_tree(void *tree)
{
    yajl_tree_free(tree);
}

/* The tree is freed by recursion, so its depth must be bounded first. */
static bool is_shallow(const char *json)
{
    int depth = 0;
    for (bool in_string = false; *json && depth < TU_MAX_RANK; json++) {
        if (in_string && json[0] == '\\' && json[1])
            json++;
        else if (*json == '"')
            in_string = !in_string;
        else if (!in_string)
            depth += (*json == '[' || *json == '{') - (*json == ']' || *json == '}');
    }
    return depth < TU_MAX_RANK;
}

static yajl_val parse_header(tu_bytes text)
{
    const char *json = tu_sprintf("%.*s", (int)text.size, (const char *)text.data);
    if (!json)
        return NULL;
    yajl_val header = is_shallow(json) ? yajl_tree_parse(json, NULL, 0) : NULL;
    if (!header)
        return tu_fail_null("the .safetensors header is not valid JSON");
    return tu_defer(free_tree, header) ? header : NULL;
}

/* The format allows only strings. */
static bool keep_metadata(tu_record *record, yajl_val entry)
{
    if (!YAJL_IS_OBJECT(entry))
        return true;
    tu_text *json = tu_text_new();
    if (!json)
        return false;
    tu_text_add(json, "{", 1);
    for (size_t i = 0; i < entry->u.object.len; i++) {
        yajl_val value = entry->u.object.values[i];
        if (!YAJL_IS_STRING(value))
            continue;
        tu_text_add(json, ",", json->length > 1);
        tu_json_add_string(json, tu_string_bytes(entry->u.object.keys[i]));
        tu_text_add(json, ":", 1);
        tu_json_add_string(json, tu_string_bytes(value->u.string));
    }
    tu_text_add(json, "}", 1);
    tu_record_set_metadata(record, json);
    return tu_text_string(json);
}

static tu_record *decode(const tu_tensor *bytes)
{
    TU_SCOPE;
    const tu_bytes file = tu_tensor_bytes(bytes);
    const int64_t start = LENGTH_SIZE + (int64_t)tu_load_number(file.data, LENGTH_SIZE, false);
    if (start > bytes->count)
        return tu_fail_null("the .safetensors header is cut short");
    yajl_val header =
        parse_header((tu_bytes){file.data + LENGTH_SIZE, (size_t)start - LENGTH_SIZE});
    const tu_tensor *data = header ? tu_tensor_rows(bytes, (tu_range){start, bytes->count}) : NULL;
    tu_range *spans = data ? tu_alloc(header->u.object.len + 1, sizeof *spans) : NULL;
    tu_record *record = spans ? tu_record_new() : NULL;
    for (size_t i = 0; record && i < header->u.object.len; i++) {
        const char *name = header->u.object.keys[i];
        yajl_val entry = header->u.object.values[i];
        tu_range *span = &spans[record->fields.count];
        if (strcmp(name, METADATA) == 0
                ? !keep_metadata(record, entry)
                : !tu_record_add(record, name, read_tensor(entry, data, span)))
            return tu_fail_in_null("tensor '%s'", name);
    }
    return record && spans_cover(spans, record->fields.count, data->count) ? tu_escape(record)
                                                                           : NULL;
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
                   record->metadata ? record->metadata->data : DEFAULT_METADATA);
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
    if (!header || !tu_output_write(output, &length, LENGTH_SIZE) ||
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
    .decode = decode,
    .write = write_record,
    .holds_all_fields = true,
};
