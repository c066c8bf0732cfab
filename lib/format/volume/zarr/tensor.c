/* An array as a tensor. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "core/hash.h"
#include "format/volume/chunks.h"
#include "format/volume/zarr/chunk.h"

/* A few bytes of metadata can claim any size, since chunks may be missing. A vast array can be
 * cropped, but the reading of one that proves to be all but empty is given up. */
enum { ALWAYS_FILLED = 1 << 30, FILLED_PER_BYTE = 1 << 15, LEAST_COUNTED = 64 << 10 };
static const int64_t vast_size = (int64_t)1 << 40;

enum { LARGEST_TEXT = 64 << 20, MOST_TEXT_CHUNKS = 1 << 16 };

typedef struct {
    tu_object object;
    tu_zarr_array array;
    char *folder;
    char *title;
    struct stat status; /* Of the folder. */
    pthread_mutex_t lock;
    tu_dict *checked; /* The shards whose index has been. */
    bool is_vast;
    _Atomic int64_t may_fill;
} source;

static void destroy(void *object)
{
    source *self = object;
    free(self->folder);
    free(self->title);
    tu_release(self->checked);
    pthread_mutex_destroy(&self->lock);
}

static bool check_index(source *self, const tu_zarr_file *file)
{
    const struct stat *status = &file->status;
    const int64_t identity[] = {(int64_t)status->st_ino, status->st_size, status->st_mtim.tv_sec,
                                status->st_mtim.tv_nsec};
    pthread_mutex_lock(&self->lock);
    const bool ok =
        tu_dict_find(self->checked, identity, sizeof identity) ||
        (tu_zarr_file_index(file) && tu_dict_put(self->checked, identity, sizeof identity, 0));
    pthread_mutex_unlock(&self->lock);
    return ok;
}

/* Else its chunks would pass for missing ones, or mix with those of another array. */
static bool check_still_there(const source *self)
{
    struct stat now;
    return (stat(self->folder, &now) == 0 && now.st_ino == self->status.st_ino) ||
           tu_fail("the array was removed or replaced while it was being read");
}

static bool count_filled(source *self, tu_bytes packed)
{
    const int64_t size = tu_max((int64_t)tu_zarr_chunk_size(&self->array), LEAST_COUNTED);
    if (!self->is_vast || self->may_fill > INT64_MAX / 2)
        return true;
    const int64_t change = packed.data ? (int64_t)packed.size * FILLED_PER_BYTE : -size;
    return atomic_fetch_add(&self->may_fill, change) + change >= 0 ||
           tu_fail("it claims the shape %s, but next to no chunk is there; past 1 TiB, that is "
                   "read only in crops of up to %d GiB",
                   TU_SHAPE_TEXT(&self->array.shape), ALWAYS_FILLED >> 30);
}

static bool decode_chunk(void *state, const int64_t *place, void *to)
{
    source *self = state;
    const tu_zarr_array *array = &self->array;
    const char *key = tu_zarr_key(array, place);
    const tu_zarr_file *file = tu_zarr_file_open(array, self->folder, key);
    tu_zarr_entry entry;
    tu_bytes packed = {0};
    const bool ok =
        (file && (!array->is_sharded || file->fd < 0 || check_index(self, file)) &&
         tu_zarr_file_entry(file, tu_zarr_number_in_file(array, place), &entry) &&
         tu_zarr_file_chunk(file, entry, &packed) && tu_zarr_decode(array, packed, to)) ||
        tu_zarr_blame(array, key);
    return (ok && check_still_there(self) && count_filled(self, packed)) ||
           (*self->title && tu_fail_in("%s", self->title));
}

/* In place: no character takes more bytes in UTF-8. */
static bool narrow_text(tu_tensor *text)
{
    tu_text *utf8 = tu_text_new();
    for (int64_t i = 0; utf8 && i < text->count; i++) {
        char *item = (char *)text->data + (size_t)i * text->item_size;
        utf8->length = 0;
        uint32_t code = 0;
        for (size_t at = 0; at < text->item_size; at += sizeof code) {
            memcpy(&code, item + at, sizeof code);
            tu_text_add_code_point(utf8, code);
        }
        if (!tu_text_string(utf8))
            return false;
        memset(item, 0, text->item_size);
        memcpy(item, utf8->data, utf8->length);
    }
    return utf8;
}

static tu_tensor *read_text(source *self)
{
    const tu_zarr_array *array = &self->array;
    const tu_section all = tu_section_all(&array->shape);
    const tu_section grid = tu_chunks_touched(&all, &array->chunk);
    const int64_t count = tu_section_count(&grid);
    if (count > MOST_TEXT_CHUNKS || count * (int64_t)tu_zarr_chunk_size(array) > LARGEST_TEXT)
        return tu_fail_null("the limit for an array of text is %d MiB in %d chunks",
                            LARGEST_TEXT >> 20, MOST_TEXT_CHUNKS);
    tu_tensor *text = tu_tensor_new_text(array->item_size, &array->shape);
    for (int64_t i = 0; text && i < count; i++) {
        TU_SCOPE;
        int64_t place[TU_MAX_RANK];
        const tu_section own = tu_chunk_among(&grid, i, &array->chunk, place);
        void *chunk = tu_scratch(tu_zarr_chunk_size(array));
        if (!chunk || !decode_chunk(self, place, chunk))
            return NULL;
        tu_section_copy(text->data, &all, chunk, &own, array->item_size);
    }
    return text && (!array->is_utf32 || narrow_text(text)) ? text : NULL;
}

tu_tensor *tu_zarr_tensor(const tu_zarr_array *array, const char *folder, const char *title)
{
    source *self = tu_object_new(sizeof *self, destroy);
    if (!self)
        return NULL;
    pthread_mutex_init(&self->lock, NULL);
    self->array = *array;
    self->folder = strdup(folder);
    self->title = strdup(array->dtype == TU_TEXT ? "" : title);
    self->is_vast = tu_shape_product(&array->shape, 0, array->shape.rank) >
                    vast_size / (int64_t)array->item_size;
    self->may_fill = ALWAYS_FILLED;
    if (!self->folder || !self->title)
        return tu_out_of_memory(strlen(folder));
    if (stat(folder, &self->status) != 0)
        return tu_fail_null("the array is gone");
    if (array->is_sharded && !(self->checked = tu_retain(tu_dict_new())))
        return NULL;
    return array->dtype == TU_TEXT ? read_text(self)
                                   : tu_stored_in_chunks(array->dtype, &array->shape, &array->chunk,
                                                         decode_chunk, self);
}
