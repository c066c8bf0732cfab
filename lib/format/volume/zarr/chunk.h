/* The chunks of a Zarr array, and the files that hold them. Any thread may call these, and the
 * scope owns what they give. Packed bytes without data stand for a chunk of fill values. */
#ifndef TU_FORMAT_VOLUME_ZARR_CHUNK_H
#define TU_FORMAT_VOLUME_ZARR_CHUNK_H

#include <sys/stat.h>

#include "format/volume/zarr/array.h"

/* To and from all of a chunk's elements in C order. */
bool tu_zarr_decode(const tu_zarr_array *array, tu_bytes packed, void *to);
bool tu_zarr_encode(const tu_zarr_array *array, const void *elements, tu_bytes *packed);

/* The same steps for a shard's index, whose size is known. */
bool tu_zarr_unpack(const tu_zarr_packing *packing, size_t unit, tu_bytes packed, void *to,
                    size_t size);
bool tu_zarr_pack(const tu_zarr_packing *packing, size_t unit, tu_bytes plain, tu_bytes *packed);

/* For the chunk at this place on the grid: its file's name, and its number in that file's index. */
const char *tu_zarr_key(const tu_zarr_array *array, const int64_t *place);
int64_t tu_zarr_number_in_file(const tu_zarr_array *array, const int64_t *place);

/* Where a chunk lies in its file. Both are UINT64_MAX if it is missing. */
typedef struct {
    uint64_t offset;
    uint64_t size;
} tu_zarr_entry;

/* A shard, or a single chunk as if it were one. It stays open until the scope ends. */
typedef struct {
    tu_object object;
    const tu_zarr_array *array;
    int fd; /* -1 if it is missing. */
    struct stat status;
} tu_zarr_file;

/* Errors of these do not name the file; tu_zarr_blame does, and returns false. */
tu_zarr_file *tu_zarr_file_open(const tu_zarr_array *array, const char *folder, const char *key);
bool tu_zarr_blame(const tu_zarr_array *array, const char *key);

/* As it is stored. */
size_t tu_zarr_index_size(const tu_zarr_array *array);

/* All entries, checked; and one of an index that has been. */
tu_zarr_entry *tu_zarr_file_index(const tu_zarr_file *file);
bool tu_zarr_file_entry(const tu_zarr_file *file, int64_t number, tu_zarr_entry *entry);

bool tu_zarr_file_chunk(const tu_zarr_file *file, tu_zarr_entry entry, tu_bytes *packed);

/* A stored tensor (core/stored.h), unless it is text. Errors of reading start with `title`. */
tu_tensor *tu_zarr_tensor(const tu_zarr_array *array, const char *folder, const char *title);

#endif
