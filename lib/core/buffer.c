#include "core/buffer.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/util.h"

enum {
    ALIGNMENT = 64,
    SMALLEST_POOLED = 32 << 10,
    HUGE_PAGE = 2 << 20,
    SMALLEST_IN_ARENA = 128 << 10,
    ARENA_BYTES = 12 << 20,
    SPARE_BLOCKS = 64,
    SPARE_BYTES = 96 << 20,
};

/* AddressSanitizer must see exact sizes and real frees. */
#ifdef __SANITIZE_ADDRESS__
static const bool pooling = false;
#else
static const bool pooling = true;
#endif

typedef struct {
    void *data;
    size_t size;
    pthread_t last_user;
} block;

/* Freed blocks, the oldest first. */
static struct {
    pthread_mutex_t lock;
    block blocks[SPARE_BLOCKS];
    size_t count;
    size_t bytes;
} spare = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* The first blocks of middle size are cut from a few huge pages. A short job would else spend more
 * time on page faults than on its work. The arena is never freed. Guarded by the same lock. */
static struct {
    unsigned char *data;
    size_t used;
} arena;

static void free_block(void *data)
{
    if ((uintptr_t)data - (uintptr_t)arena.data >= arena.used)
        free(data);
}

static bool is_pooled(size_t size)
{
    return pooling && size >= SMALLEST_POOLED && size < SIZE_MAX / 4;
}

/* A small block lies behind its header, since asking for aligned memory is slow. */
static bool is_attached(size_t size)
{
    return pooling && size < SMALLEST_POOLED;
}

/* Four sizes to each power of two, so that nearly equal requests share blocks. */
static size_t block_size(size_t size)
{
    const size_t step = (size_t)1 << (61 - __builtin_clzll(size));
    return (size + step - 1) / step * step;
}

static void *remove_spare(size_t index)
{
    void *data = spare.blocks[index].data;
    spare.bytes -= spare.blocks[index].size;
    spare.count--;
    for (size_t i = index; i < spare.count; i++)
        spare.blocks[i] = spare.blocks[i + 1];
    spare.blocks[spare.count].data = NULL;
    return data;
}

/* Prefers the block that this thread freed last: it may still be in this core's cache. */
static void *take_spare(size_t size)
{
    pthread_mutex_lock(&spare.lock);
    size_t best = spare.count;
    for (size_t i = 0; i < spare.count; i++) {
        const block *candidate = &spare.blocks[i];
        if (candidate->size == size &&
            (best == spare.count || pthread_equal(candidate->last_user, pthread_self())))
            best = i;
    }
    void *data = best < spare.count ? remove_spare(best) : NULL;
    /* Trimming only on a miss lets a steady loop keep all of its blocks. */
    while (!data && spare.bytes > SPARE_BYTES)
        free_block(remove_spare(0));
    pthread_mutex_unlock(&spare.lock);
    return data;
}

static void give_back(void *data, size_t size)
{
    pthread_mutex_lock(&spare.lock);
    if (spare.count == SPARE_BLOCKS)
        free_block(remove_spare(0));
    spare.blocks[spare.count++] = (block){data, size, pthread_self()};
    spare.bytes += size;
    pthread_mutex_unlock(&spare.lock);
}

static void *allocate(size_t size)
{
    const bool huge = size >= HUGE_PAGE;
    void *data = NULL;
    if (posix_memalign(&data, huge ? HUGE_PAGE : ALIGNMENT, size ? size : 1) != 0)
        return NULL;
    if (huge)
        madvise(data, size, MADV_HUGEPAGE);
    return data;
}

static void *cut_from_arena(size_t size)
{
    if (size < SMALLEST_IN_ARENA || size >= 2 * HUGE_PAGE)
        return NULL;
    pthread_mutex_lock(&spare.lock);
    if (!arena.data)
        arena.data = allocate(ARENA_BYTES);
    void *data = arena.data && arena.used + size <= ARENA_BYTES ? arena.data + arena.used : NULL;
    arena.used += data ? size : 0;
    pthread_mutex_unlock(&spare.lock);
    return data;
}

static void *take_block(size_t size)
{
    void *data = take_spare(size);
    if (!data)
        data = cut_from_arena(size);
    return data ? data : allocate(size);
}

static void destroy(void *object)
{
    tu_buffer *buffer = object;
    if (!buffer->data)
        return;
    if (buffer->is_mapped)
        munmap(buffer->data, buffer->size);
    else if (is_pooled(buffer->size))
        give_back(buffer->data, block_size(buffer->size));
    else if (!is_attached(buffer->size))
        free(buffer->data);
}

tu_buffer *tu_buffer_new(size_t size)
{
    tu_buffer *buffer =
        tu_object_with_room(sizeof *buffer, is_attached(size) ? ALIGNMENT + size : 0, destroy);
    if (!buffer)
        return NULL;
    buffer->size = size;
    if (is_attached(size)) {
        buffer->data = (unsigned char *)(buffer + 1) + -(uintptr_t)(buffer + 1) % ALIGNMENT;
        return buffer;
    }
    buffer->data = is_pooled(size) ? take_block(block_size(size)) : allocate(size);
    return buffer->data ? buffer : tu_out_of_memory(size);
}

tu_buffer *tu_buffer_map(int fd, size_t size)
{
    if (size == 0)
        return tu_buffer_new(0);
    tu_buffer *buffer = tu_object_new(sizeof *buffer, destroy);
    if (!buffer)
        return NULL;
    void *data = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (data == MAP_FAILED)
        return tu_fail_null("cannot map %zu bytes: %s", size, strerror(errno));
    buffer->data = data;
    buffer->size = size;
    buffer->is_mapped = true;
    return buffer;
}

void tu_buffer_evict(const tu_buffer *buffer, const void *from, size_t size)
{
    if (!buffer->is_mapped)
        return;
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    const size_t offset = (size_t)((const unsigned char *)from - buffer->data);
    const size_t begin = offset / page * page;
    const size_t end = (offset + size) / page * page;
    if (end > begin)
        madvise(buffer->data + begin, end - begin, MADV_DONTNEED);
}

void *tu_scratch(size_t size)
{
    const tu_buffer *buffer = tu_buffer_new(size);
    return buffer ? buffer->data : NULL;
}
