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
    MOST_EXCESS = 2,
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

typedef struct {
    tu_buffer buffer;
    size_t room; /* The size of its block, if it is pooled. */
} own_buffer;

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

/* The smaller is better; of equals, the one that this thread freed last, which may still be in this
 * core's cache. */
static bool is_better(const block *later, const block *earlier)
{
    return later->size < earlier->size ||
           (later->size == earlier->size && pthread_equal(later->last_user, pthread_self()));
}

/* A somewhat larger block will do, and `size` then becomes its size. Else a network would keep
 * blocks of each of its many sizes. */
static void *take_spare(size_t *size)
{
    pthread_mutex_lock(&spare.lock);
    size_t best = spare.count;
    for (size_t i = 0; i < spare.count; i++) {
        const block *candidate = &spare.blocks[i];
        if (candidate->size >= *size && candidate->size / MOST_EXCESS <= *size &&
            (best == spare.count || is_better(candidate, &spare.blocks[best])))
            best = i;
    }
    *size = best < spare.count ? spare.blocks[best].size : *size;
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

static void *take_block(size_t *size)
{
    void *data = take_spare(size);
    if (!data)
        data = cut_from_arena(*size);
    return data ? data : allocate(*size);
}

static void destroy(void *object)
{
    tu_buffer *buffer = object;
    if (!buffer->data)
        return;
    if (buffer->is_mapped)
        munmap(buffer->data, buffer->size);
    else if (is_pooled(buffer->size))
        give_back(buffer->data, ((own_buffer *)buffer)->room);
    else if (!is_attached(buffer->size))
        free(buffer->data);
}

tu_buffer *tu_buffer_new(size_t size)
{
    own_buffer *own =
        tu_object_with_room(sizeof *own, is_attached(size) ? ALIGNMENT + size : 0, destroy);
    if (!own)
        return NULL;
    tu_buffer *buffer = &own->buffer;
    buffer->size = size;
    if (is_attached(size)) {
        buffer->data = (unsigned char *)(own + 1) + -(uintptr_t)(own + 1) % ALIGNMENT;
        return buffer;
    }
    own->room = is_pooled(size) ? block_size(size) : 0;
    buffer->data = is_pooled(size) ? take_block(&own->room) : allocate(size);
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
