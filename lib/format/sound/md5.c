#include "format/sound/md5.h"

#include <math.h>
#include <string.h>

tu_md5 tu_md5_start(void)
{
    tu_md5 md5 = {.state = {0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476}};
    for (int i = 0; i < TU_MD5_BLOCK; i++)
        md5.sines[i] = (uint32_t)(fabs(sin(i + 1)) * 0x1p32);
    return md5;
}

static void digest_block(tu_md5 *md5)
{
    static const struct {
        unsigned first_word, word_step, turns[4];
    } rounds[] = {
        {0, 1, {7, 12, 17, 22}},
        {1, 5, {5, 9, 14, 20}},
        {5, 3, {4, 11, 16, 23}},
        {0, 7, {6, 10, 15, 21}},
    };
    uint32_t a = md5->state[0];
    uint32_t b = md5->state[1];
    uint32_t c = md5->state[2];
    uint32_t d = md5->state[3];
#pragma GCC unroll 64
    for (unsigned i = 0; i < TU_MD5_BLOCK; i++) {
        const unsigned round = i / 16;
        const uint32_t mixes[] = {d ^ (b & (c ^ d)), c ^ (d & (b ^ c)), b ^ c ^ d, c ^ (b | ~d)};
        const unsigned word = (rounds[round].first_word + i * rounds[round].word_step) % 16;
        const unsigned turn = rounds[round].turns[i % 4];
        const uint32_t sum = a + md5->sines[i] + md5->block[word] + mixes[round];
        a = d;
        d = c;
        c = b;
        b += sum << turn | sum >> (32 - turn);
    }
    md5->state[0] += a;
    md5->state[1] += b;
    md5->state[2] += c;
    md5->state[3] += d;
}

void tu_md5_add(tu_md5 *md5, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        const size_t held = md5->size % TU_MD5_BLOCK;
        const size_t room = TU_MD5_BLOCK - held;
        const size_t part = size - done < room ? size - done : room;
        memcpy((char *)md5->block + held, (const char *)bytes + done, part);
        md5->size += part;
        done += part;
        if (part == room)
            digest_block(md5);
    }
}

const void *tu_md5_finish(tu_md5 *md5)
{
    static const unsigned char padding[TU_MD5_BLOCK] = {0x80};
    const uint64_t bits = 8 * md5->size;
    tu_md5_add(md5, padding, TU_MD5_BLOCK - (md5->size + sizeof bits) % TU_MD5_BLOCK);
    tu_md5_add(md5, &bits, sizeof bits);
    return md5->state;
}
