/* The files of chunks and shards. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "format/volume/zarr/chunk.h"
#include "io/bytes.h"

const char *tu_zarr_key(const tu_zarr_array *array, const int64_t *place)
{
    tu_text *key = tu_text_new();
    if (!key)
        return NULL;
    tu_text_printf(key, "%s", array->has_prefix ? "c" : array->shape.rank == 0 ? "0" : "");
    for (int axis = 0; axis < array->shape.rank; axis++) {
        tu_text_add(key, &array->separator, key->length > 0);
        tu_text_printf(key, "%" PRId64, place[axis] / array->per_file.dim[axis]);
    }
    return tu_text_string(key);
}

int64_t tu_zarr_number_in_file(const tu_zarr_array *array, const int64_t *place)
{
    int64_t number = 0;
    for (int i = 0; i < array->shape.rank; i++) {
        const int64_t count = array->per_file.dim[array->index_order[i]];
        number = number * count + place[array->index_order[i]] % count;
    }
    return number;
}

bool tu_zarr_blame(const tu_zarr_array *array, const char *key)
{
    return key && tu_fail_in("%s %s", array->is_sharded ? "shard" : "chunk", key);
}

static void close_file(void *object)
{
    const tu_zarr_file *file = object;
    if (file->fd >= 0)
        close(file->fd);
}

/* A link that leads nowhere stands for data that have not been fetched, as in git-annex. Another
 * job may have made the file meanwhile. */
static bool check_missing(char *path, size_t folder_length)
{
    struct stat status;
    while (lstat(path, &status) != 0) {
        char *slash = strrchr(path, '/');
        if (!slash || (size_t)(slash - path) <= folder_length)
            return true;
        *slash = '\0';
    }
    return !S_ISLNK(status.st_mode) || stat(path, &status) == 0 ||
           tu_fail("it is behind a link that leads nowhere");
}

tu_zarr_file *tu_zarr_file_open(const tu_zarr_array *array, const char *folder, const char *key)
{
    char *path = key ? tu_sprintf("%s/%s", folder, key) : NULL;
    tu_zarr_file *file = path ? tu_object_new(sizeof *file, close_file) : NULL;
    if (!file)
        return NULL;
    file->array = array;
    file->fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file->fd < 0 && errno == ENOENT)
        return check_missing(path, strlen(folder)) ? file : NULL;
    if (file->fd < 0 || fstat(file->fd, &file->status) != 0)
        return tu_fail_null("%s", strerror(errno));
    return S_ISREG(file->status.st_mode) ? file : tu_fail_null("it is no plain file");
}

static const unsigned char *read_bytes(const tu_zarr_file *file, uint64_t offset, size_t size)
{
    unsigned char *bytes = tu_scratch(size + 1);
    for (size_t done = 0; bytes && done < size;) {
        const ssize_t got = pread(file->fd, bytes + done, size - done, (off_t)(offset + done));
        if (got == 0 || (got < 0 && errno != EINTR))
            return tu_fail_null("%s", got == 0 ? "it is cut short" : strerror(errno));
        done += got > 0 ? (size_t)got : 0;
    }
    return bytes;
}

static size_t size_of_entries(const tu_zarr_array *array)
{
    return (size_t)tu_zarr_chunks_in_file(array) * sizeof(tu_zarr_entry);
}

size_t tu_zarr_index_size(const tu_zarr_array *array)
{
    return array->is_sharded
               ? size_of_entries(array) + (size_t)array->index_packing.count * sizeof(uint32_t)
               : 0;
}

static const unsigned char *read_index(const tu_zarr_file *file, size_t skipped, size_t size)
{
    const size_t whole = tu_zarr_index_size(file->array);
    if ((size_t)file->status.st_size < whole)
        return tu_fail_null("it is cut short");
    const uint64_t start = file->array->has_index_first ? 0 : (size_t)file->status.st_size - whole;
    return read_bytes(file, start + skipped, size);
}

static tu_zarr_entry entry_without_index(const tu_zarr_file *file)
{
    return file->fd < 0 ? (tu_zarr_entry){UINT64_MAX, UINT64_MAX}
                        : (tu_zarr_entry){0, (uint64_t)file->status.st_size};
}

tu_zarr_entry *tu_zarr_file_index(const tu_zarr_file *file)
{
    const tu_zarr_array *array = file->array;
    tu_zarr_entry *entries = tu_scratch(size_of_entries(array));
    if (!entries)
        return NULL;
    if (file->fd < 0 || !array->is_sharded) {
        for (int64_t i = 0; i < tu_zarr_chunks_in_file(array); i++)
            entries[i] = entry_without_index(file);
        return entries;
    }
    const size_t size = tu_zarr_index_size(array);
    const tu_bytes packed = {read_index(file, 0, size), size};
    return packed.data && tu_zarr_unpack(&array->index_packing, sizeof(uint64_t), packed, entries,
                                         size_of_entries(array))
               ? entries
               : tu_fail_in_null("its index");
}

bool tu_zarr_file_entry(const tu_zarr_file *file, int64_t number, tu_zarr_entry *entry)
{
    *entry = entry_without_index(file);
    if (file->fd < 0 || !file->array->is_sharded)
        return true;
    const unsigned char *at = read_index(file, (size_t)number * sizeof *entry, sizeof *entry);
    const bool is_big = file->array->index_packing.is_big_endian;
    if (at)
        *entry = (tu_zarr_entry){tu_load_number(at, sizeof(uint64_t), is_big),
                                 tu_load_number(at + sizeof(uint64_t), sizeof(uint64_t), is_big)};
    return at;
}

bool tu_zarr_file_chunk(const tu_zarr_file *file, tu_zarr_entry entry, tu_bytes *packed)
{
    *packed = (tu_bytes){0};
    if (entry.offset == UINT64_MAX && entry.size == UINT64_MAX)
        return true;
    const uint64_t index_size = tu_zarr_index_size(file->array);
    const uint64_t first = file->array->has_index_first ? index_size : 0;
    const uint64_t end = first + (uint64_t)file->status.st_size - index_size;
    if (entry.offset < first || entry.offset > end || entry.size > end - entry.offset)
        return tu_fail("it is damaged or cut short: its index points outside its chunks");
    const size_t size = tu_zarr_chunk_size(file->array);
    if (entry.size == 0 || entry.size > tu_codec_bound(tu_codec_bound(size)))
        return tu_fail("it is damaged: %" PRIu64 " bytes are no chunk of %zu", entry.size, size);
    *packed = (tu_bytes){read_bytes(file, entry.offset, entry.size), entry.size};
    return packed->data;
}
