#include "format/sound/ogg.h"

#include "core/hash.h"
#include "io/bytes.h"

enum {
    FLAGS_AT = 5,
    SERIAL_AT = 14,
    SEQUENCE_AT = 18,
    CHECKSUM_AT = 22,
    HEADER = 27, /* It ends with the number of segments, whose sizes follow. */
    IS_LAST = 4,
    POLYNOMIAL = 0x04C11DB7,
};

/* 0 if the page is not all there. */
static size_t page_size(tu_bytes rest)
{
    if (rest.size < HEADER)
        return 0;
    const size_t segments = rest.data[HEADER - 1];
    size_t size = HEADER + segments;
    for (size_t i = 0; i < segments && size <= rest.size; i++)
        size += rest.data[HEADER + i];
    return size <= rest.size ? size : 0;
}

static uint32_t checksum(tu_bytes page)
{
    uint32_t sum = 0;
    for (size_t i = 0; i < page.size; i++) {
        if (i < CHECKSUM_AT || i >= CHECKSUM_AT + sizeof sum)
            sum ^= (uint32_t)page.data[i] << 24;
        for (int bit = 0; bit < 8; bit++)
            sum = sum << 1 ^ (sum >> 31) * POLYNOMIAL;
    }
    return sum;
}

static uint64_t number_at(tu_bytes page, size_t at)
{
    return tu_load_number(page.data + at, 4, false);
}

bool tu_ogg_check(tu_bytes file)
{
    tu_bytes rest = file;
    bool has_ended = false;
    for (uint64_t count = 0; !has_ended; count++) {
        const tu_bytes page = {rest.data, page_size(rest)};
        if (page.size == 0)
            return tu_fail("the Ogg file is cut short");
        if (checksum(page) != number_at(page, CHECKSUM_AT))
            return tu_fail("the Ogg file is damaged: a page's checksum is wrong");
        if (number_at(page, SERIAL_AT) != number_at(file, SERIAL_AT))
            return tu_fail("the Ogg file holds several streams; give each as a file of its own");
        if (number_at(page, SEQUENCE_AT) != count)
            return tu_fail("the Ogg file is damaged: a page is missing");
        has_ended = page.data[FLAGS_AT] & IS_LAST;
        rest = tu_bytes_from(rest, page.size);
    }
    return !memmem(rest.data, rest.size, "OggS", 4) ||
           tu_fail("another Ogg follows the first; give each as a file of its own");
}

void tu_ogg_settle_serial(unsigned char *file, size_t size)
{
    uint64_t hash = 0;
    for (size_t at = 0, page = 0; (page = page_size((tu_bytes){file + at, size - at})); at += page)
        hash = tu_hash_bytes(hash, file + at + HEADER, page - HEADER);
    const uint32_t serial = (uint32_t)hash;
    for (size_t at = 0, page = 0; (page = page_size((tu_bytes){file + at, size - at}));
         at += page) {
        memcpy(file + at + SERIAL_AT, &serial, sizeof serial);
        const uint32_t sum = checksum((tu_bytes){file + at, page});
        memcpy(file + at + CHECKSUM_AT, &sum, sizeof sum);
    }
}
