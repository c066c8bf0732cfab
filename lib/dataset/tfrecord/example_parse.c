#include <stdlib.h>
#include <string.h>

#include "core/crc32c.h"
#include "dataset/tfrecord/example.h"
#include "io/paths.h"
#include "syntax/protobuf.h"

uint32_t tu_frame_checksum(tu_bytes bytes)
{
    const uint32_t crc = tu_crc32c(bytes);
    return (crc >> 15 | crc << 17) + 0xA282EAD8;
}

static bool is_damaged(void)
{
    return tu_fail("it is no valid tf.Example");
}

static bool take_field(tu_bytes *rest, tu_proto_field *next)
{
    return tu_proto_take(rest, next) || is_damaged();
}

static bool is_delimited(const tu_proto_field *given, uint64_t number)
{
    return given->number == number && given->type == TU_PROTO_DELIMITED;
}

/* A later list of the same kind goes on from the earlier one; one of another kind replaces it.
 * `joined` is NULL until lists have had to be copied together. */
static bool merge_lists(tu_feature *feature, tu_bytes message, tu_text **joined)
{
    for (tu_proto_field list; message.size > 0;) {
        if (!take_field(&message, &list))
            return false;
        if (list.type != TU_PROTO_DELIMITED || list.number > TU_FEATURE_INTS)
            continue;
        if (list.number != feature->kind) {
            feature->kind = (tu_feature_kind)list.number;
            feature->list = list.value;
            *joined = NULL;
            continue;
        }
        if (!*joined) {
            *joined = tu_text_new();
            if (!*joined)
                return false;
            tu_text_add(*joined, feature->list.data, feature->list.size);
        }
        tu_text_add(*joined, list.value.data, list.value.size);
        if (!tu_text_string(*joined))
            return false;
        feature->list = (tu_bytes){(const unsigned char *)(*joined)->data, (*joined)->length};
    }
    return true;
}

static bool add_entry(tu_example_features *features, tu_bytes entry)
{
    enum { KEY = 1, VALUE };
    tu_feature feature = {.name = "", .position = features->count};
    tu_text *joined = NULL;
    for (tu_proto_field part; entry.size > 0;) {
        if (!take_field(&entry, &part) ||
            (is_delimited(&part, VALUE) && !merge_lists(&feature, part.value, &joined)))
            return false;
        if (is_delimited(&part, KEY))
            feature.name = tu_copy_string((const char *)part.value.data, part.value.size);
    }
    return feature.name && tu_array_push(features, feature);
}

static int compare_features(const void *a, const void *b)
{
    return strcmp(((const tu_feature *)a)->name, ((const tu_feature *)b)->name);
}

static int compare_latest_first(const void *a, const void *b)
{
    const int order = compare_features(a, b);
    if (order != 0)
        return order;
    return ((const tu_feature *)a)->position > ((const tu_feature *)b)->position ? -1 : 1;
}

/* Of features with one name the last counts, as when two examples are joined to update one. */
static void sort_features(tu_example_features *features)
{
    tu_feature *items = features->items;
    if (features->count > 1)
        qsort(items, features->count, sizeof *items, compare_latest_first);
    size_t kept = 0;
    for (size_t i = 0; i < features->count; i++) {
        if (kept == 0 || compare_features(&items[kept - 1], &items[i]) != 0)
            items[kept++] = items[i];
    }
    features->count = kept;
}

tu_example_features *tu_example_parse(tu_bytes example)
{
    tu_example_features *features = tu_alloc(1, sizeof *features);
    if (!features || !tu_array_scoped(features))
        return NULL;
    for (tu_proto_field map; example.size > 0;) {
        if (!take_field(&example, &map))
            return NULL;
        /* Passing over this one would make other messages look like empty examples. */
        if (!is_delimited(&map, 1))
            return tu_fail_null("it is no tf.Example; it may be a SequenceExample");
        for (tu_proto_field entry; map.value.size > 0;) {
            if (!take_field(&map.value, &entry) ||
                (is_delimited(&entry, 1) && !add_entry(features, entry.value)))
                return NULL;
        }
    }
    sort_features(features);
    return features;
}

tu_feature *tu_example_find(const tu_example_features *features, const char *name)
{
    if (features->count == 0)
        return NULL;
    return bsearch(&(tu_feature){.name = name}, features->items, features->count,
                   sizeof(tu_feature), compare_features);
}

const tu_feature *tu_example_take(const tu_example_features *features, const char *name)
{
    tu_feature *feature = tu_example_find(features, name);
    if (feature)
        feature->is_used = true;
    return feature;
}

const tu_strings *tu_feature_strings(const tu_feature *feature)
{
    tu_bytes rest = feature ? feature->list : (tu_bytes){0};
    if (rest.size > 0 && feature->kind != TU_FEATURE_BYTES)
        return tu_fail_null("%s has numbers, not text", feature->name);
    tu_strings *values = tu_alloc(1, sizeof *values);
    if (!values || !tu_array_scoped(values) || !(tu_proto_check(rest) || is_damaged()))
        return NULL;
    for (tu_bytes value; tu_proto_next(&rest, 1, &value);) {
        if (!tu_array_push(values, value))
            return NULL;
    }
    return values;
}

tu_bytes tu_feature_only_string(const tu_feature *feature)
{
    const tu_strings *strings =
        feature && feature->kind == TU_FEATURE_BYTES ? tu_feature_strings(feature) : NULL;
    return strings && strings->count == 1 ? strings->items[0] : (tu_bytes){0};
}

tu_tensor *tu_feature_numbers(const tu_feature *feature)
{
    const tu_bytes list = feature ? feature->list : (tu_bytes){0};
    if (list.size > 0 && feature->kind == TU_FEATURE_BYTES)
        return tu_fail_null("%s has text, not numbers", feature->name);
    const bool is_int = feature && feature->kind == TU_FEATURE_INTS;
    int64_t count = 0;
    const void *numbers =
        tu_proto_check(list) || is_damaged()
            ? tu_proto_numbers(list, 1, is_int ? TU_PROTO_VARINT : TU_PROTO_FIXED32, &count)
            : NULL;
    return numbers ? tu_tensor_from(is_int ? TU_I64 : TU_F32, TU_SHAPE(count), numbers) : NULL;
}
