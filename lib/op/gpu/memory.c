#include "op/gpu/memory.h"

#include <stdlib.h>
#include <string.h>

#include "core/threads.h"

/* Copies pass through chunks of pinned memory. Threads fill or empty one while others travel. */
enum { CHUNK_BYTES = 4 << 20, TASK_BYTES = 512 << 10, UPLOAD_CHUNKS = 4, DOWNLOAD_CHUNKS = 16 };

/* Pinned memory cannot be paged out, so copies start early only while there are fewer than this. */
enum { PLENTY_OF_CHUNKS = 64 };

typedef struct chunk {
    tu_cuda_stage stage;
    struct chunk *next;
} chunk;

/* A queue of them. */
typedef struct {
    chunk *first;
    chunk *last;
    size_t count;
} chunks;

typedef struct {
    tu_buffer buffer;
    chunks arriving; /* They hold the bytes before `requested` that the host has yet to take. */
    size_t requested;
    tu_buffer *copy;
} gpu_buffer;

/* The GPU's lock guards these. */
static chunks idle;
static chunks uploading;
static size_t chunks_made;
static int64_t bytes_held;

static void put(chunks *queue, chunk *item)
{
    item->next = NULL;
    *(queue->first ? &queue->last->next : &queue->first) = item;
    queue->last = item;
    queue->count++;
}

/* Moves the first chunk of a queue to the idle ones, once its copy has ended. */
static bool retire(const tu_cuda_functions *cuda, chunks *queue)
{
    chunk *item = queue->first;
    queue->first = item->next;
    queue->count--;
    put(&idle, item);
    return tu_gpu_check(cuda->tu_cuda_wait(&item->stage));
}

/* Adds an idle or a new chunk to a queue. */
static chunk *enlist(const tu_cuda_functions *cuda, chunks *queue)
{
    chunk *item = idle.first;
    if (item) {
        idle.first = item->next;
        idle.count--;
    } else if (!(item = malloc(sizeof *item))) {
        return tu_out_of_memory(sizeof *item);
    } else if (!tu_gpu_check(cuda->tu_cuda_stage_new(CHUNK_BYTES, &item->stage))) {
        free(item);
        return NULL;
    } else {
        chunks_made++;
    }
    put(queue, item);
    return item;
}

static size_t chunk_size(size_t offset, size_t total)
{
    return total - offset < CHUNK_BYTES ? total - offset : CHUNK_BYTES;
}

typedef struct {
    unsigned char *to;
    const unsigned char *from;
} copying;

static bool copy_range(void *context, tu_range range)
{
    const copying *job = context;
    memcpy(job->to + range.begin, job->from + range.begin, (size_t)(range.end - range.begin));
    return true;
}

static bool copy_on_host(void *to, const void *from, size_t size)
{
    return tu_parallel_ranges((int64_t)size, TASK_BYTES, copy_range, &(copying){to, from});
}

static bool request(tu_buffer *buffer, bool is_awaited)
{
    TU_WITH_GPU(cuda);
    gpu_buffer *self = (gpu_buffer *)buffer;
    while (
        self->requested < buffer->size && self->arriving.count < DOWNLOAD_CHUNKS &&
        (idle.first || chunks_made < PLENTY_OF_CHUNKS || (is_awaited && !self->arriving.first))) {
        const size_t size = chunk_size(self->requested, buffer->size);
        const chunk *item = enlist(cuda, &self->arriving);
        if (!item || !tu_gpu_check(cuda->tu_cuda_download(&item->stage,
                                                          buffer->data + self->requested, size)))
            return false;
        self->requested += size;
    }
    return true;
}

static bool begin(const tu_tensor *tensor)
{
    return request(tensor->buffer, false);
}

/* The buffer owns its copy on the host. */
static tu_buffer *fetch(tu_buffer *buffer)
{
    TU_SCOPE;
    TU_WITH_GPU(cuda);
    gpu_buffer *self = (gpu_buffer *)buffer;
    if (self->copy)
        return self->copy;
    tu_buffer *copy = tu_buffer_new(buffer->size);
    for (size_t offset = 0; copy && offset < buffer->size; offset += CHUNK_BYTES) {
        if (!request(buffer, true) || !retire(cuda, &self->arriving) ||
            !copy_on_host(copy->data + offset, idle.last->stage.data,
                          chunk_size(offset, buffer->size)))
            return NULL;
    }
    self->copy = tu_retain(copy);
    return copy;
}

static tu_tensor *settle(const tu_tensor *tensor)
{
    tu_buffer *copy = fetch(tensor->buffer);
    const ptrdiff_t offset = (const unsigned char *)tensor->data - tensor->buffer->data;
    return copy ? tu_tensor_over(copy, copy->data + offset, tensor->dtype, tensor->item_size,
                                 &tensor->shape)
                : NULL;
}

const tu_deferral tu_on_gpu = {begin, settle};

static void destroy(void *object)
{
    TU_WITH_GPU(cuda);
    gpu_buffer *self = object;
    const tu_error error = *tu_last_error();
    while (self->arriving.first)
        retire(cuda, &self->arriving);
    *tu_last_error() = error;
    if (self->buffer.data)
        cuda->tu_cuda_free(self->buffer.data);
    bytes_held -= (int64_t)self->buffer.size;
    tu_release(self->copy);
}

static tu_tensor *new_tensor(tu_dtype dtype, const tu_shape *shape, bool is_for_upload)
{
    TU_SCOPE;
    TU_WITH_GPU(cuda);
    int64_t size = 0;
    void *data = NULL;
    gpu_buffer *self = tu_object_new(sizeof *self, destroy);
    if (!self || !tu_shape_bytes(shape, (int64_t)tu_dtype_size(dtype), &size))
        return NULL;
    const char *cause = cuda->tu_cuda_allocate((size_t)size, is_for_upload, &data);
    if (cause) {
        tu_error_set(TU_ERROR_FATAL,
                     "the GPU cannot add %lld MiB to the %lld in use here: %s; if it is shared, "
                     "set TU_GPU_MEMORY to the MiB that are free",
                     (long long)tu_ceil_div(size, TU_MIB), (long long)(bytes_held / TU_MIB), cause);
        return NULL;
    }
    self->buffer.data = data;
    self->buffer.size = (size_t)size;
    self->buffer.deferral = &tu_on_gpu;
    bytes_held += size;
    return tu_escape(tu_tensor_over(&self->buffer, data, dtype, tu_dtype_size(dtype), shape));
}

tu_tensor *tu_gpu_tensor(tu_dtype dtype, const tu_shape *shape)
{
    return new_tensor(dtype, shape, false);
}

tu_tensor *tu_gpu_upload(tu_tensor *tensor)
{
    if (!tensor || tu_is_deferred(tensor))
        return tensor;
    TU_WITH_GPU(cuda);
    tu_tensor *copy = new_tensor(tensor->dtype, &tensor->shape, true);
    const tu_bytes bytes = tu_tensor_bytes(tensor);
    for (size_t offset = 0; copy && offset < bytes.size; offset += CHUNK_BYTES) {
        const size_t size = chunk_size(offset, bytes.size);
        if (uploading.count == UPLOAD_CHUNKS && !retire(cuda, &uploading))
            return NULL;
        const chunk *item = enlist(cuda, &uploading);
        if (!item || !copy_on_host(item->stage.data, bytes.data + offset, size) ||
            !tu_gpu_check(cuda->tu_cuda_upload(&item->stage, (char *)copy->data + offset, size)))
            return NULL;
    }
    return copy;
}

bool tu_gpu_can_keep(int64_t bytes)
{
    TU_WITH_GPU(cuda);
    return bytes_held + bytes <= tu_gpu_memory() - tu_gpu_working_memory();
}
