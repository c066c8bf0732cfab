#include "format/sound/wav.h"

#include <stdlib.h>

#include "io/bytes.h"

enum {
    RIFF_HEADER = 12,
    CHUNK_HEADER = 8,
    PLAIN_FORMAT_SIZE = 16,
    SUBFORMAT_AT = 24,
    EXTENSIBLE = 0xFFFE,
    /* A writer that cannot seek back claims a size near 2^31 or 2^32. */
    UNKNOWN_SIZE_MARGIN = 1 << 16,
};

typedef struct {
    tu_bytes file;
    bool is_big;
    tu_bytes format;
    const unsigned char *long_sizes; /* RF64's, for the file and then the data. */
} riff;

bool tu_wav_matches(tu_bytes head)
{
    return head.size >= RIFF_HEADER && memcmp(head.data + CHUNK_HEADER, "WAVE", 4) == 0 &&
           (tu_starts_with(head, "RIFF", 4) || tu_starts_with(head, "RIFX", 4) ||
            tu_starts_with(head, "RF64", 4) || tu_starts_with(head, "BW64", 4));
}

static uint64_t data_size(const riff *self, uint64_t claimed, size_t start)
{
    const size_t left = self->file.size - start;
    const uint64_t riff_size = tu_load_number(self->file.data + 4, 4, self->is_big);
    if (claimed == UINT32_MAX && self->long_sizes) {
        const uint64_t size = tu_load_number(self->long_sizes + 8, 8, false);
        const bool is_whole =
            tu_load_number(self->long_sizes, 8, false) + CHUNK_HEADER == self->file.size;
        return size == 0 && !is_whole ? left : size;
    }
    /* Some writers go on past 4 GiB, and let the sizes wrap around. */
    if (left > UINT32_MAX && (uint32_t)left == claimed)
        return left;
    if (claimed == 0 && riff_size + CHUNK_HEADER != self->file.size)
        return left;
    const bool is_placeholder = llabs((int64_t)claimed - INT32_MAX) < UNKNOWN_SIZE_MARGIN ||
                                UINT32_MAX - claimed < UNKNOWN_SIZE_MARGIN;
    return is_placeholder && riff_size + CHUNK_HEADER != self->file.size ? left : claimed;
}

static bool find_chunks(riff *self, tu_bytes *samples)
{
    const tu_bytes file = self->file;
    for (size_t at = RIFF_HEADER; at + CHUNK_HEADER <= file.size;) {
        const unsigned char *id = file.data + at;
        const bool is_data = memcmp(id, "data", 4) == 0;
        const uint64_t claimed = tu_load_number(id + 4, 4, self->is_big);
        at += CHUNK_HEADER;
        const tu_bytes chunk = {file.data + at, is_data ? data_size(self, claimed, at) : claimed};
        if (chunk.size > file.size - at)
            break;
        if (is_data) {
            *samples = chunk;
            return true;
        }
        if (memcmp(id, "fmt ", 4) == 0)
            self->format = chunk;
        if (memcmp(id, "ds64", 4) == 0 && chunk.size >= 16)
            self->long_sizes = chunk.data;
        at += chunk.size + chunk.size % 2;
    }
    return tu_fail("the WAV file is cut short");
}

static bool check_alone(const riff *self)
{
    const tu_bytes file = self->file;
    const uint64_t size = self->long_sizes ? tu_load_number(self->long_sizes, 8, false)
                                           : tu_load_number(file.data + 4, 4, self->is_big);
    if (size >= file.size - CHUNK_HEADER)
        return true;
    /* Not all writers pad an odd size. */
    for (size_t end = CHUNK_HEADER + size; end <= CHUNK_HEADER + size + size % 2; end++) {
        if (tu_wav_matches((tu_bytes){file.data + end, file.size - end}))
            return tu_fail("another WAV follows the first; give each as a file of its own");
    }
    return true;
}

bool tu_wav_locate(tu_bytes file, tu_wav *wav)
{
    riff self = {file, tu_starts_with(file, "RIFX", 4)};
    if (!find_chunks(&self, &wav->samples) || !check_alone(&self))
        return false;
    if (self.format.size < PLAIN_FORMAT_SIZE)
        return tu_fail("no whole format chunk comes before the WAV data");
    const unsigned char *format = self.format.data;
    wav->is_big = self.is_big;
    wav->encoding = (unsigned)tu_load_number(format, 2, self.is_big);
    wav->channels = (int64_t)tu_load_number(format + 2, 2, self.is_big);
    wav->rate = (int64_t)tu_load_number(format + 4, 4, self.is_big);
    wav->frame_size = tu_load_number(format + 12, 2, self.is_big);
    wav->bits = tu_load_number(format + 14, 2, self.is_big);
    if (wav->encoding == EXTENSIBLE && self.format.size >= SUBFORMAT_AT + 4)
        wav->encoding = (unsigned)tu_load_number(format + SUBFORMAT_AT, 4, self.is_big);
    return true;
}
