/* Compression of one chunk at a time. Any thread may call these. */
#ifndef TU_FORMAT_VOLUME_CODECS_H
#define TU_FORMAT_VOLUME_CODECS_H

#include "core/error.h"
#include "core/util.h"

#define TU_CODEC_NAMES "blosc|zstd|gzip|zlib"

typedef enum { TU_BLOSC, TU_ZSTD, TU_GZIP, TU_ZLIB } tu_codec_kind;

/* How to pack. Packed bytes tell all that unpacking needs. */
typedef struct {
    tu_codec_kind kind;
    int level;
    bool has_checksum; /* For zstd. */

    /* For blosc: "lz4" or another of its compressors; 0, or 1 to shuffle bytes and 2 for bits. */
    char compressor[16];
    int shuffle;
    size_t item_size;
    size_t block_size; /* 0 leaves it to the library. */
} tu_codec;

/* Whether this build has it. It sets no error. */
bool tu_codec_is_built(tu_codec_kind kind);

/* Loads its library, as the functions below do; the refusal names configure's option. */
bool tu_codec_load(tu_codec_kind kind);

/* Gives at most `room` bytes, and tells how many. Data that have more are damaged. */
bool tu_codec_unpack(tu_codec_kind kind, tu_bytes packed, void *to, size_t room, size_t *size);

/* No sound writer packs so many bytes into more than this. */
size_t tu_codec_bound(size_t size);

/* The scope owns the result, which is the same on every run. It takes less than 2 GiB. */
bool tu_codec_pack(const tu_codec *codec, tu_bytes plain, tu_bytes *packed);

#endif
