#include "core/crc32c.h"

#include <pthread.h>
#include <string.h>

enum { SLICES = 8 };

static uint32_t crc_table[SLICES][256];

static void fill_crc_table(void)
{
    const uint32_t castagnoli = 0x82F63B78;
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte;
        for (int bit = 1; bit <= 8 * SLICES; bit++) {
            crc = crc >> 1 ^ (crc & 1 ? castagnoli : 0);
            if (bit % 8 == 0)
                crc_table[bit / 8 - 1][byte] = crc;
        }
    }
}

static uint32_t by_table(tu_bytes bytes)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_crc_table);
    uint32_t crc = UINT32_MAX;
    size_t at = 0;
    for (; at + SLICES <= bytes.size; at += SLICES) {
        uint64_t word = 0;
        memcpy(&word, bytes.data + at, SLICES);
        word ^= crc;
        crc = 0;
#pragma GCC unroll 8
        for (int i = 0; i < SLICES; i++)
            crc ^= crc_table[SLICES - 1 - i][word >> 8 * i & 0xFF];
    }
    for (; at < bytes.size; at++)
        crc = crc >> 8 ^ crc_table[0][(crc ^ bytes.data[at]) & 0xFF];
    return ~crc;
}

#ifdef __x86_64__
__attribute__((target("sse4.2"))) static uint32_t by_instruction(tu_bytes bytes)
{
    uint64_t crc = UINT32_MAX;
    size_t at = 0;
    for (uint64_t word = 0; at + sizeof word <= bytes.size; at += sizeof word) {
        memcpy(&word, bytes.data + at, sizeof word);
        crc = __builtin_ia32_crc32di(crc, word);
    }
    for (; at < bytes.size; at++)
        crc = __builtin_ia32_crc32qi((uint32_t)crc, bytes.data[at]);
    return ~(uint32_t)crc;
}
#endif

uint32_t tu_crc32c(tu_bytes bytes)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("sse4.2"))
        return by_instruction(bytes);
#endif
    return by_table(bytes);
}
