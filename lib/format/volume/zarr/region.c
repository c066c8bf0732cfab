/* Jobs that share a chunk or a shard take turns by a lock on one byte of the array's metadata file,
 * far past its end. Such locks reach other machines on NFS, and end with a job that is killed. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/hash.h"
#include "core/spool.h"
#include "core/threads.h"
#include "format/volume/chunks.h"
#include "format/volume/zarr/chunk.h"
#include "format/volume/zarr/write.h"
#include "io/atomic_file.h"
#include "io/output.h"
#include "io/paths.h"

enum { FIRST_LOCK = 1 << 30, LOCKS = 1 << 29 };

struct tu_zarr_region {
    tu_object object;
    tu_zarr_array array;
    char *folder;
    char *metadata;
    tu_section covered;
    tu_section touched; /* On the grid of chunks. */
    tu_spool *spool;
    _Atomic int64_t spooled;
    tu_range *waiting; /* Where each touched chunk lies in the spool. */
};

static void destroy(void *object)
{
    tu_zarr_region *self = object;
    free(self->folder);
    free(self->metadata);
    free(self->waiting);
    tu_release(self->spool);
}

typedef struct {
    tu_object object;
    int fd;
} held_lock;

static void unlock(void *object)
{
    const held_lock *lock = object;
    if (lock->fd >= 0)
        close(lock->fd);
}

/* Until the scope ends. Each lock has a descriptor of its own, so threads exclude each other too.
 */
static bool lock_file(const tu_zarr_region *self, const char *key)
{
    held_lock *lock = tu_object_new(sizeof *lock, unlock);
    if (!lock)
        return false;
    struct flock byte = {.l_type = F_WRLCK,
                         .l_whence = SEEK_SET,
                         .l_start = FIRST_LOCK + (off_t)(tu_hash_string(0, key) % LOCKS),
                         .l_len = 1};
    lock->fd = open(self->metadata, O_RDWR | O_CLOEXEC);
    while (lock->fd >= 0) {
        if (fcntl(lock->fd, F_OFD_SETLKW, &byte) == 0)
            return true;
        if (errno != EINTR)
            break;
    }
    return tu_fail_fatal("cannot lock %s: %s; without locks, a region must end where %s do",
                         self->metadata, strerror(errno),
                         self->array.is_sharded ? "shards" : "chunks");
}

/* In elements. */
static tu_shape file_shape(const tu_zarr_array *array)
{
    tu_shape shape = array->chunk;
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dim[axis] *= array->per_file.dim[axis];
    return shape;
}

/* Whether the region has all that the array has of a chunk or a file. */
static bool covers(const tu_zarr_region *self, const tu_section *box)
{
    const tu_section all = tu_section_all(&self->array.shape);
    const tu_section own = tu_section_meet(box, &all);
    const tu_section part = tu_section_meet(&own, &self->covered);
    return tu_section_count(&part) == tu_section_count(&own);
}

static bool check_can_lock(const tu_zarr_region *self)
{
    TU_SCOPE;
    const tu_shape file = file_shape(&self->array);
    tu_section files = tu_chunks_touched(&self->covered, &file);
    for (int axis = 0; axis < files.rank; axis++) {
        files.along[axis].begin *= file.dim[axis];
        files.along[axis].end *= file.dim[axis];
    }
    return covers(self, &files) || lock_file(self, "");
}

static tu_range *waiting_at(const tu_zarr_region *self, const int64_t *place)
{
    int64_t number = 0;
    for (int axis = 0; axis < self->touched.rank; axis++) {
        const tu_range along = self->touched.along[axis];
        number = number * tu_range_length(along) + place[axis] - along.begin;
    }
    return &self->waiting[number];
}

static tu_section box_at(const tu_zarr_array *array, const int64_t *place)
{
    tu_section box = {.rank = array->chunk.rank};
    for (int axis = 0; axis < box.rank; axis++) {
        const int64_t length = array->chunk.dim[axis];
        box.along[axis] = (tu_range){place[axis] * length, (place[axis] + 1) * length};
    }
    return box;
}

/* Packs the old chunk with the region's part of the fresh elements in it. */
static bool overlay(const tu_zarr_region *self, const tu_section *box, const void *fresh,
                    tu_bytes old, tu_bytes *packed)
{
    const tu_zarr_array *array = &self->array;
    const tu_section part = tu_section_meet(box, &self->covered);
    void *own = tu_scratch((size_t)tu_section_count(&part) * array->item_size);
    void *merged = tu_scratch(tu_zarr_chunk_size(array));
    if (!own || !merged || !tu_zarr_decode(array, old, merged))
        return false;
    tu_section_copy(own, &part, fresh, box, array->item_size);
    tu_section_copy(merged, box, own, &part, array->item_size);
    return tu_zarr_encode(array, merged, packed);
}

static bool spool_chunk(void *context, const tu_chunk *chunk)
{
    tu_zarr_region *self = context;
    const tu_section box = box_at(&self->array, chunk->place);
    tu_bytes packed;
    if (!(tu_section_count(&chunk->covered) == chunk->elements->count
              ? tu_zarr_encode(&self->array, chunk->elements->data, &packed)
              : overlay(self, &box, chunk->elements->data, (tu_bytes){0}, &packed)))
        return false;
    const int64_t begin = atomic_fetch_add(&self->spooled, (int64_t)packed.size);
    const tu_range own = {begin, begin + (int64_t)packed.size};
    *waiting_at(self, chunk->place) = own;
    return !packed.data || tu_spool_write(self->spool, own.begin, packed);
}

tu_zarr_region *tu_zarr_region_new(const tu_zarr_node *node, const tu_zarr_array *array,
                                   tu_tensor *tensor, const int64_t *start)
{
    const char *metadata = tu_join_path(node->folder, node->file);
    tu_zarr_region *self = metadata ? tu_object_new(sizeof *self, destroy) : NULL;
    if (!self)
        return NULL;
    self->array = *array;
    self->covered.rank = tensor->shape.rank;
    for (int axis = 0; axis < tensor->shape.rank; axis++)
        self->covered.along[axis] = (tu_range){start[axis], start[axis] + tensor->shape.dim[axis]};
    self->touched = tu_chunks_touched(&self->covered, &array->chunk);
    const size_t count = (size_t)tu_section_count(&self->touched) + 1;
    self->folder = strdup(node->folder);
    self->metadata = strdup(metadata);
    self->waiting = calloc(count, sizeof(tu_range));
    if (!self->folder || !self->metadata || !self->waiting)
        return tu_out_of_memory(count * sizeof(tu_range));
    self->spool = tu_retain(tu_spool_new());
    return self->spool && check_can_lock(self) &&
                   tu_each_chunk(tensor, &array->chunk, start, spool_chunk, self)
               ? self
               : NULL;
}

/* One file that is being replaced. */
typedef struct {
    const tu_zarr_region *region;
    const tu_zarr_file *old; /* NULL if nothing of it stays. */
    tu_zarr_entry *index;    /* The old one, which turns into the new. */
    tu_output *output;
    uint64_t size;
    bool has_chunk;
} rewriting;

static bool fetch_waiting(const tu_zarr_region *self, const int64_t *place, tu_bytes *packed)
{
    const tu_range own = *waiting_at(self, place);
    const size_t size = (size_t)tu_range_length(own);
    void *data = size ? tu_scratch(size) : NULL;
    *packed = (tu_bytes){data, size};
    return size == 0 || (data && tu_spool_read(self->spool, own.begin, data, size));
}

static bool make_chunk(const rewriting *self, const int64_t *place, tu_zarr_entry entry,
                       tu_bytes *packed)
{
    const tu_zarr_region *region = self->region;
    const tu_section box = box_at(&region->array, place);
    const tu_section part = tu_section_meet(&box, &region->covered);
    *packed = (tu_bytes){0};
    if (tu_section_count(&part) == 0)
        return !self->old || tu_zarr_file_chunk(self->old, entry, packed);
    if (covers(region, &box))
        return fetch_waiting(region, place, packed);
    tu_bytes old;
    void *fresh = tu_scratch(tu_zarr_chunk_size(&region->array));
    return fresh && fetch_waiting(region, place, packed) &&
           tu_zarr_file_chunk(self->old, entry, &old) &&
           (!old.data || (tu_zarr_decode(&region->array, *packed, fresh) &&
                          overlay(region, &box, fresh, old, packed)));
}

static bool add_chunks(rewriting *self, const tu_section *chunks)
{
    const tu_zarr_array *array = &self->region->array;
    for (int64_t i = 0; i < tu_section_count(chunks); i++) {
        TU_SCOPE;
        int64_t place[TU_MAX_RANK];
        tu_chunk_among(chunks, i, &array->chunk, place);
        tu_zarr_entry *entry = &self->index[tu_zarr_number_in_file(array, place)];
        tu_bytes packed;
        if (!make_chunk(self, place, *entry, &packed) ||
            (packed.data && !tu_output_write(self->output, packed.data, packed.size)))
            return false;
        *entry = packed.data ? (tu_zarr_entry){self->size, packed.size}
                             : (tu_zarr_entry){UINT64_MAX, UINT64_MAX};
        self->size += packed.size;
        self->has_chunk |= packed.data != NULL;
    }
    return true;
}

/* One that comes first is written twice: to make room, and when it is known. */
static bool add_index(rewriting *self)
{
    const tu_zarr_array *array = &self->region->array;
    const tu_bytes entries = {(const unsigned char *)self->index,
                              (size_t)tu_zarr_chunks_in_file(array) * sizeof(tu_zarr_entry)};
    tu_bytes packed;
    if (!tu_zarr_pack(&array->index_packing, sizeof(uint64_t), entries, &packed))
        return false;
    if (array->has_index_first && self->size > 0)
        return tu_output_patch(self->output, 0, packed.data, packed.size);
    self->size += packed.size;
    return tu_output_write(self->output, packed.data, packed.size);
}

/* The new file is begun before the old is opened: that makes NFS look at the folder afresh. What
 * other jobs have finished must survive a crash of this machine. */
static bool rewrite(const tu_zarr_region *region, const char *key, const tu_section *chunks,
                    bool is_shared)
{
    const tu_zarr_array *array = &region->array;
    const char *path = tu_join_path(region->folder, key);
    rewriting self = {region};
    if (!path || (is_shared && !lock_file(region, key)) || !tu_make_parent_folders(path))
        return false;
    if (!tu_is_plain_file(path))
        return tu_fail("it is no plain file");
    self.output =
        tu_output_open(path, TU_OUTPUT_REPLACE_LINK | (is_shared ? TU_OUTPUT_DURABLE : 0));
    if (!self.output || (is_shared && !(self.old = tu_zarr_file_open(array, region->folder, key))))
        return false;
    self.index =
        tu_zarr_file_index(self.old ? self.old : &(tu_zarr_file){.array = array, .fd = -1});
    if (!self.index || (array->has_index_first && !add_index(&self)) || !add_chunks(&self, chunks))
        return false;
    if (!self.has_chunk)
        return unlink(path) == 0 || errno == ENOENT || tu_fail_writing(path);
    return (!array->is_sharded || add_index(&self)) && tu_output_commit(self.output);
}

static bool write_file(void *context, int64_t index)
{
    const tu_zarr_region *self = context;
    const tu_zarr_array *array = &self->array;
    const tu_shape shape = file_shape(array);
    const tu_section files = tu_chunks_touched(&self->covered, &shape);
    int64_t place[TU_MAX_RANK];
    const tu_section box = tu_chunk_among(&files, index, &shape, place);
    const tu_section chunks = tu_chunks_touched(&box, &array->chunk);
    tu_chunk_among(&chunks, 0, &array->chunk, place);
    const char *key = tu_zarr_key(array, place);
    return rewrite(self, key, &chunks, !covers(self, &box)) || tu_zarr_blame(array, key);
}

bool tu_zarr_region_commit(tu_zarr_region *self)
{
    const tu_shape shape = file_shape(&self->array);
    const tu_section files = tu_chunks_touched(&self->covered, &shape);
    return tu_section_count(&self->covered) == 0 ||
           tu_parallel_for(tu_section_count(&files), write_file, self) ||
           tu_fail_in("%s", self->folder);
}
