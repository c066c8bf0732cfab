#include "format/volume/zarr/array.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "format/volume/chunks.h"

enum { MOST_CHUNKS_IN_SHARD = 1 << 21 };

static const char *text_or(const tu_tree *map, const char *name, const char *otherwise)
{
    const char *text = tu_tree_text(map, name);
    return text ? text : otherwise;
}

/* Version 3 names a choice by an object with its settings, or by a mere string. */
static const char *name_of(const tu_tree *choice)
{
    return choice && choice->kind == TU_TREE_STRING ? choice->text : text_or(choice, "name", "");
}

static const tu_tree *settings_of(const tu_tree *choice)
{
    return tu_tree_get(choice, "configuration");
}

static bool parse_shape(const tu_tree *map, const char *name, tu_shape *shape)
{
    const tu_tree *list = tu_tree_get(map, name);
    if (!list || list->kind != TU_TREE_LIST)
        return tu_fail("%s is missing, or no list", name);
    if (list->count > TU_MAX_RANK)
        return tu_fail("%s has %zu axes; the limit is %d", name, list->count, TU_MAX_RANK);
    shape->rank = 0;
    TU_EACH_CHILD(item, list)
    {
        if (!tu_tree_int(item, name, &shape->dim[shape->rank++]))
            return false;
    }
    return true;
}

static bool parse_chunk(const tu_tree *map, const char *name, tu_zarr_array *array)
{
    tu_shape *chunk = &array->chunk;
    if (!parse_shape(map, name, chunk))
        return false;
    bool fits = chunk->rank == array->shape.rank;
    for (int axis = 0; fits && axis < chunk->rank; axis++) {
        chunk->dim[axis] += chunk->dim[axis] == 0 && array->shape.dim[axis] == 0;
        fits = chunk->dim[axis] > 0;
    }
    return fits || tu_fail("the shape %s cannot have chunks of %s", TU_SHAPE_TEXT(&array->shape),
                           TU_SHAPE_TEXT(chunk));
}

static bool parse_separator(const tu_tree *map, const char *name, const char *otherwise,
                            tu_zarr_array *array)
{
    const char *text = text_or(map, name, otherwise);
    array->separator = *text;
    return tu_choice_index(".|/", text) >= 0 || tu_fail("%s is '%.20s', not . or /", name, text);
}

/* Only packing needs the settings, so a flaw in them is no reason not to read. */
static int setting(const tu_tree *settings, const char *name, int otherwise)
{
    int64_t value = 0;
    return tu_parse_int(text_or(settings, name, ""), &value) ? (int)tu_clamp(value, -99, INT32_MAX)
                                                             : otherwise;
}

static tu_codec codec_with(tu_codec_kind kind, const tu_tree *settings, size_t item_size)
{
    const int named =
        tu_choice_index("noshuffle|shuffle|bitshuffle", text_or(settings, "shuffle", ""));
    const int shuffle = named >= 0 ? named : setting(settings, "shuffle", 1);
    tu_codec codec = {kind,
                      setting(settings, kind == TU_BLOSC ? "clevel" : "level", 1),
                      setting(settings, "checksum", 0) != 0,
                      .shuffle = shuffle >= 0 ? shuffle : 1 + (item_size == 1),
                      .item_size = item_size,
                      .block_size = (size_t)tu_max(setting(settings, "blocksize", 0), 0)};
    snprintf(codec.compressor, sizeof codec.compressor, "%s", text_or(settings, "cname", "lz4"));
    return codec;
}

static bool add_step(tu_zarr_packing *packing, const char *name, const tu_tree *settings,
                     size_t item_size)
{
    static const char borrowed[] = "numcodecs.";
    const char *own =
        strncmp(name, borrowed, strlen(borrowed)) == 0 ? name + strlen(borrowed) : name;
    const int kind = tu_choice_index(TU_CODEC_NAMES, own);
    if (kind < 0 &&
        (strcmp(own, "crc32c") != 0 || strcmp(text_or(settings, "location", "end"), "end") != 0))
        return tu_fail("the codec '%.60s' is not read here; blosc, zstd, gzip, zlib and crc32c are",
                       name);
    if (packing->count == TU_ZARR_MOST_STEPS)
        return tu_fail("the limit is %d codecs for bytes", TU_ZARR_MOST_STEPS);
    const int step = packing->count++;
    packing->steps[step].is_checksum = kind < 0;
    if (kind >= 0)
        packing->steps[step].codec = codec_with((tu_codec_kind)kind, settings, item_size);
    return kind < 0 || tu_codec_load((tu_codec_kind)kind);
}

static bool parse_version_2(const tu_zarr_node *node, tu_zarr_array *array)
{
    const tu_tree *metadata = node->metadata;
    const tu_tree *filter = tu_zarr_item(tu_tree_get(metadata, "filters"), 0);
    if (filter)
        return tu_fail("the filter '%.60s' is not read", text_or(filter, "id", ""));
    const int order = tu_choice_index("C|F", text_or(metadata, "order", ""));
    if (order < 0)
        return tu_fail("order is neither C nor F");
    for (int axis = 0; order == 1 && axis < array->shape.rank; axis++)
        array->order[axis] = array->shape.rank - 1 - axis;
    /* Early stores, OME-Zarr 0.2 among them, have folders without saying so. */
    const bool is_nested =
        !tu_tree_get(metadata, "dimension_separator") && tu_zarr_has_nested_chunks(node->folder);
    const tu_tree *compressor = tu_tree_get(metadata, "compressor");
    if (!compressor && !tu_tree_has_null(metadata, "compressor"))
        return tu_fail("compressor is missing");
    return parse_chunk(metadata, "chunks", array) &&
           parse_separator(metadata, "dimension_separator", is_nested ? "/" : ".", array) &&
           (!compressor ||
            add_step(&array->packing, text_or(compressor, "id", ""), compressor, array->item_size));
}

static bool parse_transpose(const tu_tree *settings, tu_zarr_array *array)
{
    tu_shape given;
    if (!parse_shape(settings, "order", &given))
        return tu_fail_in("transpose");
    int before[TU_MAX_RANK];
    memcpy(before, array->order, sizeof before);
    unsigned seen = 0;
    for (int axis = 0; axis < given.rank && (uint64_t)given.dim[axis] < (uint64_t)given.rank;
         axis++) {
        seen |= 1U << given.dim[axis];
        array->order[axis] = before[given.dim[axis]];
    }
    return (given.rank == array->shape.rank && seen == (1U << given.rank) - 1) ||
           tu_fail("transpose: %s is no order of %d axes", TU_SHAPE_TEXT(&given),
                   array->shape.rank);
}

/* The codec "bytes", at this place in the list, and those after it. */
static bool parse_packing(const tu_tree *codecs, size_t first, size_t item_size,
                          tu_zarr_packing *packing)
{
    const tu_tree *codec = tu_zarr_item(codecs, first);
    if (strcmp(name_of(codec), "bytes") != 0)
        return codec ? tu_fail("the codec '%.60s' is not read here", name_of(codec))
                     : tu_fail("the codec 'bytes' is missing");
    const int endian =
        tu_choice_index("little|big", text_or(settings_of(codec), "endian", "little"));
    packing->is_big_endian = endian == 1;
    while ((codec = tu_zarr_item(codecs, ++first))) {
        if (!add_step(packing, name_of(codec), settings_of(codec), item_size))
            return false;
    }
    return endian >= 0 || tu_fail("endian is neither little nor big");
}

static bool parse_index(const tu_tree *settings, tu_zarr_array *array)
{
    const tu_zarr_packing *packing = &array->index_packing;
    const int location = tu_choice_index("end|start", text_or(settings, "index_location", "end"));
    array->has_index_first = location == 1;
    if (!parse_packing(tu_tree_get(settings, "index_codecs"), 0, 1, &array->index_packing))
        return tu_fail_in("index_codecs");
    for (int i = 0; i < packing->count; i++) {
        if (!packing->steps[i].is_checksum)
            return tu_fail("a shard's index cannot be compressed");
    }
    return location >= 0 || tu_fail("index_location is neither start nor end");
}

/* The inner shape and the index have their axes as the transposes so far have left them. */
static bool parse_shard(const tu_tree *settings, tu_zarr_array *array)
{
    const tu_shape shard = array->chunk;
    if (!parse_chunk(settings, "chunk_shape", array))
        return false;
    const tu_shape inner = array->chunk;
    double count = 1;
    for (int i = 0; i < inner.rank; i++) {
        const int axis = array->index_order[i] = array->order[i];
        if (shard.dim[axis] % inner.dim[i] != 0)
            return tu_fail("shards of %s cannot have chunks of %s", TU_SHAPE_TEXT(&shard),
                           TU_SHAPE_TEXT(&inner));
        array->chunk.dim[axis] = inner.dim[i];
        array->per_file.dim[axis] = shard.dim[axis] / inner.dim[i];
        count *= (double)array->per_file.dim[axis];
    }
    array->is_sharded = true;
    return count <= MOST_CHUNKS_IN_SHARD
               ? parse_index(settings, array)
               : tu_fail("a shard has %.0f chunks; the limit is %d", count, MOST_CHUNKS_IN_SHARD);
}

static bool parse_codecs(const tu_tree *codecs, tu_zarr_array *array)
{
    size_t at = 0;
    const tu_tree *codec = NULL;
    while (at < TU_ZARR_MOST_STEPS &&
           strcmp(name_of(codec = tu_zarr_item(codecs, at)), "transpose") == 0) {
        if (!parse_transpose(settings_of(codec), array))
            return false;
        at++;
    }
    if (array->is_sharded || strcmp(name_of(codec), "sharding_indexed") != 0)
        return parse_packing(codecs, at, array->item_size, &array->packing);
    if (at + 1 < codecs->count)
        return tu_fail("the codec '%.60s' is not read around whole shards",
                       name_of(tu_zarr_item(codecs, at + 1)));
    return parse_shard(settings_of(codec), array) &&
           parse_codecs(tu_tree_get(settings_of(codec), "codecs"), array);
}

/* An extension may change what the chunks mean, unless it says that it does not. */
static bool check_understood(const tu_tree *metadata)
{
    static const char known[] =
        "zarr_format|node_type|shape|data_type|chunk_grid|fill_value|codecs|"
        "chunk_key_encoding|attributes|dimension_names|storage_transformers";
    TU_EACH_CHILD(member, metadata)
    {
        if (tu_choice_index(known, member->name) < 0 && setting(member, "must_understand", 1))
            return tu_fail("the extension '%.60s' is not read", member->name);
    }
    const tu_tree *transformer = tu_zarr_item(tu_tree_get(metadata, "storage_transformers"), 0);
    return !transformer ||
           tu_fail("the storage transformer '%.60s' is not read", name_of(transformer));
}

static bool parse_version_3(const tu_tree *metadata, tu_zarr_array *array)
{
    const tu_tree *grid = tu_tree_get(metadata, "chunk_grid");
    const tu_tree *keys = tu_tree_get(metadata, "chunk_key_encoding");
    if (strcmp(name_of(grid), "regular") != 0)
        return tu_fail("the chunk grid '%.60s' is not read", name_of(grid));
    if (tu_choice_index("default|v2", name_of(keys)) < 0)
        return tu_fail("the chunk key encoding '%.60s' is not read", name_of(keys));
    array->has_prefix = strcmp(name_of(keys), "default") == 0;
    return check_understood(metadata) && parse_chunk(settings_of(grid), "chunk_shape", array) &&
           parse_separator(settings_of(keys), "separator", array->has_prefix ? "/" : ".", array) &&
           parse_codecs(tu_tree_get(metadata, "codecs"), array);
}

static void start_plain(tu_zarr_array *array)
{
    array->per_file.rank = array->shape.rank;
    for (int axis = 0; axis < TU_MAX_RANK; axis++) {
        array->order[axis] = array->index_order[axis] = axis;
        array->per_file.dim[axis] = 1;
    }
}

static bool check_sizes(const tu_zarr_array *array)
{
    int64_t size = 0;
    if (!tu_shape_bytes(&array->shape, (int64_t)array->item_size, &size))
        return false;
    return (tu_shape_bytes(&array->chunk, (int64_t)array->item_size, &size) &&
            size <= TU_LARGEST_CHUNK) ||
           tu_fail("chunks of %s %s are too large; the limit is %d MiB",
                   tu_dtype_name(array->dtype), TU_SHAPE_TEXT(&array->chunk),
                   TU_LARGEST_CHUNK >> 20);
}

bool tu_zarr_array_parse(const tu_zarr_node *node, tu_zarr_array *array)
{
    const tu_tree *metadata = node->metadata;
    *array = (tu_zarr_array){node->version};
    if (!node->is_array)
        return tu_fail("it is a group, not an array");
    if (!parse_shape(metadata, "shape", &array->shape))
        return tu_fail_in("%s", node->file);
    start_plain(array);
    return (tu_zarr_parse_type(tu_tree_get(metadata, node->version == 2 ? "dtype" : "data_type"),
                               array) &&
            (node->version == 2 ? parse_version_2(node, array)
                                : parse_version_3(metadata, array)) &&
            tu_zarr_parse_fill(tu_tree_get(metadata, "fill_value"), array) && check_sizes(array)) ||
           tu_fail_in("%s", node->file);
}

/* Shuffled LZ4 keeps up with a disk. It has no checksum, so version 3 adds one. */
bool tu_zarr_array_new(int version, const tu_tensor *model, const tu_shape *chunk,
                       tu_zarr_array *array)
{
    enum { BLOSC_LEVEL = 5 };
    if (model->dtype == TU_BF16)
        return tu_fail("Zarr has no bf16; tcast f32 makes it fit");
    *array = (tu_zarr_array){version,
                             model->dtype,
                             (size_t)tu_max((int64_t)model->item_size, 1),
                             .shape = model->shape,
                             .chunk = *chunk,
                             .separator = '/',
                             .has_prefix = version == 3};
    start_plain(array);
    array->packing.count = version == 3 ? 2 : 1;
    array->packing.steps[0].codec =
        tu_codec_is_built(TU_BLOSC)
            ? (tu_codec){TU_BLOSC, BLOSC_LEVEL, false, "lz4", 1, tu_dtype_size(model->dtype)}
            : (tu_codec){tu_codec_is_built(TU_ZSTD) ? TU_ZSTD : TU_GZIP, 1};
    array->packing.steps[1].is_checksum = true;
    return check_sizes(array);
}

static void print_shape(tu_text *json, const char *name, const tu_shape *shape)
{
    tu_text_printf(json, "\"%s\":[", name);
    for (int axis = 0; axis < shape->rank; axis++)
        tu_text_printf(json, "%s%" PRId64, axis ? "," : "", shape->dim[axis]);
    tu_text_printf(json, "]");
}

static void print_codec(tu_text *json, const tu_codec *codec, int version)
{
    const char *name = codec->kind == TU_BLOSC ? "blosc" : codec->kind == TU_ZSTD ? "zstd" : "gzip";
    tu_text_printf(json, version == 2 ? "{\"id\":\"%s\"," : "{\"name\":\"%s\",\"configuration\":{",
                   name);
    if (codec->kind != TU_BLOSC)
        tu_text_printf(json, "\"level\":%d%s", codec->level,
                       codec->kind == TU_ZSTD && version == 3 ? ",\"checksum\":false" : "");
    else
        tu_text_printf(json, "\"cname\":\"%s\",\"clevel\":%d,\"blocksize\":0,\"shuffle\":%s",
                       codec->compressor, codec->level, version == 2 ? "1" : "\"shuffle\"");
    if (codec->kind == TU_BLOSC && version == 3)
        tu_text_printf(json, ",\"typesize\":%zu", codec->item_size);
    tu_text_printf(json, "%s", version == 2 ? "}" : "}}");
}

void tu_zarr_array_print(tu_text *json, const tu_zarr_array *array)
{
    print_shape(json, "shape", &array->shape);
    tu_text_printf(json, ",");
    tu_zarr_print_type(json, array);
    if (array->version == 2) {
        tu_text_printf(json, ",\"order\":\"C\",\"filters\":null,\"dimension_separator\":\"/\",");
        print_shape(json, "chunks", &array->chunk);
        tu_text_printf(json, ",\"compressor\":");
        print_codec(json, &array->packing.steps[0].codec, 2);
        return;
    }
    tu_text_printf(json, ",\"chunk_grid\":{\"name\":\"regular\",\"configuration\":{");
    print_shape(json, "chunk_shape", &array->chunk);
    tu_text_printf(json, "}},\"chunk_key_encoding\":{\"name\":\"default\",\"configuration\":"
                         "{\"separator\":\"/\"}},\"codecs\":[{\"name\":\"bytes\",\"configuration\":"
                         "{\"endian\":\"little\"}},");
    print_codec(json, &array->packing.steps[0].codec, 3);
    tu_text_printf(json, ",{\"name\":\"crc32c\"}]");
}
