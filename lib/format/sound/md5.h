/* The MD5 checksum (RFC 1321). */
#ifndef TU_FORMAT_SOUND_MD5_H
#define TU_FORMAT_SOUND_MD5_H

#include <stddef.h>
#include <stdint.h>

enum { TU_MD5_SIZE = 16, TU_MD5_BLOCK = 64 };

typedef struct {
    uint32_t state[TU_MD5_SIZE / 4];
    uint32_t block[TU_MD5_BLOCK / 4];
    uint32_t sines[TU_MD5_BLOCK];
    uint64_t size;
} tu_md5;

tu_md5 tu_md5_start(void);
void tu_md5_add(tu_md5 *md5, const void *bytes, size_t size);

/* Gives the checksum's bytes, which lie in `md5`. */
const void *tu_md5_finish(tu_md5 *md5);

#endif
