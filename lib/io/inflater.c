#include "io/inflater.h"

#include <limits.h>

#include "io/bytes.h"

enum { GZIP_TIME_AT = 4, GZIP_LEVEL_AT = 8, GZIP_FASTEST = 4 };

static void destroy(void *object)
{
    inflateEnd(&((tu_inflater *)object)->stream);
}

tu_inflater *tu_inflater_new(bool is_gzip)
{
    tu_inflater *self = tu_object_new(sizeof *self, destroy);
    if (self && inflateInit2(&self->stream, is_gzip ? 16 + MAX_WBITS : MAX_WBITS) != Z_OK)
        return tu_out_of_memory(sizeof self->stream);
    return self;
}

/* A gzip file may be several members end to end, and then padding of zeros. */
static bool inflate_some(tu_inflater *self, tu_input *from, tu_bytes packed)
{
    z_stream *stream = &self->stream;
    if (self->between_members && packed.data[0] == 0) {
        tu_input_advance(from, 1);
        return true;
    }
    stream->next_in = packed.data;
    stream->avail_in = (uInt)tu_min((int64_t)packed.size, INT_MAX);
    const uInt room = stream->avail_out;
    const int status = inflate(stream, Z_NO_FLUSH);
    tu_input_advance(from, (size_t)(stream->next_in - packed.data));
    self->between_members = status == Z_STREAM_END;
    if (status == Z_MEM_ERROR)
        return tu_out_of_memory(1U << MAX_WBITS);
    if (status != Z_OK && status != Z_STREAM_END) {
        self->damage = stream->msg ? stream->msg : zError(status);
        return tu_fail("damaged gzip data: %s", self->damage);
    }
    self->unpacked += room - stream->avail_out;
    if (status == Z_STREAM_END) {
        self->verified = self->unpacked;
        inflateReset(stream);
    }
    return true;
}

bool tu_inflate(void *state, tu_input *from, void *to, size_t room, size_t *got)
{
    tu_inflater *self = state;
    self->stream.next_out = to;
    self->stream.avail_out = (uInt)tu_min((int64_t)room, INT_MAX);
    for (*got = 0; *got == 0;) {
        tu_bytes packed;
        if (!tu_input_peek(from, 1, &packed))
            return false;
        if (packed.size == 0)
            return self->between_members || tu_input_cut_short(from);
        if (!inflate_some(self, from, packed))
            return false;
        *got = (size_t)(self->stream.next_out - (unsigned char *)to);
    }
    return true;
}

/* TFRecord and .safetensors start with a length of 64 bits, which may spell gzip's magic, its
 * method and a time of 0. What follows is then no level of compression. */
bool tu_is_gzip_header(tu_bytes head)
{
    if (head.size < TU_GZIP_HEADER_SIZE)
        return true;
    const bool has_time = tu_load_number(head.data + GZIP_TIME_AT, 4, false) != 0;
    return head.data[2] == Z_DEFLATED && (has_time || head.data[GZIP_LEVEL_AT] <= GZIP_FASTEST);
}
