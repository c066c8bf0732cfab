/* Blocks are packed apart, each ending on a byte, with the data before it as its dictionary. */
#include "io/deflater.h"

#include <stdlib.h>
#include <string.h>

#define ZLIB_CONST
#include <zlib.h>

#include "core/array.h"
#include "core/buffer.h"
#include "core/threads.h"

enum {
    LEVEL = 4, /* zlib's usual 6 takes three times as long, for a few bytes in 100. */
    WINDOW = 1 << MAX_WBITS,
    BLOCK = 128 << 10,
    BLOCKS = 32,
    PACKED_BLOCK = BLOCK + BLOCK / 8,
};

struct tu_deflater {
    tu_object object;
    bool (*send)(void *context, tu_bytes packed);
    void *context;
    TU_ARRAY(unsigned char) held; /* The end of what was sent, and then what waits. */
    size_t sent;
    bool has_begun;
    uint32_t trailer[2]; /* The checksum and the size. */
};

static void destroy(void *object)
{
    free(((tu_deflater *)object)->held.items);
}

tu_deflater *tu_deflater_new(bool (*send)(void *context, tu_bytes packed), void *context)
{
    tu_deflater *self = tu_object_new(sizeof *self, destroy);
    if (!self)
        return NULL;
    self->send = send;
    self->context = context;
    return tu_array_reserve(&self->held, 1) ? self : NULL;
}

typedef struct {
    const tu_deflater *self;
    int64_t count;
    bool is_end;
    unsigned char *room;
    struct {
        size_t size;
        size_t packed_size;
        uLong checksum;
    } blocks[BLOCKS];
} packing;

static bool pack_block(void *context, int64_t index)
{
    packing *job = context;
    const size_t start = job->self->sent + (size_t)index * BLOCK;
    const uInt size = (uInt)tu_min(BLOCK, (int64_t)(job->self->held.count - start));
    const uInt known = (uInt)tu_min(WINDOW, (int64_t)start);
    const unsigned char *data = job->self->held.items + start;
    z_stream stream = {.next_in = data,
                       .avail_in = size,
                       .next_out = job->room + index * PACKED_BLOCK,
                       .avail_out = PACKED_BLOCK};
    if (deflateInit2(&stream, LEVEL, Z_DEFLATED, -MAX_WBITS, 8, Z_DEFAULT_STRATEGY) != Z_OK)
        return tu_out_of_memory(sizeof stream);
    deflateSetDictionary(&stream, data - known, known);
    deflate(&stream, job->is_end && index + 1 == job->count ? Z_FINISH : Z_SYNC_FLUSH);
    deflateEnd(&stream);
    job->blocks[index].size = size;
    job->blocks[index].packed_size = PACKED_BLOCK - stream.avail_out;
    job->blocks[index].checksum = crc32(0, data, size);
    return true;
}

static bool send_blocks(tu_deflater *self, const packing *job)
{
    static const unsigned char header[] = {0x1F, 0x8B, Z_DEFLATED, 0, 0, 0, 0, 0, 0, 3};
    if (!self->has_begun && !self->send(self->context, (tu_bytes){header, sizeof header}))
        return false;
    self->has_begun = true;
    for (int64_t i = 0; i < job->count; i++) {
        self->trailer[0] = (uint32_t)crc32_combine(self->trailer[0], job->blocks[i].checksum,
                                                   (z_off_t)job->blocks[i].size);
        self->trailer[1] += (uint32_t)job->blocks[i].size;
        if (!self->send(self->context,
                        (tu_bytes){job->room + i * PACKED_BLOCK, job->blocks[i].packed_size}))
            return false;
    }
    return !job->is_end || self->send(self->context, (tu_bytes){(unsigned char *)self->trailer,
                                                                sizeof self->trailer});
}

bool tu_deflater_flush(tu_deflater *deflater, bool is_end)
{
    TU_SCOPE;
    const int64_t waiting = (int64_t)(deflater->held.count - deflater->sent);
    packing job = {deflater, tu_max(tu_ceil_div(waiting, BLOCK), is_end), is_end};
    job.room = tu_scratch((size_t)job.count * PACKED_BLOCK);
    if (!job.room || !tu_parallel_for(job.count, pack_block, &job) || !send_blocks(deflater, &job))
        return false;
    deflater->sent = (size_t)tu_min(WINDOW, (int64_t)deflater->held.count);
    memmove(deflater->held.items, deflater->held.items + deflater->held.count - deflater->sent,
            deflater->sent);
    deflater->held.count = deflater->sent;
    return true;
}

bool tu_deflater_add(tu_deflater *deflater, tu_bytes bytes)
{
    for (size_t done = 0; done < bytes.size;) {
        const size_t full = deflater->sent + (size_t)BLOCKS * BLOCK;
        const size_t size =
            (size_t)tu_min((int64_t)(bytes.size - done), (int64_t)(full - deflater->held.count));
        if (!tu_array_reserve(&deflater->held, deflater->held.count + size))
            return false;
        memcpy(deflater->held.items + deflater->held.count, bytes.data + done, size);
        deflater->held.count += size;
        done += size;
        if (deflater->held.count == full && !tu_deflater_flush(deflater, false))
            return false;
    }
    return true;
}
