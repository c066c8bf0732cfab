/* What the metadata of a Zarr array say, in either version. */
#ifndef TU_FORMAT_VOLUME_ZARR_ARRAY_H
#define TU_FORMAT_VOLUME_ZARR_ARRAY_H

#include "format/volume/codecs.h"
#include "format/volume/zarr/node.h"

enum { TU_ZARR_MOST_STEPS = 4 };

/* What is done to the bytes of a chunk or of a shard's index, in the order of writing. */
typedef struct {
    bool is_big_endian;
    int count;
    struct {
        bool is_checksum; /* Then it adds a CRC-32C, and has no codec. */
        tu_codec codec;
    } steps[TU_ZARR_MOST_STEPS];
} tu_zarr_packing;

typedef struct {
    int version;
    tu_dtype dtype;
    size_t item_size;
    bool is_utf32;          /* For text. */
    unsigned char fill[16]; /* For text, only whether it is other than empty. */
    tu_shape shape;

    tu_shape chunk;         /* In a shard, the inner one. */
    int order[TU_MAX_RANK]; /* The axes as they lie in a chunk, the slowest first. */
    tu_zarr_packing packing;

    char separator;
    bool has_prefix; /* Keys start with "c". */

    bool is_sharded;
    tu_shape per_file; /* Chunks; all 1 without shards. */
    int index_order[TU_MAX_RANK];
    bool has_index_first;
    tu_zarr_packing index_packing;
} tu_zarr_array;

/* It refuses what could not be decoded, and what is too large. */
bool tu_zarr_array_parse(const tu_zarr_node *node, tu_zarr_array *array);

/* One as we write them. */
bool tu_zarr_array_new(int version, const tu_tensor *model, const tu_shape *chunk,
                       tu_zarr_array *array);

/* Appends the members of such a one's metadata, but for those that tell of its axes. */
void tu_zarr_array_print(tu_text *json, const tu_zarr_array *array);

static inline size_t tu_zarr_chunk_size(const tu_zarr_array *array)
{
    return (size_t)tu_shape_product(&array->chunk, 0, array->chunk.rank) * array->item_size;
}

static inline int64_t tu_zarr_chunks_in_file(const tu_zarr_array *array)
{
    return tu_shape_product(&array->per_file, 0, array->per_file.rank);
}

/* For array.c: the type, the fill value that may be NULL, and both as JSON members. */
bool tu_zarr_parse_type(const tu_tree *type, tu_zarr_array *array);
bool tu_zarr_parse_fill(const tu_tree *fill, tu_zarr_array *array);
void tu_zarr_print_type(tu_text *json, const tu_zarr_array *array);

#endif
